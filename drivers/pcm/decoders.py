"""Decodes any range of a recording to frames.

The result does not depend on the order or size of the reads, except after a seek forward in Opus speech.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO

from chiplane.base.errors import FileError
from chiplane.drivers.pcm import adx, adx_header, samples
from chiplane.drivers.pcm.options import FLOAT_DECODED_ENCODINGS, SAMPLE_BYTES_BY_ENCODING
from chiplane.drivers.pcm.recording import CODEC_LIBSNDFILE, Recording
from chiplane.drivers.pcm.riff import XBOX_BLOCK_BYTES, XBOX_BLOCK_FRAMES
from chiplane.drivers.pcm.speakers import compute_downmix_weights, get_wave_speakers

NATIVE_ENCODING = "s16le"
TRUNCATION_MESSAGE = "the file became shorter while it was read"


def split_range(boundaries: list[int], first: int, count: int) -> Iterator[tuple[int, int, int]]:
    """Yields the index of each interval between `boundaries` that a range overlaps, and its start and length in it."""
    end, index = min(first + count, boundaries[-1]), bisect_right(boundaries, first) - 1
    while first < end:
        stop = min(end, boundaries[index + 1])
        if first < stop:
            yield index, first - boundaries[index], stop - first
        first, index = stop, index + 1


class Decoder:
    """Decodes uncompressed samples. A subclass overrides `_decode_frames` for its codec.

    Attributes:
        layout: The layout of the frames that `read` returns.
        length: The length in frames.
    """

    def __init__(self, recording: Recording) -> None:
        self.layout, self.length = recording.layout, recording.frames
        self._recording, self._sample_bytes = recording, 4 if recording.is_float else 2
        self._decodes_floats = recording.is_float and recording.codec in {*FLOAT_DECODED_ENCODINGS, CODEC_LIBSNDFILE}
        self._downmix_weights: dict[str, list[list[float]] | None] = {}
        self._speakers = get_wave_speakers(recording.channels, recording.channel_mask)
        self._file_status: tuple[int, int] | None = None
        self._file: BinaryIO = recording.open()

    def read(self, first_frame: int, frame_count: int) -> bytearray:
        """Returns exactly `frame_count` interleaved frames. Raises FileError."""
        frame_count = min(frame_count, self.length - first_frame)
        try:
            frames = (
                self._read_frames(self._recording.first + first_frame, frame_count) if frame_count > 0 else bytearray()
            )
            self._detect_change()
        except OSError as error:
            raise FileError(error.strerror) from None
        return frames

    def close(self) -> None:
        self._file.close()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self.close()

    def _detect_change(self) -> None:
        """Raises FileError if another program has overwritten the open file."""
        if self._recording.path:
            status = os.fstat(self._file.fileno())
            if (status.st_size, status.st_mtime_ns) != self._file_status:
                self._recording.verify_file(self._file)
                self._file_status = status.st_size, status.st_mtime_ns

    def _read_frames(self, first_frame: int, frame_count: int) -> bytearray:
        """Returns frames in the output layout. `first_frame` counts from the start of the file."""
        frames = self._decode_frames(first_frame, frame_count)
        if self._recording.is_float and not self._decodes_floats:  # a part of a track whose first file has more bits
            frames = samples.convert_to_float32(frames, NATIVE_ENCODING, 2)
        if len(frames) != self._sample_bytes * frame_count * self._recording.channels:
            raise FileError("the file is damaged, or became shorter while it was read")
        return self._downmix_frames(frames, self._speakers)

    def _downmix_frames(self, frames: bytearray, speakers: str) -> bytearray:
        if speakers not in self._downmix_weights:
            weights = compute_downmix_weights(speakers, self.layout.channels, self._recording.remove_voice)
            self._downmix_weights[speakers] = weights
        if not (weights := self._downmix_weights[speakers]):
            return frames
        return (samples.downmix_floats if self._recording.is_float else samples.downmix_channels)(frames, weights)

    def _read_bytes(self, offset: int, size: int) -> bytes:
        """Reads from `offset` within the encoded samples. The result is shorter than `size` only at their end."""
        size = max(0, min(size, self._recording.size_bytes - offset))
        self._file.seek(self._recording.offset + offset)
        data = self._file.read(size)
        if len(data) < size:
            raise FileError(TRUNCATION_MESSAGE)
        return data

    def _slice_frames(self, frames: bytearray, first_frame: int, frame_count: int) -> bytearray:
        frame_bytes = 2 * self._recording.channels
        return frames[frame_bytes * first_frame : frame_bytes * (first_frame + frame_count)]

    def _decode_frames(self, first_frame: int, frame_count: int) -> bytearray:
        encoding, channels = self._recording.codec, self._recording.channels
        sample_bytes = SAMPLE_BYTES_BY_ENCODING[encoding]
        data = bytearray(self._read_bytes(first_frame * channels * sample_bytes, frame_count * channels * sample_bytes))
        if self._decodes_floats:
            return samples.convert_to_float32(data, encoding, sample_bytes)
        return data if encoding == NATIVE_ENCODING else samples.convert_to_int16(data, encoding, sample_bytes)


class XboxDecoder(Decoder):
    """Decodes Xbox ADPCM, whose blocks are independent."""

    def _decode_frames(self, first_frame: int, frame_count: int) -> bytearray:
        block, skipped_frames = divmod(first_frame, XBOX_BLOCK_FRAMES)
        block_bytes = XBOX_BLOCK_BYTES * self._recording.channels
        size = block_bytes * -(-(skipped_frames + frame_count) // XBOX_BLOCK_FRAMES)
        data = self._read_bytes(block * block_bytes, size).ljust(size, b"\0")
        return self._slice_frames(samples.decode_xbox(data, self._recording.channels), skipped_frames, frame_count)


class AdxDecoder(Decoder):
    """Decodes ADX by pages. Each sample depends on all earlier ones, so a seek resumes from a saved history."""

    PAGE_FRAMES = 32_768
    CHECKPOINT_PAGES = 16  # the interval between saved histories, which limits their memory for a long file

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._header = adx_header.parse_header(
            self._read_bytes(0, adx_header.MAX_HEADER_BYTES), adx_header.UNKNOWN_FILE_SIZE
        )
        self._page_histories: dict[int, adx_header.Histories] = {0: self._header.histories}
        self._cached_page = -1, bytearray()

    def _decode_page(self, target_page: int) -> bytearray:
        size = self.PAGE_FRAMES // adx_header.FRAME_SAMPLES * adx_header.FRAME_BYTES * self._recording.channels
        while self._cached_page[0] != target_page:
            page = next(page for page in range(target_page, -1, -1) if page in self._page_histories)
            data = self._read_bytes(self._header.start + page * size, size)
            frames, self._page_histories[page + 1] = adx.decode_frames(data, self._header, self._page_histories[page])
            self._cached_page = page, frames
            if page % self.CHECKPOINT_PAGES and page != self._loop_page:
                del self._page_histories[page]
        return self._cached_page[1]

    @property
    def _loop_page(self) -> int:
        return (self._recording.first + self.layout.loop_start) // self.PAGE_FRAMES

    def _decode_frames(self, first_frame: int, frame_count: int) -> bytearray:
        first_page, skipped_frames = divmod(first_frame, self.PAGE_FRAMES)
        frames = self._slice_frames(self._decode_page(first_page), skipped_frames, frame_count)
        for page in range(first_page + 1, (first_frame + frame_count - 1) // self.PAGE_FRAMES + 1):
            frames += self._slice_frames(
                self._decode_page(page), 0, first_frame + frame_count - page * self.PAGE_FRAMES
            )
        return frames


class JoinedDecoder(Decoder):
    """Decodes a recording that continues in another file. `parts` decode the files, and have its output layout."""

    _parts: Sequence[Decoder] = ()

    def __init__(self, recording: Recording, parts: Sequence[Decoder]) -> None:
        super().__init__(recording)
        self._parts, self._part_boundaries = parts, list(accumulate((part.length for part in parts), initial=0))

    def close(self) -> None:
        for part in self._parts:
            part.close()
        super().close()

    def _read_frames(self, first_frame: int, frame_count: int) -> bytearray:
        ranges = split_range(self._part_boundaries, first_frame, frame_count)
        return bytearray().join(self._parts[index].read(start, count) for index, start, count in ranges)
