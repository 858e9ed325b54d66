"""`render` to other formats, as stems and in batches."""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from toy_console import compute_expected_samples, encode_toy_file

from chiplane.drivers.gameboy.demo import gbs
from tests.support import CHIPLANE, RATE, assert_refused, read_wav, run_cli, wait_until

pytestmark = pytest.mark.usefixtures("runtime_path")


def make_album(track_count=3, title=b"Caf\xe9 Quest"):
    data = gbs()
    return (
        data[:4]
        + bytes([track_count, 1])
        + data[6:16]
        + title.ljust(32, b"\0")
        + b"A. Composer".ljust(32, b"\0")
        + data[80:]
    )


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/album.gbs").write_bytes(make_album())
    (tmp_path / "in/deep/saw.toy").write_bytes(encode_toy_file(saw=9, square=500))
    (tmp_path / "in/notes.txt").write_text("not music")
    (tmp_path / "in/shared.SSFLIB").write_bytes(b"PSF\x11" + bytes(12))
    return tmp_path


def list_files(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("[!.]*") if path.is_file())


def read_tags(path):
    with soundfile.SoundFile(path) as file:
        return {key: getattr(file, key) for key in ("title", "album", "artist", "tracknumber")}


@pytest.mark.parametrize("format", ["wav", "FLAC", "ogg", "mp3"])
def test_each_format_stores_the_audio_and_the_tags(format):
    options = ["render", "in/album.gbs", "--track", 2, "--seconds", 2, "-o"]
    assert run_cli(*options, f"out.{format}").returncode == 0
    reference = np.frombuffer(run_cli(*options, "-", text=False).stdout, np.int16).reshape(-1, 2)
    error = soundfile.read(f"out.{format}", dtype="int16")[0].astype(int) - reference
    assert error.std() <= (0 if format in ("wav", "FLAC") else reference.std() / 4)
    expected_tags = {"title": "Café Quest 2", "album": "Café Quest", "artist": "A. Composer", "tracknumber": "2"}
    assert read_tags(f"out.{format}") == expected_tags


def test_a_format_that_cannot_be_written_is_refused(directory):
    assert_refused(run_cli("render", "in/album.gbs", "-o", "out.aac"), ".flac")
    assert_refused(run_cli("render", "in/album.gbs", "-o", "out.mp3", "--rate", 96_000), "MP3 has no rate")
    assert_refused(run_cli("render", "in", "-o", "out.wav"), "directory", status=2)
    assert os.listdir() == ["in"]


def test_mute_and_solo_select_channels_by_name_or_number():
    for options, audible in ((["--mute", "SAW"], {"square": 500}), (["--solo", "2"], {"saw": 9})):
        assert run_cli("render", "in/deep/saw.toy", "--seconds", 0.1, "-o", "a.wav", *options).returncode == 0
        assert np.array_equal(read_wav("a.wav")[:, 0], compute_expected_samples(0, 4800, **audible))
    assert_refused(run_cli("render", "in/album.gbs", "-o", "a.wav", "--mute", "nosie"), "did you mean 'noise'")


def test_stems_sum_to_the_mix_and_end_with_it(directory):
    assert run_cli("render", "in/album.gbs", "--stems", "--rate", 8000, "-o", "out").returncode == 0
    names = [f"album 01 - {channel}.wav" for channel in ("noise", "pulse 1", "pulse 2", "wave")]
    assert list_files(directory / "out") == [*names, "album 01.wav"]
    stems = [read_wav(directory / "out" / name).astype(int) for name in names]
    assert np.abs(sum(stems) - read_wav("out/album 01.wav")).max() <= 8
    assert all(stem.std() > 50 and len(stem) == 150 * 8000 for stem in stems)


def test_a_batch_continues_after_an_invalid_file_and_a_rerun_skips_finished_tracks(directory):
    (directory / "in/cut.gbs").write_bytes(make_album()[:50])
    command = ["render", "in", "--all-tracks", "--format", "flac", "-o", "in/out", "--seconds"]
    first = run_cli(*command, 0.5)
    assert_refused(first, "cut.gbs", "truncated")
    assert first.stdout == "4 rendered, 0 already done, 1 failed, 2 not playable\n"
    assert list_files(directory / "in/out") == [*(f"album 0{n}.flac" for n in (1, 2, 3)), "deep/saw.flac"]
    (directory / "in/cut.gbs").unlink(), (directory / "in/out/album 02.flac").unlink()
    assert run_cli(*command, 0.5).stdout == "1 rendered, 3 already done, 0 failed, 2 not playable\n"
    assert run_cli(*command, 0.25).stdout == "4 rendered, 0 already done, 0 failed, 2 not playable\n"
    assert soundfile.info("in/out/album 03.flac").frames == RATE // 4


