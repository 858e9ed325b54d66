"""Reads a compressed stereo file, such as the FLAC image of a CD, as if it contained 16-bit frames."""

import os
from contextlib import closing
from functools import lru_cache

from chiplane.base.errors import FileError
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.recording import Recording
from chiplane.drivers.registry import load_path

FRAME_BYTES = 4
CACHED_FILE_COUNT = 8


@lru_cache(CACHED_FILE_COUNT)
def _probe_file(path: bytes, size: int, modification_time_ns: int) -> Recording:
    """The size and the time only invalidate the cache."""
    return Recording.unpack(load_path(os.fsdecode(path), "wav").data)._replace(loop=None, is_float=False)


def read_decoded_bytes(path: bytes, offset: int, size: int) -> bytes:
    """Returns `size` bytes from `offset` in the decoded frames. Both are multiples of FRAME_BYTES. Raises FileError."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise FileError(f"{os.fsdecode(path)}: {error.strerror}") from None
    recording = _probe_file(path, status.st_size, status.st_mtime_ns)
    if (offset + size) // FRAME_BYTES > recording.frames or recording.channels != 2:
        raise FileError(f"{os.fsdecode(path)}: was replaced during playback")
    with closing(open_decoder(recording)) as decoder:
        return bytes(decoder.read(offset // FRAME_BYTES, size // FRAME_BYTES))
