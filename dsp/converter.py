"""Converts a sample rate. Each output frame is a function of its number, so any range can be converted on its own.

If the two rates are in a ratio of small integers, the frames follow exactly that ratio and do not drift. The output has
the source's channels and sample format.
"""

import cython
from cython.cimports.chiplane.dsp.converter import Conversion, Instant
from cython.cimports.chiplane.dsp.convolution import BATCH_FRAMES, WINDOW_FRAMES, Trajectory, Window
from cython.cimports.chiplane.dsp.polyphase import VECTOR_LENGTH, Polyphase
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.libc.stdint import int64_t, uint64_t

if not cython.compiled:
    from chiplane.dsp.conversion_filters import get_conversion_filter, get_cycle_filter, get_half_width, get_phase_count
    from chiplane.dsp.convolution import filter_cycle, filter_trajectory
    from chiplane.dsp.sample_format import get_sample_bytes
    from chiplane.dsp.source import fill_window

ONE_FRAME = cython.declare(int64_t, 1 << 32)  # in the units of fractions and steps


def plan_conversion(source_rate: int64_t, output_rate: int64_t) -> Conversion:
    step: int64_t = ((source_rate << 32) + output_rate // 2) // output_rate
    phase_count: int64_t = get_phase_count(step)
    return Conversion(step, phase_count, step * phase_count + ONE_FRAME // 2 >> 32, get_half_width(step))


def locate_output_frame(conversion: cython.pointer[cython.const[Conversion]], frame: int64_t) -> Instant:
    """Returns where the output frame number `frame` is in the source."""
    if conversion.phase_count:
        phase: int64_t = frame * conversion.phase_stride
        return Instant(
            phase // conversion.phase_count, (phase % conversion.phase_count << 32) // conversion.phase_count
        )
    # The product of `frame` and the step has more than 64 bits, so it is computed in parts.
    low_frame: int64_t = frame & ONE_FRAME - 1
    low_product: uint64_t = cython.cast(uint64_t, low_frame) * (conversion.step & ONE_FRAME - 1)
    index: int64_t = (frame >> 32) * conversion.step + low_frame * (conversion.step >> 32) + (low_product >> 32)
    return Instant(index, low_product & ONE_FRAME - 1)


def convert_with_step(
    conversion: cython.pointer[cython.const[Conversion]],
    source: cython.pointer[cython.const[Source]],
    start: Instant,
    step: int64_t,
    output: cython.p_char,
    frame_count: int64_t,
) -> cython.void:
    """Writes `frame_count` frames that are `step` apart, from `start` on, with the filter of `conversion`."""
    window = cython.declare(Window)
    polyphase: Polyphase = get_conversion_filter(conversion.step)
    usable_frames: int64_t = WINDOW_FRAMES - polyphase.tap_count
    while frame_count:
        count: int64_t = min(frame_count, BATCH_FRAMES, ((usable_frames << 32) - start.fraction - 1) // step + 1)
        window_frames: int64_t = (start.fraction + (count - 1) * step >> 32) + polyphase.tap_count
        fill_window(source, start.index - conversion.half_width + 1, window_frames, cython.address(window))
        filter_trajectory(cython.address(window), polyphase, Trajectory(start.fraction, step, 0), output, count)
        offset: int64_t = start.fraction + count * step
        start = Instant(start.index + (offset >> 32), offset & ONE_FRAME - 1)
        output, frame_count = output + count * source.channels * get_sample_bytes(source.is_float), frame_count - count


def convert_frames(
    conversion: cython.pointer[cython.const[Conversion]],
    source: cython.pointer[cython.const[Source]],
    source_start: int64_t,
    frame: int64_t,
    output: cython.p_char,
    frame_count: int64_t,
) -> cython.void:
    """Writes `frame_count` output frames from number `frame` on. Index 0 of `source` is source frame `source_start`."""
    window = cython.declare(Window)
    phase_count: int64_t = conversion.phase_count
    stride: int64_t = conversion.phase_stride
    if not phase_count:
        start: Instant = locate_output_frame(conversion, frame)
        start.index -= source_start
        convert_with_step(conversion, source, start, conversion.step, output, frame_count)
        return
    cycle = get_cycle_filter(conversion.step, phase_count, stride)
    while frame_count:
        index: int64_t = frame * stride // phase_count - source_start
        phase: int64_t = frame * stride % phase_count
        cycle_frame: cython.int = cycle.frames_by_phase[phase]
        usable_frames: int64_t = WINDOW_FRAMES - 2 * cycle.span
        count: int64_t = min(frame_count, BATCH_FRAMES, (usable_frames * phase_count - phase - 1) // stride + 1)
        # Source frames from the start of the first block to `index`, and from `index` to the last position.
        frames_before: int64_t = cycle_frame * stride // phase_count - cycle.block_starts[cycle_frame // VECTOR_LENGTH]
        frames_after: int64_t = (phase + (count - 1) * stride) // phase_count
        first_index: int64_t = index - frames_before - conversion.half_width + 1
        fill_window(source, first_index, frames_before + frames_after + cycle.span, cython.address(window))
        filter_cycle(cython.address(window), cycle, cycle_frame, output, count)
        output += count * source.channels * get_sample_bytes(source.is_float)
        frame, frame_count = frame + count, frame_count - count
