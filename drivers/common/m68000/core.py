# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
# distutils: extra_compile_args = -fno-tree-slp-vectorize
"""The 68000 interpreter loop: memory access, addressing modes, common instructions and idle-loop skipping.

A bus access takes four cycles plus the wait states, and each instruction adds its internal cycles. These parts share
one module so that memory access is inlined into each instruction for each operand size.
"""

import cython
from cython.cimports.chiplane.drivers.common.m68000 import core as m68k
from cython.cimports.chiplane.drivers.common.m68000 import opcodes as op
from cython.cimports.chiplane.drivers.common.m68000.arithmetic import Flags
from cython.cimports.chiplane.drivers.common.m68000.core import MAX_INSTRUCTION_BYTES, CpuState, Registers
from cython.cimports.cpython.memoryview import PyMemoryView_GET_BUFFER
from cython.cimports.libc.stdint import int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcmp

if not cython.compiled:
    from chiplane.drivers.common.m68000 import arithmetic


@cython.cclass
class Core:
    """The registers and the 24-bit bus. A subclass maps devices by overriding `read_bus` and `write_bus`.

    Args:
        memory: The directly mapped memory, of any size. It starts at address 0, where the 68000 reads its exception
            vectors. A read-only view acts as ROM: writes to it reach only `write_bus`.
        wait_states: The cycles added to each bus access.

    Attributes:
        is_idle_skip_enabled: Whether idle loops are skipped. It affects only speed.
        skipped_cycles: The total cycles skipped in idle loops.
    """

    if not cython.compiled:
        state: CpuState
        state_at_fault: CpuState
        checkpoint: Registers
        checkpoint_cycle: int
        checkpoint_interval_cycles: int
        deadline_cycle: int
        opcode: int
        operand_address: int
        watch_start: int
        window_start: int
        window_size: int
        window_bytes: cython.pointer[uint8_t]
        instruction_buffer: cython.pointer[uint8_t]
        fault_access_type: int
        fault_address: int
        skipped_cycles: int
        has_side_effects: bool
        counter_size: int
        counter_increment: int

    def __init__(self, memory: memoryview, wait_states: int = 0) -> None:
        self.access_cycles = 4 + wait_states
        self.memory = memory
        self.ram = cython.cast(cython.pointer[uint8_t], PyMemoryView_GET_BUFFER(memory).buf)
        self.ram_size = memory.nbytes & ~1
        self.writable_size = 0 if memory.readonly else self.ram_size
        self.watch_size = self.ram_size - self.writable_size
        self.is_idle_skip_enabled = True
        self.counter_address = 1 << 31

    def read_bus(self, address: uint32_t, byte_mask: uint32_t) -> uint32_t:
        """Returns the word at an even `address` above `memory`.

        An override sets `has_side_effects` if the value may change before `deadline_cycle`.
        """
        return 0

    def write_bus(self, address: uint32_t, value: uint32_t, byte_mask: uint32_t) -> cython.void:
        """Writes the bytes of `value` that `byte_mask` selects.

        An override lowers `deadline_cycle` if the write reschedules a device's next event.
        """
        if address < self.writable_size:
            if byte_mask & 0xFF00:
                self.ram[address] = value >> 8
            if byte_mask & 0xFF:
                self.ram[address + 1] = value


# Memory access. Each `size` is in bytes.


def _record_address_error(cpu: Core, address: uint32_t, access_type: uint32_t) -> cython.void:
    """Records an address error. The instruction completes with writes disabled, and the state is then rolled back."""
    if not cpu.fault_access_type:
        cpu.fault_access_type = access_type | (4 if cpu.state.registers.system_byte & m68k.SUPERVISOR else 0)
        cpu.fault_address, cpu.state_at_fault, cpu.deadline_cycle = address, cpu.state, 0


