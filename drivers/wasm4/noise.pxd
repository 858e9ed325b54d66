from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.wasm4.phase cimport BLOCK_FRAMES, Channel, get_increment, write_increments

cdef enum:
    STREAM_WORDS = 2 * BLOCK_FRAMES + 4  # A word holds 32 steps. Faster noise uses `_sample_by_jumps`.

cdef struct Noise:
    int32_t state
    int32_t output  # -1 or 1; 0 before the first step.

# A step is linear over GF(2), so the result for a state is the XOR of the results for each of its bytes.
ctypedef uint32_t JumpTable[32][4][256]
ctypedef uint64_t OutputTable[4][256]

cdef void render_noise(int32_t* out, int count, Noise* noise, Channel* channel, int64_t frame) noexcept nogil

# Module-private functions.
cdef simd_void _render_single_steps(int32_t* out, int count, Noise* noise, Channel* channel, int64_t frame) noexcept nogil
cdef simd_void _count_steps(uint32_t* totals, int count, Channel* channel, int64_t frame) noexcept nogil
cdef simd_void _sample_bit_stream(uint32_t* totals, int count, Noise* noise) noexcept nogil
cdef simd_void _render_noise(int32_t* out, int count, Noise* noise, Channel* channel, int64_t frame) noexcept nogil
cdef void _build_tables()
