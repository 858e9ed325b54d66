# The mixer's entire state, as one struct. In a live system it is in shared memory, so the host reads it without a
# request, and a restarted mixer continues from it. Times are system frames.

from libc.stdint cimport int64_t

from chiplane.dsp.resampler cimport Cursor
from chiplane.dsp.source cimport Source
from chiplane.mixer.commands cimport Command, ScheduledCommand

cdef enum:
    BLOCK_FRAMES = 512  # frames mixed at a time; small enough for the accumulators to stay in the L1 cache
    BLOCK_SAMPLES = 2 * BLOCK_FRAMES
    MAX_VOICES = 32768
    MAX_GROUPS = 256          # including the system, which is the root of the tree
    ROOT_TRACK = 0
    MAX_SUCCESSORS = 1024     # voices that can continue another on one frame
    BUS_COUNT = 4
    MAX_DUCKERS = 16
    QUEUE_CAPACITY = 4096     # of the command queue, and of the event queue
    MAX_SCHEDULED = 65536     # commands that wait for their frame
    LATENCY_BIN_COUNT = 1024  # the histogram covers 0 to four times the target latency
    # Indexes of the shared faders: those of the levels, and then those of the tracks.
    MASTER_FADER = 0
    FIRST_BUS_FADER = 1
    FIRST_GROUP_FADER = FIRST_BUS_FADER + BUS_COUNT
    SYSTEM_FADER = FIRST_GROUP_FADER + ROOT_TRACK
    FADER_COUNT = FIRST_GROUP_FADER + MAX_GROUPS

# A linear ramp whose value is `target` from `end_frame - 1` on.
cdef struct Ramp:
    float target
    float slope  # added to `target` for each frame that remains
    int64_t end_frame

cdef struct Fader:
    Ramp gain
    Ramp pan
    bint is_paused

# A group or the system. A parent's index is less than its children's. local_time.py describes the local time.
cdef struct Track:
    Fader fader
    Ramp pause_ramp
    int64_t pause_frame         # it or an ancestor is paused from this frame on; otherwise INT64_MAX
    int64_t delay_frames        # the duration of its pauses before `pause_frame`
    int64_t burst_delay_frames  # the delay for commands that are scheduled before `burst_end_frame`
    int64_t burst_end_frame
    int parent                  # -1 for the root
    int quota                   # slots of the voice budget that are reserved for it; -1 if it has no quota

# A start or seek that takes effect when its lane has frames.
cdef struct Cue:
    bint is_pending
    int lane_index
    int64_t position
    int64_t fade_frames
    int64_t serial
    int64_t seek_number
    int64_t sound_position

cdef struct Voice:
    int64_t id               # 0 in a free slot
    int64_t next_frame       # the first frame for which it has not been mixed
    int64_t ramps_end_frame  # all its ramps are constant from this frame on
    int64_t pause_frame      # it or an ancestor is paused from this frame on; otherwise INT64_MAX
    int64_t close_frame      # it ends at this frame, unless a pause delays it; INT64_MAX until that is known
    int group                # the index of its track
    int bus
    int lane_index           # -1 if it has no lane
    bint has_started         # its first cue has taken effect
    bint has_produced_output
    bint is_underflowing     # its lane is empty
    bint has_source_ended    # only the declick ramp remains to be played
    float last_samples[2]    # its last frame, before the fader and the envelope and pause ramps
    Fader fader
    int64_t clip_offset      # of its samples in the clip memory; -1 for a voice that plays lanes
    Source source
    Cursor cursor            # a voice that plays lanes uses only the index
    int64_t underflow_start_frame
    int64_t underflow_frames
    Ramp envelope_ramp       # the fade-in of its start, and the fade-out of its stop
    Ramp pause_ramp
    Ramp fade_in_ramp        # applied to the source after a seek, a late start or an underflow
    Ramp declick_ramp        # fades `declick_samples` to zero after a discontinuity
    float declick_samples[2]
    Cue cue
    int64_t seek_number      # the highest that has taken effect
    int64_t cue_position     # the `sound_position` of the last cue that has taken effect; -1 before the first
    int64_t priority
    int scheduled_count      # of its commands in the schedule
    bint is_start_due        # the frame of its start has come
    bint has_early_seek      # `cue` holds a seek that came before the frame of its start
    bint is_budgeted
    bint is_disposable
    bint has_budget_slot
    bint is_refused          # the voice budget had no slot for it
    bint is_watched          # offline only: a render returns to the host when it ends

