# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
"""Synthesises slot output: waveform interpolation, attenuation, FM through the sound stack, and the sends.

Each slot is processed a block at a time in vectorisable loops. Only slots in an FM feedback loop run sample by sample.
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.saturn.scsp import slot as slot_unit
from cython.cimports.chiplane.drivers.saturn.scsp.constants import BLOCK_FRAMES, RAM_SIZE, SLOT_COUNT
from cython.cimports.chiplane.drivers.saturn.scsp.slot import FRACTION_BITS, HISTORY_LENGTH, Slot, Trajectory
from cython.cimports.chiplane.drivers.saturn.scsp.synthesis import STACK_DELAY, FmBuffers, MixBuffers, Operator
from cython.cimports.libc.stdint import int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

if not cython.compiled:
    from chiplane.drivers.saturn.scsp import lfo as oscillator
    from chiplane.drivers.saturn.scsp.mute import apply_ramp


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_sample_address(base: uint32_t, width_shift: cython.int, index: uint32_t) -> uint32_t:
    return min((base + (index << width_shift)) & 0xFFFFF, cython.cast(uint32_t, RAM_SIZE))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_four_bytes(offset: cython.pointer[cython.const[uint8_t]]) -> uint32_t:
    return offset[0] | offset[1] << 8 | offset[2] << 16 | cython.cast(uint32_t, offset[3]) << 24


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _interpolate_samples(
    data: uint32_t, width_shift: cython.int, xor_mask: int32_t, fraction_64ths: int32_t
) -> int32_t:
    """Interpolates between the first two samples in `data`, which holds four RAM bytes with the first one lowest."""
    first: int32_t = cython.cast(int32_t, data << 24) >> 16
    second: int32_t = cython.cast(int32_t, data << 16) >> 24 << 8
    if width_shift:
        first |= data >> 8 & 0xFF
        second = cython.cast(int32_t, data << 8) >> 24 << 8 | cython.cast(int32_t, data >> 24)
    first ^= xor_mask
    return first + (((second ^ xor_mask) - first) * fraction_64ths >> 6)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_attenuation(sample: int32_t, level: int32_t) -> int32_t:
    """Attenuates `sample` by 6 dB per 64 units of `level`, interpolating linearly between those points."""
    return sample * (127 - (level & 63)) >> (7 + (level >> 6))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _generate_internal_sample(slot: cython.pointer[Slot], sample: int64_t) -> int32_t:
    """Returns the output of a slot that is not reading RAM: noise or zero, inverted by SBCTL."""
    if slot.source == slot_unit.FROM_NOISE:
        return cython.cast(int16_t, oscillator.get_noise_byte(sample, slot.index) << 8) ^ slot.xor_mask
    return slot.xor_mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _generate_samples(
    slot: cython.pointer[Slot],
    ram: cython.pointer[cython.const[uint8_t]],
    trajectory: cython.pointer[Trajectory],
    count: cython.int,
    output: cython.pointer[int32_t],
) -> cython.void:
    """Generates the samples of `trajectory`, except for those that are frequency-modulated."""
    read_count: cython.int = trajectory.read_count if slot.source == slot_unit.FROM_RAM else 0
    unmodulated_count: cython.int = 0 if slot.modulation else read_count
    base: uint32_t = slot.address
    width_shift: cython.int = slot.width_shift
    xor_mask: int32_t = slot.xor_mask
    i: cython.Py_ssize_t
    for i in range(unmodulated_count):
        output[i] = _get_sample_address(base, width_shift, trajectory.positions[i] >> FRACTION_BITS & 0xFFFF)
    for i in range(unmodulated_count):
        output[i] = _read_four_bytes(ram + output[i])
    for i in range(unmodulated_count):
        output[i] = _interpolate_samples(
            output[i], width_shift, xor_mask, trajectory.positions[i] >> (FRACTION_BITS - 6) & 63
        )
    for i in range(read_count, count):
        output[i] = _generate_internal_sample(slot, slot.sample - count + i)
    if not slot.is_direct:
        for i in range(read_count - unmodulated_count, count):
            output[i] = _apply_attenuation(output[i], trajectory.levels[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix_sends(
    slot: cython.pointer[Slot], samples: cython.pointer[int32_t], count: cython.int, buffers: cython.pointer[MixBuffers]
) -> cython.void:
    """Adds the slot's last `count` samples to the direct mix and to its DSP input."""
    first: cython.int = slot.sample - count - buffers.start
    left: cython.pointer[int32_t] = buffers.direct_mix[0] + first
    right: cython.pointer[int32_t] = buffers.direct_mix[1] + first
    effect: cython.pointer[int32_t] = buffers.inputs[slot.dsp_input] + 1 + first
    left_gain: int32_t = slot.direct_gains[0]
    right_gain: int32_t = slot.direct_gains[1]
    shift: cython.int = 7 - slot.dsp_level
    i: cython.Py_ssize_t
    ramped_samples = cython.declare(int32_t[BLOCK_FRAMES])
    if buffers.mute.ramp_mask >> slot.index & 1:
        apply_ramp(buffers.mute, slot.index, first, count, samples, ramped_samples)
        samples = ramped_samples
    elif buffers.mute.mask >> slot.index & 1:
        return
    if buffers.is_output_needed and left_gain | right_gain:
        for i in range(count):
            left[i] += samples[i] * left_gain >> 14
            right[i] += samples[i] * right_gain >> 14
        if buffers.stems:
            add_to_stem(buffers, slot.index, first, count, samples, 0, slot.direct_gains)
    if slot.dsp_level:
        buffers.nonzero_input_mask |= 1 << slot.dsp_input
        for i in range(count):
            effect[i] += samples[i] << 4 >> shift


