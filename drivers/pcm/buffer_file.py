"""Reads memory as a file without copying it. `io.BytesIO` does that only for `bytes`."""

import io
import os
from collections.abc import Buffer
from typing import BinaryIO


class _ViewReader(io.RawIOBase):
    def __init__(self, view: memoryview) -> None:
        self._view, self._position = view, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, len(self._view))[whence])
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        output = memoryview(buffer).cast("B")
        data = self._view[self._position : self._position + len(output)]
        output[: len(data)] = data
        self._position += len(data)
        return len(data)


def open_buffer(data: bytes | memoryview) -> BinaryIO:
    return io.BytesIO(data) if isinstance(data, bytes) else io.BufferedReader(_ViewReader(data))
