"""The program-wide levels: volume settings from 0 to 255, which apply to every system."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol
from weakref import WeakSet

from chiplane.base import arguments

UNITY = 255
TAPER_EXPONENT = 1.66  # with it, a level of 128 sounds half as loud


class Levels(NamedTuple):
    """The program-wide levels, each from 0 to 255.

    Attributes:
        master: Applies to all sound.
        music: Applies to the bus of `AudioType.MUSIC`.
        sfx: Applies to the bus of `AudioType.SFX`.
        vocals: Applies to the bus of `AudioType.VOCALS`.
        vm_driver: Applies to the bus of hosted drivers.
    """

    master: int = UNITY
    music: int = UNITY
    sfx: int = UNITY
    vocals: int = UNITY
    vm_driver: int = UNITY


class LevelListener(Protocol):
    def apply_levels(self, named_levels: Mapping[str, int], fade_seconds: float) -> None: ...


_levels = Levels()
_listeners: WeakSet[LevelListener] = WeakSet()
_lock = threading.RLock()


def convert_to_gain(level: int) -> float:
    gain: float = (level / UNITY) ** TAPER_EXPONENT
    return gain


def validate_levels(levels: Sequence[int | None], fade: float) -> tuple[dict[str, int], float]:
    """Returns the levels that are not None, by name, and the fade. `levels` is in the order of `Levels`."""
    given = zip(Levels._fields, levels, strict=True)
    changed = {name: arguments.validate_integer(name, level, 0, UNITY) for name, level in given if level is not None}
    return changed, arguments.validate_number("fade", fade, 0, arguments.MAX_FADE_SECONDS)


def levels() -> Levels:
    """Returns the program-wide levels."""
    return _levels


def set_levels(
    *,
    master: int | None = None,
    music: int | None = None,
    sfx: int | None = None,
    vocals: int | None = None,
    vm_driver: int | None = None,
    fade: float = 0.0,
) -> None:
    """Changes the levels that are given, on every system. A level from 0 to 255 gives the gain (level / 255) ** 1.66.

    Args:
        master: The level of all sound.
        music: The level of `AudioType.MUSIC`.
        sfx: The level of `AudioType.SFX`.
        vocals: The level of `AudioType.VOCALS`.
        vm_driver: The level of hosted drivers.
        fade: The duration of the change in seconds, from 0 to 3,600.

    Raises:
        ArgumentError: A value is out of range. Nothing changes.
    """
    global _levels
    changed, fade = validate_levels((master, music, sfx, vocals, vm_driver), fade)
    with _lock:
        _levels = _levels._replace(**changed)
        for listener in list(_listeners):
            listener.apply_levels(changed, fade)


def add_listener(listener: LevelListener) -> None:
    """Applies the levels to `listener` now and at each change, until it is garbage-collected."""
    with _lock:
        _listeners.add(listener)
        listener.apply_levels(_levels._asdict(), 0.0)
