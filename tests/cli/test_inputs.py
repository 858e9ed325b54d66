"""Each option against each kind of input, and what `render` takes from tags, cue sheets and scenes."""

import fcntl
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from chiplane.api.scenes.reader import load_scene
from chiplane.base.errors import ArgumentError
from chiplane.cli.app import command_line
from chiplane.drivers import registry
from chiplane.drivers.gameboy.demo import gbs
from tests.drivers.pcm.files import encode_audio, write_disc
from tests.support import assert_refused, encode_wav, read_wav, run_cli

SAMPLES = np.repeat(np.int16([0, 1000, 0]), [200, 7600, 200])  # it ends at zero, so the mixer adds no tail

pytestmark = pytest.mark.usefixtures("runtime_path")


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.gbs").write_bytes(gbs())
    Path("g.m3u").write_text("g.gbs::GBS,0,One,0:01,,0.5")
    Path("a.wav").write_bytes(encode_wav(SAMPLES, 8000))
    Path("scene.toml").write_text('[entries.a]\nfile = "g.gbs"')


@pytest.mark.parametrize(
    ("command", "option"),
    [
        *(("render scene.toml -o x.wav", option) for option in ("--model=dmg", "--press=x@1", "--jobs=1", "--track=1")),
        ("render scene.toml -o x.wav --seconds 1", "--loop"),
        ("render -o x.wav", "--model=dmg"),
        ("render g.gbs -o x.wav", "--press=x@1"),
        ("render g.gbs -o x.wav", "--jobs=2"),
        ("render g.gbs -o - --loop", "--fade=1"),
        ("render g.gbs a.wav -o out", "--press=x@1"),
        ("render g.m3u -o out", "--track=1"),
        ("render a.wav -o out", "--stems"),
        ("render a.wav -o x.wav", "--model=dmg"),
        ("play a.wav --sink null", "--model=dmg"),
        ("play a.wav --sink null --loop", "--fade=1"),
        ("plot g.gbs -o x.png", "--press=x@1"),
        ("trace g.gbs", "--profile=wav"),
        ("run --sink null", "--fade=1"),
        ("run --sink null --seconds 0 --detach", "--json"),
        *(("stress", option) for option in ("--model=dmg", "--track=1", "--seed=1", "--chaos-rate=1")),
        ("stress a.wav", "--model=dmg"),
    ],
)
def test_an_option_that_applies_to_no_input_is_refused(command, option):
    files_before = sorted(os.listdir())
    result = CliRunner().invoke(command_line, [*command.split(), option])
    assert result.exit_code == 2 or isinstance(result.exception, ArgumentError)
    assert option.partition("=")[0] in result.stderr + str(result.exception)
    assert sorted(os.listdir()) == files_before


def test_an_option_may_apply_to_only_some_inputs():
    assert run_cli("render", "g.gbs", "a.wav", "--model", "dmg", "-o", "out").returncode == 0


@pytest.mark.parametrize("extension", ["wav", "flac", "ogg", "mp3"])
def test_tags_pass_from_a_file_of_ffmpeg_to_each_output(extension):
    tags = {"title": "Pokémon", "artist": "増田順一", "date": "1998", "track": "3", "comment": "Über", "genre": "Game"}
    metadata = [word for key, text in tags.items() for word in ("-metadata", f"{key}={text}")]
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.wav", *metadata, "in.flac"], check=True)
    assert run_cli("render", "in.flac", "-o", f"out.{extension}").returncode == 0
    probe_command = ["ffprobe", "-v", "error", "-show_format", "-show_streams", "-of", "json", f"out.{extension}"]
    probe = json.loads(subprocess.check_output(probe_command))
    written_tags = probe["format"].get("tags") or probe["streams"][0]["tags"]
    assert tags.items() <= {key.lower(): text for key, text in written_tags.items()}.items()
    sound = registry.load_path(f"out.{extension}")
    assert (sound.tags["title"], sound.tags["comment"], sound.tracks[0].length) == ("Pokémon", "Über", 1)


