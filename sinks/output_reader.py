"""The consumer of the output ring, which is the `pull` callable that a sink receives."""

from __future__ import annotations

from collections.abc import Buffer

import cython
from cython.cimports.chiplane.base.locks import try_lock, unlock
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.base.ring import FRAME_BYTES
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy, memset

if not cython.compiled:
    from chiplane.base.ring import OutputRing


@cython.cclass
class OutputReader:
    """Reads mixed frames from the output ring, and counts underflow.

    Attributes:
        is_audible: If false, frames that are read count as dropped, and missing frames do not count as underflow.
        is_open: If false, reads give silence and do not access the ring, so that another reader can use it.
    """

    def __init__(self, ring: OutputRing, is_audible: bool = True, is_open: bool = True) -> None:
        self.ring, self.is_audible, self.is_open = ring, is_audible, is_open
        self.previous_request_frames = ring.capacity

    def __call__(self, buffer: Buffer) -> int:
        """Fills `buffer` with 16-bit stereo frames, padded with silence, and returns the number of frames read."""
        output: cython.uchar[::1] = memoryview(buffer).cast("B")
        return self.read_frames(cython.address(output[0]), len(output) // FRAME_BYTES) if len(output) else 0

    def prepare_frames(self, frame_count: int64_t) -> cython.void:
        """Is called before `frame_count` frames are read. A subclass may write them to the ring."""

    def read_frames(self, output: cython.p_uchar, frame_count: int64_t) -> int64_t:
        """Reads up to `frame_count` frames, and returns the number read. If `output` is NULL, they are discarded."""
        status = self.ring.status
        read_count: int64_t = 0
        if self.is_open:
            # One large request among small ones only makes up for a delay, so it is not reported.
            status.max_request_frames = max(status.max_request_frames, min(frame_count, self.previous_request_frames))
            self.previous_request_frames = frame_count
        can_read: cython.bint = self.is_open and not load_acquire(cython.address(status.is_filling))
        if can_read and try_lock(cython.address(self.ring.read_lock)):
            self.prepare_frames(frame_count)
            was_streaming: cython.bint = load_acquire(cython.address(status.is_streaming)) != 0
            read_index: int64_t = status.indexes.read_index
            read_count = min(frame_count, load_acquire(cython.address(status.indexes.write_index)) - read_index)
            if output:
                offset: int64_t = read_index & (self.ring.capacity - 1)
                contiguous_bytes: int64_t = FRAME_BYTES * min(read_count, self.ring.capacity - offset)
                memcpy(output, self.ring.frames + 2 * offset, contiguous_bytes)
                memcpy(output + contiguous_bytes, self.ring.frames, FRAME_BYTES * read_count - contiguous_bytes)
            store_release(cython.address(status.indexes.read_index), read_index + read_count)
            if not self.is_audible:
                status.dropped_frames += read_count
            elif was_streaming and load_acquire(cython.address(status.is_streaming)):
                status.underflow_frames += frame_count - read_count
            unlock(cython.address(self.ring.read_lock))
        if output:
            memset(output + FRAME_BYTES * read_count, 0, FRAME_BYTES * (frame_count - read_count))
        return read_count
