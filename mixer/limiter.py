"""Converts the floating-point mix to 16 bits without clipping.

The gain drops at the first frame that would clip, is held, and then rises exponentially to 1.
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.mixer.state import Limiter
from cython.cimports.libc.stdint import int16_t, int64_t

if not cython.compiled:
    from chiplane.dsp.convolution import convert_to_int16

HOLD_SECONDS = cython.declare(cython.double, 0.03)  # longer than a bass note's period, so that it is not distorted
RELEASE_NEPERS_PER_SECOND = cython.declare(cython.double, 5.0)  # 43 dB per second
FULL_SCALE = cython.declare(cython.float, 32767)


def reset_limiter(limiter: cython.pointer[Limiter], sample_rate: int64_t) -> cython.void:
    limiter.gain = 1
    limiter.release_factor = 1 + RELEASE_NEPERS_PER_SECOND / sample_rate
    limiter.hold_frames = cython.cast(int64_t, HOLD_SECONDS * sample_rate)


def find_peak(samples: cython.p_float, frame_count: cython.int, peak: cython.p_float) -> simd_void:
    # Non-negative floats are ordered like their bit patterns, and the compiler can vectorize an integer maximum.
    bits = cython.cast(cython.p_int, samples)
    max_magnitude: cython.int = 0
    i: cython.Py_ssize_t
    for i in range(2 * frame_count):
        magnitude: cython.int = bits[i] & 0x7FFFFFFF
        max_magnitude = max(max_magnitude, magnitude)
    cython.cast(cython.p_int, peak)[0] = max_magnitude


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def normalize_magnitude(sample: cython.float) -> cython.float:
    """Returns the magnitude as a fraction of full scale, which is 32,767 if positive and 32,768 if negative."""
    return sample / FULL_SCALE if sample > 0 else sample / (-1 - FULL_SCALE)


def apply_limiter(
    limiter: cython.pointer[Limiter],
    samples: cython.p_float,
    output: cython.pointer[int16_t],
    frame: int64_t,
    frame_count: cython.int,
) -> cython.void:
    """Limits the stereo frames in `samples` in place, and writes them to `output`."""
    one: cython.float = 1
    peak: cython.float = 0
    i: cython.int
    find_peak(samples, frame_count, cython.address(peak))
    if peak > FULL_SCALE or limiter.gain < 1:
        for i in range(frame_count):
            if frame + i >= limiter.hold_end_frame:
                limiter.gain = min(one, limiter.gain * limiter.release_factor)
            level: cython.float = max(normalize_magnitude(samples[2 * i]), normalize_magnitude(samples[2 * i + 1]))
            if level * limiter.gain > 1:
                limiter.gain = one / level
                limiter.hold_end_frame = frame + i + limiter.hold_frames
            limiter.limited_frames += limiter.gain < 1
            samples[2 * i] *= limiter.gain
            samples[2 * i + 1] *= limiter.gain
    limiter.peak = max(limiter.peak, cython.cast(int64_t, min(peak, FULL_SCALE)))
    convert_to_int16(samples, output, frame_count)
