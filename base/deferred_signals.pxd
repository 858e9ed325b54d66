cdef enum:
    SIGNAL_COUNT = 3  # SIGINT, SIGTERM and SIGHUP

# Private to this module.
cdef void record_signal(int signal_number) noexcept nogil
