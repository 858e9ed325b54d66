from libc.stdint cimport int16_t, int64_t

from chiplane.dsp.source cimport set_play_count
from chiplane.mixer cimport controls
from chiplane.mixer.budget cimport choose_voice_to_cut, set_quota
from chiplane.mixer.commands cimport Command, SetPaused
from chiplane.mixer.ducking cimport is_routed_through
from chiplane.mixer.event_queue cimport (
    acknowledge_command, acknowledge_cue, can_emit_events, release_lane, report_close, report_cut
)
from chiplane.mixer.handle cimport MixerHandle
from chiplane.mixer.limiter cimport apply_limiter
from chiplane.mixer.local_time cimport (
    get_end_frame, is_descendant, synchronize_tracks, synchronize_voice, update_track_pause_frames,
    update_voice_pause_frame
)
from chiplane.mixer.schedule cimport discard_stale_commands, pop_command, push_command, rebuild_schedule
from chiplane.mixer.state cimport State, Voice
from chiplane.mixer.submixes cimport Submixes, is_transparent
from chiplane.mixer.voice cimport copy_voice, mix_voice
from chiplane.mixer.voice_reader cimport count_available_frames, prefetch_lane

cdef enum:
    # With more machines than this their lanes exceed the caches, so each is prefetched some voices in advance.
    PREFETCH_MACHINE_THRESHOLD = 64
    PREFETCH_DISTANCE = 4

cdef class Mixer:
    cdef MixerHandle handle
    cdef State* state
    cdef Submixes submixes
    cdef Voice** voices            # the open voices except dormant ones, sorted by id, which is the order of summation
    cdef int voice_count
    cdef Voice** machine_voices    # the open voices that play lanes
    cdef int machine_voice_count
    cdef int64_t next_close_frame  # no voice closes before this frame

    cdef bint apply_due_commands(self) noexcept nogil
    cdef int64_t get_span_length(self, int64_t max_frames) noexcept nogil
    cdef void mix_frames(self, int16_t* output, int64_t frame_count) noexcept nogil

# Private to this module.
cdef void apply_cue(MixerHandle handle, Voice* voice, int64_t late_frames) noexcept nogil
cdef bint claim_budget_slot(Mixer mixer, Voice* voice) noexcept nogil
cdef void start_voice(Mixer mixer, Voice* voice, Command* command) noexcept nogil
cdef void apply_voice_command(Mixer mixer, Voice* voice, Command* command) noexcept nogil
cdef bint is_fader_audible(Mixer mixer, int fader) noexcept nogil
cdef void pause_track(Mixer mixer, int track_index, const SetPaused* payload) noexcept nogil
cdef void apply_shared_command(Mixer mixer, Command* command) noexcept nogil
cdef bint is_dormant(const Voice* voice) noexcept nogil
cdef void append_voice(Mixer mixer, Voice* voice) noexcept nogil
cdef void insert_voice(Mixer mixer, Voice* voice) noexcept nogil
cdef void apply_command(Mixer mixer, Command* command) noexcept nogil
cdef void free_closed_voices(Mixer mixer) noexcept nogil
