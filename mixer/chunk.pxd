from chiplane.base.native cimport simd_void
from chiplane.mixer.state cimport BLOCK_SAMPLES

# Contiguous source frames. At 16 bytes, it is passed in registers.
cdef struct Chunk:
    const void* samples  # NULL for silence
    short channels
    short is_float       # 16-bit integers otherwise
    int frame_count      # 0 if the source has ended

# Holds a chunk's samples where they have to be computed.
cdef struct ChunkBuffer:
    float samples[BLOCK_SAMPLES]  # or 16-bit integers

cdef Chunk make_silent_chunk(int frame_count) noexcept nogil
cdef float get_last_sample(Chunk chunk, int side) noexcept nogil
cdef simd_void add_scaled(float* accumulator, Chunk chunk, float left_gain, float right_gain) noexcept nogil
cdef simd_void add_weighted(float* accumulator, Chunk chunk, const float* gains) noexcept nogil
cdef simd_void add_weighted_constant(
    float* accumulator, float left, float right, const float* gains, int frame_count
) noexcept nogil
