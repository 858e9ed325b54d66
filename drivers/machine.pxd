from libc.stdint cimport int16_t, int64_t, uint64_t

cdef enum:
    MAX_FILL = 4096  # The largest `count` that `fill` receives, in frames.
    STEM_STRIDE = 2 * MAX_FILL  # Stem n of `fill` starts at `out + (n + 1) * STEM_STRIDE`.

cdef object view_bytes(void* address, Py_ssize_t size)
cdef int get_next_plane(uint64_t stem_mask, int plane) noexcept nogil

cdef class Machine:
    cdef readonly int rate
    cdef readonly int64_t frame
    cdef readonly int64_t end
    cdef readonly object fault
    cdef readonly bint is_float  # `out` holds floats, each in the space of two 16-bit samples. Only a stream sets it.
    cdef bint has_pending_events
    cdef readonly int64_t skip_end_frame
    cdef uint64_t stem_mask
    cdef int64_t _next_command_frame
    cdef list _commands
    cdef list _events

    cdef void fill(self, int16_t* out, int count) noexcept nogil
    cdef void run(self, int16_t* out, int64_t count) noexcept nogil
