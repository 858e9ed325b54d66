"""Decides how far the mixer runs ahead of the sink. With a device's own buffer, that makes up the output buffer."""

import cython
from cython.cimports.libc.stdint import int64_t

from chiplane.actors.protocol.settings import Settings

DECAY_SECONDS = cython.declare(cython.double, 20)  # the time constant with which the buffer shrinks
LOAD_SECONDS = cython.declare(cython.double, 0.1)  # the time constant of the measured load
# So many machines need more of the latency target in their lanes, so that they can wake less often.
MANY_MACHINES = cython.declare(int64_t, 1500)


@cython.final
@cython.cclass
class BufferSize:
    """All durations are in frames."""

    def __init__(self, settings: Settings) -> None:
        self.rate, self.latency_frames = settings.rate, settings.latency_frames
        self.period_frames = round(settings.mix_period_seconds * settings.rate)
        self.fixed_frames, self.is_sink_in_host = settings.output_latency_frames, settings.sink is None
        self.load = self.needed_frames = self.max_request_frames = 0

    def record_mix(self, frame_count: int64_t, work_frames: int64_t, delay_frames: int64_t) -> cython.void:
        """Records that mixing `frame_count` frames took `work_frames`, and that it started `delay_frames` late."""
        seconds: cython.double = cython.cast(cython.double, frame_count) / self.rate
        self.load += (cython.cast(cython.double, work_frames) / self.rate - self.load * seconds) / (
            LOAD_SECONDS + seconds
        )
        decay: cython.double = DECAY_SECONDS / (DECAY_SECONDS + seconds)
        needed_frames: cython.double = 2 * (work_frames + delay_frames) + self.load * self.latency_frames
        self.needed_frames = min(max(needed_frames, decay * self.needed_frames), self.latency_frames // 2)
        self.max_request_frames *= decay

    def record_request(self, frame_count: int64_t) -> cython.void:
        """Records that the sink requested `frame_count` frames at once."""
        self.max_request_frames = max(self.max_request_frames, min(frame_count, self.latency_frames))

    def get_ring_target(self, device_frames: int64_t, machine_count: int64_t) -> int64_t:
        """Returns the frames to keep in the ring, for a device that buffers `device_frames`, or for none if that is 0.

        At 0, the device's callback does all the mixing.
        """
        target: int64_t = self.latency_frames // 2
        if self.fixed_frames and not self.is_sink_in_host:
            target = 0 if device_frames else self.fixed_frames
        elif device_frames:
            target = max(0, cython.cast(int64_t, self.needed_frames) - device_frames)
        elif machine_count >= MANY_MACHINES and not self.is_sink_in_host:
            target = self.latency_frames // 3
        # Mixing a large request at once would empty the lanes, so the ring collects its frames in advance.
        request_frames: int64_t = cython.cast(int64_t, self.max_request_frames)
        if (device_frames or self.is_sink_in_host) and request_frames > self.latency_frames // 4:
            target = max(target, min(request_frames + 3 * self.period_frames, self.latency_frames))
        return target
