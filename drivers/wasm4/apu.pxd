from libc.stdint cimport int16_t, int32_t, int64_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.machine cimport view_bytes
from chiplane.drivers.wasm4.noise cimport Noise
from chiplane.drivers.wasm4.phase cimport BLOCK_FRAMES, Channel, initialize_channel, advance_phase, advance_sliding_pulses, accumulate_phases
from chiplane.drivers.wasm4.tone cimport CHANNEL_COUNT, Tone, get_update_frame, get_full_amplitude

cdef enum:
    GROUP_FRAMES = 32  # Within a group, phases are computed from the first one in 32 bits.
    SCRATCH_WORDS = 4 * BLOCK_FRAMES + 2 * GROUP_FRAMES + 16  # The work buffer, three mix buffers and cache-line alignment.

cdef struct Chip:
    Channel channels[CHANNEL_COUNT]
    Noise noise

# The level within one envelope stage: `level + slope * (stage_elapsed + i)` on frame i of the block.
cdef struct Ramp:
    float level, slope
    int stage_elapsed

# The phase on frame i of a block: `start_phase + (linear + quadratic * n) * n` cycles, where n is `elapsed + i`.
cdef struct PhaseCurve:
    double start_phase, linear, quadratic
    int elapsed

cdef class Apu:
    cdef int rate
    cdef bint has_stems  # `render` also writes each channel, STEM_STRIDE samples apart after the mix.
    cdef Chip chip

    cdef void clear_channels(self) noexcept nogil
    cdef void start_tone(self, Tone tone, int64_t frame) noexcept nogil
    cdef void render(self, int16_t* out, int64_t frame, int64_t count, int mute_mask) noexcept nogil

# Module-private functions.
cdef simd_void _write_phases(int32_t* work, int count, PhaseCurve phase_curve) noexcept nogil
cdef simd_void _add_narrow_pulse(float* mix, int count, Channel* channel, int64_t frame, Ramp ramp) noexcept nogil
cdef simd_void _add_pulse(float* mix, int32_t* work, int count, PhaseCurve phase_curve, double duty, Ramp ramp) noexcept nogil
cdef simd_void _mix_channels(int16_t* out, int count, int32_t* work, Chip* chip, int audible_mask, int64_t frame, bint has_stems) noexcept nogil
