from libc.stdint cimport int16_t, int64_t

from chiplane.mixer.chunk cimport (
    Chunk, add_scaled, add_weighted, add_weighted_constant, get_last_sample, make_silent_chunk
)
from chiplane.mixer.handle cimport MixerHandle
from chiplane.mixer.ramp cimport compute_gains, get_value, is_unity, set_value, start_ramp
from chiplane.mixer.state cimport State, Voice
from chiplane.mixer.voice_reader cimport count_available_frames, read_clip, read_lane

cdef enum:
    GAIN_RAMP_COUNT = 3  # the ramps that multiply a voice's fader

cdef void start_declick(Voice* voice, int64_t frame, int64_t fade_frames) noexcept nogil
cdef void start_fade_in(Voice* voice, int64_t frame, int64_t fade_frames) noexcept nogil
cdef void add_successor(State* state, const Voice* voice) noexcept nogil
cdef int64_t count_playing_frames(const Voice* voice, int64_t frame, int64_t frame_count) noexcept nogil
cdef void mix_voice(
    MixerHandle handle, Voice* voice, float* accumulator, int64_t first_frame, int frame_count
) noexcept nogil
cdef int copy_voice(MixerHandle handle, Voice* voice, int16_t* output, int64_t frame, int64_t frame_count) noexcept nogil

# Private to this module.
cdef bint take_successor(State* state, const Voice* voice, int64_t frame) noexcept nogil
cdef void track_underflow(MixerHandle handle, Voice* voice, Chunk chunk, int64_t frame) noexcept nogil
cdef void save_last_samples(Voice* voice, Chunk chunk) noexcept nogil
cdef void mix_with_constant_gain(Voice* voice, Chunk chunk, float* accumulator) noexcept nogil
cdef void mix_with_ramps(Voice* voice, Chunk chunk, float* accumulator, int64_t frame) noexcept nogil
cdef void publish_progress(MixerHandle handle, Voice* voice, int64_t next_frame, int64_t block_end) noexcept nogil
