import json
import zipfile

import numpy as np
import pytest

import chiplane
from chiplane import AssetPolicy, AudioSystem
from chiplane.drivers.gameboy.demo import gbs
from tests.contract_cases import collect_contract_cases
from tests.support import encode_wav, make_noise


def render_sound(sound):
    with AudioSystem.offline() as audio:
        audio.play(sound)
        return audio.render(0.2)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "game").mkdir()
    (tmp_path / "source/song.gbs").write_bytes(gbs())
    (tmp_path / "source/shot.wav").write_bytes(encode_wav(make_noise(900)))
    return tmp_path


def test_a_file_is_read_at_registration_and_identified_by_its_content(project, monkeypatch):
    monkeypatch.chdir(project / "source")
    (project / "source/shot.wav").rename("SHOT.GBS")
    sound = chiplane.register("SHOT.GBS", "sfx")
    (project / "source/SHOT.GBS").unlink()
    assert np.array_equal(render_sound(sound)[:900], make_noise(900))
    assert (sound.name, sound.length, sound.path) == ("SHOT", 900 / 48_000, project / "source/SHOT.GBS")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": 99}, "no track 99"),
        ({"track": 0}, "no track 0"),
        ({"modle": "dmg"}, "did you mean 'model'"),
        ({"model": "snes"}, "snes"),
        ({"policy": "inline"}, "embed, load_from_path"),
        ({"format": "midi"}, "no format 'midi'"),
    ],
)
def test_bad_options_raise_at_registration(project, options, message):
    with pytest.raises(chiplane.ArgumentError, match=message):
        chiplane.register(project / "source/song.gbs", "music", **options)


def test_a_bank_embeds_chip_music_and_leaves_samples_beside_it(project):
    song = chiplane.register(project / "source/song.gbs", "music", model="dmg")
    shot = chiplane.register(project / "source/shot.wav", "sfx")
    inside = chiplane.register(project / "source/shot.wav", "vocals", name="inside", policy=AssetPolicy.EMBED)
    for _ in range(2):
        chiplane.save_bank(project / "game/sounds.bank", [song, shot, inside])
    (project / "source").rename(project / "gone")
    (project / "game").rename(project / "shipped")
    assert sorted(path.name for path in (project / "shipped").iterdir()) == ["shot.wav", "sounds.bank"]
    bank = chiplane.load_bank(project / "shipped/sounds.bank")
    assert list(bank) == ["song", "shot", "inside"]
    for original in (song, shot, inside):
        assert bank[original.name].type is original.type
        assert np.array_equal(render_sound(bank[original.name]), render_sound(original))


@pytest.mark.parametrize("case", collect_contract_cases(), ids=lambda case: case.name)
def test_every_format_round_trips_through_a_bank(tmp_path, case):
    sound = chiplane.upload(case.data, "music", name="it", format=case.format, **case.options)
    chiplane.save_bank(tmp_path / "a.bank", [sound])
    assert np.array_equal(render_sound(chiplane.load_bank(tmp_path / "a.bank")["it"]), render_sound(sound))


def test_saving_never_replaces_a_file_that_is_not_the_banks_own(project):
    shot = chiplane.register(project / "source/shot.wav", "sfx")
    (project / "game/shot.wav").write_bytes(b"mine")
    with pytest.raises(chiplane.FileError, match="is an input"):
        chiplane.save_bank(shot.path, [shot])
    chiplane.save_bank(project / "game/a.bank", [shot])
    assert (project / "game/shot.wav").read_bytes() == b"mine"
    assert np.array_equal(render_sound(chiplane.load_bank(project / "game/a.bank")["shot"])[:900], make_noise(900))


def test_two_sounds_with_the_same_name_are_rejected(project):
    sounds = [chiplane.upload(encode_wav([value]), "sfx", name="same") for value in (1, 2)]
    with pytest.raises(chiplane.ArgumentError, match="'same'"):
        chiplane.save_bank(project / "a.bank", sounds)


def write_bank(path, version=1, **entry):
    metadata = {"name": "beep", "type": "sfx", "format": "wav", "track": 1, "options": {}, **entry}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("bank.json", json.dumps({"version": version, "sounds": [metadata]}))
        archive.writestr("sounds/0", encode_wav([7, 8]))
    return path


def test_a_bank_of_version_1_opens(tmp_path):
    bank = chiplane.load_bank(write_bank(tmp_path / "a.bank", member="sounds/0"))
    assert render_sound(bank["beep"])[:2, 0].tolist() == [7, 8]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"version": 3}, "newer chiplane"),
        ({"member": "sounds/9"}, "damaged"),
        ({"file": "absent.wav"}, "absent.wav: No such file"),
        ({"file": "../outside.wav"}, "outside its directory"),
    ],
)
def test_a_bad_bank_names_the_cause(tmp_path, entry, message):
    with pytest.raises(chiplane.FileError, match=message):
        chiplane.load_bank(write_bank(tmp_path / "a.bank", **entry))


def test_a_truncated_bank_is_an_error(tmp_path):
    path = write_bank(tmp_path / "a.bank", member="sounds/0")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(chiplane.FileError, match="damaged"):
        chiplane.load_bank(path)
