"""Validates the arguments that are particular to live or offline systems, and starts the backend."""

# An offline system does without ZeroMQ and psutil.
__lazy_modules__ = [
    "chiplane.actors.client.live",
    "chiplane.actors.client.offline",
    "chiplane.actors.platforms.capacity",
    "chiplane.base.files",
    "chiplane.sinks.paced",
]

from collections.abc import Callable, Sequence

from chiplane.actors.client.backend import Backend
from chiplane.actors.client.live import LiveBackend
from chiplane.actors.client.offline import OfflineBackend
from chiplane.actors.platforms.capacity import get_allowed_cores
from chiplane.actors.protocol.notifications import Notification
from chiplane.actors.protocol.settings import Settings
from chiplane.api.assets import library
from chiplane.api.playback.session import Session
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError
from chiplane.base.files import check_outputs
from chiplane.drivers.sources import ClipSource
from chiplane.sinks.paced import PacedSink, WavSink
from chiplane.sinks.sink import Sink
from chiplane.sinks.spec import DeviceSinkSpec, SinkSpec

MIN_LATENCY_SECONDS, MAX_LATENCY_SECONDS = 0.005, 1.0
MIN_OUTPUT_LATENCY_SECONDS = 0.002


def start_offline_backend(
    session: Session, keeps_journal: bool, notify: Callable[[Notification], None], *, cores: int | None
) -> Backend:
    thread_count = None if cores is None else arguments.validate_integer("cores", cores, 1, 1024)
    return OfflineBackend(session.rate, keeps_journal, thread_count, notify)


def start_live_backend(
    session: Session,
    keeps_journal: bool,
    notify: Callable[[Notification], None],
    *,
    device: str | int | None,
    sink: Sink | None,
    latency: float,
    output_latency: float | None,
    cores: int | Sequence[int] | None,
    is_logging: bool,
) -> Backend:
    rate = session.rate
    latency_frames = round(
        arguments.validate_number("latency", latency, MIN_LATENCY_SECONDS, MAX_LATENCY_SECONDS) * rate
    )
    output_latency_frames = 0
    if output_latency is not None:
        name = "output_latency (at most half of latency)"
        seconds = arguments.validate_number(name, output_latency, MIN_OUTPUT_LATENCY_SECONDS, latency / 2)
        output_latency_frames = round(seconds * rate)
    formats = {
        entry.sound.format
        for entry in list(library.sounds_by_number.values())
        if not isinstance(entry.source, ClipSource)
    }
    spec = _get_sink_spec(device, sink)
    settings = Settings(
        rate,
        latency_frames,
        keeps_journal,
        sink=spec,
        cores=_validate_cores(cores),
        formats=tuple(sorted(formats)),
        output_latency_frames=output_latency_frames,
    )
    return LiveBackend(settings, sink if spec is None else None, is_logging, session.lock, notify)


def _get_sink_spec(device: str | int | None, sink: Sink | None) -> SinkSpec | None:
    """Returns None for a sink that must run in this process."""
    if not isinstance(device, str | int | None):
        raise ArgumentError(f"device must be a name or a number, not {device!r}")
    if sink is None:
        return DeviceSinkSpec(device)
    if device is not None:
        raise ArgumentError("give a device or a sink, not both")
    if not (hasattr(sink, "start") and hasattr(sink, "stop")):
        raise ArgumentError(f"a sink needs start(rate, channels, pull) and stop(), which {sink!r} lacks")
    if isinstance(sink, WavSink):
        check_outputs([sink.path], library.get_inputs())
    return sink.get_spec() if isinstance(sink, PacedSink) else None


def _validate_cores(cores: int | Sequence[int] | None) -> tuple[int, ...]:
    """A count selects the first of the cores that this process may use, and a sequence names them."""
    if cores is None:
        return ()
    allowed = get_allowed_cores()
    if not isinstance(cores, Sequence):
        return tuple(allowed[: arguments.validate_integer("cores", cores, 1, len(allowed))])
    if not cores or any(core not in allowed for core in cores):
        raise ArgumentError(f"cores must be among those that this process may use, {allowed}, not {cores!r}")
    return tuple(sorted({int(core) for core in cores}))
