"""Reads a sound whose loop repeats indefinitely, in any direction."""

from collections.abc import Callable
from typing import Literal

from chiplane.dsp.sample_layout import SampleLayout

TYPE_CODES_BY_FRAME_BYTES: dict[int, Literal["H", "I", "Q"]] = {2: "H", 4: "I", 8: "Q"}


def read_unrolled(
    read_frames: Callable[[int, int], bytearray], layout: SampleLayout, start: int, end: int
) -> bytearray:
    """Returns the frames at the indexes from `start` to `end`. The repetitions start at the index `layout.loop_end`.

    `read_frames` returns a range of the sound's own frames, given its start and its length.
    """
    frames = read_frames(start, min(end, layout.loop_end) - start) if start < layout.loop_end else bytearray()
    index = max(start, layout.loop_end)
    while index < end:
        offset = (index - layout.loop_end) % layout.cycle_frames
        first_run, *later_runs = layout.cycle_runs
        run = (first_run[offset:] or later_runs[0][offset - len(first_run) :])[: end - index]
        part = read_frames(min(run[0], run[-1]), len(run))
        frames += memoryview(part).cast(TYPE_CODES_BY_FRAME_BYTES[layout.frame_bytes])[:: run.step].tobytes()
        index += len(run)
    return frames
