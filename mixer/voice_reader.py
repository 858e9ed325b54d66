"""Reads a voice's next frames from its clip or its lane."""

import cython
from cython.cimports.chiplane.base.native import load_acquire, prefetch
from cython.cimports.chiplane.base.ring import CACHE_LINE_BYTES, FRAME_BYTES, STATUS_BYTES, LaneStatus
from cython.cimports.chiplane.mixer.chunk import Chunk, ChunkBuffer
from cython.cimports.chiplane.mixer.state import Voice
from cython.cimports.libc.stdint import INT64_MAX, int16_t, int64_t

if not cython.compiled:
    from chiplane.dsp.resampler import resample, take_unfiltered_frames
    from chiplane.dsp.sample_format import copy_samples
    from chiplane.mixer.chunk import make_silent_chunk
    from chiplane.mixer.handle import MixerHandle


def count_available_frames(handle: MixerHandle, lane_index: cython.int, read_index: int64_t) -> int64_t:
    """Returns how many frames the lane holds from `read_index` on, or INT64_MAX if no more will be written."""
    status = handle.get_lane_status(lane_index)
    write_index: int64_t = load_acquire(cython.address(status.indexes.write_index))
    if load_acquire(cython.address(status.end_frame)) <= max(write_index, read_index):
        return INT64_MAX
    return min(write_index - read_index, handle.lane_capacity) if write_index > read_index else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_lane_samples(status: cython.pointer[LaneStatus]) -> cython.pointer[int16_t]:
    return cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, status) + STATUS_BYTES)


def read_lane(
    handle: MixerHandle, voice: cython.pointer[Voice], scratch: cython.pointer[ChunkBuffer], frame_count: cython.int
) -> Chunk:
    """Consumes up to `frame_count` frames. An empty lane gives a silent chunk.

    Float frames are copied to `scratch`, so `frame_count` may exceed BLOCK_FRAMES only if that is NULL. The chunk is
    then empty if the lane holds floats.
    """
    status = handle.get_lane_status(voice.lane_index)
    read_index: int64_t = voice.cursor.index
    available_count: int64_t = count_available_frames(handle, voice.lane_index, read_index)
    end_frame: int64_t = load_acquire(cython.address(status.end_frame))
    chunk: Chunk = make_silent_chunk(0)
    if read_index >= end_frame:
        return chunk
    if available_count:
        offset: int64_t = read_index & (handle.lane_capacity - 1)
        chunk.samples = get_lane_samples(status) + 2 * offset
        chunk.frame_count = min(frame_count, available_count, end_frame - read_index, handle.lane_capacity - offset)
        if status.is_float:
            if not scratch:
                return make_silent_chunk(0)
            copy_samples(scratch, get_lane_samples(status) + 4 * offset, 2 * chunk.frame_count, True)
            chunk.samples, chunk.is_float = scratch, True
    else:
        chunk.frame_count = frame_count
    voice.cursor.index = read_index + chunk.frame_count
    handle.state.lane_frames += chunk.frame_count
    return chunk


def prefetch_lane(
    handle: MixerHandle, voice: cython.pointer[cython.const[Voice]], frame_count: cython.int
) -> cython.void:
    """Prefetches the next `frame_count` frames of the voice's lane. With many machines, they are in no cache."""
    frames_per_line: cython.int = CACHE_LINE_BYTES // FRAME_BYTES
    line: cython.int
    if voice.lane_index >= 0 and not voice.is_underflowing and not handle.get_lane_status(voice.lane_index).is_float:
        samples = get_lane_samples(handle.get_lane_status(voice.lane_index))
        for line in range(frame_count // frames_per_line + 2):
            prefetch(samples + 2 * (voice.cursor.index + frames_per_line * line & handle.lane_capacity - 1))


def read_clip(
    handle: MixerHandle, voice: cython.pointer[Voice], scratch: cython.pointer[ChunkBuffer], frame_count: cython.int
) -> Chunk:
    """Consumes up to `frame_count` frames, which are in the clip itself or resampled into `scratch`."""
    source, cursor = cython.address(voice.source), cython.address(voice.cursor)
    source.samples = handle.clip_memory + voice.clip_offset
    if cursor.index >= source.extent.length + source.repeated_frames:
        return make_silent_chunk(0)
    samples = take_unfiltered_frames(source, cursor, cython.address(frame_count))
    if samples:
        return Chunk(samples, source.channels, source.is_float, frame_count)
    return Chunk(scratch, 2, source.is_float, resample(source, cursor, scratch, frame_count))
