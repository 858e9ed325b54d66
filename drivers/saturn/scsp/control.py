"""The SCSP's three timers, MIDI port and interrupt controller, which advance lazily on access.

MIDI output is discarded and always ready. The main CPU's interrupt registers are emulated but not connected.
"""

import cython
from cython.cimports.chiplane.drivers.saturn.scsp import control as control_unit
from cython.cimports.chiplane.drivers.saturn.scsp.control import MIDI_QUEUE_BYTES, Control, Timer
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint8_t, uint32_t


def raise_interrupt(control: cython.pointer[Control], sources: uint32_t) -> cython.void:
    control.pending[0] |= sources
    control.pending[1] |= sources


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_remaining_ticks(timer: cython.pointer[Timer]) -> cython.int:
    return 256 - timer.reload if timer.reload >= 0 else ((254 - timer.count) & 0xFF) + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _receive_midi_byte(control: cython.pointer[Control]) -> cython.void:
    if control.fifo_size < control_unit.MIDI_FIFO_BYTES:
        control.fifo |= cython.cast(uint32_t, control.midi_queue[control.midi_queue_start]) << 8 * control.fifo_size
        control.fifo_size += 1
    else:
        control.has_overflowed = True
    control.midi_queue_start = (control.midi_queue_start + 1) % MIDI_QUEUE_BYTES
    control.midi_queue_size -= 1
    control.next_midi_sample += control_unit.MIDI_BYTE_SAMPLES
    raise_interrupt(control, control_unit.MIDI_RECEIVED)


def advance_control(control: cython.pointer[Control], sample: int64_t) -> cython.void:
    timer_index: cython.int
    if sample <= control.sample:
        return
    for timer_index in range(3):
        timer: cython.pointer[Timer] = control.timers + timer_index
        tick_count: int64_t = (sample >> timer.shift) - (control.sample >> timer.shift)
        if tick_count >= _get_remaining_ticks(timer):
            raise_interrupt(control, control_unit.TIMER_A_DONE << timer_index)
        if tick_count:
            timer.count = ((timer.reload - 1 if timer.reload >= 0 else timer.count) + tick_count) & 0xFF
            timer.reload = -1
    while control.midi_queue_size and control.next_midi_sample <= sample:
        _receive_midi_byte(control)
    raise_interrupt(control, control_unit.SAMPLE_INTERRUPT)
    control.sample = sample


def get_next_event_sample(control: cython.pointer[Control]) -> int64_t:
    """Returns the next sample on which a timer, the MIDI input or the sample interrupt changes a readable register."""
    clear_sources: uint32_t = ~(control.pending[0] & control.pending[1])
    sample: int64_t = control.next_midi_sample if control.midi_queue_size else INT64_MAX
    timer_index: cython.int
    for timer_index in range(3):
        timer: cython.pointer[Timer] = control.timers + timer_index
        if clear_sources & control_unit.TIMER_A_DONE << timer_index:
            sample = min(sample, ((control.sample >> timer.shift) + _get_remaining_ticks(timer)) << timer.shift)
    return control.sample + 1 if clear_sources & control_unit.SAMPLE_INTERRUPT else sample


def get_interrupt_level(control: cython.pointer[Control]) -> cython.int:
    """Returns the highest level, 0-7, of the interrupts that are pending and enabled for the 68000."""
    requests: uint32_t = control.pending[0] & control.enabled[0]
    highest_level: cython.int = 0
    source: cython.int = 0
    while requests >> source:
        if requests >> source & 1:
            bit: cython.int = min(source, 7)  # sources 8-10 have no SCILV bits and use those of source 7
            source_level: cython.int = (
                (control.levels[0] >> bit & 1) + 2 * (control.levels[1] >> bit & 1) + 4 * (control.levels[2] >> bit & 1)
            )
            highest_level = max(highest_level, source_level)
        source += 1
    return highest_level


def send_midi(
    control: cython.pointer[Control], data: cython.pointer[cython.const[uint8_t]], size: cython.Py_ssize_t
) -> cython.bint:
    """Queues `size` bytes for the MIDI input. Returns False, and queues nothing, if they do not all fit."""
    i: cython.int
    if control.midi_queue_size + size > MIDI_QUEUE_BYTES:
        return False
    if not control.midi_queue_size:
        control.next_midi_sample = control.sample + control_unit.MIDI_BYTE_SAMPLES
    for i in range(size):
        control.midi_queue[(control.midi_queue_start + control.midi_queue_size + i) % MIDI_QUEUE_BYTES] = data[i]
    control.midi_queue_size += size
    return True


def _read_midi(control: cython.pointer[Control], byte_mask: uint32_t) -> uint32_t:
    """Returns MOEMP 11, MIOVF 10, MIFULL 9, MIEMP 8 and MIBUF 7-0. A read of the low byte pops the FIFO."""
    flags: uint32_t = (
        8
        | control.has_overflowed << 2
        | (control.fifo_size == control_unit.MIDI_FIFO_BYTES) << 1
        | (control.fifo_size == 0)
    )
    byte: uint32_t = control.fifo & 0xFF
    if byte_mask & 0xFF and control.fifo_size:
        control.fifo, control.fifo_size, control.has_overflowed = control.fifo >> 8, control.fifo_size - 1, False
        if not control.fifo_size:
            control.pending[0] &= ~control_unit.MIDI_RECEIVED
            control.pending[1] &= ~control_unit.MIDI_RECEIVED
    return flags << 8 | byte


def read_control(control: cython.pointer[Control], offset: uint32_t, byte_mask: uint32_t) -> uint32_t:
    if offset == control_unit.MIDI_IN:
        return _read_midi(control, byte_mask)
    if offset == control_unit.SOUND_PENDING or offset == control_unit.MAIN_PENDING:
        return control.pending[offset == control_unit.MAIN_PENDING]
    return control.enabled[0] if offset == control_unit.SOUND_ENABLE else 0


def write_control(
    control: cython.pointer[Control], offset: uint32_t, value: uint32_t, byte_mask: uint32_t
) -> cython.void:
    is_main_cpu: cython.int = offset >= control_unit.MAIN_ENABLE
    value &= byte_mask
    if control_unit.TIMER_A <= offset <= control_unit.TIMER_C:
        timer: cython.pointer[Timer] = control.timers + (offset - control_unit.TIMER_A) // 2
        if byte_mask & 0xFF00:
            timer.shift = value >> 8 & 7
        if byte_mask & 0xFF:
            timer.reload = value & 0xFF
    elif offset == control_unit.SOUND_ENABLE or offset == control_unit.MAIN_ENABLE:
        control.enabled[is_main_cpu] = (control.enabled[is_main_cpu] & ~byte_mask | value) & 0x7FF
    elif offset == control_unit.SOUND_PENDING or offset == control_unit.MAIN_PENDING:
        control.pending[is_main_cpu] |= value & control_unit.SOFTWARE_INTERRUPT
    elif offset == control_unit.SOUND_RESET or offset == control_unit.MAIN_RESET:
        control.pending[is_main_cpu] &= ~value
    elif control_unit.LEVEL_0 <= offset <= control_unit.LEVEL_2 and byte_mask & 0xFF:
        control.levels[(offset - control_unit.LEVEL_0) // 2] = value & 0xFF
    elif offset == control_unit.MIDI_OUT and byte_mask & 0xFF:
        raise_interrupt(control, control_unit.MIDI_SENT)
