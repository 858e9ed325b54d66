"""Converts tones to General MIDI. A note has the tone's initial pitch, peak level and pan, but no slide or envelope."""

from collections.abc import Iterator
from math import log2, sqrt

from mido import Message

from chiplane.drivers.wasm4.tone import get_tone_fields

MIDI_CHANNELS = (0, 1, 2, 9)  # The last one is the percussion channel.
PROGRAMS = (80, 80, 79)  # Square lead for both pulses, and ocarina.
PAN_CONTROLLER = 10  # The controller number.
EXPRESSION_CONTROLLER = 11
FULL_EXPRESSION = 127  # The value of that controller after a reset.
PAN_VALUES = (64, 0, 127)
BEND_PER_SEMITONE = 4096  # At the default pitch bend range.
DRUM_NOTES = ((400, 36), (1200, 38), (float("inf"), 42))  # Bass drum, snare and closed hi-hat, by upper frequency.


class MidiTranslator:
    """Generates MIDI messages, and tracks the active note of each chip channel."""

    def __init__(self) -> None:
        self._active_notes: dict[int, int] = {}

    def select_programs(self) -> Iterator[Message]:
        for channel, program in zip(MIDI_CHANNELS, PROGRAMS, strict=False):
            yield Message("program_change", channel=channel, program=program)

    def start_note(self, *words: int) -> Iterator[Message]:
        tone = get_tone_fields(*words)
        yield from self.stop_note(tone["channel"])
        if not tone["hz"] or not tone["max_level"]:
            return
        channel = MIDI_CHANNELS[tone["channel"]]
        if channel == MIDI_CHANNELS[-1]:
            note = next(drum for max_hz, drum in DRUM_NOTES if tone["hz"] < max_hz)
        else:
            pitch = max(0, min(127, 69 + 12 * log2(tone["hz"] / 440)))
            note = round(pitch)
            yield Message("pitchwheel", channel=channel, pitch=round((pitch - note) * BEND_PER_SEMITONE))
        self._active_notes[tone["channel"]] = note
        yield Message("control_change", channel=channel, control=PAN_CONTROLLER, value=PAN_VALUES[tone["pan"]])
        # A synthesiser's amplitude is proportional to the square of the velocity.
        yield Message("note_on", channel=channel, note=note, velocity=round(127 * sqrt(tone["max_level"] / 100)))

    def stop_note(self, channel: int) -> Iterator[Message]:
        if channel in self._active_notes:
            yield Message("note_off", channel=MIDI_CHANNELS[channel], note=self._active_notes.pop(channel))

    def stop_all_notes(self) -> Iterator[Message]:
        for channel in range(len(MIDI_CHANNELS)):
            yield from self.stop_note(channel)


class MidiGain:
    """Applies a gain to the messages of a `MidiTranslator`, as the expression of each channel.

    At a gain of 0 no note sounds. When the gain returns, the pitched notes that have not ended start again.
    """

    def __init__(self) -> None:
        self._expression = FULL_EXPRESSION
        self._held_notes: dict[int, Message] = {}  # The `note_on` of each MIDI channel.

    def filter_message(self, message: Message) -> Iterator[Message]:
        if message.type == "note_on":
            self._held_notes[message.channel] = message
        elif message.type == "note_off":
            del self._held_notes[message.channel]
        if self._expression or message.type not in ("note_on", "note_off"):
            yield message

    def set_gain(self, gain: float) -> Iterator[Message]:
        """A synthesiser's amplitude is proportional to the square of the expression. A gain above 1 counts as 1."""
        previous, self._expression = self._expression, round(FULL_EXPRESSION * sqrt(max(0, min(gain, 1))))
        if self._expression == previous:
            return
        if not self._expression:
            for channel, message in self._held_notes.items():
                yield Message("note_off", channel=channel, note=message.note)
            return
        for channel in MIDI_CHANNELS:
            yield Message("control_change", channel=channel, control=EXPRESSION_CONTROLLER, value=self._expression)
        if not previous:
            yield from (message for channel, message in self._held_notes.items() if channel != MIDI_CHANNELS[-1])
