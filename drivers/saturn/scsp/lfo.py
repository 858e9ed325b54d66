"""A slot's low-frequency oscillator, and the noise generator that all slots share."""

import cython
from cython.cimports.chiplane.drivers.saturn.scsp import lfo as oscillator
from cython.cimports.chiplane.drivers.saturn.scsp.constants import SLOT_COUNT
from cython.cimports.chiplane.drivers.saturn.scsp.lfo import Lfo
from cython.cimports.libc.stdint import int8_t, int64_t


def _build_noise_table() -> None:
    """Tabulates one period of the noise, which advances by one bit per slot per sample.

    The bit sequence satisfies b[n] = b[n - 12] xor b[n - 17], and starts with a 1 and sixteen 0s, so bit 17 is the
    next 1. Entry n holds bits n to n + 7, so the entries satisfy the same recurrence.
    """
    index: cython.int
    for index in range(17):
        oscillator.NOISE_BYTES[index] = (1 << 17 | 1) >> index & 0xFF
    for index in range(17, oscillator.NOISE_PERIOD):
        oscillator.NOISE_BYTES[index] = oscillator.NOISE_BYTES[index - 12] ^ oscillator.NOISE_BYTES[index - 17]


def _build_period_table() -> None:
    """Tabulates the samples per phase step for each LFOF. A cycle has 256 steps, which gives 0.17 to 172.3 Hz."""
    periods = (1020, 892, 764, 636, 508, 444, 380, 316, 252, 220, 188, 156, 124, 108, 92, 76,
               60, 52, 44, 36, 28, 24, 20, 16, 12, 10, 8, 6, 4, 3, 2, 1)  # fmt: skip
    for index, period in enumerate(periods):
        oscillator.STEP_PERIODS[index] = period


_build_noise_table()
_build_period_table()


def get_lfo_period(frequency_index: cython.int) -> cython.int:
    return oscillator.STEP_PERIODS[frequency_index]


def get_noise_byte(sample: int64_t, slot: cython.int) -> cython.int:
    return oscillator.NOISE_BYTES[(sample * SLOT_COUNT + slot) % oscillator.NOISE_PERIOD]


def advance_lfo(lfo: cython.pointer[Lfo], sample: int64_t) -> cython.void:
    """Applies every phase step up to and including `sample`."""
    if sample >= lfo.next_step_sample:
        steps: int64_t = (
            1 if sample - lfo.next_step_sample < lfo.period else (sample - lfo.next_step_sample) // lfo.period + 1
        )
        lfo.phase = (lfo.phase + steps) & 0xFF
        lfo.next_step_sample += steps * lfo.period
    if lfo.is_reset:
        lfo.phase = 0


def advance_and_get_run_length(lfo: cython.pointer[Lfo], wave: cython.int, sample: int64_t) -> cython.int:
    """Advances to `sample`, and returns the count of samples for which `wave` stays constant."""
    advance_lfo(lfo, sample)
    return 1 if wave == oscillator.NOISE else lfo.next_step_sample - sample


def get_pitch_offset(lfo: cython.pointer[Lfo], sample: int64_t, slot: cython.int) -> cython.int:
    """Returns the pitch modulation, which is -128 to 126 at full depth."""
    value: cython.int = lfo.phase
    if lfo.pitch_wave == oscillator.SQUARE:
        value = 0x80 if value & 0x80 else 0x7F
    elif lfo.pitch_wave == oscillator.TRIANGLE:
        value = 2 * (127 - value if 64 <= value < 192 else value)
    elif lfo.pitch_wave == oscillator.NOISE:
        value = get_noise_byte(sample, slot)
    return cython.cast(int8_t, value & 0xFE) >> (7 - lfo.pitch_depth)


def get_attenuation(lfo: cython.pointer[Lfo], sample: int64_t, slot: cython.int) -> cython.int:
    """Returns the amplitude modulation in envelope units, which is 0 to 254 at full depth."""
    value: cython.int = lfo.phase
    if lfo.level_wave == oscillator.SQUARE:
        value = 0xFF if value & 0x80 else 0
    elif lfo.level_wave == oscillator.TRIANGLE:
        value = 2 * (255 - value if value & 0x80 else value)
    elif lfo.level_wave == oscillator.NOISE:
        value = get_noise_byte(sample, slot + 1)
    return (value & 0xFE) >> (7 - lfo.level_depth)
