"""The inner loops of the mix, which add a run of source frames to an accumulator of stereo floats."""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.dsp.sample_format import FULL_SCALE
from cython.cimports.chiplane.mixer.chunk import Chunk
from cython.cimports.libc.stdint import int16_t


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_sample(chunk: Chunk, index: cython.Py_ssize_t) -> cython.float:
    """Returns a sample on the 16-bit scale. The C compiler moves the test of the format out of the callers' loops."""
    if chunk.is_float:
        return cython.cast(cython.p_const_float, chunk.samples)[index] * cython.cast(cython.float, FULL_SCALE)
    return cython.cast(cython.pointer[int16_t], chunk.samples)[index]


def make_silent_chunk(frame_count: cython.int) -> Chunk:
    return Chunk(cython.NULL, 2, False, frame_count)


def get_last_sample(chunk: Chunk, side: cython.int) -> cython.float:
    """Returns the left (`side` 0) or right (`side` 1) sample of the chunk's last frame."""
    if not chunk.samples:
        return 0
    return get_sample(chunk, (chunk.frame_count - 1) * chunk.channels + side * (chunk.channels - 1))


def add_scaled(
    accumulator: cython.p_float, chunk: Chunk, left_gain: cython.float, right_gain: cython.float
) -> simd_void:
    i: cython.Py_ssize_t
    if chunk.channels == 2:
        for i in range(chunk.frame_count):
            accumulator[2 * i] += get_sample(chunk, 2 * i) * left_gain
            accumulator[2 * i + 1] += get_sample(chunk, 2 * i + 1) * right_gain
    else:
        for i in range(chunk.frame_count):
            accumulator[2 * i] += get_sample(chunk, i) * left_gain
            accumulator[2 * i + 1] += get_sample(chunk, i) * right_gain


def add_weighted(accumulator: cython.p_float, chunk: Chunk, gains: cython.p_const_float) -> simd_void:
    i: cython.Py_ssize_t
    if chunk.channels == 2:
        for i in range(2 * chunk.frame_count):
            accumulator[i] += get_sample(chunk, i) * gains[i]
    else:
        for i in range(chunk.frame_count):
            accumulator[2 * i] += get_sample(chunk, i) * gains[2 * i]
            accumulator[2 * i + 1] += get_sample(chunk, i) * gains[2 * i + 1]


def add_weighted_constant(
    accumulator: cython.p_float,
    left: cython.float,
    right: cython.float,
    gains: cython.p_const_float,
    frame_count: cython.int,
) -> simd_void:
    i: cython.Py_ssize_t
    for i in range(frame_count):
        accumulator[2 * i] += left * gains[2 * i]
        accumulator[2 * i + 1] += right * gains[2 * i + 1]
