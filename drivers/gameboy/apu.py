"""The APU of the DMG and of the CGB-E: registers, frame sequencer, length, envelope and sweep.

    FF10-FF14  pulse 1   sweep, duty and length, envelope, period, control
    FF16-FF19  pulse 2          duty and length, envelope, period, control
    FF1A-FF1E  wave      DAC,   length,          level,    period, control
    FF20-FF23  noise            length,          envelope, clock,  control
    FF24-FF26  master volume, routing, power;    FF30-FF3F  wave RAM

Sources: Pan Docs ("Audio Registers", "Audio Details"), and the results that SameSuite's and blargg's test ROMs record
from hardware; a quirk names the test that shows it. Not emulated: VIN, the fade of a DAC that is turned off, and the
differences between individual DMG units in zombie mode (volume changes caused by writing NRx2).

Time is in ticks of 2,097,152 Hz. Emulation is lazy: a register access first advances the frame sequencer to the
current tick, and then only the channel that it affects.
"""

from math import log, pi
from typing import Any

import cython
from cython.cimports.chiplane.drivers.gameboy.apu import (
    CONTROL,
    ENVELOPE,
    LENGTH,
    NOISE,
    NR10,
    NR13,
    NR14,
    NR30,
    NR32,
    NR43,
    NR50,
    NR51,
    NR52,
    PERIOD,
    PULSE_1,
    READABLE_REGISTER_COUNT,
    SEQUENCER_TICKS,
    WAVE,
    WAVE_RAM,
    ApuState,
    Envelope,
    Sweep,
)
from cython.cimports.chiplane.drivers.gameboy.channel import LFSR7_STEPS, LFSR15_STEPS, PULSE_STEPS, WAVE_STEPS, Channel
from cython.cimports.chiplane.dsp.synthesizer import Synthesizer
from cython.cimports.libc.stdint import INT64_MAX, int32_t, int64_t, uint8_t, uint32_t
from cython.cimports.libc.stdlib import free

if not cython.compiled:
    from chiplane.drivers.gameboy.channel import advance_channel, get_lfsr, load_lfsr, update_output
    from chiplane.dsp.synthesizer import copy_synthesizer, get_filter_tables, initialize_synthesizer

# The output capacitor retains these fractions of its charge per 4,194,304 Hz clock (Pan Docs, "Audio Details").
DMG_HIGH_PASS_HZ, CGB_HIGH_PASS_HZ = [-log(retention) * 4_194_304 / (2 * pi) for retention in (0.999958, 0.998943)]
get_filter_tables(48_000, DMG_HIGH_PASS_HZ)  # the default's, built before machines fork so that they share the tables

DUTY_PATTERNS = cython.declare(uint8_t[4], [0b10000000, 0b10000001, 0b11100001, 0b01111110])  # step 0 is bit 0
# fmt: off
READ_MASKS = cython.declare(uint8_t[READABLE_REGISTER_COUNT], [
    0x80, 0x3F, 0x00, 0xFF, 0xBF,
    0xFF, 0x3F, 0x00, 0xFF, 0xBF,
    0x7F, 0xFF, 0x9F, 0xFF, 0xBF,
    0xFF, 0xFF, 0x00, 0x00, 0xBF,
    0x00, 0x00, 0x70,
])
# fmt: on


