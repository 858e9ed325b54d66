from libc.stdint cimport int16_t, int64_t

from chiplane.base.native cimport simd_void
from chiplane.dsp.conversion_filters cimport CycleFilter
from chiplane.dsp.polyphase cimport MAX_TAPS, VECTOR_LENGTH, Polyphase
from chiplane.dsp.rate_filters cimport RateZone

cdef enum:
    WINDOW_FRAMES = 4096  # source frames converted at a time; a power of two, and larger than MAX_TAPS
    BATCH_FRAMES = 512    # output frames produced at a time
    # A batch of planar floats: the left channel, then the right, each with room for a partial block at either end.
    PLANE_LENGTH = BATCH_FRAMES + 2 * VECTOR_LENGTH
    PLANAR_BATCH_LENGTH = 2 * PLANE_LENGTH

# Source frames as planar floats.
cdef struct Window:
    bint is_stereo
    bint is_float  # the format of the source, and so of the output
    float left[WINDOW_FRAMES]
    float right[WINDOW_FRAMES]
    float padding[MAX_TAPS]  # read by the discarded frames that complete the last block of a batch

# A sequence of positions in a window, in units of 2^-32 frame. Each step is `slope` larger than the previous one.
cdef struct Trajectory:
    int64_t position
    int64_t step
    int64_t slope

cdef void load_window(const void* samples, Window* window, int offset, int frame_count) noexcept nogil
cdef void filter_trajectory(
    const Window* window, Polyphase polyphase, Trajectory trajectory, void* output, int frame_count
) noexcept nogil
cdef void filter_rate_zone(
    const Window* window, const RateZone* zone, Trajectory trajectory, void* output, int frame_count
) noexcept nogil
cdef void filter_cycle(
    const Window* window, const CycleFilter* cycle, int cycle_frame, void* output, int frame_count
) noexcept nogil
cdef void convert_to_int16(const float* samples, int16_t* output, int frame_count) noexcept nogil

# Private to this module.
cdef simd_void round_samples(const float* samples, int16_t* output, int sample_count) noexcept nogil
cdef simd_void interleave_channels(float* left, float* right, int16_t* output, Py_ssize_t frame_count) noexcept nogil
cdef simd_void interleave_floats(float* left, float* right, float* output, Py_ssize_t frame_count) noexcept nogil
cdef simd_void deinterleave_floats(const float* samples, float* left, float* right, int frame_count) noexcept nogil
cdef simd_void crossfade_plane(
    float* plane, const float* upper_plane, const RateZone* zone, Trajectory trajectory, int frame_count
) noexcept nogil
cdef void store_planes(
    const Window* window, float* planes, void* output, bint is_stereo_output, int frame_count
) noexcept nogil
cdef simd_void deinterleave_channels(const int16_t* samples, float* left, float* right, int frame_count) noexcept nogil
cdef simd_void convolve_trajectory(
    const Window* window, Polyphase polyphase, Trajectory trajectory, float* planes, int frame_count
) noexcept nogil
cdef simd_void convolve_cycle(
    const Window* window, const CycleFilter* cycle, int block, float* planes, int frame_count
) noexcept nogil
