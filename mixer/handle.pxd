from libc.stdint cimport int64_t

from chiplane.base.ring cimport LaneStatus
from chiplane.dsp.sound_converter cimport SoundConverter
from chiplane.dsp.source cimport get_position
from chiplane.mixer.commands cimport CommandPayload, CommandType
from chiplane.mixer.ducking cimport is_routed_through
from chiplane.mixer.limiter cimport reset_limiter
from chiplane.mixer.local_time cimport get_delay, get_scheduling_delay
from chiplane.mixer.ramp cimport get_value, set_value
from chiplane.mixer.state cimport State, Voice

cdef int64_t get_voice_position(const Voice* voice) noexcept nogil

cdef class MixerHandle:
    cdef unsigned char[::1] memory
    cdef State* state
    cdef unsigned char* clip_memory
    cdef unsigned char* lane_memory
    cdef int64_t clip_memory_bytes
    cdef object clip_allocator
    cdef int64_t lane_stride_bytes
    cdef int64_t lane_capacity        # in frames
    cdef int lane_count
    cdef int64_t pending_write_index  # of the command queue, including commands that have not been committed

    cdef LaneStatus* get_lane_status(self, int lane_index) noexcept nogil
    cdef void enqueue_command(
        self, CommandType command_type, int64_t frame, int64_t serial, int slot, int64_t voice_id, CommandPayload payload
    )
