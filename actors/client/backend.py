"""The interface between the game's API and the engine. `LiveBackend` and `OfflineBackend` implement it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

from chiplane.actors.protocol.commands import Command, PrepareFormat
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.settings import MAX_MACHINES, Settings
from chiplane.base.errors import ArgumentError
from chiplane.drivers.machine import Machine


class Backend(ABC):
    """Each backend's constructor takes a `notify` function, which it calls with every `Notification`.

    Attributes:
        machine_limit: How many machines can run at once, and a description of the limiting resource.
        sink_problem: Why nothing is audible now, or None.
    """

    is_live: ClassVar[bool]
    settings: Settings
    memory: SharedMemory
    machine_limit: tuple[int, str] = (MAX_MACHINES, "chiplane's limit")

    @property
    def sink_problem(self) -> str | None:
        return None

    @property
    def late_command_count(self) -> int:
        return 0

    @property
    def playback_frame(self) -> int:
        """The frame that is audible now."""
        return self.memory.mixer.frame

    def get_min_lead_frames(self, lane_index: int | None) -> int:
        """Returns how far ahead of the clock a command must be scheduled to take effect on its frame.

        `lane_index` is the lane of the voice's machine, -1 if the machine has not started, or None for a clip.
        """
        return 0

    @property
    def is_broken(self) -> bool:
        """Whether the engine has stopped without a call of `close`."""
        return False

    @abstractmethod
    def submit(self, commands: Sequence[Command]) -> None:
        """Sends commands, which take effect together and after all earlier ones."""

    @abstractmethod
    def attach_host_machine(self, voice_id: int, machine: Machine) -> None:
        """Supplies the machine of a voice that is about to be opened with a `HostMachineSpec`."""

    @abstractmethod
    def get_journal(self) -> list[Command]: ...

    @abstractmethod
    def get_status(self) -> dict[str, Any]: ...

    @abstractmethod
    def count_starting_machines(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    def prepare_format(self, message: PrepareFormat) -> None:
        raise ArgumentError("an offline system has no processes")

    def run_clock(self, stop_frame: int) -> None:
        raise ArgumentError("an offline system's clock advances only in render()")

    def watch_voice(self, slot: int, voice_id: int) -> None:  # noqa: B027 (only an offline clock can wait)
        """Makes `render` check `should_return` on the frame at which this voice ends."""

    def finish_callbacks(self) -> None:  # noqa: B027
        """Declares that the callbacks for which `render` returned have run."""

    def render(self, out: memoryview, should_return: Callable[[], bool]) -> int:
        raise ArgumentError("only a system from AudioSystem.offline() renders")

    def replay(self, journal: Iterable[Command]) -> None:
        raise ArgumentError("only a new offline system replays")
