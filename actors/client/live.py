"""The backend of a live system. It creates the shared memory, starts the supervisor and connects the sink."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec

from chiplane.actors.client.backend import Backend
from chiplane.actors.client.connection import SupervisorConnection
from chiplane.actors.client.host_machines import HostMachineThreads
from chiplane.actors.client.resource_errors import check_free_descriptors, translate_resource_errors
from chiplane.actors.platforms import platform, runtime_directory
from chiplane.actors.protocol.commands import (
    NOW,
    Command,
    CountStartingMachines,
    EnableLog,
    GetJournal,
    GetStatus,
    LoadSound,
    LoadSoundFile,
    PrepareFormat,
    ReturnLane,
)
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.notifications import (
    CommandHostMachine,
    CountReply,
    HostMachineRequest,
    JournalReply,
    Notification,
    SinkChanged,
    StartHostMachine,
    StatusReply,
    StopHostMachine,
    SupervisorLost,
)
from chiplane.actors.protocol.recording_errors import ErrorReceiver
from chiplane.actors.protocol.settings import Settings
from chiplane.base.errors import ChiplaneError, FileError
from chiplane.drivers.machine import Machine
from chiplane.sinks.output_reader import OutputReader
from chiplane.sinks.sink import Sink
from chiplane.sinks.spec import WavSinkSpec
from chiplane.sinks.wav import RecordingLock

MIN_SOUND_FILE_BYTES = 1 << 20
TRANSIT_SECONDS = 0.002  # allowed for a command to reach the mixer or a machine


class LiveBackend(Backend):
    """Either `settings.sink` describes a sink for the mixer process, or `host_sink` is one that runs in this process.

    `notify` is called on the backend's threads. The clock stays at frame 0 until `run_clock`.
    """

    is_live = True

    def __init__(
        self,
        settings: Settings,
        host_sink: Sink | None,
        is_logging: bool,
        lock: threading.RLock,
        notify: Callable[[Notification], None],
    ) -> None:
        self._notify, self._playback_frame = notify, 0
        self._sink_problem: str | None = None
        self._recording: RecordingLock | None = None
        with ExitStack() as resources:
            if isinstance(settings.sink, WavSinkSpec):
                self._recording = RecordingLock(Path(os.fsdecode(settings.sink.path)), settings.rate)
                resources.callback(self._recording.release)
            with translate_resource_errors(settings):
                self._start_supervisor(settings, lock, resources)
            self._connection.wait_until_started()
            self.machine_limit = self._connection.machine_limit
            self._raise_recording_error()
            if host_sink is not None:
                self._start_host_sink(host_sink, resources)
            if is_logging:
                self._connection.send_messages([EnableLog()])
            self._resources = resources.pop_all()

    def _start_supervisor(self, settings: Settings, lock: threading.RLock, resources: ExitStack) -> None:
        check_free_descriptors()
        runtime_directory.remove_stale_directories()
        directory = runtime_directory.create_directory()
        lock_descriptor = runtime_directory.lock_directory(directory)
        resources.callback(os.close, lock_descriptor)
        resources.callback(runtime_directory.remove_directory, directory)
        handle = platform.create_memory(settings.memory_bytes, directory)
        try:
            self.settings = msgspec.structs.replace(
                settings, directory=directory, memory_handle=handle, host_pid=os.getpid()
            )
            self.memory = SharedMemory(self.settings, platform.map_memory(handle, 0, settings.memory_bytes))
            self.memory.mixer.initialize(settings.rate, settings.keeps_journal)
            self.memory.mixer.stop_frame = 0
            if self._recording:
                resources.callback(self._collect_recording_error, ErrorReceiver(directory))
            self._host_machines = HostMachineThreads(self.settings, self.memory, self._notify, self._return_lane)
            resources.callback(self._host_machines.stop_all)
            self._connection = SupervisorConnection(self.settings, lock_descriptor, lock, self._handle_message)
            resources.callback(self._connection.close)
        finally:
            platform.close_memory(handle)

    def _start_host_sink(self, sink: Sink, resources: ExitStack) -> None:
        reader = OutputReader(self.memory.output)
        sink.start(self.settings.rate, 2, reader)
        resources.callback(sink.stop)
        resources.callback(setattr, reader, "is_open", False)

    @property
    def sink_problem(self) -> str | None:
        return self._sink_problem

    @property
    def late_command_count(self) -> int:
        return self.memory.output.late_command_count + self._host_machines.late_command_count

    @property
    def playback_frame(self) -> int:
        # A correction of the device's delay must not move it backwards.
        self._playback_frame = max(self._playback_frame, self.memory.output.get_playback_frame(self.settings.rate))
        return self._playback_frame

    def get_min_lead_frames(self, lane_index: int | None) -> int:
        settings = self.settings
        transit_frames = round((TRANSIT_SECONDS + settings.mix_period_seconds) * settings.rate)
        if lane_index is None:
            return transit_frames
        lead_frames = self.memory.get_lane(lane_index).lead_frames if lane_index >= 0 else 0
        return transit_frames + (lead_frames or settings.latency_frames)

    @property
    def is_broken(self) -> bool:
        return self._connection.is_lost

    def submit(self, commands: Sequence[Command]) -> None:
        if commands and isinstance(first := commands[0], LoadSound) and self._write_sound_file(first):
            self._connection.send_messages([LoadSoundFile(first.sound_id, first.format), *commands[1:]])
        else:
            self._connection.send_messages(commands)

    def _write_sound_file(self, command: LoadSound) -> bool:
        """Returns False if the data must travel in the message, which the supervisor then copies while cues wait."""
        path = self.settings.get_sound_path(command.sound_id)
        if len(command.data) < MIN_SOUND_FILE_BYTES or path.exists():
            return False
        try:
            path.write_bytes(command.data)
        except OSError:
            path.unlink(missing_ok=True)
            return False
        return True

    def prepare_format(self, message: PrepareFormat) -> None:
        self._connection.send_messages([message])

    def attach_host_machine(self, voice_id: int, machine: Machine) -> None:
        self._host_machines.attached[voice_id] = machine

    def get_journal(self) -> list[Command]:
        return self._connection.send_query(GetJournal, JournalReply).commands

    def get_status(self) -> dict[str, Any]:
        status = self._connection.send_query(GetStatus, StatusReply).status
        status.rejected_messages += self._connection.rejected_count
        return msgspec.to_builtins(status)

    def count_starting_machines(self) -> int:
        return self._connection.send_query(CountStartingMachines, CountReply).starting_count

    def run_clock(self, stop_frame: int) -> None:
        """The first call truncates a recording's file."""
        if self._recording:
            self._recording.begin()
        self.memory.mixer.stop_frame = stop_frame

    def close(self) -> None:
        """Raises FileError, after everything is closed, if a write to the recording failed."""
        with self._resources:
            self._drain_output()
        self._raise_recording_error()

    def _drain_output(self) -> None:
        """Stops the clock, and gives the sink a short time to take the frames that have been mixed."""
        mixer, output = self.memory.mixer, self.memory.output
        mixer.stop_frame = mixer.frame
        deadline = time.monotonic() + 3 * self.settings.latency_frames / self.settings.rate + 0.1
        while output.read_index < mixer.frame and time.monotonic() < deadline and not self.is_broken:
            time.sleep(self.settings.mix_period_seconds)

    def _collect_recording_error(self, receiver: ErrorReceiver) -> None:
        self._sink_problem = receiver.close() or self._sink_problem

    def _raise_recording_error(self) -> None:
        if self._recording and self._sink_problem:
            raise FileError(self._sink_problem)

    def _return_lane(self, lane_index: int) -> None:
        with suppress(ChiplaneError):  # the system has closed
            self.submit([ReturnLane(NOW, lane_index)])

    def _handle_message(self, message: Notification | HostMachineRequest) -> None:
        if isinstance(message, StartHostMachine | CommandHostMachine | StopHostMachine):
            self._host_machines.handle_request(message)
            return
        if isinstance(message, SupervisorLost):
            self._host_machines.stop_all()
        # A recording's error is permanent: after a mixer restart the file still lacks frames.
        elif isinstance(message, SinkChanged) and not (self._recording and self._sink_problem):
            self._sink_problem = message.problem
        self._notify(message)
