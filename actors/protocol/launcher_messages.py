"""Messages between the supervisor and a launcher."""

from chiplane.actors.protocol.codec import Message
from chiplane.actors.protocol.machine_spec import ConsoleMachineSpec


class PreloadFormat(Message):
    """Imports a format's modules, so that later machine processes share them."""

    format: str


class CreatePrototype(Message):
    """Builds the machine that the `Prototype` in the file `Settings.get_prototype_path` describes."""

    prototype_id: int


class StartWorker(Message):
    worker_id: int


class KillWorker(Message):
    worker_id: int


class Ping(Message):
    """The launcher sends it back."""


type LauncherRequest = PreloadFormat | CreatePrototype | StartWorker | KillWorker | Ping


class WorkerExited(Message):
    worker_id: int
    exit_code: int | None  # negative for a signal; None if the process could not be started


type LauncherReport = WorkerExited | Ping


class Prototype(Message):
    """It travels as a file, so that a slow launcher cannot block the supervisor's send."""

    format: str
    data: bytes
    spec: ConsoleMachineSpec
