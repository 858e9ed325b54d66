"""The effect of each command on a voice, a track, a fader or a ducker, at the current frame.

An audible change is ramped over at least `min_ramp_frames`. An inaudible change is immediate, unless the command asks
for a fade. The caller has synchronized the voice or the tracks (see local_time.py).
"""

import cython
from cython.cimports.chiplane.base.native import store_release
from cython.cimports.chiplane.mixer.commands import OpenVoice, SetControls, SetDucking, SetPaused
from cython.cimports.chiplane.mixer.state import (
    ClipHeader,
    Ducker,
    Fader,
    Ramp,
    State,
    Voice,
)
from cython.cimports.libc.math import isnan
from cython.cimports.libc.stdint import INT32_MAX, INT64_MAX, int64_t
from cython.cimports.libc.string import memset

if not cython.compiled:
    from chiplane.dsp.resampler import advance_cursor, reset_cursor, seek_cursor, start_glide
    from chiplane.dsp.source import set_play_count
    from chiplane.mixer.handle import MixerHandle
    from chiplane.mixer.local_time import update_voice_pause_frame
    from chiplane.mixer.ramp import get_value, set_value, start_ramp
    from chiplane.mixer.voice import add_successor, start_declick, start_fade_in


def is_voice_audible(
    state: cython.pointer[cython.const[State]], voice: cython.pointer[cython.const[Voice]]
) -> cython.bint:
    return voice.has_produced_output and state.frame < min(voice.pause_frame, voice.close_frame)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_ramp_frames(state: cython.pointer[State], fade_frames: int64_t, is_audible: cython.bint) -> int64_t:
    return max(fade_frames, state.min_ramp_frames) if is_audible or fade_frames else 0


def open_voice(
    handle: MixerHandle,
    voice: cython.pointer[Voice],
    voice_id: int64_t,
    payload: cython.pointer[cython.const[OpenVoice]],
) -> cython.void:
    memset(voice, 0, cython.sizeof(Voice))
    voice.group, voice.bus, voice.lane_index, voice.clip_offset = payload.group, payload.bus, -1, -1
    voice.cue_position = -1
    voice.priority, voice.is_disposable = payload.priority, payload.is_disposable
    voice.is_budgeted, voice.close_frame = payload.is_budgeted, INT64_MAX
    voice.fader.gain.target = voice.envelope_ramp.target = voice.pause_ramp.target = voice.fade_in_ramp.target = 1
    if payload.clip_offset >= 0:
        clip = cython.cast(cython.pointer[ClipHeader], handle.clip_memory + payload.clip_offset)
        voice.clip_offset = payload.clip_offset + cython.sizeof(ClipHeader)
        voice.source = clip.source
        set_play_count(cython.address(voice.source), 0, payload.play_count)
        reset_cursor(cython.address(voice.cursor))
    update_voice_pause_frame(handle.state, voice)
    store_release(cython.address(voice.id), voice_id)
    handle.state.last_voice_id = max(handle.state.last_voice_id, voice_id)


def open_track(state: cython.pointer[State], track_index: cython.int, parent_index: cython.int) -> cython.void:
    track = cython.address(state.tracks[track_index])
    track.parent, track.quota = parent_index, -1
    track.fader.gain.target = track.pause_ramp.target = 1
    track.pause_frame = max(state.frame, state.tracks[parent_index].pause_frame)
    store_release(cython.address(state.track_count), track_index + 1)


def seek_to_cue(state: cython.pointer[State], voice: cython.pointer[Voice], late_frames: int64_t) -> cython.void:
    """Moves the voice to its cue, which was due `late_frames` ago. Those frames are skipped, to keep it in sync."""
    source, cursor = cython.address(voice.source), cython.address(voice.cursor)
    if voice.clip_offset < 0:
        cursor.index = voice.cue.position + late_frames
    else:
        seek_cursor(source, cursor, voice.cue.position)
        advance_cursor(cursor, min(late_frames, INT32_MAX))
    is_audible: cython.bint = is_voice_audible(state, voice)
    start_declick(voice, state.frame, state.min_ramp_frames if is_audible else 0)
    fade_frames: int64_t = get_ramp_frames(state, voice.cue.fade_frames, is_audible or late_frames != 0)
    if not voice.has_started and not fade_frames:
        add_successor(state, voice)
    if voice.cue.fade_frames and not voice.has_produced_output and voice.close_frame == INT64_MAX:
        # As part of the envelope, this fade continues through later seeks and underflows.
        set_value(cython.address(voice.envelope_ramp), 0)
        start_ramp(cython.address(voice.envelope_ramp), 1, state.frame, fade_frames)
        voice.ramps_end_frame = max(voice.ramps_end_frame, state.frame + fade_frames)
        fade_frames = 0
    start_fade_in(voice, state.frame, fade_frames)
    voice.has_started, voice.is_underflowing, voice.cue.is_pending = True, False, False
    publish_cue(voice)


def publish_cue(voice: cython.pointer[Voice]) -> cython.void:
    """Shows the host that the voice's cue now determines its position."""
    voice.cue_position = voice.cue.sound_position
    store_release(cython.address(voice.seek_number), voice.cue.seek_number)


