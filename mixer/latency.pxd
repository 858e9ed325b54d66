from libc.stdint cimport int64_t

from chiplane.base.ring cimport OutputRing
from chiplane.mixer.core cimport Mixer
from chiplane.mixer.voice_reader cimport count_available_frames

cdef enum:
    LANES_PER_VISIT = 16  # lanes whose latency one mix cycle records

cdef class MixScheduler:
    cdef Mixer mixer
    cdef OutputRing output
    cdef int64_t latency_frames         # the target
    cdef int64_t checked_command_index  # commands before this index of the queue have been checked for lateness
    cdef int next_visit_index           # in the mixer's `machine_voices`

    cdef void mix_until(self, int64_t end_frame) noexcept nogil
    cdef void fill_ring(self, int64_t target_frames, int64_t elapsed_frames) noexcept nogil
    cdef void visit_lanes(self) noexcept nogil

# Private to this module.
cdef void count_late_commands(MixScheduler scheduler) noexcept nogil
cdef void record_latency(MixScheduler scheduler, int64_t latency_frames) noexcept nogil
