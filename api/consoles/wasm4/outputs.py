"""Outputs that receive tones instead of samples: a MIDI file, a MIDI port or a beep function.

A constructor raises ChiplaneError if its output cannot be opened.
"""

__lazy_modules__ = ["chiplane.drivers.wasm4.midi", "mido"]

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import mido

from chiplane.base.errors import DeviceError
from chiplane.base.files import atomic_write
from chiplane.drivers.wasm4.midi import MidiGain, MidiTranslator
from chiplane.drivers.wasm4.tone import get_tone_fields
from chiplane.drivers.wasm4.words import UPDATES_PER_SECOND

TICKS_PER_BEAT = 480
TICKS_PER_SECOND = 2 * TICKS_PER_BEAT  # At MIDI's default tempo of 120 beats per minute.


class MidiPort(Protocol):
    """An open MIDI output, such as the result of `mido.open_output`."""

    def send(self, message: mido.Message, /) -> object: ...


class ToneOutput:
    """Receives a machine's tone events. `seconds` is the time since the start of the sound."""

    is_audible = True  # Whether it plays the tones, so that the voice's gain and pauses apply to it.

    def set_gain(self, gain: float) -> None:
        pass

    def start_tone(self, seconds: float, *words: int) -> None:
        pass

    def stop_tone(self, seconds: float, channel: int) -> None:
        pass

    def close(self, seconds: float) -> None:
        pass

    def abort(self, error: BaseException) -> None:
        pass


class BeepOutput(ToneOutput):
    def __init__(self, beep: Callable[[float, float, float], object]) -> None:
        self._beep, self._gain = beep, 1.0

    def set_gain(self, gain: float) -> None:
        self._gain = gain

    def start_tone(self, seconds: float, *words: int) -> None:
        tone = get_tone_fields(*words)
        if tone["hz"] and (level := min(1, self._gain * tone["max_level"] / 100)):
            self._beep(tone["hz"], tone["length_updates"] / UPDATES_PER_SECOND, level)


class MidiOutput(ToneOutput):
    """Writes to a file, a port or both. The file appears on `close`. A port that the caller opened stays open."""

    def __init__(self, path: Path | None, port: str | MidiPort | None) -> None:
        with ExitStack() as resources:
            self._port: MidiPort | None
            if isinstance(port, str):
                try:
                    self._port = resources.enter_context(mido.open_output(port))
                except ImportError:
                    raise DeviceError("MIDI ports need the package python-rtmidi") from None
                except Exception as error:  # Each mido backend has its own exception types.
                    raise DeviceError(f"cannot open the MIDI port {port!r}: {error}") from None
            else:
                self._port = port
            self._file = path and resources.enter_context(resources.enter_context(atomic_write(path)).open("wb"))
            self._resources = resources.pop_all()
        self._midi_file = mido.MidiFile(type=0, ticks_per_beat=TICKS_PER_BEAT, tracks=[mido.MidiTrack()])
        self._tick = 0
        self._translator, self._port_gain = MidiTranslator(), MidiGain()
        self.is_audible = self._port is not None
        self._send_messages(0, self._translator.select_programs())

    def set_gain(self, gain: float) -> None:
        if self._port is not None:
            for message in self._port_gain.set_gain(gain):
                self._port.send(message)

    def start_tone(self, seconds: float, *words: int) -> None:
        self._send_messages(seconds, self._translator.start_note(*words))

    def stop_tone(self, seconds: float, channel: int) -> None:
        self._send_messages(seconds, self._translator.stop_note(channel))

    def close(self, seconds: float) -> None:
        with self._resources:
            self._send_messages(seconds, self._translator.stop_all_notes())
            self.set_gain(1)  # The synthesiser's next user expects full expression.
            if self._file:
                self._midi_file.save(file=self._file)

    def abort(self, error: BaseException) -> None:
        self._resources.__exit__(type(error), error, None)

    def _send_messages(self, seconds: float, messages: Iterable[mido.Message]) -> None:
        tick = max(self._tick, round(seconds * TICKS_PER_SECOND))
        for message in messages:
            if self._port is not None:
                for filtered in self._port_gain.filter_message(message):
                    self._port.send(filtered)
            if self._file:
                self._midi_file.tracks[0].append(message.copy(time=tick - self._tick))
            self._tick = tick
