"""Error messages of the command line."""

import errno
import os
import sys

from chiplane.base.text import escape_control_characters

MEMORY_MESSAGES = (
    "failed to map segment",
    "cannot map zero-fill pages",
    "can't start new thread",
    os.strerror(errno.ENOMEM),
)


def print_error(message: object) -> None:
    """Writes `message` to standard error as one line, with control characters escaped."""
    print(f"chiplane: {escape_control_characters(message)}", file=sys.stderr, flush=True)


def describe_resource_error(error: BaseException) -> str | None:
    """Returns the message for a failure that the environment caused, such as a resource limit, or else None."""
    cause: BaseException | None = error
    while cause:  # a library that fails to load reports the cause only as text, often inside another exception
        if isinstance(cause, MemoryError) or any(text in str(cause) for text in MEMORY_MESSAGES):
            return "out of memory; check `ulimit -v`"
        if os.strerror(errno.EMFILE) in str(cause):
            return "too many open files; check `ulimit -n`"
        cause = cause.__context__
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    return None
