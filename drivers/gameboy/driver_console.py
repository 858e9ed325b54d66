"""A console that runs only a sound driver: it calls the driver's routines, and locks the CPU between calls.

A driver tick starts at each vblank or timer overflow, or when the previous tick ends if that is later. It runs the
operations (calls and memory writes) that were queued before it started, in order, and then calls the driver's tick
routine. RAM is unbanked from $8000 to $DFFF.
"""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator

import cython
from cython.cimports.chiplane.drivers.gameboy import timer
from cython.cimports.chiplane.drivers.gameboy.apu import TICKS_PER_SECOND
from cython.cimports.chiplane.drivers.gameboy.console import RETURN_ADDRESS, TIMER, VBLANK
from cython.cimports.chiplane.drivers.gameboy.cpu import LOCKED, RUNNING
from cython.cimports.chiplane.drivers.gameboy.driver_console import TickSchedule
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint8_t, uint32_t

from chiplane.drivers.gameboy.program import Operation, Program
from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.gameboy.console import Console
    from chiplane.drivers.machine import view_bytes

REGISTER_NAMES = "bcdehl.a"


@cython.final
@cython.cclass
class DriverConsole(Console):
    """Runs `program`, with `initial_operations` as tick 0. If that is None, it idles until an operation is queued."""

    if not cython.compiled:
        schedule: TickSchedule
        operations: deque[Operation]
        timeout_seconds: int

    def __init__(
        self, program: Program, initial_operations: Iterable[Operation] | None, rate: int, model: str | None
    ) -> None:
        Console.__init__(self, program.rom, 6, rate, model)
        self.tick_entry, self.stack, self.bank_mask = program.tick_entry, program.stack, program.bank_mask
        self.is_halt_end_of_tick = program.tick_entry < 0
        self.state.bus.rst_base, self.timeout_seconds = program.vector_base, program.timeout_seconds
        self.watched_addresses, self.watched_values = (
            array("I", program.watched_addresses).tobytes(),
            bytearray(len(program.watched_addresses)),
        )
        self.watched_address_pointer = cython.cast(
            cython.pointer[uint32_t], cython.cast(cython.p_char, self.watched_addresses)
        )
        self.watched_value_pointer, self.watch_count = self.watched_values, len(program.watched_addresses)
        self.state.pc, self.state.sp, self.state.mode, self.schedule.bank = RETURN_ADDRESS, self.stack, LOCKED, 1
        self.map_memory()

        modulo, control = program.timer
        is_timer_enabled = control & 4
        self.is_dispatching_interrupts = control & 0x44 == 0x44
        # The GBS specification puts the timer's handler at 48, and its example at 50, as on the hardware.
        if bytes(self.rom[program.vector_base + 0x48 : program.vector_base + 0x49]) not in b"\x00\xff\xc9\xd9":
            self.timer_vector = 0x48
        self.tick_interrupt = TIMER if is_timer_enabled and not self.is_dispatching_interrupts else VBLANK
        self.board.interrupt_enable = self.tick_interrupt | (TIMER if is_timer_enabled else 0)
        self.board.cycle_shift = not control & 0x80
        for register, value in (timer.TMA, modulo), (timer.TIMA, modulo), (timer.TAC, control):
            self.poke(0xFF00 | register, value)

        self.operations = deque(initial_operations or ())
        self.schedule.queued_count = self.schedule.due_count = len(self.operations)
        self.schedule.is_idle, self.schedule.is_in_tick = initial_operations is None, initial_operations is not None

    def queue_operations(self, operations: Iterable[Operation]) -> None:
        """Queues calls and writes for the next driver tick."""
        self.operations.extend(operations)
        self.schedule.queued_count = len(self.operations)
        self.schedule.is_idle = False

    def run_next_operation(self) -> None:
        """Runs a Write or starts a Call. They are distinguished by length, because msgpack decodes both as lists."""
        operation = self.operations.popleft()
        if len(operation) == 2:
            for address, value in enumerate(operation[1], operation[0]):
                self.poke(address & 0xFFFF, value)
        else:
            entry, register, value = operation
            for name, byte in zip(register, value.to_bytes(len(register), "big"), strict=True):
                self.state.registers[REGISTER_NAMES.index(name)] = byte
            self.call_routine(entry)

    def call_routine(self, entry: uint32_t) -> cython.void:
        if entry >> 16:
            self.schedule.bank = entry >> 16
            self.map_rom(4, self.schedule.bank)
        if self.timeout_seconds:
            self.board.timeout_cycle = self.state.cycle + (
                self.timeout_seconds * TICKS_PER_SECOND >> self.board.cycle_shift
            )
        self.state.sp, self.state.mode = self.stack, RUNNING
        self.call(entry)

    def handle_event(self) -> cython.void:
        schedule = cython.address(self.schedule)
        if self.state.mode != LOCKED:
            with cython.gil:
                self.fail(
                    f"tick {schedule.tick_count} has not returned after {self.timeout_seconds} s: "
                    f"PC is ${self.state.pc:04X}"
                )
            return
        if self.state.pc != RETURN_ADDRESS:
            Console.handle_event(self)
            return
        self.board.timeout_cycle = INT64_MAX
        while self.state.mode == LOCKED:
            if schedule.due_count:
                schedule.due_count -= 1
                schedule.queued_count -= 1
                with cython.gil:
                    self.run_next_operation()
            elif schedule.is_tick_call_due:
                schedule.is_tick_call_due = False
                self.call_routine(self.tick_entry)
            elif schedule.is_in_tick:
                self.end_tick()
            elif self.board.raised_interrupts & (VBLANK if not self.board.timer.control & 4 else self.tick_interrupt):
                self.board.interrupt_flags &= 0x1F if self.is_dispatching_interrupts else ~self.tick_interrupt
                self.board.raised_interrupts = 0
                schedule.tick_count += 1
                schedule.start_cycle, schedule.due_count, schedule.is_in_tick = (
                    self.state.cycle,
                    schedule.queued_count,
                    not schedule.is_idle,
                )
                schedule.is_tick_call_due = schedule.is_in_tick and self.tick_entry >= 0
            else:
                break

    def end_tick(self) -> cython.void:
        """Ends the driver tick, and reports the watched bytes if any of them changed."""
        has_changed: cython.bint = False
        i: cython.int
        self.schedule.is_in_tick, self.state.ime = False, True
        for i in range(self.watch_count):
            value: uint8_t = self.peek(self.watched_address_pointer[i] & 0xFFFF)
            has_changed |= value != self.watched_value_pointer[i]
            self.watched_value_pointer[i] = value
        if has_changed:
            with cython.gil:
                self.queue_event(self.state.cycle, "slots", bytes(self.watched_values))
        if self.board.is_tracing and (self.tick_entry >= 0 or self.schedule.tick_count == 0):
            with cython.gil:
                self.queue_trace_event(self.state.cycle, "tick")

    def get_trace_time(self, cycle: int) -> tuple[int, int]:
        if self.tick_entry < 0:
            return Console.get_trace_time(self, cycle)
        return self.schedule.tick_count, cycle - self.schedule.start_cycle

    def write(self, address: uint32_t, value: uint32_t, cycle: int64_t) -> cython.void:
        if address >= 0x8000:
            Console.write(self, address, value, cycle)
        elif address >> 13 == 1 and self.bank_mask:
            self.schedule.bank = value & self.bank_mask or 1
            self.map_rom(4, self.schedule.bank)

    def map_memory(self) -> cython.void:
        self.map_rom(0, 0)
        self.map_rom(4, self.schedule.bank)
        self.map_ram(0x8, 6, 0)
        self.map_ram(0xE, 1, 4)

    def get_state_parts(self) -> Iterator[StatePart]:
        yield from Console.get_state_parts(self)
        yield from (
            view_bytes(cython.address(self.schedule), cython.sizeof(self.schedule)),
            memoryview(self.watched_values),
            self.operations,
        )
