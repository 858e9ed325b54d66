"""The process that the host sends its commands to. It starts and replaces the other actors, and exits with the host."""

__lazy_modules__ = ["traceback"]

import math
import os
import signal
import socket
import time
import traceback
from collections import deque
from collections.abc import Iterator
from typing import Any

import zmq
from msgspec.msgpack import Decoder

from chiplane.actors.platforms import capacity, platform, runtime_directory
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import MalformedMessageError, decode_message, encode_message
from chiplane.actors.protocol.commands import (
    NO_VOICE,
    Command,
    CountStartingMachines,
    EnableLog,
    GetJournal,
    GetStatus,
    HostMessage,
    LoadSoundFile,
    PrepareFormat,
    Quit,
    VoiceCommand,
)
from chiplane.actors.protocol.launcher_messages import PreloadFormat
from chiplane.actors.protocol.machine_messages import MachineReport
from chiplane.actors.protocol.machine_spec import describe_error
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.notifications import (
    CountReply,
    JournalReply,
    LogLine,
    SinkChanged,
    StatusReply,
    SupervisorMessage,
    SupervisorStarted,
    SupervisorStatus,
)
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.host_machines import HostMachineProxy
from chiplane.actors.supervisor.machine_supervisor import MachineSupervisor
from chiplane.actors.supervisor.mixer_supervisor import MixerSupervisor
from chiplane.actors.supervisor.placement import Placement
from chiplane.actors.supervisor.pool import WorkerPool
from chiplane.actors.supervisor.prototypes import PrototypeRegistry
from chiplane.actors.supervisor.shared_sounds import SharedSoundFiles
from chiplane.actors.supervisor.voice_table import VoiceTable

CHECK_INTERVAL_SECONDS, IDLE_CHECK_INTERVAL_SECONDS = 0.2, 1.0
SEND_AHEAD_SECONDS = 0.1  # a scheduled command is sent this long before a machine could reach its frame
BATCH_SIZE = 256  # messages from the host, before the actors are served
REPORT_BATCH_SIZE = 32  # messages from the actors, before the host is served
MAX_KILLS_PER_CHECK = 40  # each exit takes a millisecond of CPU time

_host_decoder = Decoder(list[HostMessage])
_actor_decoder: Decoder[MachineReport | SinkChanged] = Decoder(MachineReport | SinkChanged)


