"""Renders a machine into its lane, without the GIL. The lane's indexes are the machine's own frame numbers."""

from typing import Any

import cython
from cython.cimports.chiplane.actors.machine.render_loop import WAKE_IMMEDIATELY, WAKE_ON_MESSAGE
from cython.cimports.chiplane.base.native import (
    MONOTONIC,
    PROCESS_CPU,
    load_acquire,
    prefetch,
    read_clock_ns,
    set_time_slice,
    simd_void,
    sleep_until,
    store_release,
    wait_readable,
)
from cython.cimports.chiplane.base.ring import CACHE_LINE_BYTES
from cython.cimports.libc.stdint import INT64_MAX, int16_t, int64_t

if not cython.compiled:
    from chiplane.base.ring import Lane
    from chiplane.drivers.machine import Machine
    from chiplane.dsp.sample_format import measure_float_peak

# The maximum CPU time between snapshots, which bounds the work that a restarted machine must repeat. Time spent
# skipping counts three times: it already runs with warm caches, so a restart repeats it no faster, whereas a restart
# repeats live rendering about three times as fast.
SNAPSHOT_INTERVAL_NS = cython.declare(int64_t, 160_000_000)
TIME_SLICE_NS = cython.declare(int64_t, 300_000)  # longer than the mixer's, and shorter than a starting machine's
IDLE_TIMEOUT_NS = cython.declare(int64_t, 100_000_000)


def get_timeout_ns(wakeup_ns: int64_t) -> int64_t:
    return IDLE_TIMEOUT_NS if wakeup_ns == WAKE_ON_MESSAGE else max(0, wakeup_ns - read_clock_ns(MONOTONIC))


def measure_peak(samples: cython.pointer[int16_t], frame_count: int64_t, peak: cython.pointer[int64_t]) -> simd_void:
    minimum: int16_t = 0
    maximum: int16_t = 0
    i: cython.Py_ssize_t
    for i in range(2 * frame_count):
        minimum, maximum = min(minimum, samples[i]), max(maximum, samples[i])
    peak[0] = max(maximum, -minimum)


