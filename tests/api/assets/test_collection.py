import itertools
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from queue import SimpleQueue

import pytest

from chiplane import ArgumentError, FileError
from chiplane.api.assets import collection_copy
from chiplane.sampled import Collection
from tests.support import assert_refused, run_cli


def copy_files(collection, paths, soundtrack=None):
    for path in paths:
        collection.add_to_copy_list(path)
    copy = collection.start_copy(soundtrack or collection.add_soundtrack())
    assert copy.wait(30)
    return copy


def verify_song_names(directory, originals):
    """Reopens the collection, asserts that its files are complete and none is orphaned, and returns the song names."""
    collection = Collection(directory)
    stored = [song for soundtrack in collection.soundtracks() for song in collection.songs(soundtrack.id)]
    assert all(song.path.read_bytes() == originals[round(song.seconds) - 1].read_bytes() for song in stored)
    assert sorted((directory / "songs").iterdir()) == sorted(song.path for song in stored)
    return [song.name for song in stored]


def test_songs_are_added_renamed_reordered_and_deleted(collection, song_paths):
    copy = copy_files(collection, song_paths)
    one, two, three = copy.songs
    assert (copy.progress, copy.error, collection.copy_list) == (1, None, [])
    assert collection.soundtracks() == [(1, "Soundtrack 1", 3, 6.0)] and collection.soundtrack(1).time == "0:06"
    collection.rename_song(two, "'); DROP TABLE songs; ../é")
    collection.rename_soundtrack(1, "Racing")
    collection.move_song(three, -9), collection.move_song(one, 1)
    assert verify_song_names(collection.directory, song_paths) == ["three", "'); DROP TABLE songs; ../é", "one"]
    collection.delete_song(two)
    assert (
        verify_song_names(collection.directory, song_paths) == ["three", "one"]
        and collection.soundtrack(1).name == "Racing"
    )


def test_ids_are_never_reused_and_originals_are_kept(collection, song_paths):
    before = [path.read_bytes() for path in song_paths]
    (link := song_paths[0].with_name("link.wav")).symlink_to(song_paths[0])
    assert copy_files(collection, [*song_paths, link]).songs == [1, 2, 3, 4]
    collection.delete_soundtrack(1)
    assert (
        verify_song_names(collection.directory, song_paths) == []
        and [path.read_bytes() for path in song_paths] == before
    )
    assert copy_files(collection, song_paths[:1]).songs == [5] and collection.song(5).soundtrack == 2
    with pytest.raises(ArgumentError, match="no song 1"):
        collection.song(1)


def test_cancelling_keeps_the_completed_songs(collection, song_paths, monkeypatch):
    def copy_and_cancel(item, output):
        for size in original(item, output):
            if item.name == "two":
                progress_values.append(job_queue.get().progress), copy.cancel()
            yield size

    original, progress_values, job_queue = collection_copy._copy_file, [], SimpleQueue()
    monkeypatch.setattr(collection_copy, "_copy_file", copy_and_cancel)
    for path in song_paths:
        collection.add_to_copy_list(path)
    job_queue.put(copy := collection.start_copy(collection.add_soundtrack()))
    assert copy.wait(30) and copy.cancelled and not copy.error
    assert progress_values == pytest.approx([1 / 6], abs=0.001) and verify_song_names(
        collection.directory, song_paths
    ) == ["one"]


def test_a_missing_file_sets_the_error_of_the_copy_job(collection, song_paths):
    for path in song_paths:
        collection.add_to_copy_list(path)
    song_paths[1].unlink()
    assert "two.wav: No such file" in str(copy_files(collection, []).error)
    assert verify_song_names(collection.directory, song_paths) == ["one"]


