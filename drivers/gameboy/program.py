"""A sound driver in the form that `DriverConsole` runs. GBS files, routines and hosted drivers are all converted to it.

Banks store these tuples in the `gb-driver` payload, so the order of their fields must not change.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

BANK_SIZE = 0x4000


class Call(NamedTuple):
    """Calls `entry` with `value` in `register`. Bits 16 and up of `entry`, if not 0, select a ROM bank first."""

    entry: int
    register: str = "a"
    value: int = 0


class Write(NamedTuple):
    """Writes `data` to consecutive addresses from `address`."""

    address: int
    data: bytes


type Operation = Call | Write


class DriverCommand(NamedTuple):
    """Operations for the next driver tick of one console, or of every console if `console_index` is None."""

    console_index: int | None
    operations: Sequence[Operation]


type CommandHandler = Callable[..., DriverCommand]

ROUTE_ALL_CHANNELS = Write(0xFF25, b"\xff")  # NR51


class Program(NamedTuple):
    """A driver's ROM and how to run it.

    Attributes:
        rom: At least two complete banks.
        tick_entry: The address of the routine to call on each driver tick, or -1 for none.
        stack: The stack pointer at the start of each call.
        bank_mask: The bits of a write to $2000-$3FFF that select the bank at $4000, or 0 for no mapper.
        timer: TMA and TAC, encoded as in a GBS header.
        vector_base: The offset of the RST and interrupt vectors.
        timeout_seconds: The emulated time after which a call that has not returned is a fault, or 0 for no limit.
        watched_addresses: Addresses whose bytes are reported after each tick that changes one of them.
    """

    rom: bytes
    tick_entry: int
    stack: int = 0xFFFE
    bank_mask: int = 0
    timer: tuple[int, int] = (0, 0)
    vector_base: int = 0
    timeout_seconds: int = 0
    watched_addresses: tuple[int, ...] = ()


def pad_to_banks(image: bytes, filler: bytes = b"\0") -> bytes:
    """Pads `image` to a whole number of banks, at least two."""
    return image.ljust(max(2, -(-len(image) // BANK_SIZE)) * BANK_SIZE, filler)
