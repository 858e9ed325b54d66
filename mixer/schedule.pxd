from libc.stdint cimport int64_t

from chiplane.mixer.commands cimport Command, ScheduledCommand
from chiplane.mixer.local_time cimport get_scheduling_delay
from chiplane.mixer.state cimport State, Voice

cdef enum:
    BURSTS_PER_SECOND = 20  # a burst of commands to a paused track lasts 50 ms

cdef void push_command(State* state, const Command* command) noexcept nogil
cdef void pop_command(State* state) noexcept nogil
cdef void rebuild_schedule(State* state) noexcept nogil
cdef void discard_stale_commands(State* state) noexcept nogil

# Private to this module.
cdef Voice* find_voice(State* state, const Command* command) noexcept nogil
cdef bint is_stale(State* state, const Command* command) noexcept nogil
cdef int get_timing_track(State* state, const Command* command) noexcept nogil
cdef void update_due_frame(const State* state, ScheduledCommand* entry) noexcept nogil
cdef void sift_down(State* state, int64_t index, ScheduledCommand entry) noexcept nogil
