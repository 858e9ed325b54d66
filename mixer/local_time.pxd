from libc.stdint cimport int64_t

from chiplane.mixer.state cimport Fader, Ramp, State, Track, Voice

cdef bint is_descendant(const State* state, int track_index, int ancestor_index) noexcept nogil
cdef int64_t get_delay(const Track* track, int64_t frame) noexcept nogil
cdef int64_t get_scheduling_delay(const Track* track, int64_t frame) noexcept nogil
cdef int64_t get_end_frame(const State* state, const Voice* voice) noexcept nogil
cdef void synchronize_voice(const State* state, Voice* voice) noexcept nogil
cdef void synchronize_tracks(State* state) noexcept nogil
cdef void update_voice_pause_frame(const State* state, Voice* voice) noexcept nogil
cdef void update_track_pause_frames(State* state) noexcept nogil

# Private to this module.
cdef int64_t compute_pause_frame(
    const State* state, const Fader* fader, const Ramp* pause_ramp, int parent_index
) noexcept nogil
