"""The filters for a changed playback rate. They attenuate the aliases and images of tones up to 0.35 by 70 dB.

Frequencies are in cycles per source frame. The first filter only interpolates. From a rate of 2^0.5, such a tone can
pass the output's Nyquist frequency, so each further filter has its stopband there for the highest rate that it serves.
Neighbouring filters are crossfaded over 1% of the rate, so that a glide changes the filter without a click.
"""

import cython
from cython.cimports.chiplane.dsp.polyphase import VECTOR_LENGTH, Lowpass, Polyphase
from cython.cimports.chiplane.dsp.rate_filters import RATE_FILTER_COUNT, RateZone
from cython.cimports.libc.math import ceil, pow
from cython.cimports.libc.stdint import INT64_MAX, int64_t

if not cython.compiled:
    from chiplane.dsp.polyphase import get_polyphase

ONE_FRAME = cython.declare(cython.double, 2.0**32)  # in the units of steps
KAISER_BETA = cython.declare(cython.double, 7.3)
TRANSITION_WIDTH = cython.declare(cython.double, 4.8)  # between the passband and the stopband, times the tap count
TAPS_PER_RATE = cython.declare(cython.double, 17)
# The steps at which the fade from each filter to the next starts and ends.
FADE_START_STEPS = cython.declare(
    int64_t[RATE_FILTER_COUNT], [round(ONE_FRAME * pow(2, 0.5 + 0.125 * index)) for index in range(RATE_FILTER_COUNT)]
)
FADE_END_STEPS = cython.declare(
    int64_t[RATE_FILTER_COUNT], [FADE_START_STEPS[index] * 101 // 100 for index in range(RATE_FILTER_COUNT)]
)

table_addresses = cython.declare(int64_t[RATE_FILTER_COUNT])


def get_rate_filter(index: cython.int) -> Polyphase:
    if not index:
        return get_polyphase(table_addresses, Lowpass(16, 0.5, KAISER_BETA), 6)
    max_rate: cython.double = FADE_END_STEPS[index] / ONE_FRAME
    tap_count: cython.int = VECTOR_LENGTH * cython.cast(cython.int, ceil(TAPS_PER_RATE * max_rate / VECTOR_LENGTH))
    lowpass = Lowpass(tap_count, 0.5 / max_rate - TRANSITION_WIDTH / 2 / tap_count, KAISER_BETA)
    return get_polyphase(table_addresses + index, lowpass, 5 - (index - 1) // 8)  # a lower cutoff needs fewer phases


def design_rate_filters() -> None:
    """Builds all the tables now, for a process that must not build one while it mixes."""
    for index in range(RATE_FILTER_COUNT):
        get_rate_filter(index)


def find_rate_zone(step: int64_t) -> RateZone:
    """Returns the zone that contains `step`."""
    index: cython.int = 0
    while index < RATE_FILTER_COUNT - 1 and step > FADE_END_STEPS[index]:
        index += 1
    lower: Polyphase = get_rate_filter(index)
    max_step: int64_t = FADE_START_STEPS[index] if index < RATE_FILTER_COUNT - 1 else INT64_MAX // 2
    if step <= max_step:
        min_step: int64_t = FADE_END_STEPS[index - 1] + 1 if index else 0
        return RateZone(min_step, max_step, lower, Polyphase(cython.NULL, 0, 0), lower.tap_count)
    upper: Polyphase = get_rate_filter(index + 1)
    return RateZone(max_step + 1, FADE_END_STEPS[index], lower, upper, upper.tap_count)
