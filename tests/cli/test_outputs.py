"""No command destroys a file, and no failed write gives status 0."""

import os
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from toy_console import encode_toy_file

from chiplane.drivers.gameboy.demo import gbs
from chiplane.drivers.saturn import psf
from tests.file_support import limit_file_size, limit_process_file_size, read_tree
from tests.support import CHIPLANE, assert_refused, encode_wav, make_noise, read_wav, run_cli, wait_until

pytestmark = pytest.mark.usefixtures("runtime_path")

CUE = """FILE "data.bin" BINARY
TRACK 01 MODE1/2352
INDEX 01 00:00:00
FILE "disc.wav" WAVE
TRACK 02 AUDIO
INDEX 01 00:00:00
"""
DRIVER_SCENE = """[entries.game.driver]
images = [{ file = "code.asm", base = 0x150 }]
symbols = "code.sym"
tick = 0x150
play = { call = 0x150 }
"""


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        "disc.cue": CUE.encode(),
        "disc.wav": encode_wav(make_noise(88_200), 44_100),
        "data.bin": bytes(2352),
        "g.gbs": gbs(),
        "g.m3u": b"g.gbs::GBS,0,One,0:01\n",
        "s.minissf": psf.build_psf(b"", {"_lib": b"s.ssflib"}),
        "s.ssflib": psf.build_psf(bytes(16), {"_lib": b"base.ssflib"}),
        "base.ssflib": psf.build_psf(bytes(32), {}),
        "code.asm": b'INCLUDE "part.inc"\n',
        "part.inc": b"ret\n",
        "code.sym": b"00:c000 wValue\n",
        "driver.toml": DRIVER_SCENE.encode(),
        "disc.toml": b'[entries.a]\nfile = "disc.cue"\n',
        "outer.m3u": b"inner.m3u\n",
        "inner.m3u": b"saw.toy\n",
        "saw.toy": encode_toy_file(saw=9),
        "saw.toml": b'[entries.a]\nfile = "saw.toy"\n',
        "recording.wav": b"an earlier recording",
    }
    for name, data in contents.items():
        Path(name).write_bytes(data)


@contextmanager
def start_command(command):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*CHIPLANE, *shlex.split(command)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_refused_without_changes(command, *words):
    before = read_tree(Path())
    assert_refused(run_cli(*shlex.split(command)), *words)
    assert read_tree(Path()) == before


@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("render disc.cue -o out.wav", "disc.wav"),
        ("render disc.cue -o out.wav", "data.bin"),
        ("render s.minissf -o out.wav", "base.ssflib"),
        ("render code.asm -o out.wav", "part.inc"),
        ("render disc.toml -o out.wav", "disc.wav"),
        ("render driver.toml -o out.wav", "part.inc"),
        ("render driver.toml -o out.wav", "code.asm"),
        ("play disc.cue --sink out.wav", "disc.wav"),
        ("play outer.m3u --sink out.wav", "inner.m3u"),
        ("trace g.gbs -o out.wav", "g.m3u"),
        ("plot g.gbs -o out.wav", "g.m3u"),
        ("asm code.asm -o code.bin --sym out.wav", "part.inc"),
        ("stress disc.cue --sink out.wav", "disc.wav"),
        ("stress g.gbs --plot out.wav", "g.m3u"),
        ("run driver.toml --sink null --log out.wav", "code.sym"),
        ("run saw.toml --log new.log --sink out.wav", "saw.toml"),
    ],
)
def test_an_output_that_links_to_an_indirect_input_is_refused(command, source):
    os.link(source, "out.wav")
    assert_refused_without_changes(command, "out.wav", "is an input")


@pytest.mark.parametrize(
    "command",
    ["render disc.cue -o disc.wav", "render disc.toml -o ./disc.wav", "trace g.gbs -o g.m3u"],
)
def test_an_output_that_names_an_indirect_input_is_refused(command):
    assert_refused_without_changes(command, "is an input")


@pytest.mark.parametrize(
    ("options", "output", "source"),
    [
        ("disc.cue", "disc 02.wav", "disc.wav"),
        ("outer.m3u", "saw.wav", "outer.m3u"),
        ("g.gbs --stems", "g - noise.wav", "g.m3u"),
    ],
)
def test_a_forced_batch_does_not_replace_an_input(options, output, source):
    os.link(source, output)
    assert_refused_without_changes(f"render {options} --force -o .", output, "is an input")


