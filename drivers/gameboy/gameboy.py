"""The machine that runs Game Boy code.

It normally has one console. With channel stealing disabled it has one per audio type (music, sfx, vocals). Each runs
its own copy of the driver on its own APU, so a sound of one type cannot take a channel from another type.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cython
from cython.cimports.chiplane.drivers.common.prefetch import PAGE_TABLE_LINE_SPAN
from cython.cimports.chiplane.drivers.gameboy.cpu import BANK_SIZE, PAGE_SIZE
from cython.cimports.libc.stdint import int64_t

from chiplane.drivers.gameboy.program import CommandHandler
from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.gameboy.apu_machine import ApuMachine
    from chiplane.drivers.gameboy.console import Console
    from chiplane.drivers.gameboy.driver_console import DriverConsole
    from chiplane.drivers.gameboy.video import schedule_interrupts
    from chiplane.dsp.synthesizer import convert_tick_to_frame


@cython.final
@cython.cclass
class GameBoy(ApuMachine):
    """Runs `consoles` and sums their output. `command_handlers` translates commands into driver operations."""

    if not cython.compiled:
        consoles: list[Console]
        console_pointers: list[cython.p_void]
        command_handlers: Mapping[str, CommandHandler]

    def __init__(
        self, rate: int, consoles: Sequence[Console], command_handlers: Mapping[str, CommandHandler] | None = None
    ) -> None:
        super().__init__(rate, [cython.cast(Console, console).apu for console in consoles])
        self.consoles, self.command_handlers = list(consoles), command_handlers or {}
        for index, console in enumerate(consoles):
            self.console_pointers[index] = cython.cast(cython.p_void, console)

    def run_until(self, index: cython.int, end_tick: int64_t) -> cython.void:
        cython.cast(Console, self.console_pointers[index]).run(end_tick)
        if cython.cast(Console, self.console_pointers[index]).has_events:
            with cython.gil:
                self.relay_events(index)

    def list_hot_memory(self) -> cython.void:
        i: cython.int
        ApuMachine.list_hot_memory(self)
        for i in range(self.apu_count):
            list_console_memory(self, cython.cast(Console, self.console_pointers[i]))

    def relay_events(self, console_index: int) -> None:
        console: Console = self.consoles[console_index]
        for tick, name, *args in console.events:
            self.relay(
                convert_tick_to_frame(self.synthesizer, tick),
                name,
                *(args if name == "fault" else [console_index, *args]),
            )
        console.events, console.has_events = [], False

    def apply(self, name: str, *args: Any) -> None:
        console: Console
        if name == "trace":
            for console in self.consoles:
                (console.board.is_tracing,) = args
        elif name in self.command_handlers:
            console_index, operations = self.command_handlers[name](*args)
            targets = self.consoles
            if console_index is not None:
                targets = [self.consoles[min(console_index, self.apu_count - 1)]]
            for target in targets:
                cython.cast(DriverConsole, target).queue_operations(operations)
        else:
            super().apply(name, *args)

    def peek(self, address: int, size: int) -> bytes:
        """Returns `size` bytes from `address` in the first console's address space."""
        console: Console = self.consoles[0]
        return bytes([console.peek((address + offset) & 0xFFFF) for offset in range(size)])

    def get_state_parts(self) -> Iterator[StatePart]:
        yield from ApuMachine.get_state_parts(self)
        for console in self.consoles:
            yield from console.get_state_parts()

    def load_state(self, state: bytes) -> None:
        console: Console
        super().load_state(state)
        for console in self.consoles:
            console.map_memory()


def list_console_memory(machine: GameBoy, console: Console) -> cython.void:
    """Lists a console's state, the emulator's code, the mapped ROM banks and the work RAM in use."""
    page: cython.int
    machine.add_private_range(cython.cast(cython.p_void, console), cython.sizeof(DriverConsole), 0)
    machine.add_shared_range(cython.cast(cython.p_void, DriverConsole), 0)
    machine.add_shared_range(cython.cast(cython.p_void, console.run), 0)
    machine.add_shared_range(cython.cast(cython.p_void, Console), 0)
    machine.add_shared_range(cython.cast(cython.p_void, schedule_interrupts), 0)
    machine.add_shared_range(cython.cast(cython.p_void, console.write), 0)
    machine.add_shared_range(cython.cast(cython.p_void, console.execute), 2 * PAGE_TABLE_LINE_SPAN)
    machine.add_shared_range(console.state.bus.read_pages[0], 0)
    machine.add_shared_range(console.state.bus.read_pages[4], BANK_SIZE - 1)
    for page in range(0xA, 0xE):
        machine.add_nonzero_ranges(console.state.bus.write_pages[page], PAGE_SIZE)
