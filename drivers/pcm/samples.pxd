from libc.stdint cimport int16_t

from chiplane.base.native cimport simd_void

cdef enum:
    STEP_COUNT = 89  # the entries of the IMA step size table
    TABLE_SIZE = 16 * STEP_COUNT  # one entry for each step index and nibble
    XBOX_BLOCK_BYTES = 36  # per channel
    XBOX_BLOCK_WORDS = 9
    XBOX_BLOCK_FRAMES = 64
    PARALLEL_BLOCKS = 3
    MAX_DOWNMIX_CHANNELS = 256

cdef simd_void quantize_samples(const float* source, int16_t* out, Py_ssize_t count) noexcept nogil
