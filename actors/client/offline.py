"""The backend of an offline system: the same voice table, machines and mixer, in this process on a virtual clock."""

__lazy_modules__ = ["concurrent.futures"]

import mmap
import os
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from chiplane.actors.client import offline_loop
from chiplane.actors.client.backend import Backend
from chiplane.actors.client.resource_errors import translate_resource_errors
from chiplane.actors.machine.render_loop import RenderLoop
from chiplane.actors.protocol.commands import NOW, Command, SendToMachine, SetPlayCount, StartVoice
from chiplane.actors.protocol.machine_commands import TimedCommand
from chiplane.actors.protocol.machine_spec import HostMachineSpec, describe_error, reports_events
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.notifications import MachineStatus, Notification
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.instances import MachineInstance
from chiplane.actors.supervisor.voice_table import VoiceTable
from chiplane.base.deferred_signals import DeferredSignals
from chiplane.base.errors import ArgumentError, MachineError
from chiplane.drivers.machine import Machine
from chiplane.mixer.core import Mixer

SPAN_FRAMES = 16_384  # the maximum that machines render before the mixer runs
# A machine's end is known only after it has been rendered, together with the other machines. While such an end has a
# callback, spans stop at multiples of this many frames, and the callback's machine commands wait for the next one.
CALLBACK_GRID_FRAMES = 4096
MIN_PARALLEL_SECONDS = 0.0004  # of machine work in one span, from which more threads are used


