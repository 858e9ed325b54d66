"""Compares decoding speed with ffmpeg, excluding ffmpeg's start-up. Long files are made by repeating real ones."""

import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from statistics import median

import numpy as np

import chiplane
from chiplane.drivers.pcm import adx_header
from chiplane.drivers.pcm.recording import CODEC_ADX, CODEC_XBOX, Recording
from chiplane.drivers.sources import StreamSource
from scripts.benchmarks.figures import (
    check_target,
    get_ratios,
    measure_command_seconds,
    measure_cpu_seconds,
    print_result,
    report_unmeasured,
    run_interleaved,
)

FFMPEG = "ffmpeg -nostdin -v error"
RENDER = f"{shlex.quote(sys.executable)} -m chiplane render {{file}} --rate {{rate}} -o -"
LONG_FILE_SAMPLES = 100_000_000


def probe_recording(file: Path) -> Recording:
    return Recording.unpack(chiplane.register(file, "music", stream_above=0).sound.data)


def write_long_xbox(file: Path, output: Path) -> Path:
    recording = probe_recording(file)
    block = 36 * recording.channels
    data = file.read_bytes()[recording.offset :][: recording.size_bytes // block * block]
    data *= LONG_FILE_SAMPLES // 64 * 36 // len(data)
    fmt = struct.pack(
        "<2H2I4H", 0x69, recording.channels, recording.rate, recording.rate * block // 64, block, 4, 2, 64
    )
    head = struct.pack("<4sI8sI20s4sI", b"RIFF", 40 + len(data), b"WAVEfmt ", 20, fmt, b"data", len(data))
    output.write_bytes(head + data)
    return output


def write_long_adx(file: Path, output: Path) -> Path:
    content = file.read_bytes()
    header = adx_header.parse_header(content, len(content))
    data = content[header.start :][: header.frames * header.channels * adx_header.FRAME_BYTES]
    repeat_count = LONG_FILE_SAMPLES // (header.samples * header.channels)
    samples = repeat_count * header.frames * adx_header.FRAME_SAMPLES
    output.write_bytes(content[:12] + samples.to_bytes(4) + content[16 : header.start] + data * repeat_count)
    return output


def transcode_file(file: Path, output: Path, *arguments: str) -> Path:
    subprocess.run([*FFMPEG.split(), "-i", file, *arguments, output], check=True)
    return output


def time_ffmpeg(files: list[Path], output: str = "") -> float:
    """Returns the CPU seconds to decode `files` to a null output, minus those of a run that decodes no samples."""
    inputs = " ".join(f"-i {{f{n}}}" for n in range(len(files)))
    maps = " ".join(f"-map {n}" for n in range(len(files)))
    whole = measure_command_seconds(
        f"{FFMPEG} {inputs} {maps} {output} -f null -", **{f"f{n}": f for n, f in enumerate(files)}
    )
    return whole - measure_command_seconds(f"{FFMPEG} -i {{file}} -t 0 -f null -", file=files[0])


def time_streaming(file: Path) -> float:
    def render_stream() -> None:
        sound = chiplane.register(file, "music")
        assert isinstance(sound.source, StreamSource)
        with chiplane.AudioSystem.offline(rate=sound.source.layout.rate) as audio:
            voice, block = audio.play(sound), np.empty((1 << 16, 2), np.int16)
            while voice.playing:
                audio.render_into(block)

    return measure_cpu_seconds(render_stream)


def time_registration(files: list[Path]) -> float:
    return measure_cpu_seconds(lambda: [chiplane.register(file, "sfx", stream_above=inf) for file in files])


def compare_times(
    run_chiplane: Callable[[], float], run_ffmpeg: Callable[[], float], repeats: int
) -> tuple[list[float], str]:
    costs = run_interleaved({"ours": run_chiplane, "ffmpeg": run_ffmpeg}, repeats)
    return get_ratios(costs["ffmpeg"], costs["ours"]), f"{1e3 * median(costs['ours']):,.0f} ms"


def report_render(name: str, file: Path, rate: int, repeats: int) -> None:
    run_chiplane = partial(measure_command_seconds, RENDER, file=file, rate=rate)
    values, duration = compare_times(run_chiplane, partial(time_ffmpeg, [file], f"-ac 2 -ar {rate}"), repeats)
    print_result(f"{name}: chiplane render with its start-up, {duration}", values, "x ffmpeg", 2)


def report_long_file(name: str, file: Path, repeats: int) -> None:
    recording = probe_recording(file)
    name += f", {recording.frames / recording.rate / 60:.0f} min of {'stereo' if recording.channels == 2 else 'mono'}"
    values, duration = compare_times(partial(time_streaming, file), partial(time_ffmpeg, [file]), repeats)
    check_target(f"{name}, streamed in {duration}", values, "x ffmpeg", minimum=2)
    report_render(name, file, recording.rate, repeats)


def group_files_by_codec(options: Namespace) -> dict[str, list[Path]]:
    """Returns the Xbox ADPCM and ADX files of `--files`, largest first."""
    files = [file for file in options.files if file.suffix.lower() in (".wav", ".adx") and shutil.which("ffmpeg")]
    files.sort(key=lambda file: -file.stat().st_size)
    return {
        codec: [file for file in files if probe_recording(file).codec == codec] for codec in (CODEC_XBOX, CODEC_ADX)
    }


def measure_decoders(options: Namespace) -> None:
    files_per_codec = group_files_by_codec(options)
    with tempfile.TemporaryDirectory() as temporary_name:
        directory = Path(temporary_name)
        for codec, title, write_long_file in (
            (CODEC_XBOX, "Xbox ADPCM", write_long_xbox),
            (CODEC_ADX, "ADX", write_long_adx),
        ):
            if not (files := files_per_codec[codec]):
                report_unmeasured(f"{title} decoding", "ffmpeg, and such files in --files")
                continue
            report_long_file(title, write_long_file(files[0], directory / f"long{files[0].suffix}"), options.repeats)
            files = (files * 64)[: max(64, len(files))]
            values, duration = compare_times(
                partial(time_registration, files), partial(time_ffmpeg, files), options.repeats
            )
            check_target(f"{title}, {len(files)} short files, registered in {duration}", values, "x ffmpeg", minimum=2)
        if files_per_codec[CODEC_XBOX]:
            stereo = transcode_file(files_per_codec[CODEC_XBOX][0], directory / "stereo.adx", "-ac", "2")
            report_long_file("ADX made by ffmpeg", write_long_adx(stereo, directory / "long.adx"), options.repeats)


def measure_other_formats(options: Namespace) -> None:
    """Benchmarks each format on five minutes of stereo at 44.1 kHz (48 kHz for Opus), rendered at 48 kHz."""
    if not (files := group_files_by_codec(options)[CODEC_XBOX]):
        return report_unmeasured("WAV, FLAC, Ogg, MP3 and Opus", "ffmpeg, and an Xbox ADPCM file in --files")
    with tempfile.TemporaryDirectory() as name:
        source = write_long_xbox(files[0], Path(name, "source.wav"))
        for extension in ("wav", "flac", "ogg", "mp3", "opus"):
            file = transcode_file(
                source,
                Path(name, f"long.{extension}"),
                "-t",
                "300",
                "-ar",
                "48000" if extension == "opus" else "44100",
                "-ac",
                "2",
            )
            report_render(extension, file, 48_000, options.repeats)
            values, duration = compare_times(
                partial(time_streaming, file), partial(time_ffmpeg, [file]), options.repeats
            )
            print_result(f"{extension}: streamed at its own rate, {duration}", values, "x ffmpeg", 2)
