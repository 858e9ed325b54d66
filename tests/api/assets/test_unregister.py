import gc

import numpy as np
import psutil
import pytest

import chiplane
from chiplane import AudioSystem
from chiplane.api.assets import library
from tests.support import LEVEL, RATE, encode_wav, make_noise, upload_clip, upload_machine, wait_until

LEVEL_BYTES = 10_000_000


def upload_level(number):
    samples = np.full((LEVEL_BYTES // 4, 2), number + 1, np.int16)
    return chiplane.upload(samples, "music", sample_rate=RATE, stream_above=1000)


@pytest.mark.parametrize("kind", ["clip", "stream", "machine"])
def test_voices_play_to_their_end_and_the_sound_cannot_be_played_again(audio, kind):
    if kind == "machine":
        sound = upload_machine(level=LEVEL, ends=1000)
    else:
        sound = chiplane.upload(encode_wav([LEVEL] * 1000), "music", stream_above=0 if kind == "stream" else 9)
    playing, _ = audio.play(sound), audio.play(sound, at=5000)
    audio.render(frames=500)
    chiplane.unregister(sound), chiplane.unregister(sound)
    audio.play(upload_clip(make_noise(1000)), gain=0)  # which must not overwrite the clip
    playing.seek(0)
    out = audio.render(frames=6000)[:, 0]
    assert (out[:1000] == LEVEL).all() and (out[4500:5500] == LEVEL).all() and not audio.is_playing
    with pytest.raises(chiplane.ArgumentError, match="not a registered sound"):
        audio.play(sound)


def test_a_sound_with_the_same_content_keeps_playing(audio):
    first, second = (upload_clip(make_noise(9000)) for _ in range(2))
    audio.play(first).stop(), audio.play(second).stop()
    chiplane.unregister(first)
    audio.play(second)
    assert np.array_equal(audio.render(frames=9000), make_noise(9000))


def test_a_clip_at_a_reused_offset_gets_its_own_converted_samples(audio):
    for level in (100, -200):
        sound = upload_clip([level] * 4410, rate=44_100)
        for _ in range(20):
            audio.play(sound)
        assert audio.render(0.2)[2400, 0] == pytest.approx(20 * level, abs=20)
        chiplane.unregister(sound)


def test_a_journal_with_unregistered_sounds_replays():
    with AudioSystem.offline(journal=True) as first, AudioSystem.offline() as second:
        pieces = []
        for seed in range(3):
            first.play(sound := upload_clip(make_noise(3000, seed=seed)))
            chiplane.unregister(sound)
            pieces.append(first.render(frames=2000))
        second.replay(first.journal())
        assert np.array_equal(second.render(frames=6000), np.concatenate(pieces))


def test_the_diagnostic_tone_is_registered_again(audio):
    chiplane.unregister(chiplane.diagnostic_tone())
    audio.play(chiplane.diagnostic_tone())
    assert audio.render(0.1).any()


def test_an_unlisted_sound_is_unloaded_when_nothing_refers_to_it(audio):
    listed = upload_level(0)
    unlisted = library.create_unlisted_sound(listed.sound, "music", "unlisted", {})
    audio.play(unlisted).stop()
    chiplane.unregister(listed)
    before = psutil.Process().memory_info().rss
    del unlisted
    gc.collect()
    audio.render(frames=1)
    assert psutil.Process().memory_info().rss < before - 0.9 * LEVEL_BYTES


def test_level_after_level_keeps_memory_flat_offline(audio, level_count=120):
    """120 levels exceed the clip memory of 1 GiB. The handles are kept, and must not keep the samples."""
    voices, sizes = [], []
    for number in range(level_count):
        voices.append(audio.play(upload_level(number)))
        chiplane.unregister(voices[-1].sound)
        assert audio.render(frames=1)[0, 0] == number + 1
        voices[-1].stop()
        audio.render(0.01)
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[-1] - sizes[5] < 3 * LEVEL_BYTES


def test_the_memory_of_a_live_system_returns():
    def measure_shared_bytes():
        return supervisor.memory_info().shared

    with AudioSystem(sink=chiplane.NullSink()) as audio:
        supervisor = psutil.Process(audio.status()["supervisor_pid"])
        before, sounds = measure_shared_bytes(), [upload_level(number) for number in range(5)]
        voices = [audio.play(sound) for sound in sounds]
        wait_until(lambda: measure_shared_bytes() > before + 4.9 * LEVEL_BYTES)
        for sound, voice in zip(sounds, voices, strict=True):
            chiplane.unregister(sound)
            voice.stop()
        wait_until(lambda: measure_shared_bytes() < before + 0.5 * LEVEL_BYTES)


def test_a_bank_refuses_an_unregistered_sound_and_writes_nothing(tmp_path):
    chiplane.unregister(sound := upload_clip([1, 2]))
    with pytest.raises(chiplane.ArgumentError, match="not a registered sound"):
        chiplane.save_bank(tmp_path / "a.bank", [sound])
    assert not list(tmp_path.iterdir())
