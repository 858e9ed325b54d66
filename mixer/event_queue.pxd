from libc.stdint cimport int64_t

from chiplane.mixer.handle cimport get_voice_position
from chiplane.mixer.local_time cimport get_end_frame
from chiplane.mixer.state cimport Cue, Event, EventType, State, Voice

cdef enum:
    RESERVED_EVENT_COUNT = 8  # more than one command, or the closing of one voice, can cause

cdef bint can_emit_events(State* state) noexcept nogil
cdef void acknowledge_command(State* state, int64_t serial) noexcept nogil
cdef void acknowledge_cue(State* state, const Cue* cue, int64_t late_frames) noexcept nogil
cdef void release_lane(State* state, int lane_index) noexcept nogil
cdef void report_cut(State* state, int64_t voice_id) noexcept nogil
cdef void report_close(State* state, int64_t voice_id, const Voice* voice) noexcept nogil

# Private to this module.
cdef Event* prepare_event(State* state, EventType event_type, int64_t subject) noexcept nogil
cdef void publish_event(State* state) noexcept nogil