def set_fader_controls(
    state: cython.pointer[State],
    fader: cython.pointer[Fader],
    payload: cython.pointer[cython.const[SetControls]],
    is_audible: cython.bint,
) -> cython.void:
    ramp_frames: int64_t = get_ramp_frames(state, payload.fade_frames, is_audible)
    if not isnan(payload.gain):
        start_ramp(cython.address(fader.gain), payload.gain, state.frame, ramp_frames)
    if not isnan(payload.pan):
        start_ramp(cython.address(fader.pan), payload.pan, state.frame, ramp_frames)


def set_voice_controls(
    state: cython.pointer[State], voice: cython.pointer[Voice], payload: cython.pointer[cython.const[SetControls]]
) -> cython.void:
    is_audible: cython.bint = is_voice_audible(state, voice)
    set_fader_controls(state, cython.address(voice.fader), payload, is_audible)
    voice.ramps_end_frame = max(voice.ramps_end_frame, voice.fader.gain.end_frame, voice.fader.pan.end_frame)
    if not isnan(payload.rate) and voice.clip_offset >= 0:
        # A paused voice glides when it resumes, as a stream does, whose machine is unaware of pauses.
        glide_frames: int64_t = get_ramp_frames(state, payload.fade_frames, voice.has_produced_output)
        start_glide(cython.address(voice.cursor), payload.rate, glide_frames)


def set_voice_paused(
    state: cython.pointer[State], voice: cython.pointer[Voice], payload: cython.pointer[cython.const[SetPaused]]
) -> cython.void:
    """The voice keeps playing during the fade-out. In a paused track, only a resume's own fade is ramped."""
    if payload.is_paused == voice.fader.is_paused:
        return
    is_audible: cython.bint = voice.has_produced_output and state.frame < state.tracks[voice.group].pause_frame
    ramp_frames: int64_t = 0
    if is_audible or not payload.is_paused:
        ramp_frames = get_ramp_frames(state, payload.fade_frames, is_audible)
    voice.fader.is_paused = payload.is_paused
    start_ramp(cython.address(voice.pause_ramp), 0 if payload.is_paused else 1, state.frame, ramp_frames)
    voice.ramps_end_frame = max(voice.ramps_end_frame, state.frame + ramp_frames)
    update_voice_pause_frame(state, voice)


def set_track_paused(
    state: cython.pointer[State],
    track_index: cython.int,
    payload: cython.pointer[cython.const[SetPaused]],
    has_output: cython.bint,
) -> cython.void:
    """`has_output` says whether a voice below the track has produced output. The caller updates the pause frames."""
    track = cython.address(state.tracks[track_index])
    if payload.is_paused == track.fader.is_paused:
        return
    is_parent_running: cython.bint = track.parent < 0 or state.frame < state.tracks[track.parent].pause_frame
    ramp_frames: int64_t = 0
    if is_parent_running or not payload.is_paused:
        ramp_frames = get_ramp_frames(state, payload.fade_frames, has_output and is_parent_running)
    track.fader.is_paused = payload.is_paused
    start_ramp(cython.address(track.pause_ramp), 0 if payload.is_paused else 1, state.frame, ramp_frames)


def hold_rising_fade(state: cython.pointer[cython.const[State]], ramp: cython.pointer[Ramp]) -> cython.void:
    """Keeps a rising fade at its current value. A declicking ramp completes."""
    if ramp.slope < 0 and ramp.end_frame - state.frame > state.min_ramp_frames:
        set_value(ramp, get_value(ramp, state.frame - 1))


def stop_voice(state: cython.pointer[State], voice: cython.pointer[Voice], fade_frames: int64_t) -> cython.void:
    """Fades the voice out from its current level and closes it, unless it already closes sooner."""
    is_audible: cython.bint = is_voice_audible(state, voice)
    ramp_frames: int64_t = 0
    if is_audible or (voice.has_started and state.frame < voice.pause_frame):
        ramp_frames = get_ramp_frames(state, fade_frames, is_audible)
    if state.frame + ramp_frames < voice.close_frame:
        hold_rising_fade(state, cython.address(voice.fader.gain))
        hold_rising_fade(state, cython.address(voice.pause_ramp))
        hold_rising_fade(state, cython.address(voice.fade_in_ramp))
        start_ramp(cython.address(voice.envelope_ramp), 0, state.frame, ramp_frames)
        voice.close_frame = state.frame + ramp_frames
        voice.ramps_end_frame = max(voice.ramps_end_frame, voice.close_frame)
    if not fade_frames:
        voice.has_budget_slot = False


def configure_ducker(
    state: cython.pointer[State], ducker: cython.pointer[Ducker], payload: cython.pointer[cython.const[SetDucking]]
) -> cython.void:
    ducker.target_fader, ducker.trigger_fader = payload.target_fader, payload.trigger_fader
    ducker.hold_frames = payload.hold_frames
    ducker.attack_slope = 1.0 / max(payload.attack_frames, state.min_ramp_frames)
    ducker.release_slope = 1.0 / max(payload.release_frames, state.min_ramp_frames)
    if ducker.hold_frames:
        ducker.next_ducked_gain = payload.gain
    else:
        ducker.remaining_hold_frames = 0
    if not ducker.amount:
        ducker.ducked_gain = ducker.next_ducked_gain
