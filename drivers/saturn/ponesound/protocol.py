"""The protocol between Ponésound's host and driver: the structs in sound RAM (protocol.pxd), rates and timing.

The layout and constants are those of ponut64's Ponésound (https://github.com/ponut64/SCSP_poneSound, commit 31782e4),
and the tests check them against its sdrv.bin.
"""

import struct
from enum import IntEnum
from typing import NamedTuple

import cython
from cython.cimports.chiplane.drivers.saturn.ponesound import protocol
from cython.cimports.chiplane.drivers.saturn.scsp.constants import SAMPLE_RATE
from cython.cimports.chiplane.drivers.saturn.scsp.slot import FRACTION_BITS
from cython.cimports.libc.stdint import uint8_t, uint32_t

TABLE_SIZE: int = protocol.ENTRY_COUNT
SAMPLE_RAM = range(protocol.SAMPLES_START, protocol.SAMPLES_END)
ADX_BUFFER_UNITS: int = protocol.ADX_UNITS
ADX_RING_FRAMES: int = protocol.STREAM_FRAMES
PREAMBLE = struct.Struct(">4h2I")
VBLANK_RATES = {"ntsc": 59.826, "pal": 49.920}  # in Hz, for non-interlaced video


class AdxMode(NamedTuple):
    """The original driver's parameters for ADX at one rate."""

    buffer_units: int  # sixths of its shared buffer
    work_size: int  # bytes of decoded samples that it keeps
    correction_interval: int  # it counts one vblank twice in this many, to track the SCSP's play position


ADX_MODES = {  # by decoded bytes per vblank
    128: AdxMode(2, 5376, 900),
    192: AdxMode(2, 5376, 450),
    256: AdxMode(2, 2560, 350),
    384: AdxMode(3, 5376, 384),
    512: AdxMode(4, 9216, 512),
    768: AdxMode(6, 19_968, 768),
}


class Control(IntEnum):
    """The playback mode of a sound.

    Attributes:
        VOLATILE: Plays once, on a slot that the next sound may take.
        PROTECTED: Plays once. Another `play` during playback does not restart it.
        SEMI: Plays once. Another `play` during playback restarts it.
        INSTANCED: Plays once. Each `play` starts another instance. Only the built-in driver supports it.
        FORWARD_LOOP: Loops forward until `cease`.
        REVERSE_LOOP: Loops backward until `cease`.
        ALTERNATING_LOOP: Loops forward and backward in turn until `cease`.
    """

    INSTANCED = protocol.INSTANCED
    SEMI = protocol.SEMI
    PROTECTED = protocol.PROTECTED
    VOLATILE = protocol.VOLATILE
    FORWARD_LOOP = protocol.FORWARD_LOOP
    REVERSE_LOOP = 2
    ALTERNATING_LOOP = 3


class Encoding(IntEnum):
    """The encoding of a sound in sound RAM.

    Attributes:
        PCM_16: Signed 16-bit big-endian PCM.
        PCM_8: Signed 8-bit PCM.
        ADX: CRI ADX, a 4-bit ADPCM.
    """

    PCM_16 = protocol.PCM_16
    PCM_8 = protocol.PCM_8
    ADX = protocol.ADX


