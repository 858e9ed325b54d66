"""The built-in replacement for sdrv.bin. It reads the same table of entries on each vblank and programs the SCSP.

Slot allocation and end-of-sound timing follow the behaviour of the original driver, ponut64's Ponésound
(https://github.com/ponut64/SCSP_poneSound). In addition, this driver decodes ADX exactly, at any rate and on every
slot, loops it without a gap, and supports instances. With `strict`, it reproduces the original's limits and defects.
"""

import cython
from cython.cimports.chiplane.drivers.pcm.adx import FRAME_BYTES, FRAME_SAMPLES
from cython.cimports.chiplane.drivers.saturn.ponesound import driver as constants
from cython.cimports.chiplane.drivers.saturn.ponesound import protocol
from cython.cimports.chiplane.drivers.saturn.ponesound.driver import FREE, RING_SAMPLES, DriverState, SlotState
from cython.cimports.chiplane.drivers.saturn.ponesound.protocol import (
    ENTRY_COUNT,
    NO_SLOT,
    STREAM_FRAMES,
    Entry,
    Preamble,
    SharedBlock,
)
from cython.cimports.chiplane.drivers.saturn.scsp import slot as slot_unit
from cython.cimports.chiplane.drivers.saturn.scsp.constants import RAM_SIZE, SLOT_COUNT
from cython.cimports.libc.stdint import INT32_MAX, int16_t, int64_t, uint8_t, uint32_t

if not cython.compiled:
    from chiplane.drivers.pcm.adx import decode_frame
    from chiplane.drivers.saturn.ponesound.protocol import read_big_endian, write_big_endian
    from chiplane.drivers.saturn.scsp.chip import Scsp


@cython.final
@cython.cclass
class Driver:
    if not cython.compiled:
        state: DriverState

    def __init__(self, scsp: Scsp, strict: bool) -> None:
        self.scsp, self.is_strict = scsp, strict
        self.shared = cython.cast(cython.pointer[SharedBlock], scsp.ram + protocol.SHARED_ADDRESS)
        self.table = cython.cast(cython.pointer[Entry], scsp.ram + constants.TABLE_ADDRESS)

    def boot(self) -> cython.void:
        slot: cython.int
        index: cython.int
        for slot in range(SLOT_COUNT):
            self.state.slots[slot].owner = ENTRY_COUNT if slot // 2 == constants.CD_SLOT // 2 else FREE
        for index in range(ENTRY_COUNT):
            self.table[index].slot = NO_SLOT
        write_big_endian(self.shared.table, 4, protocol.SH2_RAM_BASE + constants.TABLE_ADDRESS)
        self.shared.cd[0], self.shared.cd[1] = 0xFF, 0xEF
        write_big_endian(self.shared.start, 2, protocol.READY)

    def process_block(self) -> cython.void:
        """Processes a pending vblank tick and refills the ADX rings. Call it before each block."""
        slot: cython.int
        if read_big_endian(self.shared.start, 2) == protocol.TICK:
            write_big_endian(self.shared.start, 2, 0)
            _process_vblank(self)
        for slot in range(SLOT_COUNT):
            if self.state.slots[slot].is_decoding:
                _fill_adx_ring(self, slot)


# Slots.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_slot_register(driver: Driver, slot: cython.int, word: cython.int, value: uint32_t) -> cython.void:
    driver.scsp.write_register(driver.scsp.state.mixed_frames - 1, 32 * slot + 2 * word, value & 0xFFFF, 0xFFFF)


def _write_key_control(driver: Driver, slot: cython.int, keys: uint32_t) -> cython.void:
    _write_slot_register(driver, slot, slot_unit.KEY_CONTROL, keys | slot_unit.KEY_EXECUTE)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_send_word(entry: cython.pointer[Entry]) -> cython.int:
    return (entry.volume << 13 | entry.pan << 8) & 0xFFFF


