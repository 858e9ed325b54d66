"""The worker processes. They start through launchers, stay idle between voices, and are killed when in surplus."""

import math
import signal
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter

import psutil

from chiplane.actors.platforms.capacity import get_allowed_cores
from chiplane.actors.platforms.spawning import ACTOR_FLAG
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import encode_message
from chiplane.actors.protocol.launcher_messages import CreatePrototype, KillWorker, PreloadFormat, StartWorker
from chiplane.actors.protocol.machine_messages import CloseMachine, MachineRequest, WarmUp
from chiplane.actors.protocol.machine_spec import ConsoleMachineSpec
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.launcher_process import LauncherProcess
from chiplane.base.ring import Lane

MIN_IDLE_WORKERS = 4  # so that a new voice does not wait for a process to start
# A system with chip effects keeps this many workers, busy or idle, so that a burst of effects waits for no fork. They
# start one at a time, and only after a delay, so that they do not compete with the program's own start.
BURST_WORKERS, BURST_DELAY_SECONDS = 56, 1.0
# Each launcher's session gets the CPU share of one program. With two per core, many machines get two thirds of a core
# that another program also wants, and the mixer still gets its third.
LAUNCHERS_PER_CORE, MACHINES_PER_LAUNCHER = 2, 100
SURPLUS_TIMEOUT_SECONDS = 1.5  # for an idle worker beyond MIN_IDLE_WORKERS
START_TIMEOUT_SECONDS = 10.0
CLOSE_TIMEOUT_SECONDS = 2.0
MAX_WARM_UPS_PER_CHECK = 16
START_RETRY_SECONDS = 0.5  # after a worker has exited before it reported


@dataclass(eq=False, slots=True)
class Worker:
    id: int
    launcher: LauncherProcess
    deadline: float | None = None  # it is killed at this time
    pid: int = 0  # 0 until it first reports
    prototype_ids: Collection[int] = ()
    warm_formats: set[str] = field(default_factory=set)


def _kill_orphan(pid: int) -> None:
    """Needed where a child does not die with its parent. It ignores a pid that another program has since been given."""
    with suppress(psutil.Error):
        if pid and ACTOR_FLAG in (process := psutil.Process(pid)).cmdline():
            process.kill()


