"""Writes the events that events.py describes to the queue in the mixer's state."""

import cython
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.mixer.event_queue import RESERVED_EVENT_COUNT
from cython.cimports.chiplane.mixer.state import (
    COMMAND_APPLIED,
    CUE_APPLIED,
    LANE_RELEASED,
    QUEUE_CAPACITY,
    VOICE_CLOSED,
    VOICE_CUT,
    Cue,
    Event,
    EventType,
    State,
    Voice,
)
from cython.cimports.libc.stdint import int64_t

if not cython.compiled:
    from chiplane.mixer.handle import get_voice_position
    from chiplane.mixer.local_time import get_end_frame


def can_emit_events(state: cython.pointer[State]) -> cython.bint:
    """Returns whether the queue has room for the events of one command, or of one closing voice."""
    queued_count: int64_t = state.event_write_index - load_acquire(cython.address(state.event_read_index))
    return queued_count < QUEUE_CAPACITY - RESERVED_EVENT_COUNT


def prepare_event(state: cython.pointer[State], event_type: EventType, subject: int64_t) -> cython.pointer[Event]:
    event = cython.address(state.events[state.event_write_index % QUEUE_CAPACITY])
    event.type, event.subject, event.frame = event_type, subject, state.frame
    return event


def publish_event(state: cython.pointer[State]) -> cython.void:
    store_release(cython.address(state.event_write_index), state.event_write_index + 1)


def acknowledge_command(state: cython.pointer[State], serial: int64_t) -> cython.void:
    if state.is_journal_enabled:
        prepare_event(state, COMMAND_APPLIED, serial)
        publish_event(state)


def acknowledge_cue(
    state: cython.pointer[State], cue: cython.pointer[cython.const[Cue]], late_frames: int64_t
) -> cython.void:
    if state.is_journal_enabled:
        event = prepare_event(state, CUE_APPLIED, cue.serial)
        event.late_frames, event.fade_frames = late_frames, cue.fade_frames
        publish_event(state)


def release_lane(state: cython.pointer[State], lane_index: cython.int) -> cython.void:
    """Reports that an open voice no longer reads the lane."""
    if lane_index >= 0:
        prepare_event(state, LANE_RELEASED, lane_index)
        publish_event(state)


def report_cut(state: cython.pointer[State], voice_id: int64_t) -> cython.void:
    if state.is_journal_enabled:
        prepare_event(state, VOICE_CUT, voice_id)
        publish_event(state)


def report_close(
    state: cython.pointer[State], voice_id: int64_t, voice: cython.pointer[cython.const[Voice]]
) -> cython.void:
    event = prepare_event(state, VOICE_CLOSED, voice_id)
    event.frame, event.position = get_end_frame(state, voice), get_voice_position(voice)
    event.underflow_frames, event.is_refused = voice.underflow_frames, voice.is_refused
    publish_event(state)
