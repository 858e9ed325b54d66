"""A sound's stored frames, and the order in which its loop plays them.

An *index* counts frames with the loop unrolled, and a *position* counts frames from the start of the sound.
sound_converter.py explains the tail and the head, which only a sound whose sample rate has been converted has.
"""

import cython
from cython.cimports.chiplane.dsp.convolution import Window
from cython.cimports.chiplane.dsp.source import Extent, Source
from cython.cimports.libc.stdint import INT64_MAX, int64_t

if not cython.compiled:
    from chiplane.dsp.convolution import load_window
    from chiplane.dsp.sample_format import get_sample_bytes

UNLIMITED = cython.declare(int64_t, INT64_MAX // 2)  # the `repeat_count` and `repeated_frames` of an endless loop


def reset_source(
    source: cython.pointer[Source],
    samples: cython.p_const_void,
    channels: cython.int,
    is_float: cython.bint,
    length: int64_t,
) -> cython.void:
    """Describes `length` plain frames that play once, and whose loop is all of them."""
    source[0] = Source(samples, channels, is_float, Extent(length, 0, length, 1, 0, 0), 0, 0)


def count_loop_frames(extent: cython.pointer[cython.const[Extent]], iteration_count: int64_t) -> int64_t:
    frame_count: int64_t = iteration_count * extent.period_frames
    return frame_count // extent.period_iterations if extent.period_iterations > 1 else frame_count


def count_iterations(extent: cython.pointer[cython.const[Extent]], index: int64_t) -> int64_t:
    """Returns how many iterations of an endless loop end at or before `index`."""
    return max(0, (index - extent.loop_start + 1) * extent.period_iterations - 1) // extent.period_frames


def get_loop_end(extent: cython.pointer[cython.const[Extent]]) -> int64_t:
    return extent.loop_start + count_loop_frames(extent, 1)


def set_play_count(source: cython.pointer[Source], index: int64_t, play_count: int64_t) -> cython.void:
    """Makes the loop play `play_count` times, including the iteration that contains `index`.

    A `play_count` of 0 loops indefinitely. The call has no effect if `index` is after the last iteration.
    """
    extent = cython.address(source.extent)
    completed_count: int64_t = count_iterations(extent, index)
    if completed_count <= source.repeat_count:
        source.repeat_count = completed_count + play_count - 1 if play_count else UNLIMITED
        source.repeated_frames = count_loop_frames(extent, source.repeat_count) if play_count else UNLIMITED


def count_remaining_plays(source: cython.pointer[cython.const[Source]], index: int64_t) -> int64_t:
    """Returns the `play_count` that remains at `index`, which is 1 after the last iteration."""
    if source.repeat_count == UNLIMITED:
        return 0
    return 1 + max(0, source.repeat_count - count_iterations(cython.address(source.extent), index))


def get_position(source: cython.pointer[cython.const[Source]], index: int64_t) -> int64_t:
    """Returns the position of `index`, or the length if `index` is after the end."""
    extent = cython.address(source.extent)
    jump_count: int64_t = min(source.repeat_count, count_iterations(extent, index))
    return min(extent.length, index - count_loop_frames(extent, jump_count))


def locate_frame(
    source: cython.pointer[cython.const[Source]], index: int64_t, contiguous_count: cython.pointer[int64_t]
) -> int64_t:
    """Returns the stored frame that plays at `index`, and sets how many consecutive stored frames play from there."""
    extent = cython.address(source.extent)
    jump_count: int64_t = min(source.repeat_count, count_iterations(extent, index)) if source.repeat_count else 0
    position: int64_t = index - count_loop_frames(extent, jump_count)
    if jump_count and extent.period_iterations > 1:
        offset: int64_t = (index - get_loop_end(extent)) % extent.period_frames
        contiguous_count[0] = min(extent.period_frames - offset, extent.length + source.repeated_frames - index)
        return extent.tail_frames + offset
    if jump_count and position < extent.loop_start + extent.head_frames:
        contiguous_count[0] = extent.loop_start + extent.head_frames - position
        return extent.tail_frames + position - extent.loop_start
    plain_end: int64_t = extent.length
    if jump_count < source.repeat_count:
        plain_end = get_loop_end(extent) - extent.tail_frames
        if position >= plain_end:
            contiguous_count[0] = plain_end + extent.tail_frames - position
            return position - plain_end
    contiguous_count[0] = plain_end - position
    return extent.tail_frames + extent.head_frames + position


def get_frames(
    source: cython.pointer[cython.const[Source]], index: int64_t, contiguous_count: cython.pointer[int64_t]
) -> cython.p_const_void:
    """Returns the address of the stored frame that `locate_frame` finds."""
    frame_bytes: cython.int = source.channels * get_sample_bytes(source.is_float)
    return (
        cython.cast(cython.p_const_char, source.samples) + locate_frame(source, index, contiguous_count) * frame_bytes
    )


def fill_window(
    source: cython.pointer[cython.const[Source]],
    first_index: int64_t,
    frame_count: cython.int,
    window: cython.pointer[Window],
) -> cython.void:
    """Loads `frame_count` frames from `first_index` on. The first and the last frame extend the sound at its ends."""
    count: int64_t = 0
    loaded_count: cython.int = 0
    window.is_stereo, window.is_float = source.channels == 2, source.is_float
    while loaded_count < frame_count:
        index: int64_t = max(0, min(first_index + loaded_count, source.extent.length + source.repeated_frames - 1))
        samples = get_frames(source, index, cython.address(count))
        count = min(count, frame_count - loaded_count) if index == first_index + loaded_count else 1
        load_window(samples, window, loaded_count, count)
        loaded_count += count