def test_a_newer_or_damaged_collection_is_not_modified(collection, song_paths):
    copy_files(collection, song_paths)
    with closing(sqlite3.connect(collection.directory / "collection.db")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(FileError, match="newer chiplane"):
        Collection(collection.directory)
    (collection.directory / "collection.db").write_bytes(b"junk" * 999)
    with pytest.raises(FileError, match="not a database"):
        Collection(collection.directory)
    (collection.directory / "collection.db").unlink()
    assert Collection(collection.directory).soundtracks() == [] and len(os.listdir(collection.directory / "songs")) == 3


# Edits a new collection repeatedly, each time in a child that kills itself one statement or system call later.
KILLED_AT_EACH_STEP = """
import itertools, os, signal, sqlite3, sys, threading
from chiplane.sampled import Collection
from chiplane.api.assets.library import load_sampled_file

load_sampled_file(sys.argv[2])
for last in itertools.count():
    if not (child := os.fork()):
        steps, connect = itertools.count(), sqlite3.connect
        def step(*_):
            if next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        def traced(*args, **keywords):
            database = connect(*args, **keywords)
            database.set_trace_callback(step)
            return database
        def watch(frame, event, function):
            if event == "c_return" and function.__name__ in ("write", "fsync", "unlink", "flock", "mkdir", "close"):
                step()
        sqlite3.connect = traced
        sys.setprofile(watch), threading.setprofile(watch)
        collection = Collection(f"{sys.argv[1]}/{last}")
        for path in sys.argv[2:]:
            collection.add_to_copy_list(path)
        collection.start_copy(collection.add_soundtrack()).wait()
        collection.move_song(2, -1), collection.rename_song(1, "new"), collection.delete_song(2)
        os._exit(0)
    if os.waitpid(child, 0)[1] != signal.SIGKILL:
        break
"""


def test_sigkill_at_any_step_loses_no_song_and_leaves_no_partial_file(tmp_path, song_paths):
    subprocess.run(
        [sys.executable, "-c", KILLED_AT_EACH_STEP, tmp_path / "runs", *song_paths[:2]], check=True, timeout=100
    )
    runs = sorted((tmp_path / "runs").iterdir(), key=lambda run: int(run.name))
    states = [state for state, _ in itertools.groupby(verify_song_names(run, song_paths) for run in runs)]
    assert len(runs) > 80
    assert states == [[], ["one"], ["one", "two"], ["two", "one"], ["two", "new"], ["new"]]


@pytest.mark.parametrize("max_file_bytes", [0, 300_000])
def test_a_failed_write_loses_no_song(collection, song_paths, max_file_bytes):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))

    copy_files(collection, song_paths[2:])
    result = run_cli("collection", "--folder", collection.directory, "add", 1, *song_paths, preexec_fn=limit_file_size)
    assert_refused(result, "cannot copy")
    assert verify_song_names(collection.directory, song_paths) == (["three", "one"] if max_file_bytes else ["three"])


def test_programs_share_a_collection(tmp_path, song_paths):
    script = """
import sys
from chiplane.sampled import Collection
Collection(sys.argv[1]).add_soundtrack()
for _ in range(8):
    collection = Collection(sys.argv[1])
    for path in sys.argv[2:]:
        collection.add_to_copy_list(path)
    copy = collection.start_copy(1)
    assert copy.wait(60) and not copy.error, copy.error
    collection.move_song(copy.songs[2], -5), collection.delete_song(copy.songs[1])
"""
    processes = [subprocess.Popen([sys.executable, "-c", script, tmp_path / "shared", *song_paths]) for _ in range(3)]
    assert [process.wait(100) for process in processes] == [0] * 3
    assert sorted(verify_song_names(tmp_path / "shared", song_paths)) == ["one"] * 24 + ["three"] * 24


def test_the_command_uses_the_user_data_directory_by_default(tmp_path, song_paths, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert run_cli("collection", "create", "Mix\x1b[2J").stdout == "1\n"
    assert run_cli("collection", "add", 1, *song_paths).stdout.split() == ["1", "2", "3"]
    for edit in (["move-song", 3, 1], ["rename-song", 1, "first"], ["delete-song", 2]):
        assert run_cli("collection", *edit).returncode == 0
    assert verify_song_names(tmp_path / "data/chiplane/collection", song_paths) == ["three", "first"]
    assert run_cli("collection", "list").stdout.split()[:6] == ["1", "0:04", r"Mix\x1b[2J", "st:3", "0:03", "three"]
    assert [song["id"] for song in json.loads(run_cli("collection", "list", "--json").stdout)[0]["songs"]] == [3, 1]
    assert_refused(run_cli("collection", "delete", 7), "no soundtrack 7")
    assert_refused(run_cli("collection", "add", 1, __file__), "test_collection.py")
