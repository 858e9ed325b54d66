import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_console import compute_expected_samples

import chiplane
from chiplane import AudioSystem, CueMode
from tests.support import (
    LEVEL,
    RATE,
    RELEASE_FRAMES,
    encode_wav,
    get_largest_step,
    make_noise,
    upload_clip,
    upload_constant,
    upload_machine,
    wait_until,
)

for_each_source = pytest.mark.parametrize("kind", ["clip", "machine"])


def saw(kind):
    return upload_clip(compute_expected_samples(0, 10 * RATE, saw=9)) if kind == "clip" else upload_machine(saw=9)


def test_one_voice_passes_bit_for_bit(audio):
    samples = make_noise(5000, level=32767)
    audio.play(upload_clip(samples))
    assert np.array_equal(audio.render(frames=5000), samples)


def test_voices_layer(audio):
    sound = upload_clip(make_noise(2000))
    audio.play(sound), audio.play(sound), audio.play(upload_machine(saw=3))
    assert np.array_equal(
        audio.render(frames=2000), 2 * make_noise(2000) + compute_expected_samples(0, 2000, saw=3)[:, None]
    )


@for_each_source
def test_at_starts_on_the_exact_frame(audio, kind):
    audio.play(saw(kind), at=12_345)
    out = audio.render(1.0)[:, 0]
    assert not out[:12_345].any()
    assert np.array_equal(out[12_345:], compute_expected_samples(0, RATE - 12_345, saw=9))


@for_each_source
def test_a_voice_that_is_stopped_before_its_start_ends_without_output(audio, kind):
    voice = audio.play(saw(kind), at=5000)
    audio.render(frames=100)
    voice.stop()
    assert not audio.render(frames=10_000).any()
    assert voice.ended_at == 100 and not audio.is_playing


@for_each_source
def test_a_pause_holds_a_voice_that_has_yet_to_start(audio, kind):
    voice = audio.play(saw(kind), at=5000)
    audio.pause()
    assert not audio.render(frames=10_000).any() and voice.position == 0
    audio.resume()
    assert not audio.render(frames=5000).any()
    assert np.array_equal(audio.render(frames=2000)[:, 0], compute_expected_samples(0, 2000, saw=9))


def test_voices_are_summed_in_the_order_of_their_calls_whenever_they_start(audio):
    """Floats cannot hold 1 beside 32,000,000, so the first voice's is lost. In the order of their starts, 2 is left."""
    for level, gain, at in [(1, 1, 400)] + [(32_000, 4, 300)] * 260 + [(-32_000, 4, 100)] * 260 + [(1, 1, 500)]:
        audio.play(upload_constant(level=level), gain=gain, at=at, loop=True)
    assert set(audio.render(20.0)[-100:, 0]) == {1}


@for_each_source
def test_a_start_in_the_past_keeps_in_step(audio, kind):
    audio.render(frames=5000)
    audio.play(saw(kind), at=1000)
    assert np.array_equal(
        audio.render(frames=2000)[RELEASE_FRAMES:, 0],
        compute_expected_samples(4000 + RELEASE_FRAMES, 2000 - RELEASE_FRAMES, saw=9),
    )


@for_each_source
@pytest.mark.parametrize(("pan", "sides"), [(-1, (1, 0)), (-0.25, (1, 0.75)), (0, (1, 1)), (0.5, (0.5, 1))])
def test_gain_and_pan_hold_from_the_first_frame(audio, kind, pan, sides):
    audio.play(upload_constant(kind), gain=0.5, pan=pan, loop=True)
    assert (audio.render(0.1) == np.multiply(sides, LEVEL / 2)).all()


