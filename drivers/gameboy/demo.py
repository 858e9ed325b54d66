"""The demo song and the diagnostic tone, generated as GBS files."""

from pathlib import Path

from chiplane.drivers.gameboy.assembler import assemble
from chiplane.drivers.gameboy.gbs import HEADER

LOAD_ADDRESS = 0x400
# Each bar is its chord and eight eighth notes of melody. A dot holds the note before it.
BARS = """
    C   E5 .  G5 .  C6 .  B5 G5      G   D5 .  G5 .  B5 .  A5 G5
    Am  C5 .  E5 .  A5 .  G5 E5      F   F5 .  A5 G5 F5 .  .  .
    C   E5 .  G5 .  C6 .  D6 E6      G   D6 .  B5 .  G5 .  A5 B5
    F   C6 .  A5 F5 A5 .  B5 .       C   C6 .  .  .  .  .  G5 .
    F   A5 .  .  G5 A5 .  C6 .       Em  B5 .  .  G5 E5 .  G5 .
    Dm  F5 .  .  E5 F5 .  A5 .       C   G5 .  .  E5 C5 .  E5 .
    F   A5 .  .  G5 A5 .  C6 .       Am  E6 .  D6 C6 A5 .  .  .
    Dm  D5 .  F5 .  A5 .  C6 .       G   B5 .  .  .  G5 F5 E5 D5
"""
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
ARPEGGIO = (0, 1, 2, 3, 2, 1, 2, 1)  # of the chord's root, third, fifth and octave
BASS = (0, None, None, 0, 2, None, 3, 2)
DRUMS = {"kick": "$81, $65", "snare": "$71, $42", "hat": "$31, $10", ".": "0, 0"}  # NR42, NR43
BEAT = ("kick", "hat", "snare", "hat", "kick", "kick", "snare", ".")

TONE_SOURCE = """
Init:
    ld hl, _AUD3WAVERAM
    ld a, $01
.rise
    ld [hl+], a
    add $22
    jr nc, .rise
    ld a, $FE
.fall
    ld [hl+], a
    sub $22
    jr nc, .fall
    ld a, $44
    ldh [rNR51], a
    ld a, AUD3ENA_ON
    ldh [rNR30], a
    ld a, 256 - 128         ; half a second
    ldh [rNR31], a
    ld a, AUD3LEVEL_50
    ldh [rNR32], a
    DEF PERIOD EQU 2048 - 65536 / 250
    ld a, LOW(PERIOD)
    ldh [rNR33], a
    ld a, HIGH(PERIOD) | AUDHIGH_RESTART | AUDHIGH_LENGTH_ON
    ldh [rNR34], a
Play:
    ret
"""


def _compute_period(key: int, clock_hz: int = 131072) -> int:
    """Returns the period register value for the MIDI note `key`. The wave channel's clock is half the pulses'."""
    return 2048 - round(clock_hz / (440 * 2 ** ((key - 69) / 12)))


def _generate_score() -> str:
    words, rows = BARS.split(), []
    for bar in range(0, len(words), 9):
        chord, *melody = words[bar : bar + 9]
        root = SEMITONES[chord[0]]
        keys = [root, root + (3 if chord.endswith("m") else 4), root + 7, root + 12]
        for note, arpeggio, bass, drum in zip(melody, ARPEGGIO, BASS, BEAT, strict=True):
            lead_period = 0 if note == "." else _compute_period(SEMITONES[note[0]] + 12 * int(note[1]) + 12)
            bass_period = 0 if bass is None else _compute_period(36 + keys[bass], 65536)
            rows.append(f"dw {lead_period}, {_compute_period(48 + keys[arpeggio])}, {bass_period}\ndb {DRUMS[drum]}")
    return "\n".join(["Score:", *rows, ".end"])


def _build_gbs(source: str, title: bytes) -> bytes:
    code, labels, _ = assemble(source, LOAD_ADDRESS)
    return (
        HEADER.pack(
            b"GBS", 1, 1, 1, LOAD_ADDRESS, labels["Init"], labels["Play"], 0xFFFE, 0, 0, title, b"chiplane", b""
        )
        + code
    )


def gbs() -> bytes:
    """Returns a GBS file with a 30 s loop that uses all four channels."""
    return _build_gbs(Path(__file__).with_suffix(".asm").read_text("utf-8") + _generate_score(), b"Morning Lanes")


def build_tone_gbs() -> bytes:
    """Returns a GBS file that plays a 250 Hz triangle wave at half volume for 0.5 s."""
    return _build_gbs(TONE_SOURCE, b"Diagnostic tone")
