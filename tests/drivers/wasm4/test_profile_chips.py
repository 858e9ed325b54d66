import numpy as np
import pytest

from chiplane.drivers.wasm4 import demo
from chiplane.drivers.wasm4.midi import MidiTranslator
from chiplane.drivers.wasm4.profile_chips import render_wav_note
from chiplane.drivers.wasm4.words import pack_tone
from tests.drivers.wasm4.helpers import (
    PULSE_AMPLITUDE,
    RATE,
    UPDATE_FRAMES,
    create_trace_player,
    create_wasm4_machine,
    render_frames,
)


def find_peak_frequency(samples, rate):
    return np.abs(np.fft.rfft(samples - samples.mean())).argmax() * rate / len(samples)


@pytest.mark.parametrize("channel", range(4))
@pytest.mark.parametrize("duration", [0, 1, 7, 0x02030405])
def test_a_wav_note_starts_and_ends_at_silence_within_its_length(channel, duration):
    note = render_wav_note(440 | 660 << 16, duration, 100, channel)
    assert len(note) == sum(duration.to_bytes(4)) * 8000 // 60
    assert set(note[:1] + note[-1:]) <= {0x80}


def test_a_wav_note_ramps_for_one_millisecond():
    note = render_wav_note(0, 3, 100, 0)
    ramp = [0x80 + 127 * step / 8 for step in range(8)]
    assert list(note) == pytest.approx(ramp + [0xFF] * 384 + ramp[::-1], abs=0.5)


def test_wav_plays_each_note_from_its_own_buffer_at_8_khz():
    words = pack_tone(hz=330, sustain=6, duty=0.5, pan="right")
    player = create_trace_player([(0, *words), (6, *words)], profile="wav")
    sound = render_frames(player, 1600)
    note = (np.frombuffer(render_wav_note(*words), np.uint8) - 128.0) * PULSE_AMPLITUDE / 127
    assert (player.rate, find_peak_frequency(note, 8000)) == (8000, 330)
    assert np.abs(sound[:, 1] - np.tile(note, 2)).max() < 1.5 and not sound[:, 0].any()


def test_wav_resumes_within_a_note_after_a_restore():
    original, other = create_wasm4_machine(demo.cart(), profile="wav"), create_wasm4_machine(demo.cart(), profile="wav")
    original.skip(4321)
    other.render(100)
    other.restore(original.snapshot())
    assert (
        other.render(5000)
        == original.render(5000)
        == create_wasm4_machine(demo.cart(), profile="wav").render(9321)[4 * 4321 :]
    )


def test_tones_plays_the_newest_tone_as_one_plain_square_wave():
    first = pack_tone(hz=300, slide_to=900, attack=20, release=70, volume=50, channel="triangle", pan="left")
    sound = render_frames(
        create_trace_player([(0, *first), (5, 0, 0, 0, 1), (30, 500, 30, 100, 3)], profile="tones"), 2 * RATE
    )
    assert (sound[:, 0] == sound[:, 1]).all() and not sound[RATE:].any()
    for part, hz, level in [
        (sound[: RATE // 2, 0], 300, PULSE_AMPLITUDE / 2),
        (sound[RATE // 2 : RATE, 0], 500, PULSE_AMPLITUDE),
    ]:
        assert find_peak_frequency(part, RATE) == hz
        assert np.percentile(abs(part), [10, 100]) == pytest.approx(level, abs=1)


def test_silence_emits_tone_and_rest_events_but_no_sound():
    player = create_trace_player([(0, 440, 5, 100, 1), (1, 440, 2, 100, 3), (3, 220, 1, 100, 3)], profile="silence")
    player.send(0, "trace", True)
    assert not render_frames(player, RATE).any()
    assert [(frame / UPDATE_FRAMES, name, *args[-1:]) for frame, name, *args in player.events()] == [
        *[(0, "tone", 1), (1, "tone", 3), (3, "tone", 3)],
        *[(4, "rest", 3), (5, "rest", 1), (6, "ended")],
    ]


@pytest.mark.parametrize("profile", ["stream", "wav", "tones"])
def test_the_hard_mute_clears_the_channels_and_sound_waits_for_the_next_tone(profile):
    player = create_trace_player([(0, 0, 255, 100, 0), (45, 0, 255, 100, 1), (90, 0, 255, 100, 1)], profile=profile)
    half = player.rate // 2
    for command in [(0, "trace", True), (half, "sound", False), (2 * half, "sound", True)]:
        player.send(*command)
    sound = render_frames(player, 4 * half)[:, 0]
    assert sound[10:half].all() and not sound[half + 128 : 3 * half].any() and sound[3 * half + 10 :].all()
    assert np.abs(np.diff(sound[half - 1 : 3 * half])).max() <= PULSE_AMPLITUDE / 100
    assert [event[:2] for event in player.events()] == [(0, "tone"), (half, "rest"), (3 * half, "tone")]


def test_midi_has_the_pitch_level_and_pan_of_each_tone():
    midi = MidiTranslator()
    bend, pan, on = midi.start_note(*pack_tone(note=60.25, sustain=9, volume=25, channel="triangle", pan="left"))
    assert (bend.pitch, pan.control, pan.value) == (1024, 10, 0)
    assert (on.type, on.channel, on.note, on.velocity) == ("note_on", 2, 60, 64)
    off, *_, on = midi.start_note(440, 9, 100, 2)
    assert (off.type, off.note, on.note, on.velocity) == ("note_off", 60, 69, 127)
    *_, drum = midi.start_note(100, 9, 100, 3)
    assert (drum.channel, drum.note) == (9, 36)
    assert not list(midi.start_note(440, 0, 100, 0))
    assert [(off.type, off.channel) for off in midi.stop_all_notes()] == [("note_off", 2), ("note_off", 9)]
