"""Prefetches a live machine's working set when it wakes.

A live machine sleeps between short renders, so it wakes with cold caches and a cold TLB. Misses that are issued
together overlap, and cost little more than one. Prefetching never affects the output, and any address is safe.
"""

import cython
from cython.cimports.chiplane.base.native import prefetch
from cython.cimports.chiplane.drivers.common.prefetch import (
    CACHE_LINE_SIZE,
    FIRST_REFRESH,
    MAX_LIVE_FRAMES,
    MAX_RANGES,
    MAX_ZERO_GAP_WORDS,
    PAGE_TABLE_LINE_SPAN,
    REFRESH_INTERVAL,
    Address,
    PrefetchRange,
)
from cython.cimports.libc.stdint import int16_t, uint64_t

if not cython.compiled:
    from chiplane.drivers.machine import Machine


@cython.cclass
class PrefetchingMachine(Machine):
    """A subclass overrides `list_hot_memory`, and calls `prefetch_hot_memory` at the start of `fill`."""

    if not cython.compiled:
        wake_count: int
        range_count: int
        ranges: list[PrefetchRange]

    def list_hot_memory(self) -> cython.void:
        """Adds the ranges that every `fill` accesses, most important first. Ranges beyond MAX_RANGES are ignored."""

    def add_private_range(self, start: Address, size: cython.int, bits_per_frame: cython.int) -> cython.void:
        """Adds memory that only this process uses: `size` bytes, plus `bits_per_frame` for each frame requested."""
        append_range(self, start, size, CACHE_LINE_SIZE, bits_per_frame)

    def add_shared_range(self, start: Address, size: cython.int) -> cython.void:
        """Adds code or data that all machines use. It is cached already, so only its page table entries are loaded."""
        append_range(self, start, size + 1, min(size, PAGE_TABLE_LINE_SPAN) or 1, 0)

    def add_nonzero_ranges(self, start: Address, size: cython.int) -> cython.void:
        """Adds the parts of guest RAM that are in use, estimated as the non-zero words. `start` may be NULL."""
        words: cython.pointer[uint64_t] = cython.cast(cython.pointer[uint64_t], start)
        first: cython.int = -1
        last: cython.int = -1
        index: cython.int
        for index in range(size // 8 if words else 0):
            if words[index]:
                if first >= 0 and index - last > MAX_ZERO_GAP_WORDS:
                    self.add_private_range(words + first, 8 * (last + 1 - first), 0)
                    first = -1
                first, last = index if first < 0 else first, index
        if first >= 0:
            self.add_private_range(words + first, 8 * (last + 1 - first), 0)

    def prefetch_hot_memory(self, out: cython.pointer[int16_t], frame_count: cython.int) -> cython.void:
        """Prefetches the listed ranges and `frame_count` frames of `out`, and periodically rebuilds the list."""
        index: cython.int
        if frame_count >= MAX_LIVE_FRAMES:
            return
        for index in range(self.range_count):
            entry: PrefetchRange = self.ranges[index]
            prefetch_range(entry.start, entry.size + (entry.bits_per_frame * frame_count >> 3), entry.stride)
        if out:
            prefetch_range(out, 4 * frame_count, CACHE_LINE_SIZE)
        if self.wake_count % REFRESH_INTERVAL == FIRST_REFRESH:
            self.range_count = 0
            self.list_hot_memory()
        self.wake_count += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def append_range(
    machine: PrefetchingMachine, start: Address, size: cython.int, stride: cython.int, bits_per_frame: cython.int
) -> cython.void:
    if machine.range_count < MAX_RANGES:
        machine.ranges[machine.range_count] = PrefetchRange(
            cython.cast(cython.p_char, start), size, stride, bits_per_frame
        )
        machine.range_count += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def prefetch_range(start: Address, size: cython.Py_ssize_t, stride: cython.int) -> cython.void:
    offset: cython.Py_ssize_t = 0
    while offset < size:
        prefetch(cython.cast(cython.p_char, start) + offset)
        offset += stride
