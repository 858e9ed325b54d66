"""`render` of one sound or scene, and the input handling that it shares with other commands."""

import json
import os
import subprocess

import numpy as np
import pytest
from toy_console import compute_expected_samples, encode_toy_file

from tests.support import CHIPLANE, RATE, assert_refused, encode_wav, make_noise, read_wav, run_cli

pytestmark = pytest.mark.usefixtures("runtime_path")


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "saw.toy").write_bytes(encode_toy_file(saw=9))
    return tmp_path


def render_to_wav(*arguments):
    result = run_cli("render", *arguments, "-o", "out.wav")
    assert (result.returncode, result.stderr) == (0, "")
    return read_wav("out.wav")


def test_seconds_is_exact_with_no_fade_to_a_file_and_to_a_pipe():
    assert np.array_equal(render_to_wav("saw.toy", "--seconds", 1.5)[:, 0], compute_expected_samples(0, 72_000, saw=9))
    assert run_cli("render", "saw.toy", "--seconds", 1.5, "-o", "-", text=False).stdout == read_wav("out.wav").tobytes()


def test_fade_ends_at_the_last_frame(directory):
    (directory / "flat.toy").write_bytes(encode_toy_file(level=8000))
    output = render_to_wav("flat.toy", "--seconds", 2, "--fade", 1, "--rate", 8000)[:, 0]
    assert output.tolist() == [8000] * 8000 + list(range(7999, -1, -1))


def test_untagged_music_ends_at_150_s_or_after_the_silence_timeout(directory):
    assert len(render_to_wav("saw.toy", "--rate", 8000)) == 150 * 8000
    (directory / "jingle.toy").write_bytes(encode_toy_file(saw=9, quiet_from=2 * RATE))
    assert len(render_to_wav("jingle.toy")) == pytest.approx(2.25 * RATE, abs=256)
    assert len(render_to_wav("jingle.toy", "--seconds", 20)) == 20 * RATE


def test_a_clip_renders_bit_exactly(directory):
    samples = np.concatenate([make_noise(70_000), [[0, 0]]])
    (directory / "a.wav").write_bytes(encode_wav(samples))
    assert np.array_equal(render_to_wav("a.wav"), samples)


def test_a_scene_renders(directory):
    (directory / "Scene.TOML").write_text('[entries.a]\nfile = "saw.toy"\ncount = 4\nstart = 0.5')
    assert np.array_equal(
        render_to_wav("Scene.TOML", "--seconds", 1)[RATE // 2 :, 0], compute_expected_samples(0, RATE // 2, saw=9)
    )


def test_a_recording_of_play_equals_the_render(nightmode):
    options = [nightmode, "--seconds", 1, "--fade", 0.3, "--model", "dmg"]
    assert run_cli("play", *options, "--sink", "live.wav", "--latency", 300).returncode == 0
    assert np.array_equal(read_wav("live.wav"), render_to_wav(*options))


def test_info_escapes_control_characters_in_tags(nightmode, directory):
    assert json.loads(run_cli("info", nightmode, "--json").stdout)["author"] == "Laxity"
    data = nightmode.read_bytes()
    (directory / "odd.gbs").write_bytes(data[:16] + b"\x1b[2J[red]a\nb".ljust(32, b"\0") + data[48:])
    output = run_cli("info", "odd.gbs").stdout
    assert r"\x1b[2J[red]a\nb" in output and "\x1b" not in output


@pytest.mark.parametrize("command", [["render", "-o", "out.wav"], ["play", "--sink", "out.wav"], ["stress"], ["info"]])
@pytest.mark.parametrize(
    ("size", "message"),
    [(0, "empty"), (60, "truncated"), (-1, "not a kind"), (5 << 20, "larger than"), (None, "No such file")],
)
def test_an_invalid_file_gives_one_error_line_and_no_output(nightmode, directory, command, size, message):
    if size is not None:
        (directory / "bad.gbs").write_bytes(
            b"NESM" * 99 if size < 0 else nightmode.read_bytes()[:size].ljust(size, b"\0")
        )
    assert_refused(run_cli(*command, "bad.gbs"), "bad.gbs", message)
    assert not (directory / "out.wav").exists()


def test_a_fault_or_an_invalid_option_leaves_the_existing_file_unchanged(directory, nightmode):
    (directory / "broken.toy").write_bytes(encode_toy_file(saw=1, fails=3 * RATE))
    (directory / "out.wav").write_bytes(b"old")
    assert_refused(run_cli("render", "broken.toy", "-o", "out.wav"), "the toy broke")
    assert_refused(run_cli("render", nightmode, "--track", 2, "-o", "out.wav"), "no track 2")
    assert (
        sorted(os.listdir()) == ["broken.toy", "out.wav", "saw.toy"] and (directory / "out.wav").read_bytes() == b"old"
    )


def test_an_output_that_cannot_be_written_is_named(directory):
    (directory / "a.wav").write_bytes(encode_wav([1]))
    (directory / "link.wav").symlink_to("a.wav")
    for command in (["render", "a.wav", "-o"], ["play", "a.wav", "--sink"]):
        assert_refused(run_cli(*command, "nowhere/out.wav"), "nowhere/out.wav", "No such file")
        assert_refused(run_cli(*command, "link.wav"), "is an input")
    assert_refused(run_cli("render", "a.wav", "-o", "/dev/full"), "No space")
    assert (directory / "a.wav").read_bytes() == encode_wav([1])


def test_a_closed_pipe_ends_the_render_without_an_error():
    command = [*CHIPLANE, "render", "saw.toy", "--loop", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("invalid_options", [["--seconds", "nan"], ["--seconds", "-1"], ["--rate", "5"], ["--loop"]])
def test_a_usage_error_gives_status_2(invalid_options):
    assert_refused(run_cli("render", "saw.toy", "-o", "out.wav", *invalid_options), invalid_options[0], status=2)
