"""Compares Saturn speed with Highly Theoretical at 44,100 Hz, on sdrv.bin, SSF rips, and FM and DSP workloads.

The command in `--peer ht=COMMAND` boots `{file}`, an image of sound RAM, and renders `{seconds}`. Meanwhile it applies
the main CPU's writes from `{writes}`, a CSV of frame, address and 16-bit word in decimal.
"""

import struct
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

import chiplane
from chiplane.drivers.saturn.ponesound.host import Host
from chiplane.drivers.saturn.ponesound.protocol import SAMPLE_RAM, TABLE_SIZE
from chiplane.drivers.saturn.ssf import VOLUME
from chiplane.saturn import Control, Ponesound
from scripts.benchmarks.figures import (
    check_target,
    get_geometric_means,
    get_ratios,
    measure_command_seconds,
    print_result,
    report_unmeasured,
    run_interleaved,
)
from scripts.benchmarks.offline import measure_offline_cpu_seconds
from tests.drivers.pcm.adx_files import encode_adx
from tests.drivers.saturn import assembly
from tests.drivers.saturn.ponesound.harness import PERIODS, RATE, PonesoundHarness, encode_pcm, generate_tone
from tests.drivers.saturn.scsp import programs

SECONDS = 20
BOOT_SECONDS = 4  # the boot time of sdrv.bin, which is excluded for both players
# Addresses in the shared block, and the size of a table entry.
START, WEIGHTS, TABLE, ENTRY_BYTES = 0xC00C, 0xC010, 0xC014, 20
SHIM_ADDRESS, SHIM = 0x7F900, bytes.fromhex("33fc020f001004004ef9")  # sets the master volume, then jumps


class Workload(NamedTuple):
    name: str
    start_playback: Callable[[chiplane.AudioSystem], object]
    image: bytes
    writes: str = ""
    boot_seconds: int = 0


def play_thirty_loops(host: Host) -> None:
    rng = np.random.default_rng(5)
    for index in range(30):
        bits, rate = (8, 16)[index % 2], (15_360, 22_050, 32_000, 44_100, 11_025)[index % 5]
        sample = host.load(encode_pcm(rng.integers(-3000, 3000, 4000 + 100 * index), bits), rate=rate, bits=bits)
        host.play(sample, Control.FORWARD_LOOP, 6, index - 15)


ADX = encode_adx(generate_tone(440, 2, 23_040), 23_040)


def play_adx_loop(host: Host) -> None:
    """Decoding this loop uses nearly all of the 68000's time."""
    host.play(host.load(ADX), Control.FORWARD_LOOP)


def create_ponesound_workload(driver: bytes, name: str, calls: Callable[[Host], None]) -> Workload:
    """The peer has no host side, so it receives chiplane's sound RAM contents and a tick on each vblank."""
    harness = PonesoundHarness(driver)
    calls(harness)
    harness.render(1)
    ram = bytearray(harness.machine.memory)
    table = int.from_bytes(ram[TABLE : TABLE + 4]) & 0xFFFFF
    ram[table + ENTRY_BYTES - 1 : table + TABLE_SIZE * ENTRY_BYTES : ENTRY_BYTES] = b"\xff" * TABLE_SIZE  # no slot yet
    addresses = [
        *range(table, table + TABLE_SIZE * ENTRY_BYTES, 2),
        *range(SAMPLE_RAM.start, SAMPLE_RAM.stop - harness.free_bytes, 2),
    ]
    writes = [
        f"{BOOT_SECONDS * RATE},{address},{int.from_bytes(ram[address : address + 2])}\n" for address in addresses
    ]
    ticks = np.arange(BOOT_SECONDS * RATE, (BOOT_SECONDS + SECONDS) * RATE, PERIODS["ntsc"])
    writes += [f"{int(frame)},{START},1\n" for frame in ticks]
    image = bytearray(driver.ljust(SHIM_ADDRESS, b"\0") + SHIM + driver[4:8])
    image[4:8], image[WEIGHTS:TABLE] = struct.pack(">I", SHIM_ADDRESS), ram[WEIGHTS:TABLE]
    image[START : START + 2] = b"\xff\xff"
    return Workload(name, lambda audio: calls(Ponesound(audio, driver)), bytes(image), "".join(writes), BOOT_SECONDS)


def create_song_workload(name: str, sound: chiplane.AudioId) -> Workload:
    return Workload(name, lambda audio: audio.play(sound), sound.sound.data[VOLUME.size :])


