from libc.stdint cimport int64_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.wasm4.tone cimport Tone

cdef extern from *:
    bint unlikely(bint) noexcept nogil  # A macro that Cython defines.

cdef enum:
    END_STAGE = 4  # The index of the tone's end in `stage_frames`.
    STAGE_COUNT = END_STAGE + 1  # The four envelope stages and the end.
    BLOCK_FRAMES = 1024  # The largest number of frames that are synthesised at once.
    BATCH_FRAMES = 24  # Small enough that the next batch's divisions overlap this batch's additions.
    MAX_BINADES = 24  # More than the number of binades between the smallest increment and 1.

# The frequency is `hz + delta_hz * elapsed / length`.
# The increment, in cycles or noise steps per frame, is the frequency (squared, for noise) over `divisor`.
cdef struct Slide:
    double hz, delta_hz
    double reciprocal_high, reciprocal_low  # 1 / length in two parts: two products round as the quotient does.
    double divisor
    bint is_squared

cdef struct Channel:
    Tone tone
    int64_t stage_frames[STAGE_COUNT]  # The first frames of attack, decay, sustain and release, then the end.
    Slide slide
    double start_phase  # The phase at the start of the tone, in cycles.
    double phase  # Pulse: cycles, 0 to 1. Noise: the step accumulator, -1 to 0.
    int64_t phase_frame  # The frame to which `phase` of a pulse has been advanced.

# A range of frames within a cycle in which every addition rounds alike and advances the phase by `step`.
cdef struct Segment:
    int first, last
    double step

ctypedef double Batches[2][2][BATCH_FRAMES]  # Per pulse, the increments of the current and the next batch.

cdef void initialize_channel(Channel* channel, int rate) noexcept nogil
cdef double get_increment(Channel* channel, int64_t frame) noexcept nogil
cdef void write_increments(double* increments, int count, Channel* channel, int64_t frame) noexcept nogil
cdef void accumulate_phases(double* phases, double* increments, int count, Channel* channel) noexcept nogil
cdef void advance_phase(Channel* channel, int64_t frame) noexcept nogil
cdef void advance_sliding_pulses(Channel* pulses, int64_t frame) noexcept nogil

# Module-private functions.
cdef simd_void _write_increments(double* increments, int count, Channel* channel, int64_t frame) noexcept nogil
cdef int _find_segments(Segment* segments, double increment) noexcept nogil
cdef double _fast_forward_phase(double phase, double increment, int frame_count) noexcept nogil
cdef simd_void _advance_sliding_pulses(Channel* pulses, int count) noexcept nogil
