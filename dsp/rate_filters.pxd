from libc.stdint cimport int64_t

from chiplane.dsp.polyphase cimport Polyphase, get_polyphase

cdef enum:
    RATE_FILTER_COUNT = 29     # eight for each octave, from a rate of 2^0.5 to 16
    MAX_RATE_HALF_WIDTH = 144  # no rate filter reads more source frames on either side of a position

# A range of steps. The output is that of `lower`, or fades from that at `min_step` to that of `upper` at `max_step`.
cdef struct RateZone:
    int64_t min_step
    int64_t max_step
    Polyphase lower
    Polyphase upper  # its table is NULL if there is no fade
    int tap_count    # the larger of the two

cdef RateZone find_rate_zone(int64_t step) noexcept nogil

# Private to this module.
cdef Polyphase get_rate_filter(int index) noexcept nogil
