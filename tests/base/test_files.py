import errno
import os
import subprocess
import sys

import pytest

from chiplane.base import files
from chiplane.base.errors import FileError
from chiplane.base.files import atomic_write, check_outputs, replace_files, scratch_directory

WRITER = """
import sys
from pathlib import Path
from chiplane.base.files import atomic_write
with atomic_write(Path(sys.argv[1])) as partial:
    partial.write_text("child")
    print(flush=True)
    sys.stdin.read()
"""


def write_text(path, text):
    with atomic_write(path) as partial:
        partial.write_text(text)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_is_the_same_file_as_its_target(tmp_path, link):
    (tmp_path / "a").write_text("a")
    link(tmp_path / "a", tmp_path / "b")
    for output, source in ("ab", "ba"):
        with pytest.raises(FileError, match="is an input"):
            check_outputs([tmp_path / output], [tmp_path / "absent", tmp_path / source])
    with pytest.raises(FileError, match="same file"):
        check_outputs([tmp_path / "a", None, tmp_path / "b"], [])


def test_two_paths_to_one_new_file_are_the_same_output(tmp_path):
    (tmp_path / "link").symlink_to("new")
    with pytest.raises(FileError, match="same file"):
        check_outputs([tmp_path / "new", tmp_path / "link"], [])


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_replacement_keeps_the_mode_and_a_symbolic_link(tmp_path, mode):
    (tmp_path / "a").write_text("old")
    (tmp_path / "a").chmod(mode)
    (tmp_path / "link").symlink_to("a")
    write_text(tmp_path / "link", "new")
    assert ((tmp_path / "a").read_text(), (tmp_path / "a").stat().st_mode & 0o777) == ("new", mode)
    assert sorted(os.listdir(tmp_path)) == ["a", "link"]


def test_a_new_file_gets_the_default_mode(tmp_path):
    (tmp_path / "plain").write_text("")
    write_text(tmp_path / "atomic", "")
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_partial_file_is_removed_only_if_its_process_has_ended(tmp_path, is_killed):
    command = [sys.executable, "-c", WRITER, tmp_path / "a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        if is_killed:
            child.kill()
            child.wait()
        (scratch,) = tmp_path.iterdir()
        write_text(tmp_path / "b", "parent")
        assert scratch.exists() != is_killed
    expected = {"b": "parent"} if is_killed else {"a": "child", "b": "parent"}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == expected


def test_a_failed_rename_restores_the_files_that_were_already_replaced(tmp_path, monkeypatch):
    def fail_on_last(partial, path, replace_file=files.replace_file):
        if path.name == "last":
            raise OSError(errno.EIO, "I/O error")
        replace_file(partial, path)

    monkeypatch.setattr(files, "replace_file", fail_on_last)
    for name in ("first", "last"):
        (tmp_path / name).write_text("old")
    with scratch_directory(tmp_path) as scratch:
        partials = {tmp_path / name: scratch / name for name in ("first", "added", "last")}
        for partial in partials.values():
            partial.write_text("new")
        with pytest.raises(FileError, match="last: I/O error"):
            replace_files(partials)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"first": "old", "last": "old"}
