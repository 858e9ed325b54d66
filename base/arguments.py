"""Validates arguments. Each validator returns the normalised value, or raises ArgumentError."""

__lazy_modules__ = ["difflib"]

import operator
from collections.abc import Iterable
from difflib import get_close_matches
from enum import Enum
from typing import Any

from chiplane.base.errors import ArgumentError

MAX_GAIN = 16.0
MIN_RATE, MAX_RATE = 1 / 16, 16.0
MAX_FADE_SECONDS = 3600.0
MAX_POSITION_SECONDS = 86_400.0
MAX_FRAME = 2**53


def validate_number(name: str, value: Any, low: float, high: float) -> float:
    """Returns `value` as a float from `low` to `high` inclusive. Booleans and NaN are rejected."""
    try:
        if low <= value <= high and not isinstance(value, bool):  # NaN fails
            return float(value)
    except TypeError, ValueError:
        pass
    raise ArgumentError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def validate_integer(name: str, value: Any, low: int, high: int) -> int:
    """Returns `value` as an int from `low` to `high` inclusive. Booleans and floats are rejected."""
    try:
        if low <= operator.index(value) <= high and not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise ArgumentError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def validate_enum[E: Enum](name: str, value: Any, enum_type: type[E]) -> E:
    """Returns the member for a member or its value. A string is matched case-insensitively."""
    if isinstance(value, enum_type):
        return value
    try:
        return enum_type(value.lower() if isinstance(value, str) else value)
    except ValueError:
        raise ArgumentError(
            f"{name} must be one of {', '.join(member.value for member in enum_type)}, not {value!r}"
        ) from None


def validate_gain(value: Any) -> float:
    return validate_number("gain", value, 0, MAX_GAIN)


def validate_pan(value: Any) -> float:
    return validate_number("pan", value, -1, 1)


def validate_rate(value: Any) -> float:
    return validate_number("rate", value, MIN_RATE, MAX_RATE)


def get_play_count(loop: Any) -> int:
    """Converts a `loop` argument to the total number of plays, where 0 means unlimited."""
    return int(not loop) if isinstance(loop, bool) else validate_integer("loop", loop, 1, 2**31 - 1)


def validate_loop[T](value: T) -> T:
    """Validates a `loop` argument and returns it unchanged."""
    get_play_count(value)
    return value


def suggest_name(name: object, valid_names: Iterable[str]) -> str:
    """Returns the end of an error message about an unknown name: the closest valid name, or a list of them."""
    names = sorted(valid_names)
    matches = get_close_matches(str(name).lower(), names, 1, 0.5)
    if matches:
        return f"did you mean {matches[0]!r}?"
    return f"the valid names are: {', '.join(names[:20])}" if names else "there are no valid names"