def _program_slot(
    driver: Driver, slot: cython.int, entry: cython.pointer[Entry], is_restart: cython.bint
) -> cython.void:
    """Programs `slot` to play the entry's samples, or the slot's ring buffer for ADX."""
    is_adx: cython.bint = entry.encoding == protocol.ADX
    address: uint32_t = (
        constants.RINGS_ADDRESS + slot * constants.RING_BYTES if is_adx else read_big_endian(entry.address, 4)
    )
    loop: cython.int = slot_unit.FORWARD if is_adx else max(0, entry.control)
    if is_restart:
        _write_key_control(driver, slot, 0)
        driver.state.slots[slot].elapsed = 0
    _write_slot_register(driver, slot, slot_unit.START_ADDRESS, address)
    _write_slot_register(driver, slot, slot_unit.LOOP_START, read_big_endian(entry.loop_start, 2))
    _write_slot_register(
        driver, slot, slot_unit.LOOP_END, RING_SAMPLES if is_adx else read_big_endian(entry.size, 2) - 1
    )
    _write_slot_register(driver, slot, slot_unit.PITCH, read_big_endian(entry.pitch, 2))
    _write_slot_register(driver, slot, slot_unit.MIXER_SENDS, _get_send_word(entry))
    _write_slot_register(driver, slot, slot_unit.ENVELOPE_1, 31)
    _write_slot_register(driver, slot, slot_unit.ENVELOPE_2, 31)
    _write_key_control(
        driver, slot, slot_unit.KEY_ON | (loop & 3) << 5 | (entry.encoding == protocol.PCM_8) << 4 | address >> 16 & 15
    )


def _find_free_slot(driver: Driver) -> cython.int:
    while driver.state.next_slot < SLOT_COUNT and driver.state.slots[driver.state.next_slot].owner != FREE:
        driver.state.next_slot += 1
    return driver.state.next_slot if driver.state.next_slot < SLOT_COUNT else NO_SLOT


def _release_slot(driver: Driver, slot: cython.int) -> cython.void:
    slot_state: cython.pointer[SlotState] = driver.state.slots + slot
    _write_key_control(driver, slot, 0)
    slot_state.owner, slot_state.is_instance, slot_state.is_decoding, slot_state.units = FREE, False, False, 0


def _end_entry(driver: Driver, entry: cython.pointer[Entry]) -> cython.void:
    if entry.slot != NO_SLOT:
        _release_slot(driver, entry.slot & 31)
    entry.permit, entry.slot = 0, NO_SLOT


def _count_vblank_and_check_end(slot_state: cython.pointer[SlotState], entry: cython.pointer[Entry]) -> cython.bint:
    """Counts one vblank of a one-shot sound.

    Like the original driver, it times the sound instead of polling the SCSP.
    """
    length: cython.int = read_big_endian(entry.size, 2) << (entry.encoding == protocol.PCM_16)
    is_finished: cython.bint = slot_state.elapsed >= (slot_state.duration_vblanks if slot_state.is_decoding else length)
    slot_state.elapsed += 1 if slot_state.is_decoding else read_big_endian(entry.bytes_per_vblank, 2)
    return is_finished


# ADX.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_preamble(driver: Driver, entry: cython.pointer[Entry]) -> cython.pointer[Preamble]:
    address: cython.int = read_big_endian(entry.address, 4) % RAM_SIZE
    address = max(address, cython.cast(cython.int, protocol.SAMPLES_START))
    return cython.cast(cython.pointer[Preamble], driver.scsp.ram + address) - 1


def _rewind_adx(driver: Driver, slot_state: cython.pointer[SlotState], entry: cython.pointer[Entry]) -> cython.void:
    preamble: cython.pointer[Preamble] = _get_preamble(driver, entry)
    i: cython.int
    for i in range(2):
        slot_state.predictor.weights[i] = cython.cast(int16_t, read_big_endian(preamble.weights[i], 2))
        slot_state.predictor.history[i] = cython.cast(int16_t, read_big_endian(preamble.history[i], 2))
    slot_state.predictor.version, slot_state.frame = read_big_endian(preamble.version, 4), 0


def _start_adx(driver: Driver, slot: cython.int, entry: cython.pointer[Entry]) -> cython.void:
    slot_state: cython.pointer[SlotState] = driver.state.slots + slot
    bytes_per_vblank: cython.int = read_big_endian(entry.bytes_per_vblank, 2)
    _rewind_adx(driver, slot_state, entry)
    slot_state.is_decoding = True
    slot_state.start_sample, slot_state.written_samples = driver.scsp.state.mixed_frames, 0
    if protocol.get_adx_buffer_units(bytes_per_vblank):
        slot_state.duration_vblanks = protocol.get_adx_duration_vblanks(
            read_big_endian(entry.size, 2), bytes_per_vblank, read_big_endian(entry.work_size, 2)
        )
    else:
        slot_state.duration_vblanks = read_big_endian(entry.size, 2) * 2 * FRAME_SAMPLES // max(1, bytes_per_vblank) + 1
    if entry.control == protocol.ADX_STREAM:
        driver.shared.is_half_consumed[0] = driver.shared.is_half_consumed[1] = 1


