"""WavSink through the API."""

import os
import signal
import subprocess
import sys

import pytest

import chiplane
from chiplane import AudioSystem, FileError, WavSink
from tests.file_support import limit_process_file_size
from tests.support import LEVEL, encode_wav, read_wav, upload_constant, wait_for_playback, wait_until

pytestmark = pytest.mark.usefixtures("runtime_path")


class HostWavSink(WavSink):
    """A subclass runs in the host process."""


def test_a_write_error_is_reported_by_stats_and_close_even_after_a_mixer_restart(tmp_path, capfd):
    audio = AudioSystem(sink=WavSink(tmp_path / "a.wav"), held=True)
    with pytest.raises(FileError, match=r"a\.wav: File too large"), audio:
        audio.play(upload_constant(), loop=True)
        mixer_pid = audio.status()["mixer_pid"]
        limit_process_file_size(mixer_pid, 100_000)
        audio.run_clock()
        assert "File too large" in wait_until(lambda: audio.stats().sink_problem)
        assert read_wav(tmp_path / "a.wav")[-1, 0] == LEVEL
        os.kill(mixer_pid, signal.SIGKILL)
        wait_until(lambda: audio.status()["mixer_restarts"])
        wait_for_playback(audio, 0.2)
    assert capfd.readouterr().err == ""


def test_a_write_error_in_the_last_frame_is_raised_by_close(tmp_path):
    audio = AudioSystem(sink=WavSink(tmp_path / "a.wav"), held=True)
    with pytest.raises(FileError, match="File too large"), audio:
        limit_process_file_size(audio.status()["mixer_pid"], 80 + 4 * 1000 - 1)
        audio.run_clock(1000)
        wait_until(lambda: audio.frame == 1000)


def test_a_write_error_in_a_system_that_is_closed_at_exit_gives_one_line(tmp_path):
    program = """
import resource, sys, chiplane
audio = chiplane.AudioSystem(sink=chiplane.WavSink(sys.argv[1]), held=True)
resource.prlimit(audio.status()["mixer_pid"], resource.RLIMIT_FSIZE, (100, 100))
audio.run_clock()
audio.play(chiplane.diagnostic_tone()).wait()
"""
    result = subprocess.run([sys.executable, "-c", program, tmp_path / "a.wav"], capture_output=True, text=True)
    assert result.stderr == f"chiplane: cannot write {tmp_path}/a.wav: File too large\n"


@pytest.mark.parametrize("sink_class", [WavSink, HostWavSink])
def test_a_second_recording_is_refused_until_the_first_closes(tmp_path, sink_class):
    with AudioSystem(sink=sink_class(tmp_path / "a.wav"), held=True) as audio:
        audio.run_clock(1000)
        wait_until(lambda: len(read_wav(tmp_path / "a.wav")) == 1000)
        os.link(tmp_path / "a.wav", tmp_path / "b.wav")
        with pytest.raises(FileError, match="in progress"):
            AudioSystem(sink=sink_class(tmp_path / "b.wav"))
    assert len(read_wav(tmp_path / "a.wav")) == 1000
    with AudioSystem(sink=sink_class(tmp_path / "a.wav"), held=True) as audio:
        audio.run_clock(10)
        wait_until(lambda: len(read_wav(tmp_path / "a.wav")) == 10)


def test_the_file_of_a_registered_sound_is_refused(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_wav([1]))
    chiplane.register(tmp_path / "a.wav", "sfx")
    with pytest.raises(FileError, match="is an input"):
        AudioSystem(sink=WavSink(tmp_path / "a.wav"))
    assert (tmp_path / "a.wav").read_bytes() == encode_wav([1])


def test_a_system_whose_clock_never_runs_changes_no_file(tmp_path):
    (tmp_path / "old.wav").write_bytes(b"old")
    for name in ("old.wav", "new.wav"):
        AudioSystem(sink=WavSink(tmp_path / name), held=True).close()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
