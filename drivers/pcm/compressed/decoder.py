"""Reads any range of an indexed file."""

__lazy_modules__ = ["chiplane.drivers.pcm.compressed.rate_conversion"]

from functools import partial
from itertools import accumulate

from chiplane.base.errors import FileError
from chiplane.drivers.pcm import samples
from chiplane.drivers.pcm.compressed.index import Segment, unpack_links
from chiplane.drivers.pcm.compressed.rate_conversion import read_converted
from chiplane.drivers.pcm.compressed.segments import SegmentCache
from chiplane.drivers.pcm.decoders import Decoder, split_range
from chiplane.drivers.pcm.recording import Recording


class CompressedDecoder(Decoder):
    """Decodes the links in `Recording.index_data`, and converts each to the recording's layout."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._links = unpack_links(recording.index_data)
        self._link_boundaries = list(accumulate((link.count_frames(recording.rate) for link in self._links), initial=0))
        self._segment_boundaries = [
            list(accumulate((segment.frame_count for segment in link.segments), initial=0)) for link in self._links
        ]
        self._segments = SegmentCache(self._links)

    def _read_segment_bytes(self, segment: Segment) -> bytes:
        return self._read_bytes(segment.offset - self._recording.offset, segment.size_bytes)

    def _read_frames(self, first_frame: int, frame_count: int) -> bytearray:
        parts = [
            self._read_at_output_rate(*part) for part in split_range(self._link_boundaries, first_frame, frame_count)
        ]
        return parts[0] if len(parts) == 1 else bytearray().join(parts)

    def _read_at_output_rate(self, link_index: int, first_frame: int, frame_count: int) -> bytearray:
        read_link, link_rate = partial(self._read_link, link_index), self._links[link_index].rate
        if link_rate == self.layout.rate:
            return read_link(first_frame, frame_count)
        if self.layout.channels > 2:
            raise FileError(f"the sample rate changes to {link_rate:,} Hz, which requires a downmix to stereo")
        link_frames = self._segment_boundaries[link_index][-1]
        return read_converted(read_link, link_rate, link_frames, self.layout, first_frame, frame_count)

    def _read_link(self, link_index: int, first_frame: int, frame_count: int) -> bytearray:
        link, buffers = self._links[link_index], []
        for segment_index, start, count in split_range(self._segment_boundaries[link_index], first_frame, frame_count):
            reader = self._segments.get_reader(link_index, segment_index, self._read_segment_bytes)
            buffers += reader.read(start, count)
        frames = bytearray().join(buffers)
        if link.sample_bytes > self._sample_bytes:
            frames = samples.convert_floats(frames, len(frames) // 4)
        elif link.sample_bytes < self._sample_bytes:
            frames = samples.convert_to_float32(frames, "s16le", 2)
        return self._downmix_frames(frames, link.speakers)
