"""Computes a stream's position in its sound from the marks that its machines emit."""

__lazy_modules__ = ["chiplane.drivers.pcm.playhead"]

from collections import deque
from typing import Any

from chiplane.drivers.pcm.playhead import restore_playhead

MAX_MARKS = 256  # for each lane; that includes all those that have not been mixed yet


class StreamPosition:
    """Each seek gives the voice a new machine on another lane, so marks are kept by lane."""

    def __init__(self) -> None:
        self._marks: dict[int, deque[tuple[int, Any]]] = {}

    def add_mark(self, lane_index: int, frame: int, mark: Any) -> None:
        self._marks.setdefault(lane_index, deque(maxlen=MAX_MARKS)).append((frame, mark))

    def reset_lane(self, lane_index: int) -> None:
        """Discards the marks of the machine that had the lane before a seek's new one."""
        self._marks.pop(lane_index, None)

    def locate_frame(self, lane_index: int | None, frame: int) -> int | None:
        """Returns the position in the sound at a frame of a lane (None: the newest).

        It returns None until that lane's machine has emitted a mark.
        """
        marks = list(self._marks.get(next(reversed(self._marks), -1) if lane_index is None else lane_index, ()))
        if not marks:
            return None
        mark_frame, mark = next((each for each in reversed(marks) if each[0] <= frame), marks[0])
        playhead = restore_playhead(mark)
        playhead.advance(max(0, frame - mark_frame))
        return playhead.position
