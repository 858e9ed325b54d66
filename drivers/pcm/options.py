"""The format options of sampled sound, and their validators."""

from collections.abc import Callable
from functools import partial
from typing import Any

from chiplane.base.arguments import validate_integer
from chiplane.base.errors import ArgumentError

MAX_SAMPLE_RATE, MAX_CHANNELS = 1_000_000, 255
SAMPLE_BYTES_BY_ENCODING = dict.fromkeys(("u8", "s8", "ulaw", "alaw"), 1)
SAMPLE_BYTES_BY_ENCODING |= {
    name + byte_order: int(name[1:]) // 8 for name in ("s16", "s24", "s32", "f32", "f64") for byte_order in ("le", "be")
}
FLOAT_DECODED_ENCODINGS = {name for name, size in SAMPLE_BYTES_BY_ENCODING.items() if size > 2}


def _validate_seconds(name: str, value: Any) -> float:
    """Accepts any non-negative number. Infinity is clamped, so that the result converts to a frame count."""
    try:
        if value >= 0 and not isinstance(value, bool):
            return min(float(value), 1e9)
    except TypeError, ValueError, OverflowError:
        pass
    raise ArgumentError(f"{name} must be a non-negative number of seconds, not {value!r}")


def _validate_boolean(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ArgumentError(f"{name} must be True or False, not {value!r}")
    return value


def _validate_encoding(value: Any) -> str:
    if str(value).lower() not in SAMPLE_BYTES_BY_ENCODING:
        raise ArgumentError(f"encoding must be one of {', '.join(SAMPLE_BYTES_BY_ENCODING)}, not {value!r}")
    return value.lower()


COMMON_OPTIONS: dict[str, Callable[[Any], Any]] = {
    **{name: partial(_validate_seconds, name) for name in ("stream_above", "offset", "truncate")},
    "remove_voice": partial(_validate_boolean, "remove_voice"),
}
RAW_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "sample_rate": lambda value: validate_integer("sample_rate", value, 1, MAX_SAMPLE_RATE),
    "channels": lambda value: validate_integer("channels", value, 1, MAX_CHANNELS),
    "encoding": _validate_encoding,
}
