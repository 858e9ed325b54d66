"""Resolves a sound's chip channels, which are identified by name or by number from 1."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from chiplane.api.assets.library import AudioId
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError
from chiplane.drivers import registry
from chiplane.drivers.looping import create_machine
from chiplane.drivers.sources import ConsoleSource

_machine_channels: WeakKeyDictionary[AudioId, tuple[str, ...]] = WeakKeyDictionary()


def get_channel_names(sound: AudioId) -> tuple[str, ...]:
    """Returns the names in mask bit order. It creates a machine only for a format that does not declare them."""
    if (names := registry.get_format(sound.sound.format).channels) is not None:
        return names
    if not isinstance(sound.source, ConsoleSource):
        return ()
    if sound not in _machine_channels:
        machine = create_machine(sound.sound.format, sound.sound.data, 48_000, sound.track, sound.options)
        _machine_channels[sound] = machine.channels
    return _machine_channels[sound]


def get_stem_names(sound: AudioId) -> tuple[str, ...]:
    """Returns the names of the signals that sum to the sound, which by default are its channels."""
    return registry.get_format(sound.sound.format).stems or get_channel_names(sound)


def get_channel_mask(sound: AudioId, channels: Iterable[str | int]) -> int:
    """Returns a mask with one bit set for each of `channels`. Names ignore case and spaces."""
    names, mask = get_channel_names(sound), 0
    keys = [name.lower().replace(" ", "") for name in names]
    for channel in channels:
        key = str(channel).lower().replace(" ", "")
        if not names:
            raise ArgumentError(f"{sound.name} has no chip channels")
        if key.isdecimal() and 1 <= int(key) <= len(names):
            mask |= 1 << int(key) - 1
        elif key in keys:
            mask |= 1 << keys.index(key)
        else:
            hint = f"they are 1 to {len(names)}" if key.isdecimal() else arguments.suggest_name(channel, names)
            raise ArgumentError(f"{sound.name} has no channel {channel!r}; {hint}")
    return mask


def get_muted_channels(sound: AudioId, mute: Iterable[str | int], solo: Iterable[str | int]) -> list[str]:
    """Returns the names of the channels that are in `mute`, or that a non-empty `solo` excludes."""
    mask = get_channel_mask(sound, mute) | ~(get_channel_mask(sound, solo) or -1)
    return [name for bit, name in enumerate(get_channel_names(sound)) if mask >> bit & 1] if mask else []