@cython.final
@cython.cclass
class RenderLoop:
    """Wakes at regular intervals, and each time renders the batch of frames that fills the lane to its lead.

    Args:
        machine: The machine to run.
        lane: The lane to write to.
        latency_frames: The latency target.
        step_frames: The number of frames by which the lane and the output buffer together may exceed the target. It
            is 0 offline, where the caller decides what is rendered.
        mix_period_seconds: The time between mix cycles.
        phase: The fraction (0 to 1) of an interval by which the wakeups are shifted. Different phases keep machines
            from waking, and from taking snapshots, together.

    Attributes:
        is_interactive: Whether the lane is kept short, so that commands take effect sooner.
        can_rewind: Whether the machine is a stream, for which `rewind_machine` is cheap.
    """

    def __init__(
        self,
        machine: Machine,
        lane: Lane,
        latency_frames: int = 0,
        step_frames: int = 0,
        mix_period_seconds: float = 0,
        phase: float = 0,
    ) -> None:
        self.latency_frames, self.extra_lead_frames = latency_frames, 0
        self.is_interactive = self.can_rewind = False
        self.machine, self.lane, self.step_frames = machine, lane, step_frames
        self.phase = phase
        lane.status.is_float = machine.is_float
        self.mix_period_ns = round(mix_period_seconds * 1e9)
        self.skip_ns = self.rendered_frames = self.batch_count = 0
        self.work_ns = read_clock_ns(PROCESS_CPU)
        self.next_snapshot_ns = self.work_ns + round(SNAPSHOT_INTERVAL_NS * (1 - phase / 2))
        self.has_produced_output = False
        if step_frames:
            set_time_slice(0)

    @property
    def is_snapshot_due(self) -> bool:
        return self.work_ns >= self.next_snapshot_ns

    def take_snapshot(self) -> bytes:
        """Returns the machine's state, and restarts the snapshot interval."""
        self.next_snapshot_ns = self.work_ns + SNAPSHOT_INTERVAL_NS
        return self.machine.snapshot()

    def take_events(self) -> list[tuple[Any, ...]]:
        """Returns the machine's pending events. Its end and any fault are reported by closing the lane instead."""
        events = self.machine.events()
        self.lane.close(self.machine.end, self.machine.fault or "")
        return [event for event in events if event[1] not in ("ended", "fault")]

    def rewind_machine(self, snapshot: bytes, min_frame: int64_t) -> None:
        """Discards the lane's frames beyond its lead, but none before `min_frame`, so that they are rendered again.

        `snapshot` is from `min_frame` or earlier, and includes every command that the machine has received.
        """
        indexes = self.lane.indexes
        frame: int64_t = max(min_frame, load_acquire(cython.address(indexes.read_index)) + self.get_lead_frames())
        if frame >= self.machine.frame or self.machine.end != INT64_MAX:
            return
        store_release(cython.address(indexes.write_index), frame)
        self.machine.restore(snapshot)
        self.machine.skip(frame - self.machine.frame)
        self.machine.events()  # they have already been reported
        self.next_snapshot_ns = 0  # the supervisor's snapshot may be from a later frame

    def render_until(self, stop_frame: int64_t) -> cython.void:
        """Runs the machine to `stop_frame`. Frames before the lane's read index are skipped instead of rendered."""
        status = self.lane.status
        read_index: int64_t = load_acquire(cython.address(status.indexes.read_index))
        skip_count: int64_t = min(stop_frame, read_index) - self.machine.frame
        if skip_count > 0:
            start_ns: int64_t = read_clock_ns(PROCESS_CPU)
            self.machine.run(cython.NULL, skip_count)
            end_ns: int64_t = read_clock_ns(PROCESS_CPU)
            self.skip_ns += end_ns - start_ns
            self.work_ns = end_ns + 2 * self.skip_ns
        self.rendered_frames += max(0, stop_frame - self.machine.frame)
        while self.machine.frame < stop_frame:
            offset: int64_t = self.machine.frame & (self.lane.capacity - 1)
            frame_count: int64_t = min(stop_frame - self.machine.frame, self.lane.capacity - offset)
            samples: cython.pointer[int16_t] = self.lane.frames + (2 * offset << self.machine.is_float)
            self.machine.run(samples, frame_count)
            if self.step_frames and self.machine.is_float:
                status.peak = measure_float_peak(cython.cast(cython.p_float, samples), 2 * frame_count)
            elif self.step_frames:
                measure_peak(samples, frame_count, cython.address(status.peak))
        store_release(cython.address(status.indexes.write_index), min(self.machine.frame, self.machine.end))

    def get_lead_frames(self) -> int64_t:
        """Returns how many frames a full lane holds.

        Unless the cores are busy, that is enough less than the target for a command that is scheduled one target
        ahead of the clock to arrive in time.
        """
        status = self.lane.status
        output_frames: int64_t = min(max(0, status.output_frames), self.latency_frames // 2)
        lead_frames: int64_t = self.latency_frames + self.step_frames - output_frames
        if self.is_interactive:
            short_frames: int64_t = max(self.latency_frames // 4, output_frames + self.latency_frames // 16)
            lead_frames = min(lead_frames, short_frames + self.extra_lead_frames)
        elif status.wakeup_slack_frames:
            return lead_frames
        return min(lead_frames, self.latency_frames - self.latency_frames // 8)

    def get_interval_frames(self, lead_frames: int64_t) -> int64_t:
        """Returns the time between wakeups. The rest of the lead is the time by which the machine may be late."""
        if self.is_interactive:
            return min(lead_frames // 3, self.machine.rate // 20)
        slack_frames: int64_t = min(max(0, self.lane.status.wakeup_slack_frames), lead_frames // 3)
        return min(2 * lead_frames // 5 + slack_frames, self.machine.rate // 20)

    def get_wakeup_ns(self, interval_frames: int64_t) -> int64_t:
        """Returns the time of the next wakeup, which comes shortly after a mix cycle, when the lane is emptiest."""
        period_count: int64_t = max(1, interval_frames * 1_000_000_000 // (self.machine.rate * self.mix_period_ns))
        delay_ns: int64_t = self.mix_period_ns // 4
        period_index: int64_t = (read_clock_ns(MONOTONIC) - delay_ns) // self.mix_period_ns
        period_index += period_count - (period_index + cython.cast(int64_t, self.phase * period_count)) % period_count
        return period_index * self.mix_period_ns + delay_ns

    def render_batch(self, read_index: int64_t, lead_frames: int64_t) -> cython.void:
        """Fills the lane. The mixer gets each half of the lead at once, which is enough for it to start the voice."""
        status = self.lane.status
        is_late: cython.bint = self.has_produced_output and self.machine.frame < read_index
        if is_late:
            self.extra_lead_frames = min(self.latency_frames, self.extra_lead_frames + self.latency_frames // 8)
        while self.machine.frame < read_index + lead_frames:
            chunk_end: int64_t = max(self.machine.frame, read_index) + lead_frames // 2 + 1
            self.render_until(min(chunk_end, read_index + lead_frames))
        if not self.has_produced_output:
            self.has_produced_output = True
            set_time_slice(TIME_SLICE_NS)
        self.batch_count += 1
        is_overdue: cython.bint = self.rendered_frames - status.rendered_frames > self.machine.rate // 4
        if self.batch_count % 8 == 1 or is_late or is_overdue:  # reading the CPU clock is a system call
            status.cpu_ns, status.rendered_frames = read_clock_ns(PROCESS_CPU) - self.skip_ns, self.rendered_frames
            self.work_ns = status.cpu_ns + 3 * self.skip_ns
            self.extra_lead_frames = max(0, self.extra_lead_frames - 1)

    def run_iteration(self) -> int64_t:
        """Renders a batch. Returns a monotonic wakeup time, WAKE_IMMEDIATELY or WAKE_ON_MESSAGE."""
        status = self.lane.status
        status.heartbeat += 1
        if status.is_parked or self.machine.frame >= self.machine.end:
            return WAKE_ON_MESSAGE
        read_index: int64_t = load_acquire(cython.address(status.indexes.read_index))
        if read_index - self.machine.frame > self.machine.rate:
            # Skipping one second at a time keeps the heartbeat advancing.
            self.render_until(self.machine.frame + self.machine.rate)
            return WAKE_IMMEDIATELY
        lead_frames: int64_t = self.get_lead_frames()
        status.lead_frames = lead_frames
        if self.machine.frame < read_index + lead_frames or not self.has_produced_output:
            self.render_batch(read_index, lead_frames)
        interval_frames: int64_t = self.get_interval_frames(lead_frames)
        if load_acquire(cython.address(status.indexes.read_index)) - read_index > interval_frames // 2:
            return WAKE_IMMEDIATELY
        return self.get_wakeup_ns(interval_frames)

    def run_once(self) -> int:
        """Runs one iteration, and returns the nanoseconds until the next one is due."""
        with cython.nogil:
            wakeup_ns: int64_t = self.run_iteration()
        return 0 if wakeup_ns == WAKE_IMMEDIATELY else max(1, get_timeout_ns(wakeup_ns))

    def run_until_interrupted(self, descriptor: cython.int, received_packet_count: int64_t) -> None:
        """Runs until `descriptor` is readable, or there is an event, a due snapshot or the first output to report.

        While `received_packet_count` equals the lane's `sent_packet_count`, a loop that is not interactive and cannot
        rewind sleeps without polling `descriptor`. That is cheaper, and a command has no effect before the next batch.
        """
        had_produced_output: cython.bint = self.has_produced_output
        status = self.lane.status
        loop_address = cython.cast(cython.p_char, cython.cast(cython.p_void, self))
        machine_address, lane_address = cython.cast(cython.p_void, self.machine), cython.cast(cython.p_void, self.lane)
        with cython.nogil:
            while True:
                wakeup_ns: int64_t = self.run_iteration()
                if (
                    self.machine.has_pending_events
                    or self.work_ns >= self.next_snapshot_ns
                    or self.has_produced_output != had_produced_output
                ):
                    break
                must_poll: cython.bint = wakeup_ns == WAKE_ON_MESSAGE or self.is_interactive or self.can_rewind
                if wakeup_ns and not must_poll and status.sent_packet_count == received_packet_count:
                    sleep_until(wakeup_ns)
                    # These cache lines were evicted during the sleep. Prefetching overlaps their misses.
                    prefetch(status)
                    prefetch(cython.address(status.indexes.read_index))
                    prefetch(loop_address)
                    prefetch(loop_address + CACHE_LINE_BYTES)
                    prefetch(machine_address)
                    prefetch(lane_address)
                has_unread_packet: cython.bint = status.sent_packet_count != received_packet_count
                if (must_poll or has_unread_packet) and wait_readable(descriptor, get_timeout_ns(wakeup_ns)):
                    break
