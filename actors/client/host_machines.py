"""Runs the machines of the game's own sources, each on a thread of the host that writes to the machine's lane."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

from chiplane.actors.machine.render_loop import RenderLoop
from chiplane.actors.protocol.machine_commands import TimedCommand
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.notifications import (
    CommandHostMachine,
    HostMachineRequest,
    MachineEvent,
    StartHostMachine,
    StopHostMachine,
)
from chiplane.actors.protocol.settings import Settings
from chiplane.drivers.machine import Machine

type CommandQueue = SimpleQueue[TimedCommand | None]  # None stops the thread


class HostMachineThreads:
    """The counterpart of the supervisor's `HostMachineProxy`. A thread calls `return_lane` when it stops."""

    def __init__(
        self,
        settings: Settings,
        memory: SharedMemory,
        notify: Callable[[MachineEvent], None],
        return_lane: Callable[[int], None],
    ) -> None:
        self._settings, self._memory, self._notify, self._return_lane = settings, memory, notify, return_lane
        self.attached: dict[int, Machine] = {}  # by voice id, until each one starts
        self._queues: dict[int, CommandQueue] = {}  # by lane index
        self.late_command_count = 0

    def handle_request(self, request: HostMachineRequest) -> None:
        match request:
            case StartHostMachine(lane_index, voice_id, commands) if machine := self.attached.pop(voice_id, None):
                for command in commands:
                    command.queue_on(machine)
                queue = self._queues[lane_index] = SimpleQueue()
                arguments = (machine, voice_id, lane_index, queue)
                threading.Thread(target=self._run_machine, args=arguments, name="chiplane-lane", daemon=True).start()
            case CommandHostMachine(lane_index, command) if lane_index in self._queues:
                self._queues[lane_index].put(command)
            case StopHostMachine(lane_index) if lane_index in self._queues:
                self._queues.pop(lane_index).put(None)

    def stop_all(self) -> None:
        while self._queues:
            self._queues.popitem()[1].put(None)

    def _run_machine(self, machine: Machine, voice_id: int, lane_index: int, queue: CommandQueue) -> None:
        settings, timeout_seconds = self._settings, 0.0
        lane = self._memory.get_lane(lane_index)
        lane.output_frames = self._memory.output.buffer_frames
        loop = RenderLoop(machine, lane, settings.latency_frames, settings.step_frames, settings.mix_period_seconds)
        while True:
            try:
                command = queue.get(timeout=timeout_seconds)
            except Empty:
                timeout_seconds = loop.run_once() * 1e-9
                for frame, name, *args in loop.take_events():
                    self._notify(MachineEvent(voice_id, lane_index, frame, name, args))
                continue
            if command is None:
                self._return_lane(lane_index)
                return
            self.late_command_count += command.queue_on(machine) > command.frame and command.is_scheduled
            timeout_seconds = 0.0