@for_each_source
def test_a_fade_is_a_straight_line_from_its_frame(audio, kind):
    voice = audio.play(upload_constant(kind), loop=True)
    voice.set(gain=0.25, fade=0.5, at=1000)
    line = np.interp(np.arange(RATE), [999, 999 + RATE // 2], [LEVEL, LEVEL / 4])
    assert np.abs(audio.render(1.0)[:, 0] - line).max() <= 0.51
    assert voice.gain == 0.25


CUTS = {
    "stop": lambda audio, voice: voice.stop(),
    "stop all": lambda audio, voice: audio.stop(),
    "gain": lambda audio, voice: voice.set(gain=0),
    "pan": lambda audio, voice: voice.set(pan=1),
    "pause": lambda audio, voice: voice.pause(),
    "pause and resume": lambda audio, voice: (voice.pause(), voice.resume(at=audio.frame + 2000)),
    "pause and stop": lambda audio, voice: (voice.pause(), voice.stop(at=audio.frame + 10)),
    "seek": lambda audio, voice: voice.seek(0.01, fade=0.1),
    "group gain": lambda audio, voice: voice.group.set(gain=0),
    "group pause": lambda audio, voice: voice.group.pause(),
    "system pan": lambda audio, voice: audio.set(pan=1),
    "system pause": lambda audio, voice: audio.pause(),
    "level": lambda audio, voice: chiplane.set_levels(music=0),
    "end of the loop": lambda audio, voice: voice.set(loop=False) or voice.stop(at=audio.frame + 3000),
}


@for_each_source
@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize("cut", CUTS)
def test_nothing_clicks(kind, rate, cut):
    with AudioSystem.offline(rate=rate) as audio:
        voice = audio.play(upload_constant(kind), loop=True, group="g")
        before = audio.render(frames=1234)
        CUTS[cut](audio, voice)
        out = np.concatenate([before, audio.render(frames=6000)])
    assert out[:, 0].min() < LEVEL / 2
    assert get_largest_step(out) <= LEVEL / 100


@for_each_source
def test_a_stop_takes_8_ms(audio, kind):
    voice = audio.play(upload_constant(kind), loop=True)
    audio.render(frames=100)
    voice.stop()
    assert np.count_nonzero(audio.render(0.1)[:, 0]) == RELEASE_FRAMES - 1
    assert (voice.playing, voice.ended_at, audio.is_playing) == (False, 100 + RELEASE_FRAMES, False)


@pytest.mark.parametrize("sound", [lambda: upload_clip([LEVEL] * 500), lambda: upload_machine(level=LEVEL, ends=500)])
def test_a_sound_that_ends_off_zero_gets_a_tail(audio, sound):
    voice = audio.play(sound())
    out = audio.render(0.1)[:, 0]
    assert (out[:500] == LEVEL).all()
    assert get_largest_step(out) <= LEVEL / 100
    assert (voice.ended_at, voice.error, voice.position) == (500 + RELEASE_FRAMES, None, 500 / RATE)


def test_a_sound_that_ends_on_zero_gets_none(audio):
    voice = audio.play(upload_clip([5, 9, 0]))
    audio.render(0.1)
    assert voice.ended_at == 3


@for_each_source
def test_a_pause_holds_the_position(audio, kind):
    voice = audio.play(saw(kind))
    voice.pause(at=1000)
    voice.resume(at=30_000)
    out = audio.render(1.0)[:, 0]
    held = 30_000 - 1000 - RELEASE_FRAMES
    assert not out[1000 + RELEASE_FRAMES : 30_000].any()
    assert np.array_equal(out[31_000:], compute_expected_samples(31_000 - held, RATE - 31_000, saw=9))
    assert voice.position == (RATE - held) / RATE


@for_each_source
@pytest.mark.parametrize("position", [0.25, 3.0])
def test_seek_lands_on_the_frame(audio, kind, position):
    voice = audio.play(saw(kind), position=1.0)
    assert np.array_equal(audio.render(frames=900)[:, 0], compute_expected_samples(RATE, 900, saw=9))
    voice.seek(position)
    assert np.array_equal(
        audio.render(frames=900)[400:, 0], compute_expected_samples(int(position * RATE) + 400, 500, saw=9)
    )
    assert voice.position == pytest.approx(position + 900 / RATE)


@for_each_source
def test_loop_counts_repetitions_and_can_be_changed(audio, kind):
    one_pass = compute_expected_samples(0, 1000, saw=9)
    sound = upload_clip(one_pass) if kind == "clip" else upload_machine(saw=9, ends=1000)
    thrice = audio.play(sound, loop=3)
    assert np.array_equal(audio.render(frames=4000)[:3000, 0], np.tile(one_pass, 3))
    assert thrice.ended_at == 3000 + RELEASE_FRAMES
    endless = audio.play(sound, loop=True)
    audio.render(frames=20_500)
    endless.loop = 2
    audio.render(frames=5000)
    assert endless.ended_at == 4000 + 22_000 + RELEASE_FRAMES


@pytest.mark.parametrize(("source_rate", "rate"), [(RATE, 0.5), (RATE, 1.7), (22_050, 1), (44_100, 3)])
def test_rate_sets_the_pitch(audio, source_rate, rate):
    sine = np.round(LEVEL * np.sin(2 * np.pi * 150 * np.arange(source_rate // 50) / source_rate))
    audio.play(upload_clip(sine, rate=source_rate), rate=rate, loop=True)
    expected_samples = LEVEL * np.sin(2 * np.pi * 150 * rate * np.arange(RATE) / RATE)
    assert np.abs(audio.render(1.0)[:, 0] - expected_samples)[200:].max() < LEVEL / 500


def test_rate_glides(audio):
    voice = audio.play(upload_clip(np.zeros(5 * RATE)))
    voice.set(rate=3, fade=1.0)
    audio.render(1.5)
    assert voice.position == pytest.approx(2 + 1.5, abs=2 / RATE)


def build_busy_system(audio):
    voices = [
        audio.play(upload_clip(make_noise(777, level=20_000)), loop=True, group="a"),
        audio.play(upload_clip(make_noise(3000, 1), "vocals", 22_050), rate=1.3, at=700, fade=0.01),
        audio.play(upload_machine("sfx", saw=20, square=9000, rate=32_000), pan=0.3),
    ]
    audio.duck("music", "vocals", hold=0.01, release=0.05)
    voices[0].set(gain=1.9, pan=-0.4, rate=0.6, fade=0.07, at=1111)
    voices[2].pause(at=2500), voices[2].resume(fade=0.02, at=4001), voices[2].seek(0.3, at=6000)
    voices[2].send("set", "square", 100, at=7001)
    audio.group("a").set(gain=0.7, fade=0.03, at=3333)
    audio.set(pan=0.2, fade=0.1, at=5555)
    voices[0].stop(fade=0.02, at=9000)


@given(sizes=st.lists(st.one_of(st.integers(0, 20), st.integers(0, 5000)), max_size=15))
def test_the_block_size_changes_nothing(sizes):
    with AudioSystem.offline() as split, AudioSystem.offline() as whole:
        build_busy_system(split), build_busy_system(whole)
        pieces = [split.render(frames=size) for size in [*sizes, 12_000]]
        assert np.array_equal(np.concatenate(pieces), whole.render(frames=sum(sizes) + 12_000))


def test_the_core_count_changes_nothing():
    renders = []
    for cores in (1, 4):
        with AudioSystem.offline(cores=cores) as audio:
            for index in range(30):
                audio.play(upload_machine(saw=5, square=index), gain=0.1, position=index / 7)
            renders.append(audio.render(3.0))
    assert np.array_equal(*renders)


def test_retrigger_replaces_only_the_same_sound(audio):
    shot, other = upload_constant(level=1000), upload_constant(level=1)
    first, second, other_voice = (audio.play(sound, loop=True) for sound in (shot, shot, other))
    audio.render(0.1)
    third = audio.play(shot, CueMode.RETRIGGER, loop=True)
    assert audio.render(0.1)[-1, 0] == 1001
    assert [voice.playing for voice in (first, second, other_voice, third)] == [False, False, True, True]


def test_retrigger_also_replaces_a_voice_that_a_later_retrigger_would_have(audio):
    shot = upload_constant(level=1000)
    audio.play(shot, loop=True)
    audio.play(shot, "retrigger", loop=True, at=RATE)
    audio.play(shot, "retrigger", loop=True)
    assert audio.render(0.1)[-1, 0] == 1000


def test_a_long_pattern_of_retriggers_is_one_voice_at_a_time_and_takes_one_slot():
    with AudioSystem.offline(max_voices=2) as audio:
        hat, other = (
            upload_constant(type="sfx", level=1000),
            audio.play(upload_constant(type="sfx", level=1), loop=True),
        )
        hits = [audio.play(hat, "retrigger", loop=True, at=500 * n) for n in range(2000)]
        assert set(audio.render(frames=1_000_000)[499::500, 0]) == {1001}
        assert [hit.ended_at for hit in hits[:-1]] == [
            500 * n + RELEASE_FRAMES for n in range(1, 2000)
        ] and other.playing


@pytest.mark.parametrize(("type", "closes"), [("sfx", True), ("music", False), ("vocals", False)])
def test_only_a_chip_effect_closes_itself(audio, type, closes):
    voice = audio.play(upload_machine(type, square=1000, quiet_from=4800))
    audio.render(0.34)
    assert voice.playing
    audio.render(0.02)
    assert voice.playing != closes


def test_a_chip_effect_that_never_sounds_closes_after_5_s(audio):
    voice = audio.play(upload_machine("sfx"))
    audio.render(6.0)
    assert voice.ended_at == 5 * RATE


def test_the_diagnostic_tone_is_250_hz_and_ends(audio):
    voice = audio.play(chiplane.diagnostic_tone())
    spectrum = np.abs(np.fft.rfft(audio.render(1.0)[:, 0]))
    assert abs(spectrum[20:].argmax() + 20 - 250) <= 2
    audio.render(1.0)
    assert not voice.playing


def test_a_handle_whose_voice_has_ended_never_touches_another(audio):
    ended_voice = audio.play(upload_clip([0]))
    audio.render(0.01)
    audio.play(upload_constant(), loop=True)
    ended_voice.set(gain=0, pan=1, rate=2, loop=3), ended_voice.pause(), ended_voice.seek(1), ended_voice.stop()
    assert (audio.render(0.1) == LEVEL).all()
    assert ended_voice.wait(0) and ended_voice.underflow_frames == 0


def test_the_end_and_a_machines_events_call_back(audio):
    output = []
    voice = audio.play(upload_machine(ends=5000), at=100, on_event=lambda *event: output.append(event))
    voice.send("set", "level", 7, at=1100)
    voice.on_end(output.append)
    assert not voice.wait(0)
    assert np.flatnonzero(audio.render(0.2)[:, 0])[0] == 1100
    assert output == [(1000, "set", "level", 7), voice]


def test_a_broadcast_reaches_present_and_later_machines(audio):
    audio.play(upload_machine())
    audio.broadcast("toy", "set", "level", 5)
    audio.play(upload_machine())
    assert (audio.render(0.01) == 10).all()


def test_a_fault_raises_from_render_and_ends_only_that_voice(audio):
    audio.play(upload_constant(), loop=True)
    broken = audio.play(upload_machine(fails=100))
    with pytest.raises(chiplane.MachineError, match="the toy broke"):
        audio.render(0.1)
    assert (audio.render(0.1) == LEVEL).all()
    assert isinstance(broken.error, chiplane.MachineError) and not broken.playing


BAD = [
    *({"gain": value} for value in (math.nan, math.inf, -1, "1", 17)),
    *({"pan": value} for value in (math.nan, 1.01)),
    *({"rate": value} for value in (0, math.nan, 100)),
    *({"fade": value} for value in (-1, math.nan, 1e9)),
    *({"at": value} for value in (-1, 1.5, 2**64)),
    *({"loop": value} for value in (0, -1, 1.5, "yes")),
]


@pytest.mark.parametrize("arguments", BAD, ids=str)
def test_a_bad_argument_raises_at_the_call_and_changes_nothing(audio, arguments):
    voice = audio.play(upload_constant(), loop=True)
    for call in (lambda: audio.play(upload_constant(), **arguments), lambda: voice.set(**{"pan": 1, **arguments})):
        with pytest.raises(chiplane.ArgumentError, match=next(iter(arguments))):
            call()
    assert (audio.render(0.1) == LEVEL).all()
    assert audio.voices == [voice] and voice.pan == 0


def test_channels_are_muted_and_soloed_by_name_or_number_and_stay_so_through_a_seek(audio):
    voice = audio.play(upload_machine(square=500, saw=3))
    voice.solo("Saw")
    assert (voice.channels, voice.muted) == (("square", "saw"), ("square",))
    voice.seek(1)
    assert np.array_equal(audio.render(frames=900)[:, 0], compute_expected_samples(RATE, 900, saw=3))
    voice.mute(2)
    audio.render(frames=384)  # the ramp
    assert np.array_equal(audio.render(frames=900)[:, 0], compute_expected_samples(RATE + 1284, 900, square=500))
    voice.mute()
    audio.render(frames=384)
    assert np.array_equal(audio.render(frames=900)[:, 0], compute_expected_samples(RATE + 2568, 900, square=500, saw=3))


FADE_INS = {
    "play": lambda audio: audio.play(upload_constant(), loop=True, fade=1),
    "gain": lambda audio: (voice := audio.play(upload_constant(), loop=True, gain=0)).set(gain=1, fade=1) or voice,
    "resume": lambda audio: (
        (voice := audio.play(upload_constant(), loop=True)).pause() or voice.resume(fade=1) or voice
    ),
}


@pytest.mark.parametrize("fade_in", FADE_INS)
def test_a_stop_during_a_fade_in_falls_from_the_current_level(audio, fade_in):
    voice = FADE_INS[fade_in](audio)
    audio.render(0.25)
    voice.stop(fade=2)
    assert audio.render(2.0)[:, 0] == pytest.approx(np.linspace(LEVEL / 4, 0, 2 * RATE), abs=1)


@for_each_source
def test_a_seek_before_the_start_keeps_the_frame_and_the_fade_of_the_start(audio, kind):
    audio.play(saw(kind), at=5000, fade=0.1).seek(2)
    out = audio.render(frames=15_000)[:, 0]
    envelope = np.minimum(1, np.arange(1, 10_001) / 4800)
    assert not out[:5000].any()
    assert out[5000:] == pytest.approx(compute_expected_samples(2 * RATE, 10_000, saw=9) * envelope, abs=0.6)


@for_each_source
def test_the_position_reflects_a_seek_at_once_live(kind):
    with AudioSystem(sink=chiplane.NullSink(), held=True) as audio:
        voice = audio.play(saw(kind))
        wait_until(lambda: voice.state.name == "RUNNING")
        for _ in range(3):
            voice.seek(voice.position + 2)
        assert voice.position == 6


@pytest.mark.parametrize("stream_above", [0, 99])
def test_two_halves_that_are_joined_to_the_frame_give_the_uncut_sound(audio, stream_above):
    samples = make_noise(6000)
    for start in (0, 3000):
        audio.play(chiplane.upload(encode_wav(samples[start:][:3000]), "music", stream_above=stream_above), at=start)
    assert np.array_equal(audio.render(frames=6000), samples)


def test_a_start_in_another_group_does_not_replace_a_tail(audio):
    audio.play(upload_clip([LEVEL] * 500)), audio.play(upload_clip([0] * 500), at=500, group="other")
    assert get_largest_step(audio.render(0.1)) <= LEVEL / 100


@pytest.mark.parametrize("stream_above", [0, 99])
def test_a_position_past_the_end_counts_on_through_the_repetitions(audio, stream_above):
    samples = make_noise(4800)
    sound = chiplane.upload(encode_wav(samples), "music", stream_above=stream_above)
    endless = audio.play(sound, loop=True, position=1.025)
    assert np.array_equal(audio.render(frames=9600), np.roll(np.tile(samples, (2, 1)), -1200, axis=0))
    endless.seek(0.75)
    assert endless.position == 0.05
    thrice = audio.play(sound, loop=3, position=0.15)
    audio.render(1.0)
    assert thrice.ended_at == 9600 + 7200 + RELEASE_FRAMES
