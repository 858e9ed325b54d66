"""One of the 32 slots: its registers, and its read position in a waveform.

word  bits
0     KYONEX 12, KYONB 11, SBCTL 10-9, SSCTL 8-7, LPCTL 6-5, PCM8B 4, SA 3-0
1-3   SA, LSA, LEA
4     D2R 15-11, D1R 10-6, EGHOLD 5, AR 4-0
5     EGBYPASS 15, LPSLNK 14, KRS 13-10, DL 9-5, RR 4-0
6     STWINH 9, SDIR 8, TL 7-0
7     MDL 15-12, MDXSL 11-6, MDYSL 5-0
8     OCT 14-11, FNS 10-0
9     LFORE 15, LFOF 14-10, PLFOWS 9-8, PLFOS 7-5, ALFOWS 4-3, ALFOS 2-0
10    ISEL 6-3, IMXL 2-0
11    DISDL 15-13, DIPAN 12-8, EFSDL 7-5, EFPAN 4-0
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.saturn.scsp import envelope as eg
from cython.cimports.chiplane.drivers.saturn.scsp import slot as slot_unit
from cython.cimports.chiplane.drivers.saturn.scsp.constants import BLOCK_FRAMES
from cython.cimports.chiplane.drivers.saturn.scsp.lfo import Lfo
from cython.cimports.chiplane.drivers.saturn.scsp.slot import FRACTION_BITS, POSITION_MASK, Slot, Trajectory
from cython.cimports.libc.stdint import int32_t, int64_t, uint16_t, uint32_t

if not cython.compiled:
    from chiplane.drivers.saturn.scsp import lfo as oscillator


def _get_step_gain(step_count: cython.int) -> cython.int:
    """Returns the gain, in units of 1/16384, after `step_count` steps of about 3 dB: 1, 3/4, 1/2, 3/8 and so on."""
    return (12_288 if step_count % 2 else 16_384) >> step_count // 2


def _decode_send(gains: cython.pointer[cython.int], send: cython.int) -> cython.void:
    """Decodes a send byte into left and right gains.

    Bits 7-5 are the level, in 6 dB steps, where 0 mutes. Bit 4 selects the stereo channel to attenuate (0 is left),
    and bits 3-0 are its attenuation, in 3 dB steps, where 15 mutes.
    """
    send_level: cython.int = send >> 5
    channel: cython.int
    for channel in range(2):
        pan_steps: cython.int = send & 15 if channel == send >> 4 & 1 else 0
        is_muted: cython.bint = send_level == 0 or pan_steps == 15
        gains[channel] = 0 if is_muted else _get_step_gain(2 * (7 - send_level) + pan_steps)


def _configure_envelope(slot: cython.pointer[Slot], first_word: cython.int, second_word: cython.int) -> cython.void:
    scaling: cython.int = second_word >> 10 & 15
    scaling = 0 if scaling == 15 else min(15, max(0, scaling + slot.octave - 8))
    rates: cython.pointer[cython.int] = slot.envelope.rates
    rates[0], rates[1], rates[2], rates[3] = first_word & 31, first_word >> 6 & 31, first_word >> 11, second_word & 31
    stage: cython.int
    for stage in range(4):
        rates[stage] = min(31, rates[stage] + scaling) if rates[stage] else 0
    slot.envelope.has_instant_attack = (first_word & 31) + scaling >= 32
    slot.envelope.decay_level = second_word >> 5 & 31
    slot.envelope.has_attack_hold = first_word >> 5 & 1
    slot.envelope.is_loop_linked = second_word >> 14 & 1
    slot.envelope.is_bypassed = second_word >> 15


def decode_registers(slot: cython.pointer[Slot]) -> cython.void:
    """Decodes the registers after a write."""
    words: cython.pointer[uint16_t] = slot.words
    word: cython.int = words[slot_unit.KEY_CONTROL]
    slot.xor_mask = (0x7FFF if word & 0x200 else 0) | (-0x8000 if word & 0x400 else 0)
    slot.source, slot.loop_mode, slot.width_shift = word >> 7 & 3, word >> 5 & 3, ~word >> 4 & 1
    slot.address = ((word & 15) << 16 | words[slot_unit.START_ADDRESS]) & ~slot.width_shift
    slot.loop_start, slot.loop_end = (
        words[slot_unit.LOOP_START] << FRACTION_BITS,
        words[slot_unit.LOOP_END] << FRACTION_BITS,
    )
    word = words[slot_unit.TOTAL_LEVEL]
    slot.attenuation, slot.is_direct, slot.is_stack_inhibited = (word & 0xFF) << 2, word >> 8 & 1, word >> 9 & 1
    word = words[slot_unit.MODULATION]
    slot.modulation = word >> 12 if word >> 12 > 4 else 0
    slot.modulators[0], slot.modulators[1] = word >> 6 & 63, word & 63
    slot.octave, slot.frequency = (words[slot_unit.PITCH] >> 11 & 15) ^ 8, (words[slot_unit.PITCH] & 0x7FF) ^ 0x400
    _configure_envelope(slot, words[slot_unit.ENVELOPE_1], words[slot_unit.ENVELOPE_2])
    word = words[slot_unit.LFO]
    slot.lfo.is_reset = word >> 15
    slot.lfo.period = oscillator.get_lfo_period(word >> 10 & 31)
    slot.lfo.pitch_wave, slot.lfo.pitch_depth = word >> 8 & 3, word >> 5 & 7
    slot.lfo.level_wave, slot.lfo.level_depth = word >> 3 & 3, word & 7
    slot.dsp_input, slot.dsp_level = words[slot_unit.DSP_SEND] >> 3 & 15, words[slot_unit.DSP_SEND] & 7
    _decode_send(slot.direct_gains, words[slot_unit.MIXER_SENDS] >> 8)
    _decode_send(slot.effect_gains, words[slot_unit.MIXER_SENDS] & 0xFF)


def apply_key(slot: cython.pointer[Slot]) -> cython.void:
    """Applies a key-on or a key-off after the slot's KYONB has changed."""
    slot.envelope.has_key_event, slot.envelope.is_key_on = True, slot.words[slot_unit.KEY_CONTROL] & slot_unit.KEY_ON
    if slot.envelope.is_key_on:
        slot.position, slot.is_reading, slot.is_looping, slot.is_backward = 0, True, False, False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_signed_position(slot: cython.pointer[Slot]) -> int32_t:
    """Returns the position for comparison with loop points.

    Only the one sample before 0 is negative, so a slot that steps further backward misses its loop point.
    """
    return cython.cast(int32_t, (slot.position + (1 << FRACTION_BITS)) & POSITION_MASK) - (1 << FRACTION_BITS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _handle_loop_point(slot: cython.pointer[Slot]) -> cython.void:
    """Wraps, reverses or stops at a loop point that has been reached. At most one is handled per sample."""
    position: uint32_t = slot.position
    if not slot.is_looping:
        slot.is_looping = _get_signed_position(slot) >= slot.loop_start
        if slot.is_looping and slot.loop_mode == slot_unit.REVERSE:
            position, slot.is_backward = slot.loop_start + slot.loop_end - 1 - position, True
    elif slot.is_backward:
        if _get_signed_position(slot) < slot.loop_start:
            if slot.loop_mode == slot_unit.ALTERNATING:
                position, slot.is_backward = 2 * slot.loop_start - 1 - position, False
            else:
                position += slot.loop_end - slot.loop_start
                slot.is_reading = slot.loop_mode != slot_unit.NO_LOOP
    elif _get_signed_position(slot) >= slot.loop_end:
        if slot.loop_mode == slot_unit.ALTERNATING:
            position, slot.is_backward = 2 * slot.loop_end - 1 - position, True
        else:
            position -= slot.loop_end - slot.loop_start
            slot.is_reading = slot.loop_mode != slot_unit.NO_LOOP
    slot.position = position & POSITION_MASK


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_linear_run_length(slot: cython.pointer[Slot], step: uint32_t, max_count: cython.int) -> cython.int:
    """Returns the count of samples, 1 to `max_count`, before the position may reach a loop point."""
    distance: int64_t = _get_signed_position(slot)
    if slot.is_backward:
        distance = distance - slot.loop_start + 1
    else:
        distance = (slot.loop_end if slot.is_looping else slot.loop_start) - distance
    if distance >= cython.cast(int64_t, step) * max_count:
        return max_count if distance > 0 else 1
    return 1 if distance <= step else (cython.cast(uint32_t, distance) - 1) // step + 1


def predict_last_index(slot: cython.pointer[Slot]) -> cython.int:
    """Returns the last waveform index read in the next BLOCK_FRAMES, or -1 if the position may not advance linearly."""
    if slot.loop_mode == slot_unit.REVERSE or slot.is_backward or slot.modulation or slot.lfo.pitch_depth:
        return -1
    end_position: int64_t = slot.position + cython.cast(int64_t, slot.frequency << slot.octave >> 4) * BLOCK_FRAMES
    return (end_position >> FRACTION_BITS) + 1 if end_position < slot.loop_end else -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance_position(
    slot: cython.pointer[Slot],
    count: cython.int,
    positions: cython.pointer[uint32_t],
    loop_start: cython.pointer[cython.int],
) -> cython.int:
    """Advances the position, and returns the count of samples before the waveform ends.

    Lowers `loop_start[0]` to the offset at which the slot enters its loop.
    """
    lfo: Lfo = slot.lfo
    offset: cython.int = 0
    index: cython.Py_ssize_t
    while offset < count and slot.is_reading:
        _handle_loop_point(slot)
        if slot.is_looping:
            loop_start[0] = min(loop_start[0], offset + 1)
        if not slot.is_reading:
            break
        run_length: cython.int = count - offset
        frequency: cython.int = slot.frequency
        if lfo.pitch_depth:
            # Pitch modulation lags amplitude modulation by one sample.
            run_length = (
                min(
                    run_length,
                    oscillator.advance_and_get_run_length(
                        cython.address(lfo), lfo.pitch_wave, slot.sample + offset - 1
                    ),
                )
                if offset
                else 1
            )
            frequency += (frequency >> 4) * oscillator.get_pitch_offset(
                cython.address(lfo), slot.sample + offset, slot.index
            ) >> 6
        step: uint32_t = frequency << slot.octave >> 4
        run_length = _get_linear_run_length(slot, step, run_length)
        if slot.is_backward:
            step = -step
        position: uint32_t = slot.position
        if positions:
            for index in range(offset, offset + run_length):
                positions[index] = position
                position += step
        slot.position = (slot.position + step * run_length) & POSITION_MASK
        offset += run_length
    return offset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_attenuation(slot: cython.pointer[Slot], count: cython.int, levels: cython.pointer[int32_t]) -> cython.void:
    """Adds the total level and the amplitude LFO to the envelope values in `levels`."""
    offset: cython.int = 0
    index: cython.Py_ssize_t
    while offset < count:
        stop: cython.int = count
        added: cython.int = slot.attenuation
        if slot.lfo.level_depth:
            stop = min(
                count,
                offset
                + oscillator.advance_and_get_run_length(
                    cython.address(slot.lfo), slot.lfo.level_wave, slot.sample + offset
                ),
            )
            added += oscillator.get_attenuation(cython.address(slot.lfo), slot.sample + offset, slot.index)
        for index in range(offset, stop):
            levels[index] = min(levels[index] + added, cython.cast(int32_t, eg.SILENCE))
        offset = stop


def _advance_slot(slot: cython.pointer[Slot], count: cython.int, trajectory: cython.pointer[Trajectory]) -> simd_void:
    loop_start: cython.int = 0 if slot.is_looping else count + 2
    read_count: cython.int = _advance_position(
        slot, count, cython.address(trajectory.positions[0]) if trajectory else cython.NULL, cython.address(loop_start)
    )
    levels: cython.pointer[int32_t] = cython.address(trajectory.levels[0]) if trajectory else cython.NULL
    read_count = min(
        read_count, eg.advance_envelope(cython.address(slot.envelope), slot.sample, count, loop_start, levels)
    )
    if read_count < count:
        slot.is_reading, slot.is_backward = False, False
        slot.position &= (1 << FRACTION_BITS) - 1  # the fraction persists and affects FM in the preceding slot
        slot.is_looping = loop_start <= read_count + 1
    if trajectory:
        trajectory.read_count = read_count
        _add_attenuation(slot, count, levels)
    slot.sample += count
    oscillator.advance_lfo(cython.address(slot.lfo), slot.sample - 1)


def advance_slot(slot: cython.pointer[Slot], count: cython.int, trajectory: cython.pointer[Trajectory]) -> cython.void:
    """Advances by `count` samples. If `trajectory` is not NULL, it is filled, and `count` is at most BLOCK_FRAMES."""
    _advance_slot(slot, count, trajectory)
