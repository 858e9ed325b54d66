from libc.stdint cimport int64_t, uint32_t

cdef enum:
    DIV = 0x04
    TIMA = 0x05
    TMA = 0x06
    TAC = 0x07

cdef struct Timer:  # times are machine cycles
    int64_t origin_cycle  # when the system counter, whose bits 13-6 are DIV, was 0
    int64_t count_cycle  # when TIMA was `count`
    int64_t reload_cycle  # the next reload from TMA and interrupt, one cycle after the overflow; or INT64_MAX
    int64_t last_reload_cycle
    uint32_t count  # TIMA; 256 in the cycle between overflow and reload
    uint32_t modulo  # TMA, 0-255
    uint32_t control  # TAC bits 2-0

cdef void apply_reloads(Timer* timer, int64_t cycle) noexcept nogil
cdef uint32_t read_register(Timer* timer, uint32_t register, int64_t cycle) noexcept nogil
cdef void write_register(Timer* timer, uint32_t register, uint32_t value, int64_t cycle) noexcept nogil
