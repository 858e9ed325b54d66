"""An audio system: one mix, one clock and one output."""

__lazy_modules__ = ["numpy", "numpy.typing"]

import atexit
import os
import sys
import threading
import time
import warnings
from collections.abc import Buffer, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from chiplane.actors.client.backend import Backend
from chiplane.actors.protocol.commands import NOW, Command, SetQuota
from chiplane.actors.protocol.notifications import (
    DEVICE_OPENING,
    LogLine,
    MachineEvent,
    Notification,
    SinkChanged,
    SupervisorLost,
    VoiceEnded,
)
from chiplane.api.assets import library
from chiplane.api.assets.library import AudioId
from chiplane.api.enums import BUSES, AudioKind, AudioType, CueMode
from chiplane.api.playback.backends import start_live_backend, start_offline_backend
from chiplane.api.playback.controls import Controls, Group, is_in_group
from chiplane.api.playback.levels import Levels, add_listener, validate_levels
from chiplane.api.playback.routing import Routing
from chiplane.api.playback.session import Session
from chiplane.api.playback.stats import Stats, read_stats
from chiplane.api.playback.voice import Voice, build_console_command, validate_voice_rate
from chiplane.api.playback.voice_manager import PlayRequest, VoiceManager, check_machine_count
from chiplane.base import arguments
from chiplane.base.deferred_signals import DeferredSignals
from chiplane.base.errors import ArgumentError, BrokenError, ChiplaneError, FileError, LimitError
from chiplane.drivers import registry
from chiplane.mixer.handle import MAX_VOICES, SYSTEM_FADER
from chiplane.sinks.sink import Sink

MIN_RATE, MAX_RATE = 8000, 192_000
MIN_SILENCE_FRAMES = 512  # two windows of the silence detector; less would cut a note short
ENDLESS_FRAME = 2**62


class Hostable[Hosted](Protocol):
    """A sound driver that a console's `register_driver` returns."""

    def start_on(
        self, audio: AudioSystem, *, gain: float, pan: float, group: Group | str | None, at: int | None, trace: bool
    ) -> Hosted: ...


