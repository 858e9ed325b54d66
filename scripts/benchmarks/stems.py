"""Measures the CPU time of rendering a sound with its stems, relative to the mix alone."""

import ctypes
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

import chiplane
from chiplane.api.assets.channels import get_stem_names
from chiplane.api.consoles.registry import DEMO_SONG_BUILDERS
from chiplane.tools.rendering import PlaybackOptions, render_sound
from scripts.benchmarks.figures import (
    check_target,
    get_ratios,
    measure_cpu_seconds,
    print_result,
    run_interleaved,
)

SECONDS = 150
PR_SET_CHILD_SUBREAPER = 36


def measure_command_cpu_seconds(file: Path, has_stems: bool) -> float:
    """Includes the batch's fork server and workers. They outlive the command, so this needs Linux's subreaper."""

    def run_command() -> None:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, process_group=0)
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, command)
        with suppress(ChildProcessError):
            while True:
                os.waitpid(-process.pid, 0)

    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-m", "chiplane", "render", str(file), "--seconds", str(SECONDS), "--fade", "5"]
        command += ["--stems", "-o", directory] if has_stems else ["-o", f"{directory}/mix.wav"]
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        try:
            return measure_cpu_seconds(run_command)
        finally:
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0)


def measure_render_cpu_seconds(file: Path, has_stems: bool) -> float:
    sound = chiplane.register(file, "music")
    writers = dict.fromkeys(get_stem_names(sound) if has_stems else (), len)
    return measure_cpu_seconds(lambda: render_sound(sound, PlaybackOptions(48_000, SECONDS, 5), len, writers))


def measure_stems(options: Namespace) -> None:
    """Measures the given files that have chip channels, or else each console's demo song."""
    with tempfile.TemporaryDirectory() as directory:
        files = [file for file in options.files if get_stem_names(chiplane.register(file, "music"))]
        for console, build_song in () if files else DEMO_SONG_BUILDERS.items():
            files.append(Path(directory, console))
            files[-1].write_bytes(build_song())
        for file in files:
            runners = {
                f"{scope} {'stems' if has_stems else 'mix'}": partial(measure, file, has_stems)
                for scope, measure in (("command", measure_command_cpu_seconds), ("render", measure_render_cpu_seconds))
                for has_stems in (False, True)
            }
            costs = run_interleaved(runners, options.repeats)
            label = f"--stems of {file.name[:24]}, {SECONDS} s"
            ratios = get_ratios(costs["command stems"], costs["command mix"])
            check_target(f"{label}, the whole command", ratios, "x the mix", maximum=2.5)
            ratios = get_ratios(costs["render stems"], costs["render mix"])
            print_result(f"{label}, without start-up or files", ratios, "x the mix", 2)
