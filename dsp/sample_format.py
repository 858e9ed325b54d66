"""The two formats of a source's samples: 16-bit integers, and 32-bit floats whose full scale is 1.0."""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.dsp.sample_format import FULL_SCALE
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.stdint import int16_t
from cython.cimports.libc.string import memcpy


def get_sample_bytes(is_float: cython.bint) -> cython.int:
    return cython.sizeof(cython.float) if is_float else cython.sizeof(int16_t)


def sanitize_floats(
    output: cython.p_float, samples: cython.p_const_float, sample_count: cython.Py_ssize_t
) -> simd_void:
    min_magnitude: cython.float = 1e-20  # products of smaller values would be subnormal, which is slow
    max_magnitude: cython.float = 65536  # 96 dB above full scale; no sum of such samples overflows
    zero: cython.float = 0
    i: cython.Py_ssize_t
    for i in range(sample_count):
        sample: cython.float = samples[i] if fabsf(samples[i]) >= min_magnitude else zero
        output[i] = max(-max_magnitude, min(max_magnitude, sample))


def copy_samples(
    output: cython.p_void, samples: cython.p_const_void, sample_count: cython.Py_ssize_t, is_float: cython.bint
) -> cython.void:
    """Copies untrusted samples. A NaN becomes 0 and an infinity becomes finite, so neither affects other voices."""
    if is_float:
        sanitize_floats(cython.cast(cython.p_float, output), cython.cast(cython.p_const_float, samples), sample_count)
    else:
        memcpy(output, samples, sample_count * cython.sizeof(int16_t))


def measure_float_peak(samples: cython.p_const_float, sample_count: cython.Py_ssize_t) -> cython.int:
    """Returns the largest absolute sample on the 16-bit scale, or FULL_SCALE if it is larger."""
    peak: cython.float = 0
    i: cython.Py_ssize_t
    for i in range(sample_count):
        peak = max(peak, fabsf(samples[i]))
    return cython.cast(cython.int, min(peak, 1) * cython.cast(cython.float, FULL_SCALE))
