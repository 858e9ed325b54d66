"""The handle of a sound driver that is running on an audio system."""

__lazy_modules__ = ["numpy", "numpy.typing"]

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chiplane.api.assets.library import AudioId
from chiplane.api.consoles.gameboy.binding import Address
from chiplane.api.consoles.gameboy.linker import LinkedDriver
from chiplane.api.enums import AudioType
from chiplane.api.playback.controls import Group
from chiplane.api.playback.voice import Voice
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, ClosedError
from chiplane.drivers.gameboy.program import DriverCommand
from chiplane.drivers.gameboy.trace import TraceRow, create_trace_row

CLOCK_HZ, CLOCKS_PER_TICK = 4_194_304, 70_224


class DriverHost(Protocol):
    """The members of `AudioSystem` that a hosted driver uses."""

    @property
    def frame(self) -> int: ...

    @property
    def rate(self) -> int: ...

    def play(
        self,
        sound: AudioId,
        *,
        gain: float,
        pan: float,
        group: Group | str | None,
        at: int | None,
        resident: bool,
        on_event: Callable[..., object],
    ) -> Voice: ...

    def render(self, *, frames: int) -> NDArray[np.int16]: ...


class HostedDriver:
    """A running sound driver, returned by `AudioSystem.host`.

    `play`, `stop`, `restart` and `slots` return immediately. Their actions run in order at the start of the first
    driver tick after their frame.

    Attributes:
        voice: The driver's voice, which has its gain, pan, pause state and `error`.
        trace: With `trace=True`, the rows (tick, cycle, register, value) recorded so far. Otherwise it is empty.
    """

    def __init__(
        self,
        audio: DriverHost,
        driver: LinkedDriver,
        sound: AudioId,
        *,
        gain: float,
        pan: float,
        group: Group | str | None,
        at: int | None,
        trace: bool,
    ) -> None:
        self._audio, self._driver = audio, driver
        self._slot_bytes = bytes(sum(slot.width for slot in self._driver.readable_slots.values()))
        self._start_frame = audio.frame if at is None else at
        self.trace: list[TraceRow] = []
        self.voice = audio.play(
            sound, gain=gain, pan=pan, group=group, at=at, resident=True, on_event=self._handle_event
        )
        self._is_closed = False
        if trace:
            self.voice.send("trace", True)

    def play(self, number: Address, lane: AudioType | str = AudioType.MUSIC, *, at: int | None = None) -> None:
        """Starts one of the driver's songs or effects.

        Args:
            number: The driver's number for it, or a symbol. It must fit the action's register or width.
            lane: The audio type whose `play` action runs: "music" (the default), "sfx" or "vocals".
            at: The frame of the system's clock at which to queue it. The default is now.

        Raises:
            ArgumentError: `lane` was not declared, or `number` is out of range or an undefined symbol.
            ClosedError: The driver is closed.
            MachineError: The driver has faulted.
        """
        self._send_command(self._driver.create_play_command(number, lane), at)

    def stop(self, *, at: int | None = None) -> None:
        """Runs the declared `stop` action. The machine keeps running.

        Args:
            at: The frame of the system's clock at which to queue it. The default is now.

        Raises:
            ArgumentError: The driver declares no `stop`.
            ClosedError: The driver is closed.
            MachineError: The driver has faulted.
        """
        self._send_command(self._driver.create_stop_command(), at)

    def restart(self, *, at: int | None = None) -> None:
        """Runs the declared `init` action again.

        Args:
            at: The frame of the system's clock at which to queue it. The default is now.

        Raises:
            ArgumentError: The driver declares no `init`.
            ClosedError: The driver is closed.
            MachineError: The driver has faulted.
        """
        self._send_command(self._driver.create_restart_command(), at)

    def slots(self, values: object = None, /, *, at: int | None = None, **named: int) -> Any:
        """Queues one write to each given slot, and returns the slots' latest values without waiting.

        Args:
            values: An instance of the slots class. Its fields that are not None are written.
            at: The frame of the system's clock at which to queue it. The default is now.
            **named: Values to write, by field name. They override `values`.

        Returns:
            An instance of the slots class with the values at the end of the latest tick. Write-only fields are None.

        Raises:
            ArgumentError: The driver declares no slots, a slot is unknown or read-only, or a value is out of range.
            ClosedError: A slot is written after the driver was closed.
        """
        slots_class = self._driver.declaration.slots
        if slots_class is None:
            raise ArgumentError(f"{self._driver.name} declares no slots")
        if values is not None and not isinstance(values, slots_class):
            raise ArgumentError(f"slots takes a {slots_class.__name__}, not {values!r}")
        field_values = {name: getattr(values, name, None) for name in self._driver.slots}
        if changes := {name: value for name, value in field_values.items() if value is not None} | named:
            self._send_command(self._driver.create_write_command(changes), at)
        data, current_values = self._slot_bytes, {}
        for name, (_, _, width, signed) in self._driver.readable_slots.items():
            current_values[name], data = int.from_bytes(data[:width], "little", signed=signed), data[width:]
        return slots_class(**current_values)

    def step(self, ticks: int = 1) -> NDArray[np.int16]:
        """Renders an offline system to the end of the next `ticks` driver ticks.

        Args:
            ticks: The number of ticks, from 0 to 5,000,000. The default is 1.

        Returns:
            The system's output, as an int16 array of shape (frames, 2).

        Raises:
            ArgumentError: `ticks` is out of range.
            MachineError: The driver faulted.
        """
        audio, period = self._audio, CLOCKS_PER_TICK * self._audio.rate
        started_ticks = max(1, -(-(audio.frame - self._start_frame) * CLOCK_HZ // period))  # including tick 0
        end_frame = (
            self._start_frame
            + (started_ticks + arguments.validate_integer("ticks", ticks, 0, 5_000_000)) * period // CLOCK_HZ
        )
        return audio.render(frames=end_frame - audio.frame)

    def close(self, *, fade: float = 0.0, at: int | None = None) -> None:
        """Stops the driver's voice and ends its machine.

        Args:
            fade: The duration of the fade-out, from 0 (the default) to 3,600 seconds.
            at: The frame of the system's clock at which the fade starts. The default is now.
        """
        self.voice.stop(fade=fade, at=at)
        self._is_closed |= at is None

    @property
    def underflow_frames(self) -> int:
        """The frames of silence inserted because the machine was late, or 0 once the driver is closed."""
        return self.voice.underflow_frames if self.is_open else 0

    @property
    def is_open(self) -> bool:
        """Whether the driver accepts commands: it has not been closed and has not faulted."""
        return self.voice.playing and not self._is_closed

    def _send_command(self, command: DriverCommand, at: int | None) -> None:
        if not self.is_open:
            raise self.voice.error or ClosedError(f"{self._driver.name} has been closed")
        self.voice.send("perform", *command, at=at)

    def _handle_event(self, frame: int, name: str, *args: Any) -> None:
        if name == "slots" and args[0] == 0:
            self._slot_bytes = args[1]
        elif name in ("write", "tick"):
            self.trace.append(create_trace_row(name, *args))
