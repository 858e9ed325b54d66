"""`AudioClip`: transport controls for one sampled sound, modelled on the Xbox dashboard's class of that name."""

__lazy_modules__ = ["chiplane.api.assets.collection", "chiplane.drivers.pcm.clip"]

import os
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.api.assets import library
from chiplane.api.assets.collection import Collection
from chiplane.api.assets.library import AudioId, load_sampled_file
from chiplane.api.enums import AudioType
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, ChiplaneError, FileError
from chiplane.drivers.pcm.clip import get_recording, prepare_sound
from chiplane.drivers.sources import ConsoleSource
from chiplane.mixer.handle import MIN_RAMP_SECONDS

MAX_STATIC_BYTES = 64 << 10  # of encoded samples; a larger sound is streamed
FilePath = str | os.PathLike[str]


class Transport(IntEnum):
    """The transport state of an `AudioClip`.

    Attributes:
        STOP: 0. It has not started, has ended or was stopped.
        PLAY: 1. It is playing.
        PAUSE: 2. It is paused.
    """

    STOP = 0
    PLAY = 1
    PAUSE = 2


class _Fade(NamedTuple):
    start: float
    target: float
    start_frame: int
    end_frame: int

    def get_value(self, frame: int) -> float:
        if frame >= self.end_frame:
            return self.target
        return self.start + (self.target - self.start) * (frame - self.start_frame) / (
            self.end_frame - self.start_frame
        )


def _set_control(voice: Voice, name: str, value: float, fade: float) -> None:
    voice.set(gain=value if name == "gain" else None, pan=value if name == "pan" else None, fade=fade)


@lru_cache(maxsize=1024)
def _load_shared_sound(
    path: Path, file_version: object, track: int | None, type: AudioType, remove_voice: bool
) -> AudioId:
    """Loads a sound, cached so that AudioClips of one file share it until `file_version` changes."""
    sound = load_sampled_file(path)
    if track is not None and sound.format != "cue":
        raise FileError(f"{path}: is not a cue sheet")
    selected_track = sound.first_track if track is None else track
    is_static = get_recording(sound, selected_track, {}).size_bytes <= MAX_STATIC_BYTES
    options = {"stream_above": inf if is_static else 0, "remove_voice": remove_voice}
    sound = replace(prepare_sound(sound, selected_track, options), first_track=selected_track)
    return library.create_unlisted_sound(sound, type, path.stem, {})


