from libc.stdint cimport int64_t

from chiplane.dsp.resampler cimport advance_cursor, reset_cursor, seek_cursor, start_glide
from chiplane.dsp.source cimport set_play_count
from chiplane.mixer.commands cimport OpenVoice, SetControls, SetDucking, SetPaused
from chiplane.mixer.handle cimport MixerHandle
from chiplane.mixer.local_time cimport update_voice_pause_frame
from chiplane.mixer.ramp cimport get_value, set_value, start_ramp
from chiplane.mixer.state cimport Ducker, Fader, Ramp, State, Voice
from chiplane.mixer.voice cimport add_successor, start_declick, start_fade_in

cdef bint is_voice_audible(const State* state, const Voice* voice) noexcept nogil
cdef void open_voice(MixerHandle handle, Voice* voice, int64_t voice_id, const OpenVoice* payload) noexcept nogil
cdef void seek_to_cue(State* state, Voice* voice, int64_t late_frames) noexcept nogil
cdef void publish_cue(Voice* voice) noexcept nogil
cdef void set_fader_controls(State* state, Fader* fader, const SetControls* payload, bint is_audible) noexcept nogil
cdef void set_voice_controls(State* state, Voice* voice, const SetControls* payload) noexcept nogil
cdef void set_voice_paused(State* state, Voice* voice, const SetPaused* payload) noexcept nogil
cdef void set_track_paused(State* state, int track_index, const SetPaused* payload, bint has_output) noexcept nogil
cdef void open_track(State* state, int track_index, int parent_index) noexcept nogil
cdef void stop_voice(State* state, Voice* voice, int64_t fade_frames) noexcept nogil
cdef void configure_ducker(State* state, Ducker* ducker, const SetDucking* payload) noexcept nogil

# Private to this module.
cdef void hold_rising_fade(const State* state, Ramp* ramp) noexcept nogil
