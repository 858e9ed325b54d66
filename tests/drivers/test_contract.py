"""The properties that the engine requires of every machine."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chiplane.drivers import registry
from chiplane.drivers.engine_commands import EngineCommand
from chiplane.drivers.looping import LoopingMachine, create_machine
from chiplane.drivers.machine import Machine
from chiplane.drivers.resampled import ResampledMachine
from tests.contract_cases import collect_contract_cases

RATE = 48_000
CONTRACT_CASES = collect_contract_cases()
parametrize_cases = pytest.mark.parametrize("case", CONTRACT_CASES, ids=lambda case: case.name)
splits = st.lists(st.one_of(st.integers(0, 9), st.integers(0, 9000)), min_size=1, max_size=12)


def create_case_machine(case, rate=RATE):
    """Creates the machine as the engine does: a stream repeats by itself, and a console needs a LoopingMachine."""
    sound = registry.load_bytes(case.data, case.format)
    create = partial(create_machine, sound.format, sound.data, rate, sound.first_track, case.options)
    return create() if registry.get_format(case.format).console == "pcm" else LoopingMachine(create)


parametrize_cases_with_channels = pytest.mark.parametrize(
    "case", [case for case in CONTRACT_CASES if create_case_machine(case).channels], ids=lambda case: case.name
)


def create_commanded_machine(case):
    """Returns a machine with the case's commands, mutes and an unmute queued at unaligned frames."""
    machine = create_case_machine(case)
    mutes = [("mute", 1), ("mute", 0)] if machine.channels else []
    for index, command in enumerate([*case.commands, *mutes]):
        machine.send(1001 + 3003 * index, *command)
    if machine.channels:  # The second of these arrives during the ramp of the first, and so do the case's commands.
        machine.send(900, "mute", 2)
        machine.send(1050, "mute", 6)
    return machine


def get_factory(format_name):
    """Returns an object that is the same for the formats whose machines are created by the same code."""
    create = registry.get_format(format_name).create
    return getattr(create, "__code__", create)


def decode_frames(data):
    return np.frombuffer(data, np.int16).reshape(-1, 2).astype(int)


def test_every_built_in_machine_has_a_contract_case():
    machines = {get_factory(name) for name in registry.BUILT_IN}
    assert machines <= {get_factory(case.format) for case in CONTRACT_CASES}


@parametrize_cases
@pytest.mark.parametrize("rate", [8000, 44_100, RATE, 192_000])
def test_a_machine_is_audible_at_any_rate(case, rate):
    machine = create_case_machine(case, rate)
    assert decode_frames(machine.render(rate)).std() > 100
    assert (machine.frame, machine.fault) == (rate, None)


@parametrize_cases
@settings(max_examples=15)
@given(sizes=splits)
def test_any_split_gives_the_same_bytes(case, sizes):
    machine = create_commanded_machine(case)
    assert b"".join(machine.render(size) for size in sizes) == create_commanded_machine(case).render(sum(sizes))


@parametrize_cases
@settings(max_examples=15)
@given(sizes=splits)
def test_skip_reaches_the_same_state_as_render(case, sizes):
    machine = create_commanded_machine(case)
    for size in sizes:
        machine.skip(size)
    expected = create_commanded_machine(case)
    expected.render(sum(sizes))
    assert machine.render(3000) == expected.render(3000)


@parametrize_cases
@settings(max_examples=10)
@given(frame=st.integers(0, RATE))
def test_a_snapshot_restores_exactly_in_another_machine(case, frame):
    original, other = create_commanded_machine(case), create_case_machine(case)
    original.render(frame)
    snapshot = original.snapshot()
    expected = original.render(20_000)
    other.render(777)
    for machine in (other, original):
        machine.restore(snapshot)
        assert machine.frame == frame
        assert machine.render(20_000) == expected


@parametrize_cases
def test_a_command_changes_nothing_before_its_frame(case):
    baseline = decode_frames(create_case_machine(case).render(RATE))
    mutes = [("mute", (1 << len(create_case_machine(case).channels)) - 1)] if create_case_machine(case).channels else []
    for command in [*case.commands, *mutes]:
        machine = create_case_machine(case)
        assert machine.send(12_345, *command) == 12_345
        changed = np.flatnonzero((decode_frames(machine.render(RATE)) != baseline).any(axis=1))
        assert changed.size and changed[0] >= 12_345, command
        assert machine.fault is None


@parametrize_cases
def test_a_late_command_is_scheduled_for_the_current_frame(case):
    machine = create_case_machine(case)
    machine.skip(500)
    assert machine.send(0, "mute", 0) == 500


@parametrize_cases
def test_an_unknown_command_is_a_fault_and_then_silence(case):
    machine = create_case_machine(case)
    machine.send(100, "no such command")
    assert not decode_frames(machine.render(5000))[400:].any()
    assert [event[1] for event in machine.events()] == ["fault"]
    assert "no such command" in machine.fault


