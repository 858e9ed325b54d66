"""Mixes a live system's frames into the output ring when they are needed, and measures the latency.

It never waits for a lane, and never mixes further because lanes are ready. A lane that is short gives silence.
"""

from __future__ import annotations

import cython
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.mixer.latency import LANES_PER_VISIT
from cython.cimports.chiplane.mixer.state import LATENCY_BIN_COUNT, QUEUE_CAPACITY
from cython.cimports.libc.stdint import INT64_MAX, int64_t

if not cython.compiled:
    from chiplane.base.ring import OutputRing
    from chiplane.mixer.core import Mixer
    from chiplane.mixer.voice_reader import count_available_frames


def count_late_commands(scheduler: MixScheduler) -> cython.void:
    """Counts the newly queued commands whose frame has already been mixed."""
    state, status = scheduler.mixer.state, scheduler.output.status
    write_index: int64_t = load_acquire(cython.address(state.command_write_index))
    index: int64_t
    for index in range(max(scheduler.checked_command_index, write_index - QUEUE_CAPACITY), write_index):
        status.late_mixer_commands += 0 <= state.commands[index % QUEUE_CAPACITY].frame < state.frame
    scheduler.checked_command_index = write_index


def record_latency(scheduler: MixScheduler, latency_frames: int64_t) -> cython.void:
    state = scheduler.mixer.state
    bin_index: int64_t = latency_frames * (LATENCY_BIN_COUNT // 4) // scheduler.latency_frames
    state.latency_histogram[min(LATENCY_BIN_COUNT - 1, bin_index)] += 1
    state.max_latency_frames = max(state.max_latency_frames, latency_frames)


@cython.final
@cython.cclass
class MixScheduler:
    """Runs `mixer` into `output`, for a latency target of `latency_frames`. One thread at a time may call it."""

    def __init__(self, mixer: Mixer, output: OutputRing, latency_frames: int) -> None:
        self.mixer, self.output, self.latency_frames = mixer, output, latency_frames
        self.checked_command_index, self.next_visit_index = mixer.state.command_read_index, 0

    def run_once(self, target_frames: int, elapsed_frames: int) -> None:
        """Calls `fill_ring` and `visit_lanes`, which Python code cannot call directly."""
        self.fill_ring(target_frames, elapsed_frames)
        self.visit_lanes()

    def mix_until(self, end_frame: int64_t) -> cython.void:
        """Applies the queued commands, and mixes until the clock reaches `end_frame` or its stop frame."""
        state, status = self.mixer.state, self.output.status
        stop_frame: int64_t = load_acquire(cython.address(state.stop_frame))
        end_frame = min(end_frame, stop_frame, status.indexes.read_index + self.output.capacity)
        if end_frame == stop_frame:
            store_release(cython.address(status.is_streaming), 0)
        while True:
            count_late_commands(self)
            self.mixer.apply_due_commands()
            offset: int64_t = state.frame & (self.output.capacity - 1)
            span_end: int64_t = min(end_frame, state.frame + self.output.capacity - offset)
            frame_count: int64_t = self.mixer.get_span_length(span_end - state.frame)
            if frame_count > 0:
                self.mixer.mix_frames(self.output.frames + 2 * offset, frame_count)
            store_release(cython.address(status.indexes.write_index), state.frame)
            if frame_count <= 0 or state.frame == end_frame:
                break
        if state.frame < stop_frame:
            store_release(cython.address(status.is_streaming), 1)

    def fill_ring(self, target_frames: int64_t, elapsed_frames: int64_t) -> cython.void:
        """Mixes until the ring holds `target_frames`. `elapsed_frames` is the real time since the previous call.

        So that it does not empty the lanes, it mixes at most 1.5 times as fast as real time, and at most a quarter of
        the latency target at once. When the clock starts, the sink therefore gets nothing until the ring has filled.
        """
        state, status = self.mixer.state, self.output.status
        read_index: int64_t = load_acquire(cython.address(status.indexes.read_index))
        if target_frames and not status.is_streaming and state.frame == read_index:
            store_release(cython.address(status.is_filling), 1)
        max_count: int64_t = min(elapsed_frames + elapsed_frames // 2, self.latency_frames // 4)
        self.mix_until(min(read_index + target_frames, state.frame + max_count))
        if state.frame >= min(read_index + target_frames, state.stop_frame):
            store_release(cython.address(status.is_filling), 0)

    def visit_lanes(self) -> cython.void:
        """Gives the next LANES_PER_VISIT lanes the size of the output buffer, and records their latency.

        If no machine is playing, it records the latency of the output alone.
        """
        state, status = self.mixer.state, self.output.status
        output_frames: int64_t = status.device_frames + state.frame - status.indexes.read_index
        has_recorded_latency: cython.bint = False
        _: cython.int
        for _ in range(min(LANES_PER_VISIT, self.mixer.machine_voice_count)):
            self.next_visit_index = (self.next_visit_index + 1) % self.mixer.machine_voice_count
            voice = self.mixer.machine_voices[self.next_visit_index]
            if voice.lane_index < 0:
                continue
            self.mixer.handle.get_lane_status(voice.lane_index).output_frames = status.buffer_frames
            available_count: int64_t = count_available_frames(self.mixer.handle, voice.lane_index, voice.cursor.index)
            if state.frame < voice.pause_frame and available_count != INT64_MAX:
                record_latency(self, output_frames + available_count)
                has_recorded_latency = True
        if not has_recorded_latency:
            record_latency(self, output_frames)