@pytest.mark.parametrize(
    "command",
    [
        "asm code.asm -o out.bin --sym ./out.bin",
        "run saw.toml --log out.wav --sink out.wav",
        "stress --plot recording.wav --sink recording.wav",
    ],
)
def test_two_outputs_cannot_be_the_same_file(command):
    assert_refused_without_changes(command, "same file")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        *((f"render disc.wav -o out.{format}", f"out.{format}") for format in ("wav", "flac", "ogg", "mp3")),
        ("render disc.wav --format flac --force -o .", "disc.flac"),
        ("trace g.gbs -o out.csv", "out.csv"),
    ],
)
def test_a_write_error_in_the_last_bytes_keeps_the_old_file(command, output):
    assert run_cli(*shlex.split(command)).returncode == 0
    size = os.path.getsize(output)
    Path(output).write_bytes(b"old")
    before = read_tree(Path())
    with limit_file_size(size - 200):
        result = run_cli(*shlex.split(command))
    assert_refused(result, output, "File too large")
    assert read_tree(Path()) == before


@pytest.mark.parametrize("command", ["trace g.gbs --seconds 0.01", "render saw.toy --seconds 0.01 -o -"])
def test_a_write_error_on_standard_output_gives_one_line(command):
    with open("/dev/full", "w") as full:
        result = run_cli(*shlex.split(command), capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert_refused(result, "standard output", "No space")


@pytest.mark.parametrize("options", ["-o saw.wav", "--force -o ."])
def test_a_render_keeps_the_mode_and_removes_the_scratch_directory_of_a_killed_render(options):
    Path("saw.wav").touch(0o600)
    with start_command(f"render saw.toy --seconds 100000 --rate 8000 {options}"):
        wait_until(lambda: any(path.is_file() and path.stat().st_size for path in Path().glob(".*.partial/**/*")))
    assert len(list(Path().glob(".*.partial"))) == 1
    assert run_cli("render", "saw.toy", "--seconds", 0.1, *shlex.split(options)).returncode == 0
    assert not list(Path().glob(".*.partial"))
    assert (len(read_wav("saw.wav")), os.stat("saw.wav").st_mode & 0o777) == (4800, 0o600)


def test_a_batch_does_not_write_one_file_twice_through_a_linked_directory():
    os.makedirs("in/sub")
    os.mkdir("out")
    os.symlink(".", "out/sub")
    Path("in/a.toy").write_bytes(encode_toy_file(level=1))
    Path("in/sub/a.toy").write_bytes(encode_toy_file(level=2))
    assert_refused(run_cli("render", "in", "--seconds", 0.1, "--jobs", 1, "--force", "-o", "out"), "same file")


def test_a_refused_command_leaves_an_existing_recording():
    assert_refused_without_changes("play g.gbs --mute nosuch --sink recording.wav", "nosuch")


def wait_until_recording():
    wait_until(lambda: os.path.getsize("recording.wav") > 10_000)


def test_a_recording_in_progress_is_not_written_by_another_command():
    with start_command("play saw.toy --loop --sink recording.wav") as process:
        wait_until_recording()
        start = Path("recording.wav").read_bytes()[80:10_000]
        for command in ("play g.gbs --sink", "render g.gbs -o", "run saw.toml --sink null --log"):
            assert_refused(run_cli(*shlex.split(command), "recording.wav"), "recording.wav", "in progress")
        process.terminate()
        assert process.wait() == 0
    assert read_wav("recording.wav").tobytes().startswith(start)


@pytest.mark.parametrize(
    ("command", "signal_number"),
    [
        ("play saw.toy --loop", None),
        ("stress saw.toy --machines 1 --seconds 100", None),
        ("run saw.toml", None),
        ("run saw.toml", signal.SIGINT),
        ("run saw.toml", signal.SIGTERM),
    ],
)
def test_a_write_error_in_a_recording_gives_status_1_and_one_line(command, signal_number):
    with start_command(f"{command} --sink recording.wav") as process:
        wait_until_recording()
        (mixer,) = (child for child in psutil.Process(process.pid).children(True) if "mixer" in child.cmdline())
        if signal_number:
            process.send_signal(signal.SIGSTOP)  # so that the signal arrives before the command sees the error
        thread_count = mixer.num_threads()
        limit_process_file_size(mixer.pid, os.path.getsize("recording.wav") + 1001)
        if signal_number:
            wait_until(lambda: mixer.num_threads() < thread_count)  # the sink's thread ends at the error
            os.killpg(process.pid, signal_number)
            process.send_signal(signal.SIGCONT)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors) == (1, f"chiplane: cannot write {Path.cwd()}/recording.wav: File too large\n")
    assert len(read_wav("recording.wav")) >= 2000


def test_a_write_error_in_the_log_gives_status_1_after_playback():
    assert_refused(
        run_cli("run", "saw.toml", "--seconds", 0.1, "--sink", "recording.wav", "--log", "/dev/full"), "No space"
    )
    assert len(read_wav("recording.wav")) == 4800
