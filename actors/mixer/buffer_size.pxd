cimport cython
from libc.stdint cimport int64_t

@cython.final
cdef class BufferSize:
    cdef int64_t rate
    cdef int64_t latency_frames
    cdef int64_t period_frames
    cdef int64_t fixed_frames      # the size that the user gave, or 0
    cdef bint is_sink_in_host
    cdef double load               # the smoothed fraction of the time that is spent mixing
    cdef double needed_frames      # a decaying maximum of the size that the mixer's load and delays call for
    cdef double max_request_frames # a decaying maximum of the sink's requests

    cpdef void record_mix(self, int64_t frame_count, int64_t work_frames, int64_t delay_frames) noexcept nogil
    cpdef void record_request(self, int64_t frame_count) noexcept nogil
    cpdef int64_t get_ring_target(self, int64_t device_frames, int64_t machine_count) noexcept nogil
