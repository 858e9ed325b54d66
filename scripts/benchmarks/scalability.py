"""Measures many live machines and clips with `chiplane stress`, and how cost grows with the workload."""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

import chiplane
from chiplane.api.scenes.player import Scene, SceneEntry, ScenePlayer
from chiplane.tools.live.monitor import Report
from chiplane.tools.stress.evaluation import MAX_LATE_FRACTION
from scripts.benchmarks.figures import check_target, measure_cpu_seconds, print_result, report_unmeasured
from scripts.benchmarks.gameboy import RATE, measure_libgme_cpu_seconds
from tests.peers.gbsplay import NIGHTMODE

COMMAND = [sys.executable, "-m", "chiplane"]
TARGET_COUNT, OVERLOAD_COUNT = 2000, 3200


def run_stress(*arguments: object) -> Report:
    """Returns the final report, with libgme's speed measured just before the run."""
    speed = 1000 / measure_libgme_cpu_seconds(Path(NIGHTMODE), 1000)
    result = subprocess.run([*COMMAND, "stress", "--json", *map(str, arguments)], capture_output=True, check=False)
    if not result.stdout:
        sys.exit(result.stderr.decode())
    return {**json.loads(result.stdout.splitlines()[-1]), "libgme": speed}


def judge_runs(label: str, reports: list[Report], checks_lateness: bool = True) -> None:
    print_result(f"{label}: libgme", [report["libgme"] for report in reports], "x real time", 0)
    print_result(f"{label}: CPU", [report["machine_cost"] + report["mixer_cost"] for report in reports], "cores", 2)
    print_result(
        f"{label}: parked at the end",
        [sum(machine["state"] == "parked" for machine in report["machines"]) for report in reports],
        "",
        0,
    )
    check_target(
        f"{label}: output underflow, all runs",
        [sum(report["output_underflow"] for report in reports)],
        "frames",
        0,
        maximum=0,
    )
    (partial(check_target, maximum=100 * MAX_LATE_FRACTION) if checks_lateness else print_result)(
        f"{label}: lane frames late", [100 * report["late_share"] for report in reports], "%", 4
    )


def measure_machines(options: Namespace) -> None:
    for count, latency in ((1000, 50), (1500, 50), (TARGET_COUNT, 50), (500, 20)):
        arguments = NIGHTMODE, "--machines", count, "--latency", latency, "--seconds", 60
        reports, label = (
            [run_stress(*arguments) for _ in range(options.live_repeats)],
            f"{count:,} Game Boys, {latency} ms",
        )
        judge_runs(label, reports)
        check_target(f"{label}: PSS each", [report["pss_mb_each"] for report in reports], "MB", maximum=2)
        check_target(
            f"{label}: all sounding", [report["all_sounding_seconds"] or 60 for report in reports], "s", 1, maximum=5
        )
    arguments = NIGHTMODE, "--machines", OVERLOAD_COUNT, "--latency", 50, "--seconds", 60
    unbroken_counts = [
        sum(each["state"] == "running" and not each["underflow_frames"] for each in run_stress(*arguments)["machines"])
        for _ in range(options.live_repeats)
    ]
    check_target(f"{OVERLOAD_COUNT:,} Game Boys: unbroken", unbroken_counts, "", 0, minimum=0.8 * TARGET_COUNT)


def measure_live_clips(options: Namespace) -> None:
    judge_runs(
        "20,000 live clips",
        [run_stress("--voices", 20_000) for _ in range(options.live_repeats)],
        checks_lateness=False,
    )


def measure_chaos(options: Namespace) -> None:
    """Machines are divided equally among the 12 files: 400 Game Boys, 150 carts and 50 Saturns."""
    cart, saturn_file = (
        next((file for file in options.files if file.suffix.lower() == extension), None)
        for extension in (".wasm", ".ssf")
    )
    if not cart or not saturn_file:
        return report_unmeasured("600 machines under chaos", "a .wasm and an .ssf in --files")
    report = run_stress(*[NIGHTMODE] * 8, *[cart] * 3, saturn_file, "--machines", 600, "--chaos", "--seconds", 600)
    chaos = report["chaos"]
    print(f"  {cart.name} and {saturn_file.name}: {chaos['kills']:,} kills, {chaos['stalls']:,} stalls")
    judge_runs("600 machines under chaos", [report], checks_lateness=False)
    check_target("600 machines under chaos: faults", [len(report["errors"])], "", 0, maximum=0)


def _measure_offline_cost(count: int, seconds: int) -> float:
    with chiplane.AudioSystem.offline(cores=1) as audio:
        ScenePlayer(audio, Scene({"all": SceneEntry(chiplane.register(NIGHTMODE, "music"), count, spread_position=20)}))
        block = np.empty((RATE, 2), np.int16)
        audio.render_into(block)
        return measure_cpu_seconds(lambda: [audio.render_into(block) for _ in range(seconds)]) / count / seconds


def _measure_clip_cost(count: int) -> float:
    """Returns the CPU seconds per clip, for 16 clips of 0.2 s per second that are all scheduled in advance."""
    note = chiplane.upload(bytes(RATE // 5 * 2), "sfx", format="raw", sample_rate=RATE, channels=1)
    with chiplane.AudioSystem.offline() as audio:
        for index in range(count):
            audio.play(note, at=index * RATE // 16)
        block = np.empty((RATE, 2), np.int16)
        return measure_cpu_seconds(lambda: [audio.render_into(block) for _ in range(count // 16 + 1)]) / count


def _measure_render(seconds: int) -> tuple[float, float]:
    """Returns the CPU seconds of `chiplane render`, and its peak memory in MB."""
    process = subprocess.Popen(
        [*COMMAND, "render", NIGHTMODE, f"--seconds={seconds}", "-o-"], stdout=subprocess.DEVNULL
    )
    peak = 0
    while True:
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        peak = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak
        pid, _, usage = os.wait4(process.pid, os.WNOHANG)
        if pid:
            return usage.ru_utime + usage.ru_stime, peak / 1000
        time.sleep(0.002)


def measure_growth(options: Namespace) -> None:
    repeats = range(options.repeats)
    for count in (10, 100, 1000):
        print_result(
            f"{count:,} machines offline",
            [1e6 * _measure_offline_cost(count, 10) for _ in repeats],
            "µs a machine-second",
            0,
        )
    for count in (10, 100, 1000):
        reports = [run_stress(NIGHTMODE, "--machines", count) for _ in range(options.live_repeats)]
        costs = [1e6 * (report["machine_cost"] + report["mixer_cost"]) / count for report in reports]
        print_result(f"{count:,} machines live", costs, "µs a machine-second", 0)
    for count in (100, 1000, 10_000):
        print_result(
            f"{count:,} clips scheduled ahead", [1e6 * _measure_clip_cost(count) for _ in repeats], "µs a clip"
        )
    for label, seconds in (("start-up alone", 0), ("one minute", 60), ("one hour", 3600), ("ten hours", 36_000)):
        costs, peaks = zip(*(_measure_render(seconds) for _ in repeats), strict=True)
        print_result(f"chiplane render, {label}: CPU", costs, "s", 3)
        print_result(f"chiplane render, {label}: peak memory", peaks, "MB")
