"""One system's configuration and shared-memory layout, which every actor receives on its command line."""

__lazy_modules__ = ["chiplane.mixer.handle"]

import mmap
from pathlib import Path

from msgspec import Struct, field

from chiplane.base.ring import get_ring_size
from chiplane.mixer.handle import STATE_BYTES
from chiplane.sinks.spec import SinkSpec

MAX_MACHINES = 4096
LANE_COUNT = 2 * MAX_MACHINES  # a voice briefly holds two lanes while it seeks
CLIP_MEMORY_BYTES = 1 << 30
GOLDEN_RATIO_FRACTION = 0.6180339887498949  # any number of its multiples spread evenly over 0 to 1


def _round_up_to_pages(size: int) -> int:
    return -(-size // mmap.ALLOCATIONGRANULARITY) * mmap.ALLOCATIONGRANULARITY


class Settings(Struct, frozen=True):
    """The shared memory is sparse. It holds the mixer's state, the output ring, the lanes and the clips, in order."""

    rate: int
    latency_frames: int  # the latency target
    keeps_journal: bool = False
    directory: str = ""  # the runtime directory, which holds the sockets
    memory_handle: int | str = -1  # a descriptor or a path, depending on the platform
    host_pid: int = 0
    sink: SinkSpec | None = None  # None if the sink runs in the host
    cores: tuple[int, ...] = ()  # the cores to spread machines over; empty leaves that to the operating system
    formats: tuple[str, ...] = ()  # preloaded at start-up, so that the first idle workers have them too
    output_latency_frames: int = 0  # the size of the output buffer; 0 is automatic
    state_bytes: int = field(default_factory=lambda: STATE_BYTES)  # so that a launcher does not load the mixer

    @property
    def step_frames(self) -> int:
        """How far a machine may exceed the latency target: a video frame, or a third of the target if less."""
        return min(self.rate // 60, self.latency_frames // 3)

    @property
    def mix_period_seconds(self) -> float:
        frame_count = min(self.latency_frames / 12, self.output_latency_frames / 3 or self.latency_frames)
        return round(min(0.004, frame_count / self.rate), 5)

    @property
    def ring_capacity(self) -> int:
        """The frames that each lane, and the output ring, can hold."""
        return 1 << (self.latency_frames + self.step_frames).bit_length()

    @property
    def ring_bytes(self) -> int:
        return _round_up_to_pages(get_ring_size(self.ring_capacity))

    @property
    def output_offset(self) -> int:
        return _round_up_to_pages(self.state_bytes)

    def get_lane_offset(self, lane_index: int) -> int:
        return self.output_offset + (1 + lane_index) * self.ring_bytes

    @property
    def clips_offset(self) -> int:
        return self.get_lane_offset(LANE_COUNT)

    @property
    def memory_bytes(self) -> int:
        return self.clips_offset + CLIP_MEMORY_BYTES

    def get_address(self, socket_name: str) -> str:
        return f"ipc://{self.directory}/{socket_name}"

    @property
    def wakeup_socket_path(self) -> str:
        """The datagram socket by which the mixer wakes the supervisor when it has events."""
        return f"{self.directory}/wakeup"

    def get_sound_path(self, sound_id: int) -> Path:
        return Path(self.directory, f"sound-{sound_id}")

    def get_prototype_path(self, prototype_id: int) -> Path:
        return Path(self.directory, f"prototype-{prototype_id}")
