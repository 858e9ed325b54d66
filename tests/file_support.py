"""Helpers for tests of file output."""

import resource
from contextlib import contextmanager


def read_tree(directory):
    """The content of every file under `directory` by relative path, with None for a subdirectory."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() if path.is_file() else None
        for path in directory.rglob("*")
    }


def limit_process_file_size(pid, size):
    """Makes writes past `size` bytes fail in a running process."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, size))


@contextmanager
def limit_file_size(size):
    """Makes writes past `size` bytes fail in this process, and in the processes that it starts."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