@parametrize_cases_with_channels
def test_channels_played_alone_sum_to_the_mix(case):
    count = len(create_case_machine(case).channels)
    stems = []
    for channel in range(count):
        machine = create_case_machine(case)
        machine.send(0, "mute", ((1 << count) - 1) ^ (1 << channel))
        stems.append(decode_frames(machine.render(RATE // 2)))
    assert sum(stem.std() > 10 for stem in stems) >= 2
    assert np.abs(sum(stems) - decode_frames(create_case_machine(case).render(RATE // 2))).max() <= 2 * count


@parametrize_cases_with_channels
@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize("is_unmute", [False, True])
def test_a_mute_is_ramped(case, rate, is_unmute):
    """Compares with machines that never change: the weight of the new mask rises by at most 1% per frame."""
    all_channels_mask, start = 2 ** len(create_case_machine(case).channels) - 1, rate // 4 + 1
    masks = (all_channels_mask, 0) if is_unmute else (0, all_channels_mask)
    old, new, changed = (create_case_machine(case, rate) for _ in range(3))
    for machine, mask in (old, masks[0]), (new, masks[1]), (changed, masks[0]):
        machine.send(0, "mute", mask)
    changed.send(start, "mute", masks[1])
    old, new, changed = (decode_frames(machine.render(start + rate // 4))[start:] for machine in (old, new, changed))
    peak = np.abs(new - old).max()
    assert peak > 1000
    assert (np.abs(changed - old)[:100].max(axis=1) <= 0.01 * peak * np.arange(1, 101) + 1).all()
    assert (changed - new)[-rate // 8 :].std() < (old - new)[-rate // 8 :].std() / 2  # An echo may remain.


@parametrize_cases_with_channels
@pytest.mark.parametrize("frame", [901, 1002, 1049, 1051, 1283, 1285, 1500])
def test_a_skip_and_a_snapshot_during_a_mute_ramp_are_exact(case, frame):
    expected = create_commanded_machine(case).render(5000)[4 * frame :]
    skipped, restored = create_commanded_machine(case), create_case_machine(case)
    skipped.skip(frame)
    restored.restore(skipped.snapshot())
    assert skipped.render(5000 - frame) == restored.render(5000 - frame) == expected


@parametrize_cases_with_channels
def test_a_mute_before_the_first_frame_is_not_ramped(case):
    machine = create_case_machine(case)
    machine.send(0, "mute", 2 ** len(machine.channels) - 1)
    assert not any(machine.render(RATE // 4))


@parametrize_cases_with_channels
@pytest.mark.parametrize("rate", [44_100, RATE])
def test_captured_stems_sum_to_the_unchanged_mix(case, rate):
    machine, mix, stems = create_case_machine(case, rate), b"", []
    machine.send(0, EngineCommand.CAPTURE_STEMS)
    for size in 1, 130, 5000, 19_000:
        mix += machine.render(size)
        ((frame_count, chunks),) = (event[2:] for event in machine.events() if event[1] == "stems")
        assert frame_count == size
        stems.append([decode_frames(chunk or bytes(4 * size)) for chunk in chunks])
    stems = np.concatenate(stems, axis=1)
    assert mix == create_case_machine(case, rate).render(len(mix) // 4)
    assert len(stems) == len(registry.get_format(case.format).stems or machine.channels)
    assert np.count_nonzero(stems.std(axis=(1, 2)) > 10) >= 2
    assert np.abs(stems.sum(axis=0) - decode_frames(mix)).max() <= 2 * np.count_nonzero(stems.any(axis=(1, 2)))
    if case.format != "ssf":  # Its effects have their own stem.
        for channel in range(min(4, len(machine.channels))):
            solo_machine = create_case_machine(case, rate)
            solo_machine.send(0, "mute", 2 ** len(machine.channels) - 1 ^ 1 << channel)
            assert np.array_equal(stems[channel], decode_frames(solo_machine.render(len(mix) // 4)))


@parametrize_cases_with_channels
def test_metering_preserves_the_output_and_finds_the_audible_channels(case):
    machine = create_case_machine(case)
    for frame in range(0, RATE // 2, 3000):
        machine.send(frame, EngineCommand.MEASURE_CHANNELS)
    assert machine.render(RATE // 2) == create_case_machine(case).render(RATE // 2)
    levels = np.array([event[2] for event in machine.events() if event[1] == "levels"])
    assert levels.shape == (8, len(machine.channels))
    assert np.count_nonzero(levels.max(axis=0) > 10) >= 2


@pytest.mark.parametrize("name", [name for name in registry.BUILT_IN if registry.get_format(name).channels is not None])
def test_a_format_declares_the_channels_of_its_machine(name):
    file_format = registry.get_format(name)
    cases = [case for case in CONTRACT_CASES if get_factory(case.format) is get_factory(name)]
    assert {create_case_machine(case).channels for case in cases} == {file_format.channels}


@pytest.mark.parametrize("native_rate", [RATE, 32_000])
@pytest.mark.parametrize("command", [("passes", 3), ("meter",)])
def test_a_console_command_never_reaches_the_engine(command, native_rate):
    received = []

    class RecordingMachine(Machine):
        def produce(self, out):
            if self.frame + len(out) // 2 > self.rate // 10:
                self.finish(self.rate // 10)

        def apply(self, name, *args):
            received.append((name, *args))

    def create():
        machine = RecordingMachine(native_rate)
        return machine if native_rate == RATE else ResampledMachine(machine, RATE)

    machine = LoopingMachine(create)
    machine.send(100, *command)
    machine.render(RATE)
    assert received == [command]
    assert machine.events() == [(RATE // 10, "ended")]  # One repetition, and no "levels" event.
