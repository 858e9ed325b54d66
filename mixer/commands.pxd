# The commands that a MixerHandle sends to the mixer, as a tagged union. Durations are in frames.

from libc.stdint cimport int64_t

cdef enum CommandType:
    OPEN_VOICE, START_VOICE, SET_CONTROLS, SET_PAUSED, STOP_VOICE, SET_PLAY_COUNT, SET_DUCKING, OPEN_GROUP, SET_QUOTA

cdef struct OpenVoice:
    int64_t clip_offset  # of the clip's header in the clip memory; -1 for a voice that plays lanes
    int64_t play_count   # 0 loops indefinitely
    int64_t priority
    int group
    int bus
    bint is_budgeted     # it needs a slot of the voice budget to start
    bint is_disposable

cdef struct OpenGroup:
    int parent

cdef struct SetQuota:
    int quota

cdef struct StartVoice:
    int64_t position     # the first frame of the clip or lane to play
    int64_t start_frame  # the system frame at which `position` plays; -1 for as soon as it is available
    int64_t fade_frames
    int64_t sound_position  # `position` in the sound, for the host; a stream's lane counts its own frames
    int64_t seek_number  # 0 for the voice's start; its seeks are numbered from 1
    int lane_index       # -1 for a clip

# NaN leaves a value unchanged.
cdef struct SetControls:
    int64_t fade_frames
    double rate
    float gain
    float pan

cdef struct SetPaused:
    int64_t fade_frames
    bint is_paused

cdef struct StopVoice:
    int64_t fade_frames

cdef struct SetPlayCount:
    int64_t play_count  # 0 loops indefinitely

cdef struct SetDucking:
    int64_t attack_frames
    int64_t hold_frames  # 0 disables the ducker, after its release
    int64_t release_frames
    float gain           # while fully ducked
    int target_fader
    int trigger_fader

cdef union CommandPayload:
    OpenVoice open_voice
    StartVoice start_voice
    SetControls set_controls
    SetPaused set_paused
    StopVoice stop_voice
    SetPlayCount set_play_count
    SetDucking set_ducking
    OpenGroup open_group
    SetQuota set_quota

cdef struct Command:
    int64_t frame     # the system frame at which it is due, unless a pause delays it
    int64_t serial    # orders the commands of one frame, and identifies the command in its event
    int64_t voice_id  # 0 if the command is for a shared fader or a ducker
    int slot          # the index of the voice, shared fader or ducker
    CommandType type  # selects the member of `payload`
    CommandPayload payload

cdef struct ScheduledCommand:
    int64_t due_frame    # the system frame at which it is due; INT64_MAX while a pause holds it
    int64_t local_frame  # the same in the local time of `track`
    int track            # -1 if no pause delays it
    Command command