class AudioSystem(Controls):
    """Plays sounds live, in processes of its own. Any thread may call it, and there may be several in one program.

    Use it as a context manager, or call `close`; a system that is still open is closed when the program exits.
    `AudioSystem.offline` creates a system that renders into memory instead.

    Args:
        device: Words from a sound device's name, or its number in `chiplane devices`; by default, the default device.
            If none is available, the system warns once, plays in silence, and uses a device when one appears.
        sink: An output to use instead of a device, such as `NullSink()` or `WavSink(path)`.
        latency: The latency target of machines in seconds, from 0.005 to 1.
        output_latency: The size of the output buffer in seconds, from 0.002 to half of `latency`. Every cue waits
            behind it. By default it is automatic: it starts at 0.006 on a device, and grows if the mixer is late.
        rate: Frames per second, from 8,000 to 192,000.
        kind: If given, `play` refuses sounds of the other `AudioKind`.
        console: If given, `play` refuses sounds of any other console.
        max_voices: The voice budget, from 1 to 32,768; by default there is none.
        sfx_silence: The seconds of silence after which a chip effect ends.
        headroom: Decibels by which the whole mix is attenuated, from 0 to 100.
        cores: How many cores to use, or a list of their numbers. Machines are then spread over them by measured cost.
        held: Whether the clock stays at frame 0 until `run_clock`.
        journal: Whether to record every command for `journal`.
        log: Called with one line of text for each start, fault and restart of a machine.

    Attributes:
        rate: Frames per second.

    Raises:
        ArgumentError: A value is out of range, or both `device` and `sink` are given.
        FileError: The file of a `WavSink` cannot be written.
        BrokenError: The system's processes did not start.
    """

    def __init__(
        self,
        *,
        device: str | int | None = None,
        sink: Sink | None = None,
        latency: float = 0.05,
        output_latency: float | None = None,
        rate: int = 48_000,
        kind: AudioKind | str | None = None,
        console: str | None = None,
        max_voices: int | None = None,
        sfx_silence: float = 0.25,
        headroom: float = 0.0,
        cores: int | Sequence[int] | None = None,
        held: bool = False,
        journal: bool = False,
        log: Callable[[str], object] | None = None,
    ) -> None:
        start = partial(
            start_live_backend,
            device=device,
            sink=sink,
            latency=latency,
            output_latency=output_latency,
            cores=cores,
            is_logging=bool(log),
        )
        backend = self._open(start, True, rate, kind, console, max_voices, sfx_silence, headroom, journal, log)
        _live_systems[self] = self._detach_after_fork
        for sound in list(library.sounds_by_number.values()):
            self._voices.sounds.prepare_sound(sound)
        if not held:
            try:
                self.run_clock()
            except FileError:
                self.close()
                raise
        with self._session.lock:
            problem = backend.sink_problem
            self._is_device_opening = problem == DEVICE_OPENING
        if problem and problem != DEVICE_OPENING:
            _warn_of_silence(problem)

    @classmethod
    def offline(
        cls,
        *,
        rate: int = 48_000,
        kind: AudioKind | str | None = None,
        console: str | None = None,
        max_voices: int | None = None,
        sfx_silence: float = 0.25,
        headroom: float = 0.0,
        cores: int | None = None,
        journal: bool = False,
    ) -> Self:
        """Creates a system that runs the same machines and mix in this process, on a clock that only `render` advances.

        Its output is the same on every run, whatever the number of cores and however the calls of `render` are split.

        Args:
            rate: Frames per second, from 8,000 to 192,000.
            kind: If given, `play` refuses sounds of the other `AudioKind`.
            console: If given, `play` refuses sounds of any other console.
            max_voices: The voice budget, from 1 to 32,768; by default there is none.
            sfx_silence: The seconds of silence after which a chip effect ends.
            headroom: Decibels by which the whole mix is attenuated, from 0 to 100.
            cores: The maximum number of threads that render machines; by default, one for each core.
            journal: Whether to record every command for `journal`.

        Raises:
            ArgumentError: A value is out of range.
        """
        self, start = cls.__new__(cls), partial(start_offline_backend, cores=cores)
        self._open(start, False, rate, kind, console, max_voices, sfx_silence, headroom, journal, None)
        return self

    def _open(
        self,
        start_backend: Callable[[Session, bool, Callable[[Notification], None]], Backend],
        is_live: bool,
        rate: int,
        kind: AudioKind | str | None,
        console: str | None,
        max_voices: int | None,
        sfx_silence: float,
        headroom: float,
        journal: bool,
        log: Callable[[str], object] | None,
    ) -> Backend:
        """Validates the arguments that live and offline systems share, and then starts the backend."""
        self.rate = arguments.validate_integer("rate", rate, MIN_RATE, MAX_RATE)
        super().__init__(Session(self.rate, is_live), SYSTEM_FADER)
        self._kind = None if kind is None else arguments.validate_enum("kind", kind, AudioKind)
        self._console = console and registry.validate_console(console)
        budget = None if max_voices is None else arguments.validate_integer("max_voices", max_voices, 1, MAX_VOICES)
        self._voices = VoiceManager(self._session, budget)
        self._sfx_silence_frames = self._convert_silence("sfx_silence", sfx_silence)
        self._routing = Routing(self._session, self._voices.budget, self._stop_group, headroom)
        self._log, self._keeps_journal, self._is_closing = log, bool(journal), False
        self._close_lock, self._is_device_opening = threading.RLock(), False
        backend = self._session.backend = start_backend(self._session, self._keeps_journal, self._handle_notification)
        if budget is not None:
            self._session.submit([SetQuota(NOW, 0, budget)])
        add_listener(self._routing)
        return backend

    # Playing

    def play(
        self,
        sound: AudioId,
        mode: CueMode | str = CueMode.LAYER,
        *,
        gain: float = 1.0,
        pan: float = 0.0,
        rate: float = 1.0,
        loop: bool | int = False,
        position: float = 0.0,
        fade: float = 0.0,
        at: int | None = None,
        group: Group | str | None = None,
        priority: int = 0,
        protected: bool | None = None,
        silence: float | None = None,
        resident: bool = False,
        name: str | None = None,
        on_event: Callable[..., object] | None = None,
    ) -> Voice:
        """Starts a voice, and returns at once.

        Args:
            sound: A sound from `register`, `upload` or `load_bank`.
            mode: `CueMode.LAYER` adds a voice; `CueMode.RETRIGGER` also stops the other voices of this sound.
            gain: The linear gain, from 0 to 16.
            pan: The balance, from -1 (left) to 1 (right).
            rate: The speed of sampled sound, from 1/16 to 16.
            loop: True repeats indefinitely, and a number is the total play count.
            position: Where in the sound to start, in seconds, from 0 to 86,400. It counts on through repetitions.
            fade: The duration of the fade-in in seconds, from 0 to 3,600.
            at: The frame of the clock at which it starts; by default, as soon as possible. If that frame has passed,
                the voice skips what it missed. A pause of its group or system delays it.
            group: A group, or the name of one, which is created if it is new.
            priority: The voice budget steals, and an overloaded CPU parks, the voices with the lowest priority first.
            protected: Whether the voice budget must never steal it; by default, true for every type except SFX.
            silence: The seconds of silence that end a chip sound; by default `sfx_silence` for SFX, else never.
            resident: Whether it is a driver that stays: it plays on the vm_driver bus, and `stop` skips it.
            name: The name of its machine in the dashboard and the log; by default, the sound's.
            on_event: Called as `on_event(frame, name, *args)` with each event that its machine emits.

        Returns:
            The voice. If the voice budget refuses it, it ends without a sound, and its `error` is a `LimitError`.

        Raises:
            ArgumentError: A value is out of range, or this system does not play that kind of sound.
            LimitError: The system's limit on voices, machines, clip memory or scheduled commands is reached.
            ClosedError: The system is closed.
            BrokenError: The system's supervisor has died.
        """
        self._check_playable(sound)
        session, is_effect = self._session, sound.type is AudioType.SFX and not resident
        silence_frames = self._sfx_silence_frames if is_effect else 0
        request = PlayRequest(
            sound=sound,
            is_retrigger=arguments.validate_enum("mode", mode, CueMode) is CueMode.RETRIGGER,
            gain=arguments.validate_gain(gain),
            pan=arguments.validate_pan(pan),
            rate=validate_voice_rate(sound, rate),
            play_count=arguments.get_play_count(loop),
            position_seconds=arguments.validate_number("position", position, 0, arguments.MAX_POSITION_SECONDS),
            fade_frames=session.convert_seconds("fade", fade),
            frame=session.validate_frame(at),
            group=None,
            group_index=0,
            bus_index=BUSES.index("vm_driver") if resident else sound.bus,
            priority=arguments.validate_integer("priority", priority, -(2**31), 2**31),
            is_disposable=is_effect if protected is None else not protected,
            is_resident=resident,
            silence_timeout_frames=silence_frames if silence is None else self._convert_silence("silence", silence),
            machine_name=sound.name if name is None else str(name),
            on_event=on_event,
        )
        # An exception from a signal handler must not leave a voice that the host records and the engine lacks.
        with DeferredSignals(), session.lock:
            session.run_deferred_calls()
            if group is not None:  # last, because it may create the group
                request.group, request.group_index = self._routing.resolve_group(group)
            return self._voices.start_voice(request)

    def _check_playable(self, sound: AudioId) -> None:
        library.check_registered(sound)
        if self._kind not in (None, sound.kind) or self._console not in (None, sound.console):
            allowed = self._console or (self._kind and self._kind.value)
            raise ArgumentError(f"{sound.name} is for {sound.console}, and this system plays only {allowed}")

    def _convert_silence(self, name: str, seconds: float) -> int:
        return max(MIN_SILENCE_FRAMES, self._session.convert_seconds(name, seconds))

    def host[Hosted](
        self,
        driver: Hostable[Hosted],
        *,
        gain: float = 1.0,
        pan: float = 0.0,
        group: Group | str | None = None,
        at: int | None = None,
        trace: bool = False,
    ) -> Hosted:
        """Starts a resident machine that runs a sound driver. A system hosts each driver once at a time.

        Args:
            driver: The result of a console's `register_driver`.
            gain: The linear gain, from 0 to 16.
            pan: The balance, from -1 (left) to 1 (right).
            group: A group, or the name of one.
            at: The frame of the clock at which it starts; by default, as soon as possible.
            trace: Whether to record the driver's writes to the sound chip.

        Returns:
            The console's handle on the running driver, such as a `HostedDriver`.

        Raises:
            ArgumentError: `driver` is not a driver, or is already hosted on this system.
        """
        if not hasattr(driver, "start_on"):
            raise ArgumentError(f"{driver!r} is not a driver; a console's register_driver returns one")
        with self._session.lock:
            return driver.start_on(self, gain=gain, pan=pan, group=group, at=at, trace=trace)

    def stop(self, *, fade: float = 0.0, at: int | None = None) -> None:
        """Stops every voice that is playing now, except resident drivers.

        Args:
            fade: The duration of the fade-out in seconds, from 0 to 3,600. It takes at least 8 ms.
            at: The frame of the clock at which the fade starts; by default, as soon as possible.
        """
        self._stop_group(None, fade, at)

    def _stop_group(self, group: Group | None, fade: float, at: int | None) -> None:
        session = self._session
        with session.lock:
            states = [
                each for each in self._voices.states.values() if not each.is_resident and is_in_group(each.group, group)
            ]
            self._voices.stop_voices(states, session.convert_seconds("fade", fade), session.validate_frame(at))

    def check_machine_limit(self, additional_count: int) -> None:
        """Raises `LimitError` unless `additional_count` more machines can start."""
        check_machine_count(self._voices.machine_count + additional_count, self._session.get_backend().machine_limit)

    def broadcast(self, console: str, name: str, *args: object) -> None:
        """Sends a command to every machine of one console. Later machines receive the last command of each name.

        Args:
            console: The console's name.
            name: The command's name, as for `Voice.send`.
            *args: Numbers, strings, bytes, and lists of them.

        Raises:
            ArgumentError: There is no such console, or an argument has another type.
        """
        console, command = registry.validate_console(console), build_console_command(name, args)
        with self._session.lock:
            self._voices.broadcast_command(console, command)

    def group(self, name: str, *, parent: Group | str | None = None, quota: int | None = None) -> Group:
        """Returns the group of that name, and creates it if it is new.

        Args:
            name: Any string.
            parent: The existing group, or its name, that contains the new group; by default, only the system does.
            quota: How many of the system's `max_voices` are reserved for the group.

        Raises:
            ArgumentError: The quota exceeds the unreserved voices, or the system has no `max_voices`; or `parent` does
                not exist, or differs from that of an existing group.
            LimitError: The system already has 255 groups.
        """
        return self._routing.get_or_create_group(name, parent, quota)

    @property
    def levels(self) -> Levels:
        """This system's levels: for each, the last value that `chiplane.set_levels` or `set_levels` gave it."""
        return self._routing.levels

    def set_levels(
        self,
        *,
        master: int | None = None,
        music: int | None = None,
        sfx: int | None = None,
        vocals: int | None = None,
        vm_driver: int | None = None,
        fade: float = 0.0,
    ) -> None:
        """Like `chiplane.set_levels`, but it changes the levels that are given on this system only.

        Args:
            master: The level of all sound, from 0 to 255.
            music: The level of `AudioType.MUSIC`.
            sfx: The level of `AudioType.SFX`.
            vocals: The level of `AudioType.VOCALS`.
            vm_driver: The level of hosted drivers.
            fade: The duration of the change in seconds, from 0 to 3,600.

        Raises:
            ArgumentError: A value is out of range. Nothing changes.
            ClosedError: The system is closed.
        """
        self._session.get_backend()
        self._routing.apply_levels(*validate_levels((master, music, sfx, vocals, vm_driver), fade))

    def duck(
        self,
        target: AudioType | Group | str,
        under: AudioType | Group | str,
        *,
        gain: float = 0.3,
        attack: float = 0.05,
        hold: float = 0.2,
        release: float = 0.4,
    ) -> None:
        """Attenuates one bus or group while another is audible (above -50 dB). The trigger's own voices are exempt.

        Args:
            target: What is attenuated: an `AudioType`, "vm_driver", or a group or its name.
            under: The trigger, in the same forms.
            gain: The target's gain while it is ducked, from 0 to 1. A gain of 1 removes the rule.
            attack: The seconds in which the gain falls.
            hold: The seconds for which it stays low after the trigger is silent.
            release: The seconds in which it returns to 1.

        Raises:
            ArgumentError: A value is out of range, a name is unknown, or `target` and `under` are the same.
            LimitError: The system already has 16 rules.
        """
        self._routing.set_ducking(target, under, gain, attack, hold, release)

    # The clock

    @property
    def is_live(self) -> bool:
        """False for a system from `AudioSystem.offline`."""
        return self._session.is_live

    @property
    def frame(self) -> int:
        """The clock: how many frames have been mixed. For an exact `at=`, add at least `Voice.min_lead_frames`."""
        backend = self._session.backend
        return backend.memory.mixer.frame if backend else self._final_stats.frames_mixed

    @property
    def playback_frame(self) -> int:
        """The frame of the clock that is audible now, including the device's delay. Offline, it equals `frame`."""
        backend = self._session.backend
        return backend.playback_frame if backend else self.frame

    def run_clock(self, until: int | None = None) -> None:
        """Lets a live system's clock run. The first call truncates the file of a `WavSink`.

        Args:
            until: The frame at which the clock stops and waits for the next call; by default it never stops.

        Raises:
            ArgumentError: The system is offline.
        """
        stop_frame = ENDLESS_FRAME if until is None else self._session.validate_frame(until)
        with self._session.lock:
            backend = self._session.get_backend()
            if not self._is_closing:
                backend.run_clock(stop_frame)

    def render(self, seconds: float | None = None, *, frames: int | None = None) -> NDArray[np.int16]:
        """Advances an offline system, runs its callbacks, and returns its output.

        Args:
            seconds: The duration, from 0 to 86,400.
            frames: The duration in frames, instead of `seconds`.

        Returns:
            An int16 array of shape (frames, 2).

        Raises:
            ArgumentError: The system is live, or not exactly one of `seconds` and `frames` is given.
            LimitError: The array does not fit in memory.
            MachineError: A machine failed. Its voice has ended, and the system can continue.
        """
        if (seconds is None) == (frames is None):
            raise ArgumentError("render takes seconds or frames=")
        if frames is None:
            frames = self._session.convert_seconds("seconds", seconds, arguments.MAX_POSITION_SECONDS)
        frames = arguments.validate_integer("frames", frames, 0, round(arguments.MAX_POSITION_SECONDS * self.rate))
        try:
            out = np.empty((frames, 2), np.int16)
        except MemoryError:
            raise LimitError(f"{frames:,} frames do not fit in memory; render them in chunks") from None
        self.render_into(out.reshape(-1).data)
        return out

    def render_into(self, buffer: Buffer) -> None:
        """Like `render`, but it fills existing memory and does not need numpy.

        Args:
            buffer: A writable, contiguous buffer, which receives interleaved signed 16-bit stereo frames.

        Raises:
            ArgumentError: The system is live, or the buffer is not a whole number of 4-byte frames.
            MachineError: A machine failed.
        """
        try:
            out = memoryview(buffer).cast("B")
        except TypeError:
            out = memoryview(b"")
        if out.readonly or len(out) % 4:
            raise ArgumentError("the buffer must be writable, contiguous, and a whole number of 4-byte frames")
        self._session.render_frames(out)

    def journal(self) -> list[Command]:
        """Returns every command so far, with the frame at which it took effect. Only this version can replay them.

        Raises:
            ArgumentError: The system was not created with `journal=True`.
        """
        if not self._keeps_journal:
            raise ArgumentError("journal() requires a system that was created with journal=True")
        return self._session.get_backend().get_journal()

    def replay(self, journal: Iterable[Command]) -> None:
        """Schedules a journal on a new offline system. `render` then gives the same bytes, if no machine was late.

        Args:
            journal: The result of `journal` on a system with the same rate.

        Raises:
            ArgumentError: The system is live, or has already played or rendered.
        """
        if self.frame or self.is_playing:
            raise ArgumentError("only a new offline system replays")
        self._session.get_backend().replay(journal)

    # Readings

    @property
    def voices(self) -> list[Voice]:
        """The voices that are playing, oldest first."""
        with self._session.lock:
            return list(self._voices.handles.values())

    @property
    def is_playing(self) -> bool:
        """Whether any voice is playing."""
        return bool(self._voices.states)

    def stats(self) -> Stats:
        """Reads the counters from shared memory, without waiting. A closed system returns its last ones.

        Raises:
            BrokenError: The system's supervisor has died.
        """
        backend = self._session.backend
        if backend is None:
            return self._final_stats
        if backend.is_broken and not self._is_closing:
            raise BrokenError
        return read_stats(backend, len(self._voices.states), self._voices.refused_count)

    def status(self) -> dict[str, Any]:
        """Asks the supervisor about its processes, and waits for the reply.

        Returns:
            A dictionary whose key "machines" lists each machine's name, pid, state, underflow_frames, restarts, voice,
            core, cost (in cores) and peak. An offline system measures no cost or peak, and gives 0.
        """
        return self._session.get_backend().get_status()

    def count_starting_machines(self) -> int:
        """Returns how many machines have no frames ready yet. With `held=True`, wait for 0 so that none is late."""
        return self._session.get_backend().count_starting_machines()

    def _handle_notification(self, notification: Notification) -> None:
        with self._session.lock:
            if self._is_device_opening and isinstance(notification, SinkChanged):
                self._is_device_opening = notification.problem == DEVICE_OPENING
                if notification.problem and not self._is_device_opening:
                    self._session.queue_callback(_warn_of_silence, notification.problem)
            match notification:
                case VoiceEnded():
                    self._voices.handle_end(notification)
                case MachineEvent():
                    self._voices.handle_event(notification)
                case SupervisorLost() if self._session.backend:
                    self._voices.end_all_voices(self.frame, BrokenError())
                case LogLine(text) | SinkChanged(text) if self._log:
                    self._session.queue_callback(self._log, text or "the sink is open")

    # Closing

    def close(self) -> None:
        """Stops every voice, lets the sink play the remaining frames, and ends the processes.

        Any thread may call it, repeatedly. From a signal handler or a `Source` that has interrupted another call to
        this system, it returns at once, and the system closes as soon as that call has ended.

        Raises:
            FileError: A write to the file of a `WavSink` failed. The system is closed all the same.
        """
        if self._session.is_inside_call():
            threading.Thread(target=_close_and_report, args=(self,), name="chiplane-close", daemon=False).start()
            return
        try:
            with self._close_lock:
                if self._is_closing:
                    return
                self._close_backend()
        finally:
            if self._session.backend is None:
                self._session.finish_callbacks()

    def _close_backend(self) -> None:
        session = self._session
        with session.lock:
            self._is_closing, backend = True, session.get_backend()
        try:
            if backend.is_live:
                self._fade_out(backend)
            backend.close()
        finally:
            with session.lock:
                self._voices.end_all_voices(self.frame, None)
                self._final_stats: Stats = self.stats()
                session.backend = None
            _live_systems.pop(self, None)

    def _fade_out(self, backend: Backend) -> None:
        deadline = time.monotonic() + 0.25 + backend.settings.latency_frames / self.rate
        with suppress(ChiplaneError), self._session.lock:
            self._voices.stop_voices(self._voices.states.values(), 0, NOW)
        while self.is_playing and self.frame < backend.memory.mixer.stop_frame and time.monotonic() < deadline:
            time.sleep(backend.settings.mix_period_seconds)

    def _detach_after_fork(self) -> None:
        """In a forked child the system appears closed, and the parent's processes are left alone."""
        self._is_closing, self._close_lock = True, threading.RLock()
        self._final_stats = self.stats()
        self._session.detach_after_fork()
        for state in self._voices.states.values():
            state.end_callbacks.clear()  # they are the parent's
        self._voices.end_all_voices(self.frame, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_live_systems: dict[AudioSystem, Callable[[], None]] = {}  # each open one, with its handler for a forked child


def _warn_of_silence(problem: str) -> None:
    warnings.warn(f"chiplane plays in silence: {problem}", RuntimeWarning, stacklevel=3)


def _close_and_report(system: AudioSystem) -> None:
    """Closes a system where no caller could catch the error."""
    try:
        system.close()
    except FileError as error:
        print(f"chiplane: {error}", file=sys.stderr)


@atexit.register
def _close_live_systems() -> None:
    for system in list(_live_systems):
        _close_and_report(system)


def _detach_live_systems() -> None:
    while _live_systems:
        _live_systems.popitem()[1]()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_detach_live_systems)
