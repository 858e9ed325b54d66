"""Measures offline GBS rendering through the API and the command line, relative to libgme."""

import shlex
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import chiplane
from scripts.benchmarks.figures import (
    check_target,
    get_geometric_means,
    get_ratios,
    measure_command_seconds,
    measure_cpu_seconds,
    print_result,
    run_interleaved,
)
from tests.peers.gbsplay import NIGHTMODE
from tests.peers.libgme import Libgme

RATE = 48_000
SECONDS = 300
RENDER_COMMAND = f"{shlex.quote(sys.executable)} -m chiplane render {{file}} --seconds {{seconds}} -o -"


def measure_api_cpu_seconds(file: Path, seconds: int) -> float:
    def render_file() -> None:
        with chiplane.AudioSystem.offline() as audio:
            audio.play(chiplane.register(file, "music"))
            block = np.empty((RATE, 2), np.int16)
            for _ in range(seconds):
                audio.render_into(block)

    return measure_cpu_seconds(render_file)


def measure_libgme_cpu_seconds(file: Path, seconds: int) -> float:
    def render_file() -> None:
        player = Libgme(file.read_bytes(), chiplane.register(file, "music").track)
        for _ in range(seconds):
            player.render(RATE)

    return measure_cpu_seconds(render_file)


def compare_with_libgme(file: Path, repeats: int) -> list[float]:
    runners = {
        "ours": partial(measure_api_cpu_seconds, file, SECONDS),
        "libgme": partial(measure_libgme_cpu_seconds, file, SECONDS),
    }
    costs = run_interleaved(runners, repeats)
    speed_ratios = get_ratios(costs["libgme"], costs["ours"])
    print_result(f"{file.name[:30]}, at {SECONDS / median(costs['ours']):,.0f}x real time", speed_ratios, "x libgme", 2)
    return speed_ratios


def measure_gameboy(options: Namespace) -> None:
    """Reports each directory separately, so that one can be a held-out set that the emulator was not tuned on."""
    files = [file for file in options.files if file.suffix.lower() == ".gbs"] or [Path(NIGHTMODE)]
    for directory in dict.fromkeys(file.parent for file in files):
        by_file = [compare_with_libgme(file, options.repeats) for file in files if file.parent == directory]
        means = get_geometric_means(by_file)
        check_target(f"GBS: geometric mean of {len(by_file)} files in {directory.name}/", means, "x libgme", minimum=2)
        check_target(f"GBS: the worst file in {directory.name}/", min(by_file, key=median), "x libgme", minimum=1)
    for seconds in (150, 600, 3600):
        measure_command = partial(measure_command_seconds, RENDER_COMMAND, file=files[0], seconds=seconds)
        costs = run_interleaved(
            {"ours": measure_command, "libgme": partial(measure_libgme_cpu_seconds, files[0], seconds)}, options.repeats
        )
        label = f"chiplane render of {files[0].name[:21]}, {seconds} s, start-up included"
        print_result(label, get_ratios(costs["libgme"], costs["ours"]), "x libgme", 2)
