cimport cython
from libc.stdint cimport int64_t

from chiplane.base.native cimport simd_void
from chiplane.mixer.ducking cimport TrackInput, apply_duckers, is_ducker_active
from chiplane.mixer.ramp cimport apply_fader, apply_track_fader, is_track_unity, is_unity
from chiplane.mixer.state cimport BLOCK_FRAMES, BUS_COUNT, MAX_DUCKERS, MAX_GROUPS, State

cdef enum:
    INPUT_COUNT = MAX_GROUPS * BUS_COUNT
    ENVELOPE_FRAMES = MAX_DUCKERS * BLOCK_FRAMES

cdef class Submixes:
    cdef float* samples                    # BLOCK_SAMPLES for each input, in the order of their first use in a block
    cdef float* accumulators[INPUT_COUNT]  # by track * BUS_COUNT + bus; NULL for an input with no voice in this block
    cdef TrackInput inputs[INPUT_COUNT]    # those with a voice in this block, sorted by track and bus
    cdef int input_count
    cdef float* track_sums[MAX_GROUPS]     # NULL for a track that nothing has been added to in this block
    cdef float ducking_envelopes[ENVELOPE_FRAMES]

    cdef float* get_accumulator(self, int group, int bus, int frame_count) noexcept nogil
    cdef void add_to_track(self, int track_index, float* samples, int frame_count) noexcept nogil
    cdef float* mix_down(self, State* state, int64_t frame, int frame_count) noexcept nogil

cdef bint is_transparent(const State* state, int group, int bus) noexcept nogil

# Private to this module.
cdef simd_void add_samples(float* accumulator, const float* samples, int frame_count) noexcept nogil
