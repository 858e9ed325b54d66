"""The process around one machine, also called a worker. Between voices it stays idle, ready for the next one.

It is compiled to save memory: the interpreter writes to code objects and frames, which would copy their pages.
"""

import mmap
import os
from contextlib import suppress
from typing import Any

import cython
import zmq.backend
from msgspec.msgpack import Decoder

from chiplane.actors.machine.render_loop import RenderLoop
from chiplane.actors.platforms import platform
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import Message, encode_message
from chiplane.actors.protocol.machine_commands import ContinueStream, SetStreamRate, TimedCommand
from chiplane.actors.protocol.machine_messages import (
    CloseMachine,
    CommandConfirmed,
    EventsEmitted,
    MachineRequest,
    MappedFile,
    OpenMachine,
    OutputStarted,
    SnapshotTaken,
    WarmUp,
    WorkerIdle,
)
from chiplane.actors.protocol.machine_spec import StreamMachineSpec, describe_error, is_resident, reports_events
from chiplane.actors.protocol.settings import GOLDEN_RATIO_FRACTION, Settings
from chiplane.base.ring import Lane, get_ring_size
from chiplane.drivers.machine import Machine

_packet_decoder = Decoder(list[MachineRequest])


@cython.final
@cython.cclass
class MachineActor:
    """A launcher creates one, and each process that it forks runs its own copy."""

    # Copied from the settings, whose properties would run in the interpreter.
    address: str
    memory_handle: int | str
    first_lane_offset: cython.longlong
    lane_bytes: cython.longlong
    lane_capacity: cython.int
    rate: cython.int
    latency_frames: cython.int
    step_frames: cython.int
    mix_period_seconds: cython.double

    prototype_data: dict[int, bytes]
    unused_prototypes: dict[int, Machine]
    socket: zmq.backend.Socket
    loop: RenderLoop | None
    rewind_snapshot: bytes | None  # of a stream whose rate has not changed, with every command that it has received
    rewind_frame: cython.longlong  # the frame of that snapshot
    received_packet_count: cython.longlong  # including the packet that opened the machine
    has_reported_output: cython.bint
    reports_events: cython.bint

    def __init__(self, settings: Settings) -> None:
        self.address, self.memory_handle = settings.get_address("actors"), settings.memory_handle
        self.first_lane_offset, self.lane_bytes = settings.get_lane_offset(0), settings.ring_bytes
        self.lane_capacity, self.rate = settings.ring_capacity, settings.rate
        self.step_frames, self.mix_period_seconds = settings.step_frames, settings.mix_period_seconds
        self.latency_frames = settings.latency_frames
        self.prototype_data, self.unused_prototypes = {}, {}

    def add_prototype(self, prototype_id: int, data: bytes, machine: Machine) -> None:
        self.prototype_data[prototype_id], self.unused_prototypes[prototype_id] = data, machine

    def run(self, worker_id: int) -> None:
        parent_pid = os.getppid()
        self.socket = sockets.connect_to_supervisor(self.address, worker_id)
        descriptor = int(self.socket.get(sockets.DESCRIPTOR))
        self.close_machine()
        while os.getppid() == parent_pid:
            while sockets.has_message(self.socket):
                self.handle_packet(_packet_decoder.decode(self.socket.recv()))
            if self.loop is None:
                sockets.wait_for_message(self.socket, platform.parent_check_ms)
            else:
                platform.run_machine(self.loop, descriptor, self.received_packet_count)
                self.send_reports(self.loop)

    @cython.cfunc
    def handle_packet(self, packet: list[MachineRequest]) -> cython.void:
        """One packet opens a machine and queues its commands, so none of them can arrive after its frame."""
        self.received_packet_count += 1
        for request in packet:
            if isinstance(request, OpenMachine):
                self.open_machine(request)
            elif isinstance(request, CloseMachine):
                self.close_machine()
            elif isinstance(request, WarmUp):
                self.warm_up(request)
            elif self.loop is not None:
                self.queue_command(self.loop, request)
        if self.loop is not None and self.loop.can_rewind and not self.loop.is_interactive:
            self.rewind_snapshot, self.rewind_frame = self.loop.machine.snapshot(), self.loop.machine.frame

    @cython.cfunc
    def queue_command(self, loop: RenderLoop, request: TimedCommand) -> cython.void:
        """A stream's first change of rate makes its lane short, and takes back the frames beyond the new lead."""
        command = request.command
        if not loop.is_interactive and (
            isinstance(command, SetStreamRate) or (isinstance(command, ContinueStream) and command.has_changed_rate)
        ):
            loop.is_interactive = True
            if self.rewind_snapshot is not None:
                loop.rewind_machine(self.rewind_snapshot, max(self.rewind_frame, request.frame))
        self.rewind_snapshot = None
        self.send_message(CommandConfirmed(request.queue_on(loop.machine)))

    @cython.cfunc
    def warm_up(self, request: WarmUp) -> cython.void:
        lane = Lane(mmap.mmap(-1, get_ring_size(self.lane_capacity)), self.lane_capacity)
        lane.reset(0, -1)
        with suppress(Exception):  # a voice that plays the sound meets the same error, and reports it
            machine = self.build_machine(OpenMachine(0, request.format, request.data, request.spec, None))
            loop = RenderLoop(machine, lane, self.latency_frames, self.step_frames, self.mix_period_seconds)
            loop.run_once()
            loop.take_events()

    @cython.cfunc
    def open_machine(self, request: OpenMachine) -> cython.void:
        offset = self.first_lane_offset + request.lane_index * self.lane_bytes
        lane = Lane(platform.map_memory(self.memory_handle, offset, self.lane_bytes), self.lane_capacity)
        self.received_packet_count = 1
        try:
            machine = self.build_machine(request)
        except Exception as error:
            lane.close(0, describe_error(error))
        else:
            phase = request.lane_index * GOLDEN_RATIO_FRACTION % 1
            self.loop = RenderLoop(machine, lane, self.latency_frames, self.step_frames, self.mix_period_seconds, phase)
            self.loop.is_interactive = is_resident(request.spec)
            self.loop.can_rewind, self.rewind_snapshot = isinstance(request.spec, StreamMachineSpec), None
            self.has_reported_output, self.reports_events = False, reports_events(request.spec)

    @cython.cfunc
    def build_machine(self, request: OpenMachine) -> Machine:
        data: Any = request.data
        machine = None
        if isinstance(data, int):
            machine, data = self.unused_prototypes.pop(data, None), self.prototype_data[data]
        elif isinstance(data, MappedFile):
            with open(data.path, "rb") as file:  # `Format.maps_data` says that `create` takes this in place of bytes
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        machine = machine or request.spec.build_machine(request.format, data, self.rate)
        if request.snapshot is not None:
            machine.restore(request.snapshot)
        return machine

    @cython.cfunc
    def close_machine(self) -> cython.void:
        self.loop = None
        self.send_message(WorkerIdle(os.getpid(), list(self.prototype_data)))

    @cython.cfunc
    def send_reports(self, loop: RenderLoop) -> cython.void:
        if (events := loop.take_events()) and self.reports_events:
            self.send_message(EventsEmitted([(frame, name, args) for frame, name, *args in events]))
        if loop.has_produced_output and not self.has_reported_output:
            self.has_reported_output = True
            self.send_message(OutputStarted())
        if loop.is_snapshot_due:
            self.send_message(SnapshotTaken(loop.take_snapshot()))

    @cython.cfunc
    def send_message(self, message: Message) -> cython.void:
        self.socket.send(encode_message(message))


def main(settings: Settings, worker_id: int) -> None:
    MachineActor(settings).run(worker_id)
