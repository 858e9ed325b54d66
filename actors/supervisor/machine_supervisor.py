"""Assigns a worker process to each machine instance. Restarts it from its last snapshot after a crash or a stall."""

import signal
from collections import deque
from collections.abc import Callable, Iterator

import psutil

from chiplane.actors.protocol.launcher_messages import CreatePrototype, PreloadFormat
from chiplane.actors.protocol.machine_commands import TimedCommand
from chiplane.actors.protocol.machine_messages import (
    CommandConfirmed,
    EventsEmitted,
    MachineReport,
    MappedFile,
    OpenMachine,
    OutputStarted,
    SnapshotTaken,
    WorkerIdle,
)
from chiplane.actors.protocol.machine_spec import HostMachineSpec
from chiplane.actors.supervisor.instances import MachineInstance
from chiplane.actors.supervisor.job import Job
from chiplane.actors.supervisor.placement import Placement, iterate_slices
from chiplane.actors.supervisor.pool import Worker, WorkerPool
from chiplane.actors.supervisor.prototypes import PrototypeRegistry, get_prototype_key
from chiplane.actors.supervisor.shared_sounds import SharedSoundFiles
from chiplane.actors.supervisor.voice_table import VoiceTable
from chiplane.base.ring import OutputRing

HEARTBEAT_TIMEOUT_SECONDS = 0.5  # for a worker that uses no CPU time
BUSY_TIMEOUT_SECONDS = 5.0  # of CPU time without a heartbeat
MAX_CONSECUTIVE_CRASHES = 5
STABLE_SECONDS = 0.5  # of output, after which a crash does not count as consecutive
SEEK_TIMEOUT_SECONDS = 0.5  # after which a machine that is still skipping to its position delays no other


def _describe_exit(exit_code: int | None) -> str:
    if exit_code is not None and exit_code < 0:
        return f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"exited with status {exit_code}"


