"""The resources that are available to this process: how many machines it may start, and how much CPU they get."""

import os
import resource
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from chiplane.actors.protocol.settings import MAX_MACHINES

ONLINE_CORES_PATH = Path("/sys/devices/system/cpu/online")
TASKS_PER_MACHINE = 3
BYTES_PER_MACHINE = 3 << 20
RESERVED_TASKS = RESERVED_DESCRIPTORS = 64  # for the other actors and the idle workers


def get_allowed_cores() -> list[int]:
    """Returns the numbers of the cores that this process may run on."""
    if hasattr(psutil.Process, "cpu_affinity"):  # macOS has no affinity
        return sorted(psutil.Process().cpu_affinity())
    return list(range(os.cpu_count() or 1))


def set_affinity(pid: int, cores: Sequence[int]) -> None:
    """Restricts a process to `cores`. It does nothing if the process has exited, or on macOS."""
    with suppress(psutil.Error, AttributeError):
        psutil.Process(pid).cpu_affinity(list(cores))


def _read_cgroup_values(controller: str, v2_files: tuple[str, ...], v1_files: tuple[str, ...]) -> Iterator[list[int]]:
    """Yields the numbers in those files, for this process's control group and each ancestor that sets a limit."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            for group in (Path(path), *Path(path).parents):
                directory = Path("/sys/fs/cgroup", controllers, *group.parts[1:])
                with suppress(OSError, ValueError, IndexError):  # the group is not mounted here, or the value is "max"
                    names = v1_files if controllers else v2_files
                    yield [number for name in names for number in _read_numbers(directory, name)]


def _read_numbers(directory: Path, name: str) -> list[int]:
    """`name` is a file's name, optionally followed by a space and the key of one line."""
    file_name, _, key = name.partition(" ")
    words = (directory / file_name).read_text().split()
    return [int(words[words.index(key) + 1])] if key else [int(word) for word in words]


def _get_free_task_counts() -> list[int]:
    files = ("pids.max", "pids.current")
    return [limit - used for limit, used in _read_cgroup_values("pids", files, files)]


def _get_free_memory() -> int:
    v2_files = ("memory.max", "memory.current", "memory.stat file")
    v1_files = ("memory.limit_in_bytes", "memory.usage_in_bytes", "memory.stat total_cache")
    free_bytes = [limit - used + cache for limit, used, cache in _read_cgroup_values("memory", v2_files, v1_files)]
    return min([psutil.virtual_memory().available, *free_bytes])


def get_machine_limit() -> tuple[int, str]:
    """Returns how many machines can run at once, and a description of the limiting resource."""
    limits = [(MAX_MACHINES, "chiplane's limit")]
    descriptor_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if descriptor_limit != resource.RLIM_INFINITY:
        limits.append((descriptor_limit - RESERVED_DESCRIPTORS, "the limit on open files, `ulimit -Hn`"))
    task_limit = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    if task_limit != resource.RLIM_INFINITY and task_limit < 8 * TASKS_PER_MACHINE * MAX_MACHINES:
        processes = [process.info for process in psutil.process_iter(["uids", "num_threads"])]
        used = sum(info["num_threads"] or 0 for info in processes if info["uids"] and info["uids"].real == os.getuid())
        machine_count = (task_limit - used - RESERVED_TASKS) // TASKS_PER_MACHINE
        limits.append((machine_count, "the limit on processes and threads, `ulimit -u`"))
    for free_tasks in _get_free_task_counts():
        limits.append(((free_tasks - RESERVED_TASKS) // TASKS_PER_MACHINE, "the control group's pids.max"))
    limits.append((_get_free_memory() // BYTES_PER_MACHINE, "free memory"))
    machine_count, cause = min(limits)
    return max(0, machine_count), cause


def raise_descriptor_limit() -> None:
    """Raises the soft limit to the hard one, because libzmq aborts a process that runs out of descriptors."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    soft_limit = 4 * MAX_MACHINES if hard_limit == resource.RLIM_INFINITY else hard_limit
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))


def get_cpu_quota() -> float:
    """Returns the CPU time that this process may use, in cores."""
    quotas = _read_cgroup_values("cpu", ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min([len(get_allowed_cores()), *(quota / period for quota, period in quotas if quota > 0)])


def _get_online_cores() -> Sequence[int]:
    """psutil lists the online cores in order and without their numbers, which may have gaps."""
    try:
        ranges = [part.split("-") for part in ONLINE_CORES_PATH.read_text().split(",")]
    except OSError:
        return range(os.cpu_count() or 1)
    return [core for bounds in ranges for core in range(int(bounds[0]), int(bounds[-1]) + 1)]


class CoreLoads:
    """Measures load from idle time, which is exact. The kernel samples busy time per tick, and misses short wakes."""

    def __init__(self, cores: Sequence[int]) -> None:
        self._cores = cores
        self._idle_seconds, self._measured_at = self._read_idle_seconds(), time.monotonic()

    def _read_idle_seconds(self) -> dict[int, float]:
        times = dict(zip(_get_online_cores(), psutil.cpu_times(percpu=True), strict=False))
        return {core: times[core].idle + getattr(times[core], "iowait", 0) for core in self._cores if core in times}

    def measure_loads(self) -> dict[int, float]:
        """Returns the fraction of the time since the last call for which each core was busy."""
        previous, previous_time = self._idle_seconds, self._measured_at
        self._idle_seconds, self._measured_at = self._read_idle_seconds(), time.monotonic()
        elapsed = max(1e-3, self._measured_at - previous_time)
        return {
            core: max(0.0, min(1.0, 1 - (idle - previous.get(core, idle)) / elapsed))
            for core, idle in self._idle_seconds.items()
        }
