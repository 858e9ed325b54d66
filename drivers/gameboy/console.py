"""The hardware common to all Game Boy programs: the CPU, interrupts and I/O registers, run from event to event.

A subclass defines the memory map and handles a locked CPU. There is no display, no button input and no device on the
serial port.
"""

from collections.abc import Buffer, Iterator

import cython
from cython.cimports.chiplane.drivers.gameboy import timer, video
from cython.cimports.chiplane.drivers.gameboy.apu import NR50, NR51, NR52, TICKS_PER_SECOND, WAVE_RAM
from cython.cimports.chiplane.drivers.gameboy.console import (
    HDMA5,
    IE_REGISTER,
    IF_REGISTER,
    JOYP,
    KEY1,
    LCD_STATUS,
    PCM12,
    PCM34,
    RETURN_ADDRESS,
    SB,
    SC,
    SERIAL,
    SOUND,
    SOUND_END,
    TIMER,
    VBLANK,
    Board,
)
from cython.cimports.chiplane.drivers.gameboy.cpu import (
    BANK_SIZE,
    HALTED,
    HRAM_SIZE,
    LOCKED,
    PAGE_BITS,
    PAGE_SIZE,
    RUNNING,
    STOPPED,
    Bus,
    StatePtr,
)
from cython.cimports.cpython.memoryview import PyMemoryView_FromObject, PyMemoryView_GET_BUFFER
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memset

from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.gameboy.apu import Apu, create_apu
    from chiplane.drivers.gameboy.cpu import Cpu
    from chiplane.drivers.machine import view_bytes

ZERO_PAGE = cython.declare(uint8_t[PAGE_SIZE])  # a page of RAM that was never written


