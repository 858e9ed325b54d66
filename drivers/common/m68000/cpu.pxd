from libc.stdint cimport int64_t, uint32_t

from chiplane.drivers.common.m68000 cimport arithmetic
from chiplane.drivers.common.m68000.core cimport Core

cdef enum:  # exception vectors
    ADDRESS_ERROR = 3
    ILLEGAL_INSTRUCTION, ZERO_DIVIDE, OUT_OF_BOUNDS, OVERFLOW_TRAP, PRIVILEGE_VIOLATION, TRACE_TRAP, LINE_A, LINE_F
    AUTOVECTORS = 24
    TRAPS = 32

cdef class M68000(Core):
    cdef void set_interrupt_level(self, int interrupt_level) noexcept nogil
    cdef void reset(self) noexcept nogil
    cdef void run_until(self, int64_t end_cycle) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef uint32_t _get_status_register(M68000 cpu) noexcept nogil
cdef void _set_status_register(M68000 cpu, uint32_t value, int size) noexcept nogil
cdef void _enter_exception(M68000 cpu, uint32_t vector, int cycles) noexcept nogil
cdef void _reject_instruction(M68000 cpu, uint32_t vector) noexcept nogil
cdef void _handle_address_error(M68000 cpu) noexcept nogil
cdef void _move_peripheral(M68000 cpu, uint32_t opcode, int size) noexcept nogil
cdef void _execute_privileged(M68000 cpu, uint32_t operation, uint32_t opcode, int size) noexcept nogil
cdef void _execute_uncommon(M68000 cpu, uint32_t operation, uint32_t opcode, int size) noexcept nogil
