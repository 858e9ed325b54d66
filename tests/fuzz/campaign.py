"""Runs a fuzz target in child processes, with a memory limit and a timeout for each input.

The target's name, the seed and an index determine each input, so the parent can regenerate one that kills a child.
"""

import ctypes
import faulthandler
import gc
import mmap
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.fuzz.targets import Target, play_input

WALL_TIMEOUT_FACTOR = 20  # of the CPU timeout; it detects an input that blocks, and tolerates a loaded computer
MAX_SAVED_PER_CAUSE = 3
MAX_RESIDENT_BYTES = 512 << 20
MAX_DATA_BYTES = 3 << 30  # an offline system reserves 1.6 GiB of it, and uses little


class Progress(ctypes.Structure):
    """Shared between the parent and its children."""

    _fields_ = (("index", ctypes.c_int64), ("played_count", ctypes.c_int64))


@dataclass
class Campaign:
    """The inputs of one target and seed, from `first_index`, until `input_count` or a time limit is reached."""

    name: str
    target: Target
    seed: int
    output_directory: Path
    first_index: int = 0
    input_count: int = sys.maxsize
    cpu_limit_seconds: float = float("inf")
    wall_limit_seconds: float = float("inf")
    timeout_seconds: float = 20.0  # of CPU time, for each input

    def run(self):
        """Prints each failure and a summary, and returns the number of failures."""
        self._progress = Progress.from_buffer(mmap.mmap(-1, ctypes.sizeof(Progress)))
        self._progress.index, self._start_time, self._cpu_seconds = self.first_index, time.monotonic(), 0.0
        causes = []
        with tempfile.TemporaryDirectory(prefix="chiplane-fuzz-") as scratch:
            while report := self._run_child(Path(scratch)):
                causes.append(report.splitlines()[-1][:40])
                if causes.count(causes[-1]) <= MAX_SAVED_PER_CAUSE:
                    self._save_failure(report)
                self._progress.index += 1
        wall_seconds = time.monotonic() - self._start_time
        print(
            f"{self.name}: {self._progress.index - self.first_index} inputs, {self._progress.played_count} played, "
            f"{len(causes)} failed; {self._cpu_seconds:.1f} s of CPU time in {wall_seconds:.1f} s",
            flush=True,
        )
        return len(causes)

    def _write_input(self, directory):
        """Replaces `directory` with the current input's files. Returns its random generator and its path."""
        random = Random(f"{self.name} {self.seed} {self._progress.index}")
        files = self.target.generate_files(random)
        shutil.rmtree(directory, ignore_errors=True)
        for name, data in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(data)
        return random, directory / next(iter(files))

    def _save_failure(self, report):
        directory = self.output_directory / f"{self.name}-{self.seed}-{self._progress.index}"
        self._write_input(directory)
        (directory / "report.txt").write_text(report)
        print(f"{directory}: {report.splitlines()[-1][:200]}", flush=True)

    def _run_child(self, scratch):
        """Runs inputs until one fails. Returns its report, which ends with the cause, or "" if none failed."""
        with tempfile.TemporaryFile() as log:
            if not (process_id := os.fork()):
                try:
                    os.dup2(log.fileno(), 2)
                    self._run_inputs(scratch / "input")
                    os._exit(0)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(1)
            _, status, usage = os.wait4(process_id, 0)
            self._cpu_seconds += usage.ru_utime + usage.ru_stime
            log.seek(0)
            report = log.read().decode(errors="replace")
        if os.WIFSIGNALED(status):
            cause = signal.Signals(os.WTERMSIG(status))
            return f"{report}{'timeout' if cause in (signal.SIGPROF, signal.SIGALRM) else 'crash'}: {cause.name}\n"
        return report or (f"exit status {os.WEXITSTATUS(status)}" if status else "")

    def _run_inputs(self, directory):
        # RLIMIT_AS would also count the address space that wasmtime reserves and never uses.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_DATA_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        warnings.simplefilter("error")
        for timeout_signal in (signal.SIGPROF, signal.SIGALRM):
            faulthandler.register(timeout_signal, chain=True)  # prints the stack; the default action then kills
        while (
            self._progress.index - self.first_index < self.input_count
            and self._cpu_seconds + time.process_time() < self.cpu_limit_seconds
            and time.monotonic() - self._start_time < self.wall_limit_seconds
        ):
            signal.setitimer(signal.ITIMER_PROF, self.timeout_seconds)
            signal.setitimer(signal.ITIMER_REAL, WALL_TIMEOUT_FACTOR * self.timeout_seconds)
            has_played = play_input(self.target, *self._write_input(directory))
            gc.collect()  # frees the closed system's reservation
            gc.freeze()  # which keeps the next collection short
            resident_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
            assert resident_bytes <= MAX_RESIDENT_BYTES, f"the peak resident memory was {resident_bytes >> 20} MiB"
            assert not os.fstat(2).st_size, "the input caused output on standard error"
            self._progress.played_count += has_played
            self._progress.index += 1
