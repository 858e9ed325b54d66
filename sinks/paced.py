"""Sinks without a device. Each pulls frames at the system's rate, as measured by the monotonic clock."""

__lazy_modules__ = ["chiplane.sinks.spec", "chiplane.sinks.wav", "numpy", "numpy.typing"]

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from chiplane.base.errors import ChiplaneError, FileError
from chiplane.sinks.sink import Pull
from chiplane.sinks.spec import NullSinkSpec, SinkSpec, WavSinkSpec
from chiplane.sinks.wav import RecordingLock, WavWriter

LEAD_SECONDS = 0.0003  # each pull comes this long before a multiple of the period, which is when the mixer runs


class PacedSink:
    """The base of the sinks that pull in real time from a thread of their own.

    Attributes:
        period_seconds: The time between pulls.
        problem: The message of the error that stopped the sink, or None.
    """

    period_seconds = 0.004
    problem: str | None = None

    def __init_subclass__(cls) -> None:
        # A spec describes only the class that defines it: the mixer process does not have a subclass's code.
        if "get_spec" not in vars(cls):
            cls.get_spec = PacedSink.get_spec  # type: ignore[method-assign]

    def get_spec(self) -> SinkSpec | None:
        """Returns the description from which the mixer process opens this sink, or None if it runs in the game's."""
        return None

    def start(self, rate: int, channels: int, pull: Pull) -> None:
        """Starts the thread. `Sink.start` describes `rate`, `channels` and `pull`."""
        self._is_running = True
        self._thread = threading.Thread(target=self._pull_frames, args=(rate, pull), name="chiplane-sink", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Waits for the thread to end."""
        self._is_running = False
        self._thread.join()

    def write_frames(self, frames: memoryview) -> None:
        """Receives the `frames` of one pull, without padding, so frame n of a recording is frame n of the clock."""

    def _pull_frames(self, rate: int, pull: Pull) -> None:
        buffer = memoryview(bytearray(4 * rate))  # after a long suspension, at most one second is pulled
        start_time, pulled_count = time.monotonic(), 0
        try:
            while self._is_running:
                time.sleep(self.period_seconds - (time.monotonic() + LEAD_SECONDS) % self.period_seconds)
                due_count = int((time.monotonic() - start_time) * rate) - pulled_count
                pulled_count += due_count
                self.write_frames(buffer[: 4 * pull(buffer[: 4 * due_count])])
        except ChiplaneError as error:
            self.problem = str(error)


class NullSink(PacedSink):
    """Takes frames in real time and discards them. It runs in the mixer process."""

    def get_spec(self) -> SinkSpec | None:
        """Returns the description from which the mixer process opens this sink."""
        return NullSinkSpec()


class CaptureSink(PacedSink):
    """Keeps the output in memory, for tests. It runs in the game's process."""

    def __init__(self) -> None:
        self._data = bytearray()

    def write_frames(self, frames: memoryview) -> None:
        """Appends `frames` to the capture."""
        self._data += frames

    @property
    def frames(self) -> NDArray[np.int16]:
        """A copy of everything so far, as an int16 array of shape (frames, 2)."""
        return np.frombuffer(self._data[:], np.int16).reshape(-1, 2)


class WavSink(PacedSink):
    """Records to a 16-bit stereo WAV file, which is written in place so that it opens after any crash.

    It runs in the mixer process. The file is locked against other recordings, and truncated when the clock first runs.
    A write error ends the recording, and `AudioSystem.close` raises it as a `FileError`.

    Args:
        path: The file to write.
    """

    is_locked_by_host = False  # in the mixer process: append to what the system's earlier mixers wrote
    on_error: Callable[[str], object] | None = None  # called from the sink's thread with a write error's message

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def get_spec(self) -> SinkSpec | None:
        """Returns the description from which the mixer process opens this sink."""
        return WavSinkSpec(os.fsencode(self.path))

    def start(self, rate: int, channels: int, pull: Pull) -> None:
        """Opens the file, or raises `FileError`. `Sink.start` describes `rate`, `channels` and `pull`."""
        with ExitStack() as resources:
            if not self.is_locked_by_host:
                lock = RecordingLock(self.path, rate)
                resources.callback(lock.release)
                lock.begin()
            self._writer = WavWriter(self.path, rate, resume=True)
            resources.callback(self._writer.close)
            self.problem = None
            super().start(rate, channels, pull)
            self._resources = resources.pop_all()

    def stop(self) -> None:
        """Closes the file. Raises `FileError` if a write failed."""
        with self._resources:
            super().stop()
        if self.problem:
            raise FileError(self.problem)

    def write_frames(self, frames: memoryview) -> None:
        """Appends `frames` to the file."""
        try:
            if frames:
                self._writer.write(frames)
        except FileError as error:
            if self.on_error:
                self.on_error(str(error))
            raise
