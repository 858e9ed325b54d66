"""The supervisor's handle on one launcher process."""

import signal
import socket

import psutil
from msgspec.msgpack import Decoder

from chiplane.actors.launcher.connection import LauncherConnection
from chiplane.actors.platforms.spawning import spawn_actor
from chiplane.actors.protocol.launcher_messages import LauncherReport, Ping, WorkerExited
from chiplane.actors.protocol.settings import Settings

SEND_TIMEOUT_SECONDS = 1.0
# For the reply to a ping. A launcher that only lacks CPU time gets the longer one.
PING_TIMEOUT_SECONDS, BUSY_PING_TIMEOUT_SECONDS = 2.0, 30.0


class LauncherProcess:
    def __init__(self, settings: Settings) -> None:
        supervisor_end, launcher_end = socket.socketpair()
        with launcher_end:
            self._process = spawn_actor("launcher", settings, launcher_end.fileno(), [launcher_end.fileno()])
        self.connection = LauncherConnection(supervisor_end, Decoder(LauncherReport))
        supervisor_end.settimeout(SEND_TIMEOUT_SECONDS)
        self.descriptor = supervisor_end.fileno()
        self.worker_count = 0
        self._ping_sent_at: float | None = None

    def receive_exits(self) -> list[WorkerExited]:
        """Raises EOFError if the launcher has exited."""
        reports = self.connection.receive_messages()
        if Ping() in reports:
            self._ping_sent_at = None
        return [report for report in reports if isinstance(report, WorkerExited)]

    def kill_if_stalled(self, now: float) -> None:
        """Pings the launcher, or checks the unanswered ping. The pool replaces a launcher that has been killed."""
        if self._ping_sent_at is None:
            self._ping_sent_at = now
            self.connection.send_message(Ping())
        elif now - self._ping_sent_at > PING_TIMEOUT_SECONDS:
            is_busy = psutil.Process(self._process.pid).status() in ("running", "disk-sleep")
            if not is_busy or now - self._ping_sent_at > BUSY_PING_TIMEOUT_SECONDS:
                self._process.kill()

    def request_exit(self) -> None:
        """The launcher kills its workers when it reads the end of its connection."""
        self.connection.socket.close()
        self._process.send_signal(signal.SIGCONT)

    def wait_for_exit(self) -> None:
        self._process.wait()
