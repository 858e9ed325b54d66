"""Real-time scheduling on Linux: directly where the user's limits allow it, or else through RealtimeKit."""

__lazy_modules__ = ["subprocess"]

import os
import resource
import subprocess
import threading
from collections.abc import Collection
from contextlib import suppress

PRIORITY = 4  # below the sound servers' own threads, of which PulseAudio's has the lowest at 5
MAX_RUN_MICROSECONDS = 200_000  # without blocking; RealtimeKit serves only a process whose RLIMIT_RTTIME is no higher
RTKIT_METHOD = [
    "org.freedesktop.RealtimeKit1",
    "/org/freedesktop/RealtimeKit1",
    "org.freedesktop.RealtimeKit1",
    "MakeThreadRealtimeWithPID",
]
RTKIT_TIMEOUT_SECONDS = 2.0


def get_thread_ids() -> set[int]:
    with suppress(OSError):  # /proc is not mounted
        return set(map(int, os.listdir("/proc/self/task")))
    return set()


def request_realtime(thread_ids: Collection[int]) -> None:
    """Returns at once. A thread keeps its scheduling policy if the request is refused."""
    for thread_id in thread_ids:
        try:
            os.sched_setscheduler(thread_id, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(PRIORITY))
        except PermissionError:
            threading.Thread(target=_call_rtkit, args=(thread_id,), daemon=True).start()
        except OSError:  # the thread has exited
            pass


def _call_rtkit(thread_id: int) -> None:
    arguments = ["ttu", str(os.getpid()), str(thread_id), str(PRIORITY)]
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        resource.setrlimit(resource.RLIMIT_RTTIME, (MAX_RUN_MICROSECONDS, MAX_RUN_MICROSECONDS))
        subprocess.run(
            ["busctl", "--system", "call", *RTKIT_METHOD, *arguments],
            capture_output=True,
            timeout=RTKIT_TIMEOUT_SECONDS,
            check=False,
        )