@pytest.mark.parametrize("extension", ["flac", "ogg", "mp3"])
def test_a_compressed_file_of_no_frames_is_refused(extension):
    assert_refused(run_cli("render", "a.wav", "--seconds", 0, "-o", f"x.{extension}"), "no frames")
    assert not Path(f"x.{extension}").exists()


@pytest.mark.parametrize("has_inputs_field", [True, False])
def test_a_batch_skips_data_tracks_and_follows_the_image_of_a_cue_sheet(tmp_path, has_inputs_field):
    write_disc(tmp_path)
    command, ledger = ["render", "game.cue", "--all-tracks", "-o", "out"], Path("out/.chiplane-batch.jsonl")
    assert run_cli(*command).stdout == "2 rendered, 0 already done, 0 failed\n"
    if not has_inputs_field:
        ledger.write_text(ledger.read_text().replace('"inputs"', '"unused"'))
    assert run_cli(*command).stdout == "0 rendered, 2 already done, 0 failed\n"
    Path("Game.bin").write_bytes(bytes(Path("Game.bin").stat().st_size))
    assert run_cli(*command).stdout == "2 rendered, 0 already done, 0 failed\n"
    assert not read_wav("out/game 03.wav").any()


def test_a_batch_renders_the_names_and_lengths_of_a_second_list():
    Path("best.m3u").write_text("g.gbs::GBS,0,Long,0:02")
    assert run_cli("render", "best.m3u", "-o", "out").returncode == 0
    sound = registry.load_path("out/g.wav")
    assert (sound.tags["title"], sound.tracks[0].length) == ("Long", 2)


def test_a_second_batch_on_one_directory_is_refused():
    os.mkdir("out")
    descriptor = os.open("out", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert_refused(run_cli("render", "a.wav", "-o", "out"), "another batch")
    os.close(descriptor)
    assert not os.listdir("out")


@pytest.mark.parametrize(
    ("entries", "expected_seconds"),
    [
        ('a = {file = "g.gbs"}', 1.5),
        ('a = {file = "g.gbs", start = 2, position = 0.25}', 3.25),
        ('a = {file = "long.flac"}', 200),
        ('a = {file = "long.flac"}\nb = {file = "a.wav", loop = true}', 200),
        ('a = {file = "a.wav", loop = true}', 150),
        ('a = {file = "a.wav", loop = 3}', 3),
    ],
)
def test_a_scene_lasts_as_long_as_its_sounds(entries, expected_seconds):
    if "long.flac" in entries:
        Path("long.flac").write_bytes(encode_audio(np.tile(SAMPLES, 200)[:, None], "FLAC", rate=8000))
    Path("scene.toml").write_text(f"[entries]\n{entries}")
    assert run_cli("render", "scene.toml", "--rate", 8000, "-o", "out.wav").returncode == 0
    assert len(read_wav("out.wav")) == expected_seconds * 8000


def test_fade_applies_to_a_scene_that_ends_by_itself():
    Path("scene.toml").write_text('[entries.a]\nfile = "a.wav"')
    assert run_cli("render", "scene.toml", "--rate", 8000, "--fade", 0.5, "-o", "out.wav").returncode == 0
    assert read_wav("out.wav")[[2000, 6000], 0] == pytest.approx([1000, 500], abs=10)


def test_scene_entries_of_one_sound_share_its_samples():
    entries = 'a = {file = "a.wav"}\nb = {file = "./A.WAV", gain = 0.5}\nc = {file = "a.wav", offset = 0.5}'
    Path("scene.toml").write_text(f"# Café\n[entries]\n{entries}", "cp1252")
    first, second, third = (entry.sound for entry in load_scene(Path("scene.toml")).entries.values())
    assert first is second and third.length == 0.5
