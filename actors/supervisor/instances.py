"""The voice table's records, and the interface through which it runs machines."""

from typing import Protocol

from msgspec import Struct, field

from chiplane.actors.protocol.machine_commands import SetStreamRate, TimedCommand
from chiplane.actors.protocol.machine_spec import MachineSpec
from chiplane.actors.supervisor.stream_follower import StreamFollower
from chiplane.base.ring import Lane


class VoiceRecord(Struct):
    id: int
    slot: int
    sound_id: int
    play_count: int
    spec: MachineSpec | None  # None for a clip
    group_index: int = 0
    start_local_frame: int | None = None  # in its group's local time; None if it starts as soon as it is ready
    instances: list[MachineInstance] = field(default_factory=list)
    error_message: str | None = None
    idle_setting_count: int = 0  # of the settings that it has received since its machine last ran
    stream_rate: SetStreamRate | None = None  # the command that a stream's first instance starts with


class MachineInstance(Struct, eq=False):
    """One machine on one lane. A voice gets a new instance at each seek, while the old one plays until it is ready."""

    voice: VoiceRecord
    spec: MachineSpec
    format: str
    data: bytes
    first_frame: int  # the first of the machine's frames that is played
    lane_index: int
    lane: Lane
    start_local_frame: int | None = None  # at which `first_frame` plays, as in `VoiceRecord`
    history: list[TimedCommand] = field(default_factory=list)  # kept only for the journal
    follower: StreamFollower | None = None  # of a stream that can seek


class MachineRunner(Protocol):
    """Runs machine instances: in worker processes, in the host's threads, or offline."""

    def start_machine(self, instance: MachineInstance, commands: list[TimedCommand]) -> None:
        """Builds the machine and queues `commands` before it renders."""

    def send_command(self, instance: MachineInstance, command: TimedCommand) -> None:
        """Queues a command, and confirms it with the frame at which it takes effect."""

    def stop_machine(self, instance: MachineInstance) -> None:
        """Stops the machine, and calls `VoiceTable.free_lane` once it can no longer write to its lane."""
