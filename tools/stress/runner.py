"""Runs a stress test: one run at a given count, or a search for the largest count that meets the target."""

__lazy_modules__ = ["chiplane.api.consoles.registry", "chiplane.api.scenes.demo", "chiplane.tools.stress.chaos"]

import math
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from chiplane.actors.platforms import capacity
from chiplane.api.assets import library
from chiplane.api.assets.library import AudioId
from chiplane.api.consoles.registry import DEFAULT_STRESS_CONSOLE
from chiplane.api.scenes.demo import load_demo_song
from chiplane.api.scenes.player import Scene, SceneEntry, ScenePlayer, check_voice_limit
from chiplane.base.errors import ArgumentError, ChiplaneError, LimitError
from chiplane.drivers.sources import ClipSource
from chiplane.mixer.handle import MAX_VOICES
from chiplane.sinks import wav
from chiplane.tools.live.monitor import Report, SceneMonitor
from chiplane.tools.live.session import LiveSettings, ShutdownFlag, check_sink, open_system
from chiplane.tools.stress.chaos import FaultInjector
from chiplane.tools.stress.evaluation import evaluate_run

DEFAULT_COUNT = 100
DEFAULT_SECONDS = 10.0
DEFAULT_SEARCH_SECONDS = 5.0  # of each run in a search
POSITION_SPREAD_SECONDS = 20.0  # each voice starts at its own position within this much of its sound
RECOVERY_SECONDS = 4.0  # a machine's underflow is expected for this long after a fault is injected
START_TIMEOUT_SECONDS = 60.0  # how long a search waits for every machine to produce output
SEARCH_TOLERANCE = 1.04  # a search ends when the ratio of its bounds is at most this
MEMORY_SAMPLE_COUNT = 50  # about this many processes are measured


class VoiceCounts(NamedTuple):
    machine_count: int
    clip_count: int


@dataclass
class StressConfig:
    """The settings that all runs of one test share."""

    sounds: list[AudioId]
    settings: LiveSettings
    seconds: float | None
    finds_limit: bool
    faults_per_second: float  # 0 injects no faults
    seed: int

    @property
    def input_paths(self) -> list[Path]:
        return [path for sound in self.sounds for path in sound.sound.inputs]

    def resolve_counts(self, machine_count: int | None, clip_count: int) -> VoiceCounts:
        """Applies the defaults to --machines and --voices. If every sound is a clip, --machines counts clips."""
        has_only_clips = bool(self.sounds) and all(isinstance(sound.source, ClipSource) for sound in self.sounds)
        if machine_count is None:
            machine_count = 0 if has_only_clips or (clip_count and not self.sounds) else DEFAULT_COUNT
        elif has_only_clips and not clip_count:
            machine_count, clip_count = 0, machine_count
        clip_count = clip_count or (DEFAULT_COUNT if has_only_clips else 0)
        if not machine_count and not clip_count:
            raise ArgumentError("there is nothing to run: give --machines or --voices")
        return VoiceCounts(machine_count, clip_count)

    def create_scene(self, counts: VoiceCounts) -> Scene:
        """Divides each count among the sounds of its kind. A kind with no sound gets a tone or a demo song."""
        scene = Scene()
        for count, is_clip in ((counts.machine_count, False), (counts.clip_count, True)):
            if not count:
                continue
            sounds = [sound for sound in self.sounds if isinstance(sound.source, ClipSource) == is_clip]
            if not sounds:
                sounds = [_upload_tone(self.settings.rate) if is_clip else load_demo_song(DEFAULT_STRESS_CONSOLE)]
                self.sounds += sounds
            for index, sound in enumerate(sounds):
                voice_count = len(range(index, count, len(sounds)))
                name = f"{sound.name}~{index + 1}" if sound.name in scene.entries else sound.name
                scene.entries[name] = SceneEntry(
                    sound,
                    voice_count,
                    gain=voice_count / sum(counts),
                    loop=True,
                    spread_position=min(POSITION_SPREAD_SECONDS, sound.length or math.inf),
                    spread_pan=float(is_clip),
                )
        return scene


