"""Describes where a sound's encoded samples are, in a form that can be sent to a machine process."""

import os
import zlib
from contextlib import ExitStack
from typing import Any, BinaryIO, NamedTuple, Self

import msgpack
import msgspec

from chiplane.base.errors import FileError
from chiplane.drivers.pcm.buffer_file import open_buffer
from chiplane.dsp.sample_layout import LOOP_FORWARD, SampleLayout

CODEC_XBOX, CODEC_ADX, CODEC_LIBSNDFILE, CODEC_COMPRESSED = "xbox", "adx", "library", "compressed"
FINGERPRINT_BYTES = 4096


class Recording(NamedTuple):
    """Everything that a decoder needs to read a sound.

    Attributes:
        path: The file's path, or empty if `content` holds the file.
        content: The bytes of an uploaded or embedded file.
        codec: A CODEC_* constant, or the name of an uncompressed encoding such as "s16le".
        offset: The byte offset of the encoded samples.
        size_bytes: The size of the encoded samples.
        channels: The channel count in the file, before any downmix.
        rate: The sample rate in Hz.
        frames: The number of frames to play.
        loop: The loop's start frame and exclusive end frame, or None.
        first: The number of frames skipped at the start of the file. `frames` and `loop` count from there.
        channel_mask: The speakers of the channels, as in WAVEFORMATEXTENSIBLE, or 0 for the default ones.
        remove_voice: Whether to output half the difference of the left and right channels.
        loop_type: A LOOP_* constant.
        is_float: Whether to output float32 samples instead of int16.
        max_channels: A file with more channels than this is downmixed to stereo.
        index_data: The packed links of a file with CODEC_COMPRESSED.
        fingerprint: The result of `compute_fingerprint` when the file was probed, or None.
        appended: A packed recording of another file that continues this one, or empty. `frames` includes its frames.
        appended_frame: The frame of this file at which `appended` takes over.
    """

    path: bytes
    content: bytes
    codec: str = ""
    offset: int = 0
    size_bytes: int = 0
    channels: int = 0
    rate: int = 0
    frames: int = 0
    loop: tuple[int, int] | None = None
    first: int = 0
    channel_mask: int = 0
    remove_voice: bool = False
    loop_type: int = LOOP_FORWARD
    is_float: bool = False
    max_channels: int = 2
    index_data: bytes = b""
    fingerprint: tuple[int, int] | None = None
    appended: bytes = b""
    appended_frame: int = 0

    @property
    def layout(self) -> SampleLayout:
        """The layout of the decoded frames."""
        channels = 1 if self.remove_voice else min(self.max_channels, self.channels)
        start, end = self.loop or (0, self.frames)
        return SampleLayout(
            channels, self.rate, start, end, self.is_float, self.loop_type if self.loop else LOOP_FORWARD
        )

    def open(self, buffer_bytes: int = 0) -> BinaryIO:
        """Opens the file. Raises FileError if it is unreadable, or has changed since it was probed."""
        if not self.path:
            return open_buffer(self.content)
        try:
            with ExitStack() as stack:
                file = stack.enter_context(open(self.path, "rb", buffering=buffer_bytes, opener=_open_nonblocking))
                self.verify_file(file)
                stack.pop_all()
        except OSError as error:
            raise FileError(error.strerror) from None
        return file

    def verify_file(self, file: BinaryIO) -> None:
        """Raises FileError if the recording no longer describes the open `file`."""
        if os.fstat(file.fileno()).st_size < self.offset + self.size_bytes:
            raise FileError("the file has become shorter since it was registered")
        if self.fingerprint and compute_fingerprint(file) != self.fingerprint:
            raise FileError("the file has changed since it was registered")

    def trim_frames(self, first_frame: int, end_frame: int) -> Self:
        """Returns a copy with only the frames from `first_frame` up to `end_frame`. The loop is clamped to them."""
        start, end = (max(first_frame, min(end_frame, frame)) - first_frame for frame in self.loop or (0, 0))
        return self._replace(
            first=self.first + first_frame, frames=end_frame - first_frame, loop=(start, end) if start < end else None
        )

    def pack(self) -> bytes:
        return msgpack.packb(self)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """From a mapped file, `content` is a view instead of a copy."""
        if isinstance(data, bytes):
            return cls(*msgpack.unpackb(data, use_list=False))
        path, content, *fields = msgspec.msgpack.decode(data, type=list[msgspec.Raw])
        view: Any = msgspec.msgpack.decode(content, type=memoryview)
        return cls(msgpack.unpackb(path), view, *(msgpack.unpackb(each, use_list=False) for each in fields))


def compute_fingerprint(file: BinaryIO) -> tuple[int, int]:
    """Returns the size of `file` and the checksum of its first bytes, which hold its header. It keeps the position."""
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(0)
    checksum = zlib.crc32(file.read(FINGERPRINT_BYTES))
    file.seek(position)
    return size, checksum


def _open_nonblocking(path: str, flags: int) -> int:
    """Opens without blocking, in case a named pipe has replaced the file."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
