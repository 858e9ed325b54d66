"""The 68000's exceptions, interrupts and uncommon instructions.

The sources are the M68000 User's Manual and Programmer's Reference Manual. Interrupts are autovectored. Not emulated:
the prefetch queue (self-modifying code sees its change immediately), bus errors, and the exact PC and cycle count of an
address error.
"""

import cython
from cython.cimports.chiplane.drivers.common.m68000 import core
from cython.cimports.chiplane.drivers.common.m68000 import cpu as m68k
from cython.cimports.chiplane.drivers.common.m68000 import opcodes as op
from cython.cimports.chiplane.drivers.common.m68000.arithmetic import Flags
from cython.cimports.chiplane.drivers.common.m68000.core import Registers
from cython.cimports.libc.stdint import int16_t, int64_t, uint32_t

if not cython.compiled:
    from chiplane.drivers.common.m68000 import arithmetic
    from chiplane.drivers.common.m68000.core import Core


@cython.cclass
class M68000(Core):
    """A complete 68000. See `Core` for the arguments."""

    @property
    def registers(self) -> list[int]:
        """D0-D7, A0-A6, USP, SSP, SR and PC."""
        registers: cython.pointer[Registers] = cython.address(self.state.registers)
        stack_pointers = (
            [registers.inactive_sp, registers.general[15]]
            if registers.system_byte & core.SUPERVISOR
            else [registers.general[15], registers.inactive_sp]
        )
        return [*list(registers.general)[:15], *stack_pointers, _get_status_register(self), registers.pc]

    @registers.setter
    def registers(self, values: list[int]) -> None:
        registers: cython.pointer[Registers] = cython.address(self.state.registers)
        registers.general, registers.inactive_sp, registers.pc, registers.system_byte = (
            values[:16],
            values[16],
            values[18],
            0,
        )
        _set_status_register(self, values[17], 2)
        self.state.run_state, self.state.is_trace_pending, self.window_size = core.RUNNING, False, 0

    def execute_cycles(self, cycles: int) -> int:
        """Runs whole instructions for at least `cycles`, and returns the cycles that elapsed."""
        start: int64_t = self.state.cycle
        self.run_until(start + cycles)
        return self.state.cycle - start

    def set_interrupt_level(self, interrupt_level: cython.int) -> cython.void:
        self.state.is_nmi_pending = interrupt_level == 7 and (
            self.state.is_nmi_pending or self.state.interrupt_level != 7
        )
        self.state.interrupt_level = interrupt_level

    def reset(self) -> cython.void:
        self.state.registers.system_byte = core.SUPERVISOR | core.INTERRUPT_MASK
        self.state.registers.general[15] = core.read_memory(self, 0, 4)
        self.state.run_state = core.RUNNING
        core.jump_to_address(self, core.read_memory(self, 4, 4))
        if self.fault_access_type:
            self.state.run_state, self.fault_access_type = core.HALTED, 0

    def run_until(self, end_cycle: int64_t) -> cython.void:
        """Runs until `end_cycle`. Returns early when an interrupt may have become pending."""
        interrupt_level: cython.int = self.state.interrupt_level
        self.deadline_cycle = end_cycle
        self.has_side_effects = True
        if self.state.run_state == core.HALTED:
            self.state.cycle = max(self.state.cycle, end_cycle)
        elif self.state.is_trace_pending:
            self.state.is_trace_pending = False
            _enter_exception(self, m68k.TRACE_TRAP, 6)
        elif (
            self.state.is_nmi_pending
            or cython.cast(uint32_t, interrupt_level << 8) > self.state.registers.system_byte & core.INTERRUPT_MASK
        ):
            self.state.is_nmi_pending = False
            _enter_exception(self, m68k.AUTOVECTORS + interrupt_level, 16)
            self.state.registers.system_byte = core.SUPERVISOR | interrupt_level << 8
        elif self.state.run_state == core.STOPPED:
            self.state.cycle = max(self.state.cycle, end_cycle)
        else:
            if self.state.registers.system_byte & core.TRACE:
                self.state.is_trace_pending, self.deadline_cycle = True, self.state.cycle + 1
            while core.interpret_instructions(self):
                _execute_uncommon(
                    self, op.DECODE_TABLE[self.opcode] >> 2, self.opcode, 1 << (op.DECODE_TABLE[self.opcode] & 3)
                )
        if self.fault_access_type:
            _handle_address_error(self)


# SR and exceptions.


def _get_status_register(cpu: M68000) -> uint32_t:
    flags: cython.pointer[Flags] = cython.address(cpu.state.registers.flags)
    condition_codes: uint32_t = (
        flags.negative >> 31 << 3 | (flags.nonzero == 0) << 2 | flags.overflow >> 31 << 1 | flags.carry
    )
    return cpu.state.registers.system_byte | flags.extend << 4 | condition_codes


