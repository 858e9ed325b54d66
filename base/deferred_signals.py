"""Defers SIGINT, SIGTERM and SIGHUP while machines run on the main thread.

Python runs a signal handler at the next bytecode. That may be in a callback from a machine's compiled loop, which
cannot propagate an exception: the signal would be lost, and the callback would be left incomplete. The `signal` module
is too slow to replace the handlers for every render, and it cannot restore a handler that it did not install.
"""

from signal import raise_signal
from threading import get_ident, main_thread
from typing import Self

import cython
from cython.cimports.chiplane.base.deferred_signals import SIGNAL_COUNT
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.signal import SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGTERM
from cython.cimports.libc.string import memset
from cython.cimports.posix.signal import sigaction, sigaction_t

SIGNAL_NUMBERS = cython.declare(cython.int[SIGNAL_COUNT], [SIGINT, SIGTERM, SIGHUP])
# The array and the bits of the masks are indexed like SIGNAL_NUMBERS.
original_actions = cython.declare(sigaction_t[SIGNAL_COUNT])
pending_mask = cython.declare(cython.volatile[cython.int], 0)
deferred_mask = cython.declare(cython.int, 0)


def record_signal(signal_number: cython.int) -> cython.void:
    """Marks the signal as pending and restores its handler, so that a second signal can interrupt a hung machine."""
    global pending_mask
    index: cython.int
    for index in range(SIGNAL_COUNT):
        if SIGNAL_NUMBERS[index] == signal_number:
            pending_mask |= 1 << index
            sigaction(signal_number, original_actions + index, cython.NULL)


@cython.cfunc
def defer_signals() -> cython.void:
    """Replaces the handler of each signal that has one with `record_signal`."""
    global deferred_mask
    action = cython.declare(sigaction_t)
    memset(cython.address(action), 0, cython.sizeof(action))
    action.sa_handler = record_signal
    index: cython.int
    for index in range(SIGNAL_COUNT):
        sigaction(SIGNAL_NUMBERS[index], cython.NULL, original_actions + index)
        if original_actions[index].sa_handler != SIG_DFL and original_actions[index].sa_handler != SIG_IGN:
            deferred_mask |= 1 << index
            sigaction(SIGNAL_NUMBERS[index], cython.address(action), cython.NULL)
    try:
        PyErr_CheckSignals()  # handles a signal that arrived just before the handlers were replaced
    except BaseException:
        restore_signals()
        raise


@cython.cfunc
def restore_signals() -> cython.void:
    """Restores the original handlers, and raises the pending signals."""
    global pending_mask, deferred_mask
    index: cython.int
    for index in range(SIGNAL_COUNT):
        if deferred_mask >> index & 1:
            sigaction(SIGNAL_NUMBERS[index], original_actions + index, cython.NULL)
    raised_mask: cython.int = pending_mask
    pending_mask = deferred_mask = 0
    for index in range(SIGNAL_COUNT):
        if raised_mask >> index & 1:
            raise_signal(SIGNAL_NUMBERS[index])


@cython.final
@cython.cclass
class DeferredSignals:
    """A context in which signal handlers run only in `deliver_pending_signals` and on exit.

    It has no effect inside another such context, or on a thread other than the main one, where handlers never run.
    """

    is_active: cython.bint

    def __enter__(self) -> Self:
        self.is_active = not deferred_mask and get_ident() == main_thread().ident
        if self.is_active:
            defer_signals()
        return self

    def deliver_pending_signals(self) -> None:
        """Runs the handlers of the pending signals."""
        if self.is_active and pending_mask:
            restore_signals()
            defer_signals()

    def __exit__(self, *_: object) -> None:
        if self.is_active:
            restore_signals()
