"""A stream gives the same output as a clip of the same file."""

import os
import time
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chiplane
from chiplane import AudioSystem, FileError, MachineError, NullSink
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.recording import Recording
from chiplane.drivers.sources import ClipSource, StreamSource
from chiplane.sampled import PumpState
from tests.drivers.pcm.files import (
    FILE_FACTORIES,
    decode_audio,
    encode_audio,
    make_chunk,
    make_fmt_chunk,
    make_music,
    make_riff,
    make_smpl_chunk,
    write_disc,
)
from tests.support import RATE, RELEASE_FRAMES, make_noise, wait_until

clip_and_stream = pytest.mark.parametrize("stream_above", [10, 0], ids=["clip", "stream"])


@cache
def get_file_bytes(name):
    return FILE_FACTORIES[name](400_000)


@cache
def upload_clip_and_stream(name, sample_rate=44_100):
    options = {"offset": 0.3, "truncate": 2.5} if name in FILE_FACTORIES else {}
    data = (
        get_file_bytes(name)
        if name in FILE_FACTORIES
        else make_riff(
            make_fmt_chunk(2, sample_rate), make_chunk(b"data", make_music(9000).tobytes()), make_smpl_chunk(*name)
        )
    )
    return [chiplane.upload(data, "music", stream_above=limit, **options) for limit in (99, 0)]


def render_script(sound, script, **controls):
    with AudioSystem.offline() as audio:
        voice, blocks, positions = audio.play(sound, **controls), [], []
        for frames, method, keywords in script:
            blocks.append(audio.render(frames=frames))
            positions.append(voice.position)
            keywords = dict(keywords)
            delay = keywords.pop("delay", 0)
            getattr(voice, method)(**keywords, at=audio.frame + delay if delay else None)
        return np.concatenate([*blocks, audio.render(frames=30_000)]), positions, voice.ended_at, voice.position


def assert_same_playback(sounds, script, **controls):
    clip, stream = (render_script(sound, script, **controls) for sound in sounds)
    assert isinstance(sounds[0].sound.source, ClipSource) and isinstance(sounds[1].sound.source, StreamSource)
    assert np.array_equal(clip[0], stream[0])
    assert clip[1:] == stream[1:]


@clip_and_stream
def test_a_file_at_the_systems_rate_comes_out_bit_for_bit(audio, stream_above):
    samples = make_noise(50_000, level=32_768)
    audio.play(chiplane.upload(encode_audio(samples, "WAV", rate=RATE), "music", stream_above=stream_above))
    assert np.array_equal(audio.render(frames=50_000), samples)


def test_ten_seconds_is_the_default_threshold():
    short, long = (chiplane.upload(np.zeros(frames, np.int16), "sfx", sample_rate=100) for frames in (1000, 1001))
    assert (
        isinstance(short.sound.source, ClipSource)
        and isinstance(long.sound.source, StreamSource)
        and long.length == 10.01
    )


@pytest.mark.parametrize("name", FILE_FACTORIES)
def test_clip_and_stream_give_the_same_samples_under_every_control(name):
    script = [
        (7001, "seek", {"position": 1.2345}),
        (9000, "seek", {"position": 0.01, "fade": 0.02}),
        (5000, "pause", {}),
        (3000, "resume", {}),
        (4000, "set", {"rate": 1.6, "fade": 0.1, "gain": 0.5}),
        (9000, "set", {"rate": 1}),
        (9000, "set", {"rate": 15}),
        (120_000, "set", {"loop": False}),
    ]
    assert_same_playback(upload_clip_and_stream(name), script, loop=True)


rates = st.floats(0.1, 16) | st.sampled_from([0.5, 1, 1.42, 2])
controls = st.one_of(
    st.tuples(st.just("set"), st.fixed_dictionaries({"rate": rates, "fade": st.sampled_from([0, 0.1, 0.5])})),
    st.tuples(st.just("set"), st.fixed_dictionaries({"loop": st.integers(1, 4) | st.just(True)})),
    st.tuples(st.just("seek"), st.fixed_dictionaries({"position": st.floats(0, 0.22)})),
    st.tuples(st.sampled_from(["pause", "resume"]), st.just({})),
)
# A step renders some frames, and then calls a control, which is immediate or is scheduled some frames ahead.
steps = st.builds(
    lambda frames, control, delay: (frames, control[0], control[1] | ({"delay": delay} if delay else {})),
    st.integers(0, 6000),
    controls,
    st.just(0) | st.integers(1, 9000),
)


