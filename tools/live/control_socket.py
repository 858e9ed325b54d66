"""The server and the client of the control socket. It is in the system's runtime directory, private to the user."""

__lazy_modules__ = ["chiplane.actors.protocol.machine_spec", "chiplane.base", "random"]

import random
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import zmq
from msgspec.msgpack import Decoder

from chiplane.actors.platforms import runtime_directory
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import MalformedMessageError, decode_message, encode_message
from chiplane.actors.protocol.control_messages import ControlReply, ControlRequest, ErrorReply, decode_text, encode_text
from chiplane.actors.protocol.machine_spec import describe_error
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, BrokenError, ChiplaneError

MAX_REQUEST_BYTES = 1 << 16
MAX_REPLY_BYTES = 1 << 26
REPLY_TIMEOUT_SECONDS = 20
POLL_INTERVAL_MS = 100
NAME_FILE = "name"  # in the runtime directory; it exists once the control socket is bound
CLAIM_FILE = "claim"  # contains the name that the supervisor has, or is about to take
CLAIM_RETRY_SECONDS = 0.05


def _read_names(file_name: str) -> dict[Path, str]:
    """Returns the content of the file `file_name` in each runtime directory that has one."""
    names = {}
    for directory in runtime_directory.remove_stale_directories():
        with suppress(OSError):
            names[directory] = (directory / file_name).read_text("utf-8", "surrogateescape")
    return names


def list_supervisors() -> dict[str, Path]:
    """Returns the runtime directory of each running `chiplane run`, by its name."""
    return {name: directory for directory, name in _read_names(NAME_FILE).items()}


def choose_supervisor_name(name: str | None) -> str:
    """Returns `name`, or the first unused `run-N` if it is None. Raises ArgumentError if `name` is in use."""
    used_names = list_supervisors()
    if name in used_names:
        raise ArgumentError(f"a supervisor named {name!r} is already running; stop it, or choose another --name")
    default_names = (f"run-{number}" for number in range(1, len(used_names) + 2))
    return name or next(candidate for candidate in default_names if candidate not in used_names)


def claim_supervisor_name(directory: Path, requested_name: str | None) -> str:
    """Like `choose_supervisor_name`, and reserves the name for the system whose runtime directory is `directory`.

    Each process writes its claim before it reads the others, so two processes cannot both see no conflict.
    """
    deadline = time.monotonic() + REPLY_TIMEOUT_SECONDS
    while True:
        name = choose_supervisor_name(requested_name)
        (directory / CLAIM_FILE).write_text(name, "utf-8", "surrogateescape")
        if list(_read_names(CLAIM_FILE).values()).count(name) <= 1:
            return name
        (directory / CLAIM_FILE).unlink()
        if time.monotonic() > deadline:
            raise ArgumentError(f"a supervisor named {name!r} is starting; choose another --name")
        time.sleep(random.uniform(0, CLAIM_RETRY_SECONDS))


class ControlServer:
    """Binds the control socket in `directory`, and publishes it under `name`."""

    def __init__(self, directory: Path, name: str, handle_request: Callable[[ControlRequest], ControlReply]) -> None:
        self._handle_request = handle_request
        self._decoder = Decoder(ControlRequest)
        self.rejected_message_count = 0
        self._context: zmq.Context[sockets.Socket] = zmq.Context()
        self._socket = sockets.open_socket(self._context, zmq.ROUTER)
        self._socket.linger = 500  # ms; closing must not discard the reply to a StopRequest
        self._socket.bind(f"ipc://{directory}/control")
        partial_path = directory / f"{NAME_FILE}.partial"
        partial_path.write_text(name, "utf-8", "surrogateescape")
        partial_path.replace(directory / NAME_FILE)

    def serve_request(self, timeout_seconds: float) -> None:
        """Waits for at most one request and replies to it. A malformed request is counted and gets no reply."""
        if not self._socket.poll(round(1000 * timeout_seconds)):
            return
        identity, *frames = self._socket.recv_multipart()
        if len(frames) != 1:
            self.rejected_message_count += 1
            return
        try:
            request = decode_message(self._decoder, frames[0], MAX_REQUEST_BYTES)
        except MalformedMessageError:
            self.rejected_message_count += 1
            return
        try:
            reply = self._handle_request(request)
        except Exception as error:  # a failed request must not stop playback
            reply = ErrorReply(encode_text(describe_error(error)))
        self._socket.send_multipart([identity, encode_message(reply)])

    def close(self) -> None:
        self._context.destroy()


class ControlClient:
    """Sends requests to the supervisor `name`. If `name` is None, exactly one supervisor must be running."""

    def __init__(self, name: str | None) -> None:
        directories = list_supervisors()
        if not directories:
            raise ArgumentError("no supervisor is running; start one with `chiplane run`")
        if name is None and len(directories) > 1:
            raise ArgumentError(f"several supervisors are running; choose one with --name: {', '.join(directories)}")
        if name is not None and name not in directories:
            raise ArgumentError(f"no supervisor is named {name!r}; {arguments.suggest_name(name, directories)}")
        self._directory = directories[name or next(iter(directories))]

    def send_request[Reply: ControlReply](self, request: ControlRequest, reply_type: type[Reply]) -> Reply:
        """Returns the reply. Raises ChiplaneError for an ErrorReply, and BrokenError if no valid reply arrives."""
        data = encode_message(request)
        if len(data) > MAX_REQUEST_BYTES:
            raise ArgumentError(f"the request has {len(data):,} bytes, and the limit is {MAX_REQUEST_BYTES:,}")
        try:
            reply = decode_message(Decoder(reply_type | ErrorReply), self._exchange_data(data), MAX_REPLY_BYTES)
        except MalformedMessageError as error:
            raise BrokenError(f"the supervisor's reply is malformed: {error}") from None
        if isinstance(reply, ErrorReply):
            raise ChiplaneError(decode_text(reply.message))
        return reply

    def _exchange_data(self, data: bytes) -> bytes:
        with zmq.Context() as context, sockets.open_socket(context, zmq.DEALER) as socket:
            socket.connect(f"ipc://{self._directory}/control")
            socket.send(data)
            for _ in range(1000 * REPLY_TIMEOUT_SECONDS // POLL_INTERVAL_MS):
                has_exited = not self._directory.exists()  # checked first, because a reply can precede the exit
                if socket.poll(POLL_INTERVAL_MS):
                    return socket.recv()
                if has_exited:
                    break
        raise BrokenError("the supervisor does not answer")

    def wait_for_exit(self) -> None:
        """Waits until the supervisor has removed its runtime directory, for at most REPLY_TIMEOUT_SECONDS."""
        deadline = time.monotonic() + REPLY_TIMEOUT_SECONDS
        while self._directory.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
