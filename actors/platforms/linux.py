"""The Linux fast path: workers fork from a preloaded launcher, and the shared memory is a sealed memfd."""

__lazy_modules__ = ["chiplane.actors.machine.render_loop", "chiplane.actors.platforms.realtime"]

import mmap
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from chiplane.actors.machine.render_loop import RenderLoop
from chiplane.actors.platforms.forking import configure_process, fork_worker
from chiplane.actors.platforms.portable import PortablePlatform
from chiplane.actors.platforms.realtime import get_thread_ids, request_realtime
from chiplane.actors.platforms.syscalls import create_sealed_memory, open_process_descriptor, request_time_slice
from chiplane.actors.protocol.settings import Settings

# A thread with a shorter slice preempts others when it wakes. A playing machine has 300 µs, and 0 is the default.
TIME_SLICES_NS = {"mixer": 100_000, "supervisor": 200_000}


class LinuxPlatform(PortablePlatform):
    parent_check_ms = -1  # never: the kernel kills a worker when its parent exits

    def create_memory(self, size: int, directory: str) -> int | str:
        return create_sealed_memory(size)

    def close_memory(self, handle: int | str) -> None:
        os.close(int(handle))

    def map_memory(self, handle: int | str, offset: int, size: int) -> mmap.mmap:
        return mmap.mmap(int(handle), size, offset=offset)

    def start_worker(
        self, settings: Settings, worker_id: int, run: Callable[[int], None], private_descriptors: list[int]
    ) -> int:
        if pid := fork_worker(private_descriptors):
            return pid
        try:
            run(worker_id)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(1)

    def reap_workers(self) -> Iterator[tuple[int, int]]:
        with suppress(ChildProcessError):
            while (exited := os.waitpid(-1, os.WNOHANG))[0]:
                yield exited[0], os.waitstatus_to_exitcode(exited[1])

    def run_machine(self, loop: RenderLoop, descriptor: int, received_packet_count: int) -> None:
        loop.run_until_interrupted(descriptor, received_packet_count)

    def watch_process(self, pid: int) -> int | None:
        with suppress(OSError):  # before Linux 5.3, or in a sandbox
            return open_process_descriptor(pid)
        return None

    @contextmanager
    def make_new_threads_realtime(self) -> Iterator[None]:
        previous_ids = get_thread_ids()
        yield
        request_realtime(get_thread_ids() - previous_ids)

    def initialize_process(self, role: str) -> None:
        request_time_slice(TIME_SLICES_NS.get(role, 0))
        configure_process(f"chip-{role}".encode(), role in ("machine", "mixer", "probe"))
