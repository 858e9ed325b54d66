"""Trace rows: one for each write to a sound register and for the end of each tick. Users store them, so they are
stable.
"""

__lazy_modules__ = ["chiplane.drivers.machine"]

from collections.abc import Iterator

from chiplane.base.deferred_signals import DeferredSignals
from chiplane.drivers.machine import Machine

COLUMNS = ("tick", "cycle", "register", "value")
BATCH_FRAMES = 4096
type TraceRow = tuple[int, int, str, str]


def get_register_name(address: int) -> str:
    if address >= 0xFF30:
        return f"WAVE{address & 15:X}"
    channel, offset = divmod(address - 0xFF10, 5)
    return f"NR{channel + 1}{offset}" if address <= 0xFF26 and address not in (0xFF15, 0xFF1F) else f"{address:04X}"


def create_trace_row(name: str, console_index: int, tick: int, cycle: int, *write: int) -> TraceRow:
    """Converts the arguments of a "write" or "tick" event to a row."""
    return (tick, cycle, get_register_name(write[0]), f"${write[1]:02X}") if write else (tick, cycle, "end", "")


def generate_trace_rows(machine: Machine, frame_count: int) -> Iterator[tuple[object, ...]]:
    """Runs `machine` for `frame_count` frames, and yields the column names and then the rows."""
    yield COLUMNS
    machine.send(0, "trace", True)
    while machine.frame < min(frame_count, machine.end):
        with DeferredSignals():
            machine.skip(min(BATCH_FRAMES, frame_count - machine.frame))
        yield from (create_trace_row(*event[1:]) for event in machine.events() if event[1] in ("write", "tick"))
