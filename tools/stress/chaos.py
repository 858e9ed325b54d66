"""Fault injection: kills and stalls machine processes of the system under test, in a seeded random order."""

import random
import signal
import time
from contextlib import suppress
from typing import Any

import psutil

STALL_SECONDS = (0.05, 0.2, 3.0)  # the last exceeds the heartbeat timeout, so the machine is restarted
MIN_FAULT_INTERVAL_SECONDS = 2  # for one machine; more frequent faults could exhaust its restart limit


class FaultInjector:
    def __init__(self, faults_per_second: float, seed: int) -> None:
        self._interval_seconds, self._random = 1 / faults_per_second, random.Random(seed)
        self._next_fault_time = time.monotonic()
        self._resume_times: dict[psutil.Process, float] = {}
        self.last_fault_times: dict[int, float] = {}  # by voice id
        self.kill_count = self.stall_count = 0

    @property
    def is_fault_due(self) -> bool:
        return time.monotonic() >= self._next_fault_time

    def inject_fault(self, status: dict[str, Any]) -> None:
        """Kills or stalls one running machine of `status`, the result of `AudioSystem.status`, if any is eligible."""
        self._next_fault_time = max(self._next_fault_time + self._interval_seconds, time.monotonic() - 1)
        machines = status["machines"]
        start_index = int(self._random.random() * len(machines))
        should_kill, stall_seconds = self._random.random() < 0.5, self._random.choice(STALL_SECONDS)
        for machine in machines[start_index:] + machines[:start_index]:
            seconds_since_fault = time.monotonic() - self.last_fault_times.get(machine["voice"], 0)
            if machine["state"] == "running" and seconds_since_fault > MIN_FAULT_INTERVAL_SECONDS:
                break
        else:
            return
        with suppress(psutil.Error):
            process = psutil.Process(machine["pid"])
            if status["supervisor_pid"] not in [parent.pid for parent in process.parents()[:2]]:
                return  # the pid has been reused
            self.last_fault_times[machine["voice"]] = time.monotonic()
            process.send_signal(signal.SIGKILL if should_kill else signal.SIGSTOP)
            if should_kill:
                self.kill_count += 1
            else:
                self.stall_count += 1
                self._resume_times[process] = time.monotonic() + stall_seconds

    def resume_stalled_processes(self) -> None:
        """Resumes each process whose stall has elapsed."""
        for process, resume_time in list(self._resume_times.items()):
            if resume_time <= time.monotonic():
                del self._resume_times[process]
                with suppress(psutil.Error):
                    process.resume()
