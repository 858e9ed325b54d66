"""The demo's Saturn song, "Ring Road": eight bars of FM keys, FM bass, a pad and drums, with a DSP echo.

`ssf()` builds the file. The score is compiled to a list of register writes, which a small 68000 program executes.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from chiplane.drivers.saturn import psf

# One token per eighth note: a note name starts a note, "-" sustains it, and "." is a rest.
SCORE = {
    "keys": """E5 - A5 B5 C6 - B5 A5   F5 - A5 - C6 - A5 .    G5 - C6 D6 E6 - D6 C6   B5 - - G5 D5 - - .
               E5 - A5 B5 C6 - E6 -    F6 - E6 C6 A5 - C6 -   D6 - C6 A5 F5 - A5 B5   G#5 - - B5 E5 - - .""",
    "bass": """A2 . A2 A3 . A2 G2 A2   F2 . F2 F3 . F2 E2 F2  C3 . C3 C4 . C3 B2 C3   G2 . G2 G3 . G2 A2 B2
               A2 . A2 A3 . A2 G2 A2   F2 . F2 F3 . F2 E2 F2  D2 . D2 D3 . D2 F2 D2   E2 . E2 E3 . E2 G#2 B2""",
    "pad left": """C4 - - - - - - -    C4 - - - - - - -       C4 - - - - - - -        B3 - - - - - - -
               C4 - - - - - - -        C4 - - - - - - -       D4 - - - - - - -        B3 - - - - - - -""",
    "pad right": """E4 - - - - - - -   F4 - - - - - - -       E4 - - - - - - -        D4 - - - - - - -
               E4 - - - - - - -        A4 - - - - - - -       F4 - - - - - - -        G#4 - - - - - - -""",
    "kick": "F4 - - F4 F4 - - - " * 8,
    "hat": "C5 C5 C5 C5 C5 C5 C5 C5 " * 8,
}
EIGHTH_NOTE_TICKS = 86  # timer ticks of 128 samples, which gives 120 beats per minute
NOTE_GAP_TICKS = 6  # timer ticks between the key-off of a note and the next key-on

PLAYER_ADDRESS, COMMAND_LIST_ADDRESS = 0x400, 0x8000
WAIT, JUMP = 0xFFFF, 0xFFFE  # command list opcodes, which replace a register offset
PLAYER = (
    ("4bf900100000", "lea 0x100000, a5"),
    ("41f900008000", "lea 0x8000, a0"),
    ("3018", "next: move.w (a0)+, d0"),
    ("6b06", "bmi.s special"),
    ("3b980000", "move.w (a0)+, (a5, d0.w)"),
    ("60f6", "bra.s next"),
    ("5240", "special: addq.w #1, d0"),
    ("6704", "beq.s wait"),
    ("2050", "movea.l (a0), a0"),
    ("60ee", "bra.s next"),
    ("4e722000", "wait: stop #0x2000"),
    ("60e8", "bra.s next"),
    ("3b7c00400422", "timer: move.w #0x40, 0x422(a5)"),
    ("4e73", "rte"),
)
TIMER_HANDLER_ADDRESS, LEVEL_1_VECTOR = PLAYER_ADDRESS + 0x24, 0x64
MASTER, RING, TIMER_A, ENABLE, LEVELS = 0x400, 0x402, 0x418, 0x41E, 0x424
COEFFICIENTS, ADDRESSES, STEPS = 0x700, 0x780, 0x800
KEY_ON, EXECUTE, LOOP, NOISE, PITCH = 0x800, 0x1000, 0x20, 0x80, 16

WAVE_PERIOD_SAMPLES = 128
SINE, STRINGS, KICK, ECHO_RING = 0x2000, 0x3000, 0x4000, 0x70000


@dataclass(frozen=True)
class Operator:
    """The register values of one slot. `ratio` is its frequency as a multiple of the note's frequency."""

    slot: int
    wave: int = SINE
    length: int = WAVE_PERIOD_SAMPLES
    key_control: int = LOOP
    attack: int = 31
    decay: int = 0
    release: int = 22
    level: int = 0
    fm: int = 0
    lfo: int = 0
    dsp_send: int = 0
    send: int = 0
    ratio: float = 1

    def get_register_words(self) -> list[int]:
        envelope_1, envelope_2 = self.decay << 6 | self.attack, 0x3FE0 | self.release
        wave = [self.key_control, self.wave, 0, self.length]
        return [*wave, envelope_1, envelope_2, self.level, self.fm, 0, self.lfo, self.dsp_send, self.send << 8]


FROM_8_SLOTS_BACK = 56 << 6 | 56
VIBRATO = 18 << 10 | 2 << 8 | 2 << 5
INSTRUMENTS = {
    "keys": (
        Operator(2, decay=15, level=20, ratio=3),
        Operator(10, decay=13, release=18, level=20, fm=7 << 12 | FROM_8_SLOTS_BACK, dsp_send=6, send=0xC0),
    ),
    "bass": (
        Operator(4, decay=17, level=8),
        Operator(12, decay=14, level=16, fm=8 << 12 | FROM_8_SLOTS_BACK, send=0xC0),
    ),
    "pad left": (Operator(20, STRINGS, attack=10, release=16, level=28, lfo=VIBRATO, dsp_send=4, send=0xB6),),
    "pad right": (
        Operator(21, STRINGS, attack=10, release=16, level=28, lfo=VIBRATO, dsp_send=4, send=0xA6, ratio=1.003),
    ),
    "kick": (Operator(22, KICK, 8000, key_control=0, level=8, send=0xC0),),
    "hat": (Operator(23, key_control=NOISE | LOOP, decay=22, release=31, level=24, send=0x82),),
}