def build_fm_chains(operators: int) -> str:
    """Returns code that uses all 32 slots in chains of `operators`, each starting with a self-modulating slot."""
    slots = (
        assembly.configure_slot(
            index,
            address=programs.SINE,
            end=128,
            pitch=programs.encode_slot_pitch(index % 3 - 1, 31 * index),
            level=24,
            dsp=5,
            fm=9 << 12 | (31 * 0x41 if index % operators else 0x20),
            mixer_sends=0xA0FF if (index + 1) % operators == 0 else 0,
        )
        for index in range(32)
    )
    return "".join(slots) + assembly.wait_ticks(2) + assembly.EXECUTE


def build_random_effect(seed: int) -> str:
    """Returns a worst-case DSP program, in which nearly every step feeds back within one or two samples."""
    # The peer has no DMA.
    code = programs.build_random_dsp_program(seed).replace(assembly.write_registers(0x416, 0x1400), "")
    return code + "".join(
        f" move.w {programs.TABLE + address}, {0x800 + address}(a5)\n" for address in range(0, 0x400, 2)
    )


def create_program_workload(name: str, code: str) -> Workload:
    return create_song_workload(
        name, chiplane.upload(assembly.build_ssf(assembly.build_image(code, programs.DATA)), "music")
    )


def create_synthetic_workloads() -> list[Workload]:
    # Loops the effect's input.
    looped_input = assembly.key_off(0) + assembly.wait_ticks(2) + assembly.write_registers(0, 0x1821)
    codes = {
        "synthetic: FM on 32 slots": build_fm_chains(4),
        "synthetic: the same, each feeding back on itself": build_fm_chains(1),
        "synthetic: FM through a reverb": programs.build_dsp_reverb() + build_fm_chains(4),
        "synthetic: a chorus": programs.build_dsp_chorus() + looped_input,
    }
    return [create_program_workload(name, code) for name, code in codes.items()]


def create_file_workloads(files: list[Path]) -> Iterator[Workload]:
    for file in files:
        if file.name.lower() == "sdrv.bin":
            yield create_ponesound_workload(file.read_bytes(), "sdrv.bin, 30 looping slots", play_thirty_loops)
            yield create_ponesound_workload(file.read_bytes(), "sdrv.bin, ADX at 23,040 Hz", play_adx_loop)
        elif file.suffix.lower() in (".ssf", ".minissf"):
            yield create_song_workload(file.name[:30], chiplane.register(file, "music"))


def compare_with_peer(workload: Workload, peer: str, repeats: int) -> list[float]:
    with tempfile.TemporaryDirectory() as directory:
        file, writes = Path(directory, "ram.bin"), Path(directory, "writes.csv")
        file.write_bytes(workload.image)
        writes.write_text(workload.writes)
        run = partial(measure_command_seconds, peer, file=file, writes=writes)
        runners = {
            "ours": partial(measure_offline_cpu_seconds, workload.start_playback, SECONDS, RATE),
            "peer": lambda: run(seconds=workload.boot_seconds + SECONDS) - run(seconds=workload.boot_seconds),
        }
        costs = run_interleaved(runners, repeats)
    speeds = get_ratios(costs["peer"], costs["ours"])
    print_result(f"{workload.name}, at {SECONDS / median(costs['ours']):,.0f}x real time", speeds, "x HT", 2)
    return speeds


def measure_saturn(options: Namespace) -> None:
    if "ht" not in options.peers:
        report_unmeasured("Saturn", "--peer ht=COMMAND")
        return
    run = partial(compare_with_peer, peer=options.peers["ht"], repeats=options.repeats)
    synthetic_speeds, file_speeds = (
        list(map(run, create_synthetic_workloads())),
        list(map(run, create_file_workloads(options.files))),
    )
    run(create_program_workload("synthetic: 128 random DSP steps", build_random_effect(5)))
    check_target(
        "Saturn: the worst of the synthetic FM and effects", min(synthetic_speeds, key=median), "x HT", minimum=2
    )
    if not file_speeds:
        report_unmeasured("Saturn: real drivers and rips", "sdrv.bin or SSF files among --files")
        return
    check_target(
        f"Saturn: the worst of {len(file_speeds)} file workloads", min(file_speeds, key=median), "x HT", minimum=2
    )
    check_target("Saturn: their geometric mean", get_geometric_means(file_speeds), "x HT", minimum=3)