def _set_status_register(cpu: M68000, value: uint32_t, size: cython.int) -> cython.void:
    """Sets the condition codes if `size` is 1, or all of SR if `size` is 2."""
    registers: cython.pointer[Registers] = cython.address(cpu.state.registers)
    registers.flags.extend, registers.flags.carry = value >> 4 & 1, value & 1
    registers.flags.negative, registers.flags.nonzero, registers.flags.overflow = value << 28, ~value & 4, value << 30
    if size == 2:
        if (value ^ registers.system_byte) & core.SUPERVISOR:
            registers.general[15], registers.inactive_sp = registers.inactive_sp, registers.general[15]
        registers.system_byte = value & (core.TRACE | core.SUPERVISOR | core.INTERRUPT_MASK)
        if cpu.state.interrupt_level or value & core.TRACE:
            cpu.deadline_cycle = 0


def _enter_exception(cpu: M68000, vector: uint32_t, cycles: cython.int) -> cython.void:
    status: uint32_t = _get_status_register(cpu)
    _set_status_register(cpu, status & ~core.TRACE | core.SUPERVISOR, 2)
    core.push_stack(cpu, 4, cpu.state.registers.pc)
    core.push_stack(cpu, 2, status)
    cpu.state.cycle += cycles + cpu.access_cycles
    cpu.state.run_state = core.RUNNING
    core.jump_to_address(cpu, core.read_memory(cpu, vector * 4, 4))


def _reject_instruction(cpu: M68000, vector: uint32_t) -> cython.void:
    """Takes an exception instead of executing the instruction. The stacked PC points at it, and it is not traced."""
    cpu.state.registers.pc -= 2
    cpu.state.is_trace_pending = False
    _enter_exception(cpu, vector, 2)


def _handle_address_error(cpu: M68000) -> cython.void:
    access_type: uint32_t = cpu.fault_access_type
    address: uint32_t = cpu.fault_address
    cpu.state.registers, cpu.state.cycle, cpu.state.is_trace_pending = (
        cpu.state_at_fault.registers,
        cpu.state_at_fault.cycle,
        False,
    )
    cpu.fault_access_type = 0
    _enter_exception(cpu, m68k.ADDRESS_ERROR, 6)
    core.push_stack(cpu, 2, cpu.opcode)
    core.push_stack(cpu, 4, address)
    core.push_stack(cpu, 2, cpu.opcode & 0xFFE0 | access_type)
    if cpu.fault_access_type:
        cpu.state.run_state, cpu.fault_access_type = core.HALTED, 0


# Instructions.


def _move_peripheral(cpu: M68000, opcode: uint32_t, size: cython.int) -> cython.void:
    address: uint32_t = core.compute_effective_address(cpu, op.DISPLACEMENT + (opcode & 7), 1)
    value: uint32_t = 0
    index: cython.int
    for index in range(size):
        if opcode & 0x80:
            core.write_memory(
                cpu, address + 2 * index, 1, cpu.state.registers.general[opcode >> 9 & 7] >> 8 * (size - 1 - index)
            )
        else:
            value = value << 8 | core.read_memory(cpu, address + 2 * index, 1)
    if not opcode & 0x80:
        core.store_operand(cpu, opcode >> 9 & 7, size, value, 0)


def _execute_privileged(cpu: M68000, operation: uint32_t, opcode: uint32_t, size: cython.int) -> cython.void:
    """Executes a privileged instruction, or its unprivileged CCR form if `size` is 1."""
    registers: cython.pointer[Registers] = cython.address(cpu.state.registers)
    status: uint32_t
    if size == 2 and not registers.system_byte & core.SUPERVISOR:
        _reject_instruction(cpu, m68k.PRIVILEGE_VIOLATION)
    elif operation == op.TO_STATUS:
        _set_status_register(cpu, core.load_operand(cpu, opcode & 63, 2), size)
        cpu.state.cycle += 4 + cpu.access_cycles
    elif operation == op.LOGIC_TO_STATUS:
        _set_status_register(
            cpu, core.compute_logic(opcode >> 9, _get_status_register(cpu), core.fetch_instruction_data(cpu, 2)), size
        )
        cpu.state.cycle += 8 + cpu.access_cycles
    elif operation == op.RTE:  # and RTR
        status = core.pop_stack(cpu, 2)
        target: uint32_t = core.pop_stack(cpu, 4)
        _set_status_register(cpu, status, size)
        core.jump_to_address(cpu, target)
    elif operation == op.STOP:
        _set_status_register(cpu, core.fetch_instruction_data(cpu, 2), 2)
        cpu.state.cycle -= cpu.access_cycles
        cpu.state.run_state, cpu.deadline_cycle = core.STOPPED, 0
    elif operation == op.RESET:
        cpu.state.cycle += 128
    elif opcode & 8:
        registers.general[8 + (opcode & 7)] = registers.inactive_sp
    else:
        registers.inactive_sp = registers.general[8 + (opcode & 7)]


