"""The game's handle on one playing sound."""

__lazy_modules__ = ["asyncio", "concurrent.futures", "msgpack"]

import asyncio
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

import msgpack

from chiplane.actors.protocol.commands import NOW, Command, SendToMachine, SetPlayCount
from chiplane.actors.protocol.machine_commands import CaptureStems, ConsoleCommand, MachineCommand, MeasureChannels
from chiplane.api.assets.channels import get_channel_mask, get_channel_names, get_muted_channels
from chiplane.api.assets.library import AudioId
from chiplane.api.enums import PumpState
from chiplane.api.playback.controls import Controls, Group
from chiplane.api.playback.voice_state import VoiceState
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, ChiplaneError
from chiplane.drivers.sources import ClipSource, ConsoleSource, HostSource


class Voice(Controls):
    """One playing sound. `AudioSystem.play` returns it.

    After the voice has ended, its attributes can still be read, and changes have no effect. In asyncio, `await voice`
    waits for its end.
    """

    def __init__(
        self, state: VoiceState, gain: float, pan: float, stop_voices: Callable[[Iterable[VoiceState], int, int], None]
    ) -> None:
        super().__init__(state.session, state.slot, state.id, gain, pan)
        self._state, self._stop_voices = state, stop_voices

    @property
    def sound(self) -> AudioId:
        """The sound that it plays."""
        return self._state.sound

    @property
    def group(self) -> Group | None:
        """The group that it is in, or None."""
        return self._state.group

    @property
    def error(self) -> ChiplaneError | None:
        """Why it failed (`MachineError`, `BrokenError`) or the voice budget refused it (`LimitError`); else None."""
        return self._state.error

    @error.setter
    def error(self, error: ChiplaneError) -> None:
        self._state.error = error

    @property
    def ended_at(self) -> int | None:
        """The frame of the system's clock at which it ended, or None."""
        return self._state.ended_at

    @property
    def playing(self) -> bool:
        """True from `play` until it has ended, including while it is paused or fading out."""
        return self._state.ended_at is None

    @property
    def length(self) -> float | None:
        """The duration of one repetition in seconds, or None if the file does not give it."""
        return self.sound.length

    @property
    def position(self) -> float:
        """The position in the sound that is being mixed, in seconds. It reflects a `seek` at once."""
        return self._state.convert_to_seconds(self._state.get_position())

    @property
    def state(self) -> PumpState:
        """BUFFERING until its first frames are ready, RUNNING, STOPPING once its machine has ended, then STOPPED."""
        with self._session.lock:
            status = self._state.get_mixer_status()
            if not (status and status.has_started):
                return PumpState.BUFFERING if self.playing else PumpState.STOPPED
            if status.lane_index >= 0 and self._session.get_backend().memory.get_lane(status.lane_index).is_closed:
                return PumpState.STOPPING
        return PumpState.RUNNING

    @property
    def min_lead_frames(self) -> int:
        """How far ahead of `AudioSystem.frame` an `at=` must be now for every control of this voice to be exact."""
        backend, status = self._state.session.backend, self._state.get_mixer_status()
        lane_index = None if isinstance(self._state.sound.source, ClipSource) else status.lane_index if status else -1
        return backend.get_min_lead_frames(lane_index) if backend else 0

    @property
    def underflow_frames(self) -> int:
        """How many frames of silence the mixer has substituted because this voice's machine was late or parked."""
        status = self._state.get_mixer_status()
        return status.underflow_frames if status else self._state.underflow_frames

    @property
    def rate(self) -> float:
        """The speed, and so the pitch, of sampled sound, from 1/16 to 16. Assigning to it calls `set`."""
        return self._state.rate

    @rate.setter
    def rate(self, rate: float) -> None:
        self.set(rate=rate)

    @property
    def loop(self) -> bool | int:
        """True if it repeats indefinitely, False if it plays once, or the count that was set. It can be assigned."""
        play_count = self._state.play_count
        return play_count if play_count > 1 else not play_count

    @loop.setter
    def loop(self, loop: bool | int) -> None:
        self.set(loop=loop)

    def set(
        self,
        *,
        gain: float | None = None,
        pan: float | None = None,
        rate: float | None = None,
        loop: bool | int | None = None,
        fade: float = 0.0,
        at: int | None = None,
    ) -> None:
        """Changes the values that are given.

        Args:
            gain: The linear gain, from 0 to 16.
            pan: The balance, from -1 (left) to 1 (right).
            rate: The speed of sampled sound, from 1/16 to 16.
            loop: True repeats indefinitely. A number is the total play count, including the current repetition.
            fade: The duration of the change in seconds, from 0 to 3,600. An audible change takes at least 8 ms.
            at: The frame of the system's clock at which the change starts; by default, as soon as possible.

        Raises:
            ArgumentError: A value is out of range, a chip sound is given a rate, or a `Source` is told to loop.
        """
        state, session = self._state, self._session
        rate = None if rate is None else validate_voice_rate(self.sound, rate)
        play_count = None if loop is None else arguments.get_play_count(loop)
        if play_count not in (None, 1):
            self._check_seekable()
        with session.lock:
            self._set_controls(gain, pan, rate, fade, at)
            frame = session.validate_frame(at)
            if rate is not None:
                if state.stream_position and self.playing:
                    self._submit([state.build_rate_command(rate, session.convert_seconds("fade", fade), frame)])
                state.rate = rate
            if play_count is not None:
                self._submit([SetPlayCount(frame, state.id, play_count)])
                state.play_count = play_count

    def stop(self, *, fade: float = 0.0, at: int | None = None) -> None:
        """Fades the voice out and ends it.

        Args:
            fade: The duration of the fade-out in seconds, from 0 to 3,600. It takes at least 8 ms.
            at: The frame of the system's clock at which the fade starts; by default, as soon as possible.
        """
        fade_frames, frame = self._session.convert_seconds("fade", fade), self._session.validate_frame(at)
        with self._session.lock:
            if self.playing:
                self._stop_voices([self._state], fade_frames, frame)

    def seek(self, position: float, *, fade: float = 0.0, at: int | None = None) -> None:
        """Continues from another position. A new machine runs to that position while the old one keeps playing.

        A voice whose `at` is still to come starts on that frame, at the new position.

        Args:
            position: Seconds from the start of the sound, from 0 to 86,400.
            fade: The duration of the fade-in at the new position in seconds, from 0 to 3,600.
            at: The frame of the system's clock at which `position` plays; by default, as soon as possible.

        Raises:
            ArgumentError: A value is out of range, or the voice plays a `Source`.
        """
        state, session = self._state, self._session
        position_frames, frame = state.convert_position(position), session.validate_frame(at)
        self._check_seekable()
        fade_frames = session.convert_seconds("fade", fade)
        with session.lock:
            if not state.play_count:
                position_frames = state.wrap_position(position_frames)[0]
            state.seek_count += 1
            commands = state.build_start_commands(position_frames, fade_frames, frame)
            self._submit(commands)
            if frame == NOW and self.playing:
                state.position, state.immediate_seek_number = position_frames, state.seek_count

    def send(self, name: str, *args: object, at: int | None = None) -> None:
        """Sends its machine one of the console's own commands. An unknown command ends the voice with an `error`.

        Args:
            name: The command's name.
            *args: Numbers, strings, bytes, and lists of them.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: The voice plays a clip, which has no machine, or an argument has another type.
        """
        self._send_to_machine(build_console_command(name, args), at)

    def measure_channels(self) -> None:
        """Requests the event `levels`, whose argument lists each chip channel's peak. `on_event` receives it."""
        self._send_to_machine(MeasureChannels(), None)

    def capture_stems(self) -> None:
        """Requests the `stems` events of a chip voice that plays from its start on an offline system.

        Call it before the voice renders. `on_event` then receives a frame count and a list with each stem's next
        frames, or None for silence. The stems precede the voice's gain, and a mute must not be used with them.
        """
        self._send_to_machine(CaptureStems(), None)

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of its chip's channels. Sampled sound has none."""
        return get_channel_names(self.sound)

    @property
    def muted(self) -> tuple[str, ...]:
        """The names of the channels that are muted."""
        return tuple(name for bit, name in enumerate(self.channels) if self._state.mute_mask >> bit & 1)

    def mute(self, *channels: str | int, at: int | None = None) -> None:
        """Silences exactly these chip channels. With no arguments, it makes all of them audible.

        Args:
            *channels: Names from `channels`, or numbers from 1.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: The sound has no such channel.
        """
        mask = get_channel_mask(self.sound, channels)
        if mask or self._state.mute_mask:
            self.send("mute", mask, at=at)
            self._state.mute_mask = mask

    def solo(self, *channels: str | int, at: int | None = None) -> None:
        """Silences all chip channels except these.

        Args:
            *channels: Names from `channels`, or numbers from 1.
            at: The frame of the system's clock at which it takes effect; by default, as soon as possible.

        Raises:
            ArgumentError: The sound has no such channel.
        """
        self.mute(*get_muted_channels(self.sound, (), channels), at=at)

    def on_end(self, callback: Callable[[Voice], object]) -> None:
        """Calls a function once the voice has ended, or immediately if it already has.

        Args:
            callback: Called as `callback(voice)`: live on the system's callback thread, and offline from `render`, on
                the frame at which the voice has ended.
        """
        with self._session.lock:
            if self._add_end_callback(lambda: self._session.queue_end_callback(callback, self)):
                self._session.get_backend().watch_voice(self._state.slot, self._state.id)
                return
        callback(self)

    def wait(self, timeout: float | None = None) -> bool:
        """Blocks until the voice has ended.

        Args:
            timeout: The longest wait in seconds; by default there is no limit.

        Returns:
            Whether the voice has ended.
        """
        ended = threading.Event()
        if not self._add_end_callback(ended.set):
            return True
        try:
            return ended.wait(timeout)
        finally:
            with self._session.lock:
                self._state.end_callbacks = [each for each in self._state.end_callbacks if each != ended.set]

    def __await__(self) -> Generator[Any]:
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()  # so that cancelling the task does not cancel the future
        if self._add_end_callback(lambda: ended.set_result(None)):
            yield from asyncio.wrap_future(ended)

    def __repr__(self) -> str:
        return f"<Voice {self._state.id} of {self.sound.name!r}, {'playing' if self.playing else 'ended'}>"

    def _check_seekable(self) -> None:
        if isinstance(self.sound.source, HostSource):
            raise ArgumentError(f"{self.sound.name} is a source that only goes forward: it cannot seek or loop")

    def _add_end_callback(self, callback: Callable[[], object]) -> bool:
        """Returns False, and adds nothing, if the voice has ended."""
        with self._session.lock:
            if self.playing:
                self._state.end_callbacks.append(callback)
            return self.playing

    def _send_to_machine(self, command: MachineCommand, at: int | None) -> None:
        if isinstance(self.sound.source, ClipSource):
            raise ArgumentError(f"{self.sound.name} is a clip, which takes no machine commands")
        self._submit([SendToMachine(self._session.validate_frame(at), self._state.id, command)])

    def _submit(self, commands: Sequence[Command]) -> None:
        with self._session.lock:
            if self.playing:
                self._session.submit(commands)


def validate_voice_rate(sound: AudioId, rate: float) -> float:
    rate = arguments.validate_rate(rate)
    if rate != 1 and isinstance(sound.source, ConsoleSource):
        raise ArgumentError(f"{sound.name} is played by a machine; only sampled sound has a rate")
    return rate


def build_console_command(name: str, args: tuple[object, ...]) -> ConsoleCommand:
    """Copies the arguments as a message would, so that offline systems match live ones and keep no caller's object."""
    try:
        return ConsoleCommand(str(name), msgpack.unpackb(msgpack.packb(args)))
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"cannot serialise the arguments of a machine command: {error}") from None
