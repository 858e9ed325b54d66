from libc.stdint cimport int64_t, uint32_t, uint8_t

from chiplane.drivers.common.m68000 cimport arithmetic
from chiplane.drivers.common.m68000.arithmetic cimport Flags

cdef enum:  # bits of the system byte of the status register (SR)
    TRACE = 0x8000
    SUPERVISOR = 0x2000
    INTERRUPT_MASK = 0x0700

cdef enum:
    MAX_INSTRUCTION_BYTES = 10

cdef enum:
    RUNNING, STOPPED, HALTED

cdef enum:  # two-operand ALU operations, numbered as in bits 11-9 of their immediate opcodes
    OR, AND, SUB, ADD
    EOR = 5
    CMP

cdef struct Registers:
    uint32_t[16] general  # D0-D7, A0-A7
    uint32_t inactive_sp  # USP in supervisor mode, SSP in user mode
    uint32_t pc
    uint32_t system_byte  # SR bits 15-8, unshifted
    Flags flags

cdef struct CpuState:
    Registers registers
    int64_t cycle
    int run_state  # RUNNING, STOPPED or HALTED
    int interrupt_level  # IPL, 0-7
    bint is_nmi_pending  # IPL has risen to 7, and that interrupt has not been taken yet
    bint is_trace_pending  # the previous instruction started with the T bit set

cdef class Core:
    cdef CpuState state
    cdef readonly object memory
    cdef uint8_t* ram
    cdef uint32_t ram_size
    cdef uint32_t writable_size  # `ram_size`, or 0 for read-only memory
    cdef uint32_t watch_start, watch_size  # a write that starts in this range goes through `write_bus`
    cdef int access_cycles  # CPU cycles per bus access, including wait states
    cdef int64_t deadline_cycle
    cdef uint32_t opcode
    cdef uint32_t operand_address  # the address that `load_operand` last read

    cdef uint32_t window_start, window_size  # the PC range that `window_bytes` covers
    cdef const uint8_t* window_bytes
    # Holds an instruction that is outside directly mapped memory.
    cdef uint8_t[MAX_INSTRUCTION_BYTES] instruction_buffer

    cdef uint32_t fault_access_type  # the access type bits of a pending address error, or 0
    cdef uint32_t fault_address
    cdef CpuState state_at_fault

    cdef public bint is_idle_skip_enabled
    cdef readonly int64_t skipped_cycles
    cdef bint has_side_effects  # state outside the registers has changed since the checkpoint
    cdef Registers checkpoint
    cdef int64_t checkpoint_cycle
    cdef int64_t checkpoint_interval_cycles
    cdef uint32_t counter_address, counter_size  # a counter in RAM that only ADDQ has accessed since the checkpoint
    cdef uint32_t counter_increment  # the total added to that counter since the checkpoint

    cdef uint32_t read_bus(self, uint32_t address, uint32_t byte_mask) noexcept nogil
    cdef void write_bus(self, uint32_t address, uint32_t value, uint32_t byte_mask) noexcept nogil

cdef uint32_t read_memory(Core cpu, uint32_t address, int size) noexcept nogil
cdef void write_memory(Core cpu, uint32_t address, int size, uint32_t value) noexcept nogil
cdef uint32_t fetch_instruction_data(Core cpu, int size) noexcept nogil
cdef void push_stack(Core cpu, int size, uint32_t value) noexcept nogil
cdef uint32_t pop_stack(Core cpu, int size) noexcept nogil
cdef uint32_t compute_effective_address(Core cpu, uint32_t mode, int size) noexcept nogil
cdef uint32_t load_operand(Core cpu, uint32_t mode, int size) noexcept nogil
cdef void store_operand(Core cpu, uint32_t mode, int size, uint32_t value, int long_cycles) noexcept nogil
cdef uint32_t set_logic_flags(Flags* flags, uint32_t value, int size) noexcept nogil
cdef uint32_t compute_logic(uint32_t operation_type, uint32_t target, uint32_t source) noexcept nogil
cdef uint32_t compute_alu(
    Flags* flags, uint32_t operation_type, uint32_t target, uint32_t source, int size
) noexcept nogil
cdef bint is_condition_true(Flags* flags, uint32_t condition) noexcept nogil
cdef void jump_to_address(Core cpu, uint32_t target) noexcept nogil
cdef bint interpret_instructions(Core cpu) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef void _record_address_error(Core cpu, uint32_t address, uint32_t access_type) noexcept nogil
cdef uint32_t _read_slow_path(Core cpu, uint32_t address, int size) noexcept nogil
cdef void _write_slow_path(Core cpu, uint32_t address, int size, uint32_t value) noexcept nogil
cdef void _update_code_window(Core cpu) noexcept nogil
cdef uint32_t _compute_control_address(Core cpu, uint32_t mode, bint is_jump) noexcept nogil
cdef void _increment_counter(Core cpu, uint32_t mode, int size, uint32_t step) noexcept nogil
cdef void _skip_iterations(Core cpu, int64_t period_cycles) noexcept nogil
cdef void _move_multiple(Core cpu, uint32_t opcode, int size) noexcept nogil
