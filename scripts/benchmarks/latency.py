"""The time from a call to its sound on the monitor of a private PulseAudio null sink, beside pygame-ce's."""

import ctypes
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import soundfile

import chiplane
from chiplane import AudioSystem
from chiplane.actors.protocol.commands import StartVoice
from chiplane.api.playback.backends import MIN_OUTPUT_LATENCY_SECONDS
from chiplane.wasm4 import Console
from scripts.benchmarks.figures import check_target, print_result, report_unmeasured
from scripts.benchmarks.monitor import Detector, Monitor, detect_sound
from tests.peers.gbsplay import NIGHTMODE
from tests.peers.pulseaudio import PulseServer

RATE, LEVEL, CUE_COUNT = 48_000, 10_000, 25
CLICK = np.full((RATE // 100, 2), LEVEL, np.int16)
TRIANGLE_SLOPE = 16  # per frame
TRIANGLE = np.abs(np.arange(-2000, 2000, dtype=np.int16)) * TRIANGLE_SLOPE
TOLERANCE = 1.15  # "as fast as" allows this ratio, which is the spread between two runs of one measurement


def _upload(samples: Any, **options: Any) -> chiplane.AudioId:
    return chiplane.upload(samples, "music", sample_rate=RATE, **options)


def _time_action(
    monitor: Monitor,
    action: Callable[[], object],
    undo: Callable[[], object] = int,
    detector: Detector = detect_sound,
    count: int = CUE_COUNT,
) -> list[float]:
    """Returns the milliseconds of each of `count` calls of `action`. `undo` follows each."""
    return [(monitor.measure_action(action, detector).milliseconds, undo())[0] for _ in range(count)]


def _compare(label: str, times: list[float], reference_times: list[float], unit: str, maximum: float) -> None:
    print_result(label, times, "ms")
    check_target(label, [median(times) / median(reference_times)], unit, maximum=maximum)


def _time_pygame(monitor: Monitor) -> list[float]:
    import pygame.mixer

    pygame.mixer.init()
    try:
        rate, _, channel_count = pygame.mixer.get_init()
        return _time_action(monitor, pygame.mixer.Sound(buffer=CLICK[: rate // 100, :channel_count].tobytes()).play)
    finally:
        pygame.mixer.quit()


def _measure_controls(monitor: Monitor, audio: AudioSystem, clip_times: list[float]) -> None:
    """The voice is a stream, so that it has a lane."""
    sound, voices = _upload(np.full(RATE, LEVEL, np.int16), stream_above=0), []

    def restart_voice() -> None:
        audio.stop()
        voices.append(audio.play(sound, loop=True))
        time.sleep(0.05)

    for name, action in {
        "gain": lambda: voices[-1].set(gain=0),
        "pan": lambda: voices[-1].set(pan=1),
        "pause": lambda: voices[-1].pause(),
        "stop": lambda: voices[-1].stop(),
    }.items():
        restart_voice()
        times = _time_action(monitor, action, restart_voice, lambda frames: frames[:, 0] != LEVEL)
        _compare(f"a stream's {name}", times, clip_times, "x a clip's start", TOLERANCE)
    audio.stop()


def _measure_commands(monitor: Monitor, audio: AudioSystem) -> None:
    with Console(audio) as console:
        times = _time_action(monitor, partial(console.tone, 440, 4, 100, 0))
    check_target("a command to a resident machine (a WASM-4 tone)", times, "ms", 1, maximum=25)

    def detect_faster_rate(frames: Any) -> Any:
        return np.abs(np.diff(frames[:, 0])) > TRIANGLE_SLOPE + 2

    sound, first_times = _upload(np.tile(TRIANGLE, 12), stream_above=0), []
    for _ in range(CUE_COUNT):
        audio.stop()
        voice = audio.play(sound, loop=True)
        time.sleep(0.05)
        first_times += _time_action(monitor, partial(voice.set, rate=4), detector=detect_faster_rate, count=1)
    voice.set(rate=1)
    times = _time_action(monitor, partial(voice.set, rate=4), partial(voice.set, rate=1), detect_faster_rate)
    voice.stop()
    check_target("a stream's rate, its first change", first_times, "ms", 1, maximum=25)
    check_target("a stream's rate, later changes", times, "ms", 1, maximum=25)


def _measure_burst(monitor: Monitor, repeats: int) -> None:
    """The monitor times the first of the effects, and the journal gives the frames from there to the last."""
    tone, times = chiplane.diagnostic_tone(), []
    with AudioSystem(journal=True) as audio:
        for _ in range(repeats):
            time.sleep(3)
            first_ms = monitor.measure_action(lambda: [audio.play(tone, gain=0.02) for _ in range(50)]).milliseconds
            time.sleep(0.3)
            starts = [command.start_frame for command in audio.journal() if isinstance(command, StartVoice)][-50:]
            times.append(first_ms + 1000 * (max(starts) - min(starts)) / RATE)
            audio.stop()
    check_target("50 chip effects at once, the last", times, "ms", 1, maximum=40)


def _time_first_streams(record_command: list[str], path: Path) -> list[float]:
    """Runs in a new program. Returns the start times of its first two compressed streams."""
    with Monitor(record_command) as monitor, AudioSystem() as audio:
        sound = chiplane.register(path, "music")
        time.sleep(0.5)
        return _time_action(monitor, partial(audio.play, sound), audio.stop, count=2)


def _measure_loading(monitor: Monitor, record_command: list[str], directory: Path, repeats: int) -> None:
    samples = np.random.default_rng(1).integers(1000, LEVEL, (180 * RATE, 2), np.int16)
    soundfile.write(directory / "long.wav", samples, RATE)
    soundfile.write(directory / "long.ogg", samples[: 20 * RATE], RATE)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as programs:
        pairs = [programs.submit(_time_first_streams, record_command, directory / "long.ogg") for _ in range(repeats)]
    first_times, next_times = map(list, zip(*(pair.result() for pair in pairs), strict=True))
    _compare("a program's first compressed stream", first_times, next_times, "x the next", TOLERANCE)

    times: dict[str, list[float]] = {"path": [], "upload": []}
    with AudioSystem() as audio:
        for index in range(2 * repeats):
            soundfile.write(directory / f"{index}.wav", samples[index:], RATE)
            sounds = {
                "path": chiplane.register(directory / f"{index}.wav", "music"),
                "upload": chiplane.upload((directory / f"{index}.wav").read_bytes(), "music"),
            }
            for name, sound in sounds.items():
                times[name] += _time_action(monitor, partial(audio.play, sound), audio.stop, count=1)
    _compare("the first play() of an uploaded 3-minute WAV", times["upload"], times["path"], "x by path", TOLERANCE)


def _measure_playback_frame(monitor: Monitor, audio: AudioSystem, click: chiplane.AudioId) -> None:
    """The null sink passes each block to the monitor when it starts to play it."""
    frames, errors = [], []

    def schedule_click() -> None:
        frames.append(audio.frame + RATE // 20)
        audio.play(click, at=frames[-1])

    monitor.read_value = lambda: audio.playback_frame
    for _ in range(CUE_COUNT):
        arrival = monitor.measure_action(schedule_click)
        errors.append(1000 * abs(arrival.reading - (frames[-1] - arrival.frame_index)) / RATE)
    monitor.read_value = int
    check_target("playback_frame: its distance from the recording", errors, "ms", 1, maximum=5)


def _measure_dropouts(record_command: list[str], path: Path, seconds: int) -> None:
    """A clip counts on the left and a stream on the right, so any lost or inserted frame breaks a sequence."""
    period = 30_000
    counter, song = np.arange(period, dtype=np.int16), chiplane.register(NIGHTMODE, "music")
    with AudioSystem() as audio, ExitStack() as processes:
        audio.play(_upload(counter), pan=-1, loop=True)
        audio.play(_upload(counter, stream_above=0), pan=1, loop=True)
        for index in range(10):
            audio.play(song, gain=0, position=index, loop=True)
        commands = [record_command] + [[sys.executable, "-c", "while True: pass"]] * len(os.sched_getaffinity(0))
        time.sleep(1)
        before = audio.stats()
        for command in commands:
            output = processes.enter_context(path.open("wb")) if command is record_command else None
            processes.callback(processes.enter_context(subprocess.Popen(command, stdout=output)).kill)
        for _ in range(seconds):
            ctypes.PyDLL(None).sleep(1)  # which keeps the GIL
        after = audio.stats()
    frames = np.fromfile(path, np.int16, path.stat().st_size // 4 * 2).reshape(-1, 2)
    breaks = np.flatnonzero((np.diff(frames, axis=0) % period != 1).any(axis=1))
    dropout_count = np.count_nonzero(np.diff(breaks, prepend=-RATE) > RATE // 10)
    label = f"dropouts in {len(frames) / RATE:.0f} s of recording, GIL held, cores busy"
    check_target(label, [dropout_count], "", 0, maximum=0)
    print_result("  lane underflow of 11 machines", [after.lane_underflow - before.lane_underflow], "frames", 0)
    print_result("  the output buffer at the end", [after.output_latency_ms], "ms")


def _measure_cues(monitor: Monitor) -> None:
    click, tone, peer_times = _upload(CLICK), chiplane.diagnostic_tone(), _time_pygame(monitor)
    print_result("pygame-ce: a clip", peer_times, "ms")
    with AudioSystem(output_latency=MIN_OUTPUT_LATENCY_SECONDS) as audio:
        times = _time_action(monitor, partial(audio.play, click))
    _compare("a clip, with the smallest output_latency", times, peer_times, "x pygame-ce", 0.6)
    with AudioSystem() as audio:
        clip_times = _time_action(monitor, partial(audio.play, click))
        _compare("a clip", clip_times, peer_times, "x pygame-ce", 0.8)
        times = _time_action(monitor, partial(audio.play, tone), audio.stop)
        _compare("a chip effect", times, peer_times, "x pygame-ce", 1.25)
        _measure_controls(monitor, audio, clip_times)
        _measure_commands(monitor, audio)
        _measure_playback_frame(monitor, audio, click)
        print_result("the output buffer at the end", [audio.stats().output_latency_ms], "ms")


def measure_latency(options: Namespace) -> None:
    if not shutil.which("pulseaudio"):
        return report_unmeasured("latency", "libportaudio2, pulseaudio, pulseaudio-utils and libasound2-plugins")
    with TemporaryDirectory() as name, ExitStack() as resources:
        server = PulseServer(directory := Path(name))
        resources.enter_context(patch.dict(os.environ, server.environment, PYGAME_HIDE_SUPPORT_PROMPT="1"))
        resources.callback(server.kill)
        server.start(RATE)
        record_command = server.get_record_command(latency_ms=2)
        with Monitor(record_command) as monitor:
            _measure_cues(monitor)
            _measure_burst(monitor, options.repeats)
            _measure_loading(monitor, record_command, directory, options.repeats)
        if options.dropout_seconds:
            _measure_dropouts(record_command, directory / "recording.raw", options.dropout_seconds)