class RunningClock:
    """Counts seconds but omits long gaps, so that no process appears stalled after all of them were suspended."""

    def __init__(self) -> None:
        self._seconds, self._updated_at = 0.0, time.monotonic()

    def __call__(self) -> float:
        return self._seconds

    def advance(self, timeout_seconds: float) -> None:
        now = time.monotonic()
        self._seconds += min(now - self._updated_at, max(timeout_seconds, CHECK_INTERVAL_SECONDS) + 0.1)
        self._updated_at = now


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._clock = settings, RunningClock()
        self._memory = memory = SharedMemory(
            settings, platform.map_memory(settings.memory_handle, 0, settings.memory_bytes)
        )
        context: sockets.Context = zmq.Context()
        self._command_socket = sockets.open_socket(context, zmq.PULL)
        self._notification_socket = sockets.open_socket(context, zmq.PUSH)
        self._actor_socket = sockets.open_socket(context, zmq.ROUTER)
        self._command_socket.bind(settings.get_address("commands"))
        self._notification_socket.connect(settings.get_address("notifications"))
        self._actor_socket.bind(settings.get_address("actors"))
        self._wakeup_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._wakeup_socket.bind(settings.wakeup_socket_path)

        self._inbox: deque[HostMessage] = deque()
        max_machines, limiting_resource = capacity.get_machine_limit()
        self._outbox: list[SupervisorMessage] = [SupervisorStarted(max_machines, limiting_resource)]
        self._shared_sounds = SharedSoundFiles(settings)
        self._mixer_supervisor = MixerSupervisor(settings, memory.output, self._clock)
        self._pool = WorkerPool(settings, self._actor_socket, self._clock, max_machines)
        self._placement = Placement(settings, memory.output, self._clock, self._log)
        self._machines = MachineSupervisor(
            memory.output,
            self._pool,
            PrototypeRegistry(settings),
            self._shared_sounds,
            self._placement,
            self._clock,
            self._log,
        )
        host_machines = HostMachineProxy(self._outbox.append)
        self._table = VoiceTable(memory, self._machines, host_machines, self._outbox.append, settings.keeps_journal)
        self._machines.table = self._table
        self._is_logging, self._is_running = False, True
        self._rejected_count = 0
        self._host_exit_descriptor = platform.watch_process(settings.host_pid)

    def run(self) -> None:
        settings, mixer = self._settings, self._memory.mixer
        send_ahead_frames = settings.latency_frames + settings.step_frames + round(SEND_AHEAD_SECONDS * settings.rate)
        checked_at = 0.0
        periodic_work: Iterator[None] | None = None
        while self._is_running and os.getppid() == settings.host_pid:
            is_active = self._table.has_voices or self._pool.needs_checks
            next_check_at = checked_at + (CHECK_INTERVAL_SECONDS if is_active else IDLE_CHECK_INTERVAL_SECONDS)
            timeout = next_check_at - self._clock()
            if periodic_work:
                timeout = 0.0
            elif self._inbox or self._machines.has_queued_jobs:
                timeout = settings.mix_period_seconds
            elif (due_frame := self._table.next_scheduled_frame) is not None:
                seconds_until_due = (due_frame - send_ahead_frames - mixer.frame) / settings.rate
                timeout = min(timeout, max(settings.mix_period_seconds, seconds_until_due))
            ready = self._poll(timeout)
            self._clock.advance(timeout)
            if self._host_exit_descriptor in ready:
                break
            self._serve_actors(ready)
            self._table.handle_mixer_events()
            self._serve_host()
            self._table.send_scheduled_commands(mixer.frame + send_ahead_frames)
            self._machines.dispatch_jobs()
            if not periodic_work and self._clock() >= next_check_at:
                checked_at, periodic_work = self._clock(), self._run_checks()
            if periodic_work and next(periodic_work, StopIteration):
                periodic_work = None
                self._machines.dispatch_jobs()
            if self._outbox:
                self._notification_socket.send(encode_message(self._outbox))
                self._outbox.clear()

    def _run_checks(self) -> Iterator[None]:
        """The periodic work. It yields after each slice, so that no command waits for all of it."""
        self._check_mixer()
        yield from self._machines.check_machines()
        self._pool.kill_expired_workers(MAX_KILLS_PER_CHECK)
        self._pool.check_launchers()
        if not self._machines.has_queued_jobs:
            self._pool.warm_up_idle_workers()

    def request_exit(self, *_: object) -> None:
        self._is_running = False

    def close(self) -> None:
        self._mixer_supervisor.close(self._actor_socket)
        self._pool.close()

    def _log(self, text: str) -> None:
        if self._is_logging:
            self._outbox.append(LogLine(text))

    def _poll(self, timeout_seconds: float) -> set[object]:
        """Returns the sockets and descriptors that are readable."""
        sources: list[Any] = [self._actor_socket, self._wakeup_socket.fileno()]
        sources += [launcher.descriptor for launcher in self._pool.launchers]
        sources += {self._host_exit_descriptor, self._mixer_supervisor.exit_descriptor} - {None}
        sources += [] if self._inbox else [self._command_socket]
        timeout_ms = max(0, math.ceil(1000 * timeout_seconds))
        return {source for source, _ in zmq.zmq_poll([(source, sockets.READABLE) for source in sources], timeout_ms)}

    # The host

    def _serve_host(self) -> None:
        """Handles only as many commands as the mixer's queue can take. The rest eventually block the host's calls."""
        mixer = self._memory.mixer
        for _ in range(BATCH_SIZE):
            if not self._inbox:
                if not sockets.has_message(self._command_socket):
                    break
                try:
                    self._inbox.extend(decode_message(_host_decoder, self._command_socket.recv()))
                except MalformedMessageError:
                    self._rejected_count += 1
            if mixer.free_command_count < min(len(self._inbox), BATCH_SIZE):
                break
            while self._inbox and mixer.free_command_count:
                self._handle_host_message(self._inbox.popleft())
            self._request_pages()
            mixer.commit()

    def _request_pages(self) -> None:
        if self._mixer_supervisor.has_reported and (request := self._memory.page_ranges.take_request()):
            self._mixer_supervisor.send_message(self._actor_socket, request)

    def _handle_host_message(self, message: HostMessage) -> None:
        match message:
            case GetJournal(query_id):
                self._outbox.append(JournalReply(query_id, self._table.get_journal()))
            case GetStatus(query_id):
                self._outbox.append(StatusReply(query_id, self._get_status()))
            case CountStartingMachines(query_id):
                self._outbox.append(CountReply(query_id, self._machines.count_starting_machines()))
            case LoadSoundFile():
                self._handle_command(self._shared_sounds.map_sound(message))
            case PrepareFormat(format, has_effects, warm_up):
                self._pool.set_up_launchers(PreloadFormat(format))
                if has_effects:
                    self._pool.prepare_for_bursts()
                if warm_up:
                    self._pool.add_warm_up(warm_up)
            case EnableLog():
                self._is_logging = True
            case Quit():
                self.request_exit()
            case _:
                self._handle_command(message)

    def _handle_command(self, command: Command) -> None:
        """A failure ends the command's voice with that error, or is printed if it has none. Other voices continue."""
        try:
            self._table.handle_command(command)
        except Exception as error:
            if isinstance(command, VoiceCommand) and command.voice_id != NO_VOICE:
                self._table.fail_voice(command.voice_id, f"{type(command).__name__} failed: {describe_error(error)}")
            else:
                traceback.print_exception(error)

    def _get_status(self) -> SupervisorStatus:
        return SupervisorStatus(
            machines=[job.get_status() for job in self._machines.jobs.values()],
            directory=self._settings.directory,
            peak=self._memory.mixer.take_peak(),
            supervisor_pid=os.getpid(),
            mixer_pid=self._mixer_supervisor.process.pid,
            mixer_restarts=self._mixer_supervisor.restart_count,
            mixer_cost=round(self._placement.mixer_cost, 4),
            machine_cost=round(self._placement.machine_cost, 4),
            machine_budget=round(self._placement.budget, 4),
            rejected_messages=self._rejected_count,
        )

    # The other actors

    def _serve_actors(self, ready: set[object]) -> None:
        if self._mixer_supervisor.exit_descriptor in ready:
            self._check_mixer()
        if self._wakeup_socket.fileno() in ready:
            self._wakeup_socket.recv(1)
        for _ in range(REPORT_BATCH_SIZE if self._actor_socket in ready else 0):
            if not sockets.has_message(self._actor_socket):
                break
            identity, *parts = self._actor_socket.recv_multipart()
            try:
                actor_id, report = int(identity), decode_message(_actor_decoder, b"".join(parts))
            except ValueError, MalformedMessageError:
                self._rejected_count += 1
            else:
                self._handle_report(actor_id, report)
        for launcher in [each for each in self._pool.launchers if each.descriptor in ready]:
            for worker, exit_code in self._pool.receive_exits(launcher):
                self._machines.handle_exit(worker, exit_code)

    def _handle_report(self, actor_id: int, report: MachineReport | SinkChanged) -> None:
        """It ignores the last reports of a process that has exited."""
        if isinstance(report, SinkChanged):
            if actor_id == self._mixer_supervisor.actor_id:
                if not self._mixer_supervisor.has_reported:
                    self._mixer_supervisor.has_reported = True
                    self._memory.page_ranges.renew_ranges()
                    self._request_pages()
                self._outbox.append(report)
        elif worker := self._pool.workers.get(actor_id):
            try:
                self._machines.handle_report(worker, report)
            except Exception as error:
                self._machines.fail_worker(worker, f"{type(report).__name__} failed: {describe_error(error)}")

    def _check_mixer(self) -> None:
        if self._mixer_supervisor.restart_if_failed():
            self._log("the mixer exited or stalled, and was replaced")


def main(settings: Settings, lock_descriptor: int) -> None:
    """`lock_descriptor` is inherited, and keeps the runtime directory locked for as long as this process runs."""
    capacity.raise_descriptor_limit()
    if settings.cores:
        capacity.set_affinity(os.getpid(), settings.cores)
    try:
        supervisor = Supervisor(settings)
        signal.signal(signal.SIGTERM, supervisor.request_exit)
        supervisor.run()
        supervisor.close()
    finally:
        runtime_directory.remove_directory(settings.directory)
