"""The socket pair between the supervisor and a launcher, which must have no ZeroMQ context because it forks."""

import socket
from contextlib import suppress

from msgspec.msgpack import Decoder

from chiplane.actors.protocol.codec import Message, decode_message, encode_message

LENGTH_BYTES = 2  # each message is preceded by its length


class LauncherConnection[Received]:
    def __init__(self, endpoint: socket.socket, decoder: Decoder[Received]) -> None:
        self.socket, self._decoder = endpoint, decoder
        self._buffer = b""

    def send_message(self, message: Message) -> None:
        data = encode_message(message)
        # `receive_messages` reports a closed connection, and a launcher that does not read is killed.
        with suppress(ConnectionError, TimeoutError):
            self.socket.sendall(len(data).to_bytes(LENGTH_BYTES) + data)

    def receive_messages(self) -> list[Received]:
        """Reads once from the socket, and returns the complete messages. Raises EOFError if the peer has exited."""
        try:
            data = self.socket.recv(1 << 16)
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        buffer, messages, start = self._buffer + data, [], 0
        while (end := start + LENGTH_BYTES + int.from_bytes(buffer[start : start + LENGTH_BYTES])) <= len(buffer):
            messages.append(decode_message(self._decoder, buffer[start + LENGTH_BYTES : end]))
            start = end
        self._buffer = buffer[start:]
        return messages
