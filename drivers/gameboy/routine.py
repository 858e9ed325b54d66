"""Routines: SM83 code, as source or bytes, that is loaded at $0150 and entered at its first byte."""

__lazy_modules__ = ["chiplane.drivers.gameboy.assembler"]  # machine processes do not need it

from pathlib import Path

from chiplane.base.errors import FileError
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy.assembler import assemble
from chiplane.drivers.gameboy.constants import ROUTINE_ORIGIN
from chiplane.drivers.gameboy.driver_console import DriverConsole
from chiplane.drivers.gameboy.gameboy import GameBoy
from chiplane.drivers.gameboy.program import ROUTE_ALL_CHANNELS, Call, Program, pad_to_banks

RET = b"\xc9"


def load_routine(data: bytes, path: Path | None) -> Sound:
    return Sound("sm83", data, details={"code": f"{len(data):,} bytes at ${ROUTINE_ORIGIN:04X}"}, standalone=data)


def load_source(data: bytes, path: Path | None) -> Sound:
    code, _, included = assemble(data, ROUTINE_ORIGIN, path)
    if not code:
        raise FileError("it contains no instructions")
    return load_routine(code, path).with_inputs(*included)


def create_routine_machine(data: bytes, rate: int, track: int, model: str | None = None) -> GameBoy:
    program = Program(pad_to_banks(RET * ROUTINE_ORIGIN + data, RET), -1)
    return GameBoy(rate, [DriverConsole(program, [ROUTE_ALL_CHANNELS, Call(ROUTINE_ORIGIN)], rate, model)])
