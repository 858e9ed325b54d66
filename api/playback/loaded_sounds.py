"""The host's record of the sound data that one system's engine holds."""

import weakref
from contextlib import suppress
from functools import partial

from msgspec import Struct, field

from chiplane.actors.protocol.commands import NOW, LoadClip, LoadSound, PrepareFormat, UnloadSound
from chiplane.actors.protocol.machine_messages import WarmUp
from chiplane.actors.protocol.machine_spec import ConsoleMachineSpec, StreamMachineSpec
from chiplane.actors.protocol.settings import CLIP_MEMORY_BYTES
from chiplane.api.assets import library
from chiplane.api.assets.library import AudioId
from chiplane.api.enums import AudioKind, AudioType
from chiplane.api.playback.session import Session
from chiplane.base.deferred_signals import DeferredSignals
from chiplane.base.errors import ChiplaneError, LimitError
from chiplane.drivers.registry import BUILT_IN
from chiplane.drivers.sources import ClipSource, SampleLayout, StreamSource
from chiplane.dsp.sound_converter import count_converted_bytes

CLIP_OVERHEAD_BYTES = 192  # at most, for a clip's header and padding
MIN_PRELOAD_BYTES = 256 << 10  # smaller data travels with the first `play()`, in about a millisecond
MAX_PRELOAD_BYTES = 256 << 20  # in total, because a system may never play some of the registered sounds

type ContentKey = tuple[str, SampleLayout | None, bytes]


class LoadedData(Struct):
    sound_id: int  # the engine's
    key: ContentKey
    clip_bytes: int
    sound_numbers: set[int] = field(default_factory=set)  # of the sounds that have this content


def _is_chip_effect(sound: AudioId) -> bool:
    return sound.type is AudioType.SFX and sound.kind is AudioKind.CHIPTUNE


def _create_warm_up(sound: AudioId) -> WarmUp | None:
    """There is none for another package's format, whose machine may have side effects."""
    format, data = sound.sound.format, sound.sound.data
    if format not in BUILT_IN or len(data) >= MIN_PRELOAD_BYTES:
        return None
    if isinstance(sound.source, StreamSource):
        return WarmUp(format, data, StreamMachineSpec(sound.name, 0, sound.track, sound.options))
    spec = ConsoleMachineSpec(sound.name, 0, sound.track, sound.options, 0, 0, False)
    return WarmUp(format, data, spec) if _is_chip_effect(sound) else None


class LoadedSounds:
    """Sounds with equal content share one copy, which is unloaded when the last of them is unregistered."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._by_key: dict[ContentKey, LoadedData] = {}
        self._by_number: dict[int, LoadedData] = {}
        self._clip_bytes = 0
        self._prepared_formats: set[tuple[str, bool]] = set()
        self._loaded_bytes = 0
        library.add_listener(self)

    def prepare_sound(self, sound: AudioId) -> None:
        """Prepares a live system for a registered sound, so that its first `play()` is as fast as the next.

        A failure is ignored, because `play()` repeats the step and reports it.
        """
        if not self._session.is_live:
            return
        key = (sound.sound.format, _is_chip_effect(sound))
        with suppress(ChiplaneError), DeferredSignals(), self._session.lock:
            backend = self._session.get_backend()
            if not isinstance(sound.source, ClipSource) and key not in self._prepared_formats:
                backend.prepare_format(PrepareFormat(*key, _create_warm_up(sound)))
                self._prepared_formats.add(key)
            if MIN_PRELOAD_BYTES <= len(sound.sound.data) <= MAX_PRELOAD_BYTES - self._loaded_bytes:
                self.load_sound(sound)

    def load_sound(self, sound: AudioId) -> int:
        """Sends a sound's data to the engine if it lacks it, and returns the engine's id. The lock must be held."""
        if loaded := self._by_number.get(sound.number):
            return loaded.sound_id
        format, data = sound.sound.format, sound.sound.data
        library.check_registered(sound)  # again, because another thread may have dropped the data
        layout = sound.source.layout if isinstance(sound.source, ClipSource) else None
        key = (format, layout, data)
        if (loaded := self._by_key.get(key)) is None:
            size = count_converted_bytes(len(data), layout, self._session.rate) + CLIP_OVERHEAD_BYTES if layout else 0
            if self._clip_bytes + size > CLIP_MEMORY_BYTES:
                raise LimitError(
                    f"a system holds at most {CLIP_MEMORY_BYTES >> 20:,} MiB of clips; unregister frees some"
                )
            self._session.submit(
                [LoadClip(NOW, sound.number, data, layout) if layout else LoadSound(NOW, sound.number, format, data)]
            )
            loaded = self._by_key[key] = LoadedData(sound.number, key, size)
            self._clip_bytes += size
            self._loaded_bytes += len(data)
        loaded.sound_numbers.add(sound.number)
        self._by_number[sound.number] = loaded
        if sound.number < 0:  # it is not in the library, and lasts for as long as something refers to it
            weakref.finalize(sound, _unload_collected_sound, weakref.ref(self), sound.number).atexit = False
        return loaded.sound_id

    def unload_sound(self, number: int) -> None:
        """It does not wait for an offline render on another thread."""
        self._session.call_soon(partial(self._remove_number, number))

    def defer_unloading(self, number: int) -> None:
        self._session.defer_call(partial(self._remove_number, number))

    def _remove_number(self, number: int) -> None:
        if loaded := self._by_number.pop(number, None):
            loaded.sound_numbers.remove(number)
            if not loaded.sound_numbers:
                del self._by_key[loaded.key]
                self._clip_bytes -= loaded.clip_bytes
                self._loaded_bytes -= len(loaded.key[2])
                self._session.submit([UnloadSound(NOW, loaded.sound_id)])


def _unload_collected_sound(reference: weakref.ref[LoadedSounds], number: int) -> None:
    if loaded_sounds := reference():
        loaded_sounds.defer_unloading(number)
