"""Plays a source at a changing playback rate. The source already has the output's sample rate; see converter.py.

The only state is a fixed-point cursor, so the samples do not depend on how the output is split into calls.
"""

import cython
from cython.cimports.chiplane.dsp.convolution import BATCH_FRAMES, WINDOW_FRAMES, Trajectory, Window
from cython.cimports.chiplane.dsp.rate_filters import RateZone
from cython.cimports.chiplane.dsp.resampler import Cursor, Speed
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy

if not cython.compiled:
    from chiplane.dsp.convolution import filter_rate_zone
    from chiplane.dsp.rate_filters import find_rate_zone
    from chiplane.dsp.sample_format import get_sample_bytes
    from chiplane.dsp.source import count_remaining_plays, fill_window, get_frames, get_loop_end, set_play_count

ONE_FRAME = cython.declare(int64_t, 1 << 32)  # in the units of fractions and steps


def reset_cursor(cursor: cython.pointer[Cursor]) -> cython.void:
    """Moves the cursor to index 0, at a rate of 1."""
    cursor[0] = Cursor(0, 0, Speed(ONE_FRAME, 0, 0))


def get_step(cursor: cython.pointer[cython.const[Cursor]]) -> int64_t:
    return cursor.speed.target_step - cursor.speed.step_slope * cursor.speed.glide_frames


def get_max_step(cursor: cython.pointer[cython.const[Cursor]]) -> int64_t:
    """Returns the largest step that the cursor will have."""
    return max(get_step(cursor), cursor.speed.target_step)


def is_unfiltered(cursor: cython.pointer[cython.const[Cursor]]) -> cython.bint:
    return cursor.speed.target_step == ONE_FRAME and not cursor.speed.glide_frames and not cursor.fraction


def get_reach(cursor: cython.pointer[cython.const[Cursor]]) -> cython.int:
    """Returns the most source frames after the cursor that an output frame will depend on."""
    return 0 if is_unfiltered(cursor) else find_rate_zone(get_max_step(cursor)).tap_count // 2 + 1


def start_glide(cursor: cython.pointer[Cursor], rate: cython.double, frame_count: int64_t) -> cython.void:
    """Changes the playback rate linearly to `rate`, over `frame_count` output frames."""
    target_step: int64_t = cython.cast(int64_t, ONE_FRAME * rate + 0.5)
    slope: int64_t = (target_step - get_step(cursor)) // frame_count if frame_count else 0
    cursor.speed = Speed(target_step, slope, frame_count if slope else 0)


def seek_cursor(source: cython.pointer[Source], cursor: cython.pointer[Cursor], position: int64_t) -> cython.void:
    """Keeps the glide and the remaining play count, except that a seek past the loop cancels its repetitions."""
    play_count: int64_t = count_remaining_plays(source, cursor.index)
    set_play_count(source, 0, play_count if position < get_loop_end(cython.address(source.extent)) else 1)
    cursor.index, cursor.fraction = position, 0


def advance_cursor(cursor: cython.pointer[Cursor], frame_count: int64_t) -> cython.void:
    """Moves the cursor exactly as producing `frame_count` output frames would."""
    speed = cython.address(cursor.speed)
    while frame_count:
        # The limit of 2^20 frames keeps the fixed-point products within 64 bits.
        count: int64_t = min(frame_count, 1 << 20, speed.glide_frames if speed.glide_frames else frame_count)
        offset: int64_t = cursor.fraction + count * get_step(cursor)
        if speed.glide_frames:
            offset += speed.step_slope * (count * (count + 1) // 2)
            speed.glide_frames -= count
        cursor.index += offset >> 32
        cursor.fraction = offset & (ONE_FRAME - 1)
        frame_count -= count


def take_unfiltered_frames(
    source: cython.pointer[cython.const[Source]], cursor: cython.pointer[Cursor], frame_count: cython.p_int
) -> cython.p_const_void:
    """Consumes up to `frame_count` stored frames, and sets that to their number. Returns NULL if they need a filter."""
    if not is_unfiltered(cursor):
        return cython.NULL
    contiguous_count: int64_t = 0
    samples = get_frames(source, cursor.index, cython.address(contiguous_count))
    frame_count[0] = min(frame_count[0], contiguous_count)
    cursor.index += frame_count[0]
    return samples


def copy_as_stereo(
    source: cython.pointer[cython.const[Source]],
    samples: cython.p_const_void,
    output: cython.p_void,
    frame_count: cython.int,
) -> cython.void:
    i: cython.Py_ssize_t
    if source.channels == 2:
        memcpy(output, samples, 2 * get_sample_bytes(source.is_float) * frame_count)
    elif source.is_float:
        float_output, floats = cython.cast(cython.p_float, output), cython.cast(cython.p_float, samples)
        for i in range(frame_count):
            float_output[2 * i] = float_output[2 * i + 1] = floats[i]
    else:
        integer_output, integers = cython.cast(cython.p_short, output), cython.cast(cython.p_short, samples)
        for i in range(frame_count):
            integer_output[2 * i] = integer_output[2 * i + 1] = integers[i]


def filter_batch(
    source: cython.pointer[cython.const[Source]],
    cursor: cython.pointer[Cursor],
    output: cython.p_void,
    frame_count: cython.int,
) -> cython.int:
    """Produces up to `frame_count` frames from one window in one rate zone, and returns the number produced."""
    window = cython.declare(Window)
    trajectory = Trajectory(cursor.fraction, get_step(cursor), 0)
    zone: RateZone = find_rate_zone(trajectory.step)
    count: int64_t = min(frame_count, BATCH_FRAMES)
    if cursor.speed.glide_frames:
        trajectory.slope = cursor.speed.step_slope
        last_step: int64_t = zone.max_step if trajectory.slope > 0 else zone.min_step
        count = min(count, cursor.speed.glide_frames, (last_step - trajectory.step) // trajectory.slope + 1)
    max_step: int64_t = trajectory.step + max(0, count * trajectory.slope)
    remaining_frames: int64_t = source.extent.length + source.repeated_frames - cursor.index
    usable_frames: int64_t = min(remaining_frames, WINDOW_FRAMES - zone.tap_count)
    count = min(count, ((usable_frames << 32) - cursor.fraction - 1) // max_step + 1)
    frames_after: int64_t = cursor.fraction + (count - 1) * max_step >> 32
    fill_window(source, cursor.index - zone.tap_count // 2 + 1, frames_after + zone.tap_count, cython.address(window))
    filter_rate_zone(cython.address(window), cython.address(zone), trajectory, output, count)
    advance_cursor(cursor, count)
    return count


def resample(
    source: cython.pointer[cython.const[Source]],
    cursor: cython.pointer[Cursor],
    output: cython.p_void,
    frame_count: cython.int,
) -> cython.int:
    """Writes `frame_count` stereo frames in the source's format, or fewer if it ends, and returns the number."""
    frame_bytes: cython.int = 2 * get_sample_bytes(source.is_float)
    written_count: cython.int = 0
    while written_count < frame_count and cursor.index < source.extent.length + source.repeated_frames:
        destination: cython.p_void = cython.cast(cython.p_char, output) + frame_bytes * written_count
        count: cython.int = frame_count - written_count
        samples = take_unfiltered_frames(source, cursor, cython.address(count))
        if samples:
            copy_as_stereo(source, samples, destination, count)
        else:
            count = filter_batch(source, cursor, destination, count)
        written_count += count
    return written_count
