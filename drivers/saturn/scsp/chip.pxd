from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t, uint32_t, uint8_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.machine cimport get_next_plane
from chiplane.drivers.saturn.scsp cimport synthesis
from chiplane.drivers.saturn.scsp.control cimport Control, DMA_CONTROL, MASTER_CONTROL
from chiplane.drivers.saturn.scsp.dsp cimport Dsp, DspWorkspace
from chiplane.drivers.saturn.scsp.constants cimport BLOCK_FRAMES, INPUT_COUNT, SLOT_COUNT
from chiplane.drivers.saturn.scsp.mute cimport Mute, advance_ramps, apply_ramp
from chiplane.drivers.saturn.scsp.slot cimport Slot
from chiplane.drivers.saturn.scsp.synthesis cimport MixBuffers

cdef enum:  # register offsets and bits
    SOUND_STACK = 0x600  # SOUS
    SOUND_STACK_END = 0x680
    DAC_18_BIT = 0x100
    DMA_GATE = 0x4000
    DMA_TO_RAM = 0x2000
    DMA_EXECUTE = 0x1000
    DMA_BYTE_CYCLES = 2
    COMMON_REGISTER_COUNT = ((DMA_CONTROL - MASTER_CONTROL) >> 1) + 1

cdef struct ChipState:
    Slot[SLOT_COUNT] slots
    Control control
    Dsp dsp
    uint16_t[COMMON_REGISTER_COUNT] common_registers  # the registers from MASTER_CONTROL to DMA_CONTROL, as written
    uint32_t active_mask  # one bit per slot that may produce nonzero samples
    uint32_t fm_mask  # one bit per slot that takes part in FM
    uint32_t pending_key_mask  # one bit per slot whose KYONB has changed since the last KYONEX
    int64_t key_execute_sample  # the sample at whose end a pending KYONEX takes effect, or INT64_MAX
    int32_t[INPUT_COUNT] last_inputs
    Mute mute
    int64_t mixed_frames  # the index of the next output frame

cdef class Scsp:
    cdef ChipState state
    cdef uint8_t* ram
    cdef MixBuffers buffers
    cdef DspWorkspace* workspace
    cdef int16_t* output
    cdef int64_t block_end
    cdef bint has_immediate_key_on
    cdef bint is_dma_active
    cdef int dma_stall_cycles  # 68000 cycles consumed by DMA, which the owner reads and clears
    cdef uint32_t watch_start, watch_size  # the RAM range that active slots may read during this block

    cdef void begin_block(self, int16_t* output, int count, const int16_t* cd) noexcept nogil
    cdef void finish_block(self) noexcept nogil
    cdef void synthesize_slots(self, uint32_t slot_mask, int64_t sample) noexcept nogil
    cdef uint32_t read_register(self, int64_t sample, uint32_t offset, uint32_t byte_mask) noexcept nogil
    cdef void write_register(self, int64_t sample, uint32_t offset, uint32_t value, uint32_t byte_mask) noexcept nogil
    cdef void apply_key_events(self, int64_t sample) noexcept nogil
    cdef void rebuild_derived_state(self) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef void _extend_watch_range(Scsp scsp, Slot* slot) noexcept nogil
cdef void _update_active_slots(Scsp scsp) noexcept nogil
cdef uint32_t _read_monitor(Scsp scsp, int64_t sample) noexcept nogil
cdef void _write_slot(Scsp scsp, int64_t sample, uint32_t offset, uint32_t value, uint32_t byte_mask) noexcept nogil
cdef void _write_common(Scsp scsp, int64_t sample, uint32_t offset, uint32_t value) noexcept nogil
cdef void _run_dma(Scsp scsp, int64_t sample, uint32_t control) noexcept nogil
cdef void _mix_until(Scsp scsp, int64_t sample) noexcept nogil
cdef simd_void _write_output(Scsp scsp, int first, int count) noexcept nogil
