"""Converts SIGINT, SIGTERM and SIGHUP to an exception, so that an interrupted command removes its partial files."""

import signal
import sys
from collections.abc import Callable
from types import FrameType

RETRY_INTERVAL_SECONDS = 0.05


class _Termination(KeyboardInterrupt):
    """A subclass, because Python exits by SIGINT, whatever the status, once KeyboardInterrupt has left an `exec`."""


def set_termination_handler(handler: Callable[[int, FrameType | None], object]) -> None:
    """Installs `handler` for SIGINT, SIGTERM and SIGHUP, except for those that are ignored, as under nohup."""
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) is not signal.SIG_IGN:
            signal.signal(signal_number, handler)


def run_interruptible(command: Callable[[], object]) -> None:
    """Runs `command`, and raises an exception in it when a termination signal arrives.

    Finalizers and some imports, including Cython's, discard exceptions. A timer therefore repeats the signal until the
    exception propagates.
    """
    received_signals: list[int] = []

    def raise_termination(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        sys.excepthook, sys.unraisablehook = lambda *_: None, lambda _: None
        signal.signal(signal.SIGALRM, repeat_signal)
        signal.setitimer(signal.ITIMER_REAL, RETRY_INTERVAL_SECONDS, RETRY_INTERVAL_SECONDS)
        raise _Termination

    def repeat_signal(*_: object) -> None:
        if not sys.exception():  # cleanup code must not be interrupted
            signal.raise_signal(received_signals[0])

    set_termination_handler(raise_termination)
    try:
        command()
    finally:
        if received_signals:
            signal.setitimer(signal.ITIMER_REAL, 0)
            # KeyboardInterrupt makes Python exit by SIGINT. With an ordinary exit, a shell would continue its loop.
            raise KeyboardInterrupt if received_signals[0] == signal.SIGINT else SystemExit(128 + received_signals[0])
