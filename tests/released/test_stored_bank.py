"""Banks that `write_banks` in fixture_recipe.py saved."""

import json
import shutil

import pytest
from numpy.testing import assert_array_equal

import chiplane

from .fixture_recipe import BUTTON_HZ, PATTERN
from .helpers import (
    FIXTURE_RATE,
    TEST_DIRECTORY,
    assert_frequency,
    compute_pulse_frequency,
    install_plugin,
    make_ramp,
    read_tree,
    render_sound,
    run_python,
    to_stereo,
    write_wav,
)

FREQUENCIES = {
    "album": compute_pulse_frequency(0),
    "album#3": compute_pulse_frequency(128),
    "dmg": compute_pulse_frequency(0x01),
    "cgb": compute_pulse_frequency(0x11),
    "log": compute_pulse_frequency(96),
    "beep": compute_pulse_frequency(32),
    "routine": compute_pulse_frequency(16),
    "driver": compute_pulse_frequency(0),
    "sine": 441,
    "cart": 440,
    "wasm4": 440,
}
SAMPLES = {
    "copied": to_stereo(make_ramp(2)),
    "声 é": to_stereo(make_ramp(3)[80:]),
    "nested": to_stereo(make_ramp(4)),
    "array": to_stereo(make_ramp(5)) * [1, -1],
}
TYPES = dict.fromkeys([*FREQUENCIES, *SAMPLES], "music")
TYPES |= dict.fromkeys(["beep", "routine", "copied", "array"], "sfx") | dict.fromkeys(["album#3", "声 é"], "vocals")


@pytest.fixture
def bank_directory(data_directory):
    """The bank's directory, with the sources of the embedded sounds deleted."""
    for name in ("sources", "scene", "traces"):
        shutil.rmtree(data_directory / name)
    return data_directory / "bank"


@pytest.fixture
def sounds(bank_directory):
    return chiplane.load_bank(bank_directory / "game.bank")


def test_loading_returns_every_name_and_modifies_no_file(bank_directory):
    original_files = read_tree(bank_directory)
    sounds = chiplane.load_bank(bank_directory / "game.bank")
    assert sounds.keys() == {*FREQUENCIES, *SAMPLES, "Ponésound"}
    assert all(isinstance(sound, chiplane.AudioId) for sound in sounds.values())
    assert read_tree(bank_directory) == original_files


@pytest.mark.parametrize("name", FREQUENCIES)
def test_a_chip_sound_keeps_its_program_track_and_model(sounds, name):
    assert_frequency(render_sound(sounds[name], 0.15), FREQUENCIES[name])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sampled_sound_keeps_every_sample(sounds, name):
    frames, expected = render_sound(sounds[name], 0.2), SAMPLES[name]
    assert_array_equal(frames[: len(expected)], expected)
    assert not frames[len(expected) :].any()


def test_a_cartridge_keeps_its_press_option(sounds):
    assert_frequency(render_sound(sounds["cart"], 0.75)[4900:], BUTTON_HZ)


def test_an_idle_ponesound_driver_runs_and_is_silent(sounds):
    with chiplane.AudioSystem.offline() as audio:
        voice = audio.play(sounds["Ponésound"])
        assert not audio.render(0.1).any()
        assert voice.playing and voice.error is None


def test_each_sound_plays_on_the_bus_of_its_type(sounds):
    for name, bus in TYPES.items():
        chiplane.set_levels(**{"music": 255, "sfx": 255, "vocals": 255, bus: 0})
        try:
            assert not render_sound(sounds[name], 0.1)[400:].any(), name
        finally:
            chiplane.set_levels(**{bus: 255})


def test_saving_over_the_bank_updates_a_sound_that_it_copied(bank_directory, tmp_path):
    write_wav(tmp_path / "copied.wav", make_ramp(9))
    chiplane.save_bank(bank_directory / "game.bank", [chiplane.register("copied.wav", "sfx")])
    (tmp_path / "copied.wav").unlink()
    sound = chiplane.load_bank(bank_directory / "game.bank")["copied"]
    assert_array_equal(render_sound(sound, 0.1), to_stereo(make_ramp(9)))


def test_an_option_of_type_bytes_reaches_a_third_party_format(bank_directory, tmp_path, monkeypatch):
    module_file = TEST_DIRECTORY / "pattern_format.py"
    monkeypatch.setenv("PYTHONPATH", install_plugin(tmp_path / "site", module_file, "pattern", "pattern_format:FORMAT"))
    output = run_python(f"""
import chiplane
with chiplane.AudioSystem.offline(rate={FIXTURE_RATE}) as audio:
    audio.play(chiplane.load_bank("data/bank/plugin.bank")["pattern"])
    print(audio.render(frames=10)[:, 0].tolist())
""")
    assert json.loads(output) == [*PATTERN, *PATTERN]
