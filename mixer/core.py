"""The mixer, which live and offline systems share.

Its caller repeats three steps: `apply_due_commands`, `get_span_length` to find how many frames precede the next
command, and `mix_frames` for at most that many.
"""

from __future__ import annotations

import cython
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.mixer.commands import (
    OPEN_GROUP,
    OPEN_VOICE,
    SET_CONTROLS,
    SET_DUCKING,
    SET_PAUSED,
    SET_PLAY_COUNT,
    SET_QUOTA,
    START_VOICE,
    STOP_VOICE,
    Command,
    SetPaused,
)
from cython.cimports.chiplane.mixer.core import PREFETCH_DISTANCE, PREFETCH_MACHINE_THRESHOLD
from cython.cimports.chiplane.mixer.state import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    FIRST_GROUP_FADER,
    MAX_SCHEDULED,
    MAX_VOICES,
    QUEUE_CAPACITY,
    Voice,
)
from cython.cimports.cpython.buffer import PyBUF_WRITE
from cython.cimports.cpython.memoryview import PyMemoryView_FromMemory
from cython.cimports.libc.stdint import INT64_MAX, int16_t, int64_t
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memmove

from chiplane.dsp.rate_filters import design_rate_filters

if not cython.compiled:
    from chiplane.dsp.source import set_play_count
    from chiplane.mixer import controls
    from chiplane.mixer.budget import choose_voice_to_cut, set_quota
    from chiplane.mixer.ducking import is_routed_through
    from chiplane.mixer.event_queue import (
        acknowledge_command,
        acknowledge_cue,
        can_emit_events,
        release_lane,
        report_close,
        report_cut,
    )
    from chiplane.mixer.handle import MixerHandle
    from chiplane.mixer.limiter import apply_limiter
    from chiplane.mixer.local_time import (
        get_end_frame,
        is_descendant,
        synchronize_tracks,
        synchronize_voice,
        update_track_pause_frames,
        update_voice_pause_frame,
    )
    from chiplane.mixer.schedule import discard_stale_commands, pop_command, push_command, rebuild_schedule
    from chiplane.mixer.submixes import Submixes, is_transparent
    from chiplane.mixer.voice import copy_voice, mix_voice
    from chiplane.mixer.voice_reader import count_available_frames, prefetch_lane

PREPARED_INPUT_COUNT = 128  # pairs of a group and a bus that sound at once; all of them would take 4 MiB


def apply_cue(handle: MixerHandle, voice: cython.pointer[Voice], late_frames: int64_t) -> cython.void:
    state = handle.state
    previous_lane_index: cython.int = voice.lane_index
    voice.lane_index = voice.cue.lane_index
    controls.seek_to_cue(state, voice, late_frames)
    if voice.lane_index >= 0:
        store_release(cython.address(handle.get_lane_status(voice.lane_index).origin), state.frame - voice.cursor.index)
    release_lane(state, previous_lane_index)
    acknowledge_cue(state, cython.address(voice.cue), late_frames)


def claim_budget_slot(mixer: Mixer, voice: cython.pointer[Voice]) -> cython.bint:
    """Takes a free slot or steals one. If there is neither, it closes `voice` and returns False."""
    state = mixer.state
    cut_voice = choose_voice_to_cut(mixer.handle, mixer.voices, mixer.voice_count, voice)
    voice.is_refused = cut_voice == voice
    voice.has_budget_slot = True
    if cut_voice:
        synchronize_voice(state, cut_voice)
        controls.stop_voice(state, cut_voice, 0)
        report_cut(state, cut_voice.id)
        mixer.next_close_frame = min(mixer.next_close_frame, get_end_frame(state, cut_voice))
    return not voice.is_refused


