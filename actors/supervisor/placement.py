"""Decides which machines run, and on which core. Beyond the CPU's capacity, machines are parked: they render nothing.

The lowest priority is parked first, and within one priority the newest. Costs and budgets are in cores.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import batched
from operator import attrgetter

from chiplane.actors.platforms import capacity
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.job import Job
from chiplane.base.ring import OutputRing

# The share of the CPU that machines may use. It falls as their number rises, since more of them queue for each core.
CPU_SHARE_FOR_FEW, CPU_SHARE_FOR_MANY, MANY_MACHINES_PER_CORE = 0.8, 0.76, 500
# Many machines at their full share lose a few frames. If many must be parked anyway, the others get more headroom.
CPU_SHARE_IN_OVERLOAD = 0.6
PARKING_HYSTERESIS = 1.15  # times the budget, so that noise in the measured costs does not park and resume machines
# Lighter machines are late ten times as often when pinned, since they cannot move away from other programs.
MIN_PINNED_COST = 0.02
SMOOTHING = 0.25  # the weight of the newest measurement
# Most of a light machine's cost is in waking. From this share of the CPU, such machines wake less often, which reduces
# the time by which they may be late. Beyond this share of the latency target, that loses more frames than it saves.
SLACK_FROM_CPU_SHARE, MAX_SLACK_SHARE = 0.35, 0.22
LIGHT_STEP_SECONDS = 60e-6  # a machine is light if one step takes less CPU time
CONTENTION_CHECK_COUNT = 3  # consecutive checks, after which the budget is lowered for other programs
SKIP_COST_RATIO = 0.5  # the maximum cost of skipping frames, relative to rendering them
SLICE_SIZE = 128  # jobs that the periodic work handles before the supervisor looks for commands again


def iterate_slices(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Yields the present `jobs` in slices, each without those that have stopped in the meantime."""
    for batch in batched(list(jobs), SLICE_SIZE, strict=False):
        yield [job for job in batch if not job.is_stopped]


