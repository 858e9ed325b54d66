"""The inner loops of resampling: conversion to floats, convolution, and conversion back to the source's format.

Each output sample is accumulated as a vector of eight partial sums, each of which takes every eighth source frame.
`reduce_partial_sums` adds them in a fixed order, so the result is the same with every instruction set.
Loops over vectors step by a literal 8, because Cython compiles `range` to a C loop only if its step is a literal.
"""

import cython
from cython.cimports.chiplane.base.native import float_vector, inline_void, shuffle_floats, simd_void
from cython.cimports.chiplane.dsp.conversion_filters import CycleFilter
from cython.cimports.chiplane.dsp.convolution import (
    PLANAR_BATCH_LENGTH,
    PLANE_LENGTH,
    WINDOW_FRAMES,
    Trajectory,
    Window,
)
from cython.cimports.chiplane.dsp.polyphase import VECTOR_LENGTH, Polyphase
from cython.cimports.chiplane.dsp.rate_filters import RateZone
from cython.cimports.libc.stdint import int16_t, int32_t, int64_t, uint32_t
from cython.cimports.libc.string import memcpy


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def as_vectors(address: cython.p_const_float) -> cython.pointer[float_vector]:
    return cython.cast(cython.pointer[float_vector], address)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def round_sample(value: cython.float) -> int32_t:
    """Rounds to the nearest integer, and saturates to 16 bits."""
    bias: cython.float = 12582912  # 1.5 * 2^23: a float of this magnitude has no fractional bits
    minimum: int32_t = -32768
    maximum: int32_t = 32767
    return max(minimum, min(maximum, cython.cast(int32_t, (value + bias) - bias)))


def round_samples(
    samples: cython.p_const_float, output: cython.pointer[int16_t], sample_count: cython.int
) -> simd_void:
    i: cython.Py_ssize_t
    for i in range(sample_count):
        output[i] = round_sample(samples[i])


def convert_to_int16(
    samples: cython.p_const_float, output: cython.pointer[int16_t], frame_count: cython.int
) -> cython.void:
    """Rounds interleaved stereo frames to 16 bits, with saturation. Other modules cannot call a `simd_void`."""
    round_samples(samples, output, 2 * frame_count)


def interleave_channels(
    left: cython.p_float, right: cython.p_float, output: cython.pointer[int16_t], frame_count: cython.Py_ssize_t
) -> simd_void:
    """Writes 16-bit stereo frames. If `right` is NULL, both channels are `left`."""
    frames = cython.cast(cython.pointer[int32_t], output)  # a frame as one little-endian word needs no shuffle
    i: cython.Py_ssize_t
    if right:
        for i in range(frame_count):
            frames[i] = round_sample(left[i]) & 0xFFFF | round_sample(right[i]) << 16
    else:
        for i in range(frame_count):
            frames[i] = round_sample(left[i]) & 0xFFFF | round_sample(left[i]) << 16


def deinterleave_channels(
    samples: cython.pointer[cython.const[int16_t]], left: cython.p_float, right: cython.p_float, frame_count: cython.int
) -> simd_void:
    """Converts 16-bit frames to planar floats. If `right` is NULL, `samples` is mono."""
    frames = cython.cast(cython.pointer[int32_t], samples)
    i: cython.Py_ssize_t
    if right:
        for i in range(frame_count):
            left[i], right[i] = frames[i] << 16 >> 16, frames[i] >> 16
    else:
        for i in range(frame_count):
            left[i] = samples[i]


def interleave_floats(
    left: cython.p_float, right: cython.p_float, output: cython.p_float, frame_count: cython.Py_ssize_t
) -> simd_void:
    i: cython.Py_ssize_t
    for i in range(frame_count):
        output[2 * i], output[2 * i + 1] = left[i], right[i]


def deinterleave_floats(
    samples: cython.p_const_float, left: cython.p_float, right: cython.p_float, frame_count: cython.int
) -> simd_void:
    """If `right` is NULL, `samples` is mono."""
    i: cython.Py_ssize_t
    if right:
        for i in range(frame_count):
            left[i], right[i] = samples[2 * i], samples[2 * i + 1]
    else:
        for i in range(frame_count):
            left[i] = samples[i]


def store_planes(
    window: cython.pointer[cython.const[Window]],
    planes: cython.p_float,
    output: cython.p_void,
    is_stereo_output: cython.bint,
    frame_count: cython.int,
) -> cython.void:
    """Writes a batch of planar floats to `output`, in the format of the window's source."""
    right: cython.p_float = planes + PLANE_LENGTH if window.is_stereo else cython.NULL
    if window.is_float and is_stereo_output:
        interleave_floats(planes, right if right else planes, cython.cast(cython.p_float, output), frame_count)
    elif window.is_float:
        memcpy(output, planes, frame_count * cython.sizeof(cython.float))
    elif is_stereo_output:
        interleave_channels(planes, right, cython.cast(cython.pointer[int16_t], output), frame_count)
    else:
        round_samples(planes, cython.cast(cython.pointer[int16_t], output), frame_count)


