"""Messages between the supervisor and a machine process. The supervisor sends a list of them as one packet."""

from typing import Any

from chiplane.actors.protocol.codec import Message
from chiplane.actors.protocol.machine_commands import TimedCommand
from chiplane.actors.protocol.machine_spec import ProcessMachineSpec


class MappedFile(Message):
    """A file that holds a large sound's data."""

    path: str


class OpenMachine(Message):
    lane_index: int
    format: str
    data: bytes | int | MappedFile  # the sound's data, or the id of a prototype that the process inherited
    spec: ProcessMachineSpec
    snapshot: bytes | None  # the state to resume from, after a crash


class WarmUp(Message):
    """An idle process builds this machine, renders a batch and discards both. That takes a start's page faults."""

    format: str
    data: bytes
    spec: ProcessMachineSpec


class CloseMachine(Message):
    pass


type MachineRequest = OpenMachine | TimedCommand | WarmUp | CloseMachine


class WorkerIdle(Message):
    """The process has no machine, and has released any lane that it had."""

    pid: int
    prototype_ids: list[int]


class OutputStarted(Message):
    """The machine has rendered its first frames."""


class CommandConfirmed(Message):
    """The oldest unconfirmed command takes effect at `frame` of the machine."""

    frame: int


class SnapshotTaken(Message):
    """The snapshot includes every confirmed command."""

    snapshot: bytes


class EventsEmitted(Message):
    events: list[tuple[int, str, list[Any]]]  # each one's frame, name and arguments


type MachineReport = WorkerIdle | OutputStarted | CommandConfirmed | SnapshotTaken | EventsEmitted
