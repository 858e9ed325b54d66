"""Safe file output: input checks, atomic replacement, and locked scratch directories.

Two advisory locks are used. A process holds the lock file of its scratch directory for as long as it lives, so an
unlocked scratch directory is stale. A recording holds a lock on its WAV file, so nothing else replaces that file.
"""

import fcntl
import os
import stat
import sys
from collections.abc import Buffer, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from chiplane.base.errors import FileError

SCRATCH_PREFIX, SCRATCH_SUFFIX = ".chiplane-", ".partial"

type FileId = tuple[int, int] | str


@contextmanager
def writing(name: str | Path) -> Iterator[None]:
    """Converts an OSError to a FileError that names the output."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {name}: {error.strerror or error}") from None


@contextmanager
def writing_stdout() -> Iterator[None]:
    """Like `writing`, for standard output, which it flushes. A reader that closes the pipe ends the block quietly."""
    with writing("standard output"):
        try:
            yield
            sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
            if not isinstance(error, BrokenPipeError):
                raise


def write_all(file: FileIO, data: Buffer) -> int:
    """Writes a whole buffer to an unbuffered file, repeating after a short write. Returns its size in bytes."""
    view = memoryview(data)
    remaining = view.cast("B") if view.nbytes else view[:0]
    while remaining:
        remaining = remaining[os.write(file.fileno(), remaining) :]
    return view.nbytes


def get_file_id(path: Path) -> FileId:
    """A key that all links to one file share: its device and inode, or its resolved path if it does not exist."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Raises FileError if an output is one of `inputs`, or if two outputs are the same file. None is skipped."""
    paths: dict[FileId, Path] = {}
    for output in filter(None, outputs):
        file_id = get_file_id(output)
        if file_id in paths and not output.is_char_device():
            raise FileError(f"cannot write both {paths[file_id]} and {output}: they are the same file")
        paths[file_id] = output
    if existing := {file_id: path for file_id, path in paths.items() if os.path.exists(path)}:
        for file_id in map(get_file_id, inputs):
            if file_id in existing:
                raise FileError(f"cannot write {existing[file_id]}: it is an input")


def try_lock(file: FileIO | int, shared: bool = False) -> bool:
    """Locks an open file without blocking. Returns False if another open file holds a conflicting lock.

    On a file system that has no locks, it returns True.
    """
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def unlock(file: FileIO) -> None:
    """Releases the lock even if a forked child still has the descriptor."""
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_UN)


def lock_output(file: FileIO) -> None:
    """Takes the exclusive lock on an output. Raises BlockingIOError if a recording holds it."""
    if not try_lock(file):
        raise BlockingIOError("a recording to it is in progress")


def _remove_tree(directory: Path) -> None:
    """Removes a scratch directory, ignoring errors. shutil is not used because its import adds to start-up time."""
    for parent, directories, files in directory.walk(top_down=False):
        for name in files:
            with suppress(OSError):
                (parent / name).unlink()
        for name in directories:
            with suppress(OSError):
                (parent / name).rmdir()
    with suppress(OSError):
        directory.rmdir()


def remove_stale_scratch(parent: Path) -> None:
    """Removes the scratch directories in `parent` whose processes have ended."""
    names: list[str] = []
    with suppress(OSError):
        names = [name for name in os.listdir(parent) if name.startswith(SCRATCH_PREFIX)]
    for directory in (parent / name for name in names if name.endswith(SCRATCH_SUFFIX)):
        if not directory.is_symlink():
            with suppress(OSError), FileIO(directory / "lock", "a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # on any failure the owner may be alive
                _remove_tree(directory)


@contextmanager
def scratch_directory(parent: Path) -> Iterator[Path]:
    """Yields a private hidden directory in `parent`. It is removed on exit, or after SIGKILL by the next call."""
    remove_stale_scratch(parent)
    while True:
        directory = parent / f"{SCRATCH_PREFIX}{os.urandom(6).hex()}{SCRATCH_SUFFIX}"
        try:
            directory.mkdir(0o700)
            # Until the lock is held, another process may remove the directory as stale. The loop then retries.
            try:
                lock = FileIO(directory / "lock", "a")
            except FileNotFoundError:
                continue
            with lock:
                if try_lock(lock) and os.path.exists(lock.name):
                    yield directory
                    return
        finally:
            _remove_tree(directory)


def check_replaceable(path: Path) -> None:
    """Raises OSError if `path` is read-only or is being recorded to. A rename would bypass both."""
    if path.is_file():
        with FileIO(path, "a") as file:
            lock_output(file)


def replace_file(partial: Path, path: Path) -> None:
    """Renames `partial` to `path`. A replaced file's mode is kept, and so are its owner and group where permitted."""
    check_replaceable(path)
    if path.is_file():
        status = path.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(partial, owner, group)
        if partial.stat().st_mode != status.st_mode:  # FAT has one mode for all files and may reject chmod
            partial.chmod(stat.S_IMODE(status.st_mode))
    partial.replace(path)


def replace_files(partials: dict[Path, Path]) -> None:
    """Renames each partial file (the value) to its path (the key), in order. A failure restores every path.

    The partial files must be in a scratch directory, which also receives the backups.
    """
    backups: dict[Path, Path | None] = {}
    try:
        for path, partial in partials.items():
            with writing(path):
                backup = partial.with_name(f"{partial.name}.backup") if path.exists() else None
                if backup:
                    try:
                        backup.hardlink_to(path)
                    except OSError:  # the file system has no hard links
                        path.copy(backup, preserve_metadata=True)
                backups[path] = backup
                replace_file(partial, path)
    except BaseException:
        for path, backup in backups.items():
            with suppress(OSError):
                if backup:
                    backup.replace(path)
                else:
                    path.unlink()
        raise


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a temporary path to write, which replaces `path` only if the block succeeds. Raises FileError.

    A symbolic link is followed. A device or a pipe is yielded itself, to be written in place.
    """
    with writing(path):
        if path.exists() and not path.is_file():
            yield path
            return
        target = Path(os.path.realpath(path))
        check_replaceable(target)
        with scratch_directory(target.parent) as scratch:
            yield scratch / "output"
            replace_file(scratch / "output", target)
