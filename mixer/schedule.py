"""The commands that wait for their frame, as a binary min-heap ordered by due frame and then by serial.

A command waits in the local time of its subject's parent, so a pause delays the commands below the paused track, and
not the command that resumes it.
"""

import cython
from cython.cimports.chiplane.mixer.commands import Command, ScheduledCommand
from cython.cimports.chiplane.mixer.schedule import BURSTS_PER_SECOND
from cython.cimports.chiplane.mixer.state import FIRST_GROUP_FADER, State, Voice
from cython.cimports.libc.stdint import INT64_MAX, int64_t

if not cython.compiled:
    from chiplane.mixer.local_time import get_scheduling_delay


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_earlier(
    entry: cython.pointer[cython.const[ScheduledCommand]], other: cython.pointer[cython.const[ScheduledCommand]]
) -> cython.bint:
    if entry.due_frame == other.due_frame:
        return entry.command.serial < other.command.serial
    return entry.due_frame < other.due_frame


def find_voice(state: cython.pointer[State], command: cython.pointer[cython.const[Command]]) -> cython.pointer[Voice]:
    """Returns the open voice that the command is for, or NULL."""
    if command.voice_id and state.voices[command.slot].id == command.voice_id:
        return state.voices + command.slot
    return cython.NULL


def is_stale(state: cython.pointer[State], command: cython.pointer[cython.const[Command]]) -> cython.bint:
    """Returns whether the command is for a voice that has closed."""
    return 0 < command.voice_id <= state.last_voice_id and not find_voice(state, command)


def get_timing_track(state: cython.pointer[State], command: cython.pointer[cython.const[Command]]) -> cython.int:
    """Returns the index of the track in whose local time the command waits, or -1 for the system's clock."""
    voice = find_voice(state, command)
    if voice:
        return voice.group
    if not command.voice_id and FIRST_GROUP_FADER <= command.slot < FIRST_GROUP_FADER + state.track_count:
        return state.tracks[command.slot - FIRST_GROUP_FADER].parent
    return -1


def update_due_frame(
    state: cython.pointer[cython.const[State]], entry: cython.pointer[ScheduledCommand]
) -> cython.void:
    entry.due_frame = entry.local_frame
    if entry.track >= 0:
        entry.due_frame += state.tracks[entry.track].delay_frames
        if entry.due_frame > state.tracks[entry.track].pause_frame:
            entry.due_frame = INT64_MAX


def push_command(state: cython.pointer[State], command: cython.pointer[cython.const[Command]]) -> cython.void:
    """Inserts a copy of `command`, unless its voice has closed. The heap must not be full."""
    if is_stale(state, command):
        return
    entry = cython.declare(ScheduledCommand)
    entry.command, entry.local_frame, entry.track = command[0], command.frame, get_timing_track(state, command)
    if entry.track >= 0:
        track = cython.address(state.tracks[entry.track])
        delay_frames: int64_t = get_scheduling_delay(track, state.frame)
        if state.frame >= max(track.pause_frame, track.burst_end_frame):
            track.burst_delay_frames = delay_frames
            track.burst_end_frame = state.frame + state.sample_rate // BURSTS_PER_SECOND
        entry.local_frame -= delay_frames
        if command.voice_id:
            state.voices[command.slot].scheduled_count += 1
    update_due_frame(state, cython.address(entry))
    heap: cython.pointer[ScheduledCommand] = state.schedule
    index: int64_t = state.scheduled_count
    while index and is_earlier(cython.address(entry), heap + (index - 1) // 2):
        heap[index] = heap[(index - 1) // 2]
        index = (index - 1) // 2
    heap[index] = entry
    state.scheduled_count += 1


def sift_down(state: cython.pointer[State], index: int64_t, entry: ScheduledCommand) -> cython.void:
    """Stores `entry` in the subtree at `index`, whose root is vacant."""
    heap: cython.pointer[ScheduledCommand] = state.schedule
    while 2 * index + 1 < state.scheduled_count:
        child: int64_t = 2 * index + 1
        child += child + 1 < state.scheduled_count and is_earlier(heap + child + 1, heap + child)
        if not is_earlier(heap + child, cython.address(entry)):
            break
        heap[index] = heap[child]
        index = child
    heap[index] = entry


def pop_command(state: cython.pointer[State]) -> cython.void:
    """Removes the earliest command, which is at index 0."""
    command = cython.address(state.schedule[0].command)
    if command.voice_id and state.schedule[0].track >= 0:
        if find_voice(state, command):
            state.voices[command.slot].scheduled_count -= 1
        else:
            state.stale_count -= 1
    state.scheduled_count -= 1
    sift_down(state, 0, state.schedule[state.scheduled_count])


def rebuild_schedule(state: cython.pointer[State]) -> cython.void:
    """Recomputes the due frames after a track was paused or resumed, and removes the commands of closed voices."""
    heap: cython.pointer[ScheduledCommand] = state.schedule
    kept_count: int64_t = 0
    index: int64_t
    for index in range(state.scheduled_count):
        if not is_stale(state, cython.address(heap[index].command)):
            heap[kept_count] = heap[index]
            update_due_frame(state, heap + kept_count)
            kept_count += 1
    state.scheduled_count, state.stale_count = kept_count, 0
    for index in range(kept_count // 2 - 1, -1, -1):
        sift_down(state, index, heap[index])


def discard_stale_commands(state: cython.pointer[State]) -> cython.void:
    """Removes the commands of closed voices once they are a quarter of the heap, which amortizes the cost."""
    if 4 * state.stale_count > state.scheduled_count:
        rebuild_schedule(state)
