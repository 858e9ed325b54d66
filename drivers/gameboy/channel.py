"""One APU channel's waveform generator and DAC, which pass their edges to the synthesiser.

Every waveform, noise included, is periodic and has a table of its transitions, so a channel advances by arithmetic
rather than step by step. Two signals are averaged here, because the synthesiser's low-pass filter would average them
anyway: a tone above half the frame rate, and 15-bit noise that steps more than about twice per frame.
"""

import cython
from cython.cimports.chiplane.drivers.gameboy.channel import (
    LFSR7_OFFSET,
    LFSR7_STEPS,
    LFSR15_STEPS,
    LFSR_TABLE_SIZE,
    NOISE_SAMPLE_COUNT,
    NOISE_TABLE_COUNT,
    WAVE_STEPS,
    Channel,
    TransitionTable,
)
from cython.cimports.chiplane.dsp.synthesizer import EdgeTrain, Synthesizer, Transition
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint16_t, uint32_t

if not cython.compiled:
    from chiplane.dsp.synthesizer import add_edge, add_edge_train

# Half sample units per eighth of a DAC step. A simultaneous full swing of all four channels still fits 16 bits.
EIGHTH_STEP_AMPLITUDE = cython.declare(cython.const[int32_t], 13)

# Table 0 is the 15-bit LFSR's output, 1 to 3 are its sums over 2, 4 and 8 steps, and 4 is the 7-bit LFSR's output.
NOISE_TABLES = cython.declare(TransitionTable[NOISE_TABLE_COUNT])
NOISE_SAMPLES = cython.declare(uint8_t[NOISE_SAMPLE_COUNT])
NOISE_CUMULATIVE_COUNTS = cython.declare(uint16_t[NOISE_SAMPLE_COUNT])
NOISE_TRANSITIONS = cython.declare(Transition[NOISE_SAMPLE_COUNT])
# The LFSR's value at each position, and the inverse map. The 7-bit LFSR's entries start at LFSR7_OFFSET.
LFSR_VALUES = cython.declare(uint16_t[LFSR_TABLE_SIZE])
LFSR_POSITIONS = cython.declare(uint16_t[LFSR_TABLE_SIZE])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def shift_lfsr(lfsr: uint32_t, is_7_bit: cython.bint) -> uint32_t:
    feedback: uint32_t = 0x4040 if is_7_bit else 0x4000
    return lfsr >> 1 & ~feedback | (0 if (lfsr ^ lfsr >> 1) & 1 else feedback)


def find_transitions(
    samples: cython.pointer[uint8_t],
    length: cython.int,
    shift: cython.int,
    transitions: cython.pointer[Transition],
    cumulative_counts: cython.pointer[uint16_t],
) -> int32_t:
    """Fills `transitions` and `cumulative_counts` for one cycle of a waveform, and returns the sum of its samples."""
    previous: cython.int = samples[length - 1] >> shift
    count: cython.int = 0
    total: int32_t = 0
    position: cython.int
    for position in range(length):
        sample: cython.int = samples[position] >> shift
        transitions[count] = Transition(position, sample - previous)
        count += sample != previous
        cumulative_counts[position], previous = count, sample
        total += sample
    return total


def build_noise_tables() -> cython.void:
    lfsr: uint32_t = 0
    position: cython.int
    table_index: cython.int
    for position in range(LFSR15_STEPS):
        LFSR_VALUES[position], LFSR_POSITIONS[lfsr] = lfsr, position
        lfsr = shift_lfsr(lfsr, False)
    for position in range(2 * LFSR7_STEPS):  # the first cycle flushes the upper bits
        LFSR_VALUES[LFSR7_OFFSET + position % LFSR7_STEPS], LFSR_POSITIONS[LFSR7_OFFSET + (lfsr & 0x7F)] = (
            lfsr,
            position % LFSR7_STEPS,
        )
        lfsr = shift_lfsr(lfsr, True)
    noise = cython.declare(TransitionTable)
    noise.samples, noise.cumulative_counts, noise.transitions = (
        NOISE_SAMPLES,
        NOISE_CUMULATIVE_COUNTS,
        NOISE_TRANSITIONS,
    )
    for table_index in range(NOISE_TABLE_COUNT):
        length: uint32_t = LFSR7_STEPS if table_index == 4 else ((LFSR15_STEPS - 1) >> table_index) + 1
        for position in range(LFSR7_STEPS if table_index == 4 else LFSR15_STEPS):
            noise.samples[position >> (table_index & 3)] += (
                LFSR_VALUES[LFSR7_OFFSET * (table_index == 4) + position] & 1
            )
        find_transitions(noise.samples, length, 0, noise.transitions, noise.cumulative_counts)
        noise.transition_count = noise.cumulative_counts[length - 1]
        NOISE_TABLES[table_index] = noise
        noise = TransitionTable(
            noise.samples + length, noise.cumulative_counts + length, noise.transitions + noise.transition_count, 0
        )


