"""Starts the mixer process, and replaces it when it exits or its heartbeat stops."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress

from chiplane.actors.platforms import platform
from chiplane.actors.platforms.spawning import spawn_actor
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import encode_message
from chiplane.actors.protocol.commands import Quit
from chiplane.actors.protocol.page_ranges import MapPages
from chiplane.actors.protocol.settings import Settings
from chiplane.base.ring import OutputRing

HEARTBEAT_TIMEOUT_SECONDS = 2.0
START_TIMEOUT_SECONDS = 20.0
EXIT_TIMEOUT_SECONDS = 0.5
MAX_FAILED_STARTS = 3


class MixerSupervisor:
    """On the supervisor's socket, mixers have negative actor ids and workers positive ones."""

    def __init__(self, settings: Settings, output: OutputRing, clock: Callable[[], float]) -> None:
        self._settings, self._output, self._clock = settings, output, clock
        self.restart_count = self._failed_start_count = 0
        self._start_mixer()

    def _start_mixer(self) -> None:
        self.actor_id = -1 - self.restart_count
        self._heartbeat, self._deadline = self._output.heartbeat, self._clock() + START_TIMEOUT_SECONDS
        self.process = spawn_actor("mixer", self._settings, self.actor_id, [])
        self.exit_descriptor = platform.watch_process(self.process.pid)
        self.has_reported = False

    def restart_if_failed(self) -> bool:
        """Returns whether the mixer was replaced. Raises RuntimeError if it repeatedly fails to start."""
        if self._output.heartbeat != self._heartbeat:
            self._heartbeat, self._deadline = self._output.heartbeat, self._clock() + HEARTBEAT_TIMEOUT_SECONDS
        if self._clock() > self._deadline:
            self.process.kill()
        if self.process.poll() is None:
            return False
        self._failed_start_count = 0 if self.has_reported else self._failed_start_count + 1
        if self._failed_start_count == MAX_FAILED_STARTS:
            raise RuntimeError("the mixer cannot start")
        if self.exit_descriptor is not None:
            os.close(self.exit_descriptor)
        self.restart_count += 1
        self._start_mixer()
        return True

    def send_message(self, socket: sockets.Socket, message: MapPages | Quit) -> None:
        socket.send_multipart([b"%d" % self.actor_id, encode_message(message)])

    def close(self, socket: sockets.Socket) -> None:
        """Gives the mixer time to close its sink before it is killed."""
        self.send_message(socket, Quit())
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_TIMEOUT_SECONDS if self.has_reported else 0)
        self.process.kill()
        self.process.wait()
