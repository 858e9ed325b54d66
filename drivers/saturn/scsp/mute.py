"""The mute of the slots and the CD, which is not part of the hardware.

It is ramped before the DSP's inputs, because a cut there would return as a click in the echo.
"""

import cython
from cython.cimports.chiplane.drivers.saturn.scsp.constants import CHANNEL_COUNT
from cython.cimports.chiplane.drivers.saturn.scsp.mute import RAMP_BITS, RAMP_SAMPLES, Mute
from cython.cimports.libc.stdint import int32_t, uint64_t


def set_mute_mask(mute: cython.pointer[Mute], mask: uint64_t, is_ramped: cython.bint) -> cython.void:
    """Changes the mask between two blocks."""
    mute.mask = mask
    advance_ramps(mute, 0 if is_ramped else RAMP_SAMPLES)


def advance_ramps(mute: cython.pointer[Mute], count: cython.int) -> cython.void:
    """Advances every channel by `count` samples, and updates `ramp_mask`."""
    channel: cython.int
    mute.ramp_mask = 0
    for channel in range(CHANNEL_COUNT):
        target: int32_t = RAMP_SAMPLES * (mute.mask >> channel & 1)
        mute.attenuations[channel] += max(-count, min(target - mute.attenuations[channel], count))
        mute.ramp_mask |= cython.cast(uint64_t, mute.attenuations[channel] != target) << channel


def apply_ramp(
    mute: cython.pointer[cython.const[Mute]],
    channel: cython.int,
    first: cython.int,
    count: cython.int,
    samples: cython.pointer[cython.const[int32_t]],
    out: cython.pointer[int32_t],
) -> cython.void:
    """Attenuates `count` samples of `channel`, which start at index `first` of the block."""
    direction: int32_t = 1 if mute.mask >> channel & 1 else -1
    full_gain: int32_t = RAMP_SAMPLES
    i: cython.int
    for i in range(count):
        gain: int32_t = full_gain - mute.attenuations[channel] - direction * (first + i + 1)
        out[i] = samples[i] * max(0, min(gain, full_gain)) >> RAMP_BITS
