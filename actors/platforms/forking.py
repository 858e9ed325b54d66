"""Forks a machine process. It touches few Python objects, because each touch copies a page into the child."""

import os
from _thread import _count as count_threads
from signal import set_wakeup_fd

import cython
from cython.cimports.chiplane.base.native import set_parent_death_signal, set_thread_name
from cython.cimports.libc import signal
from cython.cimports.libc.errno import errno
from cython.cimports.posix.unistd import _exit, close, fork, getpid, getppid


def configure_process(name: bytes, dies_with_parent: bool) -> None:
    """With `dies_with_parent`, the kernel kills this process when the thread that started it exits."""
    set_thread_name(name)
    if dies_with_parent:
        set_parent_death_signal()


def fork_worker(private_descriptors: list[int]) -> int:
    """Like `os.fork`, but the child closes `private_descriptors` and resets the launcher's signal handlers.

    Unless a format's module has started a thread, it skips Python's after-fork work, which would copy 100 pages.
    """
    parent_pid: cython.int = getpid()
    pid: cython.int = os.fork() if count_threads() else fork()
    if pid < 0:
        raise OSError(errno, "cannot fork")
    if not pid:
        set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for descriptor in private_descriptors:
            close(descriptor)
        configure_process(b"chip-machine", True)
        if getppid() != parent_pid:  # the parent exited before the death signal was set
            _exit(1)
    return pid
