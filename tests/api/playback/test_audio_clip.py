import numpy as np
import pytest
from toy_console import encode_toy_file

import chiplane
from chiplane import ArgumentError, AudioClip, AudioSystem, FileError
from chiplane.drivers.sources import StreamSource
from chiplane.sampled import Transport
from chiplane.saturn import Ponesound
from tests.drivers.pcm.files import write_disc
from tests.support import LEVEL, RATE, RELEASE_FRAMES, encode_wav, make_noise, read_wav, upload_constant


@pytest.fixture
def constant_wav(tmp_path):
    (tmp_path / "steady.wav").write_bytes(encode_wav(np.full((3 * RATE, 2), LEVEL)))
    return tmp_path / "steady.wav"


@pytest.mark.parametrize(("frames", "is_stream"), [(16_384, False), (16_385, True)])
def test_over_64_kib_it_streams(audio, tmp_path, frames, is_stream):
    (tmp_path / "a.wav").write_bytes(encode_wav(make_noise(frames)))
    clip = AudioClip(audio, tmp_path / "a.wav")
    clip.play()
    assert isinstance(clip.voice.sound.source, StreamSource) == is_stream
    assert np.array_equal(audio.render(frames=frames), make_noise(frames))


def test_transport_controls_play_pause_and_stop(audio, song_paths):
    clip = AudioClip(audio, song_paths[2])
    assert (clip.transport, clip.progress, clip.length) == (Transport.STOP, 0, 3)
    clip.play_or_pause()
    audio.render(1.5)
    assert (clip.transport, clip.progress, clip.minutes, clip.seconds) == (Transport.PLAY, 0.5, 0, 1)
    clip.play_or_pause()
    assert not audio.render(1.0)[RELEASE_FRAMES:].any() and clip.transport == Transport.PAUSE
    clip.transport = 1
    assert np.array_equal(
        audio.render(0.5)[RELEASE_FRAMES:], read_wav(song_paths[2])[72_000 + RELEASE_FRAMES :][RELEASE_FRAMES:24_000]
    )
    clip.url = song_paths[0]
    assert not audio.render(0.1)[RELEASE_FRAMES:].any() and (clip.transport, clip.position) == (Transport.STOP, 0)
    clip.play()
    assert np.array_equal(audio.render(1.0), read_wav(song_paths[0]))


def test_volume_attenuation_and_pan_take_the_fade(audio, constant_wav):
    clip = AudioClip(audio, constant_wav, volume=0.5, attenuation=20)
    clip.play()
    assert audio.render(0.1)[0].tolist() == [LEVEL / 20] * 2
    clip.fade, clip.attenuation, clip.volume = 1.0, 0, 1
    assert audio.render(1.0)[[23_999, -1], 0] == pytest.approx([0.525 * LEVEL, LEVEL], abs=1)
    clip.pan = 1
    assert audio.render(1.0)[[23_999, -1]].tolist() == [[LEVEL / 2, LEVEL], [0, LEVEL]]


def test_frequency_is_in_hertz(audio, constant_wav):
    clip = AudioClip(audio, constant_wav, frequency=24_000)
    clip.play()
    audio.render(1.0)
    assert clip.position == 0.5
    clip.frequency = 0
    audio.render(1.0)
    assert clip.position == pytest.approx(1.5, abs=0.005)


def test_remove_voice_cancels_the_centre_and_keeps_the_position(audio, tmp_path):
    centre, side = make_noise(RATE, 1), make_noise(RATE, 1, seed=5)
    (tmp_path / "a.wav").write_bytes(encode_wav(np.hstack([centre + side, centre - side])))
    clip = AudioClip(audio, tmp_path / "a.wav")
    clip.play()
    audio.render(0.5)
    clip.remove_voice = True
    assert (audio.render(0.5)[RELEASE_FRAMES:] == side[24_000 + RELEASE_FRAMES :]).all()


def test_progress_is_reported_and_moving_pauses(audio, song_paths):
    reported = []
    clip = AudioClip(audio, song_paths[0], on_progress=reported.append, pause_on_moving=True)
    clip.play()
    for moving in (False, True, True, False, False, False, False, False):
        clip.advance(moving)
        audio.render(0.4)
    assert reported == pytest.approx([0, 0.4, 0.408, 0.408, 0.808, 1])


def test_urls_name_songs_and_cd_tracks(tmp_path, collection, song_paths):
    sheet, _, third = write_disc(tmp_path)
    collection.add_to_copy_list(sheet, track=3)
    copy = collection.start_copy(collection.add_soundtrack())
    assert copy.wait(10)
    for url in ("CD:3", f"st:{copy.songs[0]}"):
        with AudioSystem.offline(rate=44_100) as audio:
            AudioClip(audio, url, disc=sheet, collection=collection).play()
            assert np.array_equal(audio.render(frames=len(third)), third)


def test_the_saturn_plays_a_track_of_a_cue_sheet(tmp_path):
    sheet, _, third = write_disc(tmp_path)
    (tmp_path / "third.cdda").write_bytes(third.tobytes())
    outputs = []
    for file, options in [(sheet, {"track": 3}), (tmp_path / "third.cdda", {})]:
        with AudioSystem.offline() as audio:
            Ponesound(audio).play_cd(file, **options)
            outputs.append(audio.render(1.0))
    assert outputs[0].std() > 1000 and np.array_equal(*outputs)


def test_an_invalid_value_changes_nothing(audio, constant_wav, tmp_path, collection):
    (tmp_path / "a.toy").write_bytes(encode_toy_file(level=1))
    clip = AudioClip(audio, constant_wav, collection=collection)
    clip.play()
    invalid_values = [("attenuation", 101), ("frequency", 5), ("pan", "left"), ("loop", -1), ("transport", 3)]
    for name, value in invalid_values + [
        ("url", url) for url in ("st:9", "st:x", "cd:1", "absent.wav", tmp_path / "a.toy")
    ]:
        before = getattr(clip, name)
        with pytest.raises((ArgumentError, FileError)):
            setattr(clip, name, value)
        assert getattr(clip, name) == before
    assert (audio.render(0.1) == LEVEL).all()


def test_headroom_attenuates_the_mix_independently_of_the_master_level():
    with AudioSystem.offline(headroom=12) as audio:
        audio.play(upload_constant(), loop=True)
        assert (audio.render(0.1) == 2512).all()
        chiplane.set_levels(master=0), chiplane.set_levels(master=255)
        assert audio.render(0.1)[-1, 0] == 2512


@pytest.mark.parametrize("elapsed_seconds", [0, 0.25, 2])
def test_a_change_of_volume_before_play_fades_from_when_it_was_made(audio, constant_wav, elapsed_seconds):
    clip = AudioClip(audio, constant_wav, volume=0, fade=1)
    clip.volume = 1
    audio.render(elapsed_seconds)
    clip.play()
    expected = LEVEL * np.minimum(1, elapsed_seconds + np.arange(1, RATE + 1) / RATE)
    assert audio.render(1.0)[:, 0] == pytest.approx(expected, abs=1)
