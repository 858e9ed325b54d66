"""The machine contract: the interface between the engine and an emulated console.

A machine is an object that converts timestamped commands into frames. A frame is one pair of signed 16-bit samples,
left then right. A machine uses no process, socket or wall clock, so its output is deterministic.

To add a console:

1. Subclass `Machine`. The constructor receives `(data, rate, track, **options)` and calls `super().__init__(rate)`.
   It may pass the chip's native rate instead, and the engine then resamples the output.
2. Override `produce` in plain Python, or `fill` in a module that Cython compiles.
3. Override `get_state_parts`, or both `save_state` and `load_state`.
4. If the console has chip channels or commands, set `channels` and override `apply`.
5. Describe its files with a `Format` (format.py). Inside chiplane, add it to `BUILT_IN` in registry.py; from another
   package, publish it in the entry point group `chiplane.formats`.

The engine relies on these properties, which tests/drivers/test_contract.py checks:

- The output does not depend on how the frames are divided among calls.
- After `skip`, the output is the same as after `render` of the same number of frames.
- A snapshot restores exactly, also into another machine that was created with the same arguments.
- A command has no effect on the frames before its timestamp.

examples/beeper is a complete console in plain Python.
"""

from bisect import insort
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

import cython
import msgpack
from cython.cimports.chiplane.drivers.machine import MAX_FILL, STEM_STRIDE
from cython.cimports.cpython.buffer import PyBUF_WRITE
from cython.cimports.cpython.memoryview import PyMemoryView_FromMemory
from cython.cimports.libc.stdint import INT64_MAX, int16_t, int64_t, uint64_t
from cython.cimports.libc.string import memset

from chiplane.base.errors import ArgumentError, ChiplaneError
from chiplane.drivers.engine_commands import EngineCommand
from chiplane.drivers.state import StatePart, pack_state, unpack_state


def view_bytes(address: cython.p_void, size: cython.Py_ssize_t) -> Any:
    """Returns a writable memoryview of C memory, such as a chip's state block. It does not keep that memory alive."""
    return PyMemoryView_FromMemory(cython.cast(cython.p_char, address), size, PyBUF_WRITE)


def get_next_plane(stem_mask: uint64_t, plane: cython.int) -> cython.int:
    """Returns the next plane of `stem_mask` after `plane`, or -1. Plane 0 is the mix, and plane n + 1 is stem n."""
    stem_mask >>= plane
    while stem_mask and not stem_mask & 1:
        stem_mask, plane = stem_mask >> 1, plane + 1
    return plane + 1 if stem_mask else -1


