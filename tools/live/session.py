"""Opens a live system from a command's options, and tracks requests to shut it down."""

import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Self

from chiplane.actors.protocol.notifications import DEVICE_OPENING
from chiplane.api.playback.system import AudioSystem
from chiplane.base.errors import BrokenError, DeviceError
from chiplane.base.files import check_outputs
from chiplane.sinks.paced import NullSink, WavSink

READY_TIMEOUT_SECONDS = 10.0
SIGNAL_DELAY_SECONDS = 0.05  # how long after an error the signal that caused it may still arrive


class LiveSettings(NamedTuple):
    """The options --sink, --device, --rate, --latency and --cores."""

    sink: str  # "device", "null" or the path of a WAV file
    device: str | None
    rate: int
    latency_ms: float
    cores: int | list[int] | None = None

    @property
    def recording_path(self) -> Path | None:
        return None if self.sink in ("device", "null") else Path(self.sink)


class ShutdownFlag:
    """Is set when a shutdown has been requested, or when a write to the recording has failed.

    A signal to the process group, or a closed terminal, can cause errors before this process handles the signal. As a
    context manager, the flag suppresses BrokenError and OSError if a shutdown has been requested.
    """

    def __init__(self) -> None:
        self._is_requested = False
        self.recording_system: AudioSystem | None = None  # its `close` raises the write error

    def request_shutdown(self, *signal_arguments: object) -> None:
        """Sets the flag. It can be used as a signal handler."""
        self._is_requested = True

    def is_set(self) -> bool:
        return self._is_requested or bool(self.recording_system and self.recording_system.stats().sink_problem)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, BrokenError | OSError):
            return False
        time.sleep(SIGNAL_DELAY_SECONDS)
        return self._is_requested


def open_system(
    settings: LiveSettings,
    input_paths: Iterable[Path],
    shutdown: ShutdownFlag,
    log: Callable[[str], None] | None = None,
) -> AudioSystem:
    """Returns a system whose clock is held. If the sound device fails to open, `stats().sink_problem` says why."""
    sink: NullSink | WavSink | None = NullSink() if settings.sink == "null" else None
    if path := settings.recording_path:
        check_outputs([path], input_paths)
        sink = WavSink(path)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        audio = AudioSystem(
            sink=sink,
            device=settings.device,
            rate=settings.rate,
            latency=settings.latency_ms / 1000,
            cores=settings.cores,
            held=True,
            log=log,
        )
        while audio.stats().sink_problem == DEVICE_OPENING and not shutdown.is_set():
            time.sleep(0.01)
    shutdown.recording_system = audio if path else None
    return audio


def check_sink(audio: AudioSystem) -> None:
    """Raises DeviceError if the sink is not working."""
    if problem := audio.stats().sink_problem:
        raise DeviceError(problem)


def wait_until_ready(audio: AudioSystem, shutdown: ShutdownFlag) -> None:
    """Waits until every machine has produced its first frames, so that voices that start on frame 0 lose none."""
    deadline = time.monotonic() + READY_TIMEOUT_SECONDS
    while not shutdown.is_set() and time.monotonic() < deadline and (starting_count := audio.count_starting_machines()):
        time.sleep(min(0.05, 0.002 * starting_count))
