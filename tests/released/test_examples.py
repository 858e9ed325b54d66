"""The examples of the released README and docs/, verbatim, followed by checks of their results."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from chiplane.drivers.saturn import demo as saturn_demo
from chiplane.drivers.wasm4 import demo as wasm4_demo

from .helpers import (
    EXAMPLE_DIRECTORY,
    assert_frequency,
    install_plugin,
    parse_json_lines,
    read_wav,
    run_cli,
    run_process,
    run_python,
    to_stereo,
    write_wav,
)

RATE = 48_000
SHOT = (8000 * np.sin(2 * np.pi * 1000 * np.arange(4800) / RATE)).astype(np.int16)
STATS_KEYS = {
    *("frames_buffered", "frames_dropped", "output_underflow", "lane_underflow", "lane_frames", "frames_mixed"),
    *("frames_limited", "latency_ms", "voices", "voices_refused", "sink_problem"),
}
REPORT_KEYS = STATS_KEYS | {"cores", "entries", "errors", "rejected_messages", "machines"}
MACHINE_KEYS = {"name", "pid", "core", "state", "underflow_frames", "restarts", "cost", "peak"}


@pytest.fixture(autouse=True)
def input_files(isolated_environment):
    """The files that the examples assume."""
    shutil.copy(EXAMPLE_DIRECTORY / "song.gbs", "song.gbs")
    write_wav(Path("shot.wav"), SHOT, RATE)
    shutil.copy(EXAMPLE_DIRECTORY / "supervisor.toml", "scene.toml")


def run_python_example(page, expression):
    """Run the page's Python blocks in one namespace. Return the printed lines and the final value of `expression`."""
    source = (EXAMPLE_DIRECTORY / f"{page}.py.txt").read_text(encoding="utf-8")
    *lines, value = run_python(f"{source}\nimport json\nprint(json.dumps({expression}))\n").splitlines()
    return lines, json.loads(value)


def run_shell_example(page):
    return run_process("bash", "-e", EXAMPLE_DIRECTORY / f"{page}.sh").stdout


def read_info(path):
    return json.loads(run_cli("info", path, "--json"))


def assert_report_keys(report):
    assert report.keys() >= REPORT_KEYS
    assert report["latency_ms"].keys() >= {"p50", "p99", "max"}
    assert report["machines"]
    for machine in report["machines"]:
        assert machine.keys() >= MACHINE_KEYS
        assert machine["state"] in {"starting", "running", "late", "parked", "restarting"}


def test_the_readme_example_fades_the_music_out():
    assert run_python_example("readme", "[music.playing, music.error]")[1] == [False, None]


def test_the_games_examples_save_a_bank_and_replay_a_journal():
    expression = "[sorted(sounds), chiplane.levels().master, chiplane.levels().music, int(frames.max())]"
    lines, (names, master, music, peak) = run_python_example("games", expression)
    assert (names, master, music) == (["shot", "song#1"], 200, 128)
    assert peak == pytest.approx(8000 * (200 / 255) ** 1.66, abs=2)
    assert "frames_mixed" in lines[0]
    assert "shot" in lines[1] and "song#1" in lines[1]
    assert Path("sounds.bank").is_file()


def test_the_sampled_sound_examples_report_progress_and_copy_a_song():
    expression = "[clip.attenuation, clip.length, copy.done, copy.error, copy.songs]"
    lines, values = run_python_example("sampled-sound", expression)
    assert values == [20, pytest.approx(0.1), True, None, [1]]
    assert lines[0] == "over"
    assert float(lines[1]) == pytest.approx(0.5, abs=0.01)
    assert lines[2:] == ["st:1 shot 0:00"]


def test_the_game_boy_example_plays_the_requested_period():
    frames = np.array(run_python_example("game-boy", "frames.tolist()")[1])
    assert len(frames) == 11 * 70_224 * RATE // 4_194_304  # tick 0 is init
    assert_frequency(frames, 131_072 / (2048 - 0x6D6), RATE)


