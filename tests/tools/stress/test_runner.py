import pytest

from chiplane.tools.live.session import ShutdownFlag
from chiplane.tools.stress.runner import search_limit


@pytest.mark.parametrize("limit", [0, 1, 37, 100, 1234, 4096])
def test_the_search_finds_the_limit_within_4_percent(limit):
    reports = search_limit(lambda count: {"held": count <= limit}, 100, 4096, ShutdownFlag())
    assert 0.96 * limit <= max([0, *(count for count, report in reports.items() if report["held"])]) <= limit
    assert len(reports) <= 12
