"""Carries a recording's write error from the mixer to the host, as a datagram in the system's directory.

A notification goes through the supervisor, and is lost if a process exits first. A datagram is queued at the host
before `send_error` returns, so the host finds it at close however the actors ended.
"""

import os
import socket
from contextlib import suppress

SOCKET_NAME = "sink-error"
MAX_MESSAGE_BYTES = 2048  # the limit of a local datagram on macOS


def send_error(directory: str, message: str) -> None:
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setblocking(False)
        sender.sendto(os.fsencode(message)[-MAX_MESSAGE_BYTES:], os.path.join(directory, SOCKET_NAME))


class ErrorReceiver:
    def __init__(self, directory: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.bind(os.path.join(directory, SOCKET_NAME))

    def close(self) -> str | None:
        """Returns the first error that any mixer sent, or None."""
        with self._socket, suppress(BlockingIOError):
            return os.fsdecode(self._socket.recv(MAX_MESSAGE_BYTES))
        return None
