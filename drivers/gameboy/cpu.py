# A handler's cursor stays in registers only if the helpers marked inline are inlined, and the slow paths are not.
# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
# distutils: extra_compile_args=-fno-inline
"""The SM83, the Game Boy's CPU, with each memory access on its own machine cycle.

Source: Pan Docs, "CPU Instruction Set" and "HALT". The subclass dispatches interrupts and ends HALT and STOP: `execute`
returns after each instruction that could require either.

The address space is sixteen pages of 4 KiB. An access to a page with a NULL pointer calls `read` or `write`, which the
subclass overrides. Below $8000, each four pages are one contiguous ROM bank.

The interpreter uses threaded code: each opcode has a handler that tail-calls the next opcode's handler. A run of
handlers only counts down its cycles, with no bounds check on fetches. An instruction takes at least one cycle per byte,
so a short enough run can leave its fetch window, the contiguous memory around PC, only by a jump.
"""

import cython
from cython.cimports.chiplane.drivers.gameboy.cpu import (
    AT_HL,
    BANK_SIZE,
    HALTED,
    HRAM,
    LOCKED,
    MAX_RUN_CYCLES,
    PAGE_BITS,
    PAGE_SIZE,
    STOPPED,
    A,
    Bus,
    C,
    CodePtr,
    CpuState,
    Cursor,
    H,
    Handler,
    HandlerEntry,
    StatePtr,
)
from cython.cimports.libc.stdint import int8_t, int64_t, uint8_t, uint32_t

OPERAND_SIZES = cython.declare(uint8_t[256])  # how many bytes follow each opcode
for _opcode in bytes.fromhex("06 0e 16 1e 26 2e 36 3e 18 20 28 30 38 c6 ce d6 de e6 ee f6 fe cb e0 f0 e8 f8"):
    OPERAND_SIZES[_opcode] = 1
for _opcode in bytes.fromhex("01 11 21 31 08 c2 ca d2 da c3 c4 cc d4 dc cd ea fa"):
    OPERAND_SIZES[_opcode] = 2


@cython.cclass
class Cpu:
    """The interpreter. A subclass maps the pages and overrides `read` and `write`."""

    if not cython.compiled:
        state: CpuState

    def __cinit__(self) -> None:
        self.state.bus.owner = cython.cast(cython.p_void, self)

    def read(self, address: uint32_t, cycle: int64_t) -> uint32_t:
        return 0xFF

    def write(self, address: uint32_t, value: uint32_t, cycle: int64_t) -> cython.void:
        pass

    def peek(self, address: uint32_t) -> uint32_t:
        """Reads a byte between instructions, without advancing the cycle count."""
        return read_slow_path(
            cython.address(self.state), cython.NULL, self.state.bus.run_end_cycle - self.state.cycle, address
        ).bus.value

    def poke(self, address: uint32_t, value: uint32_t) -> cython.void:
        """Writes a byte between instructions, without advancing the cycle count."""
        write_slow_path(
            cython.address(self.state), cython.NULL, self.state.bus.run_end_cycle - self.state.cycle, address, value
        )

    def call(self, address: uint32_t) -> cython.void:
        """Pushes PC and jumps, in three cycles."""
        cursor = cython.declare(
            Cursor, Cursor(cython.address(self.state), cython.NULL, self.state.bus.run_end_cycle - self.state.cycle)
        )
        push(cython.address(cursor), self.state.pc)
        self.state.pc, self.state.cycle = address & 0xFFFF, self.state.bus.run_end_cycle - cursor.cycles_left

    def execute(self, deadline_cycle: int64_t) -> cython.void:
        """Executes at least one instruction, and continues until `deadline_cycle`."""
        fetch_buffer = cython.declare(uint8_t[3])
        self.state.bus.deadline_cycle = deadline_cycle
        while True:
            code: CodePtr = open_window(cython.address(self.state), fetch_buffer)
            call_handler(
                HANDLERS[code[0]], cython.address(self.state), code, self.state.bus.run_end_cycle - self.state.cycle
            )
            if self.state.cycle >= self.state.bus.deadline_cycle:
                break


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def open_window(state: StatePtr, fetch_buffer: cython.pointer[uint8_t]) -> CodePtr:
    """Sets the fetch window and returns a pointer to PC. Unmapped code is fetched into `fetch_buffer` instead."""
    bus: cython.pointer[Bus] = cython.address(state.bus)
    size: int64_t = PAGE_SIZE
    i: cython.int
    if state.pc < 2 * BANK_SIZE:
        size = 2 * BANK_SIZE if bus.read_pages[0] + BANK_SIZE == bus.read_pages[4] else BANK_SIZE
    offset: int64_t = state.pc & (size - 1)
    bus.window, bus.window_size = bus.read_pages[(state.pc - offset) >> PAGE_BITS], size - 2
    if bus.window and offset < bus.window_size and not state.has_halt_bug:
        bus.origin = bus.window + offset - state.pc
        bus.run_end_cycle = min(bus.deadline_cycle, state.cycle + min((bus.window_size - offset) >> 1, MAX_RUN_CYCLES))
        return bus.window + offset
    bus.origin, bus.window_size, bus.run_end_cycle = fetch_buffer + state.has_halt_bug - state.pc, 0, state.cycle
    fetch_buffer[0] = read_slow_path(state, cython.NULL, -1, state.pc).bus.value
    for i in range(1, 1 + OPERAND_SIZES[fetch_buffer[0]]):
        fetch_buffer[i] = read_slow_path(
            state, cython.NULL, -1 - i, (state.pc + i - state.has_halt_bug) & 0xFFFF
        ).bus.value
    state.has_halt_bug = False
    return fetch_buffer


