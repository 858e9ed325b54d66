"""Decodes the segments of a link, either as far as they are read or ahead of the reads on other threads."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from threading import Event

from chiplane.drivers.common.read_ahead import DecoderPool, get_decoder_pool
from chiplane.drivers.pcm.compressed import flac, mpeg, opus, vorbis
from chiplane.drivers.pcm.compressed.index import CHUNK_FRAMES, Link, Segment
from chiplane.drivers.pcm.compressed.ogg_pages import extract_packets
from chiplane.drivers.pcm.decoders import split_range

THREAD_CHUNK_FRAMES = 1 << 15  # a thread may have to wait for the GIL after each chunk

type SegmentKey = tuple[int, int]  # the index of a link, and that of one of its segments


def _decode_segment(
    link: Link, index: int, data: bytes, opus_checkpoints: dict[int, bytes], chunk_frames: int
) -> Iterator[bytes | bytearray]:
    """Yields the frames of segment `index`, including its skipped ones, given its bytes."""
    segment = link.segments[index]
    if link.serial is None and link.codec == flac.CODEC_NAME:
        yield from flac.decode_flac(link, data, segment.frame_count)
    elif link.serial is None:
        yield from mpeg.decode_mpeg(link, segment, data, chunk_frames)
    elif link.codec == flac.CODEC_NAME:
        yield from flac.decode_flac(link, b"".join(extract_packets(data, link.serial, segment)), segment.frame_count)
    elif link.codec == opus.CODEC_NAME:
        yield from opus.decode_opus(link, index, extract_packets(data, link.serial, segment), opus_checkpoints)
    else:
        yield from vorbis.decode_vorbis(link, extract_packets(data, link.serial, segment), chunk_frames)


class SegmentReader:
    """Collects the frames that `source` yields. It keeps them, so that a short loop is decoded only once."""

    def __init__(self, link: Link, segment: Segment, source: Iterator[bytes | bytearray]) -> None:
        self._segment, self._frame_bytes, self._source = segment, link.sample_bytes * link.channels, source
        self._chunks: list[bytes | bytearray] = []
        self._boundaries = [0]
        self._finished: Event | None = None
        self._error: Exception | None = None

    def start_decoding(self, pool: DecoderPool) -> None:
        """Decodes the whole segment on a thread of `pool`, or leaves it to `read` if the pool has none."""
        self._finished = pool.submit_task(self._decode_all)

    def read(self, first_frame: int, frame_count: int) -> list[memoryview]:
        """Returns consecutive buffers. Silence replaces frames that a damaged packet did not produce."""
        if self._finished:
            self._finished.wait()
            self._finished = None
        start, size = self._frame_bytes * (self._segment.skipped_frames + first_frame), self._frame_bytes * frame_count
        while (missing_bytes := start + size - self._boundaries[-1]) > 0:
            if self._error:
                raise self._error
            chunk = next(self._source, None)
            self._append_chunk(bytes(missing_bytes) if chunk is None else chunk)
        return [
            memoryview(self._chunks[index])[offset : offset + length]
            for index, offset, length in split_range(self._boundaries, start, size)
        ]

    def _append_chunk(self, chunk: bytes | bytearray) -> None:
        self._chunks.append(chunk)
        self._boundaries.append(self._boundaries[-1] + len(chunk))

    def _decode_all(self) -> None:
        try:
            for chunk in self._source:
                self._append_chunk(chunk)
        except Exception as error:
            self._error = error  # `read` raises it on the frame at which it would have occurred without a thread


class SegmentCache:
    """Keeps the readers of the current segment and of those that are decoded ahead of it."""

    def __init__(self, links: list[Link]) -> None:
        self._links, self._pool = links, get_decoder_pool()
        self._readers: dict[SegmentKey, SegmentReader] = {}
        self._current_key: SegmentKey | None = None
        self._opus_checkpoints: defaultdict[int, dict[int, bytes]] = defaultdict(dict)  # by link index

    def get_reader(self, link_index: int, segment_index: int, read_bytes: Callable[[Segment], bytes]) -> SegmentReader:
        """`read_bytes` returns the bytes of a segment. Only the calling thread calls it."""
        key = link_index, segment_index
        if key != self._current_key:
            self._select_segment(link_index, segment_index, read_bytes)
            self._current_key = key
        return self._readers[key]

    def _select_segment(self, link_index: int, segment_index: int, read_bytes: Callable[[Segment], bytes]) -> None:
        link = self._links[link_index]
        # The segments of a stateful link are decoded in order, so they cannot be decoded in parallel.
        ahead_count = 2 * self._pool.thread_count if self._pool and not opus.is_stateful(link) else 0
        chunk_frames = THREAD_CHUNK_FRAMES if ahead_count else CHUNK_FRAMES
        indexes = range(segment_index, min(len(link.segments), segment_index + 1 + ahead_count))
        self._readers = {key: each for key, each in self._readers.items() if key[0] == link_index and key[1] in indexes}
        for index in indexes:
            if (link_index, index) not in self._readers:
                data = read_bytes(link.segments[index])
                source = _decode_segment(link, index, data, self._opus_checkpoints[link_index], chunk_frames)
                self._readers[link_index, index] = SegmentReader(link, link.segments[index], source)
                if self._pool and index != segment_index:
                    self._readers[link_index, index].start_decoding(self._pool)
