"""The tree of groups, and the local time that a pause stops."""

import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem
from tests.support import LEVEL, RATE, RELEASE_FRAMES, upload_clip, upload_constant, upload_machine, wait_until


def get_onsets(frames):
    is_sounding = np.concatenate([[False], frames[:, 0] != 0])
    return np.flatnonzero(is_sounding[1:] & ~is_sounding[:-1]).tolist()


def test_the_gains_and_pans_of_nested_groups_multiply(audio):
    world = audio.group("world")
    enemies = audio.group("enemies", parent="world")
    world.set(gain=0.5, pan=0.5), enemies.set(gain=0.5, pan=-0.75)
    audio.play(upload_constant(), loop=True, group=enemies)
    audio.play(upload_constant(level=100), loop=True, group=world)
    assert (audio.render(0.01) == [LEVEL / 8 + 25, LEVEL / 16 + 50]).all()
    assert (enemies.parent, world.parent, audio.group("enemies")) == (world, None, enemies)


def test_a_wrong_parent_is_refused_and_creates_nothing(audio):
    audio.group("enemies", parent=audio.group("world"))
    with AudioSystem.offline() as other:
        parents = {"did you mean 'world'": "wordl", "another system": other.group("world"), "no parent group 7": 7}
        for message, parent in parents.items():
            with pytest.raises(chiplane.ArgumentError, match=message):
                audio.group("new", parent=parent)
    with pytest.raises(chiplane.ArgumentError, match="has the parent None"):
        audio.group("world", parent="enemies")
    assert audio.group("new", parent="enemies").parent.name == "enemies"


def test_the_deepest_tree_passes_one_voice_bit_for_bit(audio):
    group = None
    for depth in range(255):
        group = audio.group(str(depth), parent=group)
    audio.play(upload_constant("machine"), group=group)
    assert (audio.render(0.1) == LEVEL).all()


def test_a_group_stops_the_groups_below_it_and_spares_residents(audio):
    audio.group("enemies", parent=audio.group("world"))
    audio.play(upload_constant(), loop=True, group="enemies")
    driver = audio.play(upload_machine(), resident=True, group="world")
    audio.group("world").stop()
    assert audio.voices == [driver]


@pytest.mark.parametrize("paused", ["notes", "world", None])
@pytest.mark.parametrize("kind", ["clip", "machine", "commands"])
def test_scheduled_notes_keep_their_spacing_through_a_pause(audio, kind, paused):
    notes = audio.group("notes", parent=audio.group("world"))
    frames = [1000 + 4800 * index for index in range(8)]
    if kind == "commands":
        driver = audio.play(upload_machine(), group=notes)
        for frame in frames:
            driver.send("set", "level", LEVEL, at=frame), driver.send("set", "level", 0, at=frame + 100)
    else:
        sound = upload_clip([LEVEL] * 100) if kind == "clip" else upload_machine(level=LEVEL, ends=100)
        for frame in frames:
            audio.play(sound, at=frame, group=notes)
    controls = audio.group(paused) if paused else audio
    controls.pause(at=3000), controls.resume(at=3000 + 3 * RATE)
    delay = 3 * RATE - (RELEASE_FRAMES if kind == "commands" else 0)  # a playing voice runs on during the fade-out
    assert get_onsets(audio.render(4.0)) == frames[:1] + [frame + delay for frame in frames[1:]]


def test_a_machine_whose_start_is_delayed_keeps_the_timing_of_its_commands_live():
    sink = chiplane.CaptureSink()
    with AudioSystem(sink=sink, held=True, latency=0.5) as audio:
        world = audio.group("world")
        driver = audio.play(upload_machine(), group=world, at=2000)
        driver.send("set", "level", LEVEL, at=36_000)
        world.pause(at=1000), world.resume(at=6000)
        wait_until(lambda: not audio.count_starting_machines())
        audio.run_clock(42_000)
        wait_until(lambda: audio.frame == 42_000)
    assert get_onsets(sink.frames) == [41_000]


def test_a_cross_fade_continues_after_a_pause(audio):
    old = audio.play(upload_constant(), loop=True, group="music", pan=-1)
    audio.render(0.1)
    old.stop(fade=1), audio.play(upload_constant(), loop=True, group="music", pan=1, fade=1)
    audio.render(0.25)
    old.group.pause()
    audio.render(3.0)
    old.group.resume()
    progress = 0.5 + RELEASE_FRAMES / RATE
    assert audio.render(0.25)[-1] == pytest.approx([LEVEL * (1 - progress), LEVEL * progress], abs=1)


def test_a_level_fades_on_during_a_pause(audio):
    audio.play(upload_constant(), loop=True)
    audio.pause()
    audio.set_levels(music=0, fade=0.5)
    audio.render(0.5)
    audio.resume()
    assert not audio.render(0.1).any()


def test_a_trigger_in_the_ducked_group_is_not_ducked(audio):
    audio.duck(audio.group("world"), under="vocals", gain=0.25)
    audio.play(upload_constant(), loop=True, group="world", pan=-1)
    audio.play(upload_constant(type="vocals"), loop=True, group=audio.group("speech", parent="world"), pan=1)
    assert audio.render(0.2)[-1].tolist() == [LEVEL / 4, LEVEL]


def test_the_order_of_ducking_rules_changes_nothing():
    rules, renders = [("music", "sfx", 0.3), ("sfx", "vocals", 0), ("music", "vocals", 0.7)], []
    for ordered_rules in (rules, rules[::-1]):
        with AudioSystem.offline() as audio:
            for target, trigger, gain in ordered_rules:
                audio.duck(target, trigger, gain=gain)
            for type, pan in (("music", -1), ("sfx", 0), ("vocals", 1)):
                audio.play(upload_constant(type=type), loop=True, pan=pan)
            renders.append(audio.render(1.0))
    assert np.array_equal(*renders) and renders[0][-1].tolist() == [LEVEL * 21 // 100, LEVEL]


def test_ducking_does_not_release_while_the_system_is_paused(audio):
    audio.duck("music", "vocals", gain=0.25)
    audio.play(upload_constant(), loop=True, pan=-1), audio.play(upload_constant(type="vocals"), loop=True, pan=1)
    audio.render(0.2)
    audio.pause(), audio.render(2.0), audio.resume()
    assert audio.render(0.2)[:, 0].max() == LEVEL / 4
