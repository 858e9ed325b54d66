"""The host's record of one system's voices: it assigns their ids and slots, starts them, and handles their ends.

Every method is called with the session's lock held.
"""

__lazy_modules__ = ["chiplane.drivers.pcm.stream"]

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count, takewhile

from msgspec import Struct

from chiplane.actors.protocol.commands import (
    NOW,
    Command,
    OpenVoice,
    SendToMachine,
    SetControls,
    StopVoice,
)
from chiplane.actors.protocol.machine_commands import ConsoleCommand
from chiplane.actors.protocol.machine_spec import ConsoleMachineSpec, HostMachineSpec, MachineSpec, StreamMachineSpec
from chiplane.actors.protocol.notifications import LANE_ASSIGNED, MachineEvent, VoiceEnded
from chiplane.api.assets.library import AudioId
from chiplane.api.playback.budget import Budget
from chiplane.api.playback.controls import Group
from chiplane.api.playback.loaded_sounds import LoadedSounds
from chiplane.api.playback.session import Session
from chiplane.api.playback.stream_position import StreamPosition
from chiplane.api.playback.voice import Voice
from chiplane.api.playback.voice_state import VoiceState, get_extent
from chiplane.base.errors import ChiplaneError, LimitError, MachineError
from chiplane.drivers.pcm.stream import Stream
from chiplane.drivers.sources import ClipSource, ConsoleSource, HostSource, StreamSource
from chiplane.mixer.handle import MAX_VOICES

INITIAL_SILENCE_TIMEOUT_SECONDS = 5.0  # for a chip effect to produce its first sound


class PlayRequest(Struct):
    """The validated arguments of `AudioSystem.play`."""

    sound: AudioId
    is_retrigger: bool
    gain: float
    pan: float
    rate: float
    play_count: int
    position_seconds: float
    fade_frames: int
    frame: int
    group: Group | None
    group_index: int
    bus_index: int
    priority: int
    is_disposable: bool
    is_resident: bool
    silence_timeout_frames: int
    machine_name: str
    on_event: Callable[..., object] | None


def check_voice_count(voice_count: int) -> None:
    """Raises LimitError if one system cannot play that many voices."""
    if voice_count > MAX_VOICES:
        raise LimitError(f"a system plays at most {MAX_VOICES:,} voices at once")


def check_machine_count(machine_count: int, machine_limit: tuple[int, str]) -> None:
    """Raises LimitError if the count exceeds the result of `get_machine_limit`."""
    max_count, cause = machine_limit
    if machine_count > max_count:
        raise LimitError(f"{machine_count:,} machines are too many: {cause} allows {max_count:,}")


