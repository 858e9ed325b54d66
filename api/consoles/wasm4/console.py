"""The handle for one WASM-4 machine, and the hard mute for all the WASM-4 machines of a system."""

import os
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from chiplane.api.assets import library
from chiplane.api.assets.library import AudioId
from chiplane.api.consoles.wasm4.outputs import MidiPort
from chiplane.api.consoles.wasm4.profiles import PROFILES, ProfileSelector, Status
from chiplane.api.enums import AudioType
from chiplane.api.playback.gain_watcher import GainWatcher
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, FileError
from chiplane.base.files import check_outputs
from chiplane.drivers.format import Sound
from chiplane.drivers.wasm4 import TRACE, controls, words

_WORD_NAMES = ("frequency", "duration", "volume", "flags")
_EMPTY_TRACE = Sound(TRACE.name, bytes(4))  # A trace with no calls and no end.
_muted_systems: WeakSet[AudioSystem] = WeakSet()


def set_sound(audio: AudioSystem, on: bool) -> None:
    """Switches the hard mute for all current and future WASM-4 machines of a system.

    Args:
        audio: The system.
        on: False clears the chip channels over 128 frames and discards later tones; cartridges keep running. After
            True, each machine is silent until its next tone.
    """
    audio.broadcast(TRACE.console, "sound", bool(on))
    (_muted_systems.discard if on else _muted_systems.add)(audio)


def sound_is_on(audio: AudioSystem) -> bool:
    """Reads the hard mute.

    Args:
        audio: The system.

    Returns:
        The value that was last passed to `set_sound` for `audio`; True initially.
    """
    return audio not in _muted_systems


