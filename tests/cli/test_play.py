"""The player, driven in a real terminal under tmux."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from toy_console import compute_expected_samples, encode_toy_file

from tests.support import CHIPLANE, RATE, read_wav, run_cli, wait_until


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def run_tmux(self, *arguments):
        return subprocess.check_output(["tmux", "-u", "-S", self._socket, *arguments], text=True)

    def start_player(self, *arguments):
        command = shlex.join([*CHIPLANE, "play", "--sink", "live.wav", "--latency", "100", *arguments])
        script = (
            f'trap : INT; before=$(stty -g); {command}; echo "status $? $([ $before = $(stty -g) ] && echo restored)"'
        )
        self.run_tmux("-f", "/dev/null", "new", "-d", "-x", "110", "-y", "30", "bash", "-c", script + "; sleep 60")

    def press_keys(self, *keys):
        self.run_tmux("send-keys", *keys)

    def wait_for_text(self, pattern):
        return wait_until(lambda: re.search(pattern, self.run_tmux("capture-pane", "-p")))


@pytest.fixture
def directory(tmp_path, monkeypatch, runtime_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "music").mkdir()
    (tmp_path / "music/a.toy").write_bytes(encode_toy_file(square=3000, saw=2))
    (tmp_path / "music/b.toy").write_bytes(encode_toy_file(square=100))
    return tmp_path


@pytest.fixture
def terminal(directory, runtime_path):
    if not shutil.which("tmux"):
        pytest.skip("install tmux")
    terminal = Terminal(runtime_path / "tmux")
    yield terminal
    terminal.run_tmux("kill-server")


def wait_for_amplitude(peak_to_peak):
    """Waits until the end of the recording has the amplitude `peak_to_peak`."""
    wait_until(lambda: abs(np.ptp(read_wav("live.wav")[-4000:, 0]) - peak_to_peak) <= 2)


def test_each_key_changes_the_screen_and_the_audio(terminal):
    terminal.start_player("music")
    terminal.wait_for_text(r"(?s)a\.toy.*list 1/2.*square +█")
    terminal.press_keys("1")
    terminal.wait_for_text("square +muted")
    wait_for_amplitude(2016)
    terminal.press_keys("s")
    terminal.wait_for_text("(?s)square +█.*saw +muted")
    wait_for_amplitude(6000)
    terminal.press_keys("-", "-", "+")
    terminal.wait_for_text("volume 240")
    wait_for_amplitude(6000 * (240 / 255) ** 1.66)
    terminal.press_keys("+", "Space")
    paused_at = int(terminal.wait_for_text(r"paused\n0:(\d\d)")[1])
    wait_for_amplitude(0)
    terminal.press_keys("Right", "Right", "Right", "Left")
    terminal.wait_for_text(f"paused\n0:{paused_at + 10:02}")
    terminal.press_keys("Space")
    wait_for_amplitude(6000)  # the seek has preserved the solo
    terminal.press_keys("Down", "m")
    terminal.wait_for_text("> saw +█")
    terminal.press_keys("n")
    terminal.wait_for_text(r"(?s)b\.toy.*list 2/2")
    wait_for_amplitude(200)
    terminal.press_keys("r", "n")
    terminal.wait_for_text("list 1/2.*repeat")
    terminal.press_keys("p")
    terminal.wait_for_text("list 2/2")
    terminal.press_keys("z")
    terminal.wait_for_text("list 1/2.*shuffle")
    terminal.press_keys("q")
    terminal.wait_for_text("status 0 restored")


def test_the_terminal_is_restored_after_ctrl_c(terminal):
    terminal.start_player("music")
    terminal.wait_for_text("q quit")
    terminal.press_keys("C-c")
    terminal.wait_for_text("status 0 restored")
    assert terminal.run_tmux("display", "-p", "#{cursor_flag}") == "1\n"


def test_the_terminal_is_restored_after_an_error(terminal, directory):
    (directory / "broken.toy").write_bytes(encode_toy_file(saw=1, fails=RATE // 2))
    terminal.start_player("broken.toy")
    terminal.wait_for_text("(?s)the toy broke.*status 1 restored")


def test_without_a_terminal_each_track_is_printed_and_a_missing_file_is_skipped(directory):
    (directory / "list.m3u").write_text("music/a.toy\nmissing.gbs\nmusic/b.toy\n")
    result = run_cli(
        "play", "list.m3u", "--seconds", 0.6, "--sink", "live.wav", "--latency", 300, stdin=subprocess.DEVNULL
    )
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 2) and "missing.gbs" in result.stderr
    output = read_wav("live.wav")[:, 0]
    assert np.array_equal(output[:28_800], compute_expected_samples(0, 28_800, square=3000, saw=2))
    assert np.array_equal(output[29_800:], compute_expected_samples(1000, 27_800, square=100))
