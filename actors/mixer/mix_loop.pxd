cimport cython
from libc.stdint cimport int64_t

from chiplane.actors.mixer.buffer_size cimport BufferSize
from chiplane.base.ring cimport OutputRing
from chiplane.mixer.latency cimport MixScheduler
from chiplane.sinks.output_reader cimport OutputReader

@cython.final
cdef class MixLoop:
    cdef MixScheduler scheduler
    cdef BufferSize buffer_size
    cdef readonly OutputRing output
    cdef readonly OutputReader clock_reader
    cdef int lock                      # held by the thread that mixes
    cdef int event_descriptor
    cdef int64_t notified_event_count
    cdef int64_t period_ns
    cdef double frames_per_ns

    cdef int64_t update_ring_target(self) noexcept nogil
    cdef void finish_mix(self, int64_t first_frame, int64_t start_ns, int64_t delay_ns) noexcept nogil
    cdef void mix_for_device(self, int64_t frame_count) noexcept nogil
    cdef bint run_cycle(self, int64_t elapsed_frames, int64_t now_ns, int64_t delay_ns) noexcept nogil

cdef class MixingReader(OutputReader):
    cdef MixLoop loop

    cdef void prepare_frames(self, int64_t frame_count) noexcept nogil
