from libc.stdint cimport int16_t, int64_t

from chiplane.base.native cimport simd_void
from chiplane.dsp.convolution cimport convert_to_int16
from chiplane.mixer.state cimport Limiter

cdef void reset_limiter(Limiter* limiter, int64_t sample_rate) noexcept nogil
cdef void apply_limiter(Limiter* limiter, float* samples, int16_t* output, int64_t frame, int frame_count) noexcept nogil

# Private to this module.
cdef simd_void find_peak(float* samples, int frame_count, float* peak) noexcept nogil
