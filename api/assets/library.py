"""The process-wide sound library. A sound is loaded and validated once, and then plays on any audio system."""

__lazy_modules__ = ["chiplane.api.consoles", "numpy.typing"]

import os
import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Protocol, Self
from weakref import WeakSet, WeakValueDictionary

from numpy.typing import NDArray

from chiplane.api.consoles import build_diagnostic_tone
from chiplane.api.enums import BUSES, AssetPolicy, AudioKind, AudioType
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, ChiplaneError, FileError
from chiplane.drivers import registry
from chiplane.drivers.format import Format, Sound, Track
from chiplane.drivers.sources import ConsoleSource, SoundSource

SAMPLED_CONSOLE = "pcm"  # `Format.console` of every sampled format


@dataclass(frozen=True, eq=False)
class AudioId:
    """A registered sound, which `register`, `upload` and `load_bank` return. It is valid until `unregister`.

    Copying it, or pickling and unpickling it in the same program, gives the same object.

    Attributes:
        number: Its unique key in the library.
        name: Its name in banks and status reports.
        type: Its category, which selects the bus.
        track: The track that it plays, from 1.
        policy: How a bank stores it.
        path: The absolute path that it was registered from, or None.
        sound: The loaded file, with its `format`, `tags` and `tracks`.
        console: The console that plays it, or "pcm" for sampled sound.
        given_options: The format options as the caller passed them.
        options: The format options after validation.
    """

    number: int
    name: str
    type: AudioType
    track: int
    policy: AssetPolicy = field(repr=False)
    path: Path | None = field(repr=False)
    sound: Sound = field(repr=False)
    console: str = field(repr=False)
    given_options: dict[str, Any] = field(repr=False)
    options: dict[str, Any] = field(repr=False)

    @cached_property
    def bus(self) -> int:
        """The index of its bus: 0 for music, 1 for sfx and 2 for vocals."""
        return BUSES.index(self.type.value)

    @cached_property
    def kind(self) -> AudioKind:
        """Whether an emulated console plays it, or it is sampled sound."""
        return AudioKind.CHIPTUNE if isinstance(self.source, ConsoleSource) else AudioKind.PCM

    @property
    def source(self) -> SoundSource:
        """Where its frames come from: a console, a clip, a stream or the program."""
        return self.sound.source

    @property
    def song(self) -> Track:
        """The metadata of its track: `name`, and `length` and `fade` in seconds."""
        return self.sound.tracks[self.track - 1]

    @property
    def length(self) -> float | None:
        """The duration in seconds, or None if the file does not specify it."""
        return self.song.length

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return _find_pickled_sound, (self._pickle_key, self.name)

    @cached_property
    def _pickle_key(self) -> bytes:
        """It is random, because another program has other sounds under the same numbers."""
        key = os.urandom(16)
        _pickled_sounds[key] = self
        return key


class LibraryListener(Protocol):
    def prepare_sound(self, sound: AudioId) -> None: ...

    def unload_sound(self, number: int) -> None: ...


sounds_by_number: dict[int, AudioId] = {}
_id_counter = count(1)
_diagnostic_tones: dict[str, AudioId] = {}  # by name
_pickled_sounds: WeakValueDictionary[bytes, AudioId] = WeakValueDictionary()
_listeners: WeakSet[LibraryListener] = WeakSet()
_listeners_lock = threading.RLock()


def _find_pickled_sound(key: bytes, name: str) -> AudioId:
    if (sound := _pickled_sounds.get(key)) is None:
        raise ArgumentError(f"the sound {name!r} was pickled by another program, or has been unregistered")
    return sound


def add_listener(listener: LibraryListener) -> None:
    """Tells `listener` of each sound that is registered or unregistered, until it is garbage-collected."""
    with _listeners_lock:
        _listeners.add(listener)


def _get_listeners() -> list[LibraryListener]:
    with _listeners_lock:
        return list(_listeners)


def check_registered(sound: object) -> None:
    """Raises ArgumentError unless `sound` can be played."""
    if not isinstance(sound, AudioId) or (sound.number > 0 and sounds_by_number.get(sound.number) is not sound):
        raise ArgumentError(f"{sound!r} is not a registered sound; chiplane.register and upload return those")