class VoiceManager:
    def __init__(self, session: Session, max_voices: int | None) -> None:
        self._session = session
        self.budget = Budget(max_voices)
        self.states: dict[int, VoiceState] = {}  # of the playing voices, by id, oldest first
        self.handles: dict[int, Voice] = {}
        self.refused_count = self.machine_count = 0
        self._broadcasts: defaultdict[str, dict[str, ConsoleCommand]] = defaultdict(dict)  # by console, then by name
        self._by_sound: defaultdict[int, dict[int, VoiceState]] = defaultdict(dict)  # without those already replaced
        self._voice_ids = count(1)
        self._free_slots: list[int] = []
        self.sounds = LoadedSounds(session)

    def start_voice(self, request: PlayRequest) -> Voice:
        """Returns a voice that has already ended, with an error, if the budget refuses it."""
        sound, frame, backend = request.sound, request.frame, self._session.get_backend()
        spec = self._build_machine_spec(request)
        check_voice_count(len(self.states) + 1)
        if spec:
            check_machine_count(self.machine_count + 1, backend.machine_limit)
        state = self._create_state(request)
        voice = Voice(state, request.gain, request.pan, self.stop_voices)
        sound_id = self.sounds.load_sound(sound)
        replaced = self._find_replaced_voices(sound, frame) if request.is_retrigger else []
        for old in replaced:
            self.budget.mark_stopped(old.id)
        if backend.is_live and frame == NOW and self.budget.is_refusal_certain(request.group_index, self._has_finished):
            self.refused_count += 1
            self.stop_voices(replaced, 0, frame)
            state.mark_ended(backend.memory.mixer.frame, self.budget.create_refusal_error())
            return voice

        is_budgeted = self.budget.limit is not None
        commands: list[Command] = [StopVoice(frame, old.id, old.slot, 0) for old in replaced]
        commands.append(
            OpenVoice(
                NOW,
                state.id,
                state.slot,
                sound_id,
                request.group_index,
                request.bus_index,
                state.play_count,
                spec,
                request.priority,
                request.is_disposable,
                is_budgeted,
            )
        )
        if (request.gain, request.pan, request.rate) != (1, 0, 1):
            commands.append(SetControls(NOW, state.id, state.slot, request.gain, request.pan, request.rate, 0))
        if request.rate != 1 and state.stream_position:
            commands.append(state.build_rate_command(request.rate, 0, NOW))
        commands += state.build_start_commands(state.position, request.fade_frames, frame)
        if isinstance(sound.source, HostSource):
            backend.attach_host_machine(state.id, Stream(sound.source.reader, self._session.rate))

        for old in replaced if frame == NOW else ():
            del self._by_sound[sound.number][old.id]
        # The voice is recorded first, because offline it may end inside `submit`.
        self.states[state.id] = self._by_sound[sound.number][state.id] = state
        self.handles[state.id] = voice
        self.machine_count += spec is not None
        del self._free_slots[-1:]
        if is_budgeted:
            self.budget.add_voice(state.id, request.group_index, request.is_disposable, frame != NOW)
        try:
            self._session.submit(commands)
        except ChiplaneError as error:
            self._end_voice(state, 0, error)
            raise
        for old in replaced:
            old.replaced_at = frame
        return voice

    def _has_finished(self, voice_id: int) -> bool:
        return self._session.get_backend().memory.mixer.has_voice_finished(self.states[voice_id].slot, voice_id)

    def _create_state(self, request: PlayRequest) -> VoiceState:
        sound = request.sound
        state = VoiceState(
            self._session,
            next(self._voice_ids),
            self._free_slots[-1] if self._free_slots else len(self.states),
            sound,
            request.group,
            request.rate,
            request.play_count,
            request.is_resident,
            request.on_event,
            self._broadcasts[sound.console],
            StreamPosition() if isinstance(sound.source, (StreamSource, HostSource)) else None,
        )
        state.position, state.play_count = state.wrap_position(state.convert_position(request.position_seconds))
        return state

    def _build_machine_spec(self, request: PlayRequest) -> MachineSpec | None:
        sound, name, priority = request.sound, request.machine_name, request.priority
        match sound.source:
            case ClipSource():
                return None
            case ConsoleSource():
                timeout = request.silence_timeout_frames
                initial_timeout = max(timeout, round(INITIAL_SILENCE_TIMEOUT_SECONDS * self._session.rate))
                reports_events = request.on_event is not None
                return ConsoleMachineSpec(
                    name,
                    priority,
                    sound.track,
                    sound.options,
                    timeout,
                    initial_timeout,
                    reports_events,
                    request.is_resident,
                )
            case StreamSource():
                return StreamMachineSpec(
                    name, priority, sound.track, sound.options, get_extent(sound, self._session.rate)
                )
            case HostSource():
                return HostMachineSpec(name, priority)

    def _find_replaced_voices(self, sound: AudioId, frame: int) -> list[VoiceState]:
        """Returns the sound's voices that no earlier retrigger stops by `frame`, oldest first.

        A retrigger that stops one voice also stops all older ones, so the search can end at the first such voice.
        """
        newest_first = reversed(self._by_sound.get(sound.number, {}).values())
        return list(takewhile(lambda state: state.replaced_at > frame, newest_first))[::-1]

    def stop_voices(self, states: Iterable[VoiceState], fade_frames: int, frame: int) -> None:
        states = list(states)
        self._session.submit([StopVoice(frame, state.id, state.slot, fade_frames) for state in states])
        for state in states:
            self.budget.mark_stopped(state.id)

    def broadcast_command(self, console: str, command: ConsoleCommand) -> None:
        states = [state for state in self.states.values() if state.sound.console == console]
        self._session.submit([SendToMachine(NOW, state.id, command) for state in states])
        self._broadcasts[console][command.name] = command

    def handle_end(self, message: VoiceEnded) -> None:
        if state := self.states.get(message.voice_id):
            state.position, state.underflow_frames = (
                state.locate_position(None, message.position, state.position),
                message.underflow_frames,
            )
            error: ChiplaneError | None = None
            if message.is_refused:
                self.refused_count += 1
                error = self.budget.create_refusal_error()
            elif message.error_message:
                error = MachineError(f"{state.sound.name}: {message.error_message}")
            self._end_voice(state, message.frame, error)

    def handle_event(self, event: MachineEvent) -> None:
        state = self.states.get(event.voice_id)
        if state and state.stream_position and event.name == LANE_ASSIGNED:
            state.stream_position.reset_lane(event.lane_index)
        elif state and state.stream_position:
            state.stream_position.add_mark(event.lane_index, event.frame, *event.args)
        elif state and state.on_event:
            self._session.queue_callback(state.on_event, event.frame, event.name, *event.args)

    def end_all_voices(self, frame: int, error: ChiplaneError | None) -> None:
        for state in list(self.states.values()):
            if status := state.get_mixer_status():
                state.position = state.get_position()
                state.underflow_frames = status.underflow_frames
            self._end_voice(state, frame, error)

    def _end_voice(self, state: VoiceState, frame: int, error: ChiplaneError | None) -> None:
        if self.states.pop(state.id, None):
            del self.handles[state.id]
            self._by_sound[state.sound.number].pop(state.id, None)
            if not self._by_sound[state.sound.number]:
                del self._by_sound[state.sound.number]
            self.machine_count -= not isinstance(state.sound.source, ClipSource)
            self._free_slots.append(state.slot)
            self.budget.remove_voice(state.id)
            state.mark_ended(frame, error)
