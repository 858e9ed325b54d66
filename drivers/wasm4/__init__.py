"""WASM-4: cartridges, and traces of their tone calls."""

__lazy_modules__ = [
    "chiplane.drivers.wasm4.cart",
    "chiplane.drivers.wasm4.controls",
    "chiplane.drivers.wasm4.sandbox",
    "chiplane.drivers.wasm4.trace",
    "chiplane.drivers.wasm4.trace_player",
    "chiplane.drivers.wasm4.words",
]

from collections.abc import Callable
from typing import Any

from chiplane.drivers.format import Format
from chiplane.drivers.wasm4.cart import Cart
from chiplane.drivers.wasm4.constants import CHANNEL_NAMES, MACHINE_PROFILES
from chiplane.drivers.wasm4.controls import validate_presses
from chiplane.drivers.wasm4.sandbox import load_cart
from chiplane.drivers.wasm4.trace import generate_rows, load_trace
from chiplane.drivers.wasm4.trace_player import TracePlayer
from chiplane.drivers.wasm4.words import get_choice_index

# The lazy names are used only inside lambdas, so that each module is imported when it is first needed.
_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "profile": lambda value: MACHINE_PROFILES[get_choice_index("profile", value, MACHINE_PROFILES)],
    "trace": lambda value: _validate_boolean("trace", value),
    "timing": lambda value: _validate_boolean("timing", value),
}


def _validate_boolean(name: str, value: object) -> bool:
    return bool(get_choice_index(name, value, (False, True)))


CART = Format(
    name="wasm4",
    console="wasm4",
    max_bytes=1 << 16,
    load=lambda data, path: load_cart(data),
    create=lambda *args, **options: Cart(*args, **options),
    recognise=lambda head: head.startswith(b"\0asm"),
    extensions=(".wasm",),  # A corrupt cartridge then gets a specific error.
    options={
        **_OPTIONS,
        "draw": lambda value: _validate_boolean("draw", value),
        "press": lambda value: validate_presses(value),
    },
    preload=(f"{__name__}.cart",),
    trace=lambda machine, frame_count: generate_rows(machine, frame_count),
    channels=CHANNEL_NAMES,
)

TRACE = Format(
    name="wasm4-trace",
    console="wasm4",
    max_bytes=32 << 20,
    load=lambda data, path: load_trace(data),
    create=lambda *args, **options: TracePlayer(*args, **options),
    extensions=(".csv", ".tsv"),
    options=_OPTIONS,
    preload=(f"{__name__}.trace_player",),
    trace=lambda machine, frame_count: generate_rows(machine, frame_count),
    channels=CHANNEL_NAMES,
)