def _decode_next_frame(
    driver: Driver, slot_state: cython.pointer[SlotState], entry: cython.pointer[Entry], output: cython.pointer[int16_t]
) -> cython.int:
    """Decodes one ADX frame and returns its count of valid samples. Frames past the end are silent."""
    remaining_samples: int64_t = (
        read_big_endian(_get_preamble(driver, entry).samples, 4)
        - cython.cast(int64_t, slot_state.frame) * FRAME_SAMPLES
    )
    frame_index: int64_t = slot_state.frame
    i: cython.int
    if entry.control == protocol.ADX_STREAM:
        driver_count: int64_t = slot_state.frame + protocol.STREAM_FIRST_FRAME
        if driver_count % (STREAM_FRAMES // 2) == 0:
            driver.shared.is_half_consumed[driver_count % STREAM_FRAMES == 0] = 1
        remaining_samples = INT32_MAX
        frame_index = driver_count % STREAM_FRAMES if driver_count >= STREAM_FRAMES else slot_state.frame
    address: int64_t = read_big_endian(entry.address, 4) + frame_index * FRAME_BYTES
    if remaining_samples <= 0 or address > RAM_SIZE - FRAME_BYTES:
        for i in range(FRAME_SAMPLES):
            output[i] = 0
        return FRAME_SAMPLES
    decode_frame(cython.address(slot_state.predictor), driver.scsp.ram + address, output, 1)
    slot_state.frame += 1
    if remaining_samples <= FRAME_SAMPLES and entry.control > 0 and not driver.is_strict:
        _rewind_adx(driver, slot_state, entry)
    return min(remaining_samples, FRAME_SAMPLES)


def _fill_adx_ring(driver: Driver, slot: cython.int) -> cython.void:
    """Fills the slot's ring buffer to within one ADX frame of the play position."""
    slot_state: cython.pointer[SlotState] = driver.state.slots + slot
    entry: cython.pointer[Entry] = driver.table + slot_state.owner
    ring: cython.pointer[uint8_t] = driver.scsp.ram + constants.RINGS_ADDRESS + slot * constants.RING_BYTES
    increment: int64_t = protocol.get_phase_increment(read_big_endian(entry.pitch, 2))
    played: int64_t = (driver.scsp.state.mixed_frames - slot_state.start_sample) * min(
        increment, 2 << slot_unit.FRACTION_BITS
    )
    samples = cython.declare(int16_t[FRAME_SAMPLES])
    i: cython.int
    while slot_state.written_samples + FRAME_SAMPLES < (played >> slot_unit.FRACTION_BITS) + RING_SAMPLES:
        count: cython.int = _decode_next_frame(driver, slot_state, entry, samples)
        for i in range(count):
            offset: cython.int = 2 * ((slot_state.written_samples + i) % RING_SAMPLES)
            ring[offset], ring[offset + 1] = samples[i] >> 8, samples[i]
        slot_state.written_samples += count
    ring[2 * RING_SAMPLES], ring[2 * RING_SAMPLES + 1] = ring[0], ring[1]


def _allocate_original_adx_buffer(driver: Driver, entry: cython.pointer[Entry]) -> cython.int:
    """Returns the mask of ADX buffer units that the original driver would allocate.

    The result is 0 if that driver would drop the sound, and -1 if it would defer it.
    """
    size: cython.int = protocol.get_adx_buffer_units(read_big_endian(entry.bytes_per_vblank, 2))
    used_mask: cython.int = 0
    adx_sound_count: cython.int = 0
    slot: cython.int
    first_unit: cython.int
    for slot in range(SLOT_COUNT):
        used_mask |= driver.state.slots[slot].units
        adx_sound_count += driver.state.slots[slot].is_decoding
    if adx_sound_count >= constants.ORIGINAL_MAX_ADX_SOUNDS:
        return -1
    first_unit = protocol.ADX_UNITS - size
    while size and first_unit >= 0 and used_mask & ((1 << size) - 1) << first_unit:
        first_unit -= 3 if size == 3 else 2
    return ((1 << size) - 1) << first_unit if first_unit >= 0 else 0


# Vblank processing.


def _start_entry(driver: Driver, slot: cython.int, index: cython.int) -> cython.void:
    entry: cython.pointer[Entry] = driver.table + index
    driver.state.slots[slot].owner = index
    if entry.encoding == protocol.ADX:
        _start_adx(driver, slot, entry)
    _program_slot(driver, slot, entry, True)


def _update_entry(driver: Driver, index: cython.int) -> cython.bint:
    """Starts, updates or ends an entry that reserves a slot. Returns False if the entry must wait for a free slot."""
    entry: cython.pointer[Entry] = driver.table + index
    is_adx: cython.bint = entry.encoding == protocol.ADX
    is_restart: cython.bint = entry.permit and (entry.slot == NO_SLOT or entry.control == protocol.SEMI)
    if not entry.permit and (entry.slot == NO_SLOT or entry.control != protocol.SEMI):
        if entry.control > 0 or is_adx:
            _end_entry(driver, entry)
        return True
    if entry.slot == NO_SLOT:
        units: cython.int = (
            _allocate_original_adx_buffer(driver, entry) if is_adx and driver.is_strict else 1 << protocol.ADX_UNITS
        )
        if units < 0 or _find_free_slot(driver) == NO_SLOT:
            return False
        entry.slot = _find_free_slot(driver)
        if not units:
            _end_entry(driver, entry)
            return True
        driver.state.slots[entry.slot].units = units
    slot: cython.int = entry.slot & 31
    slot_state: cython.pointer[SlotState] = driver.state.slots + slot
    if is_restart or (slot_state.is_decoding and slot_state.duration_vblanks < 0):
        _start_entry(driver, slot, index)
    elif entry.control > 0:
        _program_slot(driver, slot, entry, False)
    else:
        _write_slot_register(driver, slot, slot_unit.MIXER_SENDS, _get_send_word(entry))
    if entry.control == protocol.SEMI:
        entry.permit = 0
    if entry.control == protocol.SEMI or entry.control == protocol.PROTECTED:
        if _count_vblank_and_check_end(slot_state, entry):
            _end_entry(driver, entry)
    elif entry.control > 0 and is_adx and driver.is_strict and _count_vblank_and_check_end(slot_state, entry):
        _write_key_control(driver, slot, 0)  # the original driver loops by restarting on the next vblank
        slot_state.duration_vblanks = -1
    return True


def _update_instances(driver: Driver, index: cython.int) -> cython.void:
    """Starts as many instances as `permit` requests.

    Running instances keep their initial volume and pan, unless those change on a vblank that starts no instance.
    """
    entry: cython.pointer[Entry] = driver.table + index
    has_changed: cython.bint = _get_send_word(entry) != driver.state.levels[index] and not entry.permit
    slot: cython.int
    driver.state.levels[index] = _get_send_word(entry)
    for slot in range(SLOT_COUNT if has_changed else 0):
        if driver.state.slots[slot].is_instance and driver.state.slots[slot].owner == index:
            _write_slot_register(driver, slot, slot_unit.MIXER_SENDS, _get_send_word(entry))
    while entry.control == protocol.INSTANCED and entry.permit and _find_free_slot(driver) != NO_SLOT:
        slot = _find_free_slot(driver)
        _start_entry(driver, slot, index)
        driver.state.slots[slot].is_instance = True
        entry.permit -= 1


def _process_vblank(driver: Driver) -> cython.void:
    """Processes reserved-slot PCM, then ADX, then volatile PCM, so that slots match the original driver's."""
    table: cython.pointer[Entry] = driver.table
    index: cython.int
    slot: cython.int
    i: cython.int
    driver.state.next_slot = 0
    for index in range(ENTRY_COUNT):
        if (
            table[index].encoding != protocol.ADX
            and table[index].control
            and table[index].control > protocol.ADX_STREAM
        ):
            if not _update_entry(driver, index) and driver.is_strict:
                break  # the original driver skips every entry after one that waits for a slot
    for index in range(ENTRY_COUNT):
        if table[index].encoding == protocol.ADX and table[index].control != protocol.INSTANCED:
            _update_entry(driver, index)
        _update_instances(driver, index)
    for index in range(ENTRY_COUNT):
        if table[index].encoding != protocol.ADX and not table[index].control and table[index].permit:
            if _find_free_slot(driver) == NO_SLOT:
                break
            _program_slot(driver, _find_free_slot(driver), table + index, True)
            table[index].permit, table[index].slot = 0, NO_SLOT
    for slot in range(SLOT_COUNT):
        slot_state: cython.pointer[SlotState] = driver.state.slots + slot
        if slot_state.is_instance and (
            not table[slot_state.owner].volume or _count_vblank_and_check_end(slot_state, table + slot_state.owner)
        ):
            _release_slot(driver, slot)
    for i in range(2):
        _write_slot_register(driver, constants.CD_SLOT + i, slot_unit.MIXER_SENDS, driver.shared.cd[i])
