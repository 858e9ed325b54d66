"""The `ponesound` format: a resident Saturn that runs Ponésound, ponut64's sound driver for homebrew games."""

__lazy_modules__ = ["chiplane.drivers.machine", "chiplane.drivers.saturn.ponesound.machine"]

from pathlib import Path
from typing import Any

from chiplane.base.errors import FileError, MachineError
from chiplane.drivers.format import Format, Sound
from chiplane.drivers.machine import Machine
from chiplane.drivers.saturn.constants import CHANNEL_NAMES, STEM_NAMES
from chiplane.drivers.saturn.ponesound.machine import PonesoundMachine
from chiplane.drivers.saturn.ponesound.options import validate_adx_rate, validate_video

BUILT_IN_DRIVER = b"chiplane's built-in driver"  # the payload that replaces sdrv.bin; banks store these bytes


def _create_machine(data: bytes, rate: int, track: int, **options: Any) -> Machine:
    return PonesoundMachine(b"" if data == BUILT_IN_DRIVER else data, **options)


def _load_driver(data: bytes, path: Path | None) -> Sound:
    """Validates a driver by booting it."""
    try:
        _create_machine(data, 0, 1)
    except MachineError as error:
        raise FileError(str(error)) from None
    return Sound("ponesound", data, {"title": "Ponésound"})


PONESOUND = Format(
    name="ponesound",
    console="saturn",
    max_bytes=0xC008,  # a driver must end before the shared block
    load=_load_driver,
    create=_create_machine,
    channels=CHANNEL_NAMES,
    stems=STEM_NAMES,
    options={"video": validate_video, "adx_rate": validate_adx_rate, "strict": bool, "calls": list},
    preload=("chiplane.drivers.saturn.ponesound.machine",),
)