class AudioClip:
    """One sampled sound with play, pause and stop controls.

    Every parameter except `audio` is also an attribute that can be set at any time. Setting an invalid value raises
    the same errors as the constructor, and changes nothing.

    Args:
        audio: The system to play on.
        url: A file's path, `st:<song id>` in `collection`, or `cd:<track>` on `disc`. Setting it stops playback. The
            default is no sound. A sound with over 64 KiB of encoded samples is streamed.
        type: "music" (the default), "sfx" or "vocals". A change applies when `url` is next set.
        volume: A linear gain, 0 to 16. The default is 1.
        attenuation: An additional attenuation, 0 (the default) to 100 dB.
        pan: -1 (left) to 1 (right). The default is 0.
        frequency: The playback sample rate in Hz, from 1/16 to 16 times the file's. The default, 0, is the file's.
        fade: The duration of a change of volume, attenuation or pan, 0 (the default) to 3,600 seconds. A
            change that is made before `play` fades too.
        loop: False (the default) to play once, True to loop until stopped, or the total play count.
        remove_voice: Whether to cancel the centre of a stereo sound. The default is False.
        pause_on_moving: Whether to pause while `advance` is called with `moving=True`. The default is False.
        on_progress: Called with `progress` by each `advance` during playback, and once more after the end.
        collection: The collection for `st:` URLs. The default is the user's.
        disc: The cue sheet for `cd:` URLs.

    Raises:
        ArgumentError: A value is invalid, or the song does not exist.
        FileError: The file is unreadable or not sampled sound, or has no such audio track.

    Attributes:
        voice: The most recently started voice, or None before `play` and after `stop`.
    """

    _sound: AudioId | None

    def __init__(
        self,
        audio: AudioSystem,
        url: FilePath = "",
        *,
        type: AudioType | str = AudioType.MUSIC,
        volume: float = 1.0,
        attenuation: float = 0.0,
        pan: float = 0.0,
        frequency: float = 0.0,
        fade: float = 0.0,
        loop: bool | int = False,
        remove_voice: bool = False,
        pause_on_moving: bool = False,
        on_progress: Callable[[float], object] | None = None,
        collection: Collection | None = None,
        disc: FilePath | None = None,
    ) -> None:
        self.voice: Voice | None = None
        self._audio, self._sound = audio, None
        self._fades: dict[str, _Fade] = {}  # of "gain" and "pan", which go on while no voice plays
        self._is_paused = self._is_moving = self._is_reporting_progress = False
        self.type, self.collection, self.disc, self.on_progress = type, collection, disc, on_progress
        self.volume, self.attenuation, self.pan, self.frequency = volume, attenuation, pan, frequency
        self.fade, self.loop, self.remove_voice, self.pause_on_moving = fade, loop, remove_voice, pause_on_moving
        self.url = url

    def __setattr__(self, name: str, value: Any) -> None:
        """Validates and applies a value before storing it, so that an invalid one changes nothing."""
        if name in _VALIDATORS:
            value = _VALIDATORS[name](value)
        voice = self.voice if name in (*_VALIDATORS, "url") and self.playing else None
        if name == "url":
            sound = self._load_url(value, self.remove_voice)
            self.stop()
            self._sound = sound
        elif name == "remove_voice" and hasattr(self, "url") and value != self.remove_voice:
            self._sound = self._load_url(self.url, value)
            if voice:
                self._start_voice(voice.position)
                voice.stop()
        elif name in ("volume", "attenuation") and hasattr(self, "url"):
            gain = _compute_gain(**{"volume": self.volume, "attenuation": self.attenuation, name: value})
            self._start_fade("gain", _compute_gain(self.volume, self.attenuation), gain)
        elif name == "pan" and hasattr(self, "url"):
            self._start_fade("pan", self.pan, value)
        elif voice and name == "frequency":
            voice.rate = self._compute_rate(value)
        elif voice and name == "loop":
            voice.loop = value
        super().__setattr__(name, value)

    def play(self) -> None:
        """Starts from the beginning, or resumes after a pause. It has no effect during playback.

        Raises:
            ArgumentError: `url` is empty, or `frequency` is out of range for the file.
        """
        self._is_paused = False
        if self.playing:
            self._apply_pause_state()
        else:
            self._start_voice(0.0)

    def pause(self) -> None:
        """Pauses playback. It has no effect when stopped."""
        self._is_paused = self.playing
        self._apply_pause_state()

    def play_or_pause(self) -> None:
        """Calls `pause` if `transport` is PLAY, and `play` otherwise."""
        (self.pause if self.transport is Transport.PLAY else self.play)()

    def stop(self) -> None:
        """Stops playback. The next `play` starts from the beginning."""
        if self.voice:
            self.voice.stop()
        self.voice, self._is_paused, self._is_reporting_progress = None, False, False

    def advance(self, moving: bool = False) -> None:
        """Applies `pause_on_moving` and calls `on_progress`. Call it once per video frame.

        Args:
            moving: Whether the scene is moving. The default is False.
        """
        self._is_moving = moving
        self._apply_pause_state()
        if self._is_reporting_progress and not self._is_paused:
            self._is_reporting_progress = self.playing
            if self.on_progress:
                self.on_progress(self.progress)

    @property
    def playing(self) -> bool:
        """Whether it has started and not yet ended or stopped. It stays True during a pause."""
        return bool(self.voice and self.voice.playing)

    @property
    def transport(self) -> Transport:
        """The transport state. Setting it to 0, 1 or 2 calls `stop`, `play` or `pause`."""
        return Transport.STOP if not self.playing else Transport.PAUSE if self._is_paused else Transport.PLAY

    @transport.setter
    def transport(self, mode: int) -> None:
        (self.stop, self.play, self.pause)[arguments.validate_integer("transport", mode, 0, 2)]()

    @property
    def error(self) -> ChiplaneError | None:
        """The error that ended the current voice, or None."""
        return self.voice.error if self.voice else None

    @property
    def length(self) -> float:
        """The duration in seconds, or 0 if `url` is empty."""
        return (self._sound and self._sound.length) or 0.0

    @property
    def position(self) -> float:
        """The playback position in seconds, or 0 if there is no voice."""
        return self.voice.position if self.voice else 0.0

    @property
    def progress(self) -> float:
        """The position as a fraction of the length, 0 to 1."""
        return self.position / self.length if self.voice else 0.0

    @property
    def minutes(self) -> int:
        """The whole minutes of the position."""
        return int(self.position) // 60

    @property
    def seconds(self) -> int:
        """The whole seconds of the position after `minutes`, 0 to 59."""
        return int(self.position) % 60

    def _load_url(self, url: FilePath, remove_voice: bool) -> AudioId | None:
        if not isinstance(url, str | os.PathLike) or "\0" in os.fspath(url):
            raise ArgumentError(f"url must be a path, st:<id> or cd:<track>, not {url!r}")
        if not url:
            return None
        track = None
        if isinstance(url, str) and url[:3].lower() in ("st:", "cd:"):
            if not (url[3:].isdecimal() and len(url) < 20):
                raise ArgumentError(f"{url!r} needs a number after the colon")
            number = int(url[3:])
            if url[:3].lower() == "st:":
                url = (self.collection or Collection()).song(number).path
            elif self.disc is None:
                raise ArgumentError(f"{url} needs disc=, a cue sheet")
            else:
                url, track = self.disc, number
        try:
            status = os.stat(url)
        except OSError as error:
            raise FileError(f"{url}: {error.strerror}") from None
        file_version = status.st_ino, status.st_size, status.st_mtime_ns
        return _load_shared_sound(Path(url).absolute(), file_version, track, AudioType(self.type), remove_voice)

    def _compute_rate(self, frequency: float) -> float:
        if not frequency or self._sound is None or isinstance(self._sound.source, ConsoleSource):
            return 1.0
        sample_rate = self._sound.source.layout.rate
        low, high = arguments.MIN_RATE * sample_rate, arguments.MAX_RATE * sample_rate
        return arguments.validate_number("frequency", frequency, low, high) / sample_rate

    def _start_fade(self, name: str, previous_target: float, target: float) -> None:
        """Fades "gain" or "pan". A voice that starts before the fade has ended continues it."""
        frame = self._audio.frame
        start = self._fades[name].get_value(frame) if name in self._fades else previous_target
        if self.voice:
            _set_control(self.voice, name, target, self.fade)
        self._fades[name] = _Fade(start, target, frame, frame + round(self.fade * self._audio.rate))

    def _start_voice(self, position: float) -> None:
        if self._sound is None:
            raise ArgumentError("cannot play an AudioClip whose url is empty")
        targets, frame = {"gain": _compute_gain(self.volume, self.attenuation), "pan": self.pan}, self._audio.frame
        fades = {name: fade for name, fade in self._fades.items() if frame < fade.end_frame}
        values = targets | {name: fade.get_value(frame) for name, fade in fades.items()}
        self.voice = self._audio.play(
            self._sound,
            gain=values["gain"],
            pan=values["pan"],
            rate=self._compute_rate(self.frequency),
            loop=self.loop,
            position=position,
            fade=MIN_RAMP_SECONDS if position else 0.0,  # avoids a click
        )
        for name, fade in fades.items():
            _set_control(self.voice, name, fade.target, (fade.end_frame - frame) / self._audio.rate)
        self._is_reporting_progress = True
        self._apply_pause_state()

    def _apply_pause_state(self) -> None:
        should_pause = self._is_paused or (self._is_moving and self.pause_on_moving)
        if self.voice and self.voice.paused != should_pause:
            (self.voice.pause if should_pause else self.voice.resume)()


def _compute_gain(volume: float, attenuation: float) -> float:
    return volume * 10 ** (-attenuation / 20)


_VALIDATORS: dict[str, Callable[[Any], Any]] = {
    "type": lambda value: arguments.validate_enum("type", value, AudioType),
    "volume": lambda value: arguments.validate_number("volume", value, 0, arguments.MAX_GAIN),
    "attenuation": lambda value: arguments.validate_number("attenuation", value, 0, 100),
    "pan": arguments.validate_pan,
    "frequency": lambda value: arguments.validate_number("frequency", value, 0, 16e6),
    "fade": lambda value: arguments.validate_number("fade", value, 0, arguments.MAX_FADE_SECONDS),
    "loop": arguments.validate_loop,
    "remove_voice": bool,
    "pause_on_moving": bool,
}
