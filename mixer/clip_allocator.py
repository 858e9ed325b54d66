"""Allocates ranges of the clip memory. It runs in the process that sends commands, never in the mix."""

from bisect import bisect_left


class ClipAllocator:
    """A first-fit allocator of `size` bytes, whose offsets are multiples of `alignment`."""

    def __init__(self, size: int, alignment: int) -> None:
        self._alignment = alignment
        self._free_ranges = [(0, size)]  # start and end offsets, sorted and never adjacent
        self._ends: dict[int, int] = {}  # of the allocated ranges, by start offset

    def allocate_range(self, size: int) -> int | None:
        """Returns the offset of `size` bytes, or None if no free range is that large."""
        size += -size % self._alignment
        for index, (start, end) in enumerate(self._free_ranges):
            if end - start >= size:
                self._free_ranges[index : index + 1] = [(start + size, end)] if end - start > size else []
                self._ends[start] = start + size
                return start
        return None

    def free_range(self, start: int) -> tuple[int, int]:
        """Frees the range at offset `start`. Returns the start and the end of the free range that now contains it."""
        ranges, end = self._free_ranges, self._ends.pop(start)
        index = bisect_left(ranges, (start, end))
        if index < len(ranges) and ranges[index][0] == end:
            end = ranges.pop(index)[1]
        if index and ranges[index - 1][1] == start:
            index -= 1
            start = ranges.pop(index)[0]
        ranges.insert(index, (start, end))
        return start, end
