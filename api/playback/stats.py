"""A system's counters, read from shared memory."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from chiplane.actors.client.backend import Backend


class Latency(NamedTuple):
    """The distribution of the time between a machine and the sink, in milliseconds.

    Attributes:
        p50: The median.
        p99: The 99th percentile.
        max: The maximum.
    """

    p50: float
    p99: float
    max: float


@dataclass(frozen=True)
class Stats:
    """The result of `AudioSystem.stats`. Counts are totals since the system started, unless they say "now".

    Attributes:
        frames_buffered: Frames that are waiting for the sink now.
        frames_dropped: Frames that were mixed while no device was available.
        output_underflow: Frames that the sink requested and did not get, including those that a device missed.
        lane_underflow: Frames of silence substituted for machines that were late or parked.
        frames_mixed: The system's clock.
        lane_frames: Frames that were due from all machines together.
        frames_limited: Frames that the limiter attenuated.
        commands_late: Commands that took effect after the frame of their `at=`.
        output_latency_ms: The size of the output buffer now, including the device's own.
        latency_ms: The time between a machine and the sink.
        voices: Voices that are playing now.
        voices_refused: Voices that the voice budget refused.
        sink_problem: Why nothing is audible now, or None.
    """

    frames_buffered: int
    frames_dropped: int
    output_underflow: int
    lane_underflow: int
    frames_mixed: int
    lane_frames: int
    frames_limited: int
    commands_late: int
    output_latency_ms: float
    latency_ms: Latency
    voices: int
    voices_refused: int
    sink_problem: str | None


def read_stats(backend: Backend, voice_count: int, refused_count: int) -> Stats:
    mixer, output, settings = backend.memory.mixer, backend.memory.output, backend.settings
    histogram, max_frames = mixer.get_latency_histogram()
    totals = list(accumulate(histogram))

    def get_percentile(fraction: float) -> float:
        bin_count = next(index for index, total in enumerate(totals, 1) if total >= fraction * totals[-1])
        return min(max_frames, bin_count * 4 * settings.latency_frames / len(totals))

    latency_frames = get_percentile(0.5), get_percentile(0.99), max_frames
    return Stats(
        frames_buffered=output.buffered_frames,
        frames_dropped=output.dropped_frames,
        output_underflow=output.underflow_frames,
        lane_underflow=mixer.lane_underflow,
        frames_mixed=mixer.frame,
        lane_frames=mixer.lane_frames,
        frames_limited=mixer.frames_limited,
        commands_late=backend.late_command_count,
        output_latency_ms=round(1000 * output.buffer_frames / settings.rate, 2),
        latency_ms=Latency(*(round(1000 * frames / settings.rate, 2) for frames in latency_frames)),
        voices=voice_count,
        voices_refused=refused_count,
        sink_problem=backend.sink_problem,
    )