# Instructions


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def execute_instruction(cursor: cython.pointer[Cursor], opcode: uint32_t) -> cython.void:
    value: uint32_t
    address: uint32_t
    # 8-bit loads
    if opcode >> 6 == 1 and opcode != 0x76:  # ld r, r
        write_operand(cursor, opcode >> 3 & 7, read_operand(cursor, opcode & 7))
    elif opcode & 0xC7 == 0x06:  # ld r, n
        write_operand(cursor, opcode >> 3, fetch(cursor))
    elif opcode & 0xC7 == 0x02:  # ld between a and [bc], [de], [hl+] or [hl-]
        address = (
            get_pair(cursor.state, opcode >> 3 & 2)
            if opcode < 0x20
            else step_pair(cursor.state, H, 1 if opcode < 0x30 else -1)
        )
        if opcode & 8:
            write_operand(cursor, A, load(cursor, address))
        else:
            store(cursor, address, cursor.state.registers[A])
    elif opcode == 0xFA:  # ld a, [nn]
        write_operand(cursor, A, load(cursor, fetch_word(cursor)))
    elif opcode == 0xEA:  # ld [nn], a
        store(cursor, fetch_word(cursor), cursor.state.registers[A])
    elif opcode == 0xF0:  # ldh a, [n]
        write_operand(cursor, A, load_high(cursor, fetch(cursor)))
    elif opcode == 0xE0:  # ldh [n], a
        store_high(cursor, fetch(cursor), cursor.state.registers[A])
    elif opcode == 0xF2:  # ldh a, [c]
        write_operand(cursor, A, load_high(cursor, cursor.state.registers[C]))
    elif opcode == 0xE2:  # ldh [c], a
        store_high(cursor, cursor.state.registers[C], cursor.state.registers[A])

    # 16-bit loads and arithmetic
    elif opcode in (0x01, 0x11, 0x21):  # ld rr, nn
        set_pair(cursor.state, opcode >> 3, fetch_word(cursor))
    elif opcode in (0xC1, 0xD1, 0xE1):  # pop rr
        value = pop(cursor)
        set_pair(cursor.state, opcode >> 3 & 6, value)
    elif opcode in (0xC5, 0xD5, 0xE5):  # push rr
        push(cursor, get_pair(cursor.state, opcode >> 3 & 6))
    elif opcode == 0xF1:  # pop af
        value = pop(cursor)
        cursor.state.registers[A] = value >> 8
        set_flags(cursor.state, ~value & 0x80, value >> 6 & 1, value >> 1, value >> 4 & 1)
    elif opcode == 0xF5:  # push af
        value = (
            (cursor.state.zero_test == 0) << 7
            | cursor.state.subtract << 6
            | (cursor.state.half_carry & 0x10) << 1
            | cursor.state.carry << 4
        )
        push(cursor, cursor.state.registers[A] << 8 | value)
    elif opcode in (0x03, 0x13, 0x23):  # inc rr
        step_pair(cursor.state, opcode >> 3, 1)
        cursor.cycles_left -= 1
    elif opcode in (0x0B, 0x1B, 0x2B):  # dec rr
        step_pair(cursor.state, opcode >> 3 & 6, -1)
        cursor.cycles_left -= 1
    elif opcode in (0x09, 0x19, 0x29, 0x39):  # add hl, rr
        address = get_pair(cursor.state, H)
        value = cursor.state.sp if opcode == 0x39 else get_pair(cursor.state, opcode >> 3 & 6)
        set_pair(cursor.state, H, address + value)
        set_flags(
            cursor.state, cursor.state.zero_test, 0, (address ^ value ^ (address + value)) >> 8, (address + value) >> 16
        )
        cursor.cycles_left -= 1
    elif opcode == 0x31:  # ld sp, nn
        cursor.state.sp = fetch_word(cursor)
    elif opcode in (0x33, 0x3B):  # inc sp; dec sp
        cursor.state.sp = (cursor.state.sp + (1 if opcode == 0x33 else 0xFFFF)) & 0xFFFF
        cursor.cycles_left -= 1
    elif opcode == 0x08:  # ld [nn], sp
        address = fetch_word(cursor)
        store(cursor, address, cursor.state.sp & 0xFF)
        store(cursor, (address + 1) & 0xFFFF, cursor.state.sp >> 8)
    elif opcode == 0xF9:  # ld sp, hl
        cursor.state.sp = get_pair(cursor.state, H)
        cursor.cycles_left -= 1
    elif opcode == 0xF8:  # ld hl, sp + e
        set_pair(cursor.state, H, offset_sp(cursor.state, fetch(cursor)))
        cursor.cycles_left -= 1
    elif opcode == 0xE8:  # add sp, e
        cursor.state.sp = offset_sp(cursor.state, fetch(cursor))
        cursor.cycles_left -= 2

    # 8-bit arithmetic
    elif opcode & 0xC6 == 0x04:  # inc r; dec r
        value = read_operand(cursor, opcode >> 3)
        write_operand(cursor, opcode >> 3, step_byte(cursor.state, value, opcode & 1))
    elif opcode >> 6 == 2:
        value = read_operand(cursor, opcode & 7)
        apply_alu_operation(cursor.state, opcode >> 3 & 7, value)
    elif opcode & 0xC7 == 0xC6:
        apply_alu_operation(cursor.state, opcode >> 3 & 7, fetch(cursor))
    elif opcode in (0x07, 0x0F, 0x17, 0x1F):  # rlca, rrca, rla, rra
        cursor.state.registers[A] = apply_shift(cursor.state, opcode >> 3, cursor.state.registers[A])
        cursor.state.zero_test = 1
    elif opcode == 0x27:
        decimal_adjust(cursor.state)
    elif opcode == 0x2F:  # cpl
        cursor.state.registers[A] ^= 0xFF
        set_flags(cursor.state, cursor.state.zero_test, 1, 0x10, cursor.state.carry)
    elif opcode in (0x37, 0x3F):  # scf; ccf
        set_flags(cursor.state, cursor.state.zero_test, 0, 0, opcode == 0x37 or not cursor.state.carry)
    elif opcode == 0xCB:
        execute_prefixed(cursor, fetch(cursor))

    # Jumps
    elif opcode in (0x18, 0x20, 0x28, 0x30, 0x38):  # jr
        offset: int8_t = cython.cast(int8_t, fetch(cursor))
        if opcode == 0x18 or is_condition_met(cursor.state, opcode):
            jump(cursor, cursor.code + offset)
            cursor.cycles_left -= 1
    elif opcode in (0xC3, 0xC2, 0xCA, 0xD2, 0xDA):  # jp
        address = fetch_word(cursor)
        if opcode == 0xC3 or is_condition_met(cursor.state, opcode):
            jump(cursor, cursor.state.bus.origin + address)
            cursor.cycles_left -= 1
    elif opcode == 0xE9:  # jp hl
        jump(cursor, cursor.state.bus.origin + get_pair(cursor.state, H))
    elif opcode in (0xCD, 0xC4, 0xCC, 0xD4, 0xDC):  # call
        address = fetch_word(cursor)
        if opcode == 0xCD or is_condition_met(cursor.state, opcode):
            value = get_pc(cursor)
            jump(cursor, cursor.state.bus.origin + address)
            push(cursor, value)
    elif opcode in (0xC7, 0xCF, 0xD7, 0xDF, 0xE7, 0xEF, 0xF7, 0xFF):  # rst
        value = get_pc(cursor)
        jump(cursor, cursor.state.bus.origin + cursor.state.bus.rst_base + (opcode & 0x38))
        push(cursor, value)
    elif opcode in (0xC0, 0xC8, 0xD0, 0xD8):  # ret cc
        cursor.cycles_left -= 1
        if is_condition_met(cursor.state, opcode):
            address = pop(cursor)
            jump(cursor, cursor.state.bus.origin + address)
            cursor.cycles_left -= 1
    elif opcode in (0xC9, 0xD9):  # ret; reti
        address = pop(cursor)
        jump(cursor, cursor.state.bus.origin + address)
        cursor.cycles_left -= 1
        if opcode == 0xD9:
            cursor.state.ime = True
            end_execution(cursor)

    # Control
    elif opcode == 0x00:
        pass
    elif opcode == 0xF3:  # di
        cursor.state.ime = cursor.state.is_ei_pending = False
    elif opcode == 0xFB:  # ei
        cursor.state.is_ei_pending = True
        end_execution(cursor)
    elif opcode == 0x76:
        cursor.state.mode = HALTED
        end_execution(cursor)
    elif opcode == 0x10:
        cursor.state.mode = STOPPED
        end_execution(cursor)
    else:  # no such instruction
        cursor.code -= 1
        cursor.state.mode = LOCKED
        end_execution(cursor)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def execute_prefixed(cursor: cython.pointer[Cursor], opcode: uint32_t) -> cython.void:
    value: uint32_t = read_operand(cursor, opcode & 7)
    bit: uint32_t = 1 << (opcode >> 3 & 7)
    if opcode >> 6 == 1:  # bit
        set_flags(cursor.state, value & bit, 0, 0x10, cursor.state.carry)
    elif opcode >= 0x80:  # res; set
        write_operand(cursor, opcode & 7, value | bit if opcode & 0x40 else value & ~bit)
    else:
        write_operand(cursor, opcode & 7, apply_shift(cursor.state, opcode >> 3, value))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_operand(cursor: cython.pointer[Cursor], register: uint32_t) -> uint32_t:
    return load(cursor, get_pair(cursor.state, H)) if register == AT_HL else cursor.state.registers[register]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_operand(cursor: cython.pointer[Cursor], register: uint32_t, value: uint32_t) -> cython.void:
    if register == AT_HL:
        store(cursor, get_pair(cursor.state, H), value)
    else:
        cursor.state.registers[register] = value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_condition_met(state: StatePtr, opcode: uint32_t) -> cython.bint:
    """Tests the condition in bits 4-3 of `opcode`: nz, z, nc or c."""
    return (state.carry != 0 if opcode & 0x10 else state.zero_test == 0) == (opcode & 8 != 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_pair(state: StatePtr, high: cython.size_t) -> uint32_t:
    return state.registers[high] << 8 | state.registers[high + 1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_pair(state: StatePtr, high: cython.size_t, value: uint32_t) -> cython.void:
    state.registers[high] = value >> 8 & 0xFF
    state.registers[high + 1] = value & 0xFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step_pair(state: StatePtr, high: cython.size_t, step: cython.int) -> uint32_t:
    """Adds `step` to a register pair and returns its previous value."""
    value: uint32_t = get_pair(state, high)
    set_pair(state, high, value + step)
    return value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_flags(
    state: StatePtr, zero_test: uint32_t, subtract: uint32_t, half_carry: uint32_t, carry: uint32_t
) -> cython.void:
    state.zero_test, state.subtract, state.half_carry, state.carry = zero_test, subtract, half_carry, carry


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def apply_alu_operation(state: StatePtr, operation: uint32_t, value: uint32_t) -> cython.void:
    """Applies `operation` 0 to 7 to A: add, adc, sub, sbc, and, xor, or, cp."""
    a: uint32_t = state.registers[A]
    result: uint32_t
    if operation in (4, 5, 6):
        result = a & value if operation == 4 else a ^ value if operation == 5 else a | value
        set_flags(state, result, 0, 0x10 if operation == 4 else 0, 0)
    else:
        carry: uint32_t = state.carry if operation in (1, 3) else 0
        result = a + value + carry if operation < 2 else a - value - carry
        set_flags(state, result & 0xFF, operation >= 2, a ^ value ^ result, result >> 8 & 1)
    if operation != 7:
        state.registers[A] = result & 0xFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step_byte(state: StatePtr, value: uint32_t, is_decrement: cython.bint) -> uint32_t:
    result: uint32_t = (value - 1 if is_decrement else value + 1) & 0xFF
    set_flags(state, result, is_decrement, value ^ result, state.carry)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def apply_shift(state: StatePtr, operation: uint32_t, value: uint32_t) -> uint32_t:
    """Applies `operation` 0 to 7 to `value`: rlc, rrc, rl, rr, sla, sra, swap, srl."""
    result: uint32_t
    carry: uint32_t
    if operation == 6:
        result, carry = value << 4 | value >> 4, 0
    elif operation & 1:
        result = (
            value >> 1
            | (value if operation == 1 else state.carry if operation == 3 else value >> 7 if operation == 5 else 0) << 7
        )
        carry = value & 1
    else:
        result = value << 1 | (value >> 7 if operation == 0 else state.carry if operation == 2 else 0)
        carry = value >> 7
    set_flags(state, result & 0xFF, 0, 0, carry)
    return result & 0xFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def offset_sp(state: StatePtr, byte: uint32_t) -> uint32_t:
    low: uint32_t = (state.sp & 0xFF) + byte
    set_flags(state, 1, 0, state.sp ^ byte ^ low, low >> 8)
    return (state.sp + cython.cast(int8_t, byte)) & 0xFFFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def decimal_adjust(state: StatePtr) -> cython.void:
    a: uint32_t = state.registers[A]
    carry: uint32_t = state.carry or (not state.subtract and a > 0x99)
    change: uint32_t = 0x60 * carry + (6 if state.half_carry & 0x10 or (not state.subtract and a & 15 > 9) else 0)
    state.registers[A] = (a - change if state.subtract else a + change) & 0xFF
    set_flags(state, state.registers[A], state.subtract, 0, carry)


# The program counter


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fetch(cursor: cython.pointer[Cursor]) -> uint32_t:
    cursor.cycles_left -= 1
    cursor.code += 1
    return cursor.code[-1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fetch_word(cursor: cython.pointer[Cursor]) -> uint32_t:
    low: uint32_t = fetch(cursor)
    return fetch(cursor) << 8 | low


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_pc(cursor: cython.pointer[Cursor]) -> uint32_t:
    return (cursor.code - cursor.state.bus.origin) & 0xFFFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def jump(cursor: cython.pointer[Cursor], code: CodePtr) -> cython.void:
    cursor.code = code
    if cython.unlikely(
        cython.cast(uint32_t, code - cursor.state.bus.window) + cursor.cycles_left >= cursor.state.bus.window_size
    ):
        end_run(cursor)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def end_run(cursor: cython.pointer[Cursor]) -> cython.void:
    """Makes this instruction the last before `execute` opens another window."""
    cursor.state.bus.run_end_cycle -= cursor.cycles_left
    cursor.cycles_left = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def end_execution(cursor: cython.pointer[Cursor]) -> cython.void:
    """Makes this instruction the last before `execute` returns."""
    cursor.state.bus.deadline_cycle = 0
    end_run(cursor)


# Memory. The slow paths return the cursor through `Bus`, so that handlers need no callee-saved registers.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reload_cursor(cursor: cython.pointer[Cursor], state: StatePtr) -> uint32_t:
    cursor.state, cursor.code, cursor.cycles_left = state, state.bus.code, state.bus.cycles_left
    return state.bus.value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_in_hram(state: StatePtr, address: uint32_t) -> cython.bint:
    return cython.cast(uint32_t, address - HRAM) < state.bus.hram_size


def read_slow_path(state: StatePtr, code: CodePtr, cycles_left: int64_t, address: uint32_t) -> StatePtr:
    state.bus.code, state.bus.cycles_left = code, cycles_left
    if is_in_hram(state, address):
        state.bus.value = state.hram[address - HRAM]
    elif state.bus.read_pages[address >> PAGE_BITS]:
        state.bus.value = state.bus.read_pages[address >> PAGE_BITS][address & (PAGE_SIZE - 1)]
    else:
        state.bus.value = cython.cast(Cpu, state.bus.owner).read(address, state.bus.run_end_cycle - cycles_left)
    return state


def write_slow_path(
    state: StatePtr, code: CodePtr, cycles_left: int64_t, address: uint32_t, value: uint32_t
) -> StatePtr:
    state.bus.code, state.bus.cycles_left = code, cycles_left
    if is_in_hram(state, address):
        state.hram[address - HRAM] = value
    elif state.bus.write_pages[address >> PAGE_BITS]:
        state.bus.write_pages[address >> PAGE_BITS][address & (PAGE_SIZE - 1)] = value
    else:
        cython.cast(Cpu, state.bus.owner).write(address, value, state.bus.run_end_cycle - cycles_left)
        if not state.bus.window_size or not state.bus.deadline_cycle:
            state.bus.run_end_cycle, state.bus.cycles_left = state.bus.run_end_cycle - cycles_left, 0
    return state


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load(cursor: cython.pointer[Cursor], address: uint32_t) -> uint32_t:
    page: CodePtr = cursor.state.bus.read_pages[address >> PAGE_BITS]
    cursor.cycles_left -= 1
    if cython.likely(page != cython.NULL):
        return page[address & (PAGE_SIZE - 1)]
    return reload_cursor(cursor, read_slow_path(cursor.state, cursor.code, cursor.cycles_left, address))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def store(cursor: cython.pointer[Cursor], address: uint32_t, value: uint32_t) -> cython.void:
    page: cython.pointer[uint8_t] = cursor.state.bus.write_pages[address >> PAGE_BITS]
    cursor.cycles_left -= 1
    if cython.likely(page != cython.NULL):
        page[address & (PAGE_SIZE - 1)] = value
    else:
        reload_cursor(cursor, write_slow_path(cursor.state, cursor.code, cursor.cycles_left, address, value))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_high(cursor: cython.pointer[Cursor], low: uint32_t) -> uint32_t:
    cursor.cycles_left -= 1
    if is_in_hram(cursor.state, 0xFF00 + low):
        return cursor.state.hram[0xFF00 + low - HRAM]
    return reload_cursor(cursor, read_slow_path(cursor.state, cursor.code, cursor.cycles_left, 0xFF00 + low))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def store_high(cursor: cython.pointer[Cursor], low: uint32_t, value: uint32_t) -> cython.void:
    cursor.cycles_left -= 1
    if is_in_hram(cursor.state, 0xFF00 + low):
        cursor.state.hram[0xFF00 + low - HRAM] = value
    else:
        reload_cursor(cursor, write_slow_path(cursor.state, cursor.code, cursor.cycles_left, 0xFF00 + low, value))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_stack_word(state: StatePtr, address: uint32_t) -> cython.pointer[uint8_t]:
    """Returns a pointer to the two bytes at `address` if they are contiguous in host memory, otherwise NULL."""
    page: cython.pointer[uint8_t] = state.bus.write_pages[address >> PAGE_BITS]
    if page and ~address & (PAGE_SIZE - 1):
        return page + (address & (PAGE_SIZE - 1))
    return state.hram + (address - HRAM) if address >= HRAM and is_in_hram(state, address + 1) else cython.NULL


def push_slow_path(state: StatePtr, code: CodePtr, cycles_left: int64_t, value: uint32_t) -> StatePtr:
    write_slow_path(state, code, cycles_left + 1, (state.sp + 1) & 0xFFFF, value >> 8)
    return write_slow_path(state, code, state.bus.cycles_left - 1, state.sp, value & 0xFF)


def pop_slow_path(state: StatePtr, code: CodePtr, cycles_left: int64_t, address: uint32_t) -> StatePtr:
    low: uint32_t = read_slow_path(state, code, cycles_left + 1, address).bus.value
    high: uint32_t = read_slow_path(state, code, cycles_left, (address + 1) & 0xFFFF).bus.value
    state.bus.value = high << 8 | low
    return state


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def push(cursor: cython.pointer[Cursor], value: uint32_t) -> cython.void:
    cursor.state.sp = (cursor.state.sp - 2) & 0xFFFF
    word: cython.pointer[uint8_t] = find_stack_word(cursor.state, cursor.state.sp)
    cursor.cycles_left -= 3
    if cython.likely(word != cython.NULL):
        word[0], word[1] = value, value >> 8
    else:
        reload_cursor(cursor, push_slow_path(cursor.state, cursor.code, cursor.cycles_left, value))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pop(cursor: cython.pointer[Cursor]) -> uint32_t:
    address: uint32_t = cursor.state.sp
    word: cython.pointer[uint8_t] = find_stack_word(cursor.state, address)
    cursor.state.sp = (address + 2) & 0xFFFF
    cursor.cycles_left -= 2
    if cython.likely(word != cython.NULL):
        return word[0] | word[1] << 8
    return reload_cursor(cursor, pop_slow_path(cursor.state, cursor.code, cursor.cycles_left, address))


# Handlers


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def call_handler(handler: HandlerEntry, state: StatePtr, code: CodePtr, cycles_left: int64_t) -> cython.void:
    cython.cast(Handler, cython.cast(cython.p_void, handler))(state, code, cycles_left)


def save_cursor(state: StatePtr, code: CodePtr, cycles_left: int64_t) -> cython.void:
    state.pc, state.cycle = (code - state.bus.origin) & 0xFFFF, state.bus.run_end_cycle - cycles_left


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_likely_before_jr(opcode: uint32_t) -> cython.bint:
    """Returns whether `jr nz` or `jr z` usually follows `opcode`. A direct branch to those is faster."""
    return opcode & 0xC7 == 0x05 or opcode >> 3 == 0x17 or opcode in (0xA7, 0xB7, 0xCB, 0xFE)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def handle_opcode(state: StatePtr, code: CodePtr, cycles_left: int64_t, opcode: uint32_t) -> cython.void:
    cursor = cython.declare(Cursor, Cursor(state, code + 1, cycles_left - 1))
    execute_instruction(cython.address(cursor), opcode)
    state, code, cycles_left = cursor.state, cursor.code, cursor.cycles_left
    if cython.unlikely(cycles_left <= 0):
        save_cursor(state, code, cycles_left)
    elif is_likely_before_jr(opcode) and code[0] == 0x20:
        call_handler(x20, state, code, cycles_left)
    elif is_likely_before_jr(opcode) and code[0] == 0x28:
        call_handler(x28, state, code, cycles_left)
    else:
        call_handler(HANDLERS[code[0]], state, code, cycles_left)


# One copy of `handle_opcode` per opcode, which the compiler specialises by constant folding.
# fmt: off
with cython.cfunc:
    def x00(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x00)
    def x01(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x01)
    def x02(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x02)
    def x03(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x03)
    def x04(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x04)
    def x05(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x05)
    def x06(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x06)
    def x07(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x07)
    def x08(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x08)
    def x09(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x09)
    def x0a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x0A)
    def x0b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x0B)
    def x0c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x0C)
    def x0d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x0D)
    def x0e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x0E)
    def x0f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x0F)
    def x10(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x10)
    def x11(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x11)
    def x12(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x12)
    def x13(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x13)
    def x14(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x14)
    def x15(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x15)
    def x16(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x16)
    def x17(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x17)
    def x18(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x18)
    def x19(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x19)
    def x1a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x1A)
    def x1b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x1B)
    def x1c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x1C)
    def x1d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x1D)
    def x1e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x1E)
    def x1f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x1F)
    def x20(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x20)
    def x21(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x21)
    def x22(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x22)
    def x23(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x23)
    def x24(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x24)
    def x25(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x25)
    def x26(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x26)
    def x27(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x27)
    def x28(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x28)
    def x29(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x29)
    def x2a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x2A)
    def x2b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x2B)
    def x2c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x2C)
    def x2d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x2D)
    def x2e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x2E)
    def x2f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x2F)
    def x30(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x30)
    def x31(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x31)
    def x32(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x32)
    def x33(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x33)
    def x34(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x34)
    def x35(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x35)
    def x36(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x36)
    def x37(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x37)
    def x38(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x38)
    def x39(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x39)
    def x3a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x3A)
    def x3b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x3B)
    def x3c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x3C)
    def x3d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x3D)
    def x3e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x3E)
    def x3f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x3F)
    def x40(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x40)
    def x41(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x41)
    def x42(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x42)
    def x43(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x43)
    def x44(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x44)
    def x45(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x45)
    def x46(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x46)
    def x47(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x47)
    def x48(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x48)
    def x49(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x49)
    def x4a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x4A)
    def x4b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x4B)
    def x4c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x4C)
    def x4d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x4D)
    def x4e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x4E)
    def x4f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x4F)
    def x50(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x50)
    def x51(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x51)
    def x52(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x52)
    def x53(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x53)
    def x54(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x54)
    def x55(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x55)
    def x56(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x56)
    def x57(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x57)
    def x58(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x58)
    def x59(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x59)
    def x5a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x5A)
    def x5b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x5B)
    def x5c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x5C)
    def x5d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x5D)
    def x5e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x5E)
    def x5f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x5F)
    def x60(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x60)
    def x61(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x61)
    def x62(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x62)
    def x63(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x63)
    def x64(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x64)
    def x65(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x65)
    def x66(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x66)
    def x67(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x67)
    def x68(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x68)
    def x69(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x69)
    def x6a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x6A)
    def x6b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x6B)
    def x6c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x6C)
    def x6d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x6D)
    def x6e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x6E)
    def x6f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x6F)
    def x70(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x70)
    def x71(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x71)
    def x72(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x72)
    def x73(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x73)
    def x74(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x74)
    def x75(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x75)
    def x76(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x76)
    def x77(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x77)
    def x78(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x78)
    def x79(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x79)
    def x7a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x7A)
    def x7b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x7B)
    def x7c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x7C)
    def x7d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x7D)
    def x7e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x7E)
    def x7f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x7F)
    def x80(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x80)
    def x81(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x81)
    def x82(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x82)
    def x83(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x83)
    def x84(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x84)
    def x85(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x85)
    def x86(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x86)
    def x87(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x87)
    def x88(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x88)
    def x89(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x89)
    def x8a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x8A)
    def x8b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x8B)
    def x8c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x8C)
    def x8d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x8D)
    def x8e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x8E)
    def x8f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x8F)
    def x90(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x90)
    def x91(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x91)
    def x92(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x92)
    def x93(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x93)
    def x94(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x94)
    def x95(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x95)
    def x96(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x96)
    def x97(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x97)
    def x98(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x98)
    def x99(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x99)
    def x9a(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x9A)
    def x9b(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x9B)
    def x9c(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x9C)
    def x9d(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x9D)
    def x9e(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x9E)
    def x9f(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0x9F)
    def xa0(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA0)
    def xa1(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA1)
    def xa2(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA2)
    def xa3(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA3)
    def xa4(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA4)
    def xa5(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA5)
    def xa6(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA6)
    def xa7(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA7)
    def xa8(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA8)
    def xa9(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xA9)
    def xaa(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xAA)
    def xab(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xAB)
    def xac(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xAC)
    def xad(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xAD)
    def xae(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xAE)
    def xaf(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xAF)
    def xb0(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB0)
    def xb1(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB1)
    def xb2(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB2)
    def xb3(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB3)
    def xb4(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB4)
    def xb5(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB5)
    def xb6(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB6)
    def xb7(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB7)
    def xb8(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB8)
    def xb9(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xB9)
    def xba(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xBA)
    def xbb(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xBB)
    def xbc(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xBC)
    def xbd(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xBD)
    def xbe(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xBE)
    def xbf(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xBF)
    def xc0(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC0)
    def xc1(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC1)
    def xc2(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC2)
    def xc3(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC3)
    def xc4(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC4)
    def xc5(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC5)
    def xc6(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC6)
    def xc7(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC7)
    def xc8(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC8)
    def xc9(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xC9)
    def xca(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xCA)
    def xcb(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xCB)
    def xcc(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xCC)
    def xcd(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xCD)
    def xce(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xCE)
    def xcf(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xCF)
    def xd0(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD0)
    def xd1(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD1)
    def xd2(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD2)
    def xd3(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD3)
    def xd4(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD4)
    def xd5(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD5)
    def xd6(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD6)
    def xd7(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD7)
    def xd8(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD8)
    def xd9(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xD9)
    def xda(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xDA)
    def xdb(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xDB)
    def xdc(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xDC)
    def xdd(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xDD)
    def xde(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xDE)
    def xdf(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xDF)
    def xe0(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE0)
    def xe1(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE1)
    def xe2(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE2)
    def xe3(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE3)
    def xe4(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE4)
    def xe5(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE5)
    def xe6(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE6)
    def xe7(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE7)
    def xe8(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE8)
    def xe9(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xE9)
    def xea(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xEA)
    def xeb(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xEB)
    def xec(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xEC)
    def xed(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xED)
    def xee(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xEE)
    def xef(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xEF)
    def xf0(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF0)
    def xf1(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF1)
    def xf2(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF2)
    def xf3(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF3)
    def xf4(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF4)
    def xf5(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF5)
    def xf6(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF6)
    def xf7(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF7)
    def xf8(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF8)
    def xf9(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xF9)
    def xfa(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xFA)
    def xfb(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xFB)
    def xfc(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xFC)
    def xfd(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xFD)
    def xfe(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xFE)
    def xff(state: StatePtr, code: CodePtr, cycles: int64_t) -> cython.void: handle_opcode(state, code, cycles, 0xFF)