build_noise_tables()


def get_lfsr(channel: cython.pointer[Channel]) -> uint32_t:
    is_7_bit: cython.bint = channel.step_count == LFSR7_STEPS
    lfsr: uint32_t = channel.lfsr
    _: uint32_t
    if channel.shift_count == 8 and not channel.is_locked:
        return LFSR_VALUES[LFSR7_OFFSET * is_7_bit + channel.position]
    # For the first 8 shifts, the 7-bit LFSR's position does not determine its upper bits.
    for _ in range(channel.shift_count):
        lfsr = shift_lfsr(lfsr, is_7_bit)
    return lfsr


def load_lfsr(channel: cython.pointer[Channel], lfsr: uint32_t, length: uint32_t) -> cython.void:
    feedback_bits: uint32_t = lfsr & length  # each length is also the mask of the bits that feed back
    channel.lfsr, channel.step_count, channel.shift_count, channel.is_locked = lfsr, length, 0, feedback_bits == length
    channel.position = LFSR_POSITIONS[LFSR7_OFFSET * (length == LFSR7_STEPS) + feedback_bits] if feedback_bits else 0
    channel.sample = lfsr & 1


def advance_channel(
    channel: cython.pointer[Channel], synthesizer: cython.pointer[Synthesizer], end_tick: int64_t
) -> cython.void:
    """Performs the steps up to and including `end_tick`, which must not be before `next_step_tick`."""
    steps: uint32_t = (
        cython.cast(uint32_t, end_tick - channel.next_step_tick) // cython.cast(uint32_t, channel.period_ticks) + 1
    )
    first_tick: int64_t = channel.next_step_tick
    channel.next_step_tick += cython.cast(int64_t, steps) * channel.period_ticks
    channel.last_step_tick = channel.next_step_tick - channel.period_ticks
    is_audible: cython.bint = synthesizer.state.is_audible and channel.volume and channel.gain[0] | channel.gain[1]
    if channel.step_count <= WAVE_STEPS:
        advance_waveform(channel, synthesizer, steps, first_tick, is_audible)
    else:
        advance_noise(channel, synthesizer, steps, first_tick, is_audible)
    level: int32_t = get_dac_level(channel, synthesizer)
    channel.amplitude[0], channel.amplitude[1] = level * channel.gain[0], level * channel.gain[1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def advance_waveform(
    channel: cython.pointer[Channel],
    synthesizer: cython.pointer[Synthesizer],
    steps: uint32_t,
    tick: int64_t,
    is_audible: cython.bint,
) -> cython.void:
    table = cython.declare(TransitionTable)
    end: uint32_t = channel.position + steps
    position: uint32_t = end & (channel.step_count - 1)
    if is_audible and channel.level_shift < 4 and not is_above_nyquist(channel, synthesizer):
        update_transitions(channel)
        # `sample` is stale between a trigger or a waveform write and this step.
        if channel.sample != channel.waveform[channel.position]:
            channel.sample = channel.waveform[channel.position]
            update_output(channel, synthesizer, tick)
        table.cumulative_counts, table.transitions, table.transition_count = (
            channel.cumulative_counts,
            channel.transitions,
            channel.cumulative_counts[channel.step_count - 1],
        )
        emit_edges(
            channel, synthesizer, table, 0, tick, end >> (5 if channel.step_count == WAVE_STEPS else 3), position
        )
    channel.position, channel.sample = position, channel.waveform[position]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def advance_noise(
    channel: cython.pointer[Channel],
    synthesizer: cython.pointer[Synthesizer],
    steps: uint32_t,
    tick: int64_t,
    is_audible: cython.bint,
) -> cython.void:
    channel.counter += steps << (channel.clock_shift + 1)
    if channel.clock_shift >= 14:  # the counter has no such bit
        return
    channel.shift_count = min(channel.shift_count + steps, 8)
    if channel.is_locked:
        return
    is_7_bit: cython.bint = channel.step_count == LFSR7_STEPS
    end: uint32_t = channel.position + steps
    cycle_count: uint32_t = end // LFSR7_STEPS if is_7_bit else end // LFSR15_STEPS
    position: uint32_t = end - cycle_count * channel.step_count
    if is_audible:
        averaging_bits: cython.int = get_averaging_bits(channel, synthesizer)
        emit_edges(
            channel,
            synthesizer,
            NOISE_TABLES[4 * is_7_bit + averaging_bits],
            averaging_bits,
            tick,
            cycle_count,
            position,
        )
    channel.position, channel.sample = position, NOISE_TABLES[4 * is_7_bit].samples[position]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def emit_edges(
    channel: cython.pointer[Channel],
    synthesizer: cython.pointer[Synthesizer],
    table: TransitionTable,
    averaging_bits: cython.int,
    tick: int64_t,
    cycle_count: uint32_t,
    position: uint32_t,
) -> cython.void:
    """Emits the edges from the step at `tick` to `position`, after `cycle_count` wraparounds of the waveform.

    Each sample of `table` covers 2^averaging_bits steps.
    """
    train = cython.declare(EdgeTrain)
    train.transitions, train.transition_count = table.transitions, table.transition_count
    train.first_transition = table.cumulative_counts[channel.position >> averaging_bits]
    train.edge_count = (
        cycle_count * table.transition_count
        + table.cumulative_counts[position >> averaging_bits]
        - train.first_transition
    )
    train.start_time = (
        tick - cython.cast(int64_t, channel.position + 1) * channel.period_ticks
    ) * synthesizer.frames_per_tick - synthesizer.state.origin_time
    train.sample_period = channel.period_ticks * synthesizer.frames_per_tick << averaging_bits
    train.cycle_period = channel.period_ticks * synthesizer.frames_per_tick * channel.step_count
    scale: int32_t = -(8 >> averaging_bits) * EIGHTH_STEP_AMPLITUDE * channel.volume
    train.left, train.right = scale * channel.gain[0], scale * channel.gain[1]
    add_edge_train(synthesizer, cython.address(train))


def update_output(
    channel: cython.pointer[Channel], synthesizer: cython.pointer[Synthesizer], now: int64_t
) -> cython.void:
    """Emits an edge for a level change that a register write, the envelope or the length counter caused."""
    level: int32_t = get_dac_level(channel, synthesizer)
    left: int32_t = level * channel.gain[0] - channel.amplitude[0]
    right: int32_t = level * channel.gain[1] - channel.amplitude[1]
    channel.amplitude[0] += left
    channel.amplitude[1] += right
    if synthesizer.state.is_audible and left | right:
        add_edge(synthesizer, now, left, right)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def update_transitions(channel: cython.pointer[Channel]) -> cython.void:
    if not channel.has_transitions:
        total: uint32_t = find_transitions(
            channel.waveform, channel.step_count, channel.level_shift, channel.transitions, channel.cumulative_counts
        )
        channel.mean_eighths, channel.has_transitions = 8 * total // channel.step_count, True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_above_nyquist(channel: cython.pointer[Channel], synthesizer: cython.pointer[Synthesizer]) -> cython.bint:
    return channel.period_ticks * channel.step_count < 2 * synthesizer.ticks_per_frame


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_averaging_bits(channel: cython.pointer[Channel], synthesizer: cython.pointer[Synthesizer]) -> cython.int:
    """Returns log2 of the number of noise steps to average: as many as fit in 3/4 of a frame, at most 8."""
    max_ticks: int64_t = 3 * synthesizer.ticks_per_frame >> 2
    if channel.step_count == LFSR7_STEPS or channel.is_locked:
        return 0
    return (
        (2 * channel.period_ticks <= max_ticks)
        + (4 * channel.period_ticks <= max_ticks)
        + (8 * channel.period_ticks <= max_ticks)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_dac_level(channel: cython.pointer[Channel], synthesizer: cython.pointer[Synthesizer]) -> int32_t:
    """Returns the DAC's output before the master volume. Its slope is negative, as on the hardware."""
    eighths: int32_t = 8 * (channel.sample >> channel.level_shift)
    if not channel.is_on:
        return 60 * EIGHTH_STEP_AMPLITUDE * channel.is_dac_on
    if channel.step_count > WAVE_STEPS:
        averaging_bits: cython.int = get_averaging_bits(channel, synthesizer)
        if averaging_bits:
            eighths = NOISE_TABLES[averaging_bits].samples[channel.position >> averaging_bits] << (3 - averaging_bits)
    elif is_above_nyquist(channel, synthesizer):
        update_transitions(channel)
        eighths = channel.mean_eighths
    return (60 - eighths * channel.volume) * EIGHTH_STEP_AMPLITUDE