def test_the_saturn_examples_loop_a_panned_sine():
    frames = np.array(run_python_example("saturn", "frames[24_000:].tolist()")[1])
    assert_frequency(frames, 22_050 / (16 * np.pi), RATE)
    assert frames[:, 0].std() > 4 * frames[:, 1].std()


def test_the_wasm4_examples_play_two_tones_and_write_a_midi_file():
    frames = np.array(run_python_example("wasm4", "frames.tolist()")[1])
    assert len(frames) == 1.5 * RATE
    assert frames[: RATE // 2].std() > 1000
    assert_frequency(frames[26_000:40_000], 659.26, RATE)  # E5
    assert not frames[52_000:].any()
    midi = Path("demo.mid").read_bytes()
    assert midi.startswith(b"MThd")
    assert bytes([0x90, 76]) in midi  # note on, E5: the first note of the demo


def test_the_command_line_examples_render_plot_and_compare():
    run_shell_example("cli")
    faded, raw = read_wav("again.wav"), np.fromfile("song.s16le", "<i2").reshape(-1, 2)
    assert len(faded) == len(raw) == 10 * RATE
    assert_array_equal(faded[: 8 * RATE], raw[: 8 * RATE])
    assert faded[-4800:].std() < raw[-4800:].std() / 10
    assert Path("song.flac").read_bytes().startswith(b"fLaC")
    assert Path("song.png").read_bytes().startswith(b"\x89PNG")
    assert_array_equal(read_wav("stems/song.wav"), raw)
    stems = [read_wav(f"stems/song - {channel}.wav") for channel in ("pulse 1", "pulse 2", "wave", "noise")]
    assert all(stem.std() > 100 for stem in stems)
    assert abs(np.sum(stems, axis=0) - raw).max() <= 4
    assert {path.name: path.read_bytes()[:4] for path in Path("album").glob("*.ogg")} == dict.fromkeys(
        ["song.ogg", "shot.ogg"], b"OggS"
    )
    assert Path("album/.chiplane-batch.jsonl").is_file()


def test_the_game_boy_commands_render_trace_and_assemble():
    run_shell_example("game-boy")
    song = read_wav("song.wav")
    assert len(song) == 10 * RATE and song.std() > 500
    header, *rows = Path("song.csv").read_text().splitlines()
    assert header == "tick,cycle,register,value"
    assert sum(",end," in row for row in rows) == 120  # 2 s at 59.7 Hz, and init
    assert Path("beep.bin").read_bytes() == bytes.fromhex("3ef3 e017 3e87 e019 c9")
    assert Path("beep.sym").is_file()
    assert_frequency(read_wav("beep.wav")[: RATE // 2], 512, RATE)


def test_the_collection_commands_create_edit_and_delete():
    assert run_shell_example("sampled-sound").split() == ["1", "1", "1", "0:00", "Racing", "st:1", "0:00", "shot"]

    def run_collection(*arguments):
        return run_cli("collection", "--folder", "music", *arguments)

    run_collection("add", 1, "shot.wav", "shot.wav")
    run_collection("rename", 1, "Rally")
    run_collection("rename-song", 3, "Last")
    run_collection("move-song", 3, 1)
    run_collection("delete-song", 1)
    (soundtrack,) = json.loads(run_collection("list", "--json"))
    assert soundtrack["name"] == "Rally"
    assert [(song["id"], song["name"]) for song in soundtrack["songs"]] == [(3, "Last"), (2, "shot")]
    run_collection("delete", 1)
    assert json.loads(run_collection("list", "--json")) == []


def test_the_supervisor_commands_control_a_detached_scene():
    try:
        output = run_shell_example("supervisor")
        run_cli("status", "--json", expected_status=1)
    finally:
        subprocess.run(["chiplane", "stop"], capture_output=True, timeout=60)
    report = json.loads(output.splitlines()[-1])
    assert_report_keys(report)
    assert {entry["name"]: entry["count"] for entry in report["entries"]} == {"theme": 1, "crowd": 50, "shots": 1}
    assert (report["levels"]["master"], report["levels"]["music"]) == (220, 128)
    assert report["errors"] == []
    assert "hall" in Path("hall.log").read_text()


def test_run_prints_json_reports_and_records_the_scene():
    Path("one.toml").write_text('[entries.theme]\nfile = "song.gbs"\n')
    *reports, final = parse_json_lines(run_cli("run", "one.toml", "--seconds", 1.5, "--sink", "run.wav", "--json"))
    assert reports and not any(report.get("final") for report in reports)
    assert final["final"] is True
    assert_report_keys(reports[0])
    assert final.keys() >= REPORT_KEYS
    recording = read_wav("run.wav")
    assert len(recording) == 1.5 * RATE and recording.std() > 100


def test_stress_reports_a_verdict_that_matches_its_exit_status():
    """Whether the target holds depends on the load of the computer, so either verdict is accepted."""
    command = "chiplane stress song.gbs shot.wav --machines 3 --voices 5 --seconds 1 --chaos --seed 7 --json"
    result = subprocess.run(command.split(), capture_output=True, text=True, timeout=100)
    final = parse_json_lines(result.stdout)[-1]
    assert_report_keys(final)
    assert final.keys() >= {"final", "held", "late_share", "all_sounding_seconds", "pss_mb_each", "bottleneck"}
    assert len(final["machines"]) == 3
    assert result.returncode == (0 if final["held"] else 1)


def test_play_records_each_file_of_a_directory():
    write_wav(Path("music/shot.wav"), SHOT, RATE)
    assert "shot.wav" in run_cli("play", "music/", "--sink", "played.wav")
    recording = read_wav("played.wav")
    start = np.flatnonzero(recording[:, 0])[0] - 1  # the first sample of SHOT is 0
    assert_array_equal(recording[start : start + 4000], to_stereo(SHOT[:4000]))


def test_an_ssf_renders_to_its_tagged_length_and_fade(data_directory):
    Path("demo.ssf").write_bytes(saturn_demo.ssf())
    assert read_info("demo.ssf").items() >= {"format": "ssf", "title": "Ring Road", "author": "chiplane"}.items()
    run_cli("render", data_directory / "sources/sine.minissf", "-o", "sine.wav")
    assert len(read_wav("sine.wav")) == 0.75 * RATE


def test_a_trace_of_a_cartridge_renders_as_the_cartridge_does():
    Path("game.wasm").write_bytes(wasm4_demo.cart())
    run_cli("render", "game.wasm", "--seconds", 2, "--press", "x@1.5", "-o", "game.wav")
    run_cli("trace", "game.wasm", "--seconds", 2, "--press", "x@1.5", "-o", "game.csv")
    run_cli("render", "game.csv", "--seconds", 2, "-o", "trace.wav")
    assert read_wav("game.wav").std() > 500
    assert_array_equal(read_wav("trace.wav"), read_wav("game.wav"))


def test_the_beeper_plugin_runs_unchanged_offline_and_live(tmp_path, monkeypatch):
    module_file = EXAMPLE_DIRECTORY / "beeper/beeper.py"
    monkeypatch.setenv("PYTHONPATH", install_plugin(tmp_path / "site", module_file, "beeper", "beeper:FORMAT"))
    shutil.copy(EXAMPLE_DIRECTORY / "beeper/tune.beep", tmp_path)
    assert read_info("tune.beep")["format"] == "beeper"

    run_cli("render", "tune.beep", "--seconds", 1, "--stems", "-o", "stems")
    for channel, notes in {"lead": (72, 76, 79, 84), "bass": (48, 48)}.items():
        stem = read_wav(f"stems/tune - {channel}.wav")
        assert set(np.unique(stem)) == {-4000, 0, 4000}
        for index, note in enumerate(notes):
            assert_frequency(stem[6000 * index : 6000 * (index + 1)], 440 * 2 ** ((note - 69) / 12), RATE)

    Path("beeper.toml").write_text('[entries.tune]\nfile = "tune.beep"\n')
    run_cli("run", "beeper.toml", "--seconds", 1, "--latency", 1000, "--sink", "live.wav", "--json")
    assert_array_equal(read_wav("live.wav"), read_wav("stems/tune.wav"))

    Path("bad.beep").write_text("one line")
    assert "two lines of notes" in run_process("chiplane", "info", "bad.beep", expected_status=1).stderr
