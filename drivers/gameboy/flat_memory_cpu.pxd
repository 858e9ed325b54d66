from libc.stdint cimport int64_t, uint32_t

from chiplane.drivers.gameboy.cpu cimport Cpu

cdef class FlatMemoryCpu(Cpu):
    cdef readonly bytearray memory
    cdef list accesses

    cdef uint32_t read(self, uint32_t address, int64_t cycle) noexcept nogil
    cdef void write(self, uint32_t address, uint32_t value, int64_t cycle) noexcept nogil
