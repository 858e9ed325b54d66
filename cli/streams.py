"""Sets up the standard streams, so that a closed or full one gives an error that names it."""

import io
import os
import sys
from collections.abc import Buffer


class _StandardOutput(io.FileIO):
    """Names itself in its first write error, and discards later output, which would fail again at exit."""

    _has_failed = False

    def write(self, data: Buffer, /) -> int:
        if self._has_failed:
            return memoryview(data).nbytes
        try:
            return super().write(data)
        except OSError as error:
            self._has_failed, error.filename = True, "cannot write standard output"
            raise


def configure_streams() -> None:
    """Replaces `sys.stdout`, and reopens closed standard descriptors, whose numbers another file would receive."""
    if sys.stdin is None:
        sys.stdin = open(os.devnull)
    if sys.stdout is None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 1)  # writes fail as they do on a closed descriptor
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", errors="backslashreplace")
    for descriptor in range(3):
        os.set_inheritable(descriptor, True)
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(_StandardOutput(1, "w", closefd=False)),
        getattr(sys.stdout, "encoding", None),
        errors="backslashreplace",  # tags can contain characters outside the encoding
        line_buffering=os.isatty(1) or getattr(sys.stdout, "write_through", False),
    )
