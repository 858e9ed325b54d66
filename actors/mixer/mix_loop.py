"""The mixer actor's real-time code, which never takes the GIL.

Two threads may mix, one at a time. A device's callback mixes whatever the output ring lacks for its request, which is
normally everything. The mix thread keeps the ring at its target, for any other sink and for a mixer under load.
"""

from __future__ import annotations

import cython
from cython.cimports.chiplane.base.locks import try_lock, unlock
from cython.cimports.chiplane.base.native import MONOTONIC, PROCESS_CPU, load_acquire, read_clock_ns, sleep_until
from cython.cimports.libc.stdint import int64_t
from cython.cimports.posix.unistd import write

from chiplane.actors.protocol.settings import Settings

if not cython.compiled:
    from chiplane.actors.mixer.buffer_size import BufferSize
    from chiplane.mixer.latency import MixScheduler
    from chiplane.sinks.output_reader import OutputReader

# While the mix thread has nothing to mix, it runs once in this many periods. That delays no cue: either the device's
# callback mixes, or there is no listener and the clock waits for the thread.
IDLE_PERIOD_COUNT = cython.declare(int64_t, 4)
LOCK_RETRY_NS = cython.declare(int64_t, 50_000)


@cython.final
@cython.cclass
class MixLoop:
    """A byte is written to `event_descriptor` after each mix that produces events.

    Attributes:
        output: The output ring.
        clock_reader: While it is open, the mix thread discards frames through it in real time, in place of a sink.
    """

    def __init__(self, settings: Settings, scheduler: MixScheduler, event_descriptor: int) -> None:
        self.scheduler, self.output, self.buffer_size = scheduler, scheduler.output, BufferSize(settings)
        self.clock_reader = OutputReader(self.output, is_open=False)
        self.lock, self.event_descriptor, self.notified_event_count = 0, event_descriptor, -1
        self.period_ns, self.frames_per_ns = round(settings.mix_period_seconds * 1e9), settings.rate * 1e-9
        status = self.output.status
        status.device_frames = status.playback_origin_ns = 0
        if status.is_streaming:
            # The sink died with the previous mixer process, so the gap has not been counted as underflow.
            status.underflow_frames += round((read_clock_ns(MONOTONIC) - status.heartbeat) * self.frames_per_ns)
            status.is_streaming = 0
        self.update_ring_target()

    def update_ring_target(self) -> int64_t:
        """Publishes the size of the output buffer, and returns the part of it that the ring holds."""
        status = self.output.status
        self.buffer_size.record_request(status.max_request_frames)
        status.max_request_frames = 0
        device_frames: int64_t = status.device_frames
        target_frames: int64_t = self.buffer_size.get_ring_target(
            device_frames, self.scheduler.mixer.machine_voice_count
        )
        status.buffer_frames = device_frames + target_frames
        return target_frames

    def finish_mix(self, first_frame: int64_t, start_ns: int64_t, delay_ns: int64_t) -> cython.void:
        """Measures the mix that began at `first_frame` and `start_ns`, reports its events, and releases the lock."""
        state = self.scheduler.mixer.state
        self.buffer_size.record_mix(
            state.frame - first_frame,
            cython.cast(int64_t, (read_clock_ns(MONOTONIC) - start_ns) * self.frames_per_ns + 0.5),
            cython.cast(int64_t, delay_ns * self.frames_per_ns),
        )
        if self.notified_event_count != state.event_write_index and write(self.event_descriptor, b"!", 1):
            self.notified_event_count = state.event_write_index
        unlock(cython.address(self.lock))

    def mix_for_device(self, frame_count: int64_t) -> cython.void:
        """Makes the ring hold `frame_count` frames, unless the clock has stopped."""
        indexes = self.output.indexes
        end_frame: int64_t = indexes.read_index + frame_count
        while load_acquire(cython.address(indexes.write_index)) < end_frame:
            now_ns: int64_t = read_clock_ns(MONOTONIC)
            if try_lock(cython.address(self.lock)):
                first_frame: int64_t = self.scheduler.mixer.state.frame
                self.scheduler.mix_until(end_frame)
                self.finish_mix(first_frame, now_ns, 0)
                return
            sleep_until(now_ns + LOCK_RETRY_NS)

    def run_cycle(self, elapsed_frames: int64_t, now_ns: int64_t, delay_ns: int64_t) -> cython.bint:
        """Runs one cycle of the mix thread, which holds the lock. Returns whether the thread is idle."""
        state, status = self.scheduler.mixer.state, self.output.status
        first_frame: int64_t = state.frame
        target_frames: int64_t = self.update_ring_target()
        if self.clock_reader.is_open:
            if not self.scheduler.mixer.voice_count and status.is_streaming:
                self.scheduler.mix_until(status.indexes.read_index + min(elapsed_frames, self.scheduler.latency_frames))
            # A suspension of any length counts as one second at most.
            self.clock_reader.read_frames(cython.NULL, min(elapsed_frames, state.sample_rate))
        self.scheduler.fill_ring(target_frames, elapsed_frames)
        self.scheduler.visit_lanes()
        status.heartbeat = now_ns
        if self.scheduler.mixer.voice_count:
            status.cpu_ns = read_clock_ns(PROCESS_CPU)
        is_silent: cython.bint = (
            not self.scheduler.mixer.voice_count and not state.scheduled_count and status.is_streaming
        )
        self.finish_mix(first_frame, now_ns, delay_ns if target_frames and status.device_frames else 0)
        return not target_frames or (is_silent and self.clock_reader.is_open)

    def run(self) -> None:
        """Is the mix thread. It runs a cycle at multiples of the mix period, and never returns."""
        start_ns: int64_t = read_clock_ns(MONOTONIC)
        wakeup_ns: int64_t = start_ns
        frames_since_start: int64_t = 0
        with cython.nogil:
            while True:
                now_ns: int64_t = read_clock_ns(MONOTONIC)
                if not try_lock(cython.address(self.lock)):
                    sleep_until(now_ns + self.period_ns // 4)
                    wakeup_ns += self.period_ns // 4
                    continue
                elapsed_frames: int64_t = cython.cast(int64_t, (now_ns - start_ns) * self.frames_per_ns)
                elapsed_frames -= frames_since_start
                frames_since_start += elapsed_frames
                is_idle: cython.bint = self.run_cycle(elapsed_frames, now_ns, max(0, now_ns - wakeup_ns))
                wakeup_ns = now_ns - now_ns % self.period_ns + self.period_ns * (IDLE_PERIOD_COUNT if is_idle else 1)
                # An overloaded thread also sleeps, because a real-time thread that never does is throttled or killed.
                sleep_until(max(wakeup_ns, read_clock_ns(MONOTONIC) + LOCK_RETRY_NS))


@cython.cclass
class MixingReader(OutputReader):
    """A device's reader, which mixes the frames that it reads. It starts closed."""

    def __init__(self, loop: MixLoop) -> None:
        OutputReader.__init__(self, loop.output, is_open=False)
        self.loop = loop

    def prepare_frames(self, frame_count: int64_t) -> cython.void:
        self.loop.mix_for_device(frame_count)
