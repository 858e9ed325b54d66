from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uint8_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.saturn.scsp cimport lfo as oscillator
from chiplane.drivers.saturn.scsp.constants cimport BLOCK_FRAMES, INPUT_COUNT, SLOT_COUNT
from chiplane.drivers.saturn.scsp.mute cimport Mute, apply_ramp
from chiplane.drivers.saturn.scsp.slot cimport Trajectory, HISTORY_LENGTH, Slot

cdef enum:
    STACK_DELAY = 4  # the latency of a write to the sound stack, in slots

# The sums of the slot outputs for one block.
cdef struct MixBuffers:
    int64_t start  # the block's first sample
    bint is_output_needed  # False while frames are skipped, when `direct_mix` is unused
    bint is_dsp_active
    const Mute* mute
    int32_t* stems  # NULL, or a buffer like `direct_mix` for each stem
    uint64_t stem_mask  # one bit per stem that has been nonzero
    uint32_t nonzero_input_mask  # one bit per DSP input that may be nonzero
    int32_t[2][BLOCK_FRAMES] direct_mix
    # MIXS, then EXTS; the DSP lags by one sample, so index 0 is from the previous block.
    int32_t[INPUT_COUNT][BLOCK_FRAMES + 8] inputs

cdef struct FmBuffers:
    Trajectory[SLOT_COUNT] trajectories
    int32_t[SLOT_COUNT][HISTORY_LENGTH + BLOCK_FRAMES] stack
    int32_t[SLOT_COUNT][BLOCK_FRAMES] inhibited_outputs

# The inner-loop parameters of a slot that is frequency-modulated.
cdef struct Operator:
    const int32_t* modulator_x  # the samples that MDXSL and MDYSL select
    const int32_t* modulator_y
    const Trajectory* trajectory
    const uint32_t* next_positions  # the next slot's positions
    int32_t* output
    uint32_t address
    int width_shift, xor_mask, modulation
    bint is_direct
    uint32_t source_mask  # one bit per slot that modulates it

cdef void add_to_stem(
    MixBuffers* buffers, int stem, int first, int count, const int32_t* samples, int shift, const int* gains
) noexcept nogil
cdef bint is_silent(Slot* slot) noexcept nogil
cdef uint32_t get_fm_mask(Slot* slots) noexcept nogil
cdef void synthesize_slot(Slot* slot, const uint8_t* ram, int64_t end_sample, MixBuffers* buffers) noexcept nogil
cdef void synthesize_fm_slots(
    Slot* slots, uint32_t slot_mask, const uint8_t* ram, int64_t end_sample, MixBuffers* buffers
) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef simd_void _synthesize_slot(Slot* slot, const uint8_t* ram, int64_t end_sample, MixBuffers* buffers) noexcept nogil
cdef simd_void _modulate_block(Operator operator, const uint8_t* ram) noexcept nogil
cdef simd_void _synthesize_fm_slots(
    Slot* slots, uint32_t slot_mask, const uint8_t* ram, int count, MixBuffers* buffers
) noexcept nogil
