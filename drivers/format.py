"""The description of a file format, and of the sounds that are loaded from it.

A console publishes one `Format` for each kind of file that it plays. When a user registers a file, the registry
identifies its format and calls `Format.load`, which validates the bytes and returns a `Sound`. For each voice, the
engine then passes `Sound.data` to `Format.create`, possibly in another process, to obtain a `Machine` (machine.py).
"""

__lazy_modules__ = ["chiplane.drivers.machine"]

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from chiplane.drivers.machine import Machine
from chiplane.drivers.sources import ConsoleSource, SoundSource

# An alias is evaluated on demand, whereas `dataclass` would evaluate an annotation and import the machine module.
type MachineFactory = Callable[..., Machine]


@dataclass(frozen=True)
class Track:
    """One song of a file.

    Attributes:
        name: The title, or an empty string.
        length: The duration in seconds, excluding the fade, or None if the file does not specify it.
        fade: The duration of the fade-out that follows `length`, in seconds.
        author: The performer if the file specifies one for this track, or an empty string.
        has_audio: False for a data track of a CD, which only occupies its track number.
    """

    name: str = ""
    length: float | None = None
    fade: float = 0.0
    author: str = ""
    has_audio: bool = True


@dataclass(frozen=True)
class Sound:
    """A validated file.

    Attributes:
        format: The name of its `Format`.
        data: Everything that `Format.create` needs, including the content of the files that this file refers to.
        tags: Metadata, with the keys "title", "author", "copyright" and any others.
        tracks: The songs of the file; one unnamed track by default.
        first_track: The number of the default track, from 1.
        details: Technical properties that `chiplane info` prints.
        standalone: The bytes that a bank stores, which `Format.load` converts to this sound without a path. If `load`
            leaves it empty, the registry sets it to the file's content.
        source: The origin of its frames; an emulated console by default.
        has_external_files: Whether it can play only from the directory that holds the files that it refers to.
        inputs: Every file that it was read from or streams from, which no output may overwrite. `Format.load` and
            `Format.open` list the referenced files, and the registry adds the sound's own file.
        song_indexes: If a playlist can reorder the tracks, the index in the file of each track's song, from 0.
        external_parts: The parts of `data` that `standalone` omits, because a bank must not contain them. Each is its
            file followed by the files that it includes, or is empty if the program supplied it as bytes.
    """

    format: str
    data: bytes = field(repr=False)
    tags: Mapping[str, str] = field(default_factory=dict)
    tracks: tuple[Track, ...] = (Track(),)
    first_track: int = 1
    details: Mapping[str, str] = field(default_factory=dict)
    standalone: bytes = field(default=b"", repr=False)
    source: SoundSource = field(default_factory=ConsoleSource)
    has_external_files: bool = False
    inputs: tuple[Path, ...] = field(default=(), repr=False, compare=False)
    song_indexes: tuple[int, ...] = field(default=(), repr=False)
    external_parts: tuple[tuple[Path, ...], ...] = field(default=(), repr=False)

    def with_inputs(self, *paths: Path) -> Sound:
        """Returns a copy whose `inputs` also contains the resolved `paths`."""
        added = (path.resolve() for path in paths if path not in self.inputs)
        return replace(self, inputs=tuple(dict.fromkeys((*self.inputs, *added)))) if paths else self


@dataclass(frozen=True)
class Format:
    """A file format, and the functions that load and play it.

    Identifying a file imports the module of every format, so that module must import quickly. It should import its
    emulator lazily and use it only inside `load` and `create`.

    Attributes:
        name: The key in the registry, which users pass as `format=`. It must equal the name of the entry point.
        console: The name of the console that plays it, in lower case.
        max_bytes: The largest accepted file size.
        load: Called as `load(data, path)` to validate a file; `path` is None for uploaded bytes. It raises FileError
            or LimitError with the cause, and the caller adds the file's name.
        create: Called as `create(sound.data, rate, track, **options)` to create a machine. `rate` is the system's
            sample rate in Hz, and `track` counts from 1. The machine may use a native rate instead. It is None if
            the format needs no machine.
        recognise: Returns whether the first 8,192 bytes of a file identify this format. By default none do.
        extensions: File name extensions, in lower case with the dot. They identify a file that no `recognise` accepts.
        options: For each keyword of `create`, a function that returns the validated value or raises ArgumentError.
        preload: The modules to import before machine processes fork, so that the processes share their memory.
        trace: Implements `chiplane trace`. Called as `trace(machine, frame_count)` with a new machine, it runs the
            machine and yields the column names, then one row for each operation on the sound chip.
        open: Called as `open(path)` instead of `load`, for files that may be too large to read completely.
        prepare: Called as `prepare(sound, track, options)` during registration; returns the sound that will play.
        parts: The extensions of files that are recognised but are only components of other files. They are skipped
            when a directory is scanned.
        channels: The names of the chip channels, equal to `Machine.channels`. If it is None, chiplane creates a
            machine to read them, which is slower.
        stems: The names of the stems of `Machine.enable_stems`, if they differ from the chip channels.
        maps_data: Whether `create` also accepts a read-only `mmap` as the data. The machines of a large sound then
            share one copy of it.
    """

    name: str
    console: str
    max_bytes: int
    load: Callable[[bytes, Path | None], Sound]
    create: MachineFactory | None
    recognise: Callable[[bytes], bool] = lambda head: False
    extensions: tuple[str, ...] = ()
    options: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    preload: tuple[str, ...] = ()
    trace: Callable[[Any, int], Iterator[Sequence[object]]] | None = None
    open: Callable[[Path], Sound] | None = None
    prepare: Callable[[Sound, int, Mapping[str, Any]], Sound] | None = None
    parts: tuple[str, ...] = ()
    channels: tuple[str, ...] | None = None
    maps_data: bool = False
    stems: tuple[str, ...] | None = None
