"""The file formats of the Game Boy and Game Boy Color."""

__lazy_modules__ = [
    "chiplane.drivers.gameboy.gbs",
    "chiplane.drivers.gameboy.hosted",
    "chiplane.drivers.gameboy.rom",
    "chiplane.drivers.gameboy.routine",
    "chiplane.drivers.gameboy.trace",
    "chiplane.drivers.gameboy.vgm",
]

import zlib
from contextlib import suppress
from functools import partial

from chiplane.base.errors import ArgumentError
from chiplane.drivers.format import Format
from chiplane.drivers.gameboy.constants import CHANNEL_NAMES, MAX_SOURCE_BYTES, MAX_VGM_BYTES, ROUTINE_ORIGIN
from chiplane.drivers.gameboy.gbs import create_gbs_machine, load_gbs
from chiplane.drivers.gameboy.hosted import create_driver_machine, load_driver
from chiplane.drivers.gameboy.rom import create_rom_machine, load_rom
from chiplane.drivers.gameboy.routine import create_routine_machine, load_routine, load_source
from chiplane.drivers.gameboy.trace import generate_trace_rows
from chiplane.drivers.gameboy.vgm import create_vgm_machine, load_vgm


def _validate_model(value: object) -> str:
    if not isinstance(value, str) or value.lower() not in ("cgb", "dmg"):
        raise ArgumentError(f"model must be 'cgb' or 'dmg', not {value!r}")
    return value.lower()


def _validate_stealing(value: object) -> bool:
    if not isinstance(value, bool):
        raise ArgumentError(f"stealing must be True or False, not {value!r}")
    return value


def _is_gbs(head: bytes) -> bool:
    return head.startswith(b"GBS") and head[3:4] < b"\t"  # a version number, not text


def _is_rom(head: bytes) -> bool:
    return head[0x104:0x10C] == bytes.fromhex("ceed6666cc0d000b")  # the start of the header's logo


def _is_vgm(head: bytes) -> bool:
    with suppress(zlib.error):
        head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, 4)
    return head.startswith(b"Vgm ")


# The lambdas defer each lazy import until the function is called.
_define_format = partial(
    Format,
    console="gameboy",
    options={"model": _validate_model},
    channels=CHANNEL_NAMES,
    trace=lambda machine, frame_count: generate_trace_rows(machine, frame_count),
)
_DRIVER_OPTIONS = {"model": _validate_model, "stealing": _validate_stealing}

GBS = _define_format(
    "gbs",
    max_bytes=0x70 + (4 << 20),
    load=lambda data, path: load_gbs(data, path),
    create=lambda *args, **options: create_gbs_machine(*args, **options),
    preload=(f"{__name__}.gbs",),
    recognise=_is_gbs,
    options=_DRIVER_OPTIONS,
)
ROM = _define_format(
    "gb",
    max_bytes=8 << 20,
    load=lambda data, path: load_rom(data, path),
    create=lambda *args, **options: create_rom_machine(*args, **options),
    preload=(f"{__name__}.rom",),
    recognise=_is_rom,
    extensions=(".gb", ".gbc"),
)
VGM = _define_format(
    "vgm",
    max_bytes=MAX_VGM_BYTES,
    load=lambda data, path: load_vgm(data, path),
    create=lambda *args, **options: create_vgm_machine(*args, **options),
    preload=(f"{__name__}.vgm",),
    recognise=_is_vgm,
    extensions=(".vgz",),
    maps_data=True,
)
SOURCE = _define_format(
    "asm",
    max_bytes=MAX_SOURCE_BYTES,
    load=lambda data, path: load_source(data, path),
    create=lambda *args, **options: create_routine_machine(*args, **options),
    preload=(f"{__name__}.routine",),
    extensions=(".asm",),
)
ROUTINE = _define_format(
    "sm83",
    max_bytes=0x8000 - ROUTINE_ORIGIN,
    load=lambda data, path: load_routine(data, path),
    create=lambda *args, **options: create_routine_machine(*args, **options),
    preload=(f"{__name__}.routine",),
)
DRIVER = _define_format(
    "gb-driver",
    max_bytes=4 << 20,
    load=lambda data, path: load_driver(data, path),
    create=lambda *args, **options: create_driver_machine(*args, **options),
    preload=(f"{__name__}.hosted",),
    options=_DRIVER_OPTIONS,
)
