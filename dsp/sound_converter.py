"""Converts a sound and its loop to the system's sample rate: a clip all at once, and a stream piece by piece.

The *plain* frames are the exact conversion of the sound played once. A loop is rounded to a whole number of output
frames, and two short pieces replace the plain frames around each jump back to its start. The filter of the *tail*,
before the jump, and of the *head*, after it, reads across the jump. The head is also stretched by the rounding error,
which is at most half a frame, so the waveform is continuous on both of its ends.

The head of an alternating or backward loop is a whole repetition, so the plain frames are always those of the file. The
extent's loop then starts one repetition before its end, which may be before frame 0.
"""

from itertools import count
from typing import Any

import cython
from cython.cimports.chiplane.dsp.converter import Conversion, Instant
from cython.cimports.chiplane.dsp.source import Extent, Source
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy

from chiplane.base.arguments import validate_integer
from chiplane.dsp.loop_cycles import read_unrolled
from chiplane.dsp.sample_layout import LOOP_FORWARD, FrameReader, SampleLayout

if not cython.compiled:
    from chiplane.dsp.converter import (
        convert_frames,
        convert_with_step,
        locate_output_frame,
        plan_conversion,
    )
    from chiplane.dsp.sample_format import copy_samples
    from chiplane.dsp.source import get_loop_end, reset_source

MAX_SEGMENT_FRAMES = 8192  # source frames that are read at a time
MAX_LENGTH = 2**48  # in output frames; a source that the game generates has no end
STRETCHED_FRAMES = 4096  # half a frame in this many changes the pitch by 0.2 cents
MAX_LOOP_ERROR = 0.0005  # of a short loop's duration, which is under 1 cent of its pitch


