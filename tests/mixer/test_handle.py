"""The commands and events of a MixerHandle, with the mixer run directly."""

import mmap

import numpy as np
import pytest

from chiplane.actors.client.offline_loop import apply_due_commands, mix_span, plan_span
from chiplane.dsp.sample_layout import SampleLayout
from chiplane.mixer.core import Mixer
from chiplane.mixer.events import CommandApplied, CueApplied, VoiceClosed
from chiplane.mixer.handle import FIRST_BUS_FADER, MAX_DUCKERS, MAX_VOICES, STATE_BYTES, MixerHandle

RATE, LEVEL = 48_000, 10_000


@pytest.fixture
def handle():
    handle = MixerHandle(memoryview(mmap.mmap(-1, STATE_BYTES + (1 << 20))), STATE_BYTES, 0, 1, 0, STATE_BYTES)
    handle.initialize(RATE, True)
    return handle


def play_constant(handle, slot, frame_count, level=LEVEL, bus=0, frame=0):
    clip_offset = handle.add_clip(
        np.full(frame_count, level, np.int16).tobytes(), SampleLayout(1, RATE, 0, frame_count)
    )
    handle.open_voice(frame, 1, slot, slot + 1, clip_offset, group=0, bus=bus, play_count=1)
    handle.start_voice(frame, 2, slot, slot + 1, lane_index=-1, position=0, start_frame=frame, fade_frames=0)


def render_frames(handle, frame_count):
    handle.commit()
    mixer, output = Mixer(handle), bytearray(4 * frame_count)
    while apply_due_commands(mixer) and handle.frame < frame_count:
        mix_span(mixer, output, handle.frame, plan_span(mixer, frame_count - handle.frame))
    return np.frombuffer(output, np.int16).reshape(-1, 2)


def test_events_give_the_frames_of_commands_and_of_the_end_of_a_voice(handle):
    play_constant(handle, 0, 100, level=0, frame=30)
    render_frames(handle, 200)
    assert handle.take_events() == [CommandApplied(1, 30), CueApplied(2, 30, 0, 0), VoiceClosed(1, 130, 100, 0)]
    assert handle.take_events() == []


def test_none_leaves_a_control_unchanged(handle):
    play_constant(handle, 0, 100)
    handle.set_controls(0, 3, 0, 1, gain=2, pan=None, rate=None, fade_frames=0)
    handle.set_controls(0, 4, 0, 1, gain=None, pan=0.5, rate=None, fade_frames=0)
    assert render_frames(handle, 100).tolist() == [[LEVEL, 2 * LEVEL]] * 100


def test_a_ducker_uses_its_own_attack_hold_and_release_times(handle):
    play_constant(handle, 0, 10_000)
    play_constant(handle, 1, 2000, level=1000, bus=1)
    handle.set_ducking(
        0, 3, 0, FIRST_BUS_FADER, FIRST_BUS_FADER + 1, 0.25, attack_frames=1000, hold_frames=1500, release_frames=4000
    )
    # The trigger's declick ramp falls below the threshold of 104 after 384 * (1 - 0.104) frames.
    hold_end = 2000 + 344 + 1500
    frames = np.arange(9000)
    gains = np.interp(frames, [0, 1000, hold_end, hold_end + 4000], [1, 0.25, 0.25, 1])
    expected = LEVEL * gains + np.interp(frames, [2000, 2384], [1000, 0])
    assert render_frames(handle, 9000)[:, 0] == pytest.approx(expected, abs=10)


@pytest.mark.parametrize(
    ("method", "arguments", "parameter"),
    [
        ("open_voice", (MAX_VOICES, 1, -1, 0, 0, 1), "slot"),
        ("open_voice", (0, 0, -1, 0, 0, 1), "voice_id"),
        ("open_voice", (0, 1, -1, 0, 4, 1), "bus"),
        ("start_voice", (0, 1, 0, 0, 0, 0), "lane_index"),
        ("set_controls", (0, 1, None, 1.5, None, 0), "pan"),
        ("stop_voice", (0, 1, -1), "fade_frames"),
        ("set_play_count", (0, 1, 2**70), "play_count"),
        ("set_ducking", (MAX_DUCKERS, FIRST_BUS_FADER, FIRST_BUS_FADER + 1, 0.5, 1, 1, 1), "slot"),
    ],
)
def test_an_argument_out_of_range_is_named_and_nothing_is_queued(handle, method, arguments, parameter):
    free_command_count = handle.free_command_count
    with pytest.raises(ValueError, match=f"^{parameter} must be"):
        getattr(handle, method)(0, 1, *arguments)
    assert handle.free_command_count == free_command_count


def test_a_full_queue_refuses_a_command(handle):
    for serial in range(handle.free_command_count):
        handle.stop_voice(0, serial, 0, 1, 0)
    with pytest.raises(ValueError, match="already holds 4096 commands"):
        handle.stop_voice(0, 0, 0, 1, 0)
