"""A byte range of a file that a machine reads during playback: a PCM stream, an ADX stream or CD audio."""

__lazy_modules__ = ["chiplane.drivers.saturn.ponesound.decoded_file"]

from array import array
from typing import NamedTuple

from chiplane.base.errors import FileError
from chiplane.drivers.saturn.ponesound.decoded_file import read_decoded_bytes

SIGN_FLIP_TABLE = bytes(value ^ 0x80 for value in range(256))


class FileRegion(NamedTuple):
    """`size` bytes from `offset`.

    `conversion` is "swap" to swap the bytes of 16-bit samples, "sign" to convert unsigned 8-bit samples, "decode" if
    `offset` and `size` refer to the 16-bit frames that the file decodes to, or empty.
    Banks store these fields, in this order, in the `calls` option.
    """

    path: bytes
    offset: int
    size: int
    conversion: str
    loop: bool

    def read(self, position: int, count: int) -> bytes:
        """Returns `count` bytes from `position`.

        Past the end, the region repeats if `loop` is set, or reads as zeros.
        """
        if not self.loop:
            return self._convert_samples(self._read_range(position, min(count, self.size - position))).ljust(
                count, b"\0"
            )
        data = self._read_range(position % self.size, min(count, self.size - position % self.size))
        if remaining_bytes := count - len(data):
            data += (self._read_range(0, min(remaining_bytes, self.size)) * (remaining_bytes // self.size + 1))[
                :remaining_bytes
            ]
        return self._convert_samples(data)

    def _read_range(self, position: int, count: int) -> bytes:
        if count <= 0:
            return b""
        if self.conversion == "decode":
            return read_decoded_bytes(self.path, self.offset + position, count)
        name = self.path.decode(errors="replace")
        try:
            with open(self.path, "rb") as file:
                file.seek(self.offset + position)
                data = file.read(count)
        except OSError as error:
            raise FileError(f"{name}: {error.strerror}") from None
        if len(data) < count:
            raise FileError(f"{name}: was truncated during playback")
        return data

    def _convert_samples(self, data: bytes) -> bytes:
        if self.conversion == "swap":
            samples = array("h", data)
            samples.byteswap()
            return samples.tobytes()
        return data.translate(SIGN_FLIP_TABLE) if self.conversion == "sign" else data
