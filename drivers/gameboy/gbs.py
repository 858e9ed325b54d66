"""GBS files: a game's sound driver and music, with the addresses to call. Source: the GBS specification, 1.04u."""

import struct
from pathlib import Path
from typing import NamedTuple

from chiplane.base.errors import ArgumentError, FileError
from chiplane.base.text import decode_fields
from chiplane.drivers.common.m3u import Playlist, append_playlist, read_adjacent_playlists, split_playlist
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy.driver_console import DriverConsole
from chiplane.drivers.gameboy.gameboy import GameBoy
from chiplane.drivers.gameboy.program import BANK_SIZE, Call, DriverCommand, Program, pad_to_banks

HEADER = struct.Struct("<3sBBBHHHHBB32s32s32s")
TIMER_HZ = (4096, 262144, 65536, 16384)


class Header(NamedTuple):
    magic: bytes
    version: int
    song_count: int
    first_song: int  # from 1
    load_address: int
    init_address: int
    play_address: int
    stack: int
    timer_modulo: int  # TMA
    timer_control: int  # TAC; bit 6 also enables the vblank interrupt, and bit 7 selects double speed
    title: bytes
    author: bytes
    copyright: bytes


def describe_tick(header: Header) -> str:
    if not header.timer_control & 4:
        return "vblank, 59.7275 Hz"
    frequency_hz = (TIMER_HZ[header.timer_control & 3] << (header.timer_control >> 7)) / (256 - header.timer_modulo)
    return f"{'vblank and ' * (header.timer_control >> 6 & 1)}timer, {frequency_hz:g} Hz"


def load_gbs(data: bytes, path: Path | None) -> Sound:
    if not data.startswith(b"GBS"):
        raise FileError("not a GBS file: it does not start with GBS")
    data, playlist = split_playlist(data)
    if len(data) <= HEADER.size:
        raise FileError(f"truncated: a GBS file has a header of {HEADER.size} bytes and then its code")
    header = Header(*HEADER.unpack_from(data))
    if header.version != 1:
        raise FileError(f"GBS version {header.version}; only version 1 exists")
    if not header.song_count:
        raise FileError("its header says that it has no songs")
    if header.load_address >= 0x8000:
        raise FileError(f"its load address, ${header.load_address:04X}, is not in ROM")
    end = header.load_address + len(data) - HEADER.size
    if not header.load_address <= header.init_address < min(end, 0x8000):
        cause = "truncated" if end <= header.init_address < 0x8000 else "damaged"
        raise FileError(f"{cause}: its init routine, at ${header.init_address:04X}, is outside its code")
    if end <= header.play_address < 0x8000:  # init may copy the play routine to RAM
        raise FileError(f"truncated: its play routine, at ${header.play_address:04X}, is outside its code")

    tags = decode_fields({name: getattr(header, name) for name in Header._fields[-3:]})
    details = {name: f"${getattr(header, name + '_address'):04X}" for name in ("load", "init", "play")}
    details |= {
        "stack": f"${header.stack:04X}",
        "tick": describe_tick(header),
        "speed": "double" if header.timer_control & 0x80 else "normal",
        "banks": str(-(-end // BANK_SIZE)),
    }
    playlist_paths: list[Path] = []
    if path and not playlist:
        playlist, playlist_paths = read_adjacent_playlists(path, header.song_count)
    playlist = playlist or Playlist([], {})
    first_track = header.first_song if 1 <= header.first_song <= header.song_count and not playlist.tracks else 1
    songs, tracks = zip(*playlist.list_all_tracks(header.song_count), strict=True)
    # The song numbers and the header follow the last ROM bank, so that a machine can use the ROM without a copy.
    image = pad_to_banks(bytes(header.load_address) + data[HEADER.size :]) + bytes(songs) + data[: HEADER.size]
    return Sound(
        "gbs",
        image,
        {name: text for name, text in tags.items() if text} | playlist.tags,
        tracks,
        first_track,
        details,
        standalone=append_playlist(data, playlist),
        song_indexes=songs,
    ).with_inputs(*playlist_paths)


def create_gbs_machine(data: bytes, rate: int, track: int, model: str | None = None, stealing: bool = True) -> GameBoy:
    header = Header(*HEADER.unpack(data[-HEADER.size :]))
    songs = data[len(data) // BANK_SIZE * BANK_SIZE : -HEADER.size]
    program = Program(
        data, header.play_address, header.stack, 0xFF, (header.timer_modulo, header.timer_control), header.load_address
    )

    def create_init_call(track: int) -> Call:
        if not 1 <= track <= len(songs):
            raise ArgumentError(f"there is no track {track}: the file has {len(songs)}")
        return Call(header.init_address, "a", songs[track - 1])

    consoles = [DriverConsole(program, [create_init_call(track)], rate, model)]
    if not stealing:
        consoles.append(DriverConsole(program, None, rate, model))
    return GameBoy(rate, consoles, {"cue": lambda track: DriverCommand(1, [create_init_call(track)])})
