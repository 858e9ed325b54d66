"""The state that a system and its handles share: the backend, the lock that orders calls, and the game's callbacks."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from chiplane.actors.client.backend import Backend
from chiplane.actors.protocol.commands import NOW, Command
from chiplane.base import arguments
from chiplane.base.errors import ChiplaneError, ClosedError, LimitError
from chiplane.mixer.handle import MAX_SCHEDULED

MAX_PENDING_COMMANDS = MAX_SCHEDULED // 2  # whose frame is still to come


class Session:
    """`backend` is None before the system has started and after it has closed."""

    def __init__(self, rate: int, is_live: bool) -> None:
        self.rate, self.is_live = rate, is_live
        self.backend: Backend | None = None
        self.lock = threading.RLock()
        self.gain_watchers: list[Callable[[], object]] = []  # offline only: called whenever a gain may have changed
        self._timed_count = 0  # of the commands with a frame that have been sent
        self._deferred_calls: deque[Callable[[], object]] = deque()
        self._is_rendering = self._is_running_deferred = self._has_end_callback = False
        self._callbacks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._callback_thread: threading.Thread | None = None

    def detach_after_fork(self) -> None:
        """Replaces the lock too, because another thread of the parent may have held it."""
        self.backend, self.lock, self._callback_thread = None, threading.RLock(), None
        self._callbacks = SimpleQueue()

    def is_inside_call(self) -> bool:
        """Whether this thread holds the lock: a signal handler or a `Source` has interrupted one of its calls."""
        try:
            threading.Condition(self.lock).notify()  # which checks the lock's owner
        except RuntimeError:
            return False
        return True

    def get_backend(self) -> Backend:
        """Raises ClosedError if the system is closed."""
        backend = self.backend
        if backend is None:
            raise ClosedError("the audio system is closed")
        return backend

    def convert_seconds(self, name: str, seconds: object, max_seconds: float = arguments.MAX_FADE_SECONDS) -> int:
        """Validates the parameter `name`, and returns it in frames."""
        return round(arguments.validate_number(name, seconds, 0, max_seconds) * self.rate)

    def validate_frame(self, at: object) -> int:
        return NOW if at is None else arguments.validate_integer("at (a frame)", at, 0, arguments.MAX_FRAME)

    def submit(self, commands: Sequence[Command]) -> None:
        """Sends commands that take effect together."""
        with self.lock:
            backend = self.get_backend()
            timed_count = sum([command.frame != NOW for command in commands])
            if timed_count:
                waiting_count = backend.memory.mixer.count_waiting_commands(self._timed_count)
                if waiting_count + timed_count > MAX_PENDING_COMMANDS:
                    raise LimitError(f"at most {MAX_PENDING_COMMANDS:,} commands may wait for their frame")
            backend.submit(commands)
            self._timed_count += timed_count
            if self.gain_watchers:
                self._call_gain_watchers()

    def _call_gain_watchers(self) -> None:
        for watcher in list(self.gain_watchers):
            watcher()

    def defer_call(self, function: Callable[[], object]) -> None:
        """Calls `function` with the lock held, before the next `play` or span. It is safe in a finalizer."""
        self._deferred_calls.append(function)

    def call_soon(self, function: Callable[[], object]) -> None:
        """Calls `function` with the lock held: now, or between two spans if this system is rendering."""
        self.defer_call(function)
        if self.lock.acquire(blocking=self.is_live):
            try:
                self.run_deferred_calls()
            finally:
                self.lock.release()

    def run_deferred_calls(self) -> None:
        """The lock must be held."""
        if not self._deferred_calls or self._is_rendering or self._is_running_deferred:
            return
        self._is_running_deferred = True
        try:
            while self._deferred_calls:
                with suppress(ChiplaneError):  # a closed or broken system must not fail a call that concerns all
                    self._deferred_calls.popleft()()
        finally:
            self._is_running_deferred = False

    def render_frames(self, out: memoryview) -> None:
        """Fills a view of bytes. Each `on_end` callback runs on the frame at which its voice has ended."""
        with self.lock:
            backend = self.get_backend()
            if self.is_live or self._is_rendering:
                backend.render(out, bool)  # which raises the error
        self._run_offline_callbacks(backend)
        while True:
            try:
                with self.lock:
                    if self.backend is None:  # a callback has closed the system
                        out[:] = bytes(len(out))
                        return
                    self.run_deferred_calls()
                    self._is_rendering = True
                    try:
                        out = out[4 * backend.render(out, self._should_interrupt_render) :]
                    finally:
                        self._is_rendering = False
            finally:
                self._run_offline_callbacks(backend)
            if not out:
                return

    def _should_interrupt_render(self) -> bool:
        return self._has_end_callback or bool(self._deferred_calls)

    def _run_offline_callbacks(self, backend: Backend) -> None:
        try:
            self.run_callbacks()
            if self.gain_watchers:
                self._call_gain_watchers()
        finally:
            self._has_end_callback = False
            backend.finish_callbacks()

    def queue_end_callback(self, callback: Callable[..., object], *args: object) -> None:
        """Like `queue_callback`, but an offline render runs it before it mixes another frame."""
        self._has_end_callback = True
        self.queue_callback(callback, *args)

    def queue_callback(self, callback: Callable[..., object], *args: object) -> None:
        """Live, callbacks run in order on their own thread, so they may make any call. Offline, `render` runs them."""
        self._callbacks.put(partial(callback, *args))
        if self.is_live and self._callback_thread is None:
            with self.lock:
                if self._callback_thread is None:
                    self._callback_thread = threading.Thread(
                        target=self._serve_callbacks, name="chiplane-callbacks", daemon=True
                    )
                    self._callback_thread.start()

    def run_callbacks(self) -> None:
        """Runs an offline system's queued callbacks. Their exceptions reach the caller."""
        while True:
            try:
                callback = self._callbacks.get_nowait()
            except Empty:
                return
            if callback:
                self._run_callback(callback)

    def _run_callback(self, callback: Callable[[], object]) -> None:
        """Closing ends every voice, so an `on_end` callback that plays the next sound then is not an error."""
        try:
            callback()
        except ClosedError:
            if self.backend is not None:
                raise

    def is_callback_thread(self) -> bool:
        return threading.current_thread() is self._callback_thread

    def finish_callbacks(self) -> None:
        if not self.is_live:
            self.run_callbacks()
        elif self._callback_thread:
            self._callbacks.put(None)
            if not self.is_callback_thread():
                self._callback_thread.join(1)

    def _serve_callbacks(self) -> None:
        while callback := self._callbacks.get():
            try:
                with suppress(SystemExit):  # as in any other thread, it ends only the callback
                    self._run_callback(callback)
            except BaseException:
                sys.excepthook(*sys.exc_info())
