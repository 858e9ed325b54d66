"""The parent of machine processes. It has modules preloaded, and no threads or ZeroMQ context, so it can fork.

It leads its own session. Where Linux schedules by session, all its machines together get the CPU share of one program,
so they cannot starve the mixer or the game. When the supervisor exits, it kills its machines and removes the runtime
directory. It is compiled because every page that it writes between two forks is copied.
"""

import gc
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module

import cython
from msgspec.msgpack import Decoder

from chiplane.actors.launcher.connection import LauncherConnection
from chiplane.actors.machine.actor import MachineActor
from chiplane.actors.platforms import platform, runtime_directory
from chiplane.actors.protocol.codec import decode_message
from chiplane.actors.protocol.launcher_messages import (
    CreatePrototype,
    KillWorker,
    LauncherRequest,
    Ping,
    PreloadFormat,
    Prototype,
    StartWorker,
    WorkerExited,
)
from chiplane.actors.protocol.settings import Settings
from chiplane.drivers import registry

# Machines inherit it. They rank below the mixer and the game; at 19, one busy process would starve them.
NICENESS = 10
SUPERVISOR_EXIT_SECONDS = 1.0  # after the host has exited


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


@cython.final
@cython.cclass
class Launcher:
    settings: Settings
    supervisor_pid: int
    connection: LauncherConnection[LauncherRequest]
    actor: MachineActor
    worker_ids: dict[int, int]  # by pid
    signal_reader: socket.socket
    signal_writer: socket.socket
    private_descriptors: list[int]

    def __init__(self, settings: Settings, descriptor: int) -> None:
        self.settings, self.actor, self.worker_ids = settings, MachineActor(settings), {}
        self.connection = LauncherConnection(socket.socket(fileno=descriptor), Decoder(LauncherRequest))
        self.supervisor_pid = os.getppid()
        self.signal_reader, self.signal_writer = socket.socketpair()
        self.private_descriptors = [descriptor, self.signal_reader.fileno(), self.signal_writer.fileno()]
        self.signal_writer.setblocking(False)
        signal.set_wakeup_fd(self.signal_writer.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve_requests(self) -> None:
        """Raises EOFError when the supervisor or the host exits."""
        request_descriptor, signal_descriptor = self.private_descriptors[:2]
        poller = select.poll()
        poller.register(request_descriptor, select.POLLIN)
        poller.register(signal_descriptor, select.POLLIN)
        host_descriptor = platform.watch_process(self.settings.host_pid)
        if host_descriptor is not None:
            poller.register(host_descriptor, select.POLLIN)
            self.private_descriptors.append(host_descriptor)
        gc.freeze()  # a collection in a worker would write to every page of objects, and so copy it
        while True:
            ready = dict(poller.poll(500 if host_descriptor is None else -1))
            if host_descriptor in ready or (host_descriptor is None and not _is_alive(self.settings.host_pid)):
                self.end_supervisor()
                raise EOFError
            if signal_descriptor in ready:
                self.signal_reader.recv(1 << 16)
                for pid, exit_code in platform.reap_workers():
                    self.connection.send_message(WorkerExited(self.worker_ids.pop(pid), exit_code))
            if request_descriptor in ready:
                for request in self.connection.receive_messages():
                    self.handle_request(request)

    @cython.cfunc
    def handle_request(self, request: LauncherRequest) -> cython.void:
        if isinstance(request, StartWorker):
            try:
                pid = platform.start_worker(self.settings, request.worker_id, self.actor.run, self.private_descriptors)
                self.worker_ids[pid] = request.worker_id
            except OSError:
                self.connection.send_message(WorkerExited(request.worker_id, None))
        elif isinstance(request, Ping):
            self.connection.send_message(request)
        elif isinstance(request, KillWorker):
            for pid, worker_id in self.worker_ids.items():
                if worker_id == request.worker_id:
                    os.kill(pid, signal.SIGKILL)
        else:
            # Both only save time. After a failure, each machine meets the same error and reports it on its voice.
            with suppress(Exception):
                if isinstance(request, PreloadFormat):
                    for module in registry.get_format(request.format).preload:
                        import_module(module)
                elif isinstance(request, CreatePrototype):
                    self.create_prototype(request.prototype_id)
            gc.freeze()

    def create_prototype(self, prototype_id: int) -> None:
        prototype = decode_message(Decoder(Prototype), self.settings.get_prototype_path(prototype_id).read_bytes())
        machine = prototype.spec.build_machine(prototype.format, prototype.data, self.settings.rate)
        self.actor.add_prototype(prototype_id, prototype.data, machine)

    def end_supervisor(self) -> None:
        """The supervisor exits with the host by itself, unless it is stopped or stuck."""
        deadline = time.monotonic() + SUPERVISOR_EXIT_SECONDS
        with suppress(OSError):
            if os.getppid() == self.supervisor_pid:
                os.kill(self.supervisor_pid, signal.SIGCONT)
            while (timeout := deadline - time.monotonic()) > 0 and select.select(
                [self.connection.socket], [], [], timeout
            )[0]:
                self.connection.receive_messages()  # which raises EOFError once the supervisor has closed it
            if os.getppid() == self.supervisor_pid:
                os.kill(self.supervisor_pid, signal.SIGKILL)

    def kill_workers(self) -> None:
        signal.set_wakeup_fd(-1)
        for pid in self.worker_ids:
            os.kill(pid, signal.SIGKILL)
        for pid in self.worker_ids:
            os.waitpid(pid, 0)


def main(settings: Settings, descriptor: int) -> None:
    """`descriptor` is this process's end of the socket pair to the supervisor."""
    os.setsid()
    os.nice(NICENESS)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    launcher = Launcher(settings, descriptor)
    try:
        launcher.serve_requests()
    except EOFError:
        runtime_directory.remove_directory(settings.directory)
    finally:
        launcher.kill_workers()
