from libc.stdint cimport int32_t, uint64_t

from chiplane.drivers.saturn.scsp.constants cimport CHANNEL_COUNT

cdef enum:
    RAMP_BITS = 10
    RAMP_SAMPLES = 1 << RAMP_BITS  # 23 ms, which is 185 frames at the lowest output rate

cdef struct Mute:
    uint64_t mask  # bits 0-31 are the slots, and bit 32 is the CD
    uint64_t ramp_mask  # the channels that have not reached their level yet
    int32_t[CHANNEL_COUNT] attenuations  # at the start of the block, from 0 to RAMP_SAMPLES, which is silence

cdef void set_mute_mask(Mute* mute, uint64_t mask, bint is_ramped) noexcept nogil
cdef void advance_ramps(Mute* mute, int count) noexcept nogil
cdef void apply_ramp(const Mute* mute, int channel, int first, int count, const int32_t* samples, int32_t* out) noexcept nogil
