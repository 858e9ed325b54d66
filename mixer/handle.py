"""The interface to the mixer's state, through which other processes send commands, take events and read counters."""

from typing import NamedTuple

import cython
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.base.ring import CACHE_LINE_BYTES, LaneStatus
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.chiplane.mixer import commands
from cython.cimports.chiplane.mixer import state as layout
from cython.cimports.chiplane.mixer.commands import CommandPayload, CommandType, ScheduledCommand
from cython.cimports.chiplane.mixer.state import ClipHeader, State, Track, Voice
from cython.cimports.libc.math import NAN
from cython.cimports.libc.stdint import INT64_MAX, int64_t

from chiplane.base.arguments import validate_integer
from chiplane.base.errors import LimitError
from chiplane.dsp.sample_layout import SampleLayout
from chiplane.dsp.sound_converter import BufferReader, count_converted_bytes
from chiplane.mixer.clip_allocator import ClipAllocator
from chiplane.mixer.events import CommandApplied, CueApplied, LaneReleased, MixerEvent, VoiceClosed, VoiceCut

if not cython.compiled:
    from chiplane.dsp.sound_converter import SoundConverter
    from chiplane.dsp.source import get_position
    from chiplane.mixer.ducking import is_routed_through
    from chiplane.mixer.limiter import reset_limiter
    from chiplane.mixer.local_time import get_delay, get_scheduling_delay
    from chiplane.mixer.ramp import get_value, set_value

STATE_BYTES: int = cython.sizeof(State)
MAX_VOICES: int = layout.MAX_VOICES
MAX_GROUPS: int = layout.MAX_GROUPS
MAX_DUCKERS: int = layout.MAX_DUCKERS
MAX_SCHEDULED: int = layout.MAX_SCHEDULED
SYSTEM_FADER: int = layout.SYSTEM_FADER
MASTER_FADER: int = layout.MASTER_FADER
FIRST_BUS_FADER: int = layout.FIRST_BUS_FADER
FIRST_GROUP_FADER: int = layout.FIRST_GROUP_FADER
MAX_FADE_FRAMES = 2**31 - 1  # in frames
MAX_PLAY_COUNT = 2**31 - 1
MIN_RAMP_SECONDS = 0.008
MIN_RAMP_FRAMES = 200  # applies at low rates, so that two simultaneous ramps never step by more than 1% in a frame


class VoiceStatus(NamedTuple):
    """A snapshot of an open voice."""

    position: int  # the next frame of its source
    has_started: bool
    underflow_frames: int
    is_late: bool  # its lane is underflowing
    lane_index: int  # -1 if it has no lane
    seek_number: int  # the highest that has taken effect
    cue_position: int  # in the sound, of the last start or seek that has taken effect; -1 before the first
    is_paused: bool  # it or an ancestor is paused, and has faded out


class TrackTime(NamedTuple):
    """A snapshot of the local time of a group or the system."""

    delay_frames: int  # by which it is behind the system's clock
    scheduling_delay_frames: int  # subtracted from the frame of a command that is scheduled now
    is_paused: bool


def get_state_arrays() -> tuple[tuple[int, int], tuple[int, int]]:
    """Returns the offset and the element size in bytes of the state's last two arrays: the voices and the schedule."""
    schedule_offset: int = STATE_BYTES - MAX_SCHEDULED * cython.sizeof(ScheduledCommand)
    voices_offset: int = schedule_offset - MAX_VOICES * cython.sizeof(Voice)
    return (voices_offset, cython.sizeof(Voice)), (schedule_offset, cython.sizeof(ScheduledCommand))


def get_voice_position(voice: cython.pointer[cython.const[Voice]]) -> int64_t:
    """Returns the next frame of the voice's lane, or its position in its clip."""
    if voice.clip_offset < 0:
        return voice.cursor.index
    return get_position(cython.address(voice.source), voice.cursor.index)


@cython.cfunc
@cython.inline
def check_range(name: str, value: int, minimum: int64_t, maximum: int64_t) -> int64_t:
    """Equals `validate_integer`, but makes no Python call for a valid `value`."""
    return value if minimum <= value <= maximum else validate_integer(name, value, minimum, maximum)


