import copy
import gc
import multiprocessing
import pickle
import tracemalloc

import numpy as np
import psutil
import pytest

import chiplane
from chiplane import AudioSystem
from tests.api.playback.test_voice import build_busy_system
from tests.support import LEVEL, RATE, encode_wav, get_largest_step, upload_clip, upload_constant, upload_machine


def test_voice_group_system_and_levels_compose(audio):
    chiplane.set_levels(master=200, sfx=128)
    audio.group("ui").set(gain=0.5, pan=0.5)
    audio.set(gain=2, pan=-0.25)
    audio.play(upload_constant(type="sfx"), loop=True, group="ui", gain=1.5)
    level = LEVEL * 1.5 * 0.5 * 2 * (200 / 255) ** 1.66 * (128 / 255) ** 1.66
    assert np.abs(audio.render(0.1) - [level * 0.5, level * 0.75]).max() <= 0.51


def test_a_voice_is_paused_while_it_its_group_or_the_system_is_paused(audio):
    voice = audio.play(upload_constant(), loop=True, group="g")
    for controls in (voice, voice.group, audio):
        controls.pause()
    for controls in (voice.group, voice, audio):
        assert not audio.render(0.05).any()
        controls.resume()
    assert audio.render(0.05)[-1, 0] == LEVEL


def test_a_group_stops_only_its_own_and_the_system_spares_residents(audio):
    member, other = (audio.play(upload_constant(), loop=True, group=name) for name in "ab")
    driver = audio.play(upload_machine("sfx"), resident=True)
    audio.group("a").stop()
    assert (member.playing, other.playing) == (False, True)
    audio.stop()
    audio.render(6.0)
    assert audio.voices == [driver]


def test_a_partial_update_leaves_the_other_levels_and_all_read_back():
    chiplane.set_levels(master=200, music=128)
    chiplane.set_levels(vocals=0)
    with pytest.raises(chiplane.ArgumentError, match="sfx"):
        chiplane.set_levels(master=1, sfx=300)
    assert chiplane.levels() == chiplane.Levels(200, 128, 255, 0, 255)


@pytest.mark.parametrize("bus", ["music", "sfx", "vocals", "vm_driver"])
def test_a_level_acts_on_its_bus_in_every_system(bus):
    with AudioSystem.offline() as earlier:
        chiplane.set_levels(**{bus: 0})
        with AudioSystem.offline() as later:
            levels = {"music": 1, "sfx": 2, "vocals": 4, "vm_driver": 8}
            for audio in (earlier, later):
                for name, level in levels.items():
                    resident = name == "vm_driver"
                    audio.play(
                        upload_constant(type="sfx" if resident else name, level=level), loop=True, resident=resident
                    )
                assert (audio.render(0.01) == 15 - levels[bus]).all()


@pytest.mark.parametrize("by_group", [False, True])
def test_ducking_follows_the_triggers_sound(audio, by_group):
    audio.play(upload_constant(), loop=True, group="bed", pan=-1)
    audio.play(upload_clip([3000] * 9599 + [0], "vocals"), at=4800, group="talk", pan=1)
    target, under = (audio.group("bed"), "talk") if by_group else (chiplane.AudioType.MUSIC, "vocals")
    audio.duck(target, under, gain=0.25, attack=0.05, hold=0.1, release=0.2)
    out = audio.render(1.0)
    shape = np.interp(np.arange(RATE), [4799, 7199, 19_197, 28_797], [LEVEL, LEVEL / 4, LEVEL / 4, LEVEL])
    assert np.abs(out[:, 0] - shape).max() < 3
    assert (out[30_000:, 0] == LEVEL).all() and out[:, 1].max() == 3000


def test_ducking_can_be_changed_and_ended_without_a_click(audio):
    audio.play(upload_constant(), loop=True, pan=-1)
    audio.play(upload_constant(type="sfx"), loop=True, pan=1)
    pieces = []
    for gain in (0.5, 0.1, 1):
        audio.duck("music", "sfx", gain=gain)
        pieces.append(audio.render(0.5)[:, 0])
        assert pieces[-1][-1] == gain * LEVEL
    assert get_largest_step(np.concatenate(pieces)) <= LEVEL / 100


@pytest.mark.parametrize("only", [{"kind": "pcm"}, {"console": "gameboy"}])
def test_a_system_made_for_one_kind_refuses_others(only):
    with AudioSystem.offline(**only) as audio:
        audio.play(upload_constant() if "kind" in only else chiplane.diagnostic_tone())
        with pytest.raises(chiplane.ArgumentError, match="plays only"):
            audio.play(upload_machine())


@pytest.mark.parametrize("unknown", [7, "shot", None])
def test_an_unknown_id_raises(audio, unknown):
    with pytest.raises(chiplane.ArgumentError, match="not a registered sound"):
        audio.play(unknown)


