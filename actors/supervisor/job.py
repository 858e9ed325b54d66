"""The supervisor's record of one machine instance that runs in a worker process."""

from collections import deque
from dataclasses import dataclass, field

from chiplane.actors.protocol.machine_commands import TimedCommand
from chiplane.actors.protocol.notifications import MachineState, MachineStatus
from chiplane.actors.supervisor.instances import MachineInstance
from chiplane.actors.supervisor.pool import Worker


@dataclass(eq=False, slots=True)
class Job:
    """Times are readings of the supervisor's clock, in seconds."""

    instance: MachineInstance
    commands: deque[TimedCommand]  # those that the snapshot does not include
    prototype_key: bytes | None
    snapshot: bytes | None = None
    confirmed_count: int = 0  # how many of `commands` the current worker has confirmed
    worker: Worker | None = None
    is_stopped: bool = False
    opened_at: float = 0.0
    output_started_at: float | None = None
    last_event_frame: int = -1
    repeated_events_until: int = -1  # a replacement worker emits the events up to this frame again

    # Recovery
    restart_count: int = 0
    consecutive_crash_count: int = 0
    heartbeat: int = -1
    heartbeat_at: float = 0.0
    cpu_seconds_at_stall: float | None = None
    kill_reason: str | None = None

    # Placement
    cost: float | None = None  # in cores
    cpu_ns: int = 0  # this and the next two are the lane's readings at the last measurement
    rendered_frames: int = 0
    underflow_frames: int = 0
    is_late: bool = False
    parked_at: float | None = None
    needs_worker: bool = False  # it was parked before it got one
    core: int | None = None
    parking_order: tuple[int, int] = field(init=False)  # the highest is parked first

    def __post_init__(self) -> None:
        self.parking_order = (-self.instance.spec.priority, self.instance.voice.id)

    @property
    def name(self) -> str:
        return self.instance.spec.name

    @property
    def state(self) -> MachineState:
        if self.parked_at is not None:
            return "parked"
        if self.output_started_at is None:
            return "restarting" if self.restart_count else "starting"
        return "late" if self.is_late else "running"

    def get_status(self) -> MachineStatus:
        lane = self.instance.lane
        return MachineStatus(
            name=self.name,
            pid=self.worker.pid if self.worker else None,
            state=self.state,
            underflow_frames=lane.underflow_frames,
            restarts=self.restart_count,
            voice=self.instance.voice.id,
            core=self.core,
            cost=round(self.cost or 0, 5),
            peak=0 if self.parked_at is not None else lane.peak,
        )
