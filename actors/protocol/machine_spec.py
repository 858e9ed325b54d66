"""The parameters from which a voice's machine is built. There is one type for each source that needs a machine."""

from functools import partial
from typing import Any

from chiplane.actors.protocol.codec import Message
from chiplane.base.errors import ChiplaneError
from chiplane.drivers.looping import LoopingMachine, create_machine
from chiplane.drivers.machine import Machine


class BaseMachineSpec(Message):
    name: str  # shown in the log and the dashboard
    priority: int  # the lowest is parked first


class ConsoleMachineSpec(BaseMachineSpec):
    track: int
    options: dict[str, Any]
    silence_timeout_frames: int  # this much silence ends the sound; 0 disables both timeouts
    initial_silence_timeout_frames: int  # the same, before the first audible frame
    reports_events: bool  # whether the host has a callback for its events
    is_resident: bool = False  # the game plays it through commands, so its lane is short

    def build_machine(self, format: str, data: bytes, rate: int) -> Machine:
        create = partial(create_machine, format, data, rate, self.track, self.options)
        return LoopingMachine(create, 1, self.silence_timeout_frames, self.initial_silence_timeout_frames)


class StreamMachineSpec(BaseMachineSpec):
    """A stream loops and seeks by itself. The host follows its position through its events."""

    track: int
    options: dict[str, Any]
    extent: dict[str, int] | None = None  # the fields of its Extent (see dsp/source.pxd), which a seek needs

    def build_machine(self, format: str, data: bytes, rate: int) -> Machine:
        return create_machine(format, data, rate, self.track, self.options)


class HostMachineSpec(BaseMachineSpec):
    """A stream that runs in the host process, which supplies the machine through `Backend.attach_host_machine`."""


type ProcessMachineSpec = ConsoleMachineSpec | StreamMachineSpec
type MachineSpec = ConsoleMachineSpec | StreamMachineSpec | HostMachineSpec


def reports_events(spec: MachineSpec) -> bool:
    return spec.reports_events if isinstance(spec, ConsoleMachineSpec) else True


def is_resident(spec: MachineSpec) -> bool:
    return isinstance(spec, ConsoleMachineSpec) and spec.is_resident


def describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, ChiplaneError) else repr(error)