def start_voice(mixer: Mixer, voice: cython.pointer[Voice], command: cython.pointer[Command]) -> cython.void:
    """Sets the voice's cue. A cue for a lane with no start frame stays pending until the lane has frames.

    A seek that comes before the frame of the voice's start replaces the position of that start.
    """
    state, cue, payload = mixer.state, cython.address(voice.cue), cython.address(command.payload.start_voice)
    if voice.has_source_ended or (payload.lane_index < 0) == (voice.clip_offset < 0):
        voice.seek_number = max(voice.seek_number, payload.seek_number)
        release_lane(state, payload.lane_index)
        return
    is_start: cython.bint = not voice.is_start_due and not payload.seek_number
    if is_start and voice.is_budgeted and not claim_budget_slot(mixer, voice):
        return
    if is_start and voice.has_early_seek:
        release_lane(state, payload.lane_index)
        cue.fade_frames = cue.fade_frames or payload.fade_frames
    else:
        if cue.is_pending or voice.has_early_seek:
            release_lane(state, cue.lane_index)
        if payload.fade_frames or voice.has_started:
            cue.fade_frames = payload.fade_frames
        cue.lane_index, cue.position, cue.serial = payload.lane_index, payload.position, command.serial
        cue.sound_position, cue.seek_number = payload.sound_position, max(cue.seek_number, payload.seek_number)
    voice.is_start_due |= is_start
    cue.is_pending, voice.has_early_seek = voice.is_start_due, not voice.is_start_due
    if voice.has_early_seek:
        controls.publish_cue(voice)
    elif payload.start_frame >= 0:
        apply_cue(mixer.handle, voice, max(0, state.frame - payload.start_frame))
    elif voice.clip_offset >= 0:
        apply_cue(mixer.handle, voice, 0)


def apply_voice_command(mixer: Mixer, voice: cython.pointer[Voice], command: cython.pointer[Command]) -> cython.void:
    state, payload = mixer.state, cython.address(command.payload)
    synchronize_voice(state, voice)
    if command.type == START_VOICE:
        start_voice(mixer, voice, command)  # which acknowledges the command when its cue takes effect
        return
    if command.type == SET_CONTROLS:
        controls.set_voice_controls(state, voice, cython.address(payload.set_controls))
    elif command.type == STOP_VOICE:
        controls.stop_voice(state, voice, payload.stop_voice.fade_frames)
    elif command.type == SET_PLAY_COUNT:
        if voice.clip_offset >= 0:
            set_play_count(cython.address(voice.source), voice.cursor.index, payload.set_play_count.play_count)
    elif command.type == SET_PAUSED:
        controls.set_voice_paused(state, voice, cython.address(payload.set_paused))
    acknowledge_command(state, command.serial)


def is_fader_audible(mixer: Mixer, fader: cython.int) -> cython.bint:
    """Returns whether an audible voice is routed through the shared fader with index `fader`."""
    index: cython.int
    for index in range(mixer.voice_count):
        voice = mixer.voices[index]
        if controls.is_voice_audible(mixer.state, voice) and is_routed_through(
            mixer.state, voice.group, voice.bus, fader
        ):
            return True
    return False


def pause_track(mixer: Mixer, track_index: cython.int, payload: cython.pointer[cython.const[SetPaused]]) -> cython.void:
    """Pauses or resumes a track, and with it the local time of the tracks, voices and commands below it."""
    state = mixer.state
    has_output: cython.bint = False
    index: cython.int
    for index in range(mixer.voice_count):
        voice = mixer.voices[index]
        if voice.has_produced_output and state.frame < get_end_frame(state, voice):
            has_output = has_output or is_descendant(state, voice.group, track_index)
    controls.set_track_paused(state, track_index, payload, has_output)
    update_track_pause_frames(state)
    for index in range(state.used_slot_count):
        voice = state.voices + index
        if voice.id and state.frame < get_end_frame(state, voice):
            synchronize_voice(state, voice)
            update_voice_pause_frame(state, voice)
            mixer.next_close_frame = min(mixer.next_close_frame, get_end_frame(state, voice))
    rebuild_schedule(state)


def apply_shared_command(mixer: Mixer, command: cython.pointer[Command]) -> cython.void:
    """Applies a command for a level, a track or a ducker."""
    state, payload = mixer.state, cython.address(command.payload)
    track_index: cython.int = command.slot - FIRST_GROUP_FADER
    if command.type == SET_DUCKING:
        controls.configure_ducker(state, state.duckers + command.slot, cython.address(payload.set_ducking))
    elif command.type == OPEN_GROUP:
        if track_index == state.track_count:
            controls.open_track(state, track_index, payload.open_group.parent)
    elif track_index < state.track_count:
        synchronize_tracks(state)
        if command.type == SET_CONTROLS:
            fader = cython.address(state.tracks[max(0, track_index)].fader)
            if track_index < 0:
                fader = cython.address(state.levels[command.slot])
            is_audible: cython.bint = is_fader_audible(mixer, command.slot)
            controls.set_fader_controls(state, fader, cython.address(payload.set_controls), is_audible)
        elif command.type == SET_PAUSED and track_index >= 0:
            pause_track(mixer, track_index, cython.address(payload.set_paused))
        elif command.type == SET_QUOTA:
            set_quota(state, track_index, payload.set_quota.quota)
    acknowledge_command(state, command.serial)


