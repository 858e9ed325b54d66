"""Starts a live system's supervisor, and exchanges messages with it."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue

import zmq
import zmq.backend
from msgspec.msgpack import Decoder

from chiplane.actors.platforms import platform
from chiplane.actors.platforms.spawning import spawn_actor
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import MAX_MESSAGE_BYTES, MalformedMessageError, decode_message, encode_message
from chiplane.actors.protocol.commands import HostMessage, Quit
from chiplane.actors.protocol.notifications import (
    BaseReply,
    HostMachineRequest,
    Notification,
    SupervisorLost,
    SupervisorMessage,
    SupervisorStarted,
)
from chiplane.actors.protocol.settings import Settings
from chiplane.base.errors import ArgumentError, BrokenError, LimitError

MAX_QUEUED_CALLS = 4096  # beyond it, a call blocks until the supervisor catches up
TIMEOUT_SECONDS = 5.0  # for space in the queue, or for a reply
POLL_SECONDS = 0.1  # timeouts are counted in polls, so that suspending the process does not use them up
START_TIMEOUT_SECONDS = 30.0
EXIT_TIMEOUT_SECONDS = 3.0


class SupervisorConnection:
    """`handle_message` is called on the connection's own thread. The supervisor inherits `lock_descriptor`.

    `send_lock` is the lock that orders the game's calls. With only one lock, a signal handler can tell that it has
    interrupted a call.
    """

    def __init__(
        self,
        settings: Settings,
        lock_descriptor: int,
        send_lock: threading.RLock,
        handle_message: Callable[[Notification | HostMachineRequest], None],
    ) -> None:
        self._process = spawn_actor("supervisor", settings, lock_descriptor, [lock_descriptor])
        self.machine_limit = (0, "")
        self._context: sockets.Context = zmq.Context()
        self._command_socket = sockets.open_socket(self._context, zmq.PUSH)
        self._command_socket.sndhwm, self._command_socket.sndtimeo = MAX_QUEUED_CALLS, round(1000 * POLL_SECONDS)
        self._command_socket.connect(settings.get_address("commands"))
        self._notification_socket = sockets.open_socket(self._context, zmq.PULL)
        self._notification_socket.bind(settings.get_address("notifications"))
        self._handle_message = handle_message
        self._replies: dict[int, SimpleQueue[BaseReply]] = {}
        self._query_ids = count()
        self._send_lock = send_lock
        self._started = threading.Event()
        self._is_closing = self.is_lost = False
        self.rejected_count = 0
        self._receiver = threading.Thread(target=self._receive_messages, name="chiplane-notifications", daemon=True)
        self._receiver.start()

    def wait_until_started(self) -> None:
        """Waits for the mixer's first report on its sink."""
        if not self._started.wait(START_TIMEOUT_SECONDS) or self.is_lost:
            raise BrokenError("the audio system's processes did not start")

    def send_messages(self, messages: Sequence[HostMessage]) -> None:
        try:
            data = encode_message(messages)
        except (TypeError, OverflowError) as error:
            raise ArgumentError(f"a value cannot be sent to another process: {error}") from None
        if len(data) > MAX_MESSAGE_BYTES:
            raise LimitError(f"a command may carry at most {MAX_MESSAGE_BYTES >> 20} MiB")
        with self._send_lock:
            for _ in range(round(TIMEOUT_SECONDS / POLL_SECONDS)):
                if self.is_lost:
                    raise BrokenError
                try:
                    zmq.backend.Socket.send(self._command_socket, data)  # bypasses pyzmq's slower Python layer
                    return
                except zmq.Again:
                    self.is_lost = self._process.poll() is not None
        raise LimitError(
            f"the audio system has taken no command for {TIMEOUT_SECONDS:g} s, with {MAX_QUEUED_CALLS:,} waiting"
        )

    def send_query[Reply: BaseReply](self, query_type: Callable[[int], HostMessage], reply_type: type[Reply]) -> Reply:
        """Blocks until the supervisor has handled every earlier command and replied."""
        query_id = next(self._query_ids)
        replies = self._replies[query_id] = SimpleQueue()
        try:
            self.send_messages([query_type(query_id)])
            for _ in range(round(TIMEOUT_SECONDS / POLL_SECONDS)):
                if self.is_lost:
                    raise BrokenError
                with suppress(Empty):
                    if isinstance(reply := replies.get(timeout=POLL_SECONDS), reply_type):
                        return reply
            raise BrokenError("the audio system's supervisor does not answer")
        finally:
            del self._replies[query_id]

    def close(self) -> None:
        self._is_closing = True
        with self._send_lock, suppress(zmq.Again):
            self._command_socket.send(encode_message([Quit()]), zmq.NOBLOCK)
        try:
            self._process.wait(EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with self._send_lock:
            self.is_lost = True
            self._command_socket.close()
        self._context.term()  # which ends the receiver
        self._receiver.join()

    def _receive_messages(self) -> None:
        decoder = Decoder(list[SupervisorMessage])
        exit_descriptor = platform.watch_process(self._process.pid)
        sources = [
            (each, sockets.READABLE) for each in (self._notification_socket, exit_descriptor) if each is not None
        ]
        try:
            while self._process.poll() is None:
                zmq.zmq_poll(sources, 200 if exit_descriptor is None else -1)
                if sockets.has_message(self._notification_socket):
                    try:  # a journal may hold many sounds, so a reply has no size limit
                        messages = decode_message(decoder, self._notification_socket.recv(), sys.maxsize)
                    except MalformedMessageError:
                        self.rejected_count += 1
                    else:
                        self._dispatch_messages(messages)
        except zmq.ContextTerminated:
            pass
        finally:
            if exit_descriptor is not None:
                os.close(exit_descriptor)
            self._notification_socket.close()
            self.is_lost = True
            self._started.set()
            if not self._is_closing:
                self._handle_message(SupervisorLost())

    def _dispatch_messages(self, messages: list[SupervisorMessage]) -> None:
        for message in messages:
            if isinstance(message, SupervisorStarted):
                self.machine_limit = (message.max_machines, message.limiting_resource)
            elif not isinstance(message, BaseReply):
                self._handle_message(message)
                self._started.set()
            elif replies := self._replies.get(message.query_id):
                replies.put(message)
