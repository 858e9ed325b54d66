"""Serialises the state of any machine from the mutable objects that hold it."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import msgpack

# A memoryview has a fixed size. The other containers may change size, and hold values that msgpack can encode.
type StatePart = memoryview | bytearray | list[Any] | deque[Any] | dict[Any, Any]


def pack_state(parts: Iterable[StatePart]) -> bytes:
    """Serialises the values of `parts` with msgpack."""
    return msgpack.packb(list(parts), default=list)


def unpack_state(parts: Iterable[StatePart], state: bytes) -> None:
    """Overwrites each part in place with the value that `pack_state` stored for it."""
    for part, saved in zip(parts, msgpack.unpackb(state, strict_map_key=False), strict=True):
        if isinstance(part, memoryview):
            part[:] = saved
        elif isinstance(part, dict):
            part.clear()
            part.update(saved)
        else:
            part.clear()
            part.extend(saved)
