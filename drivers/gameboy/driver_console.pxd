from libc.stdint cimport int64_t, uint32_t, uint8_t

from chiplane.drivers.gameboy.console cimport Console
from chiplane.drivers.machine cimport view_bytes

cdef struct TickSchedule:
    uint32_t bank  # the ROM bank at 4000
    int64_t tick_count  # driver ticks started so far; initialisation is tick 0
    int64_t start_cycle  # of the latest driver tick
    int64_t queued_count  # the length of `operations`
    int64_t due_count  # how many of those belong to the current driver tick
    bint is_in_tick
    bint is_tick_call_due  # the tick routine has not been called yet in this driver tick
    bint is_idle  # no driver tick runs until an operation is queued

cdef class DriverConsole(Console):
    cdef TickSchedule schedule
    cdef object operations
    cdef int tick_entry
    cdef uint32_t stack
    cdef uint32_t tick_interrupt
    cdef uint32_t bank_mask
    cdef int64_t timeout_seconds
    cdef int watch_count
    cdef bytes watched_addresses
    cdef bytearray watched_values
    cdef const uint32_t* watched_address_pointer
    cdef uint8_t* watched_value_pointer

    cdef void call_routine(self, uint32_t entry) noexcept nogil
    cdef void write(self, uint32_t address, uint32_t value, int64_t cycle) noexcept nogil
    cdef void map_memory(self) noexcept nogil
    cdef void handle_event(self) noexcept nogil
    cdef void end_tick(self) noexcept nogil
