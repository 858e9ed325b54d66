from libc.stdint cimport int64_t

from chiplane.base.ring cimport OutputRing

cdef class OutputReader:
    cdef OutputRing ring
    cdef public bint is_audible
    cdef public bint is_open
    cdef int64_t previous_request_frames

    cdef void prepare_frames(self, int64_t frame_count) noexcept nogil
    cdef int64_t read_frames(self, unsigned char* output, int64_t frame_count) noexcept nogil