@settings(max_examples=150)
@given(
    loop=st.sampled_from([(0, 9000), (100, 103), (2000, 7001), (8899, 9000), (3000, 3301)]),
    sample_rate=st.sampled_from([44_100, 48_000, 32_000, 22_254, 96_000]),
    script=st.lists(steps, min_size=2, max_size=8),
    play_count=st.sampled_from([3, True]),
    rate=st.sampled_from([1, 0.37, 2.5]),
    position=st.sampled_from([0, 0.05, 0.19, 5]),
)
def test_clip_and_stream_agree_under_any_controls(loop, sample_rate, script, play_count, rate, position):
    sounds = upload_clip_and_stream(loop, sample_rate)
    assert_same_playback(sounds, script, loop=play_count, rate=rate, position=position)


@pytest.mark.parametrize("delay", [0, 5000])
def test_a_glide_continues_through_a_seek(delay):
    script = [(1000, "set", {"rate": 2, "fade": 1}), (11_000 - delay, "seek", {"position": 1, "delay": delay})]
    sounds = upload_clip_and_stream("wav")
    assert_same_playback(sounds, [*script, (delay, "resume", {})])
    # During the last 30,000 frames, the rate is on average that of 26,000 frames into the glide.
    expected = 1 + 30_000 / RATE * (1 + 26_000 / RATE)
    assert render_script(sounds[1], [*script, (delay, "resume", {})])[3] == pytest.approx(expected, abs=1e-4)


def test_a_live_glide_continues_through_a_seek():
    with AudioSystem(sink=NullSink(), latency=0.1) as audio:
        voice = audio.play(upload_clip_and_stream("wav")[1], rate=0.25)
        wait_until(lambda: voice.position > 0)
        voice.set(rate=16, fade=3600)
        voice.seek(1)
        wait_until(lambda: voice.position > 1)
        time.sleep(0.5)
        assert voice.playing and voice.position < 2  # at the end of the glide, it would have reached the end


def test_a_scheduled_control_precedes_a_later_call_on_its_frame():
    script = [(0, "set", {"rate": 0.5, "delay": 100}), (100, "set", {"rate": 1.5})]
    assert_same_playback(upload_clip_and_stream((0, 9000)), script)


def test_a_seek_preserves_the_remaining_play_count():
    assert_same_playback(upload_clip_and_stream((2000, 7001)), [(9000, "seek", {"position": 0.05})], loop=3)


