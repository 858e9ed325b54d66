"""The voice budget: which voices may play when their number is limited. A voice takes its slot when it starts."""

import cython
from cython.cimports.chiplane.base.native import load_acquire
from cython.cimports.chiplane.mixer.state import MAX_GROUPS, ROOT_TRACK, State, Voice
from cython.cimports.libc.stdint import int64_t

if not cython.compiled:
    from chiplane.mixer.handle import MixerHandle
    from chiplane.mixer.local_time import get_end_frame


def set_quota(state: cython.pointer[State], track_index: cython.int, quota: cython.int) -> cython.void:
    """The quota of the root is the size of the whole budget."""
    if track_index == ROOT_TRACK:
        state.voice_limit = quota
    else:
        state.reserved_slot_count += quota - max(0, state.tracks[track_index].quota)
        state.tracks[track_index].quota = quota


def get_budget_group(state: cython.pointer[cython.const[State]], track_index: cython.int) -> cython.int:
    """Returns the nearest track at or above `track_index` that has a quota, or `track_index` if none has."""
    index: cython.int = track_index
    while index > ROOT_TRACK and state.tracks[index].quota < 0:
        index = state.tracks[index].parent
    return index if index > ROOT_TRACK else track_index


def is_holding_slot(handle: MixerHandle, voice: cython.pointer[cython.const[Voice]]) -> cython.bint:
    """A voice of which only a declicking ramp remains holds no slot."""
    if not voice.has_budget_slot or voice.has_source_ended or get_end_frame(handle.state, voice) <= handle.state.frame:
        return False
    if voice.clip_offset >= 0:
        return voice.cursor.index < voice.source.extent.length + voice.source.repeated_frames
    if voice.cue.is_pending:
        return True
    return voice.cursor.index < load_acquire(cython.address(handle.get_lane_status(voice.lane_index).end_frame))


def choose_victim(
    state: cython.pointer[cython.const[State]],
    candidates: cython.pointer[cython.pointer[Voice]],
    slot_counts: cython.p_const_int,
    own_group: cython.int,
    is_reclaiming: cython.bint,
) -> cython.pointer[Voice]:
    """Returns the candidate with the lowest priority, then of the preferred groups, then the oldest; or NULL.

    With `is_reclaiming`, only voices in spare slots count, and groups over their quota are preferred. Otherwise
    `own_group` is preferred.
    """
    victim: cython.pointer[Voice] = cython.NULL
    victim_rank: int64_t = 0
    group: cython.int
    for group in range(state.track_count):
        candidate, quota = candidates[group], state.tracks[group].quota
        if candidate and not (is_reclaiming and slot_counts[group] <= quota):
            is_preferred: cython.bint = quota >= 0 if is_reclaiming else group == own_group
            rank: int64_t = 2 * candidate.priority - is_preferred
            if not victim or rank < victim_rank or (rank == victim_rank and candidate.id < victim.id):
                victim, victim_rank = candidate, rank
    return victim


def choose_voice_to_cut(
    handle: MixerHandle,
    voices: cython.pointer[cython.pointer[Voice]],
    voice_count: cython.int,
    new_voice: cython.pointer[Voice],
) -> cython.pointer[Voice]:
    """Returns NULL if a slot is free for `new_voice`, else the voice to steal from, or `new_voice` to refuse it.

    `voices` is sorted by id, and includes every voice that holds a slot.
    """
    state = handle.state
    if voice_count + state.reserved_slot_count < state.voice_limit:
        return cython.NULL
    slot_counts = cython.declare(cython.int[MAX_GROUPS])
    candidates = cython.declare(cython.pointer[Voice][MAX_GROUPS])  # each group's first voice to steal from
    group: cython.int
    index: cython.int
    for group in range(state.track_count):
        slot_counts[group], candidates[group] = 0, cython.NULL
    for index in range(voice_count):
        voice = voices[index]
        if is_holding_slot(handle, voice):
            group = get_budget_group(state, voice.group)
            slot_counts[group] += 1
            if voice.is_disposable and (not candidates[group] or voice.priority < candidates[group].priority):
                candidates[group] = voice

    own_group: cython.int = get_budget_group(state, new_voice.group)
    is_within_quota: cython.bint = slot_counts[own_group] < state.tracks[own_group].quota
    unavailable_count: cython.int = 0
    for group in range(state.track_count):
        unavailable_count += max(slot_counts[group], 0 if is_within_quota else state.tracks[group].quota)
    if unavailable_count < state.voice_limit:
        return cython.NULL
    if is_within_quota:
        victim = choose_victim(state, candidates, slot_counts, own_group, True)
        if victim:
            return victim
    victim = choose_victim(state, candidates, slot_counts, own_group, False)
    if not victim or (new_voice.is_disposable and victim.priority > new_voice.priority):
        return new_voice
    return victim