def convert_length(length: int, source_rate: int, output_rate: int) -> int:
    return min(MAX_LENGTH, -(-length * output_rate // source_rate))


def plan_extent(length: int, layout: SampleLayout, output_rate: int) -> Extent:
    """Returns the extent at `output_rate` of a sound that has `length` frames of `layout`."""
    source_rate, loop_start, loop_end = layout.rate, layout.loop_start, layout.loop_end
    cycle_frames, is_forward = layout.cycle_frames, layout.loop_type == LOOP_FORWARD
    if source_rate == output_rate:
        return Extent(length, loop_end - cycle_frames, cycle_frames, 1, 0, 0 if is_forward else cycle_frames)
    iteration_frames = min(MAX_LENGTH, cycle_frames * output_rate / source_rate)
    iteration_count = 1
    if loop_end >= length and iteration_frames >= 1:
        # Rounding would detune a short loop, so several iterations are rounded together. The last iteration then ends
        # between two frames, which is possible only if no frames follow the loop.
        iteration_count = next(
            n for n in count(1) if abs(round(n * iteration_frames) / (n * iteration_frames) - 1) <= MAX_LOOP_ERROR
        )
    period_frames = max(1, round(iteration_count * iteration_frames))
    start = round(loop_start * output_rate / source_rate)
    if not is_forward:
        start = max(1, round(loop_end * output_rate / source_rate)) - period_frames // iteration_count
    end = start + period_frames // iteration_count
    reach_frames = (
        convert_length(plan_conversion(source_rate, output_rate).half_width + 1, source_rate, output_rate) + 2
    )
    head_frames = max(STRETCHED_FRAMES, reach_frames)
    if period_frames <= head_frames + 2 * reach_frames or not is_forward:
        head_frames = period_frames
    output_length = max(end, convert_length(length, source_rate, output_rate))
    return Extent(output_length, start, period_frames, iteration_count, min(end, reach_frames), head_frames)


def count_converted_bytes(byte_count: int, layout: SampleLayout, output_rate: int) -> int:
    """Returns the size at `output_rate` of the stored frames of a sound that has `byte_count` bytes of samples."""
    extent: Extent = plan_extent(byte_count // layout.frame_bytes, layout, output_rate)
    return (extent.tail_frames + extent.head_frames + extent.length) * layout.frame_bytes


class BufferReader:
    """A FrameReader for `samples` in memory. It raises ValueError if `layout` cannot describe them."""

    def __init__(self, samples: bytes, layout: SampleLayout) -> None:
        validate_integer("channels", layout.channels, 1, 2)
        validate_integer("sample_rate", layout.rate, 1, 1_000_000)
        self.samples, self.layout, self.length = samples, layout, len(samples) // layout.frame_bytes
        validate_integer("loop_start", layout.loop_start, 0, self.length - 1)
        validate_integer("loop_end", layout.loop_end, layout.loop_start + 1, self.length)

    def read(self, first: int, count: int) -> bytes:
        return self.samples[first * self.layout.frame_bytes : (first + count) * self.layout.frame_bytes]


@cython.final
@cython.cclass
class SoundConverter:
    """Supplies the stored frames (see source.pxd) of the FrameReader `reader` at `output_rate`.

    Consecutive calls read consecutive frames of `reader`. If that has `segment_frames`, a segment is no longer.
    """

    if not cython.compiled:
        extent: Extent
        conversion: Conversion

    def __init__(self, reader: FrameReader, output_rate: int) -> None:
        self.reader, self.layout, self.output_rate = reader, reader.layout, output_rate
        layout = reader.layout
        self.channels, self.frame_bytes = layout.channels, layout.frame_bytes
        read_frames = min(MAX_SEGMENT_FRAMES, getattr(reader, "segment_frames", MAX_SEGMENT_FRAMES))
        self.segment_frames = max(1, read_frames * output_rate // layout.rate)
        self.extent = plan_extent(reader.length, layout, output_rate)
        self.conversion = plan_conversion(layout.rate, output_rate)
        self.source_frames, self.source_start = bytearray(), 0
        self.seam: bytearray | None = None

    def read_frames(self, first: int64_t, count: int64_t, output: cython.p_char) -> cython.void:
        """Writes `count` stored frames from `first` on, which are all plain or all not. It may reduce the length."""
        seam_frames: int64_t = self.extent.tail_frames + self.extent.head_frames
        if first < seam_frames and self.layout.loop_type != LOOP_FORWARD:
            repetition: bytearray = self.read_repetition(first, count)
            memcpy(output, cython.cast(cython.p_char, repetition), count * self.frame_bytes)
        elif first < seam_frames:
            self.seam = self.seam or self.convert_seam()
            memcpy(output, cython.cast(cython.p_char, self.seam) + first * self.frame_bytes, count * self.frame_bytes)
        elif not self.extent.tail_frames:  # the rates are equal
            frames = self.read_padded(first - seam_frames, count)
            copy_samples(output, cython.cast(cython.p_char, frames), count * self.channels, self.layout.is_float)
        else:
            conversion = cython.address(self.conversion)
            first -= seam_frames
            start: int64_t = max(0, locate_output_frame(conversion, first).index - conversion.half_width + 1)
            end: int64_t = locate_output_frame(conversion, first + count - 1).index + conversion.half_width + 1
            self.convert_plain_frames(self.read_source(start, end), start, first, count, output)

    def read_all_frames(self, output: cython.p_char) -> cython.void:
        seam_frames: int64_t = self.extent.tail_frames + self.extent.head_frames
        if seam_frames:
            self.read_frames(0, seam_frames, output)
        end: int64_t = seam_frames + self.extent.length
        for first in range(seam_frames, end, self.segment_frames):
            offset: int64_t = first * self.frame_bytes
            self.read_frames(first, min(self.segment_frames, end - first), output + offset)

    def read_padded(self, first: int, count: int) -> Any:
        """Returns `count` source frames. If the sound turns out to be shorter, its last frame is repeated."""
        length = self.reader.length
        frames = self.reader.read(first, min(count, length - first)) if first < length else b""
        if self.reader.length < length:
            self.extent.length = convert_length(self.reader.length, self.layout.rate, self.output_rate)
        if missing_count := count - len(frames) // self.frame_bytes:
            last_frame = (frames or self.source_frames)[-self.frame_bytes :] or bytes(self.frame_bytes)
            return frames + last_frame * missing_count
        return frames

    def read_source(self, start: int64_t, end: int64_t) -> bytearray:
        """Returns a buffer of at least the source frames from `start` to `end`, which the next call modifies.

        A range that overlaps the previous one continues its read, because a decoder is slow to seek back.
        """
        held_end: int64_t = self.source_start + len(self.source_frames) // self.frame_bytes
        if not self.source_start <= start <= held_end:
            self.source_frames.clear()
            self.source_start = held_end = min(start, self.reader.length - 1)
        if held_end < end:
            frames = self.read_padded(held_end, end - held_end)
            held_bytes: int64_t = len(self.source_frames)
            self.source_frames.resize(held_bytes + len(frames))
            destination: cython.p_char = cython.cast(cython.p_char, self.source_frames) + held_bytes
            sample_count: int64_t = (end - held_end) * self.channels
            copy_samples(destination, cython.cast(cython.p_char, frames), sample_count, self.layout.is_float)
        del self.source_frames[: (start - self.source_start) * self.frame_bytes]
        self.source_start = start
        return self.source_frames

    def describe_frames(self, frames: bytearray) -> Source:
        source = cython.declare(Source)
        samples: cython.p_char = frames
        reset_source(
            cython.address(source), samples, self.channels, self.layout.is_float, len(frames) // self.frame_bytes
        )
        return source

    def convert_plain_frames(
        self, frames: bytearray, source_start: int64_t, first: int64_t, count: int64_t, output: cython.p_char
    ) -> cython.void:
        """Writes `count` output frames from `first` on. `frames` holds the source from its frame `source_start` on."""
        source: Source = self.describe_frames(frames)
        with cython.nogil:
            convert_frames(cython.address(self.conversion), cython.address(source), source_start, first, output, count)

    def convert_seam(self) -> bytearray:
        """Returns the tail and the head."""
        conversion, extent = cython.address(self.conversion), cython.address(self.extent)
        loop_length = self.layout.loop_end - self.layout.loop_start
        jump_frame: int64_t = get_loop_end(extent)
        # The head leads from the instant of the jump to that of the frame that follows it, one period later.
        head_start: Instant = locate_output_frame(conversion, jump_frame)
        head_end: Instant = head_start
        if extent.head_frames < extent.period_frames:
            head_end = locate_output_frame(conversion, extent.loop_start + extent.head_frames)
        head_end.index += extent.period_iterations * loop_length
        distance: int64_t = (head_end.index - head_start.index << 32) + head_end.fraction - head_start.fraction

        # The source frames on either side of the jump.
        start = locate_output_frame(conversion, jump_frame - extent.tail_frames).index - conversion.half_width
        before_count = max(1, self.layout.loop_end - start)
        after_count = max(before_count, head_end.index + conversion.half_width + 1 - self.layout.loop_end)
        tail_start = max(0, self.layout.loop_end - before_count)
        before = self.copy_source(tail_start, self.layout.loop_end - tail_start)
        after = self.copy_source(self.layout.loop_start, min(after_count, loop_length))
        after *= -(-after_count // loop_length)

        seam = bytearray((extent.tail_frames + extent.head_frames) * self.frame_bytes)
        output: cython.p_char = seam
        self.convert_plain_frames(
            before + after, tail_start, jump_frame - extent.tail_frames, extent.tail_frames, output
        )
        # Before the head of a short loop come further iterations, instead of the frames that precede the loop.
        frames: bytearray = (
            before if before_count <= loop_length else after[-before_count * self.frame_bytes :]
        ) + after
        source: Source = self.describe_frames(frames)
        head_start.index -= self.layout.loop_end - before_count
        output += extent.tail_frames * self.frame_bytes
        step: int64_t = distance // extent.head_frames
        convert_with_step(conversion, cython.address(source), head_start, step, output, extent.head_frames)
        return seam

    def read_repetition(self, first: int, count: int) -> bytearray:
        """Returns `count` stored frames from `first` on, of the tail and the head of a loop that is not forward."""
        conversion, extent = cython.address(self.conversion), cython.address(self.extent)
        layout, half_width = self.layout, conversion.half_width
        if not extent.tail_frames:
            return read_unrolled(self.copy_source, layout, layout.loop_end + first, layout.loop_end + first + count)
        result = bytearray(count * self.frame_bytes)
        output: cython.p_char = result
        jump_frame: int64_t = get_loop_end(extent)
        if (tail_count := max(0, min(count, extent.tail_frames - first))) > 0:
            first_frame: int64_t = jump_frame - extent.tail_frames + first
            start = max(0, locate_output_frame(conversion, first_frame).index - half_width)
            end = locate_output_frame(conversion, first_frame + tail_count).index + half_width + 1
            tail_source = read_unrolled(self.copy_source, layout, start, end)
            self.convert_plain_frames(tail_source, start, first_frame, tail_count, output)
        if head_count := count - tail_count:
            # Positions have 32 fractional bits. They start in a later repetition, which other repetitions precede.
            jump: Instant = locate_output_frame(conversion, jump_frame)
            step = (extent.period_iterations * layout.cycle_frames << 32) // extent.head_frames
            position = (jump.index + (half_width + 1) * layout.cycle_frames << 32) + jump.fraction
            position += (first + tail_count - extent.tail_frames) * step
            start, end = (position >> 32) - half_width, (position + head_count * step >> 32) + half_width + 1
            head_source: bytearray = read_unrolled(self.copy_source, layout, start, end)
            source: Source = self.describe_frames(head_source)
            head_start: Instant = Instant(half_width, position & 0xFFFFFFFF)
            offset: int64_t = tail_count * self.frame_bytes
            convert_with_step(conversion, cython.address(source), head_start, step, output + offset, head_count)
        return result

    def copy_source(self, start: int, count: int) -> bytearray:
        return self.read_source(start, start + count)[: count * self.frame_bytes]
