"""The interface of a sink."""

from collections.abc import Buffer, Callable
from typing import Protocol

type Pull = Callable[[Buffer], int]


class Sink(Protocol):
    """An output that takes a live system's frames. The pace at which it takes them drives the system's clock."""

    def start(self, rate: int, channels: int, pull: Pull) -> None:
        """Begins to call `pull` from a thread of the sink's own.

        Args:
            rate: The system's frames per second.
            channels: Always 2.
            pull: `pull(buffer)` fills a writable buffer, such as a bytearray or a numpy array, with interleaved signed
                16-bit samples. It returns how many frames were available, and fills the rest with silence. Call it
                from one thread at a time.
        """

    def stop(self) -> None:
        """Returns once `pull` is no longer being called."""
