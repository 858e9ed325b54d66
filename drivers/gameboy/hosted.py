"""The `gb-driver` format: a hosted driver that `chiplane.gameboy.register_driver` has validated and packed."""

from collections.abc import Sequence
from pathlib import Path

import msgpack

from chiplane.base.errors import FileError
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy.driver_console import REGISTER_NAMES, DriverConsole
from chiplane.drivers.gameboy.gameboy import GameBoy
from chiplane.drivers.gameboy.program import DriverCommand, Operation, Program

MAGIC = b"chiplane gb-driver 1\n"


def pack_driver(program: Program, initial_operations: Sequence[Operation], audio_type_count: int) -> bytes:
    return MAGIC + msgpack.packb([program, initial_operations, audio_type_count])


def _is_valid_operation(operation: object) -> bool:
    match operation:
        case [int(), bytes()]:
            return True
        case [int(entry), str(register), int(value)]:
            return 0 <= entry < 1 << 32 and set(register) <= set(REGISTER_NAMES) and 0 <= value < 256 ** len(register)
    return False


def load_driver(data: bytes, path: Path | None) -> Sound:
    try:
        if data.startswith(MAGIC):
            _, initial_operations, _ = msgpack.unpackb(memoryview(data)[len(MAGIC) :])
            if all(map(_is_valid_operation, initial_operations)):
                create_driver_machine(data, 48_000, 1)
                return Sound("gb-driver", data)
    except ValueError, TypeError, OverflowError:
        pass
    raise FileError("not a driver that this version of chiplane.gameboy has packed")


def create_driver_machine(
    data: bytes, rate: int, track: int, model: str | None = None, stealing: bool = True
) -> GameBoy:
    """Creates a machine whose `perform` command takes the fields of a `DriverCommand`."""
    program, initial_operations, audio_type_count = msgpack.unpackb(memoryview(data)[len(MAGIC) :])
    consoles = [
        DriverConsole(Program(*program), initial_operations, rate, model)
        for _ in range(1 if stealing else max(1, min(audio_type_count, 3)))
    ]
    return GameBoy(rate, consoles, {"perform": DriverCommand})