def test_a_file_that_no_batch_wrote_is_replaced_only_with_force(directory):
    command = ["render", "in/album.gbs", "--all-tracks", "--seconds", 0.1, "-o", "out"]
    run_cli(*command)
    (directory / "out/album 02.wav").write_bytes(b"my edit")
    assert_refused(run_cli(*command), "album 02.wav", "--force")
    assert (directory / "out/album 02.wav").read_bytes() == b"my edit"
    assert run_cli(*command, "--force").returncode == 0 and len(read_wav("out/album 02.wav")) == 4800
    (directory / "out/album 01.wav").rename(directory / "out/own.wav")
    assert_refused(run_cli("render", "out/own.wav", "-o", "out", "--force"), "is an input")


def test_tracks_with_colliding_names_get_separate_files_within_and_across_runs(directory):
    for name, level in (("a/x.toy", 1), ("b/X.toy", 2), ("c/x.toy", 3)):
        (directory / name).parent.mkdir()
        (directory / name).write_bytes(encode_toy_file(level=level))
    for files in (["a/x.toy", "b/X.toy"], ["c/x.toy"], ["c/x.toy", "b/X.toy", "a/x.toy"]):
        assert run_cli("render", *files, "--seconds", 0.1, "--format", "wav", "-o", "out").returncode == 0
    assert sorted(read_wav(directory / "out" / name)[0, 0] for name in list_files(directory / "out")) == [1, 2, 3]


def test_a_playlist_selects_tracks_and_their_titles_are_sanitized_in_file_names(directory):
    (directory / "in/album.m3u").write_text("album.gbs::GBS,2,../../\x1b[2J,0:01,,1\nalbum.gbs::GBS,0,Intro,0:02\n")
    (directory / "all.M3U").write_bytes(b"\xef\xbb\xbf#EXTM3U\r\nIN\\Album.m3u\r\n")
    assert run_cli("render", "all.M3U", "-o", "out").returncode == 0
    assert list_files(directory / "out") == ["album 01 .._..__[2J.wav", "album 02 Intro.wav"]
    assert [len(read_wav(directory / "out" / name)) for name in list_files(directory / "out")] == [2 * RATE] * 2
    (directory / "loop.m3u").write_text("loop.m3u\n" * 50)
    assert_refused(run_cli("render", "loop.m3u", "-o", "out"), "nest too deep")


def test_dask_gives_the_same_files_even_when_a_worker_is_killed(directory):
    (directory / "in/album.gbs").write_bytes(make_album(40))
    options = ["render", "in", "--all-tracks", "--format", "flac", "--seconds", "20", "-o"]
    assert run_cli(*options, "local").returncode == 0
    (directory / "elsewhere").mkdir()  # the relative input paths do not resolve here
    dask, process_options = (
        [sys.executable, "-m", "dask"],
        {"stderr": subprocess.DEVNULL, "cwd": directory / "elsewhere"},
    )
    listen = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    cluster = [
        subprocess.Popen([*dask, "scheduler", *listen, "--port", "0", "--scheduler-file", "at.json"], **process_options)
    ]
    try:
        worker = [*dask, "worker", *listen, "--scheduler-file", "at.json", "--no-nanny", "--nthreads", "1"]
        cluster += [subprocess.Popen(worker, **process_options) for _ in range(2)]
        from distributed import Client

        with Client(scheduler_file=str(directory / "elsewhere/at.json"), timeout=30) as client:
            client.wait_for_workers(2, 30)
            address = client.scheduler.address
        with subprocess.Popen([*CHIPLANE, *options, "remote", "--scheduler", address]) as batch:
            wait_until(lambda: (directory / "remote").exists() and len(list_files(directory / "remote")) >= 3, 60)
            cluster[1].kill()
            assert len(list_files(directory / "remote")) < 41
        assert batch.returncode == 0
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert list_files(directory / "remote") == list_files(directory / "local")
    for name in list_files(directory / "local"):
        assert (directory / "remote" / name).read_bytes() == (directory / "local" / name).read_bytes()
