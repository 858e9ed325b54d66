from libc.stdint cimport int16_t, int32_t, uint8_t

from chiplane.base.native cimport simd_void

cdef enum:
    FRAME_BYTES = 18
    FRAME_SAMPLES = 32
    FRAME_WORDS = 4      # 32-bit words of eight nibbles in one ADX frame
    SEGMENT_COUNT = 16   # segments of a channel that are decoded in parallel with SIMD
    PREROLL_FRAMES = 20  # ADX frames that are decoded before a segment, so that its history converges
    PARALLEL_SAMPLES = SEGMENT_COUNT * FRAME_SAMPLES
    PARALLEL_WORDS = SEGMENT_COUNT * FRAME_WORDS

# The decoder state of one channel. A copy of it resumes decoding at the same position, as a loop requires.
cdef struct Predictor:
    int32_t[2] weights  # the filter coefficients, in units of 1/4,096
    int32_t[2] history  # the last two output samples, most recent first
    int version         # the header's version, 3 to 5, which selects the rounding

cdef void decode_frame(Predictor* predictor, const uint8_t* frame, int16_t* out, int stride) noexcept nogil

# Private to this module.
cdef simd_void decode_segments(
    Predictor predictor, const uint8_t* frames, int16_t* out, Py_ssize_t channel_count, Py_ssize_t segment_frames
) noexcept nogil
cdef void decode_channel(
    Predictor* predictor, const uint8_t* frames, int16_t* out, Py_ssize_t channel_count, Py_ssize_t frame_count
) noexcept nogil
