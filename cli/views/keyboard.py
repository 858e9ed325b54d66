"""Reads single key presses from the terminal."""

import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

ARROW_NAMES = {"A": "up", "B": "down", "C": "right", "D": "left"}  # by the final byte of the escape sequence
KEY_PATTERN = re.compile(r"\x1b[\[O][0-9;]*([@-~])|(.)", re.DOTALL)


def is_foreground_job() -> bool:
    """Returns whether this process may use the terminal. A background job that does so is stopped by a signal."""
    with suppress(OSError, AttributeError):
        return sys.stdin.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False


@contextmanager
def open_keyboard() -> Iterator[Callable[[float], list[str]]]:
    """Yields a function that takes a timeout in seconds and returns key names. Restores the terminal on exit."""
    descriptor = sys.stdin.fileno()
    original_attributes = termios.tcgetattr(descriptor)

    def read_keys(timeout_seconds: float) -> list[str]:
        if not select.select([descriptor], [], [], timeout_seconds)[0]:
            return []
        text = os.read(descriptor, 256).decode(errors="ignore") or "q"  # the end of input quits
        return [character or ARROW_NAMES.get(final_byte, "") for final_byte, character in KEY_PATTERN.findall(text)]

    def enter_cbreak_mode(*_: object) -> None:
        if is_foreground_job():
            tty.setcbreak(descriptor)

    # The shell resets the terminal mode while this process is suspended.
    original_handler = signal.signal(signal.SIGCONT, enter_cbreak_mode)
    enter_cbreak_mode()
    try:
        yield read_keys
    finally:
        signal.signal(signal.SIGCONT, original_handler)
        with suppress(termios.error):  # the terminal may have closed
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, original_attributes)