class WorkerPool:
    def __init__(
        self, settings: Settings, socket: sockets.Socket, clock: Callable[[], float], max_machines: int
    ) -> None:
        self._settings, self._socket, self._clock = settings, socket, clock
        self.launchers: list[LauncherProcess] = []
        self.workers: dict[int, Worker] = {}
        self._max_launchers = LAUNCHERS_PER_CORE * len(get_allowed_cores())
        self._setup_requests: list[PreloadFormat | CreatePrototype] = [*map(PreloadFormat, settings.formats)]
        self._worker_ids = count(1)
        self._idle: list[Worker] = []
        self._starting: set[Worker] = set()
        self._killed: set[Worker] = set()
        self._with_deadline: set[Worker] = set()
        self._outdated: set[Worker] = set()  # they were forked before a format was preloaded
        self._next_start_at, self._burst_start_at = 0.0, math.inf
        self._warm_ups: dict[str, WarmUp] = {}  # by format
        self._has_cold_workers = False
        self._burst_count = min(BURST_WORKERS, max_machines)
        self._add_launcher()

    @property
    def needs_checks(self) -> bool:
        """Whether there may be workers to start, to warm up or to kill."""
        return self._has_cold_workers or len(self.workers) != max(MIN_IDLE_WORKERS, self._min_count)

    @property
    def _min_count(self) -> int:
        return self._burst_count if self._clock() >= self._burst_start_at else 0

    @property
    def _current_count(self) -> int:
        return len(self.workers) - len(self._outdated) - len(self._killed)

    def prepare_for_bursts(self) -> None:
        self._burst_start_at = min(self._burst_start_at, self._clock() + BURST_DELAY_SECONDS)

    def add_warm_up(self, request: WarmUp) -> None:
        self._warm_ups[request.format], self._has_cold_workers = request, True

    def warm_up_idle_workers(self) -> None:
        """Every idle worker gets the warm-ups of chip effects. The next few to be used also get those of streams."""
        self._has_cold_workers, sent_count = False, 0
        for index, worker in enumerate(reversed(self._idle[-BURST_WORKERS:])):
            for format, request in self._warm_ups.items():
                is_needed = index < MIN_IDLE_WORKERS or isinstance(request.spec, ConsoleMachineSpec)
                if is_needed and format not in worker.warm_formats and worker not in self._outdated:
                    if sent_count == MAX_WARM_UPS_PER_CHECK:
                        self._has_cold_workers = True
                        return
                    worker.warm_formats.add(format)
                    self._socket.send_multipart([b"%d" % worker.id, encode_message([request])])
                    sent_count += 1

    def _add_launcher(self) -> None:
        launcher = LauncherProcess(self._settings)
        self.launchers.append(launcher)
        for request in self._setup_requests:
            launcher.connection.send_message(request)

    def set_up_launchers(self, request: PreloadFormat | CreatePrototype) -> None:
        """Sends `request` once to every current and future launcher. After a new format, workers are replaced."""
        if request not in self._setup_requests:
            self._setup_requests.append(request)
            if isinstance(request, PreloadFormat):
                self._outdated = set(self.workers.values()) - self._killed
            for launcher in self.launchers:
                launcher.connection.send_message(request)

    def receive_exits(self, launcher: LauncherProcess) -> list[tuple[Worker, int | None]]:
        """Removes and returns the workers that have exited, with their exit codes: all, if the launcher has died."""
        try:
            exits = [(self.workers[each.worker_id], each.exit_code) for each in launcher.receive_exits()]
        except EOFError:
            exits = [(worker, -signal.SIGKILL) for worker in self.workers.values() if worker.launcher is launcher]
            launcher.request_exit()
            launcher.wait_for_exit()
            for worker, _ in exits:
                _kill_orphan(worker.pid)
            self.launchers.remove(launcher)
            self._add_launcher()
        for worker, _ in exits:
            if worker in self._starting:
                self._next_start_at = self._clock() + START_RETRY_SECONDS
            self._untrack(worker)
            self._killed.discard(worker)
            del self.workers[worker.id]
        launcher.worker_count -= len(exits)
        return exits

    def check_launchers(self) -> None:
        """Checks only those that have workers to start or to kill, so that an idle launcher never wakes."""
        for launcher in {worker.launcher for worker in self._starting | self._killed}:
            launcher.kill_if_stalled(self._clock())

    def close(self) -> None:
        for launcher in self.launchers:
            launcher.request_exit()
        for launcher in self.launchers:
            launcher.wait_for_exit()

    def acquire_worker(self) -> Worker | None:
        """Returns the worker that became idle last, whose pages are the most likely to be cached."""
        if not self._idle:
            return None
        worker = self._idle.pop()
        self._clear_deadline(worker)
        return worker

    def send_packet(self, worker: Worker, lane: Lane, packet: list[MachineRequest]) -> None:
        self._socket.send(b"%d" % worker.id, sockets.SEND_MORE)
        self._socket.send(encode_message(packet))
        lane.sent_packet_count += 1  # a playing machine reads its socket only when this count changes

    def close_machine(self, worker: Worker, lane: Lane) -> None:
        self.send_packet(worker, lane, [CloseMachine()])
        self._set_deadline(worker, CLOSE_TIMEOUT_SECONDS)

    def kill_worker(self, worker: Worker) -> None:
        self._untrack(worker)
        self._killed.add(worker)
        worker.launcher.connection.send_message(KillWorker(worker.id))

    def mark_idle(self, worker: Worker, pid: int) -> None:
        if worker in self._with_deadline:  # otherwise it is being killed
            self._has_cold_workers |= bool(self._warm_ups) and not worker.pid
            worker.pid = pid
            self._starting.discard(worker)
            self._idle.insert(0 if worker in self._outdated else len(self._idle), worker)
            self._set_deadline(worker, SURPLUS_TIMEOUT_SECONDS)

    def start_workers(self, waiting_count: int, max_starting: int) -> None:
        """Starts workers for `waiting_count` jobs and for the idle reserve, at most `max_starting` at a time."""
        if self._clock() < self._next_start_at:
            return
        idle_count = len(self._idle) - (len(self._outdated.intersection(self._idle)) if self._outdated else 0)
        missing_count = max(waiting_count + MIN_IDLE_WORKERS - idle_count, self._current_count < self._min_count)
        for _ in range(min(missing_count, max_starting) - len(self._starting)):
            if len(self.launchers) < min(
                self._max_launchers, (len(self.workers) + waiting_count) // MACHINES_PER_LAUNCHER
            ):
                self._add_launcher()
            worker = Worker(next(self._worker_ids), min(self.launchers, key=attrgetter("worker_count")))
            worker.launcher.worker_count += 1
            self.workers[worker.id] = worker
            self._starting.add(worker)
            self._set_deadline(worker, START_TIMEOUT_SECONDS)
            worker.launcher.connection.send_message(StartWorker(worker.id))

    def kill_expired_workers(self, max_count: int) -> None:
        """Kills up to `max_count` workers that have missed their deadline or are in surplus."""
        now, reserve = self._clock(), self._idle[-MIN_IDLE_WORKERS:]
        expired = [worker for worker in self._with_deadline if now > (worker.deadline or 0) and worker not in reserve]
        for worker in expired:
            is_needed = self._current_count <= self._min_count and worker not in self._outdated and worker in self._idle
            if max_count and not is_needed:
                self.kill_worker(worker)
                max_count -= 1

    def _set_deadline(self, worker: Worker, timeout_seconds: float) -> None:
        worker.deadline = self._clock() + timeout_seconds
        self._with_deadline.add(worker)

    def _clear_deadline(self, worker: Worker) -> None:
        worker.deadline = None
        self._with_deadline.discard(worker)

    def _untrack(self, worker: Worker) -> None:
        self._clear_deadline(worker)
        self._starting.discard(worker)
        self._outdated.discard(worker)
        if worker in self._idle:
            self._idle.remove(worker)
