"""The record of how data/ was written with commit 80eb5ae. The tests import its constants and never run `main`."""

import gzip
import os
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np

import chiplane
from chiplane.gameboy import Call, Image, assemble, register_driver
from chiplane.sampled import Collection
from chiplane.saturn import Ponesound

from .helpers import DATA_DIRECTORY, FIXTURE_RATE, make_ramp, run_cli, write_wav

# The ledger holds hashes of the sources' absolute paths, and of their modification times.
ORIGINAL_DIRECTORY = Path("/tmp/data")
SOURCE_MTIME_NS = 1_700_000_000 * 10**9
BATCH_OPTIONS = ("--all-tracks", "--seconds", 0.1, "--rate", FIXTURE_RATE, "--model", "dmg")
STEM_OPTIONS = ("--stems", "--seconds", 0.1, "--fade", 0.01, "--rate", FIXTURE_RATE, "--mute", "noise", "--loop")
PATTERN = (0, 255, -256, 10, -1)

# A 0.25 s square wave on pulse 2 at 131072 / (256 - a) Hz. The comments give machine cycles.
NOTE_SOURCE = """
        ldh [rNR23], a  ; 3
        ld a, $80       ; 2
        ldh [rNR21], a  ; 3
        ld a, $F0       ; 2
        ldh [rNR22], a  ; 3
        ld a, $C7       ; 2
        ldh [rNR24], a  ; 3
"""
# Init receives the track index in a, and multiplies it by 64.
GBS_SOURCE = f"""
Init:   rrca            ; 1
        rrca            ; 1
{NOTE_SOURCE}
        ret             ; 4
Play:   ld a, $77       ; 2
        ldh [rNR50], a  ; 3
        ret             ; 4
"""
# The boot ROM leaves $01 in a on a DMG and $11 on a CGB, so the frequency identifies the model.
ROM_SOURCE = f"""
        ld b, a
        ld a, $80
        ldh [rNR52], a
        ld a, $77
        ldh [rNR50], a
        ld a, $FF
        ldh [rNR51], a
        xor a
        ldh [rNR12], a
        ld a, b
{NOTE_SOURCE}
Idle:   jr Idle
"""
# The update number, then the frequency, duration, volume and flags words of each call of `tone`.
TONE_CALLS = (
    (0, 440, 10, 0x5050, 0x08),
    (12, 300 | 600 << 16, 0x01020304, 0x6432, 0x15),
    (24, 69, 0x00000204, 0x3C3C, 0x62),
)
BUTTON_HZ = 880


def build_gbs():
    routine = assemble(GBS_SOURCE, 0x400)
    addresses = (0x400, routine.labels["Init"], routine.labels["Play"], 0xFFFE)
    return struct.pack("<3s3B4H2x32s32s32s", b"GBS", 1, 3, 1, *addresses, b"Album", b"Author", b"2027") + routine.code


def build_rom():
    return (bytes(0x100) + b"\xc3\x50\x01".ljust(0x50, b"\0") + assemble(ROM_SOURCE, 0x150).code).ljust(0x8000, b"\0")


def build_vgm(low_byte):
    writes = {0x26: 0x80, 0x24: 0x77, 0x25: 0xFF, 0x16: 0x80, 0x17: 0xF0, 0x18: low_byte, 0x19: 0x87}
    body = b"".join(bytes([0xB3, address - 0x10, value]) for address, value in writes.items()) + b"\x61\x22\x56\x66"
    header = bytearray(b"Vgm ".ljust(0x100, b"\0"))
    for offset, value in {4: 0xFC + len(body), 8: 0x161, 0x18: 22_050, 0x34: 0xCC, 0x80: 4_194_304}.items():
        struct.pack_into("<I", header, offset, value)
    return gzip.compress(header + body, mtime=0)


def build_cart():
    from wasmtime import wat2wasm

    def format_call(*words):
        return f"(then (call $tone {' '.join(f'(i32.const {word})' for word in words)}))"

    calls = [f"(if (i32.eq (global.get $n) (i32.const {n})) {format_call(*words)})" for n, *words in TONE_CALLS]
    return wat2wasm(f"""(module
        (import "env" "memory" (memory 1 1))
        (import "env" "tone" (func $tone (param i32 i32 i32 i32)))
        (global $n (mut i32) (i32.const 0))
        (func (export "update") {" ".join(calls)}
          (if (i32.load8_u (i32.const 0x16)) {format_call(BUTTON_HZ, 6, 0x5050, 8)})
          (global.set $n (i32.add (global.get $n) (i32.const 1)))))""")


def build_psf(address, program, tags):
    packed = zlib.compress(struct.pack("<I", address) + program)
    return struct.pack("<4s3I", b"PSF\x11", 0, len(packed), zlib.crc32(packed)) + packed + b"[TAG]" + tags


def build_ssf_library():
    """Return a 68000 program that loops the 100 samples at $1000 on slot 0, which is 441 Hz."""
    writes = {0x400: 0x20F, 2: 0x1000, 4: 0, 6: 100, 8: 0x1F, 10: 0x3C1F, 12: 0, 16: 0, 22: 0xE000, 0: 0x1820}
    code = b"".join(struct.pack(">HHI", 0x33FC, value, 0x100000 + offset) for offset, value in writes.items())
    return build_psf(0, struct.pack(">2I", 0x8000, 0x400).ljust(0x400, b"\0") + code + b"\x60\xfe", b"")


