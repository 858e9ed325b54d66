"""Parses the names of gamepad and mouse buttons, and the syntax of `--press`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from chiplane.base.arguments import validate_integer
from chiplane.base.errors import ArgumentError
from chiplane.drivers.wasm4.words import get_choice_index

GAMEPAD_BUTTONS = {"x": 0x01, "z": 0x02, "left": 0x10, "right": 0x20, "up": 0x40, "down": 0x80}
MOUSE_BUTTONS = {"left": 0x01, "right": 0x02, "middle": 0x04}
MOUSE_DEVICE = 4
OFF_SCREEN = 0x7FFF  # The mouse's x and y until it is first moved.
HOLD_SECONDS = 0.1

_SECONDS_PATTERN = r"\d{1,6}(?:\.\d*)?|\.\d+"
_PRESS_PATTERN = re.compile(
    r"(?:(?P<player>\d):|mouse:(?P<x>-?\d{1,6}),(?P<y>-?\d{1,6}):?)?(?P<buttons>[a-z+]*)"
    rf"@(?P<at>{_SECONDS_PATTERN})(?::(?P<hold>{_SECONDS_PATTERN}))?"
)


def _parse_button_mask(buttons: str, names: dict[str, int]) -> int:
    bits = list(names.values())
    return sum(
        {bits[get_choice_index("a button", name.strip(), list(names))] for name in str(buttons).lower().split("+")}
    )


def parse_gamepad_buttons(buttons: str, player: int) -> tuple[int, int]:
    """Returns the device index of `player` (1 to 4) and the mask of `buttons`, such as "up+x"."""
    return validate_integer("player", player, 1, 4) - 1, _parse_button_mask(buttons, GAMEPAD_BUTTONS)


def parse_mouse_buttons(buttons: str) -> tuple[int, int]:
    return MOUSE_DEVICE, _parse_button_mask(buttons, MOUSE_BUTTONS)


def validate_position(x: int, y: int) -> tuple[int, int]:
    return validate_integer("x", x, -32768, 32767), validate_integer("y", y, -32768, 32767)


def parse_presses(presses: Iterable[str]) -> Iterator[tuple[Any, ...]]:
    """Yields `(seconds, command, *args)` for presses such as "x@1.5", "2:up+z@3:0.5" and "mouse:80,120@2"."""
    for text in presses:
        match = _PRESS_PATTERN.fullmatch(str(text).lower().replace(" ", ""))
        if not match:
            raise ArgumentError(f"a press is written like x@1.5, 2:up+z@3:0.5 or mouse:80,120@2, not {text!r}")
        start_seconds = float(match["at"])
        if match["x"]:
            yield start_seconds, "point", *validate_position(int(match["x"]), int(match["y"]))
            buttons = parse_mouse_buttons(match["buttons"] or "left")
        else:
            buttons = parse_gamepad_buttons(match["buttons"], int(match["player"] or 1))
        yield start_seconds, "press", *buttons, float(match["hold"] or HOLD_SECONDS)


def validate_presses(value: Any) -> list[str]:
    """Returns one press or a sequence of presses as a list, or raises ArgumentError."""
    presses = list(value) if isinstance(value, list | tuple) else [value]
    list(parse_presses(presses))
    return presses
