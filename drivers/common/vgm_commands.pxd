from libc.stdint cimport int64_t, uint8_t

cdef enum:
    SAMPLE_RATE = 44100  # the unit of a log's wait commands, in Hz

cdef struct LogPosition:
    int64_t offset  # of the next command, in bytes
    int64_t sample  # the time at which it is due

cdef bint advance_command(const uint8_t* log, int64_t length, LogPosition* position) noexcept nogil