def is_dormant(voice: cython.pointer[cython.const[Voice]]) -> cython.bint:
    """A clip's voice is dormant until its first cue. It is not listed, so scheduled voices add no work to a block."""
    return voice.clip_offset >= 0 and not voice.has_started and voice.close_frame == INT64_MAX


def append_voice(mixer: Mixer, voice: cython.pointer[Voice]) -> cython.void:
    """Adds a voice whose id is larger than every listed id to the lists that it belongs in."""
    if not is_dormant(voice):
        mixer.voices[mixer.voice_count] = voice
        mixer.voice_count += 1
    if voice.clip_offset < 0:
        mixer.machine_voices[mixer.machine_voice_count] = voice
        mixer.machine_voice_count += 1


def insert_voice(mixer: Mixer, voice: cython.pointer[Voice]) -> cython.void:
    """Inserts a voice that was dormant into the sorted list, by binary search."""
    low: cython.int = 0
    high: cython.int = mixer.voice_count
    while low < high:
        middle: cython.int = (low + high) // 2
        if mixer.voices[middle].id < voice.id:
            low = middle + 1
        else:
            high = middle
    memmove(mixer.voices + low + 1, mixer.voices + low, (mixer.voice_count - low) * cython.sizeof(cython.p_void))
    mixer.voices[low] = voice
    mixer.voice_count += 1


def apply_command(mixer: Mixer, command: cython.pointer[Command]) -> cython.void:
    state = mixer.state
    voice = cython.address(state.voices[command.slot])
    if not command.voice_id:
        apply_shared_command(mixer, command)
    elif command.type == OPEN_VOICE:
        if voice.id and get_end_frame(state, voice) <= state.frame:
            free_closed_voices(mixer)
        if not voice.id and command.payload.open_voice.group < state.track_count:
            state.used_slot_count = max(state.used_slot_count, command.slot + 1)
            controls.open_voice(mixer.handle, voice, command.voice_id, cython.address(command.payload.open_voice))
            append_voice(mixer, voice)
            acknowledge_command(state, command.serial)
    elif voice.id == command.voice_id and state.frame < get_end_frame(state, voice):
        was_dormant: cython.bint = is_dormant(voice)
        apply_voice_command(mixer, voice, command)
        if was_dormant and not is_dormant(voice):
            insert_voice(mixer, voice)
        mixer.next_close_frame = min(mixer.next_close_frame, get_end_frame(state, voice))


def free_closed_voices(mixer: Mixer) -> cython.void:
    """Frees the slots and lanes of closed voices, as long as the event queue has room."""
    state = mixer.state
    listed_count: cython.int = mixer.voice_count
    mixer.voice_count = mixer.machine_voice_count = 0
    mixer.next_close_frame = INT64_MAX
    index: cython.int
    for index in range(listed_count):
        voice = mixer.voices[index]
        if get_end_frame(state, voice) <= state.frame and can_emit_events(state):
            voice_id: int64_t = voice.id
            store_release(cython.address(voice.id), 0)
            state.stale_count += voice.scheduled_count
            report_close(state, voice_id, voice)
        else:
            append_voice(mixer, voice)
            mixer.next_close_frame = min(mixer.next_close_frame, get_end_frame(state, voice))
    discard_stale_commands(state)


@cython.cfunc
def write_pages(address: cython.p_void, size: cython.Py_ssize_t) -> cython.void:
    """Rewrites a byte of each page, through a memoryview so that the C compiler keeps the write."""
    view = PyMemoryView_FromMemory(cython.cast(cython.p_char, address), size, PyBUF_WRITE)
    view[::4096] = view[::4096].tobytes()


