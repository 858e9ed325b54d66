"""A mapping of one system's whole shared memory."""

__lazy_modules__ = ["chiplane.actors.platforms.pages"]

import mmap
from functools import cached_property

from chiplane.actors.platforms.pages import discard_pages
from chiplane.actors.protocol.page_ranges import PageRanges
from chiplane.actors.protocol.settings import LANE_COUNT, Settings
from chiplane.base.ring import Lane, OutputRing
from chiplane.dsp.sample_layout import SampleLayout
from chiplane.mixer.handle import MixerHandle


class SharedMemory:
    def __init__(self, settings: Settings, mapping: mmap.mmap) -> None:
        self._settings, self._mapping, self._view = settings, mapping, memoryview(mapping)
        lanes_offset, capacity = settings.get_lane_offset(0), settings.ring_capacity
        self.mixer = MixerHandle(
            self._view, lanes_offset, settings.ring_bytes, capacity, LANE_COUNT, settings.clips_offset
        )
        self.output = OutputRing(self._view[settings.output_offset : lanes_offset], capacity)

    def get_lane(self, lane_index: int) -> Lane:
        offset = self._settings.get_lane_offset(lane_index)
        return Lane(self._view[offset : offset + self._settings.ring_bytes], self._settings.ring_capacity)

    @cached_property
    def page_ranges(self) -> PageRanges:
        return PageRanges(self._settings)

    def map_pages(self, offset: int, size: int) -> None:
        """Reads a byte of each page in a range, so that this process takes its page faults now."""
        self._view[offset - offset % mmap.PAGESIZE : offset + size : mmap.PAGESIZE].tobytes()

    def add_clip(self, samples: bytes, layout: SampleLayout) -> int:
        """Returns the result of `MixerHandle.add_clip`."""
        clip_offset = self.mixer.add_clip(samples, layout)
        self.page_ranges.add_range(
            self._settings.clips_offset + clip_offset, self.mixer.get_clip_bytes(samples, layout)
        )
        return clip_offset

    def remove_clip(self, clip_offset: int) -> None:
        """Frees a clip that no voice plays, and returns its whole pages to the operating system."""
        self.page_ranges.remove_range(self._settings.clips_offset + clip_offset)
        start, end = (self._settings.clips_offset + offset for offset in self.mixer.remove_clip(clip_offset))
        start, end = start + -start % mmap.PAGESIZE, end - end % mmap.PAGESIZE
        if start < end:
            discard_pages(self._mapping, start, end - start, is_shared=self._settings.memory_handle != -1)