@cython.cclass
class Console(Cpu):
    """A console in the state that the boot ROM leaves, at the start of a vblank. `rom` is used without a copy.

    Attributes:
        is_dispatching_interrupts: If false, no handler runs, and HALT waits for the next enabled interrupt.
        events: Events for the machine to emit, as (tick, name, *args).
        has_events: Whether `events` is non-empty, readable without the GIL.
    """

    if not cython.compiled:
        board: Board
        apu: Apu
        rom: memoryview
        rom_start: cython.pointer[uint8_t]
        ram: cython.pointer[uint8_t]
        ram_page_indexes: list[int]
        is_dispatching_interrupts: bool
        events: list[tuple[int, str, *tuple[object, ...]]]
        has_events: bool

    def __init__(self, rom: Buffer, ram_page_count: cython.int, rate: cython.int, model: str | None) -> None:
        register: cython.int
        self.rom, self.events = PyMemoryView_FromObject(rom), []
        self.rom_start = cython.cast(cython.pointer[uint8_t], PyMemoryView_GET_BUFFER(self.rom).buf)
        self.bank_count = PyMemoryView_GET_BUFFER(self.rom).len // BANK_SIZE
        if not self.bank_count:
            raise ValueError("rom must contain at least one 16 KiB bank")
        self.ram, self.ram_page_count = (
            cython.cast(cython.pointer[uint8_t], malloc((ram_page_count + 1) * PAGE_SIZE)),
            ram_page_count,
        )
        if not self.ram:
            raise MemoryError
        self.ram_start = self.ram + (-cython.cast(cython.size_t, self.ram) & (PAGE_SIZE - 1))
        self.state.bus.hram_size, self.is_halt_end_of_tick = HRAM_SIZE, True
        self.state.zero_test, self.state.sp, self.timer_vector = 1, 0xFFFE, 0x50
        self.board.cycle_shift = 1
        self.board.serial_end_cycle = self.board.timeout_cycle = self.board.timer.reload_cycle = INT64_MAX
        self.board.timer.last_reload_cycle = -1
        self.board.video.control, self.board.video.origin_tick = 0x91, -144 * video.LINE_TICKS
        video.schedule_interrupts(cython.address(self.board.video), 0)
        self.apu = create_apu(rate, model, TICKS_PER_SECOND)
        self.apu.write(NR52, 0x80, 0)
        self.apu.write(NR50, 0x77, 0)
        self.apu.write(NR51, 0xF3, 0)
        # Drivers that never load a waveform rely on wave RAM not being flat. It starts as 00 FF 00 FF.
        for register in range(WAVE_RAM + 1, WAVE_RAM + 16, 2):
            self.apu.write(register, 0xFF, 0)

    def __dealloc__(self) -> None:
        free(self.ram)

    def queue_event(self, cycle: int, name: str, *args: object) -> None:
        self.events.append((self.convert_cycle_to_tick(cycle), name, *args))
        self.has_events = True

    def queue_trace_event(self, cycle: int, name: str, *args: object) -> None:
        self.queue_event(cycle, name, *self.get_trace_time(cycle), *args)

    def fail(self, reason: str) -> None:
        self.queue_event(self.state.cycle, "fault", reason)
        self.state.mode, self.board.has_failed = LOCKED, True

    @cython.final
    def convert_cycle_to_tick(self, cycle: int64_t) -> int64_t:
        return self.board.tick_base + (cycle << self.board.cycle_shift)

    @cython.final
    def convert_tick_to_cycle(self, tick: int64_t) -> int64_t:
        """Returns the first machine cycle at or after `tick`."""
        return (
            tick
            if tick == INT64_MAX
            else (tick - self.board.tick_base + self.board.cycle_shift) >> self.board.cycle_shift
        )

    def run(self, end_tick: int64_t) -> cython.void:
        """Runs to `end_tick`, overshooting by at most one instruction."""
        state: StatePtr = cython.address(self.state)
        board: cython.pointer[Board] = cython.address(self.board)
        while self.convert_cycle_to_tick(state.cycle) < end_tick and not board.has_failed:
            pending: uint32_t = poll_interrupts(self, state.cycle)
            if state.mode == LOCKED or state.cycle >= board.timeout_cycle:
                self.handle_event()
            elif state.mode == HALTED and pending:
                state.mode = RUNNING
            if (
                pending
                and state.ime
                and self.is_dispatching_interrupts
                and (state.mode == RUNNING or state.pc == RETURN_ADDRESS)
            ):
                dispatch_interrupt(self, pending)
                continue
            event_cycle: int64_t = self.convert_tick_to_cycle(
                min(end_tick, board.video.vblank_tick, board.video.stat_tick)
            )
            event_cycle = min(event_cycle, board.timer.reload_cycle, board.serial_end_cycle, board.timeout_cycle)
            if state.mode != RUNNING:
                state.cycle = event_cycle
                continue
            if state.is_ei_pending:
                state.is_ei_pending, state.ime, event_cycle = False, True, 0
            self.execute(event_cycle)
            if state.mode == STOPPED:
                self.handle_stop()
            elif state.mode == HALTED:
                handle_halt(self)

    def read(self, address: uint32_t, cycle: int64_t) -> uint32_t:
        board: cython.pointer[Board] = cython.address(self.board)
        register: uint32_t = address & 0xFF
        if address < 0xFE00:  # the echo of work RAM, or cartridge RAM that is absent or disabled
            return self.state.bus.read_pages[0xD][address & (PAGE_SIZE - 1)] if address >= 0xF000 else 0xFF
        if address < 0xFF00:
            return 0xFD if address == RETURN_ADDRESS else 0
        if SOUND <= register < SOUND_END:
            return self.apu.read(register - SOUND, self.convert_cycle_to_tick(cycle))
        poll_interrupts(self, cycle)
        if timer.DIV <= register <= timer.TAC:
            return timer.read_register(cython.address(board.timer), register, cycle)
        if register in (video.LCDC, video.STAT, video.LY, video.LYC):
            return video.read_register(cython.address(board.video), register, self.convert_cycle_to_tick(cycle))
        if register in (IF_REGISTER, IE_REGISTER):
            return board.interrupt_enable if register == IE_REGISTER else board.interrupt_flags | 0xE0
        if register == JOYP:
            return board.io_registers[JOYP] | 0xCF
        if register == SC:
            return board.io_registers[SC] | 0x7E
        if register >= KEY1 and (register == HDMA5 or not self.apu.is_cgb):
            return 0xFF
        if register in (PCM12, PCM34):
            return self.apu.read_pcm_register(2 * (register - PCM12), self.convert_cycle_to_tick(cycle))
        if register == KEY1:
            return (not board.cycle_shift) << 7 | 0x7E | board.io_registers[KEY1] & 1
        return board.io_registers[register & 0x7F]

    def write(self, address: uint32_t, value: uint32_t, cycle: int64_t) -> cython.void:
        board: cython.pointer[Board] = cython.address(self.board)
        register: uint32_t = address & 0xFF
        if address < 0xFF00:
            page: uint32_t = 0xD if 0xF000 <= address < 0xFE00 else address >> PAGE_BITS
            if self.state.bus.read_pages[page] == cython.address(ZERO_PAGE[0]):
                memset(self.ram_start + self.ram_page_indexes[page] * PAGE_SIZE, 0, PAGE_SIZE)
                board.written_page_mask |= cython.cast(uint64_t, 1) << self.ram_page_indexes[page]
                self.map_memory()
            if self.state.bus.write_pages[page]:
                self.state.bus.write_pages[page][address & (PAGE_SIZE - 1)] = value
            return
        if SOUND <= register < SOUND_END:
            if self.board.is_tracing:
                with cython.gil:
                    self.queue_trace_event(cycle, "write", address, value)
            self.apu.write(register - SOUND, value, self.convert_cycle_to_tick(cycle))
            return
        poll_interrupts(self, cycle)
        self.state.bus.deadline_cycle = 0  # this write may raise or reschedule an interrupt
        if register == IE_REGISTER:
            board.interrupt_enable = value
            return
        board.io_registers[register & 0x7F] = value
        if timer.DIV <= register <= timer.TAC:
            timer.write_register(cython.address(board.timer), register, value, cycle)
            if register == timer.DIV:
                self.apu.reset_divider(self.convert_cycle_to_tick(cycle))
        elif register in (video.LCDC, video.STAT, video.LYC):
            video.write_register(cython.address(board.video), register, value, self.convert_cycle_to_tick(cycle))
        elif register == IF_REGISTER:
            board.interrupt_flags = value & 0x1F
        elif register == SC:
            board.serial_end_cycle = cycle + 1024 if value & 0x81 == 0x81 else INT64_MAX
            if self.board.is_tracing and value & 0x81 == 0x81:
                with cython.gil:
                    self.queue_trace_event(cycle, "serial", board.io_registers[SB])

    def map_rom(self, page: cython.int, bank: uint32_t) -> cython.void:
        i: cython.int
        if bank >= self.bank_count:
            bank %= self.bank_count
        self.state.bus.window_size = 0
        for i in range(4):
            self.state.bus.read_pages[page + i] = self.rom_start + bank * BANK_SIZE + i * PAGE_SIZE

    def map_ram(self, page: cython.int, page_count: cython.int, first_ram_page: cython.int) -> cython.void:
        i: cython.int
        self.state.bus.window_size = 0
        for i in range(page_count):
            self.ram_page_indexes[page + i] = first_ram_page + i
            if self.board.written_page_mask >> (first_ram_page + i) & 1:
                self.state.bus.read_pages[page + i] = self.state.bus.write_pages[page + i] = (
                    self.ram_start + (first_ram_page + i) * PAGE_SIZE
                )
            else:
                self.state.bus.read_pages[page + i], self.state.bus.write_pages[page + i] = ZERO_PAGE, cython.NULL

    # Hooks for subclasses.

    def map_memory(self) -> cython.void:
        """Recomputes the pointers of pages 0 to 14 from the state."""

    def handle_event(self) -> cython.void:
        """Called at each scheduled event while the CPU is locked, and at `timeout_cycle`."""
        with cython.gil:
            self.fail(f"the CPU locked up on illegal opcode ${self.peek(self.state.pc):02X} at ${self.state.pc:04X}")

    def handle_stop(self) -> cython.void:
        """Called after a STOP opcode, with PC at its second byte."""
        self.state.pc, self.state.mode = (self.state.pc + 1) & 0xFFFF, RUNNING

    def get_trace_time(self, cycle: int) -> tuple[int, int]:
        """Returns a trace row's tick and the cycle offset in it. By default, a trace tick is a video frame."""
        frame: int64_t = self.convert_cycle_to_tick(cycle) // video.FRAME_TICKS
        return frame, cycle - self.convert_tick_to_cycle(frame * video.FRAME_TICKS)

    def get_state_parts(self) -> Iterator[StatePart]:
        """Yields all state except the APU's. The RAM pages depend on `board`, which is therefore restored first."""
        page: cython.int
        yield view_bytes(cython.address(self.state), cython.sizeof(self.state) - cython.sizeof(Bus))
        yield view_bytes(cython.address(self.board), cython.sizeof(self.board))
        for page in range(self.ram_page_count):
            if self.board.written_page_mask >> page & 1:
                yield view_bytes(self.ram_start + page * PAGE_SIZE, PAGE_SIZE)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def poll_interrupts(console: Console, cycle: int64_t) -> uint32_t:
    """Raises the interrupts that are due, and returns those that are requested and enabled."""
    board: cython.pointer[Board] = cython.address(console.board)
    now: int64_t = console.convert_cycle_to_tick(cycle)
    raised: uint32_t = VBLANK * (board.video.vblank_tick <= now) | LCD_STATUS * (board.video.stat_tick <= now)
    if raised:
        video.schedule_interrupts(cython.address(board.video), now)
    if board.timer.reload_cycle <= cycle:
        timer.apply_reloads(cython.address(board.timer), cycle)
        raised |= TIMER
    if board.serial_end_cycle <= cycle:
        board.io_registers[SB], board.serial_end_cycle = 0xFF, INT64_MAX
        board.io_registers[SC] &= 0x7F
        raised |= SERIAL
    board.interrupt_flags |= raised
    board.raised_interrupts |= raised
    return board.interrupt_flags & board.interrupt_enable


def dispatch_interrupt(console: Console, pending: uint32_t) -> cython.void:
    line: uint32_t = 0
    while not pending >> line & 1:
        line += 1
    console.board.interrupt_flags &= ~(1 << line)
    console.state.ime, console.state.mode = False, RUNNING
    console.state.cycle += 1
    console.call(console.state.bus.rst_base + (console.timer_vector if 1 << line == TIMER else 0x40 + 8 * line))
    console.state.cycle += 1


def handle_halt(console: Console) -> cython.void:
    if poll_interrupts(console, console.state.cycle):
        if console.is_dispatching_interrupts:
            console.state.has_halt_bug = not console.state.ime
        else:
            console.board.interrupt_flags &= ~console.board.interrupt_enable
    if console.board.is_tracing and console.is_halt_end_of_tick:
        with cython.gil:
            console.queue_trace_event(console.state.cycle, "tick")
