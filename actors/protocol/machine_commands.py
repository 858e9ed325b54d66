"""Commands for a voice's machine. A console's own commands have one type, so they cannot collide with the engine's."""

from typing import Any, Protocol

from chiplane.actors.protocol.codec import Message
from chiplane.drivers.engine_commands import EngineCommand


class CommandQueue(Protocol):
    """A `Machine`, or an object that follows one."""

    def send(self, frame: int, name: str | EngineCommand, *args: object) -> int:
        """Queues a command, and returns the frame at which it will take effect."""


class ConsoleCommand(Message):
    """A command that the console defines, such as `mute`. It reaches `Machine.apply`."""

    name: str
    args: list[Any]

    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        """Queues the command for `frame` of the machine, and returns the frame at which it will take effect."""
        return machine.send(frame, self.name, *self.args)


class SetMachinePlayCount(Message):
    play_count: int  # 0 repeats indefinitely

    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        return machine.send(frame, EngineCommand.SET_PLAY_COUNT, self.play_count)


class MeasureChannels(Message):
    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        return machine.send(frame, EngineCommand.MEASURE_CHANNELS)


class CaptureStems(Message):
    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        return machine.send(frame, EngineCommand.CAPTURE_STEMS)


class SetStreamRate(Message):
    rate: float
    fade_frames: int = 0
    min_fade_frames: int = 0  # applies once the stream has started

    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        return machine.send(frame, EngineCommand.SET_RATE, self.rate, self.fade_frames, self.min_fade_frames)


class SetStreamPosition(Message):
    position: int  # a frame of the sound

    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        return machine.send(frame, EngineCommand.SET_POSITION, self.position)


class ContinueStream(Message):
    """The controls that a stream's new machine has at its frame 0, from the machine that it replaces."""

    speed: dict[str, int]  # the fields of a Speed (see dsp/resampler.pxd)
    play_count: int
    has_played: bool

    @property
    def has_changed_rate(self) -> bool:
        return self.speed["target_step"] != 1 << 32 or bool(self.speed["glide_frames"])

    def queue_on(self, machine: CommandQueue, frame: int) -> int:
        return machine.send(frame, EngineCommand.CONTINUE_STREAM, self.speed, self.play_count, self.has_played)


type MachineCommand = (
    ConsoleCommand
    | SetMachinePlayCount
    | MeasureChannels
    | CaptureStems
    | SetStreamRate
    | SetStreamPosition
    | ContinueStream
)


class TimedCommand(Message):
    """A machine command, and the frame at which it is due, counted in that machine's own frames."""

    frame: int
    command: MachineCommand
    is_confirmed: bool = False  # the machine has reported that `frame` is when it takes effect
    is_scheduled: bool = False  # the game gave its frame, and it has not been confirmed before

    def queue_on(self, machine: CommandQueue) -> int:
        return self.command.queue_on(machine, self.frame)