def _read_slow_path(cpu: Core, address: uint32_t, size: cython.int) -> uint32_t:
    bus_address: uint32_t = address & 0xFFFFFE
    if size == 4:
        high: uint32_t = _read_slow_path(cpu, address, 2)
        return high << 16 | _read_slow_path(cpu, address + 2, 2)
    if size == 2 and address & 1:
        _record_address_error(cpu, address, 0x11)
    if cpu.fault_access_type:
        return 0
    _check_counter_access(cpu, bus_address, 2)
    if size == 1:
        return cpu.read_bus(bus_address, 0xFF) & 0xFF if address & 1 else cpu.read_bus(bus_address, 0xFF00) >> 8
    return (
        cpu.ram[bus_address] << 8 | cpu.ram[bus_address + 1]
        if bus_address < cpu.ram_size
        else cpu.read_bus(bus_address, 0xFFFF)
    )


def _write_slow_path(cpu: Core, address: uint32_t, size: cython.int, value: uint32_t) -> cython.void:
    if size == 4:
        _write_slow_path(cpu, address, 2, value >> 16)
        _write_slow_path(cpu, address + 2, 2, value)
        return
    if size == 2 and address & 1:
        _record_address_error(cpu, address, 0x01)
    if not cpu.fault_access_type:
        cpu.has_side_effects = True
        if size == 2:
            cpu.write_bus(address & 0xFFFFFE, value & 0xFFFF, 0xFFFF)
        else:
            cpu.write_bus(address & 0xFFFFFE, (value & 0xFF) * 0x101, 0xFF if address & 1 else 0xFF00)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_big_endian(data: cython.pointer[cython.const[uint8_t]], size: cython.int) -> uint32_t:
    if size == 2:
        return data[0] << 8 | data[1]
    return data[0] if size == 1 else cython.cast(uint32_t, data[0]) << 24 | data[1] << 16 | data[2] << 8 | data[3]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _check_counter_access(cpu: Core, bus_address: uint32_t, size: cython.int) -> cython.void:
    if bus_address + size - 1 - cpu.counter_address < cpu.counter_size + size - 1:
        cpu.has_side_effects = True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_memory(cpu: Core, address: uint32_t, size: cython.int) -> uint32_t:
    bus_address: uint32_t = address & 0xFFFFFF
    cpu.state.cycle += 2 * cpu.access_cycles if size == 4 else cpu.access_cycles
    if bus_address + size > cpu.ram_size or (size > 1 and bus_address & 1):
        return _read_slow_path(cpu, address, size)
    _check_counter_access(cpu, bus_address, size)
    return _read_big_endian(cpu.ram + bus_address, size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_memory(cpu: Core, address: uint32_t, size: cython.int, value: uint32_t) -> cython.void:
    bus_address: uint32_t = address & 0xFFFFFF
    destination: cython.pointer[uint8_t] = cpu.ram + bus_address
    cpu.state.cycle += 2 * cpu.access_cycles if size == 4 else cpu.access_cycles
    if (
        bus_address + size > cpu.ram_size
        or (size > 1 and bus_address & 1)
        or cpu.fault_access_type
        or bus_address - cpu.watch_start < cpu.watch_size
    ):
        _write_slow_path(cpu, address, size, value)
        return
    _check_counter_access(cpu, bus_address, size)
    cpu.has_side_effects |= _read_big_endian(destination, size) != value & _get_size_mask(size)
    if size == 1:
        destination[0] = value
    elif size == 2:
        destination[0], destination[1] = value >> 8, value
    else:
        destination[0], destination[1], destination[2], destination[3] = value >> 24, value >> 16, value >> 8, value


def _update_code_window(cpu: Core) -> cython.void:
    """Sets the code window to the mapped memory around PC, excluding the idle counter.

    Outside mapped memory, it copies one instruction into `instruction_buffer`.
    """
    pc: uint32_t = cpu.state.registers.pc
    bus_address: uint32_t = pc & 0xFFFFFF
    start: uint32_t = cpu.counter_address + cpu.counter_size if cpu.counter_address <= bus_address else 0
    end: uint32_t = cpu.ram_size if cpu.counter_address <= bus_address else min(cpu.counter_address, cpu.ram_size)
    i: cython.int
    if start <= bus_address and bus_address + MAX_INSTRUCTION_BYTES <= end and not pc & 1:
        cpu.window_bytes, cpu.window_start, cpu.window_size = (
            cpu.ram + start,
            pc - (bus_address - start),
            end - start - MAX_INSTRUCTION_BYTES + 1,
        )
        return
    cpu.window_bytes, cpu.window_start, cpu.window_size = cpu.instruction_buffer, pc, 0
    for i in range(0, MAX_INSTRUCTION_BYTES, 2):
        word: uint32_t = _read_slow_path(cpu, pc + i, 2)
        cpu.instruction_buffer[i], cpu.instruction_buffer[i + 1] = word >> 8, word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fetch_instruction_data(cpu: Core, size: cython.int) -> uint32_t:
    offset: uint32_t = cpu.state.registers.pc - cpu.window_start
    cpu.state.registers.pc += size
    cpu.state.cycle += 2 * cpu.access_cycles if size == 4 else cpu.access_cycles
    return _read_big_endian(cpu.window_bytes + offset, size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def push_stack(cpu: Core, size: cython.int, value: uint32_t) -> cython.void:
    cpu.state.registers.general[15] -= size
    write_memory(cpu, cpu.state.registers.general[15], size, value)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pop_stack(cpu: Core, size: cython.int) -> uint32_t:
    value: uint32_t = read_memory(cpu, cpu.state.registers.general[15], size)
    cpu.state.registers.general[15] += size
    return value


# Addressing modes. Each `mode` is the 6-bit effective address field of an opcode.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_size_mask(size: cython.int) -> uint32_t:
    return cython.cast(uint32_t, 0xFFFFFFFF) >> (32 - 8 * size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sign_extend(value: uint32_t, size: cython.int) -> uint32_t:
    return cython.cast(int32_t, value << (32 - 8 * size)) >> (32 - 8 * size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_indexed_address(cpu: Core, base: uint32_t) -> uint32_t:
    word: uint32_t = fetch_instruction_data(cpu, 2)
    cpu.state.cycle += 2
    return (
        base
        + cython.cast(int8_t, word)
        + _sign_extend(cpu.state.registers.general[word >> 12], 4 if word & 0x800 else 2)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_effective_address(cpu: Core, mode: uint32_t, size: cython.int) -> uint32_t:
    """Returns the address of a memory operand, applying any increment or decrement."""
    register: cython.pointer[uint32_t] = cython.address(cpu.state.registers.general[8 + (mode & 7)])
    step_bytes: cython.int = 2 if size == 1 and mode & 7 == 7 else size  # the stack pointer stays even
    pc: uint32_t = cpu.state.registers.pc
    if mode < op.DISPLACEMENT:
        if mode < op.POSTINCREMENT:
            return register[0]
        if mode < op.PREDECREMENT:
            register[0] += step_bytes
            return register[0] - step_bytes
        cpu.state.cycle += 2
        register[0] -= step_bytes
        return register[0]
    if mode < op.INDEXED:
        return register[0] + cython.cast(int16_t, fetch_instruction_data(cpu, 2))
    if mode == op.ABSOLUTE_LONG:
        return fetch_instruction_data(cpu, 4)
    if mode < op.ABSOLUTE_SHORT or mode == op.PC_INDEXED:
        return _compute_indexed_address(cpu, pc if mode == op.PC_INDEXED else register[0])
    return (pc if mode == op.PC_DISPLACEMENT else 0) + cython.cast(int16_t, fetch_instruction_data(cpu, 2))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fetch_immediate(cpu: Core, size: cython.int) -> uint32_t:
    return fetch_instruction_data(cpu, 4) if size == 4 else fetch_instruction_data(cpu, 2) & _get_size_mask(size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_operand(cpu: Core, mode: uint32_t, size: cython.int) -> uint32_t:
    return (
        cpu.state.registers.general[mode] & _get_size_mask(size)
        if mode < op.INDIRECT
        else _load_memory(cpu, mode, size)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load_memory(cpu: Core, mode: uint32_t, size: cython.int) -> uint32_t:
    if mode == op.IMMEDIATE:
        return _fetch_immediate(cpu, size)
    cpu.operand_address = compute_effective_address(cpu, mode, size)
    return read_memory(cpu, cpu.operand_address, size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def store_operand(cpu: Core, mode: uint32_t, size: cython.int, value: uint32_t, long_cycles: cython.int) -> cython.void:
    """Writes back the operand that was last loaded. A 32-bit write to a register adds `long_cycles`."""
    if mode < op.INDIRECT:
        cpu.state.registers.general[mode] ^= (cpu.state.registers.general[mode] ^ value) & _get_size_mask(size)
        cpu.state.cycle += long_cycles if size == 4 else 0
    else:
        write_memory(cpu, cpu.operand_address, size, value)


def _compute_control_address(cpu: Core, mode: uint32_t, is_jump: cython.bint) -> uint32_t:
    """Returns the address for LEA, PEA, JMP or JSR. A jump skips the prefetch after its last extension word."""
    if op.INDEXED <= mode < op.ABSOLUTE_SHORT or mode == op.PC_INDEXED:
        cpu.state.cycle += 4 - cpu.access_cycles if is_jump else 2
    elif is_jump and mode >= op.DISPLACEMENT:
        cpu.state.cycle += 2 * (mode != op.ABSOLUTE_LONG) - cpu.access_cycles
    return compute_effective_address(cpu, mode, 4)


# Flags.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_logic_flags(flags: cython.pointer[Flags], value: uint32_t, size: cython.int) -> uint32_t:
    flags.negative = flags.nonzero = value << (32 - 8 * size)
    flags.overflow = flags.carry = 0
    return value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_logic(operation_type: uint32_t, target: uint32_t, source: uint32_t) -> uint32_t:
    return (
        target | source
        if operation_type == m68k.OR
        else target & source
        if operation_type == m68k.AND
        else target ^ source
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_alu(
    flags: cython.pointer[Flags], operation_type: uint32_t, target: uint32_t, source: uint32_t, size: cython.int
) -> uint32_t:
    """Operands are left-aligned in 32 bits, so carry and overflow are computed identically for every size."""
    if operation_type != m68k.ADD and operation_type != m68k.SUB and operation_type != m68k.CMP:
        return set_logic_flags(flags, compute_logic(operation_type, target, source), size)
    target <<= 32 - 8 * size
    source <<= 32 - 8 * size
    result: uint32_t = target + source if operation_type == m68k.ADD else target - source
    flags.negative = flags.nonzero = result
    flags.overflow = (target ^ result) & (source ^ (result if operation_type == m68k.ADD else target))
    flags.carry = (result if operation_type == m68k.ADD else target) < source
    if operation_type != m68k.CMP:
        flags.extend = flags.carry
    return result >> (32 - 8 * size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_condition_true(flags: cython.pointer[Flags], condition: uint32_t) -> cython.bint:
    """Evaluates a condition code. Each odd code is the negation of the preceding even code."""
    pair_index: uint32_t = condition >> 1 & 7
    is_false: cython.bint = False
    if pair_index == 1:
        is_false = flags.carry | (flags.nonzero == 0)
    elif pair_index == 2:
        is_false = flags.carry
    elif pair_index == 3:
        is_false = flags.nonzero == 0
    elif pair_index == 4:
        is_false = flags.overflow >> 31
    elif pair_index == 5:
        is_false = flags.negative >> 31
    elif pair_index == 6:
        is_false = (flags.negative ^ flags.overflow) >> 31
    elif pair_index == 7:
        is_false = (flags.negative ^ flags.overflow) >> 31 | (flags.nonzero == 0)
    return cython.cast(uint32_t, is_false) == condition & 1


# Jumps and idle-loop skipping.


def _increment_counter(cpu: Core, mode: uint32_t, size: cython.int, step: uint32_t) -> cython.void:
    """Executes ADDQ to memory. An idle loop may count its iterations, so the counter is not a side effect."""
    has_side_effects: cython.bint = cpu.has_side_effects
    value: uint32_t = load_operand(cpu, mode, size)
    store_operand(
        cpu, mode, size, compute_alu(cython.address(cpu.state.registers.flags), m68k.ADD, value, step, size), 4
    )
    bus_address: uint32_t = cpu.operand_address & 0xFFFFFF
    if bus_address != cpu.counter_address or cython.cast(uint32_t, size) != cpu.counter_size:
        cpu.counter_address, cpu.counter_size, cpu.has_side_effects, cpu.window_size = bus_address, size, True, 0
    elif (
        bus_address + size <= cpu.ram_size
        and not cpu.fault_access_type
        and bus_address - cpu.watch_start >= cpu.watch_size
    ):
        cpu.has_side_effects = has_side_effects
        cpu.counter_increment += step


def _skip_iterations(cpu: Core, period_cycles: int64_t) -> cython.void:
    iteration_count: int64_t = max(0, cpu.deadline_cycle - cpu.state.cycle) // period_cycles
    i: uint32_t
    if cpu.counter_increment:
        # The flags from ADDQ are constant only while the counter neither wraps to 0 nor changes sign.
        value: uint32_t = _read_big_endian(cpu.ram + cpu.counter_address, cpu.counter_size)
        max_positive: uint32_t = _get_size_mask(cpu.counter_size) >> 1
        iteration_count = (
            min(iteration_count, (max_positive - (value & max_positive)) // cpu.counter_increment)
            if value & max_positive >= cpu.counter_increment
            else 0
        )
        value += iteration_count * cpu.counter_increment
        for i in range(cpu.counter_size):
            cpu.ram[cpu.counter_address + i] = value >> 8 * (cpu.counter_size - 1 - i)
    cpu.state.cycle += iteration_count * period_cycles
    cpu.skipped_cycles += iteration_count * period_cycles
    cpu.checkpoint_cycle, cpu.counter_increment = cpu.state.cycle, 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _detect_idle_loop(cpu: Core) -> cython.void:
    """Skips whole iterations of a loop that returns to identical registers without side effects.

    The checkpoint is renewed at doubling intervals (Brent's cycle detection), which also detects nested loops.
    """
    period_cycles: int64_t = cpu.state.cycle - cpu.checkpoint_cycle
    registers: cython.pointer[Registers] = cython.address(cpu.state.registers)
    if cpu.has_side_effects:  # invalidate the checkpoint with an odd PC, which is cheaper than renewing it
        cpu.has_side_effects, cpu.checkpoint.pc, cpu.checkpoint_interval_cycles = False, 1, 0
    elif registers.pc == cpu.checkpoint.pc and not memcmp(
        registers, cython.address(cpu.checkpoint), cython.sizeof(Registers)
    ):
        _skip_iterations(cpu, period_cycles)
    elif period_cycles > cpu.checkpoint_interval_cycles:
        cpu.checkpoint_interval_cycles = max(1024, 2 * cpu.checkpoint_interval_cycles)
        cpu.checkpoint, cpu.checkpoint_cycle, cpu.counter_increment = registers[0], cpu.state.cycle, 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def jump_to_address(cpu: Core, target: uint32_t) -> cython.void:
    cpu.state.cycle += cpu.access_cycles
    if target & 1:
        _record_address_error(cpu, target, 0x12)
    cpu.state.registers.pc = target


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _jump_and_detect_idle_loop(cpu: Core, target: uint32_t) -> cython.void:
    """Jumps, and checks a backward jump for an idle loop. It must be the last action of its instruction."""
    is_backward: cython.bint = target < cpu.state.registers.pc
    jump_to_address(cpu, target)
    if is_backward and cpu.is_idle_skip_enabled:
        _detect_idle_loop(cpu)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fetch_branch_target(cpu: Core, displacement: int8_t) -> uint32_t:
    """Returns the target of a taken branch. A `displacement` of 0 selects a 16-bit extension word."""
    pc: uint32_t = cpu.state.registers.pc
    cpu.state.cycle += 2 if displacement else 2 - cpu.access_cycles
    return pc + (displacement if displacement else cython.cast(int16_t, fetch_instruction_data(cpu, 2)))


# Instructions.


def _move_multiple(cpu: Core, opcode: uint32_t, size: cython.int) -> cython.void:
    general: cython.pointer[uint32_t] = cpu.state.registers.general
    register_mask: uint32_t = fetch_instruction_data(cpu, 2)
    operation_type: uint32_t = opcode & 0x38
    is_auto_indexed: cython.bint = operation_type == op.PREDECREMENT or operation_type == op.POSTINCREMENT
    address: uint32_t = (
        general[8 + (opcode & 7)] if is_auto_indexed else compute_effective_address(cpu, opcode & 63, size)
    )
    index: cython.int
    for index in range(16):
        if not register_mask >> index & 1:
            continue
        if operation_type == op.PREDECREMENT:
            address -= size
            write_memory(cpu, address, size, general[15 - index])
            continue
        if opcode & 0x400:
            general[index] = _sign_extend(read_memory(cpu, address, size), size)
        else:
            write_memory(cpu, address, size, general[index])
        address += size
    if opcode & 0x400:
        read_memory(cpu, address, 2)  # MOVEM performs one extra word read
    if is_auto_indexed:
        general[8 + (opcode & 7)] = address


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _execute_bit_operation(cpu: Core, opcode: uint32_t, size: cython.int) -> cython.void:
    """BTST, BCHG, BCLR and BSET."""
    operation_type: uint32_t = opcode >> 6 & 3
    mode: uint32_t = opcode & 63
    bit_index: uint32_t = (
        cpu.state.registers.general[opcode >> 9 & 7] if opcode & 0x100 else fetch_instruction_data(cpu, 2)
    ) & (8 * size - 1)
    bit: uint32_t = cython.cast(uint32_t, 1) << bit_index
    value: uint32_t = load_operand(cpu, mode, size)
    cpu.state.registers.flags.nonzero = value & bit
    if operation_type:
        value = value ^ bit if operation_type == 1 else value & ~bit if operation_type == 2 else value | bit
        store_operand(cpu, mode, size, value, 2 + 2 * (operation_type == 2) + 2 * (bit_index > 15))
    elif size == 4 or mode == op.IMMEDIATE:
        cpu.state.cycle += 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_alu_operation(opcode: uint32_t) -> uint32_t:
    """Decodes opcode lines 8 to D from a table of octal digits: OR, SUB, unused, CMP, AND, ADD."""
    return 0o316020 >> 3 * (opcode >> 12 & 7) & 7


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_mode(opcode: uint32_t) -> uint32_t:
    return opcode & 63


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_register(opcode: uint32_t) -> uint32_t:
    """Returns bits 11-9, which hold a register index or a quick immediate value."""
    return opcode >> 9 & 7


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _execute_common(
    cpu: Core, flags: cython.pointer[Flags], opcode: uint32_t, operation: uint32_t, size: cython.int
) -> cython.bint:
    """Executes a common instruction and returns True, or returns False for any other instruction."""
    registers: cython.pointer[Registers] = cython.address(cpu.state.registers)
    operation_type: uint32_t
    source: uint32_t
    value: uint32_t
    if operation == op.MOVE:
        value = set_logic_flags(flags, load_operand(cpu, _decode_mode(opcode), size), size)
        target: uint32_t = opcode >> 3 & 0x38 | _decode_register(opcode)
        if target >= op.INDIRECT:
            cpu.state.cycle -= 2 if target & 0x38 == op.PREDECREMENT else 0
            cpu.operand_address = compute_effective_address(cpu, target, size)
        store_operand(cpu, target, size, value, 0)
    elif operation == op.BCC:
        if is_condition_true(flags, opcode >> 8):
            _jump_and_detect_idle_loop(cpu, _fetch_branch_target(cpu, opcode))
        else:
            cpu.state.cycle += 4 if opcode & 0xFF else 4 + cpu.access_cycles
            registers.pc += 0 if opcode & 0xFF else 2
    elif operation == op.MOVEA:
        value = _sign_extend(load_operand(cpu, _decode_mode(opcode), size), size)
        registers.general[8 + _decode_register(opcode)] = value
    elif operation == op.MOVEQ:
        registers.general[_decode_register(opcode)] = set_logic_flags(flags, cython.cast(int8_t, opcode), 4)
    elif operation == op.LEA:
        value = _compute_control_address(cpu, _decode_mode(opcode), False)
        registers.general[8 + _decode_register(opcode)] = value
    elif operation == op.ALU_TO_REGISTER:
        operation_type = _decode_alu_operation(opcode)
        source = load_operand(cpu, _decode_mode(opcode), size)
        value = compute_alu(flags, operation_type, registers.general[_decode_register(opcode)], source, size)
        if operation_type != m68k.CMP:
            store_operand(
                cpu,
                _decode_register(opcode),
                size,
                value,
                2 if op.INDIRECT <= _decode_mode(opcode) < op.IMMEDIATE else 4,
            )
        elif size == 4:
            cpu.state.cycle += 2
    elif operation == op.ALU_TO_MEMORY:
        operation_type = m68k.EOR if opcode >> 12 == 0xB else _decode_alu_operation(opcode)
        value = compute_alu(
            flags,
            operation_type,
            load_operand(cpu, _decode_mode(opcode), size),
            registers.general[_decode_register(opcode)],
            size,
        )
        store_operand(cpu, _decode_mode(opcode), size, value, 4)
    elif operation == op.ALU_IMMEDIATE:
        source = _fetch_immediate(cpu, size)
        value = compute_alu(
            flags, _decode_register(opcode), load_operand(cpu, _decode_mode(opcode), size), source, size
        )
        if _decode_register(opcode) != m68k.CMP:
            store_operand(cpu, _decode_mode(opcode), size, value, 4)
        elif size == 4 and _decode_mode(opcode) < 8:
            cpu.state.cycle += 2
    elif operation == op.ALU_QUICK:
        if _decode_mode(opcode) >= op.INDIRECT and not opcode & 0x100:
            _increment_counter(cpu, _decode_mode(opcode), size, _decode_register(opcode) or 8)
            return True
        operation_type = m68k.SUB if opcode & 0x100 else m68k.ADD
        store_operand(
            cpu,
            _decode_mode(opcode),
            size,
            compute_alu(
                flags,
                operation_type,
                load_operand(cpu, _decode_mode(opcode), size),
                _decode_register(opcode) or 8,
                size,
            ),
            4,
        )
    elif operation == op.ADDRESS_QUICK:
        source = _decode_register(opcode) or 8
        registers.general[_decode_mode(opcode)] += -source if opcode & 0x100 else source
        cpu.state.cycle += 4
    elif operation == op.ADDRESS_ARITHMETIC:
        source = _sign_extend(load_operand(cpu, _decode_mode(opcode), size), size)
        registers.general[8 + _decode_register(opcode)] += source if opcode & 0x4000 else -source
        cpu.state.cycle += 2 if size == 4 and op.INDIRECT <= _decode_mode(opcode) < op.IMMEDIATE else 4
    elif operation == op.CMPA:
        source = _sign_extend(load_operand(cpu, _decode_mode(opcode), size), size)
        compute_alu(flags, m68k.CMP, registers.general[8 + _decode_register(opcode)], source, 4)
        cpu.state.cycle += 2
    elif operation == op.TST:
        set_logic_flags(flags, load_operand(cpu, _decode_mode(opcode), size), size)
    elif operation == op.CLR:
        load_operand(cpu, _decode_mode(opcode), size)  # CLR reads its operand before writing it
        store_operand(cpu, _decode_mode(opcode), size, set_logic_flags(flags, 0, size), 2)
    elif operation == op.NEG:
        store_operand(
            cpu,
            _decode_mode(opcode),
            size,
            compute_alu(flags, m68k.SUB, 0, load_operand(cpu, _decode_mode(opcode), size), size),
            2,
        )
    elif operation == op.NOT:
        store_operand(
            cpu,
            _decode_mode(opcode),
            size,
            set_logic_flags(flags, ~load_operand(cpu, _decode_mode(opcode), size), size),
            2,
        )
    elif operation == op.EXT:
        store_operand(
            cpu,
            _decode_mode(opcode),
            size,
            set_logic_flags(flags, _sign_extend(registers.general[_decode_mode(opcode)], size >> 1), size),
            0,
        )
    elif operation == op.SWAP:
        registers.general[opcode & 7] = set_logic_flags(
            flags, registers.general[opcode & 7] << 16 | registers.general[opcode & 7] >> 16, 4
        )
    elif operation == op.BIT:
        _execute_bit_operation(cpu, opcode, size)
    elif operation == op.SHIFT_REGISTER:
        source = registers.general[_decode_register(opcode)] & 63 if opcode & 0x20 else _decode_register(opcode) or 8
        value = arithmetic.shift_or_rotate(
            flags, opcode >> 3 & 3, opcode & 0x100, load_operand(cpu, opcode & 7, size), source, 8 * size
        )
        store_operand(cpu, opcode & 7, size, value, 2)
        cpu.state.cycle += 2 + 2 * source
    elif operation == op.MULTIPLY:
        source = load_operand(cpu, _decode_mode(opcode), 2)
        cpu.state.cycle += arithmetic.multiply_words(
            flags, opcode & 0x100, registers.general + _decode_register(opcode), source
        )
    elif operation == op.DBCC:
        if is_condition_true(flags, opcode >> 8):
            cpu.state.cycle += 4 + cpu.access_cycles
            registers.pc += 2
            return True
        value = _fetch_branch_target(cpu, 0)
        store_operand(cpu, opcode & 7, 2, registers.general[opcode & 7] - 1, 0)
        if registers.general[opcode & 7] & 0xFFFF != 0xFFFF or value & 1:
            jump_to_address(cpu, value)
        else:
            cpu.state.cycle += 2 * cpu.access_cycles
    elif operation == op.BSR:
        value = _fetch_branch_target(cpu, opcode)
        push_stack(cpu, 4, registers.pc)
        jump_to_address(cpu, value)
    elif operation == op.JMP:
        _jump_and_detect_idle_loop(cpu, _compute_control_address(cpu, _decode_mode(opcode), True))
    elif operation == op.JSR:
        value = _compute_control_address(cpu, _decode_mode(opcode), True)
        source = registers.pc
        jump_to_address(cpu, value)
        push_stack(cpu, 4, source)
    elif operation == op.RTS:
        jump_to_address(cpu, pop_stack(cpu, 4))
    elif operation == op.PEA:
        push_stack(cpu, 4, _compute_control_address(cpu, _decode_mode(opcode), False))
    elif operation == op.MOVEM:
        _move_multiple(cpu, opcode, size)
    else:
        return operation == op.NOP
    return True


def interpret_instructions(cpu: Core) -> cython.bint:
    """Runs until `deadline_cycle` and returns False, or returns True after fetching an uncommon opcode."""
    decoded: cython.pointer[uint8_t] = op.DECODE_TABLE
    flags: cython.pointer[Flags] = cython.address(cpu.state.registers.flags)
    is_handled: cython.bint = True
    pc: uint32_t = cpu.state.registers.pc
    cycle: int64_t = cpu.state.cycle  # local copies let the C compiler keep `pc` and `cycle` in registers
    while is_handled and cycle < cpu.deadline_cycle:
        if pc - cpu.window_start >= cpu.window_size:
            _update_code_window(cpu)
        cpu.state.registers.pc, cpu.state.cycle = pc, cycle
        opcode: uint32_t = fetch_instruction_data(cpu, 2)
        entry: uint32_t = decoded[opcode]
        cpu.opcode = opcode
        if entry & 1:
            is_handled = _execute_common(cpu, flags, opcode, entry >> 2, 2)
        elif entry & 2:
            is_handled = _execute_common(cpu, flags, opcode, entry >> 2, 4)
        else:
            is_handled = _execute_common(cpu, flags, opcode, entry >> 2, 1)
        pc, cycle = cpu.state.registers.pc, cpu.state.cycle
    return not is_handled
