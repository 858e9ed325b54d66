"""The Sega Saturn's sound block, and the SSF music format."""

__lazy_modules__ = ["chiplane.drivers.machine", "chiplane.drivers.saturn.ssf"]

from pathlib import Path

from chiplane.drivers.format import Format, Sound
from chiplane.drivers.machine import Machine
from chiplane.drivers.saturn.constants import CHANNEL_NAMES, MAX_SSF_BYTES, SSF_MAGIC, STEM_NAMES
from chiplane.drivers.saturn.ssf import create_board, load_ssf


# These wrappers defer the import of the emulator until a file is loaded.
def _load_ssf(data: bytes, path: Path | None) -> Sound:
    return load_ssf(data, path)


def _create_ssf(data: bytes, rate: int, track: int) -> Machine:
    return create_board(data)


SSF = Format(
    name="ssf",
    console="saturn",
    max_bytes=MAX_SSF_BYTES,
    load=_load_ssf,
    create=_create_ssf,
    recognise=lambda head: head.startswith(SSF_MAGIC),
    parts=(".ssflib",),
    preload=("chiplane.drivers.saturn.ssf",),
    channels=CHANNEL_NAMES,
    stems=STEM_NAMES,
)
