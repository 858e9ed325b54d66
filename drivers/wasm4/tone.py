"""Decodes the four 32-bit words of `tone(frequency, duration, volume, flags)`.

frequency  bits 0-15 start, 16-31 end (0: no slide). Each is in Hz or, in note mode, a MIDI note in the low byte and a
           bend in 1/256 semitone in the high byte.
duration   bits 0-7 sustain, 8-15 release, 16-23 decay, 24-31 attack, in updates (1/60 s)
volume     bits 0-7 sustain level, 8-15 peak level (0 means 100), in percent
flags      bits 0-1 channel, 2-3 duty cycle, 4-5 pan, 6 note mode

Source: the function reference and the web runtime of WASM-4 (aduros/wasm4 at b6dcb6a).
"""

from typing import Any

import cython
from cython.cimports.chiplane.drivers.wasm4.tone import TRIANGLE, UPDATES_PER_SECOND, Tone
from cython.cimports.libc.math import exp2l
from cython.cimports.libc.stdint import int64_t, uint32_t


def _decode_frequency(halfword: uint32_t, is_note_mode: cython.bint) -> cython.double:
    if not is_note_mode:
        return halfword
    octaves: cython.double = ((halfword & 0xFF) - 69.0 + (halfword >> 8) / 256.0) / 12
    return 440 * cython.cast(cython.double, exp2l(octaves))  # Unlike `pow`, identical on every instruction set.


def decode_tone(frequency: uint32_t, duration: uint32_t, volume: uint32_t, flags: uint32_t) -> Tone:
    tone = cython.declare(Tone)
    tone.channel = flags & 3
    tone.hz = _decode_frequency(frequency & 0xFFFF, flags & 0x40)
    tone.end_hz = _decode_frequency(frequency >> 16, flags & 0x40) if frequency >> 16 else 0
    tone.attack = duration >> 24
    tone.decay = duration >> 16 & 0xFF
    tone.sustain = duration & 0xFF
    tone.release = duration >> 8 & 0xFF
    tone.peak = min(volume >> 8 & 0xFF, 100) if volume & 0xFF00 else 100
    tone.volume = min(volume & 0xFF, 100)
    tone.duty = 0.25 if flags & 4 else 0.5 if flags & 8 else 0.125  # Mode 3, documented as 75%, plays 25%.
    tone.pan = (flags >> 4 & 3) % 3
    tone.length_updates = tone.attack + tone.decay + tone.sustain + tone.release
    tone.max_level = max(
        tone.peak if tone.attack or tone.decay else 0, tone.volume if tone.length_updates > tone.attack else 0
    )
    return tone


def get_tone_fields(frequency: int, duration: int, volume: int, flags: int) -> dict[str, Any]:
    """Decodes four unsigned words into a dict whose keys are the fields of `Tone`."""
    return decode_tone(frequency, duration, volume, flags)


def get_update_frame(update: int64_t, rate: cython.int) -> int64_t:
    """Returns the first frame at or after the time of `update`, at `rate` Hz."""
    return (update * rate + UPDATES_PER_SECOND - 1) // UPDATES_PER_SECOND


def get_full_amplitude(channel: cython.int) -> cython.double:
    """Returns the amplitude of `channel` at volume 100, in 16-bit sample steps."""
    return 32768 * (0.25 if channel == TRIANGLE else 0.15)