@cython.final
@cython.cclass
class Mixer:
    """Mixes the voices of the state that `handle` maps, continuing from where a previous mixer stopped."""

    def __init__(self, handle: MixerHandle) -> None:
        self.handle = handle
        self.state = handle.state
        self.submixes = Submixes()
        voice_lists = calloc(2 * MAX_VOICES, cython.sizeof(cython.p_void))
        self.voices = cython.cast(cython.pointer[cython.pointer[Voice]], voice_lists)
        if not self.voices:
            raise MemoryError
        self.machine_voices = self.voices + MAX_VOICES
        self.voice_count = self.machine_voice_count = self.next_close_frame = 0
        open_voices = []
        slot: cython.int
        for slot in range(self.state.used_slot_count):
            if self.state.voices[slot].id:
                open_voices.append((self.state.voices[slot].id, slot))
        for _, slot in sorted(open_voices):
            append_voice(self, self.state.voices + slot)

    def __dealloc__(self) -> None:
        free(self.voices)

    def prepare_for_real_time(self) -> None:
        """Designs the filters, and maps the private memory, that the mix would otherwise need on first use."""
        design_rate_filters()
        write_pages(self.voices, 2 * MAX_VOICES * cython.sizeof(cython.p_void))
        write_pages(self.submixes.samples, PREPARED_INPUT_COUNT * BLOCK_SAMPLES * cython.sizeof(cython.float))

    def apply_due_commands(self) -> cython.bint:
        """Applies what is due at the current frame. Returns False if a full event queue may have deferred some."""
        state = self.state
        write_index: int64_t = load_acquire(cython.address(state.command_write_index))
        while can_emit_events(state):
            if state.scheduled_count and state.schedule[0].due_frame <= state.frame:
                due_command: Command = state.schedule[0].command
                if due_command.type == START_VOICE and due_command.payload.start_voice.start_frame >= 0:
                    due_command.payload.start_voice.start_frame += state.schedule[0].due_frame - due_command.frame
                pop_command(state)  # first, because a command may reorder the schedule
                apply_command(self, cython.address(due_command))
            elif state.command_read_index < write_index:
                command = cython.address(state.commands[state.command_read_index % QUEUE_CAPACITY])
                if command.frame > state.frame and state.scheduled_count < MAX_SCHEDULED:
                    push_command(state, command)
                else:
                    apply_command(self, command)
                store_release(cython.address(state.command_read_index), state.command_read_index + 1)
            else:
                break
        index: cython.int
        for index in range(self.machine_voice_count):
            voice = self.machine_voices[index]
            if voice.cue.is_pending and state.frame < get_end_frame(state, voice) and not voice.has_source_ended:
                lane_index: cython.int = voice.cue.lane_index
                if can_emit_events(state) and (
                    count_available_frames(self.handle, lane_index, voice.cue.position)
                    or self.handle.get_lane_status(lane_index).is_parked
                ):
                    synchronize_voice(state, voice)
                    apply_cue(self.handle, voice, 0)
        if self.next_close_frame <= state.frame:
            free_closed_voices(self)
        return can_emit_events(state)

    def get_span_length(self, max_frames: int64_t) -> int64_t:
        """Returns the number of frames before the next scheduled command, or `max_frames` if that is smaller."""
        if self.state.scheduled_count and self.state.schedule[0].due_frame > self.state.frame:
            return min(max_frames, self.state.schedule[0].due_frame - self.state.frame)
        return max_frames

    def mix_frames(self, output: cython.pointer[int16_t], frame_count: int64_t) -> cython.void:
        """Writes `frame_count` stereo frames to `output`, and advances the clock."""
        state = self.state
        index: cython.int
        while frame_count:
            frame: int64_t = state.frame
            block_frames: cython.int = 0
            if self.voice_count == 1 and is_transparent(state, self.voices[0].group, self.voices[0].bus):
                block_frames = copy_voice(self.handle, self.voices[0], output, frame, frame_count)
            if not block_frames:
                block_frames = min(frame_count, BLOCK_FRAMES)
                should_prefetch: cython.bint = self.machine_voice_count > PREFETCH_MACHINE_THRESHOLD
                for index in range(self.voice_count):
                    voice = self.voices[index]
                    if should_prefetch and index + PREFETCH_DISTANCE < self.voice_count:
                        prefetch_lane(self.handle, self.voices[index + PREFETCH_DISTANCE], block_frames)
                    accumulator = self.submixes.get_accumulator(voice.group, voice.bus, block_frames)
                    mix_voice(self.handle, voice, accumulator, frame, block_frames)
                    if voice.close_frame < self.next_close_frame or voice.has_source_ended:
                        self.next_close_frame = min(self.next_close_frame, get_end_frame(state, voice))
                samples = self.submixes.mix_down(state, frame, block_frames)
                apply_limiter(cython.address(state.limiter), samples, output, frame, block_frames)
            store_release(cython.address(state.frame), frame + block_frames)
            output, frame_count = output + 2 * block_frames, frame_count - block_frames