def _upload_tone(rate: int) -> AudioId:
    """Uploads one second of a 220 Hz stereo sine wave."""
    samples = [round(20_000 * math.sin(math.tau * 220 * (index // 2) / rate)) for index in range(2 * rate)]
    data = struct.pack(f"<{len(samples)}h", *samples)
    return library.upload(wav.build_header(rate, len(data)) + data, "music", name="tone")


def _measure_mean_pss_mb(pids: list[int]) -> float | None:
    sizes = []
    for pid in pids[:: max(1, len(pids) // MEMORY_SAMPLE_COUNT)]:
        with suppress(psutil.Error, AttributeError):  # only Linux reports PSS
            sizes.append(psutil.Process(pid).memory_full_info().pss)
    return round(sum(sizes) / len(sizes) / 1e6, 2) if sizes else None


class StressRun:
    """The measurements and the fault injection of one run."""

    def __init__(self, config: StressConfig, player: ScenePlayer, clip_count: int) -> None:
        self._audio, self._clip_count = player.audio, clip_count
        self._monitor = SceneMonitor(player, "stress", config.settings.latency_ms)
        self._injector = FaultInjector(config.faults_per_second, config.seed) if config.faults_per_second else None
        self.startup_seconds: float | None = None  # until every machine had produced output
        self._underflow_frames: dict[int, int] = {}  # by voice id, at the last report
        self._expected_underflow_frames = 0
        self.last_report: Report | None = None

    def poll_system(self, elapsed_seconds: float) -> None:
        """Detects the end of start-up, and afterwards injects the faults that are due."""
        if self.startup_seconds is None:
            if not self._audio.count_starting_machines():
                self.startup_seconds = round(elapsed_seconds, 2)
                self.create_report()
        elif self._injector:
            self._injector.resume_stalled_processes()
            if self._injector.is_fault_due:
                self._injector.inject_fault(self._audio.status())

    def create_report(self) -> Report:
        report = self._monitor.create_report()
        report |= {"clips": self._clip_count, "all_sounding_seconds": self.startup_seconds}
        if injector := self._injector:
            for machine in report["machines"]:
                voice_id, underflow_frames = machine["voice"], machine["underflow_frames"]
                if time.monotonic() - injector.last_fault_times.get(voice_id, -math.inf) < RECOVERY_SECONDS:
                    self._expected_underflow_frames += underflow_frames - self._underflow_frames.get(voice_id, 0)
                self._underflow_frames[voice_id] = underflow_frames
            report["chaos"] = {
                "kills": injector.kill_count,
                "stalls": injector.stall_count,
                "silence": self._expected_underflow_frames,
            }
        self.last_report = report
        return report

    def create_final_report(self) -> Report:
        """Measures the run once more, and returns the verdict."""
        report = self.create_report()
        report["pss_mb_each"] = _measure_mean_pss_mb(
            [machine["pid"] for machine in report["machines"] if machine["pid"]]
        )
        return self.evaluate_report(report)

    def evaluate_report(self, report: Report) -> Report:
        """Returns the verdict on `report`, which must be the most recent one."""
        report, expected_frames = {"pss_mb_each": None, **report}, self._expected_underflow_frames
        # The total and the per-lane counters are read at different times. The expected underflow comes from the
        # per-lane counters, so it must be subtracted from their sum.
        underflow_frames = sum(self._underflow_frames.values()) if self._injector else report["lane_underflow"]
        return evaluate_run(report, underflow_frames - expected_frames, report["lane_frames"] - expected_frames)


def run_once(
    config: StressConfig, counts: VoiceCounts, shutdown: ShutdownFlag, show_report: Callable[[Report], None]
) -> Report | None:
    """Returns the final report of one run, or None if a shutdown preceded the first measurement.

    In a search, the duration counts from the end of start-up.
    """
    max_machines, limit_name = capacity.get_machine_limit()
    if counts.machine_count > max_machines:
        raise LimitError(f"{counts.machine_count:,} machines are too many: {limit_name} allows {max_machines:,}")
    check_voice_limit(sum(counts))
    seconds = config.seconds or (DEFAULT_SEARCH_SECONDS if config.finds_limit else DEFAULT_SECONDS)
    start_time, scene = time.monotonic(), config.create_scene(counts)
    run, final_report = None, None
    with shutdown, open_system(config.settings, config.input_paths, shutdown) as audio:
        check_sink(audio)
        is_waiting_for_startup = config.finds_limit
        end_frame = round((START_TIMEOUT_SECONDS if is_waiting_for_startup else seconds) * audio.rate)
        audio.run_clock(end_frame)
        run = StressRun(config, ScenePlayer(audio, scene, is_synchronized=False), counts.clip_count)
        run.create_report()
        next_report_time = time.monotonic() + 1
        while not shutdown.is_set() and audio.frame < end_frame:
            run.poll_system(time.monotonic() - start_time)
            if is_waiting_for_startup and run.startup_seconds is not None:
                is_waiting_for_startup, end_frame = False, audio.frame + round(seconds * audio.rate)
                audio.run_clock(end_frame)
            time.sleep(0.05)
            if time.monotonic() >= next_report_time:
                next_report_time = max(next_report_time + 1, time.monotonic())
                show_report(run.create_report())
        final_report = run.create_final_report()
    # SIGTERM to the process group also ends the supervisor, so the last report is the last measurement.
    return final_report or (run.evaluate_report(run.last_report) if run and run.last_report else None)


def search_limit(
    run_count: Callable[[int], Report | None], initial_count: int, max_count: int, shutdown: ShutdownFlag
) -> dict[int, Report]:
    """Doubles the count until a run misses the target, then bisects. Returns the final reports by count."""
    reports: dict[int, Report] = {}
    highest_passed, lowest_failed, count = 0, max_count + 1, min(initial_count, max_count)
    while highest_passed < count < lowest_failed and lowest_failed > SEARCH_TOLERANCE * highest_passed:
        report = run_count(count)
        if report is None or shutdown.is_set():
            return reports or ({count: report} if report else {})
        reports[count] = report
        if report["held"]:
            highest_passed = count
        else:
            lowest_failed = count
        count = min(2 * count, max_count) if lowest_failed > max_count else (highest_passed + lowest_failed) // 2
    return reports


def run_stress_test(
    config: StressConfig, counts: VoiceCounts, shutdown: ShutdownFlag, show_report: Callable[[Report], None]
) -> tuple[Report, dict[int, Report]]:
    """Returns the overall report, and each run's by count. A search varies the machine count, or else the clips'."""

    def run_count(count: int) -> Report | None:
        run_counts = VoiceCounts(count, counts.clip_count) if counts.machine_count else VoiceCounts(0, count)
        return run_once(config, run_counts, shutdown, show_report)

    initial_count = counts.machine_count or counts.clip_count
    if config.finds_limit:
        max_count = max(1, capacity.get_machine_limit()[0]) if counts.machine_count else MAX_VOICES
        reports = search_limit(run_count, initial_count, max_count, shutdown)
    else:
        reports = {initial_count: report} if (report := run_count(initial_count)) else {}
    if not reports:
        raise ChiplaneError("the test was stopped before its first measurement")
    if not config.finds_limit:
        return {**reports[initial_count], "final": True}, reports
    limit = max((count for count, report in reports.items() if report["held"]), default=0)
    failed_counts = [count for count in reports if count > limit]
    trial_keys = ("held", "late_share", "output_underflow")
    final_report = {
        **reports[limit or min(reports)],
        "final": True,
        "limit": limit,
        "bottleneck": reports[min(failed_counts)]["bottleneck"] if failed_counts else "the limit on the voice count",
        "trials": [{"count": count, **{key: reports[count][key] for key in trial_keys}} for count in sorted(reports)],
    }
    return final_report, reports