HANDLERS = cython.declare(HandlerEntry[256], [
    x00, x01, x02, x03, x04, x05, x06, x07, x08, x09, x0a, x0b, x0c, x0d, x0e, x0f,
    x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x1a, x1b, x1c, x1d, x1e, x1f,
    x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x2a, x2b, x2c, x2d, x2e, x2f,
    x30, x31, x32, x33, x34, x35, x36, x37, x38, x39, x3a, x3b, x3c, x3d, x3e, x3f,
    x40, x41, x42, x43, x44, x45, x46, x47, x48, x49, x4a, x4b, x4c, x4d, x4e, x4f,
    x50, x51, x52, x53, x54, x55, x56, x57, x58, x59, x5a, x5b, x5c, x5d, x5e, x5f,
    x60, x61, x62, x63, x64, x65, x66, x67, x68, x69, x6a, x6b, x6c, x6d, x6e, x6f,
    x70, x71, x72, x73, x74, x75, x76, x77, x78, x79, x7a, x7b, x7c, x7d, x7e, x7f,
    x80, x81, x82, x83, x84, x85, x86, x87, x88, x89, x8a, x8b, x8c, x8d, x8e, x8f,
    x90, x91, x92, x93, x94, x95, x96, x97, x98, x99, x9a, x9b, x9c, x9d, x9e, x9f,
    xa0, xa1, xa2, xa3, xa4, xa5, xa6, xa7, xa8, xa9, xaa, xab, xac, xad, xae, xaf,
    xb0, xb1, xb2, xb3, xb4, xb5, xb6, xb7, xb8, xb9, xba, xbb, xbc, xbd, xbe, xbf,
    xc0, xc1, xc2, xc3, xc4, xc5, xc6, xc7, xc8, xc9, xca, xcb, xcc, xcd, xce, xcf,
    xd0, xd1, xd2, xd3, xd4, xd5, xd6, xd7, xd8, xd9, xda, xdb, xdc, xdd, xde, xdf,
    xe0, xe1, xe2, xe3, xe4, xe5, xe6, xe7, xe8, xe9, xea, xeb, xec, xed, xee, xef,
    xf0, xf1, xf2, xf3, xf4, xf5, xf6, xf7, xf8, xf9, xfa, xfb, xfc, xfd, xfe, xff,
])
# fmt: on
