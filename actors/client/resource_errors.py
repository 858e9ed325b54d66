"""Turns the operating system's refusal of a system's resources into an error that names the limit."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from chiplane.actors.protocol.settings import Settings
from chiplane.base.errors import LimitError

REQUIRED_DESCRIPTORS = 24  # for the host's sockets, and at least as many for each actor


@contextmanager
def translate_resource_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        size = f"{settings.memory_bytes / 2**30:.1f} GiB"
        hints = {
            errno.ENOMEM: f"it reserves {size} of address space, most of it never used; check `ulimit -v`",
            errno.EFBIG: f"its shared memory is a sparse file of {size}; check `ulimit -f`",
            errno.EMFILE: f"it needs {REQUIRED_DESCRIPTORS} more open files; check `ulimit -n`",
            errno.EAGAIN: "it needs more processes; check `ulimit -u`",
        }
        cause = hints.get(error.errno or 0) or error.filename or "the operating system refused a resource"
        raise LimitError(f"cannot start an audio system: {error.strerror}: {cause}") from None


def check_free_descriptors() -> None:
    """Raises OSError if too few are free. libzmq would abort the process."""
    with ExitStack() as descriptors:
        for _ in range(REQUIRED_DESCRIPTORS):
            descriptors.callback(os.close, os.open(os.devnull, os.O_RDONLY))
