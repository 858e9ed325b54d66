"""Messages from the supervisor to the host."""

from typing import Any, Literal

from msgspec import Struct

from chiplane.actors.protocol.codec import Message
from chiplane.actors.protocol.commands import Command
from chiplane.actors.protocol.machine_commands import TimedCommand

LANE_ASSIGNED = "lane_assigned"  # the name of the `MachineEvent` that precedes those of a stream's machine after a seek

DEVICE_OPENING = "the sound device is still opening"  # a sink problem that is not yet a failure


class VoiceEnded(Message):
    voice_id: int
    frame: int  # of the system's clock
    error_message: str | None
    position: int  # a frame of the clip, or of the lane
    underflow_frames: int
    is_refused: bool = False  # by the voice budget


class MachineEvent(Message):
    """An event that a voice's machine emitted. `frame` counts that machine's own frames."""

    voice_id: int
    lane_index: int
    frame: int
    name: str
    args: list[Any]


class LogLine(Message):
    text: str


class SinkChanged(Message):
    """The mixer sends it when it starts and when its sink fails or recovers. The supervisor forwards it."""

    problem: str | None


class SupervisorLost(Message):
    """The live backend creates it when the supervisor's process exits unexpectedly."""


type Notification = VoiceEnded | MachineEvent | LogLine | SinkChanged | SupervisorLost


class SupervisorStarted(Message):
    """The supervisor's first message."""

    max_machines: int
    limiting_resource: str


class StartHostMachine(Message):
    """The host is to run the machine of a `HostMachineSpec` on this lane."""

    lane_index: int
    voice_id: int
    commands: list[TimedCommand]


class CommandHostMachine(Message):
    lane_index: int
    command: TimedCommand


class StopHostMachine(Message):
    """The host replies with `ReturnLane` once it has stopped writing to the lane."""

    lane_index: int


type HostMachineRequest = StartHostMachine | CommandHostMachine | StopHostMachine

type MachineState = Literal["starting", "restarting", "running", "late", "parked"]


class MachineStatus(Struct):
    name: str
    pid: int | None
    state: MachineState
    underflow_frames: int
    restarts: int
    voice: int
    core: int | None
    cost: float  # in cores
    peak: int


class SupervisorStatus(Struct):
    """The field names are the keys of `AudioSystem.status()`. Costs and the budget are in cores."""

    machines: list[MachineStatus]
    directory: str
    peak: int
    supervisor_pid: int
    mixer_pid: int
    mixer_restarts: int
    mixer_cost: float
    machine_cost: float
    machine_budget: float
    rejected_messages: int


class BaseReply(Message):
    query_id: int


class JournalReply(BaseReply):
    commands: list[Command]


class StatusReply(BaseReply):
    status: SupervisorStatus


class CountReply(BaseReply):
    starting_count: int


type SupervisorMessage = SupervisorStarted | Notification | HostMachineRequest | JournalReply | StatusReply | CountReply
