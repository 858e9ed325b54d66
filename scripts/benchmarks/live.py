"""Live systems at the default latency. `chiplane stress` gives the figures for many machines."""

import os
import signal
import time
import warnings
from argparse import Namespace
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import psutil

import chiplane
from chiplane import AudioSystem, NullSink
from chiplane.api.scenes.player import Scene, SceneEntry, ScenePlayer
from scripts.benchmarks.clips import files
from scripts.benchmarks.figures import check_target, get_percentile, print_result, report_unmeasured
from tests.peers.gbsplay import NIGHTMODE

RATE = 48_000


def wait_until(condition: Callable[[], Any], interval_seconds: float = 0.01) -> None:
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(interval_seconds)


def wait_until_running(audio: AudioSystem, count: int) -> None:
    wait_until(
        lambda: [machine["state"] in ("running", "parked") for machine in audio.status()["machines"]] == [True] * count,
        0.1,
    )


def show_underflow(label: str, audio: AudioSystem) -> None:
    stats = audio.stats()
    print(f"  {label}: {stats.output_underflow:,} frames of output underflow, {stats.lane_underflow:,} of lanes")


def measure_calls(options: Namespace) -> None:
    """Measures how long play() takes to return."""
    tone = chiplane.diagnostic_tone()

    def time_call(audio: AudioSystem, sleep_seconds: float) -> float:
        if sleep_seconds:
            time.sleep(sleep_seconds)
        start_time = time.perf_counter()
        audio.play(tone, gain=0.01)
        return 1e6 * (time.perf_counter() - start_time)

    with AudioSystem(sink=NullSink()) as audio:
        time_call(audio, 0.2)
        calls = [time_call(audio, 0.01) for _ in range(1000)]
        print_result("play() at 100 cues a second: median", [median(calls)], "µs")
        print_result("play() at 100 cues a second: p99", [get_percentile(calls, 0.99)], "µs")
        calls = [time_call(audio, 0 if index % 50 else 1) for index in range(50 * options.repeats)]
        print_result("play() straight after another: median", [median(calls)], "µs")
        show_underflow("in total", audio)


def measure_recovery(options: Namespace) -> None:
    """Measures the time from SIGKILL until the sink reads the new process's first frame: buffer plus gap."""
    for position in (0, 3600):
        with AudioSystem(sink=NullSink()) as audio:
            voice, times = audio.play(chiplane.register(NIGHTMODE, "music"), position=position), []
            for _ in range(options.repeats):
                wait_until_running(audio, 1)
                time.sleep(0.7)
                before = voice.underflow_frames
                os.kill(audio.status()["machines"][0]["pid"], signal.SIGKILL)
                time.sleep(0.6)
                times.append(1000 * (voice.underflow_frames - before) / RATE)
            print_result(f"at {position} s: silence after SIGKILL", times, "ms")
            print_result("  plus, at most, the buffered audio", [audio.stats().latency_ms.max], "ms")


def measure_scaling(options: Namespace) -> None:
    """The Game Boy's high-pass filter removes a constant signal, so a click is detected as a step above the music's."""
    sink, song = chiplane.CaptureSink(), chiplane.register(NIGHTMODE, "music")
    with AudioSystem(sink=sink) as audio:
        player = ScenePlayer(audio, Scene({"all": SceneEntry(song, 10, spread_position=20)}), is_synchronized=False)
        for count in (10, 1000, 10):
            start_time = time.monotonic()
            player.scale_entry("all", count)
            wait_until_running(audio, count)
            print_result(f"to {count:,} machines", [time.monotonic() - start_time], "s")
            time.sleep(3)
        show_underflow("in total", audio)
    steps = np.abs(np.diff(sink.frames[:, 0].astype(int)))
    with AudioSystem.offline() as audio:
        ScenePlayer(audio, Scene({"all": SceneEntry(song, 10, spread_position=20)}))
        reference_step = np.abs(np.diff(audio.render(frames=len(steps))[:, 0].astype(int))).max()
    print(
        f"  the largest step from sample to sample: {steps.max()}; with ten machines and no scaling: {reference_step}"
    )


def measure_churn(options: Namespace) -> None:
    sounds = [chiplane.diagnostic_tone(), chiplane.upload(files(RATE)[0], "sfx")]
    with AudioSystem(sink=NullSink()) as audio:
        for label, count in (("after 1,000 cues", 1000), ("after 20,000 more", 20_000), ("and 20,000 more", 20_000)):
            for index in range(count):
                audio.play(sounds[index % 2], gain=0.01).stop(at=audio.frame + RATE // 20)
                time.sleep(0.001 * (index % 2))
            wait_until(lambda: not audio.is_playing)
            time.sleep(3)
            processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
            descriptors = sum(process.num_fds() for process in processes)
            megabytes = sum(process.memory_full_info().pss for process in processes) / 1e6
            print(f"  {label}: {len(processes)} processes, {descriptors} descriptors, {megabytes:.1f} MB PSS")


def _measure_idle_percent() -> float:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]

    def get_cpu_seconds() -> float:
        return sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes)  # per-process CPU clocks

    before = get_cpu_seconds()
    time.sleep(2)
    return 100 * (get_cpu_seconds() - before) / 2


def measure_idle(options: Namespace) -> None:
    for label, sink in (("null sink", NullSink()), ("sound device", None)):
        with warnings.catch_warnings(action="ignore"), AudioSystem(sink=sink) as audio:
            time.sleep(1)
            if audio.stats().sink_problem:
                report_unmeasured(f"nothing playing, {label}", "one")
            else:
                check_target(
                    f"nothing playing, {label}",
                    [_measure_idle_percent() for _ in range(options.repeats)],
                    "% of a core",
                    maximum=0.5,
                )
