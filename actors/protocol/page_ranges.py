"""The ranges of a system's sparse shared memory that the mix uses.

The first access to a page in each process is a page fault, which the mix must not wait for. The supervisor therefore
sends these ranges to the mixer process, whose main thread reads them first.
"""

from chiplane.actors.protocol.codec import Message
from chiplane.actors.protocol.settings import LANE_COUNT, Settings
from chiplane.mixer.handle import MAX_SCHEDULED, MAX_VOICES, get_state_arrays

# The elements of each array are added in batches, one batch ahead of their use.
VOICES_PER_BATCH, COMMANDS_PER_BATCH, LANES_PER_BATCH = 512, 1024, 8


class MapPages(Message):
    ranges: list[tuple[int, int]]  # offsets and sizes, in bytes


class PageRanges:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sizes: dict[int, int] = {}  # by offset
        self._new_sizes: dict[int, int] = {}
        self._voice_count = self._command_count = self._lane_count = 0
        self._voices, self._schedule = get_state_arrays()
        self.add_range(0, self._voices[0])
        self.add_range(settings.output_offset, settings.ring_bytes)
        self.use_voice_slot(0)
        self.use_schedule(0)
        self.use_lane(0, is_stream=False)

    def add_range(self, offset: int, size: int) -> None:
        if size > self._sizes.get(offset, 0):
            self._sizes[offset] = self._new_sizes[offset] = size

    def remove_range(self, offset: int) -> None:
        self._sizes.pop(offset, None)
        self._new_sizes.pop(offset, None)

    def use_voice_slot(self, slot: int) -> None:
        if slot + VOICES_PER_BATCH >= self._voice_count:
            end = min(MAX_VOICES, slot + 2 * VOICES_PER_BATCH)
            self._voice_count = self._add_elements(self._voices, self._voice_count, end)

    def use_schedule(self, command_count: int) -> None:
        if command_count + COMMANDS_PER_BATCH >= self._command_count:
            end = min(MAX_SCHEDULED, command_count + 2 * COMMANDS_PER_BATCH)
            self._command_count = self._add_elements(self._schedule, self._command_count, end)

    def use_lane(self, lane_index: int, *, is_stream: bool) -> None:
        """Only a stream can write float frames, which take the second half of a lane."""
        settings = self._settings
        if lane_index + LANES_PER_BATCH >= self._lane_count:
            end = min(LANE_COUNT, lane_index + 2 * LANES_PER_BATCH)
            for index in range(self._lane_count, end):
                self.add_range(settings.get_lane_offset(index), settings.ring_bytes - 4 * settings.ring_capacity)
            self._lane_count = end
        if is_stream:
            self.add_range(settings.get_lane_offset(lane_index), settings.ring_bytes)

    def _add_elements(self, array: tuple[int, int], start: int, end: int) -> int:
        offset, element_bytes = array
        self.add_range(offset + start * element_bytes, (end - start) * element_bytes)
        return end

    def renew_ranges(self) -> None:
        """Makes `take_request` return all the ranges again, for a new mixer process."""
        self._new_sizes = dict(self._sizes)

    def take_request(self) -> MapPages | None:
        """Returns the ranges that are new since the previous call, if there are any."""
        new_sizes, self._new_sizes = self._new_sizes, {}
        return MapPages(list(new_sizes.items())) if new_sizes else None
