"""The mix scheduler on a simulated clock, with real lanes, render loops and an output reader, in one process."""

import mmap

import numpy as np
import pytest
from toy_console import Toy, compute_expected_samples, encode_toy_file

from chiplane.actors.machine.render_loop import RenderLoop
from chiplane.base.ring import Lane, OutputRing, get_ring_size
from chiplane.mixer.core import Mixer
from chiplane.mixer.handle import STATE_BYTES, MixerHandle
from chiplane.mixer.latency import MixScheduler
from chiplane.sinks.output_reader import OutputReader
from tests.support import LEVEL, RATE, RELEASE_FRAMES, get_largest_step

LATENCY_FRAMES, STEP_FRAMES, CYCLE_FRAMES, CAPACITY = 2400, 800, 192, 4096
BUFFER_FRAMES = 384  # of the output
LEAD_FRAMES = 2100  # seven eighths of the target
CYCLES_PER_WAKEUP = 4


class Harness:
    """Plays one toy machine for each dictionary of settings."""

    def __init__(self, *sounds, buffer_frames=BUFFER_FRAMES):
        self.buffer_frames, self.cycle = buffer_frames, 0
        ring_size = get_ring_size(CAPACITY)
        clips_offset = STATE_BYTES + len(sounds) * ring_size
        memory = memoryview(mmap.mmap(-1, clips_offset + mmap.PAGESIZE))
        self.handle = MixerHandle(memory, STATE_BYTES, ring_size, CAPACITY, len(sounds), clips_offset)
        self.handle.initialize(RATE, False)
        self.output = OutputRing(bytearray(ring_size), CAPACITY)
        self.replace_mixer()
        self.reader, self.buffers, self.lanes, self.loops = OutputReader(self.output), [], [], []
        for index, sound in enumerate(sounds):
            lane = Lane(memory[STATE_BYTES + index * ring_size :], CAPACITY)
            lane.reset(0, 0)
            lane.output_frames = buffer_frames
            self.lanes.append(lane)
            self.loops.append(
                RenderLoop(
                    Toy(encode_toy_file(**sound), RATE, 1), lane, LATENCY_FRAMES, STEP_FRAMES, CYCLE_FRAMES / RATE
                )
            )
            self.handle.open_voice(-1, 0, index, index + 1, clip_offset=-1, group=0, bus=0, play_count=1)
            self.handle.start_voice(-1, 0, index, index + 1, lane_index=index, position=0, start_frame=0, fade_frames=0)
        self.handle.commit()
        self.run_cycles(24)

    def replace_mixer(self):
        self.scheduler = MixScheduler(Mixer(self.handle), self.output, LATENCY_FRAMES)

    def run_cycles(self, cycle_count, stalled_lanes=(), is_mixer_stalled=False, cycles_per_read=1):
        """Returns the output's fill level after each cycle."""
        fill_levels = []
        for cycle in range(cycle_count):
            for lane_index, loop in enumerate(self.loops):
                is_due = loop.is_interactive or self.cycle % CYCLES_PER_WAKEUP == 0
                while is_due and lane_index not in stalled_lanes and not loop.run_once():
                    pass
            self.cycle += 1
            if not is_mixer_stalled:
                self.scheduler.run_once(self.buffer_frames, CYCLE_FRAMES)
            fill_levels.append(self.output.buffered_frames)
            if cycle % cycles_per_read == 0:
                buffer = np.zeros((CYCLE_FRAMES * cycles_per_read, 2), np.int16)
                self.buffers.append(buffer[: self.reader(buffer), 0])
        return fill_levels

    @property
    def left(self):
        """The left channel of all frames that have been read."""
        return np.concatenate(self.buffers)


def test_the_cushion_is_in_the_lanes_and_the_mixer_does_not_run_ahead():
    harness = Harness({"saw": 1}, {"square": 50})
    assert set(harness.run_cycles(200)) == {BUFFER_FRAMES}
    harness.loops[0].run_once()
    assert harness.lanes[0].buffered_frames == harness.lanes[0].lead_frames == LEAD_FRAMES
    assert np.array_equal(harness.left, compute_expected_samples(0, len(harness.left), saw=1, square=50))
    assert (harness.output.underflow_frames, harness.handle.lane_underflow) == (0, 0)


