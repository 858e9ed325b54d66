"""Lets the render of a single file decode it on several cores. Elsewhere, the cores are shared between machines."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import SimpleQueue
from threading import Event, Thread

MAX_THREADS = 4  # with more, the thread that mixes is the bottleneck
HEAP_RESERVE_BYTES = 16 << 20


class DecoderPool:
    """Threads that start on demand. It replaces ThreadPoolExecutor, whose import adds `logging` to the start-up.

    Attributes:
        thread_count: The most threads that it runs, which is 0 once it is closed.
    """

    def __init__(self, thread_count: int) -> None:
        self.thread_count = thread_count
        self._threads: list[Thread] = []
        self._tasks: SimpleQueue[tuple[Callable[[], None], Event] | None] = SimpleQueue()

    def submit_task(self, task: Callable[[], None]) -> Event | None:
        """Returns an event that is set after `task`, which must not raise, or None if no thread can run it."""
        if len(self._threads) < self.thread_count:
            thread = Thread(target=self._run_tasks, name="chiplane-decode", daemon=True)
            with suppress(RuntimeError):  # the process may have no more threads
                thread.start()
                self._threads.append(thread)
        if not self._threads:
            return None
        finished = Event()
        self._tasks.put((task, finished))
        return finished

    def close(self) -> None:
        """Waits for the submitted tasks."""
        threads, self._threads, self.thread_count = self._threads, [], 0
        for _ in threads:
            self._tasks.put(None)
        for thread in threads:
            thread.join()

    def _run_tasks(self) -> None:
        for task, finished in iter(self._tasks.get, None):
            task()
            finished.set()


_current_pool = ContextVar[DecoderPool | None]("decoder_pool", default=None)


def get_decoder_pool() -> DecoderPool | None:
    """Returns the pool on which a new decoder may decode ahead of its reads."""
    return _current_pool.get()


@contextmanager
def decode_in_parallel(core_count: int | None = None) -> Iterator[None]:
    """Makes the decoders that this thread opens within the block use `core_count` cores; by default, all of them."""
    core_count = core_count or os.process_cpu_count() or 1
    # After glibc frees a block this large, it reuses the memory of freed segments instead of faulting in new pages.
    bytes(HEAP_RESERVE_BYTES)
    pool = DecoderPool(min(MAX_THREADS, core_count))
    token = _current_pool.set(pool if core_count > 1 else None)
    try:
        yield
    finally:
        _current_pool.reset(token)
        pool.close()
