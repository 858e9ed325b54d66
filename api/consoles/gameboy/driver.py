"""Registers sound drivers, and starts them on audio systems."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from chiplane.api.assets import library
from chiplane.api.consoles.gameboy.binding import Action, Address, Image
from chiplane.api.consoles.gameboy.declaration import Declaration
from chiplane.api.consoles.gameboy.hosted import DriverHost, HostedDriver
from chiplane.api.consoles.gameboy.layout import validate_images
from chiplane.api.consoles.gameboy.linker import LinkedDriver
from chiplane.api.enums import AssetPolicy, AudioType
from chiplane.api.playback.controls import Group
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError


class Driver:
    """A sound driver that `register_driver` has validated. Pass it to `AudioSystem.host` to run it.

    Attributes:
        name: The name used in error messages.
        sound: The driver's entry in the sound library.
        linked: Its resolved addresses and ROM, for chiplane's own use.
    """

    def __init__(self, linked: LinkedDriver) -> None:
        self.name, self.linked = linked.name, linked
        self.sound = library.add_sound(linked.sound, "music", self.name, options=linked.declaration.options)
        # Keyed by the id of the system. A handle references its system, so only a weak value lets both be collected.
        # While the driver runs, its voice's event callback keeps the handle alive.
        self._handles: WeakValueDictionary[int, HostedDriver] = WeakValueDictionary()

    def __repr__(self) -> str:
        return f"<Driver {self.name!r}>"

    def start_on(
        self, audio: DriverHost, *, gain: float, pan: float, group: Group | str | None, at: int | None, trace: bool
    ) -> HostedDriver:
        """Implements `AudioSystem.host`, which holds the system's lock during this call.

        Args:
            audio: The system to run the driver on.
            gain: The voice's linear gain, from 0 to 16.
            pan: The voice's position, from -1 (left) to 1 (right).
            group: The voice's group or its name, or None.
            at: The frame of the system's clock at which to start, or None for now.
            trace: Whether to record register writes in `HostedDriver.trace`.

        Returns:
            The handle of the running driver.

        Raises:
            ArgumentError: The driver is already running on `audio`, or an argument is out of range.
            FileError: An image with the policy "load_from_path" cannot be read or assembled.
        """
        previous = self._handles.get(id(audio))
        if previous and previous.is_open:
            raise ArgumentError(f"{self.name} is already hosted on this system")
        linked, sound = self.linked.reload_images(), self.sound
        if linked.sound != sound.sound:  # The library keeps one entry for the driver, however often a file is edited.
            sound = library.create_unlisted_sound(linked.sound, sound.type, self.name, sound.options)
        handle = HostedDriver(audio, linked, sound, gain=gain, pan=pan, group=group, at=at, trace=trace)
        self._handles[id(audio)] = handle
        return handle


def _normalize_image(image: Image) -> Image:
    """Returns a copy of `image` that does not depend on the caller's buffer or on the working directory."""
    if isinstance(image.source, bytes | bytearray | memoryview):
        if image.policy is not None:
            raise ArgumentError("an image of bytes has no policy")
        return replace(image, source=bytes(image.source))
    if not isinstance(image.source, str | os.PathLike):
        raise ArgumentError(f"an image's source must be bytes or a path, not {image.source!r}")
    policy = arguments.validate_enum("policy", image.policy or AssetPolicy.EMBED, AssetPolicy)
    return replace(image, source=Path(image.source).absolute(), policy=policy)


def register_driver(
    images: Sequence[Image],
    *,
    tick: Address,
    play: Action | Mapping[str, Action] | Mapping[AudioType, Action],
    init: Action | None = None,
    stop: Action | None = None,
    slots: type | None = None,
    symbols: str | os.PathLike[str] | None = None,
    mapper: str | None = None,
    stack: Address = 0xFFFE,
    stealing: bool = True,
    model: str | None = None,
    name: str = "the driver",
) -> Driver:
    """Validates a Game Boy sound driver and adds it to the sound library.

    Args:
        images: The code and data in ROM. They must not overlap.
        tick: The address or symbol of the routine to call at each vblank (59.7275 Hz).
        play: The action that starts a song, or a mapping to actions from "music" (required), "sfx" and "vocals".
        init: The action to run when the driver is hosted, and on `HostedDriver.restart`.
        stop: The action to run on `HostedDriver.stop`.
        slots: A dataclass whose fields are all declared with `slot`.
        symbols: The path of an RGBDS .sym file.
        mapper: "mbc3" for a ROM larger than 32 KiB, up to 128 banks. By default there is no mapper.
        stack: The stack pointer at the start of each call. The default is $FFFE.
        stealing: With False, each audio type in `play` runs on its own console, so an effect cannot take a channel from
            the music. The default is True.
        model: "cgb" or "dmg". The default is a CGB with the DMG's high-pass filter.
        name: The driver's name in error messages.

    Returns:
        A driver for `AudioSystem.host`.

    Raises:
        ArgumentError: An image is empty, overlaps another or does not fit; an entry is outside every image; a symbol is
            undefined; `play` has no "music" action; or another argument is invalid.
        FileError: A file cannot be read, or its source or symbols have an error.
        LimitError: A file is larger than 4 MiB.
    """
    declared_actions = play if isinstance(play, Mapping) else {AudioType.MUSIC: play}
    actions = {
        arguments.validate_enum("a lane", audio_type, AudioType): action
        for audio_type, action in declared_actions.items()
    }
    if AudioType.MUSIC not in actions:
        raise ArgumentError("play must declare the music lane")
    if mapper is not None and str(mapper).lower() != "mbc3":
        raise ArgumentError(f'mapper must be "mbc3" or omitted, not {mapper!r}')
    if not isinstance(symbols, str | os.PathLike | None):
        raise ArgumentError(f"symbols must be a .sym file's path, not {symbols!r}")
    declaration = Declaration(
        images=[_normalize_image(image) for image in validate_images(images)],
        tick=tick,
        init=init,
        play={audio_type: actions[audio_type] for audio_type in AudioType if audio_type in actions},
        stop=stop,
        slots=slots,
        symbols=None if symbols is None else Path(symbols).absolute(),
        is_banked=mapper is not None,
        stack=stack,
        name=name,
        options={"stealing": stealing} if model is None else {"model": model, "stealing": stealing},
    )
    return Driver(LinkedDriver(declaration))
