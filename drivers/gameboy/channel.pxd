from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint8_t

from chiplane.dsp.synthesizer cimport Synthesizer, Transition, add_edge, add_edge_train

cdef enum:  # steps per waveform cycle
    PULSE_STEPS = 8
    WAVE_STEPS = 32
    LFSR7_STEPS = 127  # noise with NR43 bit 3 set
    LFSR15_STEPS = 32767

cdef enum:
    LFSR7_OFFSET = LFSR15_STEPS + 1
    LFSR_TABLE_SIZE = LFSR7_OFFSET + LFSR7_STEPS + 1
    NOISE_TABLE_COUNT = 5
    NOISE_SAMPLE_COUNT = LFSR_TABLE_SIZE + (LFSR7_OFFSET >> 1) + (LFSR7_OFFSET >> 2) + (LFSR7_OFFSET >> 3)

cdef struct Channel:
    int64_t next_step_tick  # INT64_MAX while the channel is off
    int64_t last_step_tick
    int32_t period_ticks  # per step; from NRx3 and NRx4, or NR43
    uint32_t step_count  # per waveform cycle
    uint32_t position  # 0 to `step_count` - 1
    int32_t sample  # latched at the last step: 0-1, or 0-15 for the wave channel
    int32_t volume  # the envelope's output, 0-15; always 1 for the wave channel
    int32_t level_shift  # NR32 bits 6-5 as a right shift of 0, 1, 2 or 4; 0 for other channels
    bint is_on  # NR52 bits 3-0
    bint is_dac_on  # NRx2 bits 7-3 are not all 0, or NR30 bit 7
    int32_t gain[2]  # left and right: 1-8 from NR50, or 0 if muted or not routed by NR51
    int32_t amplitude[2]  # the level last passed to the synthesiser, in half sample units

    # Noise only.
    int32_t clock_shift  # NR43 bits 7-4: the counter bit whose rising edge clocks the LFSR
    uint32_t counter  # the counter's value at `next_step_tick`
    uint32_t lfsr  # its value at the last trigger or change of width
    uint32_t shift_count  # since then, saturating at 8
    bint is_locked  # the LFSR is all ones, so it never changes

    # Pulse and wave only.
    bint has_transitions  # the last three fields are up to date with `waveform` and `level_shift`
    uint8_t waveform[WAVE_STEPS]  # the sample at each position
    int32_t mean_eighths  # the mean of the shifted samples, in eighths of a DAC step
    uint16_t cumulative_counts[WAVE_STEPS]  # the number of transitions up to and including each position
    Transition transitions[WAVE_STEPS]

cdef struct TransitionTable:  # one cycle of a waveform
    uint8_t* samples
    uint16_t* cumulative_counts
    Transition* transitions
    uint32_t transition_count

cdef void advance_channel(Channel* channel, Synthesizer* synthesizer, int64_t end_tick) noexcept nogil
cdef void update_output(Channel* channel, Synthesizer* synthesizer, int64_t now) noexcept nogil
cdef uint32_t get_lfsr(Channel* channel) noexcept nogil
cdef void load_lfsr(Channel* channel, uint32_t lfsr, uint32_t length) noexcept nogil

# Private to this module.
cdef int32_t find_transitions(
    uint8_t* samples, int length, int shift, Transition* transitions, uint16_t* cumulative_counts
) noexcept nogil
cdef void build_noise_tables() noexcept nogil