class Console:
    """A WASM-4 console that plays on a system. The constructor starts its voice.

    As a context manager, it calls `close` on exit.

    Args:
        audio: The system.
        sound: A registered WASM-4 cartridge or trace. By default the console is resident, so that `audio.stop()` does
            not end it, and plays only what `tone` sends.
        profile: The preferred output profile: "stream", "wav", "midi", "tones" or "silence". The default is the
            sound's `profile` option, or "stream". If its output is unavailable, the console uses the next available
            profile in that order and issues a RuntimeWarning; see `status`.
        midi_file: The path at which the profile "midi" writes a Standard MIDI File when the voice ends. A write error
            preserves an existing file and is stored in `voice.error`.
        midi_port: The name of a MIDI port, or an open mido output, for the profile "midi".
        beep: A function that the profile "tones" calls as `beep(hz, seconds, level)` instead of using the sink.
            `level` is from 0 to 1.
        timings: Whether to fill the attribute `timings`.
        **play_options: Further keywords of `AudioSystem.play`, such as `gain`.

    Attributes:
        voice: The `Voice`, which controls gain and pausing and reports errors.
        timings: The durations in seconds of the stages "open", "start", "synthesise", "stop" and "close", each added
            when it is reached. It is empty unless `timings=True` was passed.

    Raises:
        ArgumentError: An argument is invalid, or `sound` is not a WASM-4 sound.
        FileError: `midi_file` is the file of a registered sound.
    """

    def __init__(
        self,
        audio: AudioSystem,
        sound: AudioId | None = None,
        *,
        profile: str | None = None,
        midi_file: str | os.PathLike[str] | None = None,
        midi_port: str | MidiPort | None = None,
        beep: Callable[[float, float, float], object] | None = None,
        timings: bool = False,
        **play_options: Any,
    ) -> None:
        start_time = time.perf_counter()
        if sound is not None and getattr(sound, "console", None) != TRACE.console:
            raise ArgumentError(f"{sound!r} is not a registered WASM-4 cart or trace")
        if sound is not None:
            library.check_registered(sound)
        if beep is not None and not callable(beep):
            raise ArgumentError(f"beep must be a function, not {beep!r}")
        if not (midi_port is None or isinstance(midi_port, str) or hasattr(midi_port, "send")):
            raise ArgumentError(f"midi_port must be a port's name or a mido output, not {midi_port!r}")
        if not (midi_file is None or isinstance(midi_file, str | os.PathLike)):
            raise ArgumentError(f"midi_file must be a path, not {midi_file!r}")
        options = sound.options if sound else {}
        preferred = options.get("profile", PROFILES[0]) if profile is None else profile
        words.get_choice_index("profile", preferred, PROFILES)
        path = None if midi_file is None else Path(midi_file)
        if path:
            check_outputs([path], library.get_inputs())

        self._audio, self._is_timed = audio, bool(timings)
        self._open_time, self._stop_time = start_time, 0.0
        self._on_event = play_options.pop("on_event", None)
        self.timings: dict[str, float] = {}
        self._selector = ProfileSelector(preferred, audio.stats().sink_problem, path, midi_port, beep)
        output = self._selector.output
        options = {**options, "profile": self._selector.machine_profile, "timing": self._is_timed}
        if output or self._on_event:
            options["trace"] = True
        if output and sound and sound.type is AudioType.SFX:
            play_options.setdefault(
                "silence", arguments.MAX_FADE_SECONDS
            )  # Otherwise the silence timeout would end it.
        variant = (
            library.add_sound(sound.sound, sound.type, sound.name, options=options)
            if sound
            else library.add_sound(_EMPTY_TRACE, "music", TRACE.console, options=options)
        )
        self._gain_watcher: GainWatcher | None = None
        self._start_lock = threading.RLock()  # Live, the first tone may arrive before `play` has returned.
        try:
            listener = self._handle_event if output or self._on_event or self._is_timed else None
            with self._start_lock:
                self.voice = audio.play(variant, **{"resident": sound is None, **play_options}, on_event=listener)
                if output and output.is_audible:
                    self._gain_watcher = GainWatcher(self.voice._state, output.set_gain)  # noqa: SLF001
        except BaseException as error:
            if output:
                output.abort(error)
            raise
        finally:
            library.unregister(variant)  # The variant belongs to this voice, and must not be saved in a bank.
        self._record_timing("open", start_time)
        self.voice.on_end(self._handle_end)
        if reason := self.status.reason:
            warnings.warn(f"WASM-4 plays as {self.status.active}: {reason}", RuntimeWarning, stacklevel=2)

    @property
    def status(self) -> Status:
        """The preferred profile, the active profile and the reason for any difference."""
        return self._selector.get_status(self._audio.stats().sink_problem)

    def tone(self, *packed: int, at: int | None = None, **keywords: Any) -> None:
        """Plays a tone that is given either as four packed words or as keywords. It does nothing during the hard mute.

        Args:
            *packed: `frequency, duration, volume, flags`, as the 32-bit integers that a cartridge passes to `tone`.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.
            **keywords: A description of the tone, with exactly one of `hz` and `note`.

        Keyword Args:
            hz (float): The frequency, from 0 to 65535 Hz.
            note (float | str): A MIDI note from 0 to 255, whose fraction is a pitch bend, or a name such as "F#3".
            slide_to (float | str): The final pitch, in the same unit as the initial one. By default there is no slide.
            attack (int): The attack time in sixtieths of a second, from 0 (the default) to 255.
            decay (int): The decay time, with the same unit, range and default.
            sustain (int): The sustain time, with the same unit, range and default.
            release (int): The release time, with the same unit, range and default.
            volume (int): The sustain level in percent, from 0 to 100 (the default).
            peak (int): The level at the end of the attack in percent, from 1 to 100. The default is `volume`.
            channel (str): "pulse1" (the default), "pulse2", "triangle" or "noise".
            duty (float): The duty cycle of a pulse: 0.125 (the default), 0.25 or 0.5.
            pan (str): "center" (the default), "left" or "right".

        Raises:
            ArgumentError: An argument is unknown or out of range, or both forms are used.
        """
        if self._audio in _muted_systems:
            return
        for name in keywords.keys() - words.TONE_KEYWORDS:
            raise ArgumentError(f"tone has no keyword {name!r}; {arguments.suggest_name(name, words.TONE_KEYWORDS)}")
        if len(packed) != (0 if keywords else len(_WORD_NAMES)):
            raise ArgumentError(f"tone takes either the four words {', '.join(_WORD_NAMES)}, or keywords")
        self.voice.send(
            "tone",
            *(words.pack_tone(**keywords) if keywords else map(words.validate_word, _WORD_NAMES, packed, strict=True)),
            at=at,
        )

    def press(
        self, buttons: str, *, player: int = 1, seconds: float | None = controls.HOLD_SECONDS, at: int | None = None
    ) -> None:
        """Presses gamepad buttons. At least one update of the cartridge sees the press, however short it is.

        Args:
            buttons: One or more of "x", "z", "left", "right", "up" and "down", joined with "+".
            player: The gamepad, from 1 to 4.
            seconds: The duration of the press, from 0 to 86,400. None holds the buttons until `release`.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: An argument is unknown or out of range.
        """
        self._send_press(controls.parse_gamepad_buttons(buttons, player), seconds, at)

    def release(self, buttons: str, *, player: int = 1, at: int | None = None) -> None:
        """Releases gamepad buttons.

        Args:
            buttons: The button names, as for `press`.
            player: The gamepad, from 1 to 4.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: An argument is unknown or out of range.
        """
        self.voice.send("release", *controls.parse_gamepad_buttons(buttons, player), at=at)

    def point(self, x: int, y: int, *, at: int | None = None) -> None:
        """Moves the mouse. The screen is 160 by 160 pixels, with the origin at the top left.

        Args:
            x: The horizontal position in pixels, from -32768 to 32767.
            y: The vertical position in pixels, from -32768 to 32767.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: An argument is unknown or out of range.
        """
        self.voice.send("point", *controls.validate_position(x, y), at=at)

    def click(
        self, buttons: str = "left", *, seconds: float | None = controls.HOLD_SECONDS, at: int | None = None
    ) -> None:
        """Presses mouse buttons.

        Args:
            buttons: One or more of "left", "right" and "middle", joined with "+".
            seconds: The duration of the press, from 0 to 86,400. None holds the buttons until `unclick`.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: An argument is unknown or out of range.
        """
        self._send_press(controls.parse_mouse_buttons(buttons), seconds, at)

    def unclick(self, buttons: str = "left", *, at: int | None = None) -> None:
        """Releases mouse buttons.

        Args:
            buttons: The button names, as for `click`.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: An argument is unknown or out of range.
        """
        self.voice.send("release", *controls.parse_mouse_buttons(buttons), at=at)

    def _send_press(self, buttons: tuple[int, int], seconds: float | None, at: int | None) -> None:
        duration = (
            ()
            if seconds is None
            else (arguments.validate_number("seconds", seconds, 0, arguments.MAX_POSITION_SECONDS),)
        )
        self.voice.send("press", *buttons, *duration, at=at)

    def close(self) -> None:
        """Stops the voice.

        The MIDI output closes when the voice has ended. On an offline system, that happens during the next `render` or
        when the system closes.
        """
        self._stop_time = self._stop_time or time.perf_counter()
        self.voice.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _record_timing(self, stage: str, start_time: float) -> None:
        if self._is_timed:
            self.timings.setdefault(stage, time.perf_counter() - start_time)

    def _handle_event(self, frame: int, name: str, *args: Any) -> None:
        if name == "synthesised":
            self._record_timing("start", self._open_time)
            self.timings["synthesise"] = self.timings.get("synthesise", 0) + args[0] / 1e9
            return
        if self._selector.output and name == "tone":
            with self._start_lock:
                if self._gain_watcher:
                    self._gain_watcher.update_gain()
            self._selector.output.start_tone(frame / self._audio.rate, *args)
        elif self._selector.output and name == "rest":
            self._selector.output.stop_tone(frame / self._audio.rate, *args)
        if self._on_event:
            self._on_event(frame, name, *args)

    def _handle_end(self, voice: Voice) -> None:
        if self._stop_time:
            self._record_timing("stop", self._stop_time)
        start_time = time.perf_counter()
        if self._gain_watcher:
            self._gain_watcher.close()
        if self._selector.output:
            try:
                self._selector.output.close(voice.position)
            except FileError as error:
                voice.error = error  # On a live system, the exception does not reach the caller.
                raise
        self._record_timing("close", start_time)
