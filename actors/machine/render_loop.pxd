cimport cython
from libc.stdint cimport int16_t, int64_t

from chiplane.base.native cimport simd_void
from chiplane.base.ring cimport Lane
from chiplane.drivers.machine cimport Machine
from chiplane.dsp.sample_format cimport measure_float_peak

# Special values of a wakeup time.
cdef enum:
    WAKE_ON_MESSAGE = -1  # the lane is parked, or the machine has ended
    WAKE_IMMEDIATELY = 0

@cython.final
cdef class RenderLoop:
    cdef readonly Machine machine
    cdef Lane lane
    cdef int64_t latency_frames
    cdef int64_t step_frames
    cdef public bint is_interactive
    cdef public bint can_rewind
    cdef int64_t extra_lead_frames  # added to a short lane after an underflow
    cdef double phase
    cdef int64_t mix_period_ns
    cdef int64_t work_ns          # the process's CPU time, in which `skip_ns` counts three times
    cdef int64_t next_snapshot_ns # the value of `work_ns` at which a snapshot is due
    cdef int64_t skip_ns          # CPU time spent skipping frames
    cdef int64_t rendered_frames
    cdef int64_t batch_count
    cdef readonly bint has_produced_output

    cdef void render_until(self, int64_t stop_frame) noexcept nogil
    cdef inline int64_t get_lead_frames(self) noexcept nogil
    cdef inline int64_t get_interval_frames(self, int64_t lead_frames) noexcept nogil
    cdef inline int64_t get_wakeup_ns(self, int64_t interval_frames) noexcept nogil
    cdef void render_batch(self, int64_t read_index, int64_t lead_frames) noexcept nogil
    cdef int64_t run_iteration(self) noexcept nogil

# Private to this module.
cdef int64_t get_timeout_ns(int64_t wakeup_ns) noexcept nogil
cdef simd_void measure_peak(int16_t* samples, int64_t frame_count, int64_t* peak) noexcept nogil
