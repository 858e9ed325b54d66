"""Times what arrives on the monitor of a PulseAudio null sink."""

import os
import random
import subprocess
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

TIMEOUT_SECONDS = 5.0

type Frames = NDArray[np.int32]
type Detector = Callable[[Frames], NDArray[np.bool_]]


def detect_sound(frames: Frames) -> NDArray[np.bool_]:
    return frames.any(axis=1)


class Arrival(NamedTuple):
    milliseconds: float  # from the start of the action
    frame_index: int  # of the first detected frame, within the block that arrived
    reading: int  # the result of `Monitor.read_value` when the block arrived


class Monitor:
    """Runs `record_command`, and reads its stereo frames on a thread."""

    def __init__(self, record_command: list[str]) -> None:
        self._process = subprocess.Popen(record_command, stdout=subprocess.PIPE)
        self._detector: Detector | None = None
        self._start_time, self._arrival, self._has_arrived = 0.0, Arrival(0, 0, 0), threading.Event()
        self.read_value: Callable[[], int] = int
        self._thread = threading.Thread(target=self._read_blocks)
        self._thread.start()
        self.measure_action(lambda: None, lambda frames: np.ones(len(frames), bool))

    def _read_blocks(self) -> None:
        assert self._process.stdout
        while data := os.read(self._process.stdout.fileno(), 1 << 16):
            if detector := self._detector:
                milliseconds, reading = 1000 * (time.monotonic() - self._start_time), self.read_value()
                matches = detector(np.frombuffer(data, np.int16).reshape(-1, 2).astype(np.int32))
                if matches.any():
                    self._detector, self._arrival = None, Arrival(milliseconds, int(matches.argmax()), reading)
                    self._has_arrived.set()

    def measure_action(self, action: Callable[[], object], detector: Detector = detect_sound) -> Arrival:
        """Lets earlier sounds pass, calls `action`, and waits for the first frame that `detector` selects."""
        time.sleep(0.12 + 0.02 * random.random())  # at a random phase of every periodic process
        self._has_arrived.clear()
        self._start_time, self._detector = time.monotonic(), detector
        action()
        if not self._has_arrived.wait(TIMEOUT_SECONDS):
            raise TimeoutError(f"the monitor did not record the effect of {action} in {TIMEOUT_SECONDS:g} s")
        return self._arrival

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()
            self._thread.join()
