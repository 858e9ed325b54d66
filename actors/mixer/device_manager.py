"""Opens the sound device, and reopens it when it is lost. Any call into PortAudio may block, or abort the process."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from chiplane.actors.mixer.mix_loop import MixingReader, MixLoop
from chiplane.actors.platforms import platform
from chiplane.actors.platforms.spawning import spawn_actor
from chiplane.actors.protocol.notifications import DEVICE_OPENING
from chiplane.actors.protocol.settings import Settings
from chiplane.base.errors import DeviceError
from chiplane.sinks.device import DeviceStream, scan_devices

CHECK_INTERVAL_SECONDS = 0.1
RETRY_INTERVAL_SECONDS = 1.0
MAX_PROBE_INTERVAL_SECONDS = 8.0
# A device counts as lost after this many checks without a callback. A sound server may need longer to wake it at first.
STALL_CHECK_COUNT, FIRST_CALLBACK_CHECK_COUNT = 5, 30
CLOCK_HOLD_SECONDS = 0.5  # for which the clock waits for the first opening, so that the first sounds are not lost
OPEN_TIMEOUT_SECONDS = 3.0
CLOSE_TIMEOUT_SECONDS = 0.3
# The first report is sent once the process has been blocked for this many consecutive polls.
BLOCKED_POLL_COUNT, POLL_SECONDS = 8, 0.01
MIN_BUFFER_SECONDS = 0.006  # of an automatic buffer
GROWTH_FACTOR = 1.7
SETTLING_SECONDS = 0.3  # an underflow this soon after the opening does not enlarge the buffer
SHRINK_AFTER_SECONDS = 20.0  # without an underflow
MIN_SILENCE_SECONDS = 0.05  # before the buffer shrinks, because a change of size is audible

NO_ANSWER = "the sound server does not answer"
STALLED = "the sound device stopped requesting frames"
ABORTED = "PortAudio aborted while it opened the sound device: check the ALSA configuration (~/.asoundrc)"


def _discard_library_messages() -> None:
    """ALSA prints a line for each underflow, from the real-time thread. Python's own errors still reach the host's."""
    if sys.stderr:
        sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")
        with open(os.devnull, "wb") as null_file:
            os.dup2(null_file.fileno(), 2)


class DeviceManager:
    """A thread of its own makes every call into PortAudio. The loop's `clock_reader` is open while no device plays.

    PortAudio cannot resize a stream's buffer, so an automatic buffer changes its size by replacing the stream.

    Attributes:
        problem: Why the device does not play now, or None.
    """

    def __init__(self, settings: Settings, device: str | int | None, loop: MixLoop) -> None:
        self._settings, self._device, self._loop, self._clock_reader = settings, device, loop, loop.clock_reader
        self._max_seconds = (settings.output_latency_frames or settings.latency_frames / 2) / settings.rate
        self._buffer_seconds = self._min_seconds = (
            self._max_seconds if settings.output_latency_frames else min(MIN_BUFFER_SECONDS, self._max_seconds)
        )
        self.problem: str | None = DEVICE_OPENING
        self._started_at = time.monotonic()
        self._lock = threading.Lock()  # for `problem` and the clock reader
        self._has_result, self._should_close = threading.Event(), threading.Event()
        # It exists during the calls that open the device, so the next mixer finds it if one of them aborted.
        self._marker = Path(settings.directory, "opening-device")
        _discard_library_messages()
        self._thread = threading.Thread(target=self._run_device, daemon=True)
        self._thread.start()

    def wait_for_first_result(self) -> None:
        """Waits while the opening uses the CPU, but not while it is blocked by a sound server or a slow device."""
        blocked_count, cpu_seconds = 0, time.process_time()
        while blocked_count < BLOCKED_POLL_COUNT and not self._has_result.wait(POLL_SECONDS):
            previous_seconds, cpu_seconds = cpu_seconds, time.process_time()
            blocked_count = blocked_count + 1 if cpu_seconds - previous_seconds < POLL_SECONDS / 10 else 0

    def check_timeouts(self) -> None:
        """Starts the clock, and later reports a problem, if the first opening is still blocked."""
        elapsed_seconds = time.monotonic() - self._started_at
        with self._lock:
            if self.problem == DEVICE_OPENING and elapsed_seconds > CLOCK_HOLD_SECONDS:
                self._clock_reader.is_open = True
                if elapsed_seconds > OPEN_TIMEOUT_SECONDS:
                    self.problem = NO_ANSWER

    def close(self) -> None:
        self._should_close.set()
        if self.problem is None:
            self._thread.join(CLOSE_TIMEOUT_SECONDS)

    def _set_problem(self, problem: str | None) -> None:
        with self._lock:
            self.problem, self._clock_reader.is_open = problem, problem is not None
        self._has_result.set()

    def _run_device(self) -> None:
        if self._marker.exists():
            self._set_problem(ABORTED)
            self._wait_for_safe_probe()
        while not self._should_close.is_set():
            try:
                stream = self._open_stream(should_scan=True)
            except DeviceError as error:
                self._set_problem(str(error))
            else:
                self._play_stream(stream)
            self._should_close.wait(RETRY_INTERVAL_SECONDS)

    def _wait_for_safe_probe(self) -> None:
        interval_seconds = RETRY_INTERVAL_SECONDS
        while not self._should_close.wait(interval_seconds) and spawn_actor("probe", self._settings, 0, []).wait():
            interval_seconds = min(2 * interval_seconds, MAX_PROBE_INTERVAL_SECONDS)

    def _open_stream(self, should_scan: bool) -> DeviceStream:
        self._marker.touch()
        try:
            if should_scan:
                scan_devices()
            with platform.make_new_threads_realtime():
                return DeviceStream(self._device, self._settings.rate, self._buffer_seconds, MixingReader(self._loop))
        finally:
            self._marker.unlink(missing_ok=True)

    def _play_stream(self, stream: DeviceStream) -> None:
        """Returns once no stream is open, because the device stalled or because of `close`."""
        while True:
            self._loop.output.set_device_frames(max(1, round(stream.latency_seconds * self._settings.rate)))
            stream.reader.is_open = True
            self._set_problem(None)
            if not self._monitor_stream(stream):
                return
            try:
                stream = self._replace_stream(stream)
            except DeviceError as error:
                self._drop_device(str(error))
                return

    def _replace_stream(self, old_stream: DeviceStream) -> DeviceStream:
        """Opens the new stream while the old one plays, unless the device allows only one stream."""
        new_stream = None
        with suppress(DeviceError):
            new_stream = self._open_stream(should_scan=False)
        old_stream.reader.is_open = False
        if new_stream:
            new_stream.reader.is_open = True
            old_stream.stop()
            return new_stream
        old_stream.abort()
        return self._open_stream(should_scan=False)

    def _drop_device(self, problem: str) -> None:
        self._loop.output.set_device_frames(0)
        self._set_problem(problem)

    def _monitor_stream(self, stream: DeviceStream) -> bool:
        """Returns True when the buffer is to change its size. Otherwise it returns after closing the stream."""
        callback, call_count, underflow_count = stream.callback, 0, 0
        checks_remaining, opened_at = FIRST_CALLBACK_CHECK_COUNT, time.monotonic()
        stable_since = opened_at
        while not self._should_close.wait(CHECK_INTERVAL_SECONDS):
            if callback.call_count == call_count:
                checks_remaining -= 1
                if checks_remaining < 0:
                    stream.reader.is_open = False
                    self._drop_device(STALLED)
                    stream.abort()
                    return False
                continue
            call_count, checks_remaining, now = callback.call_count, STALL_CHECK_COUNT, time.monotonic()
            is_silent = callback.silent_frames > MIN_SILENCE_SECONDS * self._settings.rate
            if callback.underflow_count != underflow_count:
                underflow_count, stable_since = callback.underflow_count, now
                if now - opened_at > SETTLING_SECONDS:
                    self._buffer_seconds = min(self._max_seconds, self._buffer_seconds * GROWTH_FACTOR)
            elif is_silent and now - stable_since > SHRINK_AFTER_SECONDS:
                self._buffer_seconds = max(self._min_seconds, self._buffer_seconds / GROWTH_FACTOR)
            if abs(self._buffer_seconds - stream.buffer_seconds) > 1e-6:
                return True
        stream.stop()
        return False
