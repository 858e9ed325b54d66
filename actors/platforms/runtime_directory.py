"""The directory of one system's sockets. Only the user can enter it, and it is locked while the system runs."""

# A launcher needs neither until it exits, and each library that they load would slow every fork.
__lazy_modules__ = ["shutil", "tempfile"]

import fcntl
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

PREFIX = "chiplane-run-"
MAX_PARENT_BYTES = 64  # so that a socket's path fits in 104 bytes, the smallest limit among operating systems
LOCK_GRACE_SECONDS = 10  # a newer directory that is empty may be one that its creator has yet to lock


def _get_parent_directory() -> Path:
    parent = os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()
    is_usable = len(os.fsencode(parent)) <= MAX_PARENT_BYTES and os.access(parent, os.W_OK | os.X_OK)
    return Path(parent if is_usable else "/tmp").absolute()


def create_directory() -> str:
    return tempfile.mkdtemp(prefix=PREFIX, dir=_get_parent_directory())


def lock_directory(directory: str) -> int:
    """Protects a directory from `remove_stale_directories` until the returned descriptor is closed."""
    descriptor = os.open(directory, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return descriptor


def remove_directory(directory: str | Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)


def remove_stale_directories() -> list[Path]:
    """Removes the user's directories whose processes were all killed. Returns those of the systems that still run."""
    locked_directories = []
    for directory in sorted(_get_parent_directory().glob(PREFIX + "*")):
        with suppress(OSError):
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                status = os.fstat(descriptor)
                is_old = time.time() - status.st_mtime > LOCK_GRACE_SECONDS
                if status.st_uid == os.getuid() and (is_old or os.listdir(descriptor)):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_directory(directory)
            except BlockingIOError:
                locked_directories.append(directory)
            finally:
                os.close(descriptor)
    return locked_directories
