"""Translates the host's commands into commands for the mixer and the machines. Live and offline systems share it."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, assert_never

from msgspec.structs import replace

from chiplane.actors.protocol.commands import (
    NOW,
    Command,
    LoadClip,
    LoadSound,
    OpenGroup,
    OpenVoice,
    ReturnLane,
    SendToMachine,
    SetControls,
    SetDucking,
    SetPaused,
    SetPlayCount,
    SetQuota,
    StartVoice,
    StopVoice,
    UnloadSound,
)
from chiplane.actors.protocol.machine_commands import (
    ConsoleCommand,
    ContinueStream,
    MachineCommand,
    SetMachinePlayCount,
    SetStreamPosition,
    SetStreamRate,
    TimedCommand,
)
from chiplane.actors.protocol.machine_spec import ConsoleMachineSpec, HostMachineSpec, MachineSpec, StreamMachineSpec
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.notifications import LANE_ASSIGNED, MachineEvent, Notification, VoiceEnded
from chiplane.actors.protocol.settings import LANE_COUNT
from chiplane.actors.supervisor.instances import MachineInstance, MachineRunner, VoiceRecord
from chiplane.actors.supervisor.journal import Journal
from chiplane.actors.supervisor.machine_schedule import MachineSchedule
from chiplane.actors.supervisor.sound_store import SoundStore
from chiplane.actors.supervisor.stream_follower import StreamFollower
from chiplane.mixer.events import CommandApplied, CueApplied, LaneReleased, VoiceClosed, VoiceCut

NO_CLIP = NO_LANE = -1
MAX_IDLE_SETTINGS = 16  # sent to a machine that is not running, before only the latest of each kind is kept
RECHECK_FRAMES = 2048  # between checks of whether a pause that holds machine commands has ended


class VoiceTable:
    """`process_runner` runs consoles and streams, and `host_runner` the machines of a `HostMachineSpec`."""

    def __init__(
        self,
        memory: SharedMemory,
        process_runner: MachineRunner,
        host_runner: MachineRunner,
        notify: Callable[[Notification], None],
        keeps_journal: bool,
    ) -> None:
        self._memory, self._mixer, self._notify = memory, memory.mixer, notify
        self._process_runner, self._host_runner = process_runner, host_runner
        self._journal = Journal(keeps_journal)
        self._sounds = SoundStore(memory)
        self._voices: dict[int, VoiceRecord] = {}
        self._instances: dict[int, MachineInstance] = {}  # by lane index
        self._free_lanes = list(reversed(range(LANE_COUNT)))
        self._serials = count(1)
        self._schedule = MachineSchedule(self._mixer)
        self._timed_count = 0  # of the commands with a frame so far
        self._recheck_frame = 0
        self._held_settings: dict[int, dict[type, MachineCommand]] = {}  # by voice id

    @property
    def has_voices(self) -> bool:
        return bool(self._voices)

    def handle_command(self, command: Command) -> None:
        """Posts at most one command to the mixer. The caller checks that its queue has space, and commits."""
        mixer, frame, serial = self._mixer, command.frame, next(self._serials)
        self._journal.add_pending(serial, command)
        if frame != NOW:
            self._timed_count += 1
            self._memory.page_ranges.use_schedule(self._timed_count)
            self._publish_counts()
        match command:
            case OpenVoice():
                self._open_voice(command, serial)
            case StartVoice():
                self._start_voice(command, serial)
            case SetControls(_, voice_id, slot, gain, pan, rate, fade_frames):
                mixer.set_controls(frame, serial, slot, voice_id, gain, pan, rate, fade_frames)
            case StopVoice(_, voice_id, slot, fade_frames):
                mixer.stop_voice(frame, serial, slot, voice_id, fade_frames)
            case SetPaused(_, voice_id, slot, is_paused, fade_frames):
                self._send_held_settings(is_resuming=not is_paused)
                mixer.set_paused(frame, serial, slot, voice_id, is_paused, fade_frames)
            case SendToMachine():
                self._schedule_machine_command(command, serial)
            case SetPlayCount(_, voice_id, play_count):
                if (voice := self._voices.get(voice_id)) and voice.spec is None:
                    mixer.set_play_count(frame, serial, voice.slot, voice_id, play_count)
                else:
                    self._schedule_machine_command(
                        SendToMachine(frame, voice_id, SetMachinePlayCount(play_count)), serial
                    )
            case SetDucking(_, slot, target, trigger, gain, attack_frames, hold_frames, release_frames):
                mixer.set_ducking(
                    frame, serial, slot, target, trigger, gain, attack_frames, hold_frames, release_frames
                )
            case LoadClip() | LoadSound():
                self._sounds.load_sound(command)
                self._journal.mark_applied(serial, mixer.frame)
            case UnloadSound():
                self._sounds.remove_reference(command.sound_id)
                self._journal.mark_applied(serial, mixer.frame)
            case OpenGroup(_, group_index, parent_index):
                mixer.open_group(frame, serial, group_index, parent_index)
            case SetQuota(_, group_index, quota):
                self._journal.discard(serial)  # the journal has the budget's decisions instead
                mixer.set_quota(frame, serial, group_index, quota)
            case ReturnLane():
                self._journal.discard(serial)
                instance = self._instances[command.lane_index]
                if isinstance(instance.spec, HostMachineSpec) and instance not in instance.voice.instances:
                    self.free_lane(instance)
            case _:
                assert_never(command)

    def _publish_counts(self) -> None:
        self._mixer.record_timed_commands(self._timed_count, self._schedule.waiting_count)

    def fail_voice(self, voice_id: int, error_message: str) -> None:
        """Ends a voice with an error. It posts at most one command to the mixer."""
        if voice := self._voices.get(voice_id):
            voice.error_message = error_message
            self._mixer.stop_voice(NOW, 0, voice.slot, voice_id, 0)
        else:
            self._notify(VoiceEnded(voice_id, self._mixer.frame, error_message, 0, 0))

    def _open_voice(self, command: OpenVoice, serial: int) -> None:
        voice = VoiceRecord(
            command.voice_id, command.slot, command.sound_id, command.play_count, command.machine, command.group_index
        )
        clip_id = NO_CLIP if voice.spec else self._sounds.get_clip_offset(voice.sound_id)
        self._mixer.open_voice(
            command.frame,
            serial,
            voice.slot,
            voice.id,
            clip_id,
            command.group_index,
            command.bus_index,
            voice.play_count,
            command.priority,
            command.is_disposable,
            command.is_budgeted,
        )
        self._voices[voice.id] = voice
        self._memory.page_ranges.use_voice_slot(voice.slot)
        self._sounds.add_reference(voice.sound_id)

    def _start_voice(self, command: StartVoice, serial: int) -> None:
        voice = self._voices.get(command.voice_id)
        if voice is None:
            self._journal.discard(serial)
        elif voice.spec is None:
            self._post_start(command, serial, voice, NO_LANE, command.position)
        elif self._free_lanes:
            self._start_machine(command, serial, voice, voice.spec)
        else:
            self.fail_voice(voice.id, f"more than {LANE_COUNT:,} machines at once")

    def _post_start(self, command: StartVoice, serial: int, voice: VoiceRecord, lane_index: int, position: int) -> None:
        self._mixer.start_voice(
            command.frame,
            serial,
            voice.slot,
            voice.id,
            lane_index,
            position,
            command.start_frame,
            command.fade_frames,
            command.seek_number,
            command.position,
        )

    def _start_machine(self, command: StartVoice, serial: int, voice: VoiceRecord, spec: MachineSpec) -> None:
        # A console reaches a position by skipping its own frames. A stream starts at frame 0. Both are told it.
        is_console = isinstance(spec, ConsoleMachineSpec)
        first_frame = command.position if is_console else 0
        sound, lane_index = self._sounds.machine_sounds[voice.sound_id], self._free_lanes[-1]
        lane = self._memory.get_lane(lane_index)
        self._memory.page_ranges.use_lane(lane_index, is_stream=not is_console)
        start_frame, start_local_frame = self._get_machine_start(command, voice)
        lane.reset(first_frame, start_frame)
        self._post_start(command, serial, voice, lane_index, first_frame)
        instance = MachineInstance(
            voice, spec, sound.format, sound.data, first_frame, self._free_lanes.pop(), lane, start_local_frame
        )
        self._instances[lane_index] = instance
        if command.seek_number and not is_console:
            self._notify(MachineEvent(voice.id, lane_index, 0, LANE_ASSIGNED, []))
        if command.replayed_commands is not None:
            commands = [TimedCommand(each.frame, each.command) for each in command.replayed_commands]
        elif continuation := self._predict_continuation(instance):
            commands = [TimedCommand(0, SetStreamPosition(command.position)), TimedCommand(0, continuation)]
        else:
            initial: list[MachineCommand] = [] if voice.play_count == 1 else [SetMachinePlayCount(voice.play_count)]
            initial += [voice.stream_rate] if voice.stream_rate else []
            initial += [] if is_console and not first_frame else [SetStreamPosition(command.position)]
            commands = [TimedCommand(0, each) for each in initial]
        voice.instances.append(instance)
        if isinstance(spec, StreamMachineSpec) and spec.extent and command.replayed_commands is None:
            instance.follower = StreamFollower(spec.extent)
            for each in commands:
                instance.follower.add_command(each, 0)
        if self._journal.is_enabled:
            instance.history += commands
            self._journal.add_pending(serial, replace(command, replayed_commands=instance.history))
        self._get_runner(instance).start_machine(instance, commands)

    def _predict_continuation(self, instance: MachineInstance) -> ContinueStream | None:
        """Returns the controls that a stream will have when it seeks to `instance`, or None if that is no seek."""
        voice = instance.voice
        if not (voice.instances and voice.instances[0].follower):
            return None
        status = self._mixer.get_voice_status(voice.slot, voice.id)
        current = self._instances.get(status.lane_index if status else NO_LANE, voice.instances[0])
        if current is instance or not current.follower:
            return None
        frame = current.lane.read_index
        if instance.start_local_frame is not None and current.lane.origin is not None:
            frame = max(frame, self._convert_to_machine_frame(current, instance.start_local_frame))
        return current.follower.build_continuation(frame)

    def _get_machine_start(self, command: StartVoice, voice: VoiceRecord) -> tuple[int, int | None]:
        """Returns the system frame and the local frame at which the new machine starts, or NOW and None."""
        local_frame = None
        if command.start_frame != NOW:
            local_frame = self._schedule.convert_to_local_frame(voice.group_index, command.start_frame)
        if not command.seek_number:
            voice.start_local_frame = local_frame
        elif voice.start_local_frame is not None:  # a seek before the voice's start plays at that start
            start_frame = voice.start_local_frame + self._mixer.get_track_time(voice.group_index).delay_frames
            if start_frame > max(command.start_frame, self._mixer.frame):
                return start_frame, voice.start_local_frame
        return command.start_frame, local_frame

    def _get_runner(self, instance: MachineInstance) -> MachineRunner:
        return self._host_runner if isinstance(instance.spec, HostMachineSpec) else self._process_runner

    def _schedule_machine_command(self, command: SendToMachine, serial: int) -> None:
        self._journal.discard(serial)  # the journal has it in each instance's history
        if (voice := self._voices.get(command.voice_id)) is None:
            return
        if command.frame == NOW:
            self._send_to_machines(command, None)
        else:
            self._schedule.add_command(voice.group_index, serial, command)
            self._publish_counts()

    def _send_to_machines(self, message: SendToMachine, local_frame: int | None) -> bool:
        """Returns False, and sends nothing, if a machine's frames have no position on the system's clock yet."""
        voice, command = self._voices[message.voice_id], message.command
        if local_frame is not None and any(instance.lane.origin is None for instance in voice.instances):
            return False
        if isinstance(command, SetMachinePlayCount):
            voice.play_count = command.play_count
        elif isinstance(command, SetStreamRate) and not voice.instances:
            voice.stream_rate = command
        if local_frame is not None or not self._hold_setting(voice, command):
            self._send_to_instances(voice, command, local_frame)
        return True

    def _send_to_instances(self, voice: VoiceRecord, command: MachineCommand, local_frame: int | None) -> None:
        waiting_instances = []  # of scheduled seeks that follow the command
        for instance in voice.instances:
            machine_frame = 0 if local_frame is None else self._convert_to_machine_frame(instance, local_frame)
            if machine_frame <= 0 and instance.start_local_frame is not None and self._predict_continuation(instance):
                waiting_instances.append(instance)
                continue
            timed_command = TimedCommand(max(machine_frame, instance.lane.read_index), command)
            timed_command.is_scheduled = local_frame is not None
            self._send_to_instance(instance, timed_command)
        for instance in waiting_instances:
            self._send_to_instance(instance, TimedCommand(0, self._predict_continuation(instance) or command))

    def _send_to_instance(self, instance: MachineInstance, command: TimedCommand) -> None:
        if self._journal.is_enabled:
            instance.history.append(command)
        if instance.follower:
            instance.follower.add_command(command, instance.lane.read_index)
        self._get_runner(instance).send_command(instance, command)

    def _convert_to_machine_frame(self, instance: MachineInstance, local_frame: int) -> int:
        voice = instance.voice
        status = self._mixer.get_voice_status(voice.slot, voice.id)
        if instance.start_local_frame is not None and not (status and status.lane_index == instance.lane_index):
            return instance.first_frame + local_frame - instance.start_local_frame
        return local_frame + self._mixer.get_track_time(voice.group_index).delay_frames - (instance.lane.origin or 0)

    def _is_idle(self, voice: VoiceRecord) -> bool:
        status = self._mixer.get_voice_status(voice.slot, voice.id)
        return status is not None and (status.is_paused or not status.has_started)

    def _hold_setting(self, voice: VoiceRecord, command: MachineCommand) -> bool:
        """Returns whether it has kept `command` for later, in place of the previous one of its kind.

        A machine that is not running only queues its commands, which would grow for as long as a game sends them.
        """
        if isinstance(command, ConsoleCommand) and command.name != "mute":
            return False
        voice.idle_setting_count = voice.idle_setting_count + 1 if self._is_idle(voice) else 0
        if voice.idle_setting_count <= MAX_IDLE_SETTINGS and voice.id not in self._held_settings:
            return False
        self._held_settings.setdefault(voice.id, {})[type(command)] = command
        return True

    def _send_held_settings(self, is_resuming: bool) -> None:
        for voice in [self._voices[voice_id] for voice_id in self._held_settings]:
            if is_resuming or not self._is_idle(voice):
                for command in self._held_settings.pop(voice.id).values():
                    self._send_to_instances(voice, command, None)

    @property
    def next_scheduled_frame(self) -> int | None:
        """The `until_frame` with which `send_scheduled_commands` must be called next, or None."""
        frame = self._schedule.get_next_frame(self._recheck_frame)
        return min(self._recheck_frame, frame or self._recheck_frame) if self._held_settings else frame

    def send_scheduled_commands(self, until_frame: int) -> None:
        """Sends the machine commands that are due by the system frame `until_frame`."""
        self._recheck_frame = until_frame + RECHECK_FRAMES
        if self._held_settings:
            self._send_held_settings(is_resuming=False)
        if self._schedule.waiting_count:
            self._schedule.send_due_commands(until_frame, self._send_to_machines)
            self._publish_counts()

    def handle_mixer_events(self) -> None:
        for event in self._mixer.take_events():
            match event:
                case VoiceClosed():
                    self._close_voice(event)
                case LaneReleased(lane_index):
                    self._release_instance(instance := self._instances[lane_index])
                    self._correct_continuations(instance)
                case CommandApplied(serial, frame):
                    self._journal.mark_applied(serial, frame)
                case CueApplied():
                    self._journal.mark_cue_applied(event)
                case VoiceCut(voice_id, frame):
                    self._journal.add_applied(StopVoice(frame, voice_id, self._voices[voice_id].slot, 0))

    def _close_voice(self, event: VoiceClosed) -> None:
        voice = self._voices.pop(event.voice_id)
        if voice.spec:
            for instance in list(voice.instances):
                self._release_instance(instance)
            self._held_settings.pop(voice.id, None)
            self._schedule.discard_voice(voice.id)
            self._publish_counts()
        self._sounds.remove_reference(voice.sound_id)
        self._notify(
            VoiceEnded(
                voice.id, event.frame, voice.error_message, event.position, event.underflow_frames, event.is_refused
            )
        )

    def _release_instance(self, instance: MachineInstance) -> None:
        instance.voice.instances.remove(instance)
        instance.voice.error_message = instance.voice.error_message or instance.lane.error_message or None
        self._get_runner(instance).stop_machine(instance)

    def _correct_continuations(self, replaced: MachineInstance) -> None:
        """Gives the exact controls at a seek, which a pause may have moved, to the machines that have not rendered."""
        for instance in replaced.voice.instances:
            if replaced.follower and not instance.lane.write_index:
                continuation = replaced.follower.build_continuation(replaced.lane.read_index)
                self._send_to_instance(instance, TimedCommand(0, continuation))

    def free_lane(self, instance: MachineInstance) -> None:
        del self._instances[instance.lane_index]
        self._free_lanes.append(instance.lane_index)

    def forward_events(self, instance: MachineInstance, events: Iterable[tuple[int, str, list[Any]]]) -> None:
        for frame, name, args in events:
            self._notify(MachineEvent(instance.voice.id, instance.lane_index, frame, name, args))

    def get_journal(self) -> list[Command]:
        self.handle_mixer_events()
        return self._journal.get_commands()
