"""Connects Ponésound's host API to a voice of an audio system."""

import os
from typing import Any, Self

from chiplane.api.assets import library
from chiplane.api.playback.controls import Group
from chiplane.api.playback.system import AudioSystem
from chiplane.base.errors import ArgumentError, ClosedError
from chiplane.drivers import registry
from chiplane.drivers.saturn.ponesound import BUILT_IN_DRIVER
from chiplane.drivers.saturn.ponesound.host import Host


class Ponesound(Host):
    """A resident Saturn that runs Ponésound until it is closed. It is a context manager.

    Each call returns immediately and takes effect on the next vblank. After `close`, calls raise ClosedError. After the
    machine has failed, calls raise its error.

    Args:
        audio: The audio system on which it plays.
        driver: The path or bytes of an sdrv.bin to run on the 68000. The default is the built-in driver.
        video: "ntsc" (59.826 vblanks per second) or "pal" (49.92).
        adx_rate: The master frequency of the original driver's ADX coefficients: 7680, 11,520, 15,360 or 23,040 Hz for
            NTSC, and 6400, 9600, 12,800 or 19,200 Hz for PAL. The default is the highest for `video`.
        strict: Whether to reject calls that would fail or sound wrong on a console.
        group: The group of its voice, or that group's name.

    Attributes:
        voice: The voice of the whole machine, which controls its gain, pan and pause.
        video: The video standard, in lower case.
        adx_rate: The master frequency, in Hz.
        strict: The value of the `strict` argument.

    Raises:
        ArgumentError: `video` or `adx_rate` is invalid.
        FileError: `driver` is unreadable, or does not boot within 10 emulated seconds.
    """

    def __init__(
        self,
        audio: AudioSystem,
        driver: str | os.PathLike[str] | bytes | None = None,
        *,
        video: str = "ntsc",
        adx_rate: int | None = None,
        strict: bool = False,
        group: Group | str | None = None,
    ) -> None:
        super().__init__(self._send_command, is_built_in=driver is None, video=video, adx_rate=adx_rate, strict=strict)
        options: dict[str, Any] = {"video": self.video, "adx_rate": self.adx_rate, "strict": self.strict}
        if isinstance(driver, str | os.PathLike):
            program = registry.load_path(driver, "ponesound")
        elif isinstance(driver, bytes | bytearray | memoryview | None):
            program = registry.load_bytes(BUILT_IN_DRIVER if driver is None else bytes(driver), "ponesound")
        else:
            raise ArgumentError(f"driver must be a path or bytes, not {driver!r}")
        sound = library.create_unlisted_sound(program, "music", "Ponésound", options)  # so that no bank stores sdrv.bin
        self.voice = audio.play(sound, resident=True, group=group)
        self._is_closed = False
        if self.voice.error:
            raise self.voice.error

    def _send_command(self, name: str, *args: object) -> None:
        if self._is_closed or not self.voice.playing:
            raise self.voice.error or ClosedError("this Ponésound has been closed")
        self.voice.send(name, *args)

    def close(self) -> None:
        """Stops the machine and all of its sounds. Calling it again does nothing."""
        self._is_closed = True
        self.voice.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