def load_window(
    samples: cython.p_const_void,
    window: cython.pointer[Window],
    offset: cython.int,
    frame_count: cython.int,
) -> cython.void:
    """Converts `frame_count` frames of `samples` into `window`, starting at its frame `offset`."""
    right: cython.p_float = window.right + offset if window.is_stereo else cython.NULL
    if window.is_float:
        deinterleave_floats(cython.cast(cython.p_float, samples), window.left + offset, right, frame_count)
    else:
        deinterleave_channels(cython.cast(cython.pointer[int16_t], samples), window.left + offset, right, frame_count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reduce_partial_sums(sums: cython.pointer[float_vector], output: cython.p_float) -> inline_void:
    """Writes the horizontal sum of each of the eight vectors in `sums`.

    Elements that are 4 apart are added first, then 2, then 1, so rotating a vector does not change its sum.
    """
    a: float_vector
    b: float_vector
    i: cython.int
    for i in range(4):
        a, b = sums[i], sums[i + 4]
        sums[i] = shuffle_floats(a, b, 0, 1, 2, 3, 12, 13, 14, 15) + shuffle_floats(a, b, 4, 5, 6, 7, 8, 9, 10, 11)
    for i in range(2):
        a, b = sums[2 * i], sums[2 * i + 1]
        sums[i] = shuffle_floats(a, b, 0, 1, 10, 11, 4, 5, 14, 15) + shuffle_floats(a, b, 2, 3, 8, 9, 6, 7, 12, 13)
    a, b = sums[0], sums[1]
    a = shuffle_floats(a, b, 0, 2, 8, 10, 4, 6, 12, 14) + shuffle_floats(a, b, 1, 3, 9, 11, 5, 7, 13, 15)
    as_vectors(output)[0] = a


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def convolve_with_table(
    window: cython.pointer[cython.const[Window]],
    is_stereo: cython.bint,
    table: cython.p_float,
    tap_count: cython.Py_ssize_t,
    phase_bits: cython.int,
    trajectory: Trajectory,
    planes: cython.p_float,
    frame_count: cython.Py_ssize_t,
) -> inline_void:
    left_sums = cython.declare(float_vector[VECTOR_LENGTH])
    right_sums = cython.declare(float_vector[VECTOR_LENGTH])
    weights: float_vector
    left_sum: float_vector
    right_sum: float_vector
    first_frame: cython.Py_ssize_t
    frame: cython.int
    tap: cython.Py_ssize_t
    for first_frame in range(0, frame_count, 8):
        for frame in range(VECTOR_LENGTH):
            fraction: uint32_t = cython.cast(uint32_t, trajectory.position)
            row: cython.p_float = table + (fraction >> 32 - phase_bits) * 2 * tap_count
            row_offset: cython.float = cython.cast(int32_t, fraction & (1 << 32 - phase_bits) - 1)
            left: cython.p_const_float = window.left + (trajectory.position >> 32 & WINDOW_FRAMES - 1)
            right: cython.p_const_float = left + WINDOW_FRAMES
            weights = as_vectors(row)[0] + as_vectors(row + tap_count)[0] * row_offset
            left_sum, right_sum = weights * as_vectors(left)[0], weights * as_vectors(right)[0]
            for tap in range(VECTOR_LENGTH, tap_count, 8):
                weights = as_vectors(row + tap)[0] + as_vectors(row + tap_count + tap)[0] * row_offset
                left_sum = left_sum + weights * as_vectors(left + tap)[0]
                right_sum = right_sum + weights * as_vectors(right + tap)[0]
            left_sums[frame], right_sums[frame] = left_sum, right_sum
            trajectory.step += trajectory.slope
            trajectory.position += trajectory.step
        reduce_partial_sums(left_sums, planes + first_frame)
        if is_stereo:
            reduce_partial_sums(right_sums, planes + PLANE_LENGTH + first_frame)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def dispatch_by_size(
    window: cython.pointer[cython.const[Window]],
    is_stereo: cython.bint,
    polyphase: Polyphase,
    trajectory: Trajectory,
    planes: cython.p_float,
    frame_count: cython.int,
) -> inline_void:
    """Passes the common sizes as constants, so that the compiler unrolls their loops."""
    table: cython.p_float = polyphase.table
    tap_count: cython.int = polyphase.tap_count
    phase_bits: cython.int = polyphase.phase_bits
    if tap_count == 16 and phase_bits == 6:
        convolve_with_table(window, is_stereo, table, 16, 6, trajectory, planes, frame_count)
    elif tap_count == 32 and phase_bits == 5:
        convolve_with_table(window, is_stereo, table, 32, 5, trajectory, planes, frame_count)
    elif tap_count == 40 and phase_bits == 5:
        convolve_with_table(window, is_stereo, table, 40, 5, trajectory, planes, frame_count)
    elif tap_count == 64:
        convolve_with_table(window, is_stereo, table, 64, phase_bits, trajectory, planes, frame_count)
    else:
        convolve_with_table(window, is_stereo, table, tap_count, phase_bits, trajectory, planes, frame_count)


def convolve_trajectory(
    window: cython.pointer[cython.const[Window]],
    polyphase: Polyphase,
    trajectory: Trajectory,
    planes: cython.p_float,
    frame_count: cython.int,
) -> simd_void:
    if window.is_stereo:
        dispatch_by_size(window, True, polyphase, trajectory, planes, frame_count)
    else:
        dispatch_by_size(window, False, polyphase, trajectory, planes, frame_count)


def filter_trajectory(
    window: cython.pointer[cython.const[Window]],
    polyphase: Polyphase,
    trajectory: Trajectory,
    output: cython.p_void,
    frame_count: cython.int,
) -> cython.void:
    """Produces frames at arbitrary positions, with the window's channels."""
    planes = cython.declare(cython.float[PLANAR_BATCH_LENGTH])
    convolve_trajectory(window, polyphase, trajectory, planes, frame_count)
    store_planes(window, planes, output, window.is_stereo, frame_count)


def crossfade_plane(
    plane: cython.p_float,
    upper_plane: cython.p_const_float,
    zone: cython.pointer[cython.const[RateZone]],
    trajectory: Trajectory,
    frame_count: cython.int,
) -> simd_void:
    """Moves each frame towards `upper_plane` by how far its step is into `zone`, whose width fits in 31 bits."""
    scale: cython.float = 1.0 / (zone.max_step - zone.min_step)
    first_offset: int32_t = trajectory.step - zone.min_step
    slope: int32_t = cython.cast(int32_t, trajectory.slope)
    i: cython.int
    for i in range(frame_count):
        x: cython.float = cython.cast(cython.float, first_offset + i * slope) * scale
        plane[i] += (upper_plane[i] - plane[i]) * (x * x * (3 - (x + x)))  # a smoothstep, which has no corners


def filter_rate_zone(
    window: cython.pointer[cython.const[Window]],
    zone: cython.pointer[cython.const[RateZone]],
    trajectory: Trajectory,
    output: cython.p_void,
    frame_count: cython.int,
) -> cython.void:
    """Produces stereo frames along a trajectory whose steps are all in `zone`."""
    planes = cython.declare(cython.float[PLANAR_BATCH_LENGTH])
    upper_planes = cython.declare(cython.float[PLANAR_BATCH_LENGTH])
    channel: cython.int
    if zone.upper.table:
        convolve_trajectory(window, zone.upper, trajectory, upper_planes, frame_count)
        trajectory.position += cython.cast(int64_t, (zone.upper.tap_count - zone.lower.tap_count) // 2) << 32
    convolve_trajectory(window, zone.lower, trajectory, planes, frame_count)
    for channel in range(1 + window.is_stereo if zone.upper.table else 0):
        offset: cython.int = channel * PLANE_LENGTH
        crossfade_plane(planes + offset, upper_planes + offset, zone, trajectory, frame_count)
    store_planes(window, planes, output, True, frame_count)


def convolve_cycle(
    window: cython.pointer[cython.const[Window]],
    cycle: cython.pointer[cython.const[CycleFilter]],
    block: cython.int,
    planes: cython.p_float,
    frame_count: cython.int,
) -> simd_void:
    sums = cython.declare(float_vector[VECTOR_LENGTH])
    cycle_start: cython.p_const_float = window.left - cycle.block_starts[block]
    span: cython.Py_ssize_t = cycle.span
    written_count: cython.int = 0
    sample_vector: float_vector
    channel: cython.Py_ssize_t
    tap: cython.Py_ssize_t
    frame: cython.int
    while written_count < frame_count:
        for channel in range(1 + window.is_stereo):
            weights: cython.pointer[float_vector] = as_vectors(cycle.weights + block * span * VECTOR_LENGTH)
            samples: cython.p_const_float = cycle_start + cycle.block_starts[block] + channel * WINDOW_FRAMES
            for frame in range(VECTOR_LENGTH):
                sums[frame] = weights[frame] * as_vectors(samples)[0]
            for tap in range(VECTOR_LENGTH, span, 8):
                sample_vector = as_vectors(samples + tap)[0]
                for frame in range(VECTOR_LENGTH):
                    sums[frame] = sums[frame] + weights[tap + frame] * sample_vector
            reduce_partial_sums(sums, planes + channel * PLANE_LENGTH + written_count)
        written_count += min(VECTOR_LENGTH, cycle.output_frames - block * VECTOR_LENGTH)
        block += 1
        if block * VECTOR_LENGTH >= cycle.output_frames:
            block, cycle_start = 0, cycle_start + cycle.source_frames


def filter_cycle(
    window: cython.pointer[cython.const[Window]],
    cycle: cython.pointer[cython.const[CycleFilter]],
    cycle_frame: cython.int,
    output: cython.p_void,
    frame_count: cython.int,
) -> cython.void:
    """Produces frames from the cycle's output frame `cycle_frame` on. `window` starts at the span of its block."""
    planes = cython.declare(cython.float[PLANAR_BATCH_LENGTH])
    discarded_count: cython.int = cycle_frame % VECTOR_LENGTH
    convolve_cycle(window, cycle, cycle_frame // VECTOR_LENGTH, planes, discarded_count + frame_count)
    store_planes(window, planes + discarded_count, output, window.is_stereo, frame_count)
