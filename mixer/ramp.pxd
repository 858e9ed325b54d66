from libc.stdint cimport int64_t

from chiplane.base.native cimport simd_void
from chiplane.mixer.state cimport Fader, Ramp, Track

cdef void set_value(Ramp* ramp, float value) noexcept nogil
cdef void start_ramp(Ramp* ramp, float target, int64_t frame, int64_t ramp_frames) noexcept nogil
cdef float get_value(const Ramp* ramp, int64_t frame) noexcept nogil
cdef void compute_gains(
    const Fader* fader, const Ramp* ramps, int ramp_count, float* gains, int64_t frame, int frame_count
) noexcept nogil
cdef bint is_unity(const Fader* fader, int64_t frame) noexcept nogil
cdef void apply_fader(const Fader* fader, float* samples, int64_t frame, int frame_count) noexcept nogil
cdef bint is_track_unity(const Track* track, int64_t frame) noexcept nogil
cdef void apply_track_fader(const Track* track, float* samples, int64_t frame, int frame_count) noexcept nogil

# Private to this module.
cdef simd_void render_ramp(
    Ramp ramp, int remaining_frames, float* envelope, int frame_count, bint should_multiply
) noexcept nogil
cdef simd_void apply_pan(
    const float* envelope, Ramp pan, int remaining_frames, float* gains, int frame_count
) noexcept nogil
cdef simd_void multiply_samples(float* samples, const float* gains, int frame_count) noexcept nogil
