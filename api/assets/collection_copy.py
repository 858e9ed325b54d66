"""Copies files into a collection on a background thread."""

__lazy_modules__ = ["chiplane.drivers.pcm.decoder_factory"]

import threading
import wave
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from chiplane.api.assets.collection_store import CollectionStore
from chiplane.api.assets.library import load_sampled_file
from chiplane.base.errors import ChiplaneError, FileError
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.recording import Recording

CHUNK_BYTES = 1 << 20


class CopyItem(NamedTuple):
    """An entry of a collection's copy list.

    Attributes:
        path: The source file.
        name: The song's name.
        format: The format of the copy, which is also its file extension.
        size_bytes: The number of bytes to copy.
        track: A CD track, which is stored as a WAV file, or None to copy the file unchanged.
    """

    path: Path
    name: str
    format: str
    size_bytes: int
    track: Recording | None


class _CopyCancelled(Exception):
    pass


class CopyJob:
    """A background copy, which `Collection.start_copy` returns.

    Each song is added once its file is complete. The job stops at the first failure and keeps the earlier songs.

    Attributes:
        progress: The fraction of the bytes that has been copied, 0 to 1.
        songs: The IDs of the songs that have been added.
        error: The error that stopped the job, or None.
        cancelled: Whether `cancel` stopped the job.
    """

    def __init__(
        self, store: CollectionStore, items: list[CopyItem], add_song: Callable[[str, float, str], int]
    ) -> None:
        self.progress = 0.0
        self.songs: list[int] = []
        self.error: ChiplaneError | None = None
        self.cancelled = False
        self._store, self._items, self._add_song = store, items, add_song
        self._total_bytes = max(1, sum(item.size_bytes for item in items))
        self._cancel_event, self._done_event = threading.Event(), threading.Event()
        threading.Thread(target=self._copy_items, name="chiplane-copy").start()

    @property
    def done(self) -> bool:
        """Whether the job has completed, failed or been cancelled."""
        return self._done_event.is_set()

    def cancel(self) -> None:
        """Asks the job to stop, and returns immediately. The incomplete file is removed."""
        self._cancel_event.set()

    def wait(self, timeout: float | None = None) -> bool:
        """Blocks until the job is done.

        Args:
            timeout: The longest wait in seconds. The default, None, has no limit.

        Returns:
            Whether the job is done.
        """
        return self._done_event.wait(timeout)

    def _copy_items(self) -> None:
        try:
            for item in self._items:
                self._copy_item(item)
            self.progress = 1.0
        except _CopyCancelled:
            self.cancelled = True
        except ChiplaneError as error:
            self.error = FileError(f"cannot copy {item.path}: {error}")
        finally:
            self._store.remove_orphan_files()
            self._done_event.set()

    def _copy_item(self, item: CopyItem) -> None:
        with self._store.reserve_file(f".{item.format}") as file_name:
            with self._store.get_file_path(file_name).open("xb") as output:
                for size_bytes in _extract_track(item.track, output) if item.track else _copy_file(item, output):
                    self.progress = min(1.0, self.progress + size_bytes / self._total_bytes)
                    if self._cancel_event.is_set():
                        raise _CopyCancelled
            self._store.fsync_file(file_name)
            seconds = load_sampled_file(self._store.get_file_path(file_name)).tracks[0].length
            self.songs.append(self._add_song(item.name, seconds or 0.0, file_name))


def _copy_file(item: CopyItem, output: BinaryIO) -> Iterator[int]:
    """Copies a file, and yields the size in bytes of each chunk."""
    with Recording(bytes(item.path), b"").open() as source:
        while output.tell() <= item.size_bytes and (chunk := source.read(CHUNK_BYTES)):
            yield output.write(chunk)
    if output.tell() != item.size_bytes:
        raise FileError("the file has changed since it was added to the copy list")


def _extract_track(track: Recording, output: BinaryIO) -> Iterator[int]:
    """Writes a CD track as a WAV file, and yields the size in bytes of each chunk."""
    with closing(open_decoder(track._replace(is_float=False))) as decoder, wave.open(output, "wb") as writer:
        writer.setparams((track.layout.channels, 2, track.rate, track.frames, "NONE", ""))
        for first_frame in range(0, track.frames, CHUNK_BYTES // 4):
            frames = decoder.read(first_frame, min(CHUNK_BYTES // 4, track.frames - first_frame))
            writer.writeframesraw(frames)
            yield len(frames)
