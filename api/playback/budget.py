"""The host's part of the voice budget. The mixer assigns the slots (mixer/budget.py)."""

from collections import Counter
from collections.abc import Callable

from chiplane.base.errors import ArgumentError, LimitError


class Budget:
    """Validates quotas, and predicts certain refusals so that a live `play` reports them without waiting.

    Voices are identified by ids, and groups by indexes. With no `limit`, every voice plays.
    """

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.parents: dict[int, int] = {}  # by group; the system, with index 0, has none
        self._quotas: dict[int, int] = {}  # by group
        self._protected_groups: dict[int, int] = {}  # by protected voice that has started and has not been stopped
        self._disposable_ids: set[int] = set()

    def set_quota(self, group: int, quota: int) -> None:
        if self.limit is None:
            raise ArgumentError("a quota is a share of max_voices, which this system was not given")
        unreserved = self.limit - sum(reserved for other, reserved in self._quotas.items() if other != group)
        if quota > unreserved:
            raise ArgumentError(f"a quota of {quota} does not fit: {unreserved} of {self.limit} voices are unreserved")
        self._quotas[group] = quota

    def add_voice(self, voice_id: int, group: int, is_disposable: bool, is_scheduled: bool) -> None:
        if is_disposable:
            self._disposable_ids.add(voice_id)
        elif not is_scheduled:
            self._protected_groups[voice_id] = group

    def mark_stopped(self, voice_id: int) -> None:
        self._protected_groups.pop(voice_id, None)

    def remove_voice(self, voice_id: int) -> None:
        self.mark_stopped(voice_id)
        self._disposable_ids.discard(voice_id)

    def is_refusal_certain(self, group: int, has_finished: Callable[[int], bool]) -> bool:
        """Returns whether protected voices hold every slot that a voice starting now in `group` could take."""
        quotas, holders = self._quotas, self._protected_groups
        if self.limit is None or self._disposable_ids or len(holders) + sum(quotas.values()) < self.limit:
            return False
        counts = Counter(self._get_budget_group(each) for id, each in holders.items() if not has_finished(id))
        group = self._get_budget_group(group)
        unavailable = counts if counts[group] < quotas.get(group, 0) else counts | Counter(quotas)
        return unavailable.total() >= self.limit

    def create_refusal_error(self) -> LimitError:
        return LimitError(f"not played: the budget of {self.limit} voices has no slot that is free or may be stolen")

    def _get_budget_group(self, group: int) -> int:
        while group and group not in self._quotas:
            group = self.parents[group]
        return group
