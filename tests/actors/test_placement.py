"""The placement's arithmetic, on two cores and with costs that the test chooses."""

from collections import deque
from itertools import count
from types import SimpleNamespace

import pytest

from chiplane.actors.platforms import capacity
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.job import Job
from chiplane.actors.supervisor.placement import Placement


class FakeRing:
    cpu_ns = rendered_frames = underflow_frames = wakeup_slack_frames = 0


@pytest.fixture
def run_placement(monkeypatch):
    """Returns the jobs that are not parked once the placement is stable."""
    monkeypatch.setattr(capacity, "get_cpu_quota", lambda: 2.0)

    def run(costs, removed_count=0):
        placement = Placement(Settings(48_000, 2400), FakeRing(), count(step=0.2).__next__, lambda text: None)
        jobs = []
        for index, cost in enumerate(costs):
            voice, spec = SimpleNamespace(id=index, sound_id=1), SimpleNamespace(priority=0, name=str(index))
            jobs.append(Job(SimpleNamespace(voice=voice, spec=spec, lane=FakeRing()), deque(), None, cost=cost))
            placement.admit_job(jobs[-1])
        for _ in range(removed_count):
            placement.remove_job(jobs.pop(0))
        for _ in range(20):
            list(placement.rebalance(jobs, lambda job: None))
        return [job for job in jobs if job.parked_at is None]

    return run


def test_machines_get_no_wakeup_slack_while_the_cores_have_spare_time(run_placement):
    assert {job.instance.lane.wakeup_slack_frames for job in run_placement([0.0007] * 900)} == {0}


def test_on_full_cores_only_light_machines_get_wakeup_slack(run_placement):
    running = run_placement([0.05] + [0.0006] * 2000)
    assert [job.instance.lane.wakeup_slack_frames for job in running] == [0] + [528] * 2000


def test_in_heavy_overload_the_oldest_machines_run_with_extra_headroom(run_placement):
    running = run_placement([0.0006] * 4000)
    assert [job.instance.voice.id for job in running] == list(range(len(running)))
    assert 0.6 <= 0.0006 * len(running) / 2 <= 1.15 * 0.6


def test_a_few_heavy_machines_fill_their_share_however_many_are_parked(run_placement):
    assert len(run_placement([0.15] * 40)) == 10


def test_the_oldest_parked_machines_resume_when_others_end(run_placement):
    assert [job.instance.voice.id for job in run_placement([0.15] * 40, removed_count=3)] == list(range(3, 13))