@cython.cfunc
def check_voice_id(voice_id: int) -> int64_t:
    return check_range("voice_id", voice_id, 1, INT64_MAX)


@cython.cfunc
def check_fade(fade_frames: int) -> int64_t:
    return check_range("fade_frames", fade_frames, 0, MAX_FADE_FRAMES)


@cython.cfunc
def check_control(name: str, value: float | None, minimum: cython.double, maximum: cython.double) -> cython.double:
    """Returns `value` as the payload encodes it, which is NaN for None."""
    if value is None:
        return NAN
    number: cython.double = value
    if number < minimum or number > maximum:
        raise ValueError(f"{name} must be from {minimum:g} to {maximum:g}, not {value!r}")
    return number


@cython.final
@cython.cclass
class MixerHandle:
    """Maps the mixer's state, which is at the start of `memory`, together with the lanes and the clips.

    Only one process sends commands. They become visible to the mixer together at `commit`, and each takes effect at
    its `frame`, or as soon as the mixer sees it if that is later. `serial` orders the commands of one frame. A command
    applies to the voice `voice_id` in `slot`, or, if `voice_id` is 0, to the shared fader with index `slot`. A command
    with an argument out of range raises ValueError and is not queued.

    Args:
        memory: The system's memory.
        lanes_offset: The offset in bytes of lane 0.
        lane_stride_bytes: The distance between lanes.
        lane_capacity: The number of frames that a lane holds.
        lane_count: The number of lanes.
        clips_offset: The offset in bytes of the clip memory, which extends to the end of `memory`.
    """

    def __init__(
        self,
        memory: cython.uchar[::1],
        lanes_offset: int64_t,
        lane_stride_bytes: int,
        lane_capacity: int,
        lane_count: int,
        clips_offset: int64_t,
    ) -> None:
        self.memory = memory
        self.state = cython.cast(cython.pointer[State], cython.address(memory[0]))
        self.lane_memory = cython.address(memory[lanes_offset])
        self.clip_memory = cython.address(memory[clips_offset])
        self.clip_memory_bytes = len(memory) - clips_offset
        self.clip_allocator = ClipAllocator(self.clip_memory_bytes, CACHE_LINE_BYTES)
        self.lane_stride_bytes, self.lane_capacity, self.lane_count = lane_stride_bytes, lane_capacity, lane_count
        self.pending_write_index = self.state.command_write_index

    def initialize(self, sample_rate: int, is_journal_enabled: bool) -> None:
        """Initializes the state in zeroed memory. With `is_journal_enabled`, the mixer reports CommandApplied."""
        self.state.sample_rate = sample_rate
        self.state.min_ramp_frames = max(MIN_RAMP_FRAMES, round(MIN_RAMP_SECONDS * sample_rate))
        self.state.is_journal_enabled = is_journal_enabled
        self.state.stop_frame = INT64_MAX
        reset_limiter(cython.address(self.state.limiter), sample_rate)
        fader: cython.int
        for fader in range(layout.FIRST_GROUP_FADER):
            set_value(cython.address(self.state.levels[fader].gain), 1)
        root = cython.address(self.state.tracks[layout.ROOT_TRACK])
        root.fader.gain.target = root.pause_ramp.target = 1
        root.parent, root.quota, root.pause_frame, self.state.track_count = -1, -1, INT64_MAX, 1

    def get_lane_status(self, lane_index: cython.int) -> cython.pointer[LaneStatus]:
        return cython.cast(cython.pointer[LaneStatus], self.lane_memory + lane_index * self.lane_stride_bytes)

    def get_clip_bytes(self, samples: bytes, sample_layout: SampleLayout) -> int:
        """Returns the size that the clip has in the clip memory."""
        return cython.sizeof(ClipHeader) + count_converted_bytes(len(samples), sample_layout, self.state.sample_rate)

    def add_clip(self, samples: bytes, sample_layout: SampleLayout) -> int:
        """Stores samples, converted to the system's rate, until `remove_clip`. Returns their `clip_offset`."""
        converter: SoundConverter = SoundConverter(BufferReader(samples, sample_layout), self.state.sample_rate)
        allocated_offset = self.clip_allocator.allocate_range(self.get_clip_bytes(samples, sample_layout))
        if allocated_offset is None:
            raise LimitError(f"a system holds at most {self.clip_memory_bytes >> 20:,} MiB of clips")
        offset: int64_t = allocated_offset
        clip = cython.cast(cython.pointer[ClipHeader], self.clip_memory + offset)
        clip.source = Source(cython.NULL, converter.channels, sample_layout.is_float, converter.extent, 0, 0)
        converter.read_all_frames(cython.cast(cython.p_char, clip + 1))
        return offset

    def remove_clip(self, clip_offset: int) -> tuple[int, int]:
        """Frees a clip that no open voice plays. Returns the start and end offsets of the free range around it."""
        return self.clip_allocator.free_range(clip_offset)

    # Commands

    @property
    def free_command_count(self) -> int:
        """The number of commands that the queue has room for."""
        read_index: int64_t = load_acquire(cython.address(self.state.command_read_index))
        return layout.QUEUE_CAPACITY - (self.pending_write_index - read_index)

    def enqueue_command(
        self,
        command_type: CommandType,
        frame: int64_t,
        serial: int64_t,
        slot: cython.int,
        voice_id: int64_t,
        payload: CommandPayload,
    ) -> cython.void:
        if self.free_command_count < 1:
            raise ValueError(f"the mixer's queue already holds {layout.QUEUE_CAPACITY:d} commands")
        slot_count: cython.int = layout.MAX_VOICES if voice_id else layout.FADER_COUNT
        command = cython.address(self.state.commands[self.pending_write_index % layout.QUEUE_CAPACITY])
        command.slot = check_range("slot", slot, 0, slot_count - 1)
        command.frame, command.serial, command.voice_id = frame, serial, voice_id
        command.type, command.payload = command_type, payload
        self.pending_write_index += 1

    def open_voice(
        self,
        frame: int,
        serial: int,
        slot: int,
        voice_id: int,
        clip_offset: int,
        group: int,
        bus: int,
        play_count: int,
        priority: int = 0,
        is_disposable: bool = False,
        is_budgeted: bool = False,
    ) -> None:
        """Opens a voice with unity gain, which is silent until `start_voice`. With `clip_offset` -1 it plays lanes."""
        payload = cython.declare(CommandPayload)
        payload.open_voice.clip_offset = clip_offset
        payload.open_voice.play_count = check_range("play_count", play_count, 0, MAX_PLAY_COUNT)
        payload.open_voice.group = check_range("group", group, 0, layout.MAX_GROUPS - 1)
        payload.open_voice.bus = check_range("bus", bus, 0, layout.BUS_COUNT - 1)
        payload.open_voice.priority = check_range("priority", priority, -(2**31), 2**31)
        payload.open_voice.is_disposable, payload.open_voice.is_budgeted = is_disposable, is_budgeted
        self.enqueue_command(commands.OPEN_VOICE, frame, serial, slot, check_voice_id(voice_id), payload)

    def open_group(self, frame: int, serial: int, group: int, parent: int) -> None:
        """Adds the track with index `group`, which must be the next unused one, below the track `parent`."""
        payload = cython.declare(CommandPayload)
        fader: cython.int = layout.FIRST_GROUP_FADER + check_range("group", group, 1, layout.MAX_GROUPS - 1)
        payload.open_group.parent = check_range("parent", parent, 0, group - 1)
        self.enqueue_command(commands.OPEN_GROUP, frame, serial, fader, 0, payload)

    def set_quota(self, frame: int, serial: int, group: int, quota: int) -> None:
        """Reserves `quota` slots of the voice budget for a group. The quota of group 0 is the size of the budget."""
        payload = cython.declare(CommandPayload)
        fader: cython.int = layout.FIRST_GROUP_FADER + check_range("group", group, 0, layout.MAX_GROUPS - 1)
        payload.set_quota.quota = check_range("quota", quota, 0, layout.MAX_VOICES)
        self.enqueue_command(commands.SET_QUOTA, frame, serial, fader, 0, payload)

    def start_voice(
        self,
        frame: int,
        serial: int,
        slot: int,
        voice_id: int,
        lane_index: int,
        position: int,
        start_frame: int,
        fade_frames: int,
        seek_number: int = 0,
        sound_position: int = 0,
    ) -> None:
        """Starts or seeks a voice, so that `position` of its clip, or of lane `lane_index`, plays at `start_frame`.

        `lane_index` is -1 for a clip. A `start_frame` of -1 means as soon as `position` is available. `seek_number`
        is 0 for the voice's start, and `sound_position` is only reported back in the voice's status.
        """
        payload = cython.declare(CommandPayload)
        payload.start_voice.lane_index = check_range("lane_index", lane_index, -1, self.lane_count - 1)
        payload.start_voice.position = check_range("position", position, 0, 2**48)
        payload.start_voice.start_frame, payload.start_voice.seek_number = start_frame, seek_number
        payload.start_voice.sound_position = sound_position
        payload.start_voice.fade_frames = check_fade(fade_frames)
        self.enqueue_command(commands.START_VOICE, frame, serial, slot, check_voice_id(voice_id), payload)

    def set_controls(
        self,
        frame: int,
        serial: int,
        slot: int,
        voice_id: int,
        gain: float | None,
        pan: float | None,
        rate: float | None,
        fade_frames: int,
    ) -> None:
        """Ramps the gain and pan of a voice or a shared fader, and the rate of a clip. None leaves one unchanged."""
        payload = cython.declare(CommandPayload)
        payload.set_controls.gain = check_control("gain", gain, 0, 1e3)
        payload.set_controls.pan = check_control("pan", pan, -1, 1)
        payload.set_controls.rate = check_control("rate", rate, 1e-3, 1e2)
        payload.set_controls.fade_frames = check_fade(fade_frames)
        self.enqueue_command(commands.SET_CONTROLS, frame, serial, slot, voice_id, payload)

    def set_paused(self, frame: int, serial: int, slot: int, voice_id: int, is_paused: bool, fade_frames: int) -> None:
        """Pauses or resumes a voice, a group or the system."""
        payload = cython.declare(CommandPayload)
        payload.set_paused.is_paused = is_paused
        payload.set_paused.fade_frames = check_fade(fade_frames)
        self.enqueue_command(commands.SET_PAUSED, frame, serial, slot, voice_id, payload)

    def stop_voice(self, frame: int, serial: int, slot: int, voice_id: int, fade_frames: int) -> None:
        """Fades a voice out and closes it."""
        payload = cython.declare(CommandPayload)
        payload.stop_voice.fade_frames = check_fade(fade_frames)
        self.enqueue_command(commands.STOP_VOICE, frame, serial, slot, check_voice_id(voice_id), payload)

    def set_play_count(self, frame: int, serial: int, slot: int, voice_id: int, play_count: int) -> None:
        """Makes a clip's loop play `play_count` times, including the current iteration. 0 loops indefinitely."""
        payload = cython.declare(CommandPayload)
        payload.set_play_count.play_count = check_range("play_count", play_count, 0, MAX_PLAY_COUNT)
        self.enqueue_command(commands.SET_PLAY_COUNT, frame, serial, slot, check_voice_id(voice_id), payload)

    def set_ducking(
        self,
        frame: int,
        serial: int,
        slot: int,
        target_fader: int,
        trigger_fader: int,
        gain: float,
        attack_frames: int,
        hold_frames: int,
        release_frames: int,
    ) -> None:
        """Makes the ducker in `slot` attenuate `target_fader` to `gain` while `trigger_fader` is audible.

        Each fader is that of a bus or a group. A `hold_frames` of 0 disables the ducker.
        """
        if not 0 <= gain <= 1:
            raise ValueError(f"gain must be from 0 to 1, not {gain!r}")
        payload = cython.declare(CommandPayload)
        ducking = cython.address(payload.set_ducking)
        last_fader: cython.int = layout.FADER_COUNT - 1
        ducking.target_fader = check_range("target_fader", target_fader, layout.FIRST_BUS_FADER, last_fader)
        ducking.trigger_fader = check_range("trigger_fader", trigger_fader, layout.FIRST_BUS_FADER, last_fader)
        ducking.gain, ducking.hold_frames = gain, hold_frames
        ducking.attack_frames, ducking.release_frames = attack_frames, release_frames
        check_range("slot", slot, 0, layout.MAX_DUCKERS - 1)
        self.enqueue_command(commands.SET_DUCKING, frame, serial, slot, 0, payload)

    def commit(self) -> None:
        """Makes all queued commands visible to the mixer."""
        store_release(cython.address(self.state.command_write_index), self.pending_write_index)

    def take_events(self) -> list[MixerEvent]:
        """Removes and returns the events that the mixer has reported, oldest first."""
        write_index: int64_t = load_acquire(cython.address(self.state.event_write_index))
        events: list[MixerEvent] = []
        index: int64_t
        for index in range(self.state.event_read_index, write_index):
            event = cython.address(self.state.events[index % layout.QUEUE_CAPACITY])
            if event.type == layout.COMMAND_APPLIED:
                events.append(CommandApplied(event.subject, event.frame))
            elif event.type == layout.LANE_RELEASED:
                events.append(LaneReleased(event.subject))
            elif event.type == layout.CUE_APPLIED:
                events.append(CueApplied(event.subject, event.frame, event.late_frames, event.fade_frames))
            elif event.type == layout.VOICE_CUT:
                events.append(VoiceCut(event.subject, event.frame))
            else:
                events.append(
                    VoiceClosed(event.subject, event.frame, event.position, event.underflow_frames, event.is_refused)
                )
        store_release(cython.address(self.state.event_read_index), write_index)
        return events

    # Counters and status

    @property
    def frame(self) -> int:
        """The system's clock: the number of frames mixed so far."""
        return load_acquire(cython.address(self.state.frame))

    @property
    def stop_frame(self) -> int:
        """The frame at which a live mixer stops."""
        return self.state.stop_frame

    @stop_frame.setter
    def stop_frame(self, frame: int) -> None:
        store_release(cython.address(self.state.stop_frame), frame)

    @property
    def min_ramp_frames(self) -> int:
        """The length of the shortest ramp that is applied to an audible change."""
        return self.state.min_ramp_frames

    @property
    def lane_frames(self) -> int:
        """The number of frames that have been due from all lanes."""
        return self.state.lane_frames

    @property
    def lane_underflow(self) -> int:
        """The number of `lane_frames` that were missing."""
        return self.state.lane_underflow

    @property
    def frames_limited(self) -> int:
        """The number of frames that the limiter has attenuated."""
        return self.state.limiter.limited_frames

    def record_timed_commands(self, received_count: int, held_count: int) -> None:
        """Publishes how many commands with a frame the sender has received so far, and how many of them it holds."""
        self.state.timed_received_count, self.state.timed_held_count = received_count, held_count

    def count_waiting_commands(self, sent_count: int) -> int:
        """Returns how many of the `sent_count` commands with a frame that the host has sent are still waiting."""
        in_transit_count: int64_t = max(0, sent_count - self.state.timed_received_count)
        return in_transit_count + self.state.timed_held_count + self.state.scheduled_count - self.state.stale_count

    def get_track_time(self, group: int) -> TrackTime:
        """Returns the local time of a group's track, which has no delay until the mixer has opened it."""
        index: cython.int = check_range("group", group, 0, layout.MAX_GROUPS - 1)
        if index >= load_acquire(cython.address(self.state.track_count)):
            return TrackTime(0, 0, False)
        shared_track: cython.pointer[Track] = self.state.tracks + index
        while True:  # until the mixer has not changed the track during the copy
            pause_frame: int64_t = load_acquire(cython.address(shared_track.pause_frame))
            track: Track = shared_track[0]
            frame: int64_t = load_acquire(cython.address(self.state.frame))
            if pause_frame == load_acquire(cython.address(shared_track.pause_frame)):
                delay_frames: int64_t = get_delay(cython.address(track), frame)
                return TrackTime(delay_frames, get_scheduling_delay(cython.address(track), frame), pause_frame <= frame)

    def take_peak(self) -> int:
        """Returns the largest absolute output sample since the previous call."""
        peak, self.state.limiter.peak = self.state.limiter.peak, 0
        return peak

    def get_latency_histogram(self) -> tuple[list[int], int]:
        """Returns a histogram of the frames buffered between each machine and the sink, and their maximum.

        Each mix cycle adds one count for each machine. The equal bins cover 0 to four times the target latency.
        """
        return self.state.latency_histogram, self.state.max_latency_frames

    def has_voice_finished(self, slot: int, voice_id: int) -> bool:
        """Returns whether the voice has closed, or has nothing left to play except a declicking ramp."""
        voice: cython.pointer[Voice] = self.state.voices + check_range("slot", slot, 0, layout.MAX_VOICES - 1)
        last_voice_id: int64_t = load_acquire(cython.address(self.state.last_voice_id))
        return voice.has_source_ended if voice.id == voice_id else voice_id <= last_voice_id

    def get_voice_gain(self, slot: int, voice_id: int) -> float | None:
        """Returns the product of the gains on the voice `voice_id`, or None if `slot` does not hold that voice.

        It is the value at the end of the shortest ramp, so that it reflects a change at once. It is 0 in a pause.
        """
        voice: Voice = self.state.voices[check_range("slot", slot, 0, layout.MAX_VOICES - 1)]
        frame: int64_t = self.state.frame + self.state.min_ramp_frames
        if voice.id != voice_id:
            return None
        if voice.pause_frame <= frame:
            return 0.0
        gain: cython.double = get_value(cython.address(voice.fader.gain), frame)
        gain *= get_value(cython.address(voice.envelope_ramp), frame)
        gain *= get_value(cython.address(voice.pause_ramp), frame)
        gain *= get_value(cython.address(self.state.levels[layout.MASTER_FADER].gain), frame)
        gain *= get_value(cython.address(self.state.levels[layout.FIRST_BUS_FADER + voice.bus].gain), frame)
        index: cython.int = voice.group
        while index >= 0:
            gain *= get_value(cython.address(self.state.tracks[index].fader.gain), frame)
            gain *= get_value(cython.address(self.state.tracks[index].pause_ramp), frame)
            index = self.state.tracks[index].parent
        for index in range(layout.MAX_DUCKERS):
            ducker = cython.address(self.state.duckers[index])
            is_target = ducker.amount and is_routed_through(self.state, voice.group, voice.bus, ducker.target_fader)
            if is_target and not is_routed_through(self.state, voice.group, voice.bus, ducker.trigger_fader):
                gain *= 1 - ducker.amount * (1 - ducker.ducked_gain)
        return gain

    def get_voice_status(self, slot: int, voice_id: int) -> VoiceStatus | None:
        """Returns the status of the voice `voice_id`, or None if `slot` does not hold that voice."""
        shared_voice: cython.pointer[Voice] = self.state.voices + check_range("slot", slot, 0, layout.MAX_VOICES - 1)
        seek_number: int64_t = load_acquire(cython.address(shared_voice.seek_number))  # no newer than the position
        voice: Voice = shared_voice[0]
        # The id is read again, because the mixer may have reused the slot during the copy.
        if voice.id != voice_id or load_acquire(cython.address(shared_voice.id)) != voice_id:
            return None
        position = get_voice_position(cython.address(voice))
        return VoiceStatus(
            position,
            voice.has_started,
            voice.underflow_frames,
            voice.is_underflowing,
            voice.lane_index,
            seek_number,
            voice.cue_position,
            voice.pause_frame <= self.state.frame,
        )
