"""Compares the wall-clock time of the whole `chiplane render` process with that of ffmpeg, for the same WAV file."""

import compileall
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import median

import chiplane
from scripts.benchmarks.figures import check_target, get_ratios, print_result, report_unmeasured, run_interleaved
from tests.peers.gbsplay import NIGHTMODE

CHIPLANE = [str(Path(sys.executable).with_name("chiplane"))]
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error"]
FILE_SECONDS, GBS_SECONDS = 240, 150
ENCODER_OPTIONS = {
    "flac": ["-sample_fmt", "s16"],
    "ogg": ["-c:a", "libvorbis", "-q:a", "5"],
    "mp3": ["-q:a", "2"],
    "opus": ["-b:a", "128k"],
}

type Command = list[str | Path]


def measure_wall_seconds(command: Command, output: Path) -> float:
    """Runs `command` with `output`, which does not exist before or after, as its last argument."""
    start_time = time.perf_counter()
    subprocess.run([*command, output], check=True)
    elapsed_seconds = time.perf_counter() - start_time
    output.unlink()
    return elapsed_seconds


def compare_commands(name: str, ours: Command, peer: Command, output: Path, repeats: int) -> tuple[str, list[float]]:
    """Returns a label with both median times, and the speed ratio of each round."""
    commands = {"ours": [*CHIPLANE, "render", *ours, "-o"], "peer": [*FFMPEG, *peer]}
    times = run_interleaved(
        {key: partial(measure_wall_seconds, each, output) for key, each in commands.items()}, repeats
    )
    label = f"render of {name}, {1e3 * median(times['ours']):,.0f} ms against {1e3 * median(times['peer']):,.0f} ms"
    return label, get_ratios(times["peer"], times["ours"])


def find_music(options: Namespace, directory: Path) -> Path:
    """Returns the first compressed file of `--files`, or else a render of nightmode.gbs."""
    if files := [file for file in options.files if file.suffix.lower()[1:] in ENCODER_OPTIONS]:
        return files[0]
    path = directory / "music.wav"
    subprocess.run([*CHIPLANE, "render", NIGHTMODE, "--seconds", str(FILE_SECONDS), "-o", path], check=True)
    return path


def measure_render(options: Namespace) -> None:
    if not shutil.which("ffmpeg"):
        return report_unmeasured("chiplane render", "ffmpeg")
    for path in Path(chiplane.__file__).parent.iterdir():  # an installed wheel has bytecode
        (compileall.compile_dir if path.is_dir() else compileall.compile_file)(path, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        compare = partial(compare_commands, output=directory / "output.wav", repeats=options.repeats)
        # libgme produces 16-bit samples. Without `-c copy`, ffmpeg spends most of its time passing on its tiny packets.
        peer = ["-f", "libgme", "-sample_rate", "48000", "-i", NIGHTMODE, "-t", str(GBS_SECONDS), "-c", "copy"]
        result = compare(f"{GBS_SECONDS} s of GBS", [NIGHTMODE, "--seconds", str(GBS_SECONDS)], peer)
        check_target(*result, "x ffmpeg", minimum=1)
        input_options = ["-stream_loop", "-1", "-i", find_music(options, directory), "-t", str(FILE_SECONDS), "-vn"]
        for rate in 44_100, 48_000:
            for extension, encoder_options in ENCODER_OPTIONS.items():
                if extension == "opus" and rate != 48_000:
                    continue
                file = directory / f"{rate}.{extension}"
                subprocess.run(
                    [*FFMPEG, *input_options, "-ac", "2", "-ar", str(rate), *encoder_options, file], check=True
                )
                result = compare(f"{extension} at {rate:,} Hz", [file], ["-i", file, "-ar", "48000"])
                if extension == "opus":
                    print_result(*result, "x ffmpeg", 2)
                else:
                    check_target(*result, "x ffmpeg", minimum=1.2)