def is_sampled_format(format: Format) -> bool:
    """Whether a format holds sampled sound. For a prepared sound, test `Sound.source` instead."""
    return format.console == SAMPLED_CONSOLE


def load_sampled_file(path: str | os.PathLike[str]) -> Sound:
    """Probes a file without registering it. Raises FileError if it is not sampled sound."""
    sound = registry.load_path(path)
    if not is_sampled_format(registry.get_format(sound.format)):
        raise FileError(f"{path}: the format is {sound.format}, which is not sampled sound")
    return sound


def get_inputs() -> set[Path]:
    """Returns every file that a registered sound reads."""
    return {path for entry in list(sounds_by_number.values()) for path in entry.sound.inputs}


def add_sound(
    sound: Sound,
    type: AudioType | str,
    name: str | None = None,
    track: int | None = None,
    policy: AssetPolicy | str | None = None,
    path: Path | None = None,
    options: dict[str, Any] | None = None,
) -> AudioId:
    """Registers a loaded sound. See `register` for the parameters and errors."""
    format, number, options = registry.get_format(sound.format), next(_id_counter), options or {}
    stem = path.stem if path else f"sound-{number}"
    label = path.name if path else name or "this sound"
    if track is not None and not 1 <= arguments.validate_integer("track", track, -(2**31), 2**31) <= len(sound.tracks):
        available_tracks = "only track 1" if len(sound.tracks) == 1 else f"tracks 1 to {len(sound.tracks)}"
        raise ArgumentError(f"{label}: there is no track {track}; it has {available_tracks}")
    for key in options.keys() - format.options.keys():
        raise ArgumentError(
            f"{label}: {format.name} has no option {key!r}; {arguments.suggest_name(key, format.options)}"
        )
    if name is not None and not (isinstance(name, str) and name):
        raise ArgumentError(f"name must be a non-empty string, not {name!r}")
    if policy is None:
        policy = AssetPolicy.LOAD_FROM_PATH if path and is_sampled_format(format) else AssetPolicy.EMBED
    policy = arguments.validate_enum("policy", policy, AssetPolicy)
    validated_options = {key: format.options[key](value) for key, value in options.items()}
    inputs = sound.inputs
    selected_track = sound.first_track if track is None else int(track)
    if path and format.open and policy is AssetPolicy.EMBED:
        sound = registry.load_path(path, format.name, whole=True)
    try:
        sound = format.prepare(sound, selected_track, validated_options) if format.prepare else sound
    except ChiplaneError as error:
        raise error.__class__(f"{label}: {error}") from None
    sound = sound.with_inputs(*inputs)  # a format's `prepare` may return a new Sound
    entry = sounds_by_number[number] = AudioId(
        number,
        name or (stem if track is None else f"{stem}#{track}"),
        arguments.validate_enum("type", type, AudioType),
        selected_track,
        policy,
        path,
        sound if policy is AssetPolicy.EMBED else replace(sound, standalone=b""),
        format.console,
        options,
        validated_options,
    )
    for listener in _get_listeners():
        listener.prepare_sound(entry)
    return entry


def register(
    path: str | os.PathLike[str],
    type: AudioType | str,
    *,
    track: int | None = None,
    name: str | None = None,
    policy: AssetPolicy | str | None = None,
    format: str | None = None,
    **options: Any,
) -> AudioId:
    """Loads a file and adds it to the library.

    Args:
        path: The file.
        type: "music", "sfx" or "vocals".
        track: The track number, from 1. The default is the file's own first track.
        name: The name in banks and status reports. The default is the file name without its extension, followed by
            `#` and `track` if that is given.
        policy: How a bank stores it. The default is EMBED for chip music and LOAD_FROM_PATH for sampled sound.
        format: The format's name. By default, the content or else the extension determines it.
        **options: The format's options, such as `model="dmg"` or `stream_above=0`.

    Returns:
        The sound, to pass to `AudioSystem.play`.

    Raises:
        ArgumentError: An argument or option is invalid, or the track does not exist.
        FileError: The file is unreadable, damaged or in an unsupported format.
        LimitError: The file exceeds its format's size limit.
    """
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise ArgumentError("register takes a file's path; upload takes its bytes")
    return add_sound(registry.load_path(path, format), type, name, track, policy, Path(path).absolute(), options)


