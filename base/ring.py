"""Single-producer, single-consumer ring buffers of stereo frames, in memory that the caller supplies.

The memory starts with a status page, whose fields ring.pxd describes. The frames follow it.
"""

from collections.abc import Buffer

import cython
from cython.cimports.chiplane.base.native import MONOTONIC, load_acquire, read_clock_ns, store_release
from cython.cimports.chiplane.base.ring import (
    ERROR_MESSAGE_BYTES,
    FLOAT_FRAME_BYTES,
    INDEXES_OFFSET,
    STATUS_BYTES,
    LaneStatus,
    OutputStatus,
    RingIndexes,
)
from cython.cimports.libc.stdint import INT64_MAX, int16_t
from cython.cimports.libc.string import memcpy, memset


def get_ring_size(capacity: int) -> int:
    """Returns the size in bytes of a ring of `capacity` frames, including its status page.

    There is room for float frames. A ring of 16-bit frames never touches the second half, which then takes no memory.
    """
    return STATUS_BYTES + FLOAT_FRAME_BYTES * capacity


@cython.cclass
class Ring:
    """One process's view of a ring of `capacity` frames. `capacity` is a power of two."""

    if not cython.compiled:
        capacity: int

    def __init__(self, memory: Buffer, capacity: int) -> None:
        self.memory = memoryview(memory)
        view: cython.uchar[::1] = self.memory
        if capacity < 1 or capacity & (capacity - 1):
            raise ValueError(f"capacity must be a power of two, not {capacity}")
        if len(view) < get_ring_size(capacity):
            raise ValueError(f"a ring of {capacity} frames needs {get_ring_size(capacity)} bytes, not {len(view)}")
        self.indexes = cython.cast(cython.pointer[RingIndexes], cython.address(view[INDEXES_OFFSET]))
        self.frames = cython.cast(cython.pointer[int16_t], cython.address(view[STATUS_BYTES]))
        self.capacity = capacity

    @property
    def read_index(self) -> int:
        return self.indexes.read_index

    @read_index.setter
    def read_index(self, index: int) -> None:
        store_release(cython.address(self.indexes.read_index), index)

    @property
    def write_index(self) -> int:
        return self.indexes.write_index

    @write_index.setter
    def write_index(self, index: int) -> None:
        store_release(cython.address(self.indexes.write_index), index)

    @property
    def buffered_frames(self) -> int:
        """The number of frames that have been written and not yet read."""
        read_index = load_acquire(cython.address(self.indexes.read_index))
        return max(0, min(self.capacity, load_acquire(cython.address(self.indexes.write_index)) - read_index))


@cython.final
@cython.cclass
class Lane(Ring):
    """The ring from one machine to the mixer. Its indexes are the machine's own frame numbers."""

    def __init__(self, memory: Buffer, capacity: int) -> None:
        Ring.__init__(self, memory, capacity)
        self.status = cython.cast(cython.pointer[LaneStatus], cython.cast(cython.p_char, self.frames) - STATUS_BYTES)

    def reset(self, first_frame: int, start_frame: int) -> None:
        """Prepares the lane to play the machine's `first_frame` at the system's `start_frame`.

        A `start_frame` of -1 means as soon as the machine has rendered that frame.
        """
        memset(self.status, 0, cython.sizeof(LaneStatus))
        self.status.end_frame = INT64_MAX
        self.status.indexes.read_index = first_frame
        self.status.render_limit = first_frame + 1
        self.status.origin = start_frame - first_frame if start_frame >= 0 else INT64_MAX

    def close(self, end_frame: int, error_message: str = "") -> None:
        """Declares that no frame follows from `end_frame` on. `error_message` gives the cause of a failure."""
        encoded: bytes = error_message.encode(errors="replace")[: ERROR_MESSAGE_BYTES - 1] + b"\0"
        memcpy(self.status.error_message, cython.cast(cython.p_char, encoded), len(encoded))
        store_release(cython.address(self.status.end_frame), end_frame)

    @property
    def origin(self) -> int | None:
        """The system frame that corresponds to index 0, or None until the lane has started."""
        return None if self.status.origin == INT64_MAX else self.status.origin

    @property
    def is_closed(self) -> bool:
        return self.status.end_frame != INT64_MAX

    @property
    def error_message(self) -> str:
        encoded: bytes = self.status.error_message[:ERROR_MESSAGE_BYTES]
        return encoded.partition(b"\0")[0].decode(errors="replace")

    @property
    def heartbeat(self) -> int:
        return self.status.heartbeat

    @property
    def cpu_ns(self) -> int:
        return self.status.cpu_ns

    @property
    def rendered_frames(self) -> int:
        return self.status.rendered_frames

    @property
    def peak(self) -> int:
        return self.status.peak

    @property
    def underflow_frames(self) -> int:
        return self.status.underflow_frames

    @property
    def render_limit(self) -> int:
        return self.status.render_limit

    @render_limit.setter
    def render_limit(self, index: int) -> None:
        store_release(cython.address(self.status.render_limit), index)

    @property
    def lead_frames(self) -> int:
        return self.status.lead_frames

    @property
    def output_frames(self) -> int:
        return self.status.output_frames

    @output_frames.setter
    def output_frames(self, frame_count: int) -> None:
        self.status.output_frames = frame_count

    @property
    def is_parked(self) -> bool:
        return self.status.is_parked != 0

    @is_parked.setter
    def is_parked(self, is_parked: bool) -> None:
        self.status.is_parked = is_parked

    @property
    def wakeup_slack_frames(self) -> int:
        return self.status.wakeup_slack_frames

    @wakeup_slack_frames.setter
    def wakeup_slack_frames(self, frame_count: int) -> None:
        self.status.wakeup_slack_frames = frame_count

    @property
    def sent_packet_count(self) -> int:
        return self.status.sent_packet_count

    @sent_packet_count.setter
    def sent_packet_count(self, packet_count: int) -> None:
        self.status.sent_packet_count = packet_count


@cython.final
@cython.cclass
class OutputRing(Ring):
    """The ring from the mixer to the sink. Its indexes are the system's frame numbers."""

    def __init__(self, memory: Buffer, capacity: int) -> None:
        Ring.__init__(self, memory, capacity)
        self.status = cython.cast(cython.pointer[OutputStatus], cython.cast(cython.p_char, self.frames) - STATUS_BYTES)
        self.read_lock = 0

    @property
    def heartbeat(self) -> int:
        return self.status.heartbeat

    @property
    def cpu_ns(self) -> int:
        return self.status.cpu_ns

    @property
    def underflow_frames(self) -> int:
        return self.status.underflow_frames

    @property
    def dropped_frames(self) -> int:
        return self.status.dropped_frames

    @property
    def buffer_frames(self) -> int:
        return self.status.buffer_frames

    @property
    def late_command_count(self) -> int:
        return self.status.late_mixer_commands + self.status.late_machine_commands

    def count_late_machine_command(self) -> None:
        self.status.late_machine_commands += 1

    def set_device_frames(self, frame_count: int) -> None:
        """Records the size of the buffer of a device that has been opened, or 0 when the device has been closed."""
        self.status.device_frames, self.status.playback_origin_ns = frame_count, 0

    def get_playback_frame(self, rate: int) -> int:
        """Returns the frame that is audible now. Without a device, that is the next frame that the sink takes."""
        origin_ns = load_acquire(cython.address(self.status.playback_origin_ns))
        if not origin_ns:
            return max(0, self.read_index - self.status.device_frames)
        return max(0, min(self.read_index, round((read_clock_ns(MONOTONIC) - origin_ns) * 1e-9 * rate)))