def test_a_closed_system_raises_but_its_voices_are_harmless(audio):
    voice, group = audio.play(upload_constant(), loop=True), audio.group("g")
    audio.render(frames=10)
    audio.close()
    for call in (lambda: audio.play(upload_constant()), audio.stop, audio.pause, group.pause, lambda: audio.render(1)):
        with pytest.raises(chiplane.ClosedError):
            call()
    voice.stop(), voice.set(gain=0), audio.close()
    assert (voice.playing, voice.position, audio.stats().frames_mixed) == (False, 10 / RATE, 10)


def test_more_voices_than_a_queue_holds_start_and_end_together(audio):
    sound = upload_clip([1, 1, 0])
    for _ in range(10_000):
        audio.play(sound, at=5)
    assert audio.render(frames=9)[:, 0].tolist() == [0] * 5 + [10_000] * 2 + [0] * 2
    assert not audio.is_playing


def test_scheduled_commands_reach_a_limit(audio):
    with pytest.raises(chiplane.LimitError, match="32,768"):
        for frame in range(40_000):
            audio.set(gain=1, at=frame + 1)


def test_a_journal_replays_to_the_same_bytes():
    with AudioSystem.offline(journal=True) as first, AudioSystem.offline() as second:
        build_busy_system(first)
        out = first.render(0.5)
        second.replay(first.journal())
        assert np.array_equal(second.render(0.5), out)


def render_tone():
    with AudioSystem.offline() as audio:
        audio.play(chiplane.diagnostic_tone())
        return audio.render(frames=1000).tobytes()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_multiprocessing_child_renders_the_same(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(render_tone) == render_tone() != bytes(4000)


def test_the_scheduled_commands_of_an_ended_voice_are_discarded(audio):
    """70,000 commands exceed both the limit and the mixer's heap."""
    beep, start_frame = upload_clip([1, 0]), 100
    audio.play(upload_constant(), at=start_frame)
    for _ in range(35):
        voices = [audio.play(beep) for _ in range(10)]
        for voice in voices * 200:
            voice.stop(at=3600 * RATE)
        audio.render(frames=3)
    assert audio._session.backend.memory.mixer.count_waiting_commands(0) == 0
    audio.play(beep, at=audio.frame + 5)
    assert audio.render(frames=7)[:, 0].tolist() == [LEVEL] * 5 + [LEVEL + 1, LEVEL]


def test_a_stopped_voice_frees_its_scheduled_machines_and_commands(audio):
    voice = audio.play(upload_machine(), at=3600 * RATE, name="later")
    voice.send("set", "level", 1, at=3601 * RATE)
    assert [(machine["name"], machine["state"]) for machine in audio.status()["machines"]] == [("later", "running")]
    voice.stop()
    assert not audio.status()["machines"] and audio._session.backend.memory.mixer.count_waiting_commands(0) == 0


def test_settings_for_a_paused_stream_keep_memory_flat_and_the_last_one_applies(audio):
    voice = audio.play(chiplane.upload(encode_wav(np.zeros(RATE)), "music", stream_above=0))
    voice.pause()
    tracemalloc.start()
    for index in range(3000):
        voice.set(rate=1 + index % 2, loop=bool(index % 2))
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    voice.resume()
    audio.render(0.75)
    assert retained_bytes < 100_000 and voice.position == pytest.approx(0.5, abs=0.005)


def test_a_systems_own_levels_leave_the_program_and_other_systems_alone(audio):
    with AudioSystem.offline() as other:
        other.set_levels(music=0)
        for system in (audio, other):
            system.play(upload_constant())
        assert (audio.render(frames=1)[0, 0], other.render(frames=1)[0, 0]) == (LEVEL, 0)
        assert (chiplane.levels().music, audio.levels.music, other.levels.music) == (255, 255, 0)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_a_sound_plays(audio, duplicate):
    audio.play(duplicate(upload_constant()))
    assert audio.render(frames=1)[0, 0] == LEVEL


def test_a_pickled_sound_is_refused_after_it_has_been_freed():
    pickled = pickle.dumps(sound := upload_constant())
    chiplane.unregister(sound)
    del sound
    with pytest.raises(chiplane.ArgumentError, match="pickled by another program, or has been unregistered"):
        pickle.loads(pickled)


def test_closing_an_offline_system_unmaps_its_memory_without_a_garbage_collection():
    systems, before = [], psutil.Process().memory_info().vms
    gc.disable()
    try:
        for _ in range(5):
            with AudioSystem.offline(cores=1) as audio:
                systems.append((audio, audio.play(upload_machine()), audio.render(frames=10)))
        assert psutil.Process().memory_info().vms - before < 1 << 30
    finally:
        gc.enable()