class MachineSupervisor:
    """The `MachineRunner` of a live system."""

    table: VoiceTable  # assigned after construction, because the table takes this object

    def __init__(
        self,
        output: OutputRing,
        pool: WorkerPool,
        prototypes: PrototypeRegistry,
        shared_sounds: SharedSoundFiles,
        placement: Placement,
        clock: Callable[[], float],
        log: Callable[[str], None],
    ) -> None:
        self._pool, self._prototypes, self._placement, self._clock, self._log = pool, prototypes, placement, clock, log
        self._output, self._shared_sounds = output, shared_sounds
        self.jobs: dict[MachineInstance, Job] = {}
        self._jobs_by_worker: dict[Worker, Job] = {}
        self._start_queue: deque[Job] = deque()
        self._seek_queue: deque[Job] = deque()  # jobs that must skip frames first, which takes CPU time
        self._seeking: set[Job] = set()

    # The MachineRunner interface

    def start_machine(self, instance: MachineInstance, commands: list[TimedCommand]) -> None:
        self._pool.set_up_launchers(PreloadFormat(instance.format))
        job = self.jobs[instance] = Job(instance, deque(commands), get_prototype_key(instance))
        self._prototypes.add_instance(job.prototype_key)
        (self._seek_queue if instance.first_frame else self._start_queue).append(job)

    def send_command(self, instance: MachineInstance, command: TimedCommand) -> None:
        job = self.jobs[instance]
        job.commands.append(command)
        if job.worker:
            self._pool.send_packet(job.worker, instance.lane, [command])

    def stop_machine(self, instance: MachineInstance) -> None:
        job = self.jobs.pop(instance)
        job.is_stopped = True
        self._prototypes.remove_instance(job.prototype_key)
        self._seeking.discard(job)
        self._placement.remove_job(job)
        if instance.lane.error_message:
            self._log(f"{job.name} failed: {instance.lane.error_message}")
        if job.worker:
            self._pool.close_machine(job.worker, instance.lane)
        else:
            self.table.free_lane(instance)

    # Workers' reports and exits

    def handle_report(self, worker: Worker, report: MachineReport) -> None:
        job = self._jobs_by_worker.get(worker)
        if isinstance(report, WorkerIdle):
            worker.prototype_ids = frozenset(report.prototype_ids)
            if job and job.is_stopped:
                self.table.free_lane(self._jobs_by_worker.pop(worker).instance)
            if not job or job.is_stopped:
                self._pool.mark_idle(worker, report.pid)
        elif job:
            self._handle_job_report(job, report)

    def _handle_job_report(self, job: Job, report: MachineReport) -> None:
        match report:
            case OutputStarted():
                job.output_started_at = self._clock()
                self._seeking.discard(job)
                prototype_id = self._prototypes.register_if_common(job.prototype_key, job.instance)
                if prototype_id is not None:
                    self._pool.set_up_launchers(CreatePrototype(prototype_id))
            case CommandConfirmed(frame):
                command = job.commands[job.confirmed_count]
                if command.is_scheduled and frame > command.frame:
                    self._output.count_late_machine_command()
                command.frame, command.is_confirmed, command.is_scheduled = frame, True, False
                job.confirmed_count += 1
            case SnapshotTaken(snapshot):
                job.snapshot = snapshot
                for _ in range(job.confirmed_count):
                    job.commands.popleft()
                job.confirmed_count = 0
            case EventsEmitted(events):
                self.table.forward_events(
                    job.instance, (each for each in events if each[0] > job.repeated_events_until)
                )
                job.last_event_frame = max(job.last_event_frame, events[-1][0])

    def fail_worker(self, worker: Worker, error_message: str) -> None:
        """Ends the worker's voice with an error."""
        if job := self._jobs_by_worker.get(worker):
            job.instance.lane.close(0, error_message)

    def handle_exit(self, worker: Worker, exit_code: int | None) -> None:
        job = self._jobs_by_worker.pop(worker, None)
        if job is None:
            return
        if job.is_stopped:
            self.table.free_lane(job.instance)
            return
        was_stable = job.output_started_at is not None and self._clock() - job.output_started_at >= STABLE_SECONDS
        job.consecutive_crash_count = 1 if was_stable else job.consecutive_crash_count + 1
        job.worker, job.output_started_at, job.repeated_events_until = None, None, job.last_event_frame
        self._seeking.discard(job)
        cause = job.kill_reason or _describe_exit(exit_code)
        self._log(f"{job.name}: process {worker.pid} {cause}")
        if job.consecutive_crash_count >= MAX_CONSECUTIVE_CRASHES:
            job.instance.lane.close(
                0, f"not restarted after {MAX_CONSECUTIVE_CRASHES} consecutive crashes; its last process {cause}"
            )
        else:
            job.restart_count += 1
            self._start_queue.appendleft(job)

    # The supervisor's periodic work

    def count_starting_machines(self) -> int:
        return sum(job.output_started_at is None and job.parked_at is None for job in self.jobs.values())

    @property
    def has_queued_jobs(self) -> bool:
        return bool(self._start_queue or self._seek_queue)

    def dispatch_jobs(self) -> None:
        """Assigns queued jobs to idle workers, and starts more workers."""
        max_starting = self._placement.get_max_concurrent_starts()
        while self._start_queue and self._dispatch_first_job(self._start_queue):
            pass
        while self._seek_queue and len(self._seeking) < max_starting:
            job = self._seek_queue[0]
            if not self._dispatch_first_job(self._seek_queue):
                break
            if job.worker:
                self._seeking.add(job)
        self._pool.start_workers(len(self._start_queue) + min(max_starting, len(self._seek_queue)), max_starting)

    def _dispatch_first_job(self, queue: deque[Job]) -> bool:
        """Returns False, and leaves the job queued, if it needs a worker and none is idle."""
        job = queue[0]
        if not job.is_stopped and self._placement.admit_job(job):
            worker = self._pool.acquire_worker()
            if worker is None:
                return False
            self._open_machine(job, worker)
        queue.popleft()
        return True

    def _open_machine(self, job: Job, worker: Worker) -> None:
        instance = job.instance
        assert not isinstance(instance.spec, HostMachineSpec)
        job.worker, self._jobs_by_worker[worker] = worker, job
        job.opened_at = job.heartbeat_at = self._clock()
        job.confirmed_count = job.rendered_frames = instance.lane.sent_packet_count = 0
        job.kill_reason = job.cpu_seconds_at_stall = job.core = None
        instance.lane.output_frames = self._output.buffer_frames
        prototype_id = self._prototypes.ids.get(job.prototype_key, -1)
        data: bytes | int | MappedFile = instance.data
        if prototype_id in worker.prototype_ids:
            data = prototype_id
        elif path := self._shared_sounds.get_path(instance):
            data = MappedFile(str(path))
        request = OpenMachine(instance.lane_index, instance.format, data, instance.spec, job.snapshot)
        self._pool.send_packet(worker, instance.lane, [request, *job.commands])
        self._log(f"{job.name} {'restarted' if job.restart_count else 'started'} as process {worker.pid}")

    def check_machines(self) -> Iterator[None]:
        """Kills stalled workers, and lets the placement park or resume machines. It yields after each slice of work."""
        self._seeking = {job for job in self._seeking if self._clock() - job.opened_at < SEEK_TIMEOUT_SECONDS}
        for jobs in iterate_slices(self.jobs.values()):
            for job in jobs:
                self._check_heartbeat(job)
            yield
        yield from self._placement.rebalance(self.jobs.values(), self._seek_queue.append)

    def _check_heartbeat(self, job: Job) -> None:
        lane, now = job.instance.lane, self._clock()
        if (heartbeat := lane.heartbeat) != job.heartbeat:
            job.heartbeat, job.heartbeat_at, job.cpu_seconds_at_stall = heartbeat, now, None
        elif job.worker and not job.kill_reason and now - job.heartbeat_at > HEARTBEAT_TIMEOUT_SECONDS:
            if not lane.error_message and self._is_stalled(job, job.worker.pid):
                job.kill_reason = "missed its heartbeat"
                self._pool.kill_worker(job.worker)

    def _is_stalled(self, job: Job, pid: int) -> bool:
        """A worker that only lacks CPU time is not stalled: a replacement would add to the load."""
        try:
            process = psutil.Process(pid)
            cpu_seconds, is_runnable = sum(process.cpu_times()[:2]), process.status() in ("running", "disk-sleep")
        except psutil.Error:
            return False  # its launcher is about to report the exit
        is_first_check, previous = job.cpu_seconds_at_stall is None, job.cpu_seconds_at_stall or cpu_seconds
        job.cpu_seconds_at_stall = previous
        is_blocked = not is_runnable and not is_first_check and cpu_seconds == previous
        return is_blocked or cpu_seconds - previous > BUSY_TIMEOUT_SECONDS
