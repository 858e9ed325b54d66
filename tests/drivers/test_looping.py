import numpy as np
import pytest
from toy_console import Toy, compute_expected_samples, encode_toy_file

from chiplane.drivers.looping import LoopingMachine
from chiplane.drivers.machine import Machine
from chiplane.drivers.resampled import ResampledMachine


def create_looping_toy(*looping_arguments, **settings):
    return LoopingMachine(lambda: Toy(encode_toy_file(**settings), 48_000, 1), *looping_arguments)


@pytest.mark.parametrize("block_frames", [97, 800, 100_000])
@pytest.mark.parametrize("level", [0, 9000])
def test_the_silence_timeout_ignores_a_dc_offset(block_frames, level):
    machine = create_looping_toy(1, 12_000, 240_000, square=100, quiet_from=2500, level=level)
    while machine.frame < 20_000:
        machine.skip(block_frames)
    assert 14_500 <= machine.end <= 14_500 + 256


@pytest.mark.parametrize("quiet_from", [2500, 4096, 4500, 8100])
def test_the_end_is_the_same_frame_for_any_split(quiet_from):
    ends = set()
    for block_frames in (97, 256, 800, 100_000):
        machine = create_looping_toy(1, 3000, 240_000, square=100, quiet_from=quiet_from)
        while machine.frame < 20_000:
            machine.skip(block_frames)
        ends.add(machine.end)
    assert len(ends) == 1 and abs(ends.pop() - quiet_from - 3000) <= 256


def test_an_inaudible_sound_ends_at_the_initial_silence_timeout():
    machine = create_looping_toy(1, 12_000, 240_000, level=5000)
    machine.render(300_000)
    assert machine.events() == [(240_000, "ended")]


def test_without_a_timeout_silence_does_not_end_a_sound():
    machine = create_looping_toy(square=100, quiet_from=10)
    machine.skip(1_000_000)
    assert machine.events() == []


@pytest.mark.parametrize("block_frames", [1000, 333, 5000])
def test_repetitions_are_gapless(block_frames):
    machine = create_looping_toy(3, saw=1, ends=1000)
    out = np.frombuffer(b"".join(machine.render(block_frames) for _ in range(12)), np.int16)[::2]
    assert np.array_equal(out[:3000], np.tile(compute_expected_samples(0, 1000, saw=1), 3))
    assert not out[3000:].any()
    assert machine.events() == [(3000, "ended")]


def test_an_empty_sound_cannot_loop_for_ever():
    machine = create_looping_toy(0, ends=0)
    machine.render(10)
    assert machine.end == 0


def test_a_fault_is_not_repeated():
    machine = create_looping_toy(0, saw=1, fails=500)
    machine.render(2000)
    assert machine.events() == [(500, "fault", "the toy broke")]


def test_a_muted_channel_stays_muted_in_the_next_repetition():
    machine = create_looping_toy(2, saw=1, level=7, ends=1000)
    machine.send(0, "mute", 2)
    assert set(np.frombuffer(machine.render(2000), np.int16)) == {7}


class ConstantMachine(Machine):
    """Each of its two channels is a constant of 10,000. It has no ramp of its own."""

    channels = ("first", "second")

    def __init__(self, rate, length):
        super().__init__(rate)
        self.state = [0]
        self.finish(length)

    def produce(self, out):
        np.asarray(out)[:] = 10_000 * (2 - self.state[0].bit_count())

    def apply(self, name, mask):
        self.state[0] = mask

    def get_state_parts(self):
        return [self.state]


@pytest.mark.parametrize(
    ("native_rate", "rate", "length"),
    [
        (8000, 8000, 2**40),
        (48_000, 48_000, 1100),
        (8000, 192_000, 2**40),
        (44_100, 8000, 2**40),
        (32_000, 48_000, 2**40),
    ],
)
@pytest.mark.parametrize("masks", [[3], [1, 2], [3, 0, 3, 1], [1, 0]])
@pytest.mark.parametrize("interval", [0, 7, 3000])
def test_no_change_of_the_mute_mask_steps_by_more_than_1_percent(native_rate, rate, length, masks, interval):
    def create():
        machine = ConstantMachine(native_rate, length)
        return machine if native_rate == rate else ResampledMachine(machine, rate)

    machine = LoopingMachine(create, 0)
    for index, mask in enumerate(masks):
        machine.send(1000 + interval * index, "mute", mask)
    out = np.frombuffer(machine.render(16_000), np.int16)[2 * 900 :: 2].astype(int)
    assert np.abs(np.diff(out)).max() <= 100
    assert out[-1] == pytest.approx(10_000 * (2 - masks[-1].bit_count()), abs=5)


def test_a_second_machine_exists_only_after_a_mute_needs_a_ramp():
    machines = []
    machine = LoopingMachine(lambda: machines.append(ConstantMachine(48_000, 2**40)) or machines[-1])
    machine.send(0, "mute", 1)
    machine.send(500, "mute", 1)
    machine.render(1000)
    assert len(machines) == 1
    machine.send(1000, "mute", 0)
    machine.render(10_000)
    assert [each.frame for each in machines] == [11_000, 1000 + 384]


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_an_interruption_inside_a_machine_is_a_fault_and_not_lost(interruption):
    class Interrupted(Toy):
        def produce(self, out):
            raise interruption

    machine = LoopingMachine(lambda: Interrupted(encode_toy_file(), 48_000, 1))
    machine.render(10)
    assert interruption.__name__ in machine.fault