def write_sources():
    sine = (8000 * np.sin(2 * np.pi * np.arange(101) / 100)).astype(">i2").tobytes()
    stereo = np.column_stack([make_ramp(30), make_ramp(10)]).astype(">i2").tobytes()
    Path("sources").mkdir()
    for name, content in {
        "sources/album.gbs": build_gbs(),
        "sources/model.gb": build_rom(),
        "sources/log.vgz": build_vgm(96),
        "sources/cart.wasm": build_cart(),
        "sources/beep.asm": f"ld a, 32\n{NOTE_SOURCE}\nret\n".encode(),
        "sources/player.ssflib": build_ssf_library(),
        "sources/sine.minissf": build_psf(0x1000, sine, b"_lib=player.ssflib\ntitle=Sine\nlength=0.5\nfade=0.25\n"),
        "scene/stereo.pcm": stereo + b"\x40\0\0\0" * 160,
    }.items():
        Path(name).write_bytes(content)
    write_wav(Path("scene/ramp.wav"), make_ramp(20))
    write_wav(Path("sources/ramp.wav"), make_ramp(7))
    for path in Path("sources").iterdir():
        os.utime(path, ns=(SOURCE_MTIME_NS, SOURCE_MTIME_NS))


def write_banks():
    write_wav(Path("scratch/copied.wav"), make_ramp(2))
    write_wav(Path("scratch/embedded.wav"), make_ramp(3))
    write_wav(Path("bank/effects/nested.wav"), make_ramp(4))
    chiplane.register("sources/album.gbs", "music")
    chiplane.register("sources/album.gbs", "vocals", track=3)
    chiplane.register("sources/model.gb", "music", name="dmg", model="dmg")
    chiplane.register("sources/model.gb", "music", name="cgb")
    chiplane.register("sources/log.vgz", "music")
    chiplane.register("sources/beep.asm", "sfx")
    chiplane.upload(assemble(f"ld a, 16\n{NOTE_SOURCE}\nret", 0x150).code, "sfx", name="routine", format="sm83")
    chiplane.register("sources/sine.minissf", "music")
    chiplane.register("sources/cart.wasm", "music", press=["x@0.6"], draw=False)
    chiplane.register("traces/wasm4.csv", "music")
    chiplane.register("scratch/copied.wav", "sfx")
    chiplane.register("scratch/embedded.wav", "vocals", policy="embed", name="声 é", offset=0.01)
    chiplane.register("bank/effects/nested.wav", "music", stream_above=0)
    chiplane.upload(np.column_stack([make_ramp(5), make_ramp(-5)]), "sfx", name="array", sample_rate=FIXTURE_RATE)
    register_driver(
        [Image("scene/driver.asm", 0x150)], init=Call("Init"), tick="Tick", play=Call("Play"), name="driver"
    )
    with chiplane.AudioSystem.offline() as audio, Ponesound(audio, video="pal"):
        chiplane.save_bank("bank/game.bank")
    pattern = struct.pack("<5h", *PATTERN)
    sound = chiplane.upload(b"pattern", "music", name="pattern", format="pattern", pattern=pattern)
    chiplane.save_bank("bank/plugin.bank", [sound])


def write_collection():
    collection = Collection("collection")
    for name in ("Racing", "Deleted", "Café 音楽", None, "Deleted last"):
        collection.add_soundtrack(name)
    # Song N is a ramp with a step of N and 200 * N frames.
    for song_id, soundtrack_id in enumerate((1, 1, 1, 1, 2, 3, 3), 1):
        write_wav(Path(f"scratch/song {song_id}.wav"), make_ramp(song_id, 200 * song_id))
        collection.add_to_copy_list(f"scratch/song {song_id}.wav")
        collection.start_copy(soundtrack_id).wait()
    collection.move_song(4, -3)
    collection.rename_song(3, "Überholen 🏁")
    collection.rename_soundtrack(1, "Racing, 'final'")
    for song_id in (2, 7):
        collection.delete_song(song_id)
    for soundtrack_id in (2, 5):
        collection.delete_soundtrack(soundtrack_id)


def main():
    shutil.copytree(DATA_DIRECTORY / "scene", ORIGINAL_DIRECTORY / "scene")
    os.chdir(ORIGINAL_DIRECTORY)
    write_sources()
    Path("traces").mkdir()
    run_cli("trace", "sources/album.gbs", "--track", 2, "--seconds", 0.06, "-o", "traces/gameboy.csv")
    run_cli("trace", "sources/cart.wasm", "--seconds", 1, "-o", "traces/wasm4.csv")
    write_banks()
    write_collection()
    run_cli("render", "sources/album.gbs", "sources/ramp.wav", "sources/sine.minissf", *BATCH_OPTIONS, "-o", "batch")
    run_cli("render", "sources/beep.asm", *STEM_OPTIONS, "-o", "batch")
    shutil.rmtree("scratch")