class Placement:
    def __init__(
        self, settings: Settings, output: OutputRing, clock: Callable[[], float], log: Callable[[str], None]
    ) -> None:
        self._output, self._clock, self._log = output, clock, log
        self._rate, self._latency_frames, self._cores = settings.rate, settings.latency_frames, settings.cores
        self._cpu_quota = capacity.get_cpu_quota()
        self._core_loads = capacity.CoreLoads(capacity.get_allowed_cores())
        self._max_light_cost = LIGHT_STEP_SECONDS * settings.rate / settings.step_frames
        self._wakeup_slack_frames = 0
        self._mean_costs: dict[int, float] = {}  # by sound id
        self._running_costs: dict[Job, float] = {}
        self._measured_at, self._mixer_cpu_ns = clock(), 0
        self._contention_count = 0
        self.machine_cost = self.mixer_cost = self._light_cost = 0.0
        self._overload_share = 0.0  # by which all machines, running or not, would exceed CPU_SHARE_FOR_MANY
        self._available_cores = self._cpu_quota  # what other programs leave

    @property
    def budget(self) -> float:
        density = min(1.0, len(self._running_costs) / self._cpu_quota / MANY_MACHINES_PER_CORE)
        share_for_many = max(CPU_SHARE_IN_OVERLOAD, CPU_SHARE_FOR_MANY - self._overload_share)
        share = CPU_SHARE_FOR_FEW + density * (share_for_many - CPU_SHARE_FOR_FEW)
        return min(share * self._cpu_quota, self._available_cores) - self.mixer_cost

    @property
    def _total_cost(self) -> float:
        return self.machine_cost + self.mixer_cost

    def _get_cost(self, job: Job) -> float:
        return self._mean_costs.get(job.instance.voice.sound_id, 0.0) if job.cost is None else job.cost

    def admit_job(self, job: Job) -> bool:
        """Returns whether a job may have a worker now. If not, it is parked until `rebalance` returns it."""
        if job in self._running_costs:
            return True
        if job.parked_at is None and self._running_costs and self.machine_cost + self._get_cost(job) > self.budget:
            self._park_job(job)
        if job.parked_at is not None:
            job.needs_worker = True
            return False
        self._add_job(job)
        return True

    def get_max_concurrent_starts(self) -> int:
        """A start costs as much CPU time as seconds of playback, and machines that already play come first."""
        spare_cores = self._cpu_quota - self._total_cost
        return max(1, round(4 * spare_cores - 0.5))

    def _add_job(self, job: Job) -> None:
        self._running_costs[job] = self._get_cost(job)
        self.machine_cost += self._get_cost(job)

    def remove_job(self, job: Job) -> None:
        self.machine_cost -= self._running_costs.pop(job, 0.0)
        if job.core is not None and job.worker:
            capacity.set_affinity(job.worker.pid, self._cores)
        job.core = None

    def _park_job(self, job: Job) -> None:
        job.parked_at, job.instance.lane.is_parked = self._clock(), True
        job.rendered_frames = 0
        self.remove_job(job)
        self._log(f"{job.name} parked: the cores are full")

    def rebalance(self, jobs: Collection[Job], request_worker: Callable[[Job], None]) -> Iterator[None]:
        """Measures costs, then parks, resumes and pins machines. It yields after each slice of work.

        `request_worker` is called with each resumed job that has no worker.
        """
        now = self._clock()
        elapsed, self._measured_at = now - self._measured_at, now
        self._update_wakeup_slack(elapsed)
        yield from self._measure_costs(elapsed)
        parked = [job for job in jobs if job.parked_at is not None]
        demand = self._total_cost + sum(self._get_cost(job) for job in jobs if job not in self._running_costs)
        self._overload_share = max(0.0, demand / self._cpu_quota - CPU_SHARE_FOR_MANY)
        if self.machine_cost > PARKING_HYSTERESIS * self.budget or parked:
            ordered_jobs = sorted([*self._running_costs, *parked], key=attrgetter("parking_order"))
            yield from self._fit_budget(ordered_jobs, elapsed, request_worker)
        if len(self._cores) > 1:
            self._pin_heavy_machines()

    def _measure_costs(self, elapsed: float) -> Iterator[None]:
        mixer_ns, self._mixer_cpu_ns = self._output.cpu_ns - self._mixer_cpu_ns, self._output.cpu_ns
        self.mixer_cost += SMOOTHING * (min(1.0, max(0, mixer_ns) * 1e-9 / elapsed) - self.mixer_cost)
        costs_by_sound: defaultdict[int, list[float]] = defaultdict(list)
        late_count, light_cost = 0, 0.0
        for jobs in iterate_slices(self._running_costs):
            for job in jobs:
                if self._measure_job(job):
                    costs_by_sound[job.instance.voice.sound_id].append(self._get_cost(job))
                    late_count += job.is_late
                cost = self._running_costs[job] = self._get_cost(job)
                is_light = cost < self._max_light_cost
                light_cost += cost * is_light
                job.instance.lane.wakeup_slack_frames = self._wakeup_slack_frames * is_light
            yield
        self._mean_costs.update({sound_id: sum(costs) / len(costs) for sound_id, costs in costs_by_sound.items()})
        self.machine_cost, self._light_cost = sum(self._running_costs.values()), light_cost
        self._update_available_cores(late_count, elapsed)

    def _measure_job(self, job: Job) -> bool:
        """Returns whether it has updated the job's cost."""
        lane = job.instance.lane
        cpu_ns, rendered_frames, underflow_frames = lane.cpu_ns, lane.rendered_frames, lane.underflow_frames
        job.is_late, job.underflow_frames = underflow_frames != job.underflow_frames, underflow_frames
        # Measured per frame, not per second, so that a machine that lacks CPU time does not appear cheap.
        has_progressed = rendered_frames > job.rendered_frames > 0 and cpu_ns > job.cpu_ns
        if has_progressed:
            cost = min(1.0, (cpu_ns - job.cpu_ns) * 1e-9 * self._rate / (rendered_frames - job.rendered_frames))
            job.cost = cost if job.cost is None else job.cost + SMOOTHING * (cost - job.cost)
        job.cpu_ns, job.rendered_frames = cpu_ns, rendered_frames
        return has_progressed

    def _update_wakeup_slack(self, elapsed: float) -> None:
        # Slack saves little when the light machines are few.
        max_slack = MAX_SLACK_SHARE * self._latency_frames * min(1.0, 8 * self._light_cost / self._cpu_quota)
        excess_share = self._total_cost / self._cpu_quota - SLACK_FROM_CPU_SHARE
        slack = self._wakeup_slack_frames + 2 * excess_share * elapsed * self._latency_frames
        self._wakeup_slack_frames = round(max(0, min(max_slack, slack)))

    def _update_available_cores(self, late_count: int, elapsed: float) -> None:
        """If many machines stay late within the budget while no core is idle, other programs are using the CPU."""
        idle_cores = sum(1 - load for load in self._core_loads.measure_loads().values())
        is_contended = (
            late_count > max(1, len(self._running_costs) // 4)
            and self._total_cost > self._cpu_quota / 4
            and idle_cores < 0.1 * self._cpu_quota
            and self.machine_cost <= PARKING_HYSTERESIS * self.budget
        )
        self._contention_count = self._contention_count + 1 if is_contended else 0
        if self._contention_count == CONTENTION_CHECK_COUNT:
            self._contention_count, self._available_cores = 0, 0.9 * self._total_cost / PARKING_HYSTERESIS
        else:
            recovered = self._available_cores + 0.005 * self._cpu_quota * elapsed
            observed = self._total_cost + idle_cores - 0.4 * self._cpu_quota
            self._available_cores = min(self._cpu_quota, max(recovered, observed))

    def _fit_budget(
        self, ordered_jobs: list[Job], elapsed: float, request_worker: Callable[[Job], None]
    ) -> Iterator[None]:
        """Runs the longest prefix of `ordered_jobs` that fits, and parks the rest."""
        total_cost, budget = 0.0, self.budget
        catch_up_seconds = max(0.0, self._cpu_quota - self._total_cost) * elapsed / 2  # of CPU time
        for jobs in iterate_slices(ordered_jobs):
            for job in jobs:
                total_cost += self._get_cost(job)
                if job.parked_at is None:
                    if total_cost > PARKING_HYSTERESIS * budget and job is not ordered_jobs[0]:
                        self._park_job(job)
                elif catch_up_seconds >= 0 and (total_cost <= budget or job is ordered_jobs[0]):
                    catch_up_seconds -= SKIP_COST_RATIO * self._get_cost(job) * (self._clock() - job.parked_at)
                    self._resume_job(job, request_worker)
            yield

    def _resume_job(self, job: Job, request_worker: Callable[[Job], None]) -> None:
        job.parked_at, job.instance.lane.is_parked = None, False
        self._add_job(job)
        self._log(f"{job.name} resumed")
        if job.needs_worker:
            job.needs_worker = False
            request_worker(job)

    def _pin_heavy_machines(self) -> None:
        """Pins each heavy machine to the least loaded core, and moves one when that balances the cores."""
        costs = self._running_costs
        heavy = [job for job, cost in costs.items() if job.worker and (cost >= MIN_PINNED_COST or job.core is not None)]
        loads = dict.fromkeys(self._cores, 0.0)
        for job in heavy:
            if job.core is not None:
                loads[job.core] += costs[job]
        for job in sorted(heavy, key=costs.__getitem__, reverse=True):
            best_core = min(loads, key=loads.__getitem__)
            if job.worker and (job.core is None or loads[job.core] - loads[best_core] > costs[job] + MIN_PINNED_COST):
                if job.core is not None:
                    loads[job.core] -= costs[job]
                loads[best_core] += costs[job]
                job.core = best_core
                capacity.set_affinity(job.worker.pid, [best_core])