def encode_pitch(rate: int) -> int:
    """Returns OCT and FNS for `rate`, below 88,200 Hz. The SCSP plays 44,100 * 2 ** OCT * (1 + FNS / 1024) Hz.

    Each octave's base rate and FNS are rounded down, which gives the same pitch as a game on a console.
    """
    octave = 0
    while (base_rate := SAMPLE_RATE >> -octave) > rate:
        octave -= 1
    return octave % 16 * 2048 + min(1024 * rate // base_rate, 2047) - 1024


def get_phase_increment(pitch_word: cython.int) -> cython.int:
    """Returns 2 ** OCT * (1 + FNS / 1024), the samples played per frame, in fixed point with FRACTION_BITS."""
    octave: cython.int = (pitch_word >> 11 & 7) - (pitch_word >> 11 & 8)
    increment: cython.int = (1024 + pitch_word % 1024) << (FRACTION_BITS - 10)
    return increment << octave if octave >= 0 else increment >> -octave


def decode_pitch(word: int) -> float:
    """Returns the samples played per frame at the pitch register value `word`."""
    return float(get_phase_increment(word)) / (1 << FRACTION_BITS)


def get_bytes_per_vblank(rate: int, encoding: int, video: str) -> int:
    return rate * (1 if encoding == protocol.PCM_8 else 2) // round(VBLANK_RATES[video])


def get_adx_work_size(bytes_per_vblank: int) -> int:
    """Returns the bytes of decoded ADX that the original driver keeps, or 0 at an unsupported rate."""
    return ADX_MODES[bytes_per_vblank].work_size if bytes_per_vblank in ADX_MODES else 0


def read_big_endian(field: cython.pointer[cython.const[uint8_t]], size: cython.int) -> uint32_t:
    high: uint32_t = field[0] << 8 | field[1]
    return high if size == 2 else high << 16 | field[2] << 8 | field[3]


def write_big_endian(field: cython.pointer[uint8_t], size: cython.int, value: uint32_t) -> cython.void:
    i: cython.int
    for i in range(size):
        field[i] = value >> 8 * (size - 1 - i)


def _build_adx_tables() -> None:
    """Copies ADX_MODES to C arrays, which the built-in driver can read without the GIL."""
    for bytes_per_vblank, mode in ADX_MODES.items():
        protocol.ADX_UNIT_COUNTS[bytes_per_vblank // 64] = mode.buffer_units
        protocol.ADX_CORRECTION_INTERVALS[bytes_per_vblank // 64] = mode.correction_interval


_build_adx_tables()


def get_adx_buffer_units(bytes_per_vblank: cython.int) -> cython.int:
    """Returns the units of the original driver's buffer that an ADX sound occupies, or 0 at an unsupported rate."""
    if bytes_per_vblank % 64 or not 0 <= bytes_per_vblank // 64 < protocol.ADX_MODE_COUNT:
        return 0
    return protocol.ADX_UNIT_COUNTS[bytes_per_vblank // 64]


def get_adx_correction_interval(bytes_per_vblank: cython.int) -> cython.int:
    """Returns `AdxMode.correction_interval`, or 0 at an unsupported rate."""
    return protocol.ADX_CORRECTION_INTERVALS[bytes_per_vblank // 64] if get_adx_buffer_units(bytes_per_vblank) else 0


def get_adx_duration_vblanks(frames: cython.int, bytes_per_vblank: cython.int, work_size: cython.int) -> cython.int:
    """Returns the vblank, counted from the start, on which the original driver ends an ADX sound at a supported rate.

    It simulates that driver's two byte counters.
    The sound ends when every frame is decoded and the played byte count has reached the decoded byte count. Both counts
    wrap at `work_size`, so a sound whose last frames are decoded one buffer cycle ahead ends early.
    """
    decode_bytes_per_vblank: cython.int = bytes_per_vblank + 64
    decoded: cython.int = 0
    played: cython.int = 0
    is_decoding: cython.bint = True
    tick: cython.int
    for tick in range(0x10000):
        if is_decoding and (frames >= 0 or not tick):
            frames -= decode_bytes_per_vblank // 64
            frames = frames if tick else max(frames, 0)
            decoded += decode_bytes_per_vblank
        played += bytes_per_vblank * (1 + ((tick + 1) % get_adx_correction_interval(bytes_per_vblank) == 0))
        is_decoding |= played >= work_size // 2
        if decoded >= work_size:
            is_decoding, decoded = not is_decoding, decoded - work_size
        if frames < 0 and played >= decoded:
            break
        if played >= work_size:
            played -= work_size
    return tick