def _execute_uncommon(cpu: M68000, operation: uint32_t, opcode: uint32_t, size: cython.int) -> cython.void:
    general: cython.pointer[uint32_t] = cpu.state.registers.general
    flags: cython.pointer[Flags] = cython.address(cpu.state.registers.flags)
    mode: uint32_t = opcode & 63
    register_index: uint32_t = opcode >> 9 & 7
    source: uint32_t
    value: uint32_t
    if operation == op.MOVEP:
        _move_peripheral(cpu, opcode, size)
    elif operation == op.EXG:
        register_index += 8 if opcode & 0xF8 == 0x48 else 0
        general[register_index], general[mode & 15] = general[mode & 15], general[register_index]
        cpu.state.cycle += 2
    elif operation == op.LINK:
        core.push_stack(cpu, 4, general[8 + (mode & 7)])
        general[8 + (mode & 7)] = general[15]
        general[15] += cython.cast(int16_t, core.fetch_instruction_data(cpu, 2))
    elif operation == op.UNLK:
        value = core.read_memory(cpu, general[8 + (mode & 7)], 4)
        general[15] = general[8 + (mode & 7)] + 4
        general[8 + (mode & 7)] = value
    elif operation == op.CMPM:
        source = core.load_operand(cpu, op.POSTINCREMENT + (mode & 7), size)
        core.compute_alu(flags, core.CMP, core.load_operand(cpu, op.POSTINCREMENT + register_index, size), source, size)
    elif operation == op.EXTENDED:
        mode = op.PREDECREMENT if opcode & 8 else 0
        source = core.load_operand(cpu, mode + (opcode & 7), size)
        value = core.load_operand(cpu, mode + register_index, size)
        if opcode & 0x1000:
            value = arithmetic.compute_extended(flags, opcode & 0x4000, value, source, 8 * size)
        else:
            value = arithmetic.compute_decimal(flags, opcode & 0x4000, value, source)
        cpu.state.cycle += -2 if mode else 0 if opcode & 0x1000 else 2
        core.store_operand(cpu, mode + register_index, size, value, 4)
    elif operation == op.NEGX:
        core.store_operand(
            cpu,
            mode,
            size,
            arithmetic.compute_extended(flags, False, 0, core.load_operand(cpu, mode, size), 8 * size),
            2,
        )
    elif operation == op.NBCD:
        core.store_operand(
            cpu, mode, 1, arithmetic.compute_decimal(flags, False, 0, core.load_operand(cpu, mode, 1)), 0
        )
        cpu.state.cycle += 2 * (mode < 8)
    elif operation == op.TAS:
        core.store_operand(cpu, mode, 1, core.set_logic_flags(flags, core.load_operand(cpu, mode, 1), 1) | 0x80, 0)
        cpu.state.cycle += 2 * (mode >= 8)
    elif operation == op.SCC:
        core.load_operand(cpu, mode, 1)
        value = 0xFF if core.is_condition_true(flags, opcode >> 8) else 0
        core.store_operand(cpu, mode, 1, value, 0)
        cpu.state.cycle += 2 if mode < 8 and value else 0
    elif operation == op.SHIFT_MEMORY:
        core.store_operand(
            cpu,
            mode,
            2,
            arithmetic.shift_or_rotate(
                flags, register_index & 3, opcode & 0x100, core.load_operand(cpu, mode, 2), 1, 16
            ),
            0,
        )
    elif operation == op.DIVIDE:
        source = core.load_operand(cpu, mode, 2)
        if source:
            cpu.state.cycle += arithmetic.divide_by_word(flags, opcode & 0x100, general + register_index, source)
        else:
            core.set_logic_flags(flags, 0 if opcode & 0x100 else general[register_index] >> 16, 2)
            _enter_exception(cpu, m68k.ZERO_DIVIDE, 6)
    elif operation == op.CHK:
        bound: int16_t = core.load_operand(cpu, mode, 2)
        checked_value: int16_t = core.set_logic_flags(flags, general[register_index], 2)
        if checked_value < 0 or checked_value > bound:
            _enter_exception(
                cpu,
                m68k.OUT_OF_BOUNDS,
                6 if checked_value > bound or cython.cast(int16_t, bound - checked_value) < 0 else 8,
            )
        else:
            cpu.state.cycle += 6
    elif operation == op.FROM_SR:
        core.load_operand(cpu, mode, 2)
        core.store_operand(cpu, mode, 2, _get_status_register(cpu), 0)
        cpu.state.cycle += 2 * (mode < 8)
    elif operation == op.TRAP:
        _enter_exception(cpu, m68k.TRAPS + (opcode & 15), 2)
    elif operation == op.TRAPV:
        if flags.overflow >> 31:
            _enter_exception(cpu, m68k.OVERFLOW_TRAP, 2)
    elif operation == op.RTR:
        _execute_privileged(cpu, op.RTE, opcode, 1)
    elif operation == op.ILLEGAL:
        value = opcode >> 12
        _reject_instruction(
            cpu, m68k.LINE_A if value == 0xA else m68k.LINE_F if value == 0xF else m68k.ILLEGAL_INSTRUCTION
        )
    else:
        _execute_privileged(cpu, operation, opcode, size)
