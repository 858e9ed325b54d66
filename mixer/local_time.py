"""Each voice, each group and the system has a local time, which stops while it or an ancestor is paused.

The local time stops at `pause_frame`, when the pause's fade-out has ended. Ramps are stored in system frames, so
before a paused voice or track is changed it is synchronized: its ramps are postponed by the frames since
`pause_frame`, which becomes the current frame. Nothing is updated while a pause merely lasts.
"""

import cython
from cython.cimports.chiplane.mixer.state import Fader, Ramp, State, Track, Voice
from cython.cimports.libc.stdint import INT64_MAX, int64_t


def is_descendant(
    state: cython.pointer[cython.const[State]], track_index: cython.int, ancestor_index: cython.int
) -> cython.bint:
    """Returns whether the track `track_index` is the track `ancestor_index` or is below it."""
    while track_index > ancestor_index:
        track_index = state.tracks[track_index].parent
    return track_index == ancestor_index


def get_delay(track: cython.pointer[cython.const[Track]], frame: int64_t) -> int64_t:
    """Returns how many frames the track's local time is behind the system's clock at `frame`."""
    return track.delay_frames + max(0, frame - track.pause_frame)


def get_scheduling_delay(track: cython.pointer[cython.const[Track]], frame: int64_t) -> int64_t:
    """Returns the delay that converts the frame of a command that arrives at `frame` to the track's local time.

    The delay grows during a pause. Commands that arrive in one burst share a delay, so they keep their spacing.
    """
    return track.burst_delay_frames if frame < track.burst_end_frame else get_delay(track, frame)


def get_end_frame(state: cython.pointer[cython.const[State]], voice: cython.pointer[cython.const[Voice]]) -> int64_t:
    """Returns the frame from which the voice has ended, or INT64_MAX if that is unknown or a pause postpones it.

    A pause ends a voice of which no more than a declicking ramp remains.
    """
    if voice.close_frame <= voice.pause_frame:
        return voice.close_frame
    return voice.pause_frame if voice.close_frame - voice.pause_frame <= state.min_ramp_frames else INT64_MAX


def synchronize_voice(state: cython.pointer[cython.const[State]], voice: cython.pointer[Voice]) -> cython.void:
    """Postpones the ramps and the end of a paused voice, which must not have ended, to the current frame."""
    paused_frames: int64_t = state.frame - voice.pause_frame
    if paused_frames > 0:
        voice.pause_frame = state.frame
        voice.fader.gain.end_frame += paused_frames
        voice.fader.pan.end_frame += paused_frames
        voice.envelope_ramp.end_frame += paused_frames
        voice.pause_ramp.end_frame += paused_frames
        voice.fade_in_ramp.end_frame += paused_frames
        voice.declick_ramp.end_frame += paused_frames
        voice.ramps_end_frame += paused_frames
        if voice.close_frame != INT64_MAX:
            voice.close_frame += paused_frames


def synchronize_tracks(state: cython.pointer[State]) -> cython.void:
    """Postpones the ramps of every paused track to the current frame."""
    index: cython.int
    for index in range(state.track_count):
        track = cython.address(state.tracks[index])
        paused_frames: int64_t = state.frame - track.pause_frame
        if paused_frames > 0:
            track.pause_frame = state.frame
            track.delay_frames += paused_frames
            track.fader.gain.end_frame += paused_frames
            track.fader.pan.end_frame += paused_frames
            track.pause_ramp.end_frame += paused_frames


def compute_pause_frame(
    state: cython.pointer[cython.const[State]],
    fader: cython.pointer[cython.const[Fader]],
    pause_ramp: cython.pointer[cython.const[Ramp]],
    parent_index: cython.int,
) -> int64_t:
    own_frame: int64_t = pause_ramp.end_frame if fader.is_paused else INT64_MAX
    parent_frame: int64_t = state.tracks[parent_index].pause_frame if parent_index >= 0 else INT64_MAX
    return max(state.frame, min(own_frame, parent_frame))


def update_voice_pause_frame(state: cython.pointer[cython.const[State]], voice: cython.pointer[Voice]) -> cython.void:
    """Recomputes `pause_frame` of a synchronized voice."""
    voice.pause_frame = compute_pause_frame(
        state, cython.address(voice.fader), cython.address(voice.pause_ramp), voice.group
    )


def update_track_pause_frames(state: cython.pointer[State]) -> cython.void:
    """Recomputes `pause_frame` of every track, after `synchronize_tracks`."""
    index: cython.int
    for index in range(state.track_count):
        track = cython.address(state.tracks[index])
        track.pause_frame = compute_pause_frame(
            state, cython.address(track.fader), cython.address(track.pause_ramp), track.parent
        )
        if track.pause_frame > state.frame:
            track.burst_end_frame = 0