@pytest.mark.parametrize("name", FILE_FACTORIES)
@settings(max_examples=8)
@given(fractions=st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_seeks_are_exact(name, fractions):
    clip, stream = upload_clip_and_stream(name)
    expected = np.frombuffer(clip.sound.data, np.uint8).reshape(-1, clip.sound.source.layout.frame_bytes)
    decoder = open_decoder(Recording.unpack(stream.sound.data))
    for first in (round(fraction * (len(expected) - 500)) for fraction in fractions):
        assert decoder.read(first, 500) == expected[first : first + 500].tobytes()


@clip_and_stream
@pytest.mark.parametrize("name", FILE_FACTORIES)
def test_loops_of_every_format_repeat_to_the_frame(name, stream_above):
    data = FILE_FACTORIES[name](20_001)
    sound, single_play = chiplane.upload(data, "music", stream_above=stream_above), decode_audio(data)
    with AudioSystem.offline(rate=sound.source.layout.rate) as audio:
        voice = audio.play(sound, loop=3)
        assert (audio.render(frames=3 * len(single_play)) == np.tile(single_play, (3, 1))).all()
        audio.render(0.1)
        assert not voice.playing


@clip_and_stream
@pytest.mark.parametrize(("loop", "order"), [(False, range(8)), (3, [0, 1, *[2, 3, 4] * 3, 5, 6, 7])])
def test_loop_points_apply_only_with_loop(audio, stream_above, loop, order):
    samples = make_noise(8)
    file = make_riff(make_fmt_chunk(), make_smpl_chunk(2, 5), make_chunk(b"data", samples.tobytes()))
    voice = audio.play(chiplane.upload(file, "music", stream_above=stream_above), loop=loop)
    assert np.array_equal(audio.render(0.1)[: len(order)], samples[list(order)])
    assert voice.ended_at == len(order) + RELEASE_FRAMES


def test_two_hours_play_from_anywhere_in_little_memory(audio, tmp_path):
    size, last_second = 4 * 7200 * RATE, make_noise(RATE)
    with (tmp_path / "long.wav").open("wb") as file:
        file.write(make_riff(make_fmt_chunk(), make_chunk(b"data", b"", size)))
        file.seek(size - last_second.nbytes, os.SEEK_CUR)
        file.write(last_second.tobytes())
    tracemalloc.start()
    voice = audio.play(chiplane.register(tmp_path / "long.wav", "music"), position=7100)
    for _ in range(99):
        audio.render(1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert voice.position == 7199 and np.array_equal(audio.render(1.0), last_second)
    assert peak < 4 << 20


@pytest.mark.parametrize("name", ["wav", "flac", "ogg", "mp3"])
@pytest.mark.parametrize("fault", ["removed", "emptied"])
def test_a_removed_or_emptied_file_ends_only_its_own_voice(audio, tmp_path, name, fault):
    (path := tmp_path / "song").write_bytes(get_file_bytes(name))
    sound = chiplane.register(path, "music", stream_above=0)
    if fault == "removed":
        path.unlink()
    other, voice = audio.play(upload_clip_and_stream("wav")[1], loop=True), audio.play(sound)
    path.write_bytes(b"")
    with pytest.raises(MachineError, match="song: "):
        audio.render(5.0)
    assert audio.render(0.1).any() and other.playing and voice.error and not voice.playing


@pytest.mark.parametrize("policy", ["embed", "load_from_path"])
def test_a_stream_round_trips_through_a_bank(audio, tmp_path, policy):
    samples = make_noise(RATE)
    for directory in ("source", "game"):
        (tmp_path / directory).mkdir()
    (path := tmp_path / "source/song.flac").write_bytes(encode_audio(samples, "FLAC", rate=RATE))
    chiplane.save_bank(tmp_path / "game/a.bank", [chiplane.register(path, "music", policy=policy, stream_above=0.5)])
    path.unlink()
    sound = chiplane.load_bank((tmp_path / "game").rename(tmp_path / "shipped") / "a.bank")["song"]
    audio.play(sound)
    assert isinstance(sound.source, StreamSource) and np.array_equal(audio.render(1.0), samples)


def test_a_cue_sheet_cannot_be_embedded_or_copied(tmp_path):
    sheet = write_disc(tmp_path)[0]
    (tmp_path / "elsewhere").mkdir()
    with pytest.raises(FileError, match="cannot be uploaded or embedded"):
        chiplane.register(sheet, "music", policy="embed")
    with pytest.raises(FileError, match="refers to other files"):
        chiplane.save_bank(tmp_path / "elsewhere/a.bank", [chiplane.register(sheet, "music")])


def test_a_journal_replays_a_stream():
    with AudioSystem.offline(journal=True) as audio, AudioSystem.offline() as replayed:
        voice = audio.play(upload_clip_and_stream("ogg")[1], rate=1.2, position=1)
        voice.set(rate=0.7, at=3000), voice.seek(2, at=9000)
        expected = audio.render(0.5)
        replayed.replay(audio.journal())
        assert expected.any() and np.array_equal(replayed.render(0.5), expected)


def test_a_stream_passes_through_each_pump_state(audio):
    voice = audio.play(chiplane.upload(make_noise(1000), "music", sample_rate=RATE, stream_above=0), at=100)
    states = []
    for frames in (0, 600, 600, 600):
        audio.render(frames=frames)
        states.append(voice.state)
    assert states == list(map(PumpState, ["buffering", "running", "stopping", "stopped"]))