def add_to_stem(
    buffers: cython.pointer[MixBuffers],
    stem: cython.int,
    first: cython.int,
    count: cython.int,
    samples: cython.pointer[cython.const[int32_t]],
    shift: cython.int,
    gains: cython.pointer[cython.const[cython.int]],
) -> cython.void:
    """Adds `samples >> shift`, at the left and right `gains`, to `stem` from index `first` of the block."""
    stereo_channel: cython.int
    i: cython.Py_ssize_t
    buffers.stem_mask |= cython.cast(uint64_t, 1) << stem
    for stereo_channel in range(2):
        target: cython.pointer[int32_t] = buffers.stems + (2 * stem + stereo_channel) * BLOCK_FRAMES + first
        gain: int32_t = gains[stereo_channel]
        for i in range(count):
            target[i] += (samples[i] >> shift) * gain >> 14


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rotate_stack_history(slot: cython.pointer[Slot], count: int64_t) -> cython.void:
    """Advances the history without writing. The stack holds two samples per slot, which alternate under STWINH."""
    older: int16_t = slot.stack_history[HISTORY_LENGTH - 2 + (count & 1)]
    newer: int16_t = slot.stack_history[HISTORY_LENGTH - 1 - (count & 1)]
    slot.stack_history[0], slot.stack_history[1], slot.stack_history[2], slot.stack_history[3] = (
        older,
        newer,
        older,
        newer,
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _update_stack_history(
    slot: cython.pointer[Slot], samples: cython.pointer[int32_t], count: cython.int
) -> cython.void:
    i: cython.Py_ssize_t
    if slot.is_stack_inhibited:
        _rotate_stack_history(slot, count)
        return
    for i in range(HISTORY_LENGTH):
        slot.stack_history[i] = (
            slot.stack_history[i + count] if i + count < HISTORY_LENGTH else samples[i + count - HISTORY_LENGTH]
        )


def is_silent(slot: cython.pointer[Slot]) -> cython.bint:
    """Returns whether the slot outputs only zeros until a register changes. Such a slot is advanced lazily."""
    return not (slot.is_reading or slot.xor_mask or slot.source == slot_unit.FROM_NOISE)


def _synthesize_slot(
    slot: cython.pointer[Slot],
    ram: cython.pointer[cython.const[uint8_t]],
    end_sample: int64_t,
    buffers: cython.pointer[MixBuffers],
) -> simd_void:
    trajectory = cython.declare(Trajectory)
    samples = cython.declare(int32_t[BLOCK_FRAMES])
    is_routed: cython.bint = (buffers.is_output_needed and slot.direct_gains[0] | slot.direct_gains[1]) or (
        buffers.is_dsp_active and slot.dsp_level
    )
    while (not is_routed or is_silent(slot)) and end_sample - slot.sample > HISTORY_LENGTH:
        skip_count: cython.int = min(end_sample - slot.sample - HISTORY_LENGTH, 1 << 30)
        slot_unit.advance_slot(slot, skip_count, cython.NULL)
        _rotate_stack_history(slot, skip_count)
    count: cython.int = end_sample - slot.sample
    is_routed = not is_silent(slot)
    slot_unit.advance_slot(slot, count, cython.address(trajectory))
    _generate_samples(slot, ram, cython.address(trajectory), count, samples)
    _update_stack_history(slot, samples, count)
    if is_routed:
        _mix_sends(slot, samples, count, buffers)


def synthesize_slot(
    slot: cython.pointer[Slot],
    ram: cython.pointer[cython.const[uint8_t]],
    end_sample: int64_t,
    buffers: cython.pointer[MixBuffers],
) -> cython.void:
    """Synthesises a slot that takes no part in FM, up to but excluding `end_sample`."""
    if slot.sample < end_sample:
        _synthesize_slot(slot, ram, end_sample, buffers)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_modulator_age(slot: cython.pointer[Slot], modulator_index: cython.int) -> cython.int:
    """Returns the age, in slot cycles, of the stack entry that MDXSL (index 0) or MDYSL (index 1) selects."""
    age: cython.int = 64 - slot.modulators[modulator_index]
    return age if age > STACK_DELAY else age + 64


def get_fm_mask(slots: cython.pointer[Slot]) -> uint32_t:
    """Returns the mask of slots that are modulated, directly follow a modulated slot, or are modulators."""
    slot_mask: uint32_t = 0
    slot_index: cython.int
    for slot_index in range(SLOT_COUNT):
        if slots[slot_index].modulation:
            slot_mask |= 1 << slot_index | 1 << ((slot_index + 1) & 31)
            slot_mask |= 1 << ((slot_index - _get_modulator_age(slots + slot_index, 0)) & 31) | 1 << (
                (slot_index - _get_modulator_age(slots + slot_index, 1)) & 31
            )
    return slot_mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _create_operator(
    slot: cython.pointer[Slot], fm_buffers: cython.pointer[FmBuffers], output: cython.pointer[int32_t]
) -> Operator:
    x_slot: cython.int = slot.index - _get_modulator_age(slot, 0)
    y_slot: cython.int = slot.index - _get_modulator_age(slot, 1)
    operator = cython.declare(Operator)
    operator.modulator_x, operator.modulator_y = (
        fm_buffers.stack[x_slot & 31] + HISTORY_LENGTH + (x_slot >> 5),
        fm_buffers.stack[y_slot & 31] + HISTORY_LENGTH + (y_slot >> 5),
    )
    operator.trajectory, operator.output, operator.source_mask = (
        fm_buffers.trajectories + slot.index,
        output,
        1 << (x_slot & 31) | 1 << (y_slot & 31),
    )
    operator.next_positions = fm_buffers.trajectories[(slot.index + 1) & 31].positions + (slot.index == 31)
    operator.address, operator.width_shift, operator.xor_mask = slot.address, slot.width_shift, slot.xor_mask
    operator.modulation, operator.is_direct = slot.modulation, slot.is_direct
    return operator


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_phase_offset(operator: cython.pointer[Operator], i: cython.Py_ssize_t, position: uint32_t) -> int32_t:
    """Returns the fraction of `position` plus the modulation, in 64ths of a sample.

    The modulation is the sum of both inputs times 2 ** (MDL - 11), in whole 32nds of a sample.
    """
    modulation_32nds: int32_t = (operator.modulator_x[i] + operator.modulator_y[i]) << operator.modulation >> 11
    return 2 * modulation_32nds + (position >> (FRACTION_BITS - 6) & 63)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_modulated_address(operator: cython.pointer[Operator], i: cython.Py_ssize_t, phase_offset: int32_t) -> uint32_t:
    return _get_sample_address(
        operator.address,
        operator.width_shift,
        (operator.trajectory.positions[i] >> FRACTION_BITS & 0xFFFF) + (phase_offset << 15 >> 21),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_operator_sample(
    operator: cython.pointer[Operator], i: cython.Py_ssize_t, first: uint32_t, second: uint32_t, phase_offset: int32_t
) -> int32_t:
    """Interpolates and attenuates one sample.

    As a pipeline quirk, the address of `second` uses the carry from the next slot's position fraction.
    """
    data: uint32_t = first ^ (first ^ second) & (cython.cast(uint32_t, 0xFFFFFF00) << 8 * operator.width_shift)
    sample: int32_t = _interpolate_samples(data, operator.width_shift, operator.xor_mask, phase_offset & 63)
    return sample if operator.is_direct else _apply_attenuation(sample, operator.trajectory.levels[i])


def _modulate_block(operator: Operator, ram: cython.pointer[cython.const[uint8_t]]) -> simd_void:
    """Runs a whole block of an operator whose modulators are complete."""
    phase_offsets = cython.declare(int32_t[BLOCK_FRAMES])
    first_words = cython.declare(uint32_t[BLOCK_FRAMES])
    second_words = cython.declare(uint32_t[BLOCK_FRAMES])
    operator_pointer: cython.pointer[Operator] = cython.address(operator)
    count: cython.int = operator.trajectory.read_count
    i: cython.Py_ssize_t
    for i in range(count):
        phase_offsets[i] = _get_phase_offset(operator_pointer, i, operator.trajectory.positions[i])
        first_words[i], second_words[i] = (
            _get_modulated_address(operator_pointer, i, phase_offsets[i]),
            _get_modulated_address(
                operator_pointer, i, _get_phase_offset(operator_pointer, i, operator.next_positions[i])
            ),
        )
    for i in range(count):
        first_words[i], second_words[i] = (
            _read_four_bytes(ram + first_words[i]),
            _read_four_bytes(ram + second_words[i]),
        )
    for i in range(count):
        operator.output[i] = _compute_operator_sample(
            operator_pointer, i, first_words[i], second_words[i], phase_offsets[i]
        )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _modulate_sample(
    operator: cython.pointer[Operator], ram: cython.pointer[cython.const[uint8_t]], i: cython.Py_ssize_t
) -> cython.void:
    phase_offset: int32_t = _get_phase_offset(operator, i, operator.trajectory.positions[i])
    first: uint32_t = _read_four_bytes(ram + _get_modulated_address(operator, i, phase_offset))
    second: uint32_t = _read_four_bytes(
        ram + _get_modulated_address(operator, i, _get_phase_offset(operator, i, operator.next_positions[i]))
    )
    operator.output[i] = _compute_operator_sample(operator, i, first, second, phase_offset)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_operators(
    operators: cython.pointer[Operator],
    pending_mask: uint32_t,
    ram: cython.pointer[cython.const[uint8_t]],
    count: cython.int,
) -> cython.void:
    """Runs the operators in `pending_mask` in dependency order.

    Operators in or between feedback loops run together, sample by sample.
    """
    feedback_operators = cython.declare(cython.pointer[Operator][SLOT_COUNT])
    i: cython.Py_ssize_t
    slot_index: cython.int
    while pending_mask:
        previous: uint32_t = pending_mask
        for slot_index in range(SLOT_COUNT):
            if pending_mask >> slot_index & 1 and not operators[slot_index].source_mask & pending_mask:
                _modulate_block(operators[slot_index], ram)
                pending_mask ^= 1 << slot_index
        if pending_mask != previous:
            continue
        feedback_mask: uint32_t = pending_mask
        previous = 0
        while feedback_mask != previous:  # remove the operators that no remaining operator reads
            previous, feedback_mask = feedback_mask, 0
            for slot_index in range(SLOT_COUNT):
                feedback_mask |= operators[slot_index].source_mask & previous if previous >> slot_index & 1 else 0
        feedback_count: cython.int = 0
        for slot_index in range(SLOT_COUNT):
            if feedback_mask >> slot_index & 1:
                feedback_operators[feedback_count] = operators + slot_index
                feedback_count += 1
        for i in range(count):
            for slot_index in range(feedback_count):
                if i < feedback_operators[slot_index].trajectory.read_count:
                    _modulate_sample(feedback_operators[slot_index], ram, i)
        pending_mask ^= feedback_mask


def _synthesize_fm_slots(
    slots: cython.pointer[Slot],
    slot_mask: uint32_t,
    ram: cython.pointer[cython.const[uint8_t]],
    count: cython.int,
    buffers: cython.pointer[MixBuffers],
) -> simd_void:
    fm_buffers = cython.declare(FmBuffers)
    outputs = cython.declare(cython.pointer[int32_t][SLOT_COUNT])
    operators = cython.declare(Operator[SLOT_COUNT])
    modulated_mask: uint32_t = 0
    active_mask: uint32_t = 0
    slot: cython.pointer[Slot]
    slot_index: cython.int
    i: cython.Py_ssize_t
    for slot_index in range(SLOT_COUNT):
        slot = slots + slot_index
        if not slot_mask >> slot_index & 1:
            continue
        for i in range(HISTORY_LENGTH + count if slot.is_stack_inhibited else HISTORY_LENGTH):
            fm_buffers.stack[slot_index][i] = (
                slot.stack_history[i] if i < HISTORY_LENGTH else fm_buffers.stack[slot_index][i - 2]
            )
        outputs[slot_index] = (
            cython.address(fm_buffers.inhibited_outputs[slot_index][0])
            if slot.is_stack_inhibited
            else cython.address(fm_buffers.stack[slot_index][HISTORY_LENGTH])
        )
        active_mask |= (not is_silent(slot)) << slot_index
        slot_unit.advance_slot(slot, count, fm_buffers.trajectories + slot_index)
        for i in range(fm_buffers.trajectories[slot_index].read_count, count + 1):
            fm_buffers.trajectories[slot_index].positions[i] = slot.position
        if slot.modulation and fm_buffers.trajectories[slot_index].read_count and slot.source == slot_unit.FROM_RAM:
            operators[slot_index] = _create_operator(slot, cython.address(fm_buffers), outputs[slot_index])
            modulated_mask |= 1 << slot_index
        _generate_samples(slot, ram, fm_buffers.trajectories + slot_index, count, outputs[slot_index])
    _run_operators(operators, modulated_mask, ram, count)
    for slot_index in range(SLOT_COUNT):
        if slot_mask >> slot_index & 1:
            _update_stack_history(slots + slot_index, outputs[slot_index], count)
        if active_mask >> slot_index & 1:
            _mix_sends(slots + slot_index, outputs[slot_index], count, buffers)


def synthesize_fm_slots(
    slots: cython.pointer[Slot],
    slot_mask: uint32_t,
    ram: cython.pointer[cython.const[uint8_t]],
    end_sample: int64_t,
    buffers: cython.pointer[MixBuffers],
) -> cython.void:
    """Synthesises the slots from `get_fm_mask` in lockstep, up to but excluding `end_sample`."""
    first: cython.int = 0
    while not slot_mask >> first & 1:
        first += 1
    if slots[first].sample < end_sample:
        _synthesize_fm_slots(slots, slot_mask, ram, end_sample - slots[first].sample, buffers)
