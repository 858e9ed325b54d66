"""Packs keyword arguments into the four words of `tone`, whose layout is described in tone.py."""

import re
from collections.abc import Sequence
from numbers import Real

from chiplane.base.arguments import validate_integer
from chiplane.base.errors import ArgumentError
from chiplane.drivers.wasm4.constants import CHANNEL_NAMES

type ToneWords = tuple[int, int, int, int]

DUTIES = (0.125, 0.25, 0.5)
PANS = ("center", "left", "right")
NOTE_MODE = 0x40
UPDATES_PER_SECOND = 60
_SEMITONES = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}


def validate_word(name: str, value: object) -> int:
    """Returns a signed or unsigned 32-bit integer as unsigned, or raises ArgumentError."""
    return validate_integer(name, value, -(1 << 31), (1 << 32) - 1) & 0xFFFF_FFFF


def get_choice_index(name: str, value: object, choices: Sequence[object]) -> int:
    """Returns the index of `value` in `choices`, or raises ArgumentError."""
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
    return choices.index(value)


def _encode_frequency(name: str, value: object) -> int:
    if not isinstance(value, Real) or not 0 <= float(value) <= 0xFFFF:
        raise ArgumentError(f"{name} must be from 0 to 65535 Hz, not {value!r}")
    return round(float(value))


def _encode_note(name: str, value: object) -> int:
    """Encodes a number, or a name such as "F#3", as a MIDI note in the low byte and a bend in the high byte."""
    if isinstance(value, str) and (match := re.fullmatch(r"([a-g])([#b]?)(-1|\d)", value.lower())):
        letter, accidental, octave = match.groups()
        value = 12 * (int(octave) + 1) + _SEMITONES[letter] + {"#": 1, "b": -1, "": 0}[accidental]
    if not isinstance(value, Real) or not 0 <= float(value) <= 255:
        raise ArgumentError(f"{name} must be a MIDI note from 0 to 255 or a name such as 'F#3', not {value!r}")
    note, bend = divmod(round(float(value) * 256), 256)
    return note | bend << 8


def pack_tone(
    *,
    hz: float | None = None,
    note: float | str | None = None,
    slide_to: float | str | None = None,
    attack: int = 0,
    decay: int = 0,
    sustain: int = 0,
    release: int = 0,
    volume: int = 100,
    peak: int | None = None,
    channel: str = "pulse1",
    duty: float = 0.125,
    pan: str = "center",
) -> ToneWords:
    """Returns the four words for the keywords that `chiplane.wasm4.Console.tone` documents.

    `peak` defaults to `volume`, because the word's own default of 100 would make the attack of a quiet note overshoot.
    """
    if (hz is None) == (note is None):
        raise ArgumentError("a tone takes either hz or note")
    encode_pitch, start = (
        (_encode_frequency, _encode_frequency("hz", hz)) if note is None else (_encode_note, _encode_note("note", note))
    )
    volume = validate_integer("volume", volume, 0, 100)
    stages = {"sustain": sustain, "release": release, "decay": decay, "attack": attack}
    return (
        start | (0 if slide_to is None else encode_pitch("slide_to", slide_to)) << 16,
        sum(
            validate_integer(name, updates, 0, 255) << 8 * index for index, (name, updates) in enumerate(stages.items())
        ),
        volume | (max(volume, 1) if peak is None else validate_integer("peak", peak, 1, 100)) << 8,
        get_choice_index("channel", channel, CHANNEL_NAMES)
        | get_choice_index("duty", duty, DUTIES) << 2
        | get_choice_index("pan", pan, PANS) << 4
        | (0 if note is None else NOTE_MODE),
    )


TONE_KEYWORDS = frozenset(pack_tone.__kwdefaults__ or ())
