"""The platform interface, implemented without fork, memfd or pidfd."""

__lazy_modules__ = ["chiplane.actors.machine.render_loop", "subprocess"]

import mmap
import select
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chiplane.actors.machine.render_loop import RenderLoop
from chiplane.actors.platforms.spawning import spawn_actor
from chiplane.actors.protocol.settings import Settings


class PortablePlatform:
    parent_check_ms = 1000  # how often an idle machine process checks that its parent is alive

    def __init__(self) -> None:
        self._children: list[subprocess.Popen[bytes]] = []

    def create_memory(self, size: int, directory: str) -> int | str:
        """Creates `size` bytes of zeroed shared memory, and returns a handle that actors can map."""
        path = Path(directory, "memory")
        with path.open("wb") as file:
            file.truncate(size)
        return str(path)

    def close_memory(self, handle: int | str) -> None:
        """Closes this process's handle. Here the file is removed with its directory."""

    def map_memory(self, handle: int | str, offset: int, size: int) -> mmap.mmap:
        with open(handle, "r+b") as file:
            return mmap.mmap(file.fileno(), size, offset=offset)

    def start_worker(
        self, settings: Settings, worker_id: int, run: Callable[[int], None], private_descriptors: list[int]
    ) -> int:
        """Starts a process that does what `run(worker_id)` does, without `private_descriptors`. Returns its pid."""
        self._children.append(spawn_actor("machine", settings, worker_id, []))
        return self._children[-1].pid

    def reap_workers(self) -> Iterator[tuple[int, int]]:
        """Yields the pid and exit code of each worker that has exited."""
        for child in [child for child in self._children if child.poll() is not None]:
            self._children.remove(child)
            yield child.pid, child.returncode

    def run_machine(self, loop: RenderLoop, descriptor: int, received_packet_count: int) -> None:
        """Renders until the machine actor may have a message to receive on `descriptor`, or something to report."""
        select.select([descriptor], [], [], loop.run_once() * 1e-9)

    def watch_process(self, pid: int) -> int | None:
        """Returns a descriptor that becomes readable when process `pid` exits, or None if the caller must poll."""
        return None

    @contextmanager
    def make_new_threads_realtime(self) -> Iterator[None]:
        """Requests real-time priority for the threads that start inside the block. Core Audio's have it already."""
        yield

    def initialize_process(self, role: str) -> None:
        """Each actor calls it as it starts."""
