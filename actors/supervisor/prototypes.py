"""Prototypes: new machines that launchers build, so that many machines of one sound share them through the fork.

A worker that inherits a prototype builds nothing, receives no data, and shares every page that it only reads.
"""

from collections import Counter
from contextlib import suppress

from chiplane.actors.protocol.codec import encode_message
from chiplane.actors.protocol.launcher_messages import Prototype
from chiplane.actors.protocol.machine_spec import ConsoleMachineSpec
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.instances import MachineInstance
from chiplane.drivers.registry import BUILT_IN

MIN_INSTANCE_COUNT = 16  # identical machines at once, from which a prototype is created
# A prototype is never freed, and each of its pages slows every fork.
MAX_PROTOTYPES, MAX_PROTOTYPE_BYTES = 16, 8 << 20


def get_prototype_key(instance: MachineInstance) -> bytes | None:
    """Instances with equal keys start from identical machines. It is None if a fork may not copy the whole machine."""
    spec = instance.spec
    if (
        not isinstance(spec, ConsoleMachineSpec)
        or instance.format not in BUILT_IN
        or len(instance.data) > MAX_PROTOTYPE_BYTES
    ):
        return None
    timeouts = spec.silence_timeout_frames, spec.initial_silence_timeout_frames
    return encode_message([instance.voice.sound_id, spec.track, spec.options, timeouts])


class PrototypeRegistry:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._instance_counts: Counter[bytes | None] = Counter()
        self.ids: dict[bytes | None, int] = {}  # by key

    def add_instance(self, key: bytes | None) -> None:
        self._instance_counts[key] += 1

    def remove_instance(self, key: bytes | None) -> None:
        self._instance_counts[key] -= 1
        if not self._instance_counts[key]:
            del self._instance_counts[key]

    def register_if_common(self, key: bytes | None, instance: MachineInstance) -> int | None:
        """Returns the id of a new prototype, or None. `instance` must have produced output, so it is safe to build."""
        if key is None or key in self.ids or not isinstance(instance.spec, ConsoleMachineSpec):
            return None
        if self._instance_counts[key] < MIN_INSTANCE_COUNT or len(self.ids) == MAX_PROTOTYPES:
            return None
        prototype_id = self.ids[key] = len(self.ids)
        with suppress(OSError):  # the launchers then fail to read it, and each worker builds its own machine
            prototype = Prototype(instance.format, instance.data, instance.spec)
            self._settings.get_prototype_path(prototype_id).write_bytes(encode_message(prototype))
        return prototype_id
