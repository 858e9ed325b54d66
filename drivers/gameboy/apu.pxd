from libc.stdint cimport int32_t, int64_t, uint32_t, uint8_t

from chiplane.drivers.gameboy.channel cimport Channel, advance_channel, get_lfsr, load_lfsr, update_output
from chiplane.dsp.synthesizer cimport Synthesizer, copy_synthesizer, get_filter_tables, initialize_synthesizer

cdef enum:  # offsets from FF10; each channel has five registers, NRx0 to NRx4
    NR10 = 0x00
    NR13 = 0x03
    NR14 = 0x04
    NR30 = 0x0A
    NR32 = 0x0C
    NR43 = 0x12
    NR50 = 0x14
    NR51 = 0x15
    NR52 = 0x16
    READABLE_REGISTER_COUNT = NR52 + 1
    WAVE_RAM = 0x20
    REGISTER_COUNT = 0x30

cdef enum:
    SWEEP_OR_DAC, LENGTH, ENVELOPE, PERIOD, CONTROL  # NRx0 to NRx4

cdef enum:
    PULSE_1, PULSE_2, WAVE, NOISE

cdef enum:
    TICKS_PER_SECOND = 2097152
    SEQUENCER_TICKS = 4096  # between falling edges of the DIV bit that drives the frame sequencer

cdef struct Envelope:  # NRx2
    int32_t countdown  # 64 Hz clocks, 0-7; at 0, the volume changes on the sequencer's next step
    bint is_finished  # the volume has reached 0 or 15, and holds until a trigger
    int64_t start_tick  # the last write that started the envelope; INT64_MAX while it is stopped

cdef struct Sweep:  # NR10
    int32_t shadow_period  # 0-2047
    int32_t countdown  # 128 Hz clocks, 0-8
    bint is_enabled
    bint has_subtracted  # a calculation in subtraction mode has run since the trigger
    int64_t trigger_tick
    int64_t overflow_check_tick  # when the running overflow check ends; INT64_MAX if there is none

cdef struct ApuState:
    int64_t now  # the tick of the latest access
    int64_t sequencer_tick  # the frame sequencer's next step
    int64_t power_on_tick  # the 1 MHz and 512 kHz clocks are aligned to it
    uint32_t sequencer_step  # the next step, 0-7
    uint32_t mute_mask  # one bit per channel
    int32_t length_counters[4]  # from NRx1: 256 Hz clocks, 0-64, or 0-256 for the wave channel
    Envelope envelopes[4]
    Sweep sweep
    Channel channels[4]
    uint8_t registers[REGISTER_COUNT]

cdef class Apu:
    cdef ApuState state
    cdef bint is_cgb
    cdef Synthesizer* outputs[4]  # where each channel's edges go: `synthesizer`, or its element of `stems`
    cdef Synthesizer* stems  # NULL, or one for each channel
    cdef Synthesizer synthesizer

    cdef void run(self, int64_t end_tick) noexcept nogil
    cdef uint32_t read(self, uint32_t register, int64_t now) noexcept nogil
    cdef uint32_t read_pcm_register(self, int first_channel, int64_t now) noexcept nogil
    cdef void write(self, uint32_t register, uint32_t value, int64_t now) noexcept nogil
    cdef void reset_divider(self, int64_t now) noexcept nogil
    cdef void set_mute_mask(self, uint32_t mask) noexcept nogil

cdef Apu create_apu(int rate, object model, int64_t ticks_per_second)

# Private to this module.
cdef void run_sequencer(Apu apu, int64_t now) noexcept nogil
cdef void turn_off(Apu apu, int index, int64_t now) noexcept nogil
cdef void update_routing(Apu apu) noexcept nogil
cdef void power_on(Apu apu) noexcept nogil
cdef void power_off(Apu apu) noexcept nogil
cdef void step_envelope(Apu apu, int index, int64_t now) noexcept nogil
cdef void end_overflow_check(Apu apu) noexcept nogil
cdef void clock_sweep(Apu apu, int64_t now) noexcept nogil
cdef void write_channel(Apu apu, int index, int register_offset, uint32_t value) noexcept nogil
cdef void set_noise_clock(Apu apu, uint32_t old, uint32_t new) noexcept nogil
cdef void corrupt_wave_ram(Apu apu, int index) noexcept nogil
