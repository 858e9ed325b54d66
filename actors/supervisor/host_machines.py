"""Forwards the voice table's calls to the host, for machines that run in the game's process."""

from collections.abc import Callable

from chiplane.actors.protocol.machine_commands import TimedCommand
from chiplane.actors.protocol.notifications import (
    CommandHostMachine,
    HostMachineRequest,
    StartHostMachine,
    StopHostMachine,
)
from chiplane.actors.supervisor.instances import MachineInstance


class HostMachineProxy:
    """A `MachineRunner`. Its counterpart in the host is `HostMachineThreads`."""

    def __init__(self, send_message: Callable[[HostMachineRequest], None]) -> None:
        self._send_message = send_message

    def start_machine(self, instance: MachineInstance, commands: list[TimedCommand]) -> None:
        self._send_message(StartHostMachine(instance.lane_index, instance.voice.id, commands))

    def send_command(self, instance: MachineInstance, command: TimedCommand) -> None:
        self._send_message(CommandHostMachine(instance.lane_index, command))

    def stop_machine(self, instance: MachineInstance) -> None:
        self._send_message(StopHostMachine(instance.lane_index))
