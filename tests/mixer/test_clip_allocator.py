from itertools import permutations

import pytest

from chiplane.mixer.clip_allocator import ClipAllocator


@pytest.mark.parametrize("order", list(permutations([0, 64, 192])))
def test_freed_ranges_merge_in_any_order(order):
    allocator = ClipAllocator(256, 64)
    assert [allocator.allocate_range(size) for size in (1, 65, 64, 1)] == [0, 64, 192, None]
    assert [allocator.free_range(offset) for offset in order][-1] == (0, 256)
    assert allocator.allocate_range(256) == 0
