from libc.stdint cimport int64_t, uint32_t

from chiplane.drivers.gameboy.console cimport Console
from chiplane.drivers.machine cimport view_bytes

cdef struct Mapper:
    bint is_ram_enabled  # 0000-1FFF
    uint32_t low_bank  # 2000-3FFF: the ROM bank, or on an MBC1 its low five bits
    uint32_t high_bank  # 4000-5FFF: the RAM bank, or on an MBC1 also the ROM bank's top bits
    bint is_advanced_mode  # 6000-7FFF: on an MBC1, `high_bank` also applies to RAM and to 0000-3FFF

cdef class Cartridge(Console):
    cdef Mapper mapper
    cdef int mbc_number
    cdef uint32_t ram_bank_count

    cdef void write(self, uint32_t address, uint32_t value, int64_t cycle) noexcept nogil
    cdef void map_memory(self) noexcept nogil
    cdef void handle_stop(self) noexcept nogil