@pytest.mark.parametrize(
    ("output_frames", "slack_frames", "is_interactive", "expected_frames"),
    [
        (288, 0, False, LEAD_FRAMES),
        (1200, 0, False, LATENCY_FRAMES + STEP_FRAMES - 1200),
        (288, 300, False, LATENCY_FRAMES + STEP_FRAMES - 288),
        (288, 0, True, LATENCY_FRAMES // 4),
        (1200, 0, True, 1200 + LATENCY_FRAMES // 16),
    ],
)
def test_a_new_machine_fills_its_lane_at_once(output_frames, slack_frames, is_interactive, expected_frames):
    lane = Lane(bytearray(get_ring_size(CAPACITY)), CAPACITY)
    lane.reset(0, -1)
    lane.output_frames, lane.wakeup_slack_frames = output_frames, slack_frames
    loop = RenderLoop(Toy(encode_toy_file(saw=1), RATE, 1), lane, LATENCY_FRAMES, STEP_FRAMES, CYCLE_FRAMES / RATE)
    loop.is_interactive = is_interactive
    loop.run_once()
    assert lane.buffered_frames == expected_frames


def test_a_short_lane_grows_after_an_underflow_and_then_shrinks():
    harness = Harness({"saw": 1})
    harness.loops[0].is_interactive = True
    harness.run_cycles(20)
    short_frames = harness.lanes[0].lead_frames
    assert short_frames <= 0.015 * RATE and harness.handle.lane_underflow == 0
    harness.run_cycles(5, stalled_lanes=[0])
    harness.run_cycles(5)
    assert harness.lanes[0].lead_frames > short_frames + 250
    harness.run_cycles(2500)
    assert harness.lanes[0].lead_frames == short_frames


def test_a_command_whose_frame_has_passed_is_counted_once():
    harness = Harness({"saw": 1})
    late_count = harness.output.late_command_count
    for frame in (-1, harness.handle.frame - 1, harness.handle.frame, harness.handle.frame + 500):
        harness.handle.set_controls(frame, 0, 0, 1, gain=0.5, pan=None, rate=None, fade_frames=0)
    harness.handle.commit()
    harness.run_cycles(10)
    assert harness.output.late_command_count == late_count + 1


def test_a_short_machine_stall_causes_no_underflow():
    harness = Harness({"saw": 1}, {"square": 50})
    for _ in range(10):
        harness.run_cycles(4, stalled_lanes=[1])
        harness.run_cycles(8)
    assert harness.handle.lane_underflow == 0
    assert np.array_equal(harness.left, compute_expected_samples(0, len(harness.left), saw=1, square=50))


def test_an_empty_lane_gives_silence_and_is_not_waited_for():
    harness = Harness({"saw": 1}, {"level": LEVEL})
    fill_levels = harness.run_cycles(60, stalled_lanes=[1])
    assert set(fill_levels) == {BUFFER_FRAMES}
    assert (harness.output.underflow_frames, harness.lanes[0].underflow_frames) == (0, 0)
    assert harness.lanes[1].underflow_frames == harness.handle.lane_underflow > 0
    harness.run_cycles(60)
    residual = harness.left - compute_expected_samples(0, len(harness.left), saw=1)
    assert residual[0] == residual[-1] == LEVEL
    assert np.count_nonzero(residual == 0) == pytest.approx(harness.lanes[1].underflow_frames - RELEASE_FRAMES, abs=2)
    assert get_largest_step(residual) <= LEVEL / 100


def test_a_late_machine_skips_ahead_and_stays_in_sync():
    harness = Harness({"saw": 1})
    harness.run_cycles(400, stalled_lanes=[0])
    harness.run_cycles(60)
    assert np.array_equal(harness.left[-3000:], compute_expected_samples(len(harness.left) - 3000, 3000, saw=1))


def test_a_parked_lane_is_not_waited_for_and_its_silence_is_underflow():
    harness = Harness({"saw": 1})
    harness.lanes[0].is_parked = True
    assert min(harness.run_cycles(50)[1:]) == BUFFER_FRAMES
    assert harness.lanes[0].underflow_frames >= 50 * CYCLE_FRAMES - LEAD_FRAMES


def test_a_stalled_mixer_causes_output_underflow_but_no_lane_underflow():
    harness = Harness({"saw": 1})
    buffered_frames = harness.output.buffered_frames
    harness.run_cycles(50, is_mixer_stalled=True)
    harness.run_cycles(50)
    assert harness.output.underflow_frames == 50 * CYCLE_FRAMES - buffered_frames
    assert harness.handle.lane_underflow == 0


def test_large_sink_reads_cause_no_underflow():
    harness = Harness({"saw": 1}, buffer_frames=11 * CYCLE_FRAMES)
    harness.run_cycles(400, cycles_per_read=8)
    assert (harness.output.underflow_frames, harness.handle.lane_underflow) == (0, 0)


def test_a_new_mixer_continues_from_the_shared_state():
    harness = Harness({"saw": 1}, {"square": 50})
    harness.replace_mixer()
    harness.run_cycles(50)
    assert np.array_equal(harness.left, compute_expected_samples(0, len(harness.left), saw=1, square=50))


@pytest.mark.parametrize("index", [-(2**63), -1, 2**40, 2**63 - 1])
def test_corrupt_indexes_in_one_lane_do_not_affect_the_mix(index):
    harness = Harness({"saw": 1}, {})
    for _ in range(50):
        harness.lanes[1].write_index = harness.lanes[1].read_index = harness.lanes[1].render_limit = index
        harness.run_cycles(1, stalled_lanes=[1])
    assert np.array_equal(harness.left, compute_expected_samples(0, len(harness.left), saw=1))
    assert harness.output.underflow_frames == 0
