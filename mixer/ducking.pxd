from libc.stdint cimport int64_t

from chiplane.mixer.local_time cimport is_descendant
from chiplane.mixer.ramp cimport apply_track_fader
from chiplane.mixer.state cimport Ducker, State

# The sum of the voices of one track and one bus, for one block.
cdef struct TrackInput:
    float* samples
    int track
    int bus

cdef bint is_routed_through(const State* state, int track_index, int bus, int fader) noexcept nogil
cdef bint is_ducker_active(const Ducker* ducker) noexcept nogil
cdef void apply_duckers(
    State* state, const TrackInput* inputs, int input_count, float* envelopes, int64_t frame, int frame_count
) noexcept nogil

# Private to this module.
cdef void measure_trigger(
    const State* state, const TrackInput* track_input, float* levels, int64_t frame, int frame_count
) noexcept nogil
cdef void advance_ducker(Ducker* shared_ducker, float* envelope, int frame_count) noexcept nogil
cdef int list_active_duckers(State* state, Ducker** duckers) noexcept nogil