@cython.cclass
class Machine:
    """The base class of every machine.

    Args:
        rate: The sample rate of the output, in Hz.

    Attributes:
        rate: The sample rate of the output, in Hz.
        frame: The number of frames rendered or skipped. Inside `fill` and `produce`, the first requested frame.
        end: The frame from which the output is permanently silent. It is 2**63 - 1 until the machine ends or fails.
        fault: The reason for the failure, or None.
        channels: The names of the chip channels, in the order of the bits of the `mute` command's mask.
        persistent_commands: The commands that carry over when a sound loops. Each repetition runs on a new machine,
            which receives the most recent arguments of each of these commands.
        ramps_mute: Whether `apply` accepts `ramp_mute(mask)`, which is `mute` without a click. By default the engine
            ramps a mute by cross-fading from a restored copy of the machine. That does not smooth the input of an
            echo, so a machine that has one should ramp its channels itself.
        command_delay_frames: The frames by which a filter delays the effect of a command on the output.
    """

    channels: tuple[str, ...] = ()
    persistent_commands: tuple[str, ...] = ("mute",)
    ramps_mute: bool = False
    command_delay_frames: int = 0

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.frame = 0
        self.end = INT64_MAX
        self.fault: str | None = None
        self.is_float = False
        self.has_pending_events = False  # Set so that a caller without the GIL knows to call `events`.
        self.skip_end_frame = 0  # The frame at which the current `skip` ends; it may span many `fill` calls.
        self.stem_mask = 0  # Bit n is set if `fill` writes stem n. The other stems are silent so far.
        self._next_command_frame = INT64_MAX
        self._commands: list[list[Any]] = []
        self._events: list[tuple[Any, ...]] = []

    # Methods that the engine calls.

    def render(self, frames: int) -> bytearray:
        """Returns the next `frames` frames as interleaved signed 16-bit stereo, 4 bytes per frame."""
        count: int64_t = frames
        result = bytearray(count * 4 << self.is_float)
        out: cython.p_char = result
        with cython.nogil:
            self.run(cython.cast(cython.pointer[int16_t], out), count)
        return result

    def skip(self, frames: int) -> None:
        """Advances by `frames` frames as `render` does, without producing output."""
        count: int64_t = frames
        with cython.nogil:
            self.run(cython.NULL, count)

    def send(self, frame: int, name: str | EngineCommand, *args: object) -> int:
        """Queues a command. Commands for the same frame are applied in the order in which they were sent.

        Args:
            frame: The first frame that the command affects. A past frame is replaced by the current one.
            name: The name of a console's command, which goes to `apply`, or an `EngineCommand`.
            *args: The command's arguments, of types that msgpack can encode, including bytes.

        Returns:
            The frame at which the command will be applied.
        """
        frame = max(frame, self.frame)
        insort(self._commands, [frame, name, args], key=itemgetter(0))
        self._next_command_frame = self._commands[0][0]
        return frame

    def events(self) -> list[tuple[Any, ...]]:
        """Removes and returns the pending events, each as `(frame, name, *args)`.

        The names are "ended", "fault" (with the reason) and those that the console passes to `emit`.
        """
        self.collect()
        events, self._events = self._events, []
        self.has_pending_events = False
        return events

    def snapshot(self) -> bytes:
        """Serialises the state and the queued commands. Only the same version of chiplane can read the result."""
        return msgpack.packb([self.frame, self.end, self.fault, self._commands, self.save_state()])

    def restore(self, snapshot: bytes) -> None:
        """Restores a `snapshot` of a machine that was created with the same sound, rate, track and options."""
        self.frame, self.end, self.fault, self._commands, state = msgpack.unpackb(snapshot)
        self._next_command_frame = self._commands[0][0] if self._commands else INT64_MAX
        self.skip_end_frame = 0
        self.load_state(state)

    # Methods that a subclass overrides.

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        """Writes `count` frames, 1 to MAX_FILL, to `out`. It runs without the GIL; the default calls `produce`.

        If `out` is NULL, it only advances the state, and may omit any work that does not affect later output.
        """
        with cython.gil:
            size: cython.int = count * 4
            if out:
                memset(out, 0, size)
                view = view_bytes(out, size)
            else:
                view = memoryview(bytearray(size))
            self._call_or_fail(self.produce, view.cast("h"))

    def produce(self, out: memoryview) -> None:
        """Writes the next frames, starting at `self.frame`. An exception ends the sound with a fault.

        Args:
            out: Interleaved signed 16-bit samples, initially zero, for 1 to 4,096 frames. The memory is valid only
                during the call.
        """
        raise NotImplementedError

    def apply(self, name: str, *args: Any) -> None:
        """Executes the command `name` with `args` at `self.frame`. An exception ends the sound with a fault.

        A machine that has `channels` must accept `mute(mask)`, in which bit n silences channel n. An override passes
        the commands that it does not recognise to this method.

        Raises:
            ArgumentError: The machine has no command `name`.
        """
        raise ArgumentError(f"this machine has no command {name!r}")

    def apply_engine_command(self, command: EngineCommand, *args: Any) -> None:
        """Executes the engine's `command` with `args`. Consoles do not override it: `LoopingMachine` handles it."""
        raise ArgumentError(f"this machine does not support {EngineCommand(command).name}")

    def enable_stems(self) -> int:
        """Makes a compiled `fill` write each stem after the mix, STEM_STRIDE samples apart, and set `stem_mask`.

        It is called before the first frame. Afterwards the machine only renders: it is not skipped, muted or restored.

        Returns:
            The number of stems, at most 63. With the default, 0, the engine runs a machine for each chip channel.
        """
        return 0

    def collect(self) -> None:
        """Emits the events that compiled code buffered when it set `has_pending_events`. `events` calls it."""

    def get_state_parts(self) -> Iterable[StatePart]:
        """Returns the mutable objects that hold the state, for the default `save_state` and `load_state`.

        The parts must include everything that affects later output, in the same order on every call. Each is a
        writable memoryview, a bytearray, a list, a deque or a dict, and `load_state` overwrites it in place.
        """
        raise NotImplementedError

    def save_state(self) -> bytes:
        """Serialises everything that determines later output."""
        return pack_state(self.get_state_parts())

    def load_state(self, state: bytes) -> None:
        """Restores `state`, which is a result of `save_state`, exactly."""
        unpack_state(self.get_state_parts(), state)

    # Methods that a subclass calls.

    def emit(self, frame: int, name: str, *args: object) -> None:
        """Queues the event `name` at `frame` for the voice's `on_event`. msgpack must be able to encode `args`."""
        self._events.append((frame, name, *args))
        self.has_pending_events = True

    def finish(self, frame: int) -> None:
        """Ends the sound at `frame` and emits "ended", unless it already ends at or before `frame`."""
        if frame < self.end:
            self.end = frame
            self.emit(frame, "ended")

    def fail(self, frame: int, reason: str) -> None:
        """Ends the sound at `frame` and emits "fault" with `reason`, unless it already ends at or before `frame`."""
        if frame < self.end:
            self.end, self.fault = frame, reason
            self.emit(frame, "fault", reason)

    def relay(self, frame: int, name: str, *args: Any) -> None:
        """Forwards a wrapped machine's event `name` with `args` at `frame`. "ended" and "fault" end this machine."""
        if name == "ended":
            self.finish(frame)
        elif name == "fault":
            self.fail(frame, *args)
        else:
            self.emit(frame, name, *args)

    def run(self, out: cython.pointer[int16_t], count: int64_t) -> cython.void:
        """Renders `count` frames to `out`, or skips them if `out` is NULL. Only commands acquire the GIL here."""
        stop: int64_t = self.frame + count
        size: int64_t
        audible_count: int64_t
        plane: cython.int
        if not out:
            self.skip_end_frame = max(self.skip_end_frame, stop)
        while self.frame < stop:
            if self._next_command_frame <= self.frame:
                with cython.gil:
                    self._apply_due_commands()
            size = min(stop, self._next_command_frame, self.frame + MAX_FILL) - self.frame
            if self.frame < self.end:
                self.fill(out, cython.cast(cython.int, min(size, self.end - self.frame)))
            if out:
                audible_count = max(0, min(size, self.end - self.frame))
                plane = 0
                while audible_count < size and plane >= 0:
                    offset: int64_t = plane * STEM_STRIDE + (2 * audible_count << self.is_float)
                    memset(out + offset, 0, 4 * (size - audible_count) << self.is_float)
                    plane = get_next_plane(self.stem_mask, plane)
                out += 2 * size << self.is_float
            self.frame += size

    def _apply_due_commands(self) -> None:
        while self._commands and self._commands[0][0] <= self.frame:
            _, name, args = self._commands.pop(0)
            self._call_or_fail(self.apply if isinstance(name, str) else self.apply_engine_command, name, *args)
        self._next_command_frame = self._commands[0][0] if self._commands else INT64_MAX

    def _call_or_fail(self, function: Callable[..., object], *args: object) -> None:
        try:
            function(*args)
        except BaseException as error:  # Includes KeyboardInterrupt: the compiled loop cannot propagate it.
            self.fail(self.frame, str(error) if isinstance(error, ChiplaneError) else repr(error))
