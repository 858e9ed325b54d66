"""The files that `save_bank` copies beside a bank."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import chiplane
from tests.file_support import limit_file_size, read_tree
from tests.support import encode_wav

BANK = Path("game/a.bank")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BANK.parent.mkdir()


def register_constant(path, level, frame_count=100):
    """Writes a WAV file of one sample value, and registers it under its path."""
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(encode_wav(np.full(frame_count, level)))
    return chiplane.register(path, "sfx", name=path)


def load_levels():
    """The first sample of each sound in the bank, by name."""
    levels = {}
    for name, sound in chiplane.load_bank(BANK).items():
        with chiplane.AudioSystem.offline() as audio:
            audio.play(sound)
            levels[name] = audio.render(frames=1)[0, 0]
    return levels


@pytest.mark.parametrize("order", [1, -1])
def test_a_new_sound_does_not_overwrite_the_copy_of_a_loaded_sound(order):
    chiplane.save_bank(BANK, [register_constant("player/hit.wav", 1)])
    sounds = [*chiplane.load_bank(BANK).values(), register_constant("enemy/hit.wav", 2)][::order]
    for _ in range(2):
        chiplane.save_bank(BANK, sounds)
        assert load_levels() == {"player/hit.wav": 1, "enemy/hit.wav": 2}
        assert sorted(os.listdir("game")) == ["a.bank", "hit-2.wav", "hit.wav"]


def test_names_that_differ_only_in_case_get_distinct_copies():
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 1), register_constant("b/HIT.wav", 2)])
    assert sorted(os.listdir("game")) == ["HIT-2.wav", "a.bank", "hit.wav"]
    assert load_levels() == {"a/hit.wav": 1, "b/HIT.wav": 2}


def test_a_copy_from_another_source_is_kept():
    chiplane.save_bank(BANK, [register_constant("player/hit.wav", 1)])
    chiplane.save_bank(BANK, [register_constant("enemy/hit.wav", 2)])
    assert Path("game/hit.wav").read_bytes() == Path("player/hit.wav").read_bytes()
    assert load_levels() == {"enemy/hit.wav": 2}


def test_an_unchanged_copy_follows_its_source_even_after_a_load_and_save():
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 1)])
    chiplane.save_bank(BANK, chiplane.load_bank(BANK).values())
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 2)])
    assert load_levels() == {"a/hit.wav": 2} and sorted(os.listdir("game")) == ["a.bank", "hit.wav"]


def test_a_copy_that_a_saved_sound_reads_does_not_follow_its_source():
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 1)])
    previous = chiplane.register("game/hit.wav", "sfx", name="previous")
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 2), previous])
    assert load_levels() == {"a/hit.wav": 2, "previous": 1}


def test_a_copy_that_the_user_edited_is_kept():
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 1)])
    edited = encode_wav(np.full(100, 9))  # the same size
    Path("game/hit.wav").write_bytes(edited)
    for level in (1, 2):
        chiplane.save_bank(BANK, [register_constant("a/hit.wav", level)])
        assert Path("game/hit.wav").read_bytes() == edited and load_levels() == {"a/hit.wav": level}
    assert sorted(os.listdir("game")) == ["a.bank", "hit-2.wav", "hit.wav"]


def test_an_identical_file_of_the_user_is_used_and_never_replaced():
    Path("game/hit.wav").write_bytes(original := encode_wav(np.full(100, 1)))
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 1)])
    assert sorted(os.listdir("game")) == ["a.bank", "hit.wav"]
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", 2)])
    assert Path("game/hit.wav").read_bytes() == original and load_levels() == {"a/hit.wav": 2}


@pytest.mark.parametrize(("level", "names"), [(1, ["hit.wav"]), (2, ["hit-2.wav", "hit.wav"])])
def test_a_copy_with_no_recorded_hash_is_never_replaced(level, names):
    entry = {"name": "hit", "type": "sfx", "format": "wav", "track": 1, "options": {}, "file": "hit.wav"}
    with zipfile.ZipFile(BANK, "w") as archive:
        archive.writestr("bank.json", json.dumps({"version": 1, "sounds": [{**entry, "copied": True}]}))
    Path("game/hit.wav").write_bytes(original := encode_wav(np.full(100, 1)))
    assert load_levels() == {"hit": 1}
    chiplane.save_bank(BANK, [register_constant("a/hit.wav", level)])
    assert Path("game/hit.wav").read_bytes() == original and load_levels() == {"a/hit.wav": level}
    assert sorted(os.listdir("game")) == ["a.bank", *names]


def test_a_failed_copy_leaves_the_previous_bank_and_does_not_block_the_next_save():
    chiplane.save_bank(BANK, [register_constant("a/one.wav", 1)])
    before = read_tree(BANK.parent)
    sounds = [register_constant("a/one.wav", 2), register_constant("a/two.wav", 3)]
    sounds.append(register_constant("a/three.wav", 4, frame_count=600_000))
    with pytest.raises(chiplane.FileError, match=r"three\.wav: File too large"), limit_file_size(1_000_000):
        chiplane.save_bank(BANK, sounds)
    assert read_tree(BANK.parent) == before
    chiplane.save_bank(BANK, sounds)
    assert load_levels() == {"a/one.wav": 2, "a/two.wav": 3, "a/three.wav": 4}
    assert sorted(os.listdir("game")) == ["a.bank", "one.wav", "three.wav", "two.wav"]