def upload(
    data: bytes | bytearray | memoryview | NDArray[Any],
    type: AudioType | str,
    *,
    track: int | None = None,
    name: str | None = None,
    format: str | None = None,
    **options: Any,
) -> AudioId:
    """Adds a copy of a file's bytes, or of an array of samples, to the library. A bank always embeds it.

    Args:
        data: A file's bytes, or an array of shape (frames,) or (frames, channels). An array requires `sample_rate=`
            in Hz. Its dtype is uint8, int8, int16, int32, float32 or float64; floats have a full scale of 1.
        type: "music", "sfx" or "vocals".
        track: The track number, from 1. The default is the file's own first track.
        name: The name in banks and status reports. The default is `sound-` and the sound's number.
        format: The format's name. By default, the content determines it.
        **options: The format's options, as for `register`.

    Returns:
        The sound, to pass to `AudioSystem.play`.

    Raises:
        ArgumentError: An argument or option is invalid, or the track does not exist.
        FileError: The data is damaged or in an unsupported format.
        LimitError: The data exceeds its format's size limit.
    """
    if hasattr(data, "__array_interface__"):
        data, layout = _encode_array(data)
        format, options = "raw", options | layout
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ArgumentError("upload takes a file's bytes; register takes its path")
    return add_sound(registry.load_bytes(bytes(data), format), type, name, track, options=options)


def unregister(sound: AudioId) -> None:
    """Removes a sound from the library, and frees its memory in this process and in every system.

    Its voices, including scheduled ones, play to their end. It cannot be played again, and a second call has no effect.

    Args:
        sound: A sound from `register`, `upload` or `load_bank`.

    Raises:
        ArgumentError: `sound` is not an `AudioId`.
    """
    if not isinstance(sound, AudioId):
        raise ArgumentError(f"{sound!r} is not a sound; chiplane.register and upload return those")
    if sounds_by_number.pop(sound.number, None) is None:
        return
    # The data is dropped even if the game keeps the AudioId, or a Voice that refers to it. It stays only if the names
    # of the channels must be read from a machine.
    if not isinstance(sound.source, ConsoleSource) or registry.get_format(sound.sound.format).channels is not None:
        object.__setattr__(sound, "sound", replace(sound.sound, data=b"", standalone=b""))
    for listener in _get_listeners():
        listener.unload_sound(sound.number)


def _encode_array(array: Any) -> tuple[bytes, dict[str, Any]]:
    """Returns an array's little-endian bytes, and the options of the raw format that describe them."""
    encodings = {"u1": "u8", "i1": "s8", "i2": "s16le", "i4": "s32le", "f4": "f32le", "f8": "f64le"}
    dtype_code = array.dtype.str[1:]
    if dtype_code not in encodings or array.ndim not in (1, 2):
        expected = "(frames,) or (frames, channels) of uint8, int8, int16, int32, float32 or float64"
        raise ArgumentError(f"an array of samples must be {expected}, not {array.shape} of {array.dtype}")
    layout = {"encoding": encodings[dtype_code], "channels": array.shape[1] if array.ndim == 2 else 1}
    return array.astype(f"<{dtype_code}", copy=False).tobytes(), layout


def create_unlisted_sound(sound: Sound, type: AudioType | str, name: str, options: dict[str, Any]) -> AudioId:
    """Wraps a prepared sound without adding it to the library, so no bank stores it and it can be garbage-collected."""
    type, console = arguments.validate_enum("type", type, AudioType), registry.get_format(sound.format).console
    return AudioId(
        -next(_id_counter), name, type, sound.first_track, AssetPolicy.EMBED, None, sound, console, {}, options
    )


def diagnostic_tone(type: AudioType | str = AudioType.SFX) -> AudioId:
    """Returns a test sound for checking the output: half a second of a quiet 250 Hz triangle wave on a Game Boy.

    Args:
        type: "music", "sfx" (the default) or "vocals".

    Returns:
        The registered sound.

    Raises:
        ArgumentError: `type` is invalid.
    """
    name = f"diagnostic-{arguments.validate_enum('type', type, AudioType).value}"
    if name not in _diagnostic_tones or _diagnostic_tones[name].number not in sounds_by_number:
        _diagnostic_tones[name] = upload(build_diagnostic_tone(), type, name=name)
    return _diagnostic_tones[name]