# The DSP program: a delay line with a left and a right tap. The longer tap is fed back.
ECHO = (
    (0, 0, 0, 0),
    (0, 0, 0x2002, 1 << 2),  # read the first tap
    (0, 0, 0, 0),
    (0, 0x0020, 0x2002, 2 << 2),  # MEMS 0 = the first tap; read the second tap
    (0, 0xA000, 0x0002, 0),  # MEMS 0 times COEF 0
    (0, 0x0021, 0x1002, 0),  # EFREG 0 = the product; MEMS 1 = the second tap
    (0, 0xA040, 0x0002, 1 << 9),  # MEMS 1 times COEF 1
    (0, 0xA800, 0x1101, 0),  # EFREG 1 = the product; add MIXS 0 times COEF 0
    (0, 0x2000, 0x0001, 2 << 9),  # hold the sum, because only odd steps can access RAM
    (0, 0, 0x4002, 0),  # write the sum to the delay line
)


def _encode_pitch(note: str, ratio: float) -> int:
    semitones = "C C#D D#E F F#G G#A A#B ".index(note[:-1].ljust(2)) // 2 + 12 * int(note[-1]) - 57
    fraction, octave = math.frexp(440 * 2 ** (semitones / 12) * ratio * WAVE_PERIOD_SAMPLES / 44_100)
    return (octave - 1 & 15) << 11 | int(2048 * fraction) - 1024


def _encode_writes(offset: int, values: Iterable[int]) -> list[int]:
    return [word for index, value in enumerate(values) for word in (offset + 2 * index, value)]


def _build_setup_commands() -> list[int]:
    words = _encode_writes(MASTER, [0x20F]) + _encode_writes(RING, [2 << 7 | ECHO_RING >> 13])
    for operator in (operator for instrument in INSTRUMENTS.values() for operator in instrument):
        words += _encode_writes(32 * operator.slot, operator.get_register_words())
    words += _encode_writes(COEFFICIENTS, [0x5000, 0x3800]) + _encode_writes(
        ADDRESSES, [0, 96 * EIGHTH_NOTE_TICKS, 192 * EIGHTH_NOTE_TICKS]
    )
    words += _encode_writes(STEPS, [word for step in ECHO for word in step])
    words += _encode_writes(22, [0xBF]) + _encode_writes(32 + 22, [0xAF])  # the effect sends of slots 0 and 1
    return words + _encode_writes(LEVELS, [0x40]) + _encode_writes(ENABLE, [0x40])


def _build_score_commands() -> list[int]:
    commands_by_tick: dict[int, list[int]] = defaultdict(list)
    for part, text in SCORE.items():
        notes = text.split()
        for index, (note, next_note) in enumerate(zip(notes, [*notes[1:], "."], strict=True)):
            for operator in INSTRUMENTS[part]:
                base = 32 * operator.slot
                if note not in ("-", "."):
                    pitch = _encode_pitch(note, operator.ratio)
                    commands_by_tick[index * EIGHTH_NOTE_TICKS] += [
                        base + PITCH,
                        pitch,
                        base,
                        operator.key_control | KEY_ON,
                    ]
                if next_note != "-":
                    commands_by_tick[(index + 1) * EIGHTH_NOTE_TICKS - NOTE_GAP_TICKS] += [base, operator.key_control]
    ticks = sorted(commands_by_tick)
    words = []
    for tick, next_tick in zip(ticks, [*ticks[1:], ticks[-1] + NOTE_GAP_TICKS], strict=True):
        words += [*commands_by_tick[tick], 32 * 31, EXECUTE, TIMER_A, 0x700 | 256 - (next_tick - tick), WAIT]
    return words


def _generate_waves() -> dict[int, list[float]]:
    radians_per_sample = 2 * math.pi / WAVE_PERIOD_SAMPLES
    return {
        # FM reads up to 1,024 samples to either side of the loop.
        SINE - 2048: [math.sin(radians_per_sample * n) for n in range(2048 + WAVE_PERIOD_SAMPLES + 1)],
        STRINGS: [
            sum(math.sin(radians_per_sample * n * k) / k for k in range(1, 9)) / 1.8
            for n in range(WAVE_PERIOD_SAMPLES + 1)
        ],
        KICK: [math.exp(-n / 1800) * math.sin(n / 140 + 9 - 9 * math.exp(-n / 500)) for n in range(8001)],
    }


def ssf() -> bytes:
    """Builds the demo song, which loops indefinitely.

    Returns:
        The bytes of an SSF file.
    """
    setup = _build_setup_commands()
    words = [*setup, *_build_score_commands(), JUMP, 0, COMMAND_LIST_ADDRESS + 2 * len(setup)]
    segments = {
        0: struct.pack(">2I", ECHO_RING, PLAYER_ADDRESS),
        LEVEL_1_VECTOR: struct.pack(">I", TIMER_HANDLER_ADDRESS),
        PLAYER_ADDRESS: bytes.fromhex("".join(code for code, _ in PLAYER)),
        **{
            address: struct.pack(f">{len(wave)}h", *(round(32_000 * x) for x in wave))
            for address, wave in _generate_waves().items()
        },
        COMMAND_LIST_ADDRESS: struct.pack(f">{len(words)}H", *words),
        ECHO_RING: b"\x60\x00" * 0x8000,  # the DSP's floating-point 0
    }
    ram = bytearray()
    for address, segment in segments.items():
        ram += bytes(address - len(ram)) + segment
    return psf.build_psf(bytes(ram), {"title": b"Ring Road", "artist": b"chiplane", "length": b"31.95", "fade": b"4"})
