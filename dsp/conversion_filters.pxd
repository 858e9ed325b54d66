from libc.stdint cimport int64_t

from chiplane.dsp.polyphase cimport Lowpass, Polyphase, allocate_aligned_floats, design_taps, get_polyphase

cdef enum:
    BASE_TAP_COUNT = 64  # before stretching
    PHASE_BITS = 8
    # To downsample, a filter is stretched by a factor that is rounded up to an eighth of an octave.
    STRETCHES_PER_OCTAVE = 8
    STRETCH_COUNT = 5 * STRETCHES_PER_OCTAVE + 1  # up to five octaves
    # The limits of a CycleFilter.
    MAX_CYCLE_PHASES = 1280
    MAX_CYCLE_SPAN = 1024
    MAX_CYCLE_WEIGHTS = 1 << 18

# The filter for a rational step, whose phases repeat in a cycle. The cycle's output frames are grouped in blocks
# of VECTOR_LENGTH, and all frames of a block read the same span of source frames.
cdef struct CycleFilter:
    int64_t step
    CycleFilter* next     # links the filters that have been built
    int output_frames     # in one cycle
    int source_frames     # in one cycle
    int span              # source frames that a block reads
    int* block_starts     # by block: the source frame of its first output position
    int* frames_by_phase  # by phase: the first output frame that has it
    float* weights        # by block, then vector of the span, then output frame: one vector of weights

cdef int get_half_width(int64_t step) noexcept nogil
cdef int get_phase_count(int64_t step) noexcept nogil
cdef Polyphase get_conversion_filter(int64_t step) noexcept nogil
cdef CycleFilter* get_cycle_filter(int64_t step, int phase_count, int phase_stride) noexcept nogil

# Private to this module.
cdef int get_stretch_index(int64_t step) noexcept nogil
cdef int get_cycle_span(int64_t step) noexcept nogil
cdef Lowpass get_lowpass(int64_t step) noexcept nogil
cdef CycleFilter* build_cycle_filter(int64_t step, int phase_count, int phase_stride) noexcept nogil
