from libc.stdint cimport int16_t, int64_t, uint32_t, uint8_t

from chiplane.drivers.pcm.adx cimport Predictor, decode_frame
from chiplane.drivers.saturn.ponesound.protocol cimport ENTRY_COUNT, Entry, SharedBlock, read_big_endian, write_big_endian
from chiplane.drivers.saturn.scsp.chip cimport Scsp
from chiplane.drivers.saturn.scsp.constants cimport SLOT_COUNT

cdef enum:
    FREE = -1
    CD_SLOT = 16  # the effect sends of this slot and the next carry the CD audio
    ORIGINAL_MAX_ADX_SOUNDS = 3

cdef enum:  # the built-in driver's memory map, in the RAM that sdrv.bin would occupy
    RINGS_ADDRESS = 0x1000
    RING_SAMPLES = 512  # decoded ADX samples per slot; one more sample repeats the first, for interpolation
    RING_BYTES = 2 * RING_SAMPLES + 4
    TABLE_ADDRESS = 0xB000

cdef struct SlotState:
    int owner  # the index of the entry that holds the slot, or FREE
    bint is_instance  # started by INSTANCED, so the entry's `slot` field does not refer to it
    int elapsed  # bytes played for PCM, or vblanks for ADX

    bint is_decoding
    int units  # one bit per unit of the original driver's ADX buffer that the sound would occupy
    int duration_vblanks  # -1 while a strict ADX loop waits to restart
    Predictor predictor
    uint32_t frame  # the index of the next ADX frame to decode
    int64_t start_sample, written_samples  # the sample of the key-on, and the count of samples written to the ring

cdef struct DriverState:
    SlotState[SLOT_COUNT] slots
    int[ENTRY_COUNT] levels  # each entry's send word on the previous vblank
    int next_slot  # slots below this index are not allocated again during this vblank

cdef class Driver:
    cdef DriverState state
    cdef Scsp scsp
    cdef SharedBlock* shared
    cdef Entry* table
    cdef bint is_strict

    cdef void boot(self) noexcept nogil
    cdef void process_block(self) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef void _write_key_control(Driver driver, int slot, uint32_t keys) noexcept nogil
cdef void _program_slot(Driver driver, int slot, Entry* entry, bint is_restart) noexcept nogil
cdef int _find_free_slot(Driver driver) noexcept nogil
cdef void _release_slot(Driver driver, int slot) noexcept nogil
cdef void _end_entry(Driver driver, Entry* entry) noexcept nogil
cdef bint _count_vblank_and_check_end(SlotState* slot_state, Entry* entry) noexcept nogil
cdef void _rewind_adx(Driver driver, SlotState* slot_state, Entry* entry) noexcept nogil
cdef void _start_adx(Driver driver, int slot, Entry* entry) noexcept nogil
cdef int _decode_next_frame(Driver driver, SlotState* slot_state, Entry* entry, int16_t* output) noexcept nogil
cdef void _fill_adx_ring(Driver driver, int slot) noexcept nogil
cdef int _allocate_original_adx_buffer(Driver driver, Entry* entry) noexcept nogil
cdef void _start_entry(Driver driver, int slot, int index) noexcept nogil
cdef bint _update_entry(Driver driver, int index) noexcept nogil
cdef void _update_instances(Driver driver, int index) noexcept nogil
cdef void _process_vblank(Driver driver) noexcept nogil
