"""The SCSP's register map, DMA, slot monitor and final mix.

    000-3FF  32 slots (slot.py)              418-42F  timers and interrupts (control.py)
    400      MEM4MB 9, DAC18B 8, MVOL 3-0    600-67F  the sound stack
    402      RBL 8-7, RBP 6-0                700-EE3  the DSP (dsp.py)
    404-407  MIDI (control.py)
    408      written, MSLC 15-11; read, CA 10-7, SGC 6-5, EG 4-0
    412-417  DMEA; DRGA 11-1; DGATE 14, DDIR 13, DEXE 12, DTLG 11-1

A block is rendered between `begin_block` and `finish_block`. A register access between them first synchronises the
units that it affects, so it is sample-accurate. DMA copies its data immediately and then stalls the 68000 for one bus
cycle per word, which bounds the work that a program can request.

The register map is from Sega's SCSP manual. The arithmetic and timing of all units in this package follow Mednafen
(https://mednafen.github.io), and the tests compare them with its output.
Not emulated: MEM4MB (RAM is always 512 KiB), and writes to the stack and to MIXS.
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.machine import STEM_STRIDE
from cython.cimports.chiplane.drivers.saturn.scsp import chip
from cython.cimports.chiplane.drivers.saturn.scsp import control as control_unit
from cython.cimports.chiplane.drivers.saturn.scsp import dsp as dsp_unit
from cython.cimports.chiplane.drivers.saturn.scsp import envelope as eg
from cython.cimports.chiplane.drivers.saturn.scsp import slot as slot_unit
from cython.cimports.chiplane.drivers.saturn.scsp.chip import ChipState
from cython.cimports.chiplane.drivers.saturn.scsp.constants import (
    BLOCK_FRAMES,
    CD_CHANNEL,
    EFFECTS_STEM,
    INPUT_COUNT,
    MIX_INPUT_COUNT,
    RAM_SIZE,
    SLOT_COUNT,
    STEM_COUNT,
)
from cython.cimports.chiplane.drivers.saturn.scsp.dsp import DspWorkspace
from cython.cimports.chiplane.drivers.saturn.scsp.dsp_plan import EFREG
from cython.cimports.chiplane.drivers.saturn.scsp.slot import FRACTION_BITS, HISTORY_LENGTH, Slot
from cython.cimports.chiplane.drivers.saturn.scsp.synthesis import MixBuffers
from cython.cimports.libc.stdint import INT64_MAX, int16_t, int32_t, int64_t, uint16_t, uint32_t
from cython.cimports.libc.stdlib import calloc, free, malloc
from cython.cimports.libc.string import memset

if not cython.compiled:
    from chiplane.drivers.machine import get_next_plane
    from chiplane.drivers.saturn.scsp import synthesis
    from chiplane.drivers.saturn.scsp.mute import advance_ramps, apply_ramp


@cython.final
@cython.cclass
class Scsp:
    """The chip.

    Its owner sets `ram`. Each `sample` argument is the sample being output, so a write affects the following sample.
    """

    if not cython.compiled:
        state: ChipState
        buffers: MixBuffers
        ram: cython.p_uchar
        has_immediate_key_on: bool
        is_dma_active: bool
        dma_stall_cycles: int
        watch_start: int
        watch_size: int

    def __cinit__(self) -> None:
        self.workspace = cython.cast(cython.pointer[DspWorkspace], malloc(cython.sizeof(DspWorkspace)))
        if not self.workspace:
            raise MemoryError
        slot_index: cython.int
        timer_index: cython.int
        for slot_index in range(SLOT_COUNT):
            slot: cython.pointer[Slot] = self.state.slots + slot_index
            slot.index, slot.envelope.stage, slot.envelope.level = slot_index, eg.RELEASE_FRAMES, eg.SILENCE
            slot_unit.decode_registers(slot)
        for timer_index in range(3):
            self.state.control.timers[timer_index].reload = -1
        self.state.dsp.program.ring_size, self.state.key_execute_sample = 0x2000, INT64_MAX
        self.buffers.mute = cython.address(self.state.mute)
        self.rebuild_derived_state()

    def __dealloc__(self) -> None:
        free(self.workspace)
        free(self.buffers.stems)

    def enable_stems(self) -> None:
        """Makes each block also write the stems in `buffers.stem_mask`, STEM_STRIDE samples apart after the output."""
        self.buffers.stems = cython.cast(
            cython.pointer[int32_t], calloc(STEM_COUNT, cython.sizeof(self.buffers.direct_mix))
        )
        if not self.buffers.stems:
            raise MemoryError

    def rebuild_derived_state(self) -> cython.void:
        """Recomputes the fields that depend on `state`. Call it after `state` has been overwritten."""
        self.workspace.is_plan_valid = False
        self.block_end = self.buffers.start = self.state.mixed_frames
        _update_active_slots(self)

    def begin_block(
        self, output: cython.pointer[int16_t], count: cython.int, cd: cython.pointer[cython.const[int16_t]]
    ) -> cython.void:
        """Starts a block of `count` frames, at most BLOCK_FRAMES.

        A NULL `output` skips them, and a NULL `cd` is silence.
        """
        input_index: cython.int
        i: cython.int
        self.output, self.block_end = output, self.state.mixed_frames + count
        self.buffers.start, self.buffers.is_output_needed = self.state.mixed_frames, output != cython.NULL
        self.buffers.is_dsp_active = self.state.dsp.nonzero_word_count != 0
        memset(self.buffers.direct_mix, 0, cython.sizeof(self.buffers.direct_mix))
        for input_index in range(INPUT_COUNT):
            if self.buffers.nonzero_input_mask >> input_index & 1:
                memset(self.buffers.inputs[input_index], 0, cython.sizeof(self.buffers.inputs[input_index]))
            self.buffers.inputs[input_index][0] = self.state.last_inputs[input_index]
        self.buffers.nonzero_input_mask = 0
        if cd and not (self.state.mute.mask & ~self.state.mute.ramp_mask) >> CD_CHANNEL & 1:
            self.buffers.nonzero_input_mask = 3 << MIX_INPUT_COUNT
            for i in range(count):
                self.buffers.inputs[MIX_INPUT_COUNT][1 + i] = cd[2 * i]
                self.buffers.inputs[MIX_INPUT_COUNT + 1][1 + i] = cd[2 * i + 1]
            if self.state.mute.ramp_mask >> CD_CHANNEL & 1:
                for input_index in range(MIX_INPUT_COUNT, INPUT_COUNT):
                    samples: cython.pointer[int32_t] = self.buffers.inputs[input_index] + 1
                    apply_ramp(cython.address(self.state.mute), CD_CHANNEL, 0, count, samples, samples)

    def finish_block(self) -> cython.void:
        input_index: cython.int
        self.apply_key_events(self.block_end)
        _mix_until(self, self.block_end)
        for input_index in range(INPUT_COUNT):
            self.state.last_inputs[input_index] = self.buffers.inputs[input_index][self.block_end - self.buffers.start]
        if self.state.mute.ramp_mask:
            advance_ramps(cython.address(self.state.mute), self.block_end - self.buffers.start)
        _update_active_slots(self)

    def synthesize_slots(self, slot_mask: uint32_t, sample: int64_t) -> cython.void:
        """Synthesises the slots in `slot_mask` up to and including `sample`."""
        state: cython.pointer[ChipState] = cython.address(self.state)
        end_sample: int64_t = min(sample + 1, self.block_end)
        slot_index: cython.int = 0
        if slot_mask & state.fm_mask:
            synthesis.synthesize_fm_slots(
                state.slots, state.fm_mask, self.ram, end_sample, cython.address(self.buffers)
            )
        slot_mask &= ~state.fm_mask
        while slot_mask:
            if slot_mask & 1:
                synthesis.synthesize_slot(state.slots + slot_index, self.ram, end_sample, cython.address(self.buffers))
            slot_mask, slot_index = slot_mask >> 1, slot_index + 1

    def apply_key_events(self, sample: int64_t) -> cython.void:
        """Applies a KYONEX that was written before `sample`.

        KYONB bits can still change until the end of its sample.
        """
        state: cython.pointer[ChipState] = cython.address(self.state)
        slot_index: cython.int
        if sample <= state.key_execute_sample:
            return
        if state.pending_key_mask:
            self.synthesize_slots(state.pending_key_mask, state.key_execute_sample)
            for slot_index in range(SLOT_COUNT):
                if state.pending_key_mask >> slot_index & 1:
                    slot_unit.apply_key(state.slots + slot_index)
            state.active_mask, state.pending_key_mask = state.active_mask | state.pending_key_mask, 0
        state.key_execute_sample = INT64_MAX

    def read_register(self, sample: int64_t, offset: uint32_t, byte_mask: uint32_t) -> uint32_t:
        self.apply_key_events(sample)
        if offset < control_unit.MASTER_CONTROL:
            return self.state.slots[offset >> 5].words[offset >> 1 & 15]
        if offset == control_unit.SLOT_MONITOR:
            return _read_monitor(self, sample)
        if offset == control_unit.DMA_CONTROL:
            return _get_common_register(self, offset)[0] & (chip.DMA_GATE | chip.DMA_TO_RAM)
        if offset < chip.SOUND_STACK:
            control_unit.advance_control(cython.address(self.state.control), sample)
            return control_unit.read_control(cython.address(self.state.control), offset, byte_mask)
        if offset < chip.SOUND_STACK_END:
            self.synthesize_slots(1 << (offset >> 1 & 31), sample)
            slot: cython.pointer[Slot] = self.state.slots + (offset >> 1 & 31)
            return cython.cast(uint16_t, slot.stack_history[HISTORY_LENGTH - 1 - ((slot.sample - 1 ^ offset >> 6) & 1)])
        if offset < dsp_unit.COEFFICIENTS or offset >= dsp_unit.END:
            return 0
        if offset >= dsp_unit.TEMP_WORDS:
            _mix_until(self, sample)
        if offset >= dsp_unit.CD_WORDS:
            return _get_dsp_input(self, MIX_INPUT_COUNT + (offset >> 1 & 1)) & 0xFFFF
        if dsp_unit.MIX_WORDS <= offset < dsp_unit.EFFECT_WORDS:
            return (
                _get_dsp_input(self, offset >> 2 & 15) >> 4 & 0xFFFF
                if offset & 2
                else _get_dsp_input(self, offset >> 2 & 15) & 15
            )
        return dsp_unit.read_dsp(cython.address(self.state.dsp), offset)

    def write_register(self, sample: int64_t, offset: uint32_t, value: uint32_t, byte_mask: uint32_t) -> cython.void:
        self.apply_key_events(sample)
        if offset < control_unit.MASTER_CONTROL:
            _write_slot(self, sample, offset, value & byte_mask, byte_mask)
        elif offset == control_unit.MIDI_OUT or control_unit.DMA_CONTROL < offset < chip.SOUND_STACK:
            control_unit.advance_control(cython.address(self.state.control), sample)
            control_unit.write_control(cython.address(self.state.control), offset, value, byte_mask)
        elif offset <= control_unit.DMA_CONTROL:
            _write_common(self, sample, offset, _get_common_register(self, offset)[0] & ~byte_mask | value & byte_mask)
        elif (
            dsp_unit.COEFFICIENTS <= offset < dsp_unit.MIX_WORDS or dsp_unit.EFFECT_WORDS <= offset < dsp_unit.CD_WORDS
        ):
            old: uint32_t = self.read_register(sample, offset, byte_mask)
            if (old ^ value) & byte_mask:
                _mix_until(self, sample)
                dsp_unit.write_dsp(
                    cython.address(self.state.dsp), self.workspace, offset, old & ~byte_mask | value & byte_mask
                )
                self.buffers.is_dsp_active = self.state.dsp.nonzero_word_count != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_common_register(scsp: Scsp, offset: uint32_t) -> cython.pointer[uint16_t]:
    return scsp.state.common_registers + (offset - control_unit.MASTER_CONTROL) // 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_dsp_input(scsp: Scsp, input_index: cython.int) -> int32_t:
    return scsp.buffers.inputs[input_index][scsp.state.mixed_frames - scsp.buffers.start]


def _extend_watch_range(scsp: Scsp, slot: cython.pointer[Slot]) -> cython.void:
    """Extends the watched RAM range to include every address that `slot` may read during a block."""
    last: cython.int = -1 if scsp.state.pending_key_mask >> slot.index & 1 else slot_unit.predict_last_index(slot)
    start: uint32_t = slot.address + (0 if last < 0 else slot.position >> FRACTION_BITS << slot.width_shift)
    end: uint32_t = slot.address + ((slot.words[slot_unit.LOOP_END] if last < 0 else last) + 1 << slot.width_shift)
    start -= min(start, 3)  # the range is compared with the first byte of a write of up to 4 bytes
    if scsp.watch_size:
        start, end = min(start, scsp.watch_start), max(end, scsp.watch_start + scsp.watch_size)
    scsp.watch_start, scsp.watch_size = start, end - start


def _update_active_slots(scsp: Scsp) -> cython.void:
    """Removes silent slots from `active_mask`, and recomputes the watched RAM range of playing and pending slots."""
    slot_index: cython.int
    scsp.watch_size = 0
    for slot_index in range(SLOT_COUNT if scsp.state.active_mask else 0):
        slot: cython.pointer[Slot] = scsp.state.slots + slot_index
        if not scsp.state.active_mask >> slot_index & 1:
            continue
        if slot.is_reading or scsp.state.pending_key_mask >> slot_index & 1:
            _extend_watch_range(scsp, slot)
        elif synthesis.is_silent(slot):
            scsp.state.active_mask ^= 1 << slot_index


def _read_monitor(scsp: Scsp, sample: int64_t) -> uint32_t:
    slot: cython.pointer[Slot] = scsp.state.slots + (_get_common_register(scsp, control_unit.SLOT_MONITOR)[0] >> 11)
    scsp.synthesize_slots(1 << slot.index, sample)
    level: cython.int = slot.envelope.level
    if slot.envelope.is_bypassed or (slot.envelope.has_attack_hold and slot.envelope.stage == eg.ATTACK):
        level = 0
    return slot.position >> (FRACTION_BITS + 12) << 7 | slot.envelope.stage << 5 | level >> 5


def _write_slot(scsp: Scsp, sample: int64_t, offset: uint32_t, value: uint32_t, byte_mask: uint32_t) -> cython.void:
    state: cython.pointer[ChipState] = cython.address(scsp.state)
    slot: cython.pointer[Slot] = state.slots + (offset >> 5)
    bit: uint32_t = 1 << slot.index
    index: cython.int = offset >> 1 & 15
    if index == slot_unit.KEY_CONTROL and value & slot_unit.KEY_EXECUTE:
        state.key_execute_sample = sample
    value = (slot.words[index] & ~byte_mask | value) & _get_writable_mask(index)
    changed: uint32_t = value ^ slot.words[index]
    if changed:
        if index == slot_unit.MIXER_SENDS and changed & 0xFF:
            _mix_until(scsp, sample)
        scsp.synthesize_slots(0xFFFFFFFF if index == slot_unit.MODULATION else bit, sample)
        slot.words[index] = value
        slot_unit.decode_registers(slot)
        if index == slot_unit.MODULATION:
            state.fm_mask = synthesis.get_fm_mask(state.slots)
        if index == slot_unit.KEY_CONTROL and changed & slot_unit.KEY_ON:
            state.pending_key_mask ^= bit
        if index <= slot_unit.LOOP_END:
            state.active_mask |= bit
            _update_active_slots(scsp)
        elif slot.is_reading:
            _extend_watch_range(scsp, slot)
    if scsp.has_immediate_key_on:
        scsp.apply_key_events(sample + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_writable_mask(index: cython.int) -> uint32_t:
    """Returns the writable bits of the slot register at word `index`."""
    if index == slot_unit.KEY_CONTROL or index == slot_unit.TOTAL_LEVEL:
        return 0x0FFF
    return 0x00FF if index == slot_unit.DSP_SEND else 0xFFFF if index < slot_unit.REGISTER_COUNT else 0


def _write_common(scsp: Scsp, sample: int64_t, offset: uint32_t, value: uint32_t) -> cython.void:
    if offset <= control_unit.RING_BUFFER and value != _get_common_register(scsp, offset)[0]:
        _mix_until(scsp, sample)
        if offset == control_unit.RING_BUFFER:
            scsp.state.dsp.program.ring_size = 0x2000 << (value >> 7 & 3)
            scsp.state.dsp.ring_start, scsp.workspace.is_plan_valid = (value & 0x7F) << 12, False
    _get_common_register(scsp, offset)[0] = value & ~chip.DMA_EXECUTE if offset == control_unit.DMA_CONTROL else value
    if offset == control_unit.DMA_CONTROL and value & chip.DMA_EXECUTE and not scsp.is_dma_active:
        scsp.is_dma_active = True
        _run_dma(scsp, sample, value)
        scsp.is_dma_active = False


def _run_dma(scsp: Scsp, sample: int64_t, control: uint32_t) -> cython.void:
    """Copies between RAM and the registers. With DGATE set, it writes zeros."""
    register: uint32_t = _get_common_register(scsp, control_unit.DMA_REGISTER)[0]
    start: uint32_t = register >> 12 << 16 | _get_common_register(scsp, control_unit.DMA_ADDRESS)[0]
    value: uint32_t
    i: cython.Py_ssize_t
    _mix_until(scsp, sample)
    for i in range(0, control & 0xFFE, 2):
        address: uint32_t = min((start + i) & 0xFFFFE, cython.cast(uint32_t, RAM_SIZE))
        if not control & chip.DMA_TO_RAM:
            value = 0 if control & chip.DMA_GATE else scsp.ram[address] << 8 | scsp.ram[address + 1]
            scsp.write_register(sample, (register + i) & 0xFFE, value, 0xFFFF)
        elif address < RAM_SIZE:
            value = 0 if control & chip.DMA_GATE else scsp.read_register(sample, (register + i) & 0xFFE, 0xFFFF)
            scsp.ram[address], scsp.ram[address + 1] = value >> 8, value
    scsp.dma_stall_cycles += chip.DMA_BYTE_CYCLES * (control & 0xFFE)
    control_unit.raise_interrupt(cython.address(scsp.state.control), control_unit.DMA_DONE)


def _mix_until(scsp: Scsp, sample: int64_t) -> cython.void:
    """Runs the slots, the DSP and the output stage up to and including `sample`."""
    first: cython.int = scsp.state.mixed_frames - scsp.buffers.start
    count: cython.int = min(sample + 1, scsp.block_end) - scsp.state.mixed_frames
    if count > 0:
        scsp.synthesize_slots(scsp.state.active_mask | scsp.state.fm_mask, sample)
        dsp_unit.run_dsp(
            cython.address(scsp.state.dsp), scsp.workspace, scsp.ram, cython.address(scsp.buffers), first, count
        )
        if scsp.output:
            _write_output(scsp, first, count)
        scsp.state.mixed_frames += count


def _write_output(scsp: Scsp, first: cython.int, count: cython.int) -> simd_void:
    """Mixes in the DSP and CD outputs through the effect sends of slots 0-17, and applies the master volume."""
    left: cython.pointer[int32_t] = scsp.buffers.direct_mix[0] + first
    right: cython.pointer[int32_t] = scsp.buffers.direct_mix[1] + first
    output: cython.pointer[int16_t] = scsp.output + 2 * first
    constant_samples = cython.declare(int32_t[BLOCK_FRAMES])
    input_index: cython.int
    i: cython.Py_ssize_t
    for input_index in range(INPUT_COUNT):
        left_gain: int32_t = scsp.state.slots[input_index].effect_gains[0]
        right_gain: int32_t = scsp.state.slots[input_index].effect_gains[1]
        shift: cython.int = 8 if input_index < MIX_INPUT_COUNT else 0
        source: cython.pointer[cython.const[int32_t]] = scsp.buffers.inputs[input_index] + 1 + first
        if not left_gain | right_gain or not (
            input_index < MIX_INPUT_COUNT or scsp.buffers.nonzero_input_mask >> input_index & 1
        ):
            continue
        if input_index < MIX_INPUT_COUNT:
            source = dsp_unit.get_effect_output(cython.address(scsp.state.dsp), scsp.workspace, input_index)
        if not source:
            if not scsp.state.dsp.cells[EFREG + input_index]:
                continue
            for i in range(count):
                constant_samples[i] = scsp.state.dsp.cells[EFREG + input_index]
            source = constant_samples
        for i in range(count):
            left[i] += (source[i] >> shift) * left_gain >> 14
            right[i] += (source[i] >> shift) * right_gain >> 14
        if scsp.buffers.stems:
            stem: cython.int = EFFECTS_STEM if input_index < MIX_INPUT_COUNT else CD_CHANNEL
            gains: cython.p_int = scsp.state.slots[input_index].effect_gains
            synthesis.add_to_stem(cython.address(scsp.buffers), stem, first, count, source, shift, gains)
    master: cython.int = _get_common_register(scsp, control_unit.MASTER_CONTROL)[0]
    gain: int32_t = (4 if master & 1 else 3) << ((master & 15) >> 1) >> 1 if master & 15 else 0  # steps of about 3 dB
    # The Saturn's DAC receives only the low 16 of the 18 bits.
    dac_shift: cython.int = 2 if master & chip.DAC_18_BIT else 0
    plane: cython.int = 0
    while plane >= 0:
        if plane:
            left = scsp.buffers.stems + 2 * (plane - 1) * BLOCK_FRAMES + first
            right, output = left + BLOCK_FRAMES, scsp.output + plane * STEM_STRIDE + 2 * first
        for i in range(count):
            output[2 * i] = _clamp_sample(left[i] * gain >> 8) << dac_shift
            output[2 * i + 1] = _clamp_sample(right[i] * gain >> 8) << dac_shift
        if plane:
            memset(left, 0, 4 * count)
            memset(right, 0, 4 * count)
        plane = get_next_plane(scsp.buffers.stem_mask, plane) if scsp.buffers.stems else -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clamp_sample(value: int32_t) -> int32_t:
    return max(min(value, cython.cast(int32_t, 32767)), cython.cast(int32_t, -32768))