class OfflineBackend(Backend):
    """It is also the voice table's `MachineRunner`. `notify` is called from `submit` and `render`."""

    is_live = False

    def __init__(
        self, rate: int, keeps_journal: bool, thread_count: int | None, notify: Callable[[Notification], None]
    ) -> None:
        self.settings = Settings(rate, SPAN_FRAMES // 2, keeps_journal)  # which makes each lane hold a span
        with translate_resource_errors(self.settings):
            self.memory = SharedMemory(self.settings, mmap.mmap(-1, self.settings.memory_bytes, mmap.MAP_PRIVATE))
        self._handle = self.memory.mixer
        self._handle.initialize(rate, keeps_journal)
        self._mixer = Mixer(self._handle)
        runner = weakref.proxy(self)  # with no reference cycle, the memory is unmapped as soon as the system closes
        self._table = VoiceTable(self.memory, runner, runner, notify, keeps_journal)
        self._loops: dict[MachineInstance, RenderLoop] = {}
        self._instances: dict[RenderLoop, MachineInstance] = {}
        self._host_machines: dict[int, Machine] = {}  # by voice id, until each one starts
        self._faults: list[str] = []
        self._is_rendering_machines = False
        self._has_watched_voices = self._had_watched_machine = False
        self._machine_ids_ahead: set[int] = set()  # during callbacks: voices whose machines may be ahead of the clock
        self._replay_queue: deque[Command] = deque()
        self._thread_count = thread_count or os.process_cpu_count() or 1
        self._executor: ThreadPoolExecutor | None = None
        self._last_span_seconds = 0.0  # of all threads together

    # The MachineRunner interface

    def start_machine(self, instance: MachineInstance, commands: list[TimedCommand]) -> None:
        try:
            loop = RenderLoop(self._build_machine(instance), instance.lane)
        except Exception as error:
            instance.lane.close(0, describe_error(error))
            self._faults.append(f"{instance.spec.name}: {instance.lane.error_message}")
            return
        self._loops[instance], self._instances[loop] = loop, instance
        for command in commands:
            self.send_command(instance, command)

    def _build_machine(self, instance: MachineInstance) -> Machine:
        if not isinstance(instance.spec, HostMachineSpec):
            return instance.spec.build_machine(instance.format, instance.data, self.settings.rate)
        if instance.voice.id not in self._host_machines:
            raise MachineError("a journal does not hold the samples of a Source, so it cannot replay one")
        return self._host_machines.pop(instance.voice.id)

    def send_command(self, instance: MachineInstance, command: TimedCommand) -> None:
        if loop := self._loops.get(instance):
            command.frame, command.is_confirmed = command.queue_on(loop.machine), True

    def stop_machine(self, instance: MachineInstance) -> None:
        if loop := self._loops.pop(instance, None):
            del self._instances[loop]
        self._table.free_lane(instance)

    # The Backend interface

    def submit(self, commands: Iterable[Command]) -> None:
        self._check_not_rendering()
        self._table.send_scheduled_commands(self._handle.frame)  # they precede `commands`, as they do in the mixer
        for command in commands:
            if isinstance(command, StartVoice) and command.start_frame == NOW:
                command.start_frame = self._handle.frame  # the clock waits, so every machine is ready at once
            elif isinstance(command, SendToMachine | SetPlayCount) and command.voice_id in self._machine_ids_ahead:
                command.frame = max(command.frame, self._handle.frame + -self._handle.frame % CALLBACK_GRID_FRAMES)
            if not self._handle.free_command_count:
                self._flush_commands()
            self._table.handle_command(command)
        self._flush_commands()

    def attach_host_machine(self, voice_id: int, machine: Machine) -> None:
        self._host_machines[voice_id] = machine

    def get_journal(self) -> list[Command]:
        return self._table.get_journal()

    def get_status(self) -> dict[str, Any]:
        machines = [
            MachineStatus(each.spec.name, os.getpid(), "running", 0, 0, each.voice.id, None, 0.0, 0)
            for each in list(self._loops)
        ]
        return {"machines": msgspec.to_builtins(machines)}

    def count_starting_machines(self) -> int:
        return 0

    def replay(self, journal: Iterable[Command]) -> None:
        self._replay_queue.extend(journal)

    def watch_voice(self, slot: int, voice_id: int) -> None:
        self._has_watched_voices = True
        offline_loop.watch_voice(self._mixer, slot, voice_id)

    def finish_callbacks(self) -> None:
        self._machine_ids_ahead.clear()

    def render(self, out: memoryview, should_return: Callable[[], bool]) -> int:
        """Fills a view of bytes until `should_return` is true after a span, and returns the number of frames.

        Raises MachineError after the span in which a machine fails.
        """
        self._check_not_rendering()
        done, frame_count = 0, len(out) // 4
        with DeferredSignals() as signals:
            while done < frame_count and not self._faults:
                signals.deliver_pending_signals()
                done += self._render_span(out, done, min(frame_count - done, SPAN_FRAMES))
                if should_return():
                    if self._had_watched_machine:
                        self._machine_ids_ahead = {instance.voice.id for instance in self._loops}
                    break
        if self._faults:
            faults, self._faults = self._faults, []
            raise MachineError("; ".join(faults))
        return done

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown()
        for instance in self._loops:
            instance.voice.instances.clear()  # a reference cycle, whose lane would keep the memory mapped
        self._loops.clear()
        self._instances.clear()

    def _check_not_rendering(self) -> None:
        """The frame at which such a call took effect would depend on how `render` is split."""
        if self._is_rendering_machines:
            raise ArgumentError(
                "Source.fill cannot call its offline system; call it between renders or from a callback"
            )

    def _render_span(self, out: memoryview, first: int, max_count: int) -> int:
        """Mixes into `out` from its frame `first` on, up to the next command. Returns the number of frames."""
        frame, replay_queue = self._handle.frame, self._replay_queue
        while replay_queue and replay_queue[0].frame <= frame:
            self.submit([replay_queue.popleft()])
        self._table.send_scheduled_commands(frame)
        for due_frame in (self._table.next_scheduled_frame, replay_queue[0].frame if replay_queue else None):
            if due_frame:
                max_count = max(1, min(max_count, due_frame - frame))
        if self._has_watched_voices:
            max_count = offline_loop.count_frames_to_watched_end(self._mixer, max_count)
            self._had_watched_machine = offline_loop.has_watched_machine(self._mixer)
            if self._had_watched_machine and len(self._loops) > 1:
                max_count = min(max_count, CALLBACK_GRID_FRAMES - frame % CALLBACK_GRID_FRAMES)
        count = offline_loop.plan_span(self._mixer, max_count)
        self._is_rendering_machines = True
        try:
            with_events = self._render_machines()
        finally:
            self._is_rendering_machines = False
        for loop in with_events:
            self._collect_events(self._instances[loop], loop)
        if self._had_watched_machine:
            count = offline_loop.count_frames_to_watched_end(self._mixer, count)
        offline_loop.mix_span(self._mixer, out, first, count)
        self._flush_commands()
        return count

    def _flush_commands(self) -> None:
        self._handle.commit()
        while not offline_loop.apply_due_commands(self._mixer):
            self._table.handle_mixer_events()
        self._table.handle_mixer_events()

    def _render_machines(self) -> list[RenderLoop]:
        """Returns the loops that have events. Compiled machines release the GIL, so threads spread them over cores."""
        loops = list(self._instances)
        if len(loops) <= 1:
            return offline_loop.render_machines([loops])
        thread_count = min(self._thread_count, len(loops)) if self._last_span_seconds > MIN_PARALLEL_SECONDS else 1
        start_time = time.perf_counter()
        # A Source runs on the calling thread, which holds the system's lock.
        host_loops = [loop for loop in loops if isinstance(self._instances[loop].spec, HostMachineSpec)]
        if host_loops:
            loops = [loop for loop in loops if loop not in host_loops]
        size = max(1, min(offline_loop.BATCH_SIZE, len(loops) // (4 * thread_count)))
        batches = iter([loops[start : start + size] for start in range(0, len(loops), size)])  # shared by the threads
        futures = []
        if thread_count > 1:
            self._executor = self._executor or ThreadPoolExecutor(self._thread_count - 1, "chiplane-render")
            futures = [self._executor.submit(offline_loop.render_machines, batches) for _ in range(thread_count - 1)]
        with_events = offline_loop.render_machines([[loop] for loop in host_loops])
        with_events += offline_loop.render_machines(batches)
        for future in futures:
            with_events += future.result()
        self._last_span_seconds = (time.perf_counter() - start_time) * thread_count
        return sorted(with_events, key=lambda loop: self._instances[loop].voice.id)

    def _collect_events(self, instance: MachineInstance, loop: RenderLoop) -> None:
        events = loop.take_events()
        if reports_events(instance.spec):
            self._table.forward_events(instance, ((frame, name, args) for frame, name, *args in events))
        if loop.machine.fault:
            self._faults.append(f"{instance.spec.name}: {loop.machine.fault}")