@cython.final
@cython.cclass
class Apu:
    """The sound chip, initially powered off. `register` is an offset from FF10, and the tick `now` never decreases."""

    if not cython.compiled:
        state: ApuState
        is_cgb: bool
        outputs: list[cython.pointer[Synthesizer]]
        stems: cython.pointer[Synthesizer]
        synthesizer: Synthesizer

    def __dealloc__(self) -> None:
        free(self.stems)

    def enable_stems(self) -> None:
        """Gives each channel its own synthesiser. No channel may have produced an edge yet."""
        index: cython.int
        self.stems = copy_synthesizer(cython.address(self.synthesizer), 4)
        for index in range(4):
            self.outputs[index] = self.stems + index

    def run(self, end_tick: int64_t) -> cython.void:
        """Advances every channel to `end_tick`, or to the latest access if that is later."""
        index: cython.int
        sync_sequencer(self, max(end_tick, self.state.now))
        for index in range(4):
            sync_channel(self, index, self.state.now)

    def read(self, register: uint32_t, now: int64_t) -> uint32_t:
        value: uint32_t
        index: cython.int
        if register >= WAVE_RAM:
            sync_sequencer(self, now)
            index = get_wave_ram_index(self, register)
            return self.state.registers[WAVE_RAM + index] if index >= 0 else 0xFF
        if register > NR52:
            return 0xFF
        value = self.state.registers[register] | READ_MASKS[register]
        if register == NR52:
            sync_sequencer(self, now)
            for index in range(4):
                value |= self.state.channels[index].is_on << index
        return value

    def read_pcm_register(self, first_channel: cython.int, now: int64_t) -> uint32_t:
        """Returns PCM12 or PCM34: the digital outputs of `first_channel` and the next channel."""
        value: uint32_t = 0
        index: cython.int
        sync_sequencer(self, now)
        for index in range(2):
            channel: cython.pointer[Channel] = sync_channel(self, first_channel + index, now)
            value |= channel.is_on * (channel.sample >> channel.level_shift) * channel.volume << 4 * index
        return value

    def write(self, register: uint32_t, value: uint32_t, now: int64_t) -> cython.void:
        sync_sequencer(self, now)
        if register >= WAVE_RAM:
            index: cython.int = get_wave_ram_index(self, register)
            if index >= 0:
                set_wave_byte(self, index, value)
        elif register == NR52:
            if (value ^ self.state.registers[NR52]) & 0x80:
                if value & 0x80:
                    power_on(self)
                else:
                    power_off(self)
        elif not self.state.registers[NR52]:
            if register < NR50 and register % 5 == LENGTH and not self.is_cgb:
                set_length(self, register // 5, value)
        elif register < NR50:
            write_channel(self, register // 5, register % 5, value)
        elif register < NR52 and value != self.state.registers[register]:
            self.state.registers[register] = value
            update_routing(self)

    def reset_divider(self, now: int64_t) -> cython.void:
        """Handles a write to DIV. If the sequencer's DIV bit was set, clearing it is a falling edge."""
        sync_sequencer(self, now)
        if self.state.sequencer_tick - now <= SEQUENCER_TICKS // 2:
            step_sequencer(self, now, self.state.sequencer_tick - SEQUENCER_TICKS // 2)
        self.state.sequencer_tick = now + SEQUENCER_TICKS

    def set_mute_mask(self, mask: uint32_t) -> cython.void:
        self.state.mute_mask = mask
        update_routing(self)


def create_apu(rate: cython.int, model: Any, ticks_per_second: int64_t) -> Apu:
    """`model` is "dmg", "cgb", or None for a CGB with the DMG's high-pass filter, which preserves the bass."""
    is_cgb: cython.bint = model != "dmg"
    apu: Apu = Apu.__new__(Apu)
    index: cython.int
    high_pass_hz: cython.double = CGB_HIGH_PASS_HZ if model == "cgb" else DMG_HIGH_PASS_HZ
    initialize_synthesizer(cython.address(apu.synthesizer), rate, ticks_per_second, high_pass_hz)
    apu.is_cgb, apu.state.sequencer_tick, apu.state.sweep.overflow_check_tick = is_cgb, SEQUENCER_TICKS, INT64_MAX
    for index in range(4):
        apu.outputs[index] = cython.address(apu.synthesizer)
        apu.state.channels[index].step_count = (
            WAVE_STEPS if index == WAVE else LFSR15_STEPS if index == NOISE else PULSE_STEPS
        )
        apu.state.channels[index].next_step_tick = apu.state.envelopes[index].start_tick = INT64_MAX
    apu.state.channels[WAVE].volume = 1
    power_off(apu)
    return apu


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sync_channel(apu: Apu, index: cython.size_t, now: int64_t) -> cython.pointer[Channel]:
    """Advances channel `index` to the tick `now`, and returns it."""
    channel: cython.pointer[Channel] = apu.state.channels + index
    if channel.next_step_tick <= now:
        advance_channel(channel, apu.outputs[index], now)
    return channel


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sync_sequencer(apu: Apu, now: int64_t) -> cython.void:
    if min(apu.state.sequencer_tick, apu.state.sweep.overflow_check_tick) <= now:
        run_sequencer(apu, now)
    apu.state.now = now


def run_sequencer(apu: Apu, now: int64_t) -> cython.void:
    while min(apu.state.sequencer_tick, apu.state.sweep.overflow_check_tick) <= now:
        if apu.state.sweep.overflow_check_tick <= apu.state.sequencer_tick:
            end_overflow_check(apu)
        else:
            step_sequencer(apu, apu.state.sequencer_tick, apu.state.sequencer_tick - SEQUENCER_TICKS // 2)
            apu.state.sequencer_tick += SEQUENCER_TICKS


def turn_off(apu: Apu, index: cython.int, now: int64_t) -> cython.void:
    channel: cython.pointer[Channel] = sync_channel(apu, index, now)
    channel.is_on, channel.next_step_tick = False, INT64_MAX
    update_output(channel, apu.outputs[index], now)


def update_routing(apu: Apu) -> cython.void:
    index: cython.int
    stereo_channel: cython.int
    gain = cython.declare(int32_t[2])
    for index in range(4):
        for stereo_channel in range(2):
            is_routed: cython.int = (
                apu.state.registers[NR51] >> (index + 4 - 4 * stereo_channel) & ~apu.state.mute_mask >> index & 1
            )
            gain[stereo_channel] = is_routed * ((apu.state.registers[NR50] >> (4 - 4 * stereo_channel) & 7) + 1)
        if gain[0] != apu.state.channels[index].gain[0] or gain[1] != apu.state.channels[index].gain[1]:
            channel: cython.pointer[Channel] = sync_channel(apu, index, apu.state.now)
            channel.gain[0], channel.gain[1] = gain[0], gain[1]
            update_output(channel, apu.outputs[index], apu.state.now)


def power_on(apu: Apu) -> cython.void:
    apu.state.registers[NR52], apu.state.power_on_tick = 0x80, apu.state.now
    # If the DIV bit is already set, its first falling edge is ignored (div_write_trigger_10).
    apu.state.sequencer_step = 7 if apu.state.sequencer_tick - apu.state.now <= SEQUENCER_TICKS // 2 else 0


def power_off(apu: Apu) -> cython.void:
    register: cython.int
    index: cython.int
    for register in range(NR50):
        length: int32_t = apu.state.length_counters[register // 5]
        write_channel(apu, register // 5, register % 5, 0)
        apu.state.length_counters[register // 5] = 0 if apu.is_cgb else length
    for index in range(4):
        apu.state.channels[index].position = apu.state.channels[index].sample = 0
    load_lfsr(apu.state.channels + NOISE, 0, LFSR15_STEPS)
    apu.state.registers[NR50] = apu.state.registers[NR51] = apu.state.registers[NR52] = 0
    apu.state.sweep.is_enabled = False
    update_routing(apu)


# The frame sequencer


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step_sequencer(apu: Apu, now: int64_t, rise_tick: int64_t) -> cython.void:
    """Handles the DIV bit's falling edge at `now`. Its preceding rising edge was at `rise_tick`."""
    step: uint32_t = apu.state.sequencer_step
    index: cython.int
    apu.state.sequencer_step = (step + 1) & 7
    for index in range(4):
        # The rising edge arms an envelope and the falling edge steps it, on any step (channel_1_nrx2_speed_change).
        if apu.state.envelopes[index].countdown == 0 and apu.state.envelopes[index].start_tick < rise_tick:
            step_envelope(apu, index, now)
    if step & 1:
        return
    for index in range(4):
        if apu.state.registers[5 * index + CONTROL] & 0x40 and apu.state.length_counters[index]:
            apu.state.length_counters[index] -= 1
            if not apu.state.length_counters[index]:
                turn_off(apu, index, now)
    if step & 2 and apu.state.sweep.is_enabled:
        clock_sweep(apu, now)
    if step == 6:
        for index in range(4):
            apu.state.envelopes[index].countdown -= apu.state.envelopes[index].countdown > 0


def step_envelope(apu: Apu, index: cython.int, now: int64_t) -> cython.void:
    envelope: cython.pointer[Envelope] = apu.state.envelopes + index
    setting: uint32_t = apu.state.registers[5 * index + ENVELOPE]
    volume: uint32_t = apu.state.channels[index].volume + (1 if setting & 8 else -1)
    envelope.countdown = setting & 7
    if volume > 15 or not apu.state.channels[index].is_on:
        envelope.is_finished, envelope.start_tick = True, INT64_MAX
    else:
        channel: cython.pointer[Channel] = sync_channel(apu, index, now)
        channel.volume = volume
        update_output(channel, apu.outputs[index], now)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_sweep_period(apu: Apu) -> int32_t:
    change: int32_t = apu.state.sweep.shadow_period >> (apu.state.registers[NR10] & 7)
    return apu.state.sweep.shadow_period + (-change if apu.state.registers[NR10] & 8 else change)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def start_overflow_check(apu: Apu, now: int64_t) -> cython.void:
    """Schedules the check, which takes one microsecond per bit of the sweep's shift (channel_1_sweep)."""
    apu.state.sweep.overflow_check_tick = now + 2 * (apu.state.registers[NR10] & 7) + 2
    apu.state.sweep.has_subtracted |= apu.state.registers[NR10] >> 3 & 1


def end_overflow_check(apu: Apu) -> cython.void:
    if compute_sweep_period(apu) > 2047:
        turn_off(apu, PULSE_1, apu.state.sweep.overflow_check_tick)
    apu.state.sweep.overflow_check_tick = INT64_MAX


def clock_sweep(apu: Apu, now: int64_t) -> cython.void:
    sweep: cython.pointer[Sweep] = cython.address(apu.state.sweep)
    pace: int32_t = apu.state.registers[NR10] >> 4 & 7
    sweep.countdown -= 1
    if sweep.countdown > 0:
        return
    sweep.countdown = pace or 8
    # Just after a trigger, the shadow period is not loaded yet (channel_1_sweep_restart_2).
    if not pace or now - sweep.trigger_tick <= 4:
        return
    if apu.state.registers[NR10] & 7 and compute_sweep_period(apu) <= 2047:
        sweep.shadow_period = compute_sweep_period(apu)
        channel: cython.pointer[Channel] = sync_channel(apu, PULSE_1, now)
        apu.state.registers[NR13] = sweep.shadow_period & 0xFF
        apu.state.registers[NR14] = apu.state.registers[NR14] & 0xF8 | sweep.shadow_period >> 8
        set_period(apu, PULSE_1, now)
        update_output(channel, apu.outputs[PULSE_1], now)
    start_overflow_check(apu, now)


# Writes to a channel


def write_channel(apu: Apu, index: cython.int, register_offset: cython.int, value: uint32_t) -> cython.void:
    register: uint32_t = 5 * index + register_offset
    old: uint32_t = apu.state.registers[register]
    now: int64_t = apu.state.now
    i: cython.int
    if register_offset == LENGTH:
        set_length(apu, index, value)
    # Drivers rewrite most registers unchanged on every tick.
    if (
        value == old
        and not (register_offset == CONTROL and value & 0x80)
        and register_offset != ENVELOPE
        and apu.state.registers[NR52]
    ):
        return
    channel: cython.pointer[Channel] = sync_channel(apu, index, now)
    apu.state.registers[register] = value
    if register == NR10:
        if not value & 7:
            apu.state.sweep.overflow_check_tick = INT64_MAX
        if apu.state.sweep.has_subtracted and not value & 8:
            turn_off(apu, index, now)
    elif register == NR30:
        channel.is_dac_on = value >> 7
    elif register == NR32:
        channel.level_shift, channel.has_transitions = (value >> 5 & 3) - 1 if value & 0x60 else 4, False
    elif register == NR43:
        set_noise_clock(apu, old, value)
    elif register_offset == LENGTH and index < WAVE:
        channel.has_transitions = False
        for i in range(8):
            channel.waveform[i] = DUTY_PATTERNS[value >> 6] >> i & 1
    elif register_offset == ENVELOPE:
        write_envelope(apu, index, old, value)
    elif register_offset >= PERIOD:
        if index != NOISE:
            set_period(apu, index, now)
        if register_offset == CONTROL:
            write_control(apu, index, old, value)
    if not channel.is_dac_on:
        channel.is_on, channel.next_step_tick = False, INT64_MAX
    update_output(channel, apu.outputs[index], now)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_length(apu: Apu, index: cython.int, value: uint32_t) -> cython.void:
    apu.state.length_counters[index] = 256 - value if index == WAVE else 64 - (value & 63)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_period(apu: Apu, index: cython.int, now: int64_t) -> cython.void:
    """Applies NRx3 and NRx4 from the next step, or now if a pulse is reloading (channel_1_freq_change_timing)."""
    channel: cython.pointer[Channel] = apu.state.channels + index
    counts: int32_t = 2048 - (
        (apu.state.registers[5 * index + CONTROL] & 7) << 8 | apu.state.registers[5 * index + PERIOD]
    )
    channel.period_ticks = counts if index == WAVE else 2 * counts
    if index != WAVE and channel.is_on and now - channel.last_step_tick < 2:
        channel.next_step_tick = channel.last_step_tick + channel.period_ticks


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_noise_divisor(setting: uint32_t) -> int32_t:
    """Returns the ticks per increment of the noise counter for the NR43 value `setting`."""
    return 4 * (setting & 7) or 2


def set_noise_clock(apu: Apu, old: uint32_t, new: uint32_t) -> cython.void:
    """Applies NR43. The counter continues, and the newly selected bit clocks the LFSR (channel_4_freq_change)."""
    channel: cython.pointer[Channel] = apu.state.channels + NOISE
    old_divisor: int32_t = get_noise_divisor(old)
    new_divisor: int32_t = get_noise_divisor(new)
    if (old ^ new) & 8:
        load_lfsr(channel, get_lfsr(channel), LFSR7_STEPS if new & 8 else LFSR15_STEPS)
    channel.clock_shift = new >> 4
    channel.period_ticks = new_divisor << (channel.clock_shift + 1)
    if not channel.is_on:
        return
    # Increments between the next one and the LFSR's step.
    remaining_counts: int64_t = (channel.next_step_tick - apu.state.now - 1) // old_divisor
    tick: int64_t = channel.next_step_tick - remaining_counts * old_divisor
    if tick - old_divisor == apu.state.now:  # the divider is reloading, so it uses the new divisor
        tick = apu.state.now + new_divisor
        if new & 7:
            tick += ~(tick - apu.state.power_on_tick) & 2
    count: uint32_t = channel.counter - remaining_counts
    wait_counts: uint32_t = ((1 << channel.clock_shift) - count) & ((2 << channel.clock_shift) - 1)
    channel.counter, channel.next_step_tick = (
        count + wait_counts,
        tick + cython.cast(int64_t, wait_counts) * new_divisor,
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_envelope(apu: Apu, index: cython.int, old: uint32_t, new: uint32_t) -> cython.void:
    channel: cython.pointer[Channel] = apu.state.channels + index
    envelope: cython.pointer[Envelope] = apu.state.envelopes + index
    channel.is_dac_on = new & 0xF8 != 0
    if not channel.is_on:
        return
    is_idle: cython.bint = old & 7 == 0 and not envelope.is_finished
    volume: int32_t = channel.volume
    # Zombie mode. The DMG follows Pan Docs' rule for the early revisions ("Obscure Behavior"), and the CGB-E follows
    # the tables of channel_1_volume and channel_1_nrx2_glitch.
    if not apu.is_cgb:
        volume += 1 if is_idle else 0 if old & 8 else 2
        volume = 16 - volume if (old ^ new) & 8 else volume
    elif new & 8:
        volume = (volume if old & 8 else 14 - volume) + is_idle
    else:
        volume = (-volume if old & 8 else volume) - (is_idle and new & 7 != 0)
    channel.volume = volume & 15
    if not new & 7:
        envelope.start_tick = INT64_MAX
    elif is_idle:
        envelope.start_tick = apu.state.now


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_control(apu: Apu, index: cython.int, old: uint32_t, new: uint32_t) -> cython.void:
    # Enabling the length counter in the first half of its period clocks it once more (blargg 03-trigger).
    has_extra_clock: cython.bint = new & 0x40 and apu.state.sequencer_step & 1
    if has_extra_clock and not old & 0x40 and apu.state.length_counters[index]:
        apu.state.length_counters[index] -= 1
        if not apu.state.length_counters[index] and not new & 0x80:
            turn_off(apu, index, apu.state.now)
    if new & 0x80:
        if not apu.state.length_counters[index]:
            apu.state.length_counters[index] = (256 if index == WAVE else 64) - has_extra_clock
        trigger_channel(apu, index)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def trigger_channel(apu: Apu, index: cython.int) -> cython.void:
    """Restarts a channel after its type's start delay (the channel_n_delay, _align and _restart tests)."""
    channel: cython.pointer[Channel] = apu.state.channels + index
    now: int64_t = apu.state.now
    aligned_tick: int64_t = now + ((now - apu.state.power_on_tick) & 1)  # to 1 MHz
    if index == WAVE:
        if channel.is_on and channel.next_step_tick == now + 1 and not apu.is_cgb:
            corrupt_wave_ram(apu, (channel.position + 1) >> 1 & 15)
        if channel.last_step_tick > 0:  # the upper nibble of the last byte read plays first
            channel.sample = channel.waveform[channel.position & 30]
        channel.position, channel.next_step_tick = 0, now + channel.period_ticks + 3
    else:
        setting: uint32_t = apu.state.registers[5 * index + ENVELOPE]
        channel.volume = setting >> 4
        apu.state.envelopes[index] = Envelope(setting & 7, False, now if setting & 7 else INT64_MAX)
        if index == NOISE:
            divisor: uint32_t = apu.state.registers[NR43] & 7
            channel.next_step_tick = aligned_tick + channel.period_ticks // 2 + (8 if channel.is_on else 4)
            if (
                divisor and not (aligned_tick - apu.state.power_on_tick) & 2
            ):  # to 512 kHz (channel_4_frequency_alignment)
                channel.next_step_tick += 2 if divisor == 1 else -2
            load_lfsr(channel, 0, channel.step_count)
            channel.counter = 1 << channel.clock_shift
        else:
            channel.next_step_tick = aligned_tick + channel.period_ticks + (2 if channel.is_on else 4)
    channel.sample *= channel.is_on
    channel.is_on, channel.last_step_tick = True, -2
    if index == PULSE_1:
        sweep: uint32_t = apu.state.registers[NR10]
        shadow_period: int32_t = 2048 - channel.period_ticks // 2
        apu.state.sweep = Sweep(shadow_period, sweep >> 4 & 7 or 8, sweep & 0x77 != 0, False, now, INT64_MAX)
        if sweep & 7:
            start_overflow_check(apu, aligned_tick + 2)


# Wave RAM


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_wave_ram_index(apu: Apu, register: uint32_t) -> cython.int:
    """Returns the index of the wave RAM byte that an access to `register` reaches, or -1 for none.

    While the channel is on, this is the byte that it is playing. On the DMG that byte is accessible only on the tick at
    which the channel reads it (blargg 09-wave read while on).
    """
    channel: cython.pointer[Channel] = sync_channel(apu, WAVE, apu.state.now)
    if not channel.is_on:
        return register - WAVE_RAM
    if apu.is_cgb or channel.last_step_tick == apu.state.now:
        return channel.position >> 1
    return -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_wave_byte(apu: Apu, index: cython.int, value: uint32_t) -> cython.void:
    channel: cython.pointer[Channel] = apu.state.channels + WAVE
    apu.state.registers[WAVE_RAM + index] = value
    channel.waveform[2 * index], channel.waveform[2 * index + 1] = value >> 4, value & 15
    channel.has_transitions = False
    if channel.is_on:
        update_output(channel, apu.outputs[WAVE], apu.state.now)


def corrupt_wave_ram(apu: Apu, index: cython.int) -> cython.void:
    """Copies byte `index`, or its aligned four bytes, to the start of wave RAM.

    The DMG does this when the channel is triggered while it reads that byte (blargg 10-wave trigger).
    """
    i: cython.int
    for i in range(1 if index < 4 else 4):
        set_wave_byte(apu, i, apu.state.registers[WAVE_RAM + (index if index < 4 else (index & 12) + i)])