# Attenuates the voices of one group or bus while those of another are audible.
cdef struct Ducker:
    int target_fader
    int trigger_fader
    float ducked_gain       # the gain when `amount` is 1; it approaches `next_ducked_gain`
    float next_ducked_gain
    float attack_slope      # increase of `amount` in each frame
    float release_slope     # decrease of `amount` in each frame
    float amount            # 0 to 1
    int64_t hold_frames     # 0 if it is disabled
    int64_t remaining_hold_frames

cdef struct Limiter:
    float gain
    float release_factor    # multiplies `gain` in each frame after the hold
    int64_t hold_frames
    int64_t hold_end_frame
    int64_t limited_frames  # frames that it has attenuated
    int64_t peak            # largest absolute output sample since MixerHandle.take_peak

# Precedes a clip's samples in the clip memory. They have the system's sample rate.
cdef struct ClipHeader:
    Source source  # without repetitions, and without the address of its samples

cdef enum EventType:
    COMMAND_APPLIED, CUE_APPLIED, LANE_RELEASED, VOICE_CUT, VOICE_CLOSED

# events.py describes the events.
cdef struct Event:
    EventType type
    int64_t subject           # a command's serial, a lane's index or a voice's id
    int64_t frame
    int64_t position          # VOICE_CLOSED only
    int64_t underflow_frames  # VOICE_CLOSED only
    bint is_refused           # VOICE_CLOSED only
    int64_t late_frames       # CUE_APPLIED only
    int64_t fade_frames       # CUE_APPLIED only

cdef struct State:
    int64_t frame                # the system's clock: the number of frames mixed so far
    int64_t stop_frame           # a live mixer does not mix beyond this frame
    int64_t sample_rate
    int64_t min_ramp_frames
    int64_t is_journal_enabled   # nonzero to report COMMAND_APPLIED, CUE_APPLIED and VOICE_CUT
    int64_t lane_frames          # frames that have been due from all lanes
    int64_t lane_underflow       # those of them that were missing
    int64_t used_slot_count      # no slot from this index on has held a voice
    int64_t last_voice_id        # the highest that has been opened
    int64_t track_count
    int64_t voice_limit          # the voice budget; 0 if there is none
    int64_t reserved_slot_count  # the sum of the quotas
    int64_t command_write_index  # queue indexes never wrap
    int64_t command_read_index
    int64_t event_write_index
    int64_t event_read_index
    int64_t scheduled_count
    int64_t stale_count          # scheduled commands whose voices have closed
    int64_t timed_received_count # written by the voice table: commands with a frame that it has received
    int64_t timed_held_count     # written by the voice table: those that it holds for machines
    int64_t successor_frame      # the frame at which the voices of `successor_slots` started
    int64_t successor_count
    int64_t max_latency_frames
    Limiter limiter
    int64_t latency_histogram[LATENCY_BIN_COUNT]
    int successor_slots[MAX_SUCCESSORS]
    Fader levels[FIRST_GROUP_FADER]
    Track tracks[MAX_GROUPS]
    Ducker duckers[MAX_DUCKERS]
    Command commands[QUEUE_CAPACITY]
    Event events[QUEUE_CAPACITY]
    Voice voices[MAX_VOICES]
    ScheduledCommand schedule[MAX_SCHEDULED]  # a binary heap; see schedule.py
