from libc.stdint cimport int16_t, int64_t

from chiplane.drivers.machine cimport MAX_FILL, Machine

cdef enum:
    SCRATCH_SAMPLES = 2 * MAX_FILL

cdef class MuteRamp:
    cdef Machine previous
    cdef readonly object previous_mask
    cdef readonly int64_t start_frame, end_frame
    cdef int64_t ramp_frames

    cdef void blend_frames(self, int16_t* out, int64_t frame, int count) noexcept nogil
