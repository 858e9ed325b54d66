"""Decodes CRI ADX with the same rounding as vgmstream.

An ADX frame belongs to one channel. It holds a big-endian 16-bit scale and 32 signed 4-bit residuals (nibbles).
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.pcm.adx import (
    FRAME_BYTES,
    FRAME_SAMPLES,
    FRAME_WORDS,
    PARALLEL_SAMPLES,
    PARALLEL_WORDS,
    PREROLL_FRAMES,
    SEGMENT_COUNT,
    Predictor,
)
from cython.cimports.libc.stdint import int16_t, int32_t, uint8_t

from chiplane.drivers.pcm import adx_header


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_scale(frame: cython.pointer[cython.const[uint8_t]]) -> int32_t:
    word: int32_t = frame[0] << 8 | frame[1]
    return 0 if word == 0x8001 else cython.cast(int16_t, word) + 1  # 0x8001 marks the end of a file


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_nibbles(frame: cython.pointer[cython.const[uint8_t]], first_sample: cython.int) -> int32_t:
    """Returns eight nibbles from `first_sample` on, with the first one in the most significant bits."""
    source: cython.pointer[cython.const[uint8_t]] = frame + 2 + first_sample // 2
    return source[0] << 24 | source[1] << 16 | source[2] << 8 | source[3]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_sample(predictor: Predictor, previous: int32_t, second_previous: int32_t, delta: int32_t) -> int32_t:
    rounding_mask: int32_t = -4096 if predictor.version == 3 else -1  # version 3 truncates each product separately
    sample: int32_t = (
        predictor.weights[0] * previous + (predictor.weights[1] * second_previous & rounding_mask) >> 12
    ) + delta
    low: int32_t = -32768
    high: int32_t = 32767
    return max(low, min(high, sample))


def decode_frame(
    predictor: cython.pointer[Predictor],
    frame: cython.pointer[cython.const[uint8_t]],
    out: cython.pointer[int16_t],
    stride: cython.int,
) -> cython.void:
    """Decodes one ADX frame to 32 samples, `stride` samples apart, and updates the predictor's history."""
    state: Predictor = predictor[0]
    scale: int32_t = read_scale(frame)
    previous: int32_t = state.history[0]
    second_previous: int32_t = state.history[1]
    first_sample: cython.int
    i: cython.int
    for first_sample in range(0, FRAME_SAMPLES, 8):
        nibbles: int32_t = read_nibbles(frame, first_sample)
        for i in range(8):
            second_previous, previous = (
                previous,
                compute_sample(state, previous, second_previous, (nibbles << 4 * i >> 28) * scale),
            )
            out[(first_sample + i) * stride] = previous
    predictor.history[0], predictor.history[1] = previous, second_previous


def decode_segments(
    predictor: Predictor,
    frames: cython.pointer[cython.const[uint8_t]],
    out: cython.pointer[int16_t],
    channel_count: cython.Py_ssize_t,
    segment_frames: cython.Py_ssize_t,
) -> simd_void:
    """Decodes consecutive segments of one channel in parallel. Only the first starts from its exact history."""
    samples = cython.declare(int32_t[PARALLEL_SAMPLES])  # indexed by sample, then by segment
    previous = cython.declare(int32_t[SEGMENT_COUNT])
    second_previous = cython.declare(int32_t[SEGMENT_COUNT])
    nibbles = cython.declare(int32_t[PARALLEL_WORDS])
    scales = cython.declare(int32_t[SEGMENT_COUNT])
    frame_index: cython.Py_ssize_t
    segment: cython.Py_ssize_t
    word: cython.Py_ssize_t
    i: cython.Py_ssize_t
    for segment in range(SEGMENT_COUNT):
        previous[segment], second_previous[segment] = predictor.history[0], predictor.history[1]
    for frame_index in range(-PREROLL_FRAMES, segment_frames):
        for segment in range(SEGMENT_COUNT):
            offset: cython.Py_ssize_t = max(0, segment * segment_frames + frame_index) * channel_count * FRAME_BYTES
            scales[segment] = read_scale(frames + offset)
            for word in range(FRAME_WORDS):
                nibbles[SEGMENT_COUNT * word + segment] = read_nibbles(frames + offset, 8 * word)
        if not frame_index:
            previous[0], second_previous[0] = predictor.history[0], predictor.history[1]
        for word in range(FRAME_WORDS):
            for segment in range(SEGMENT_COUNT):
                for i in range(8):
                    delta: int32_t = (nibbles[SEGMENT_COUNT * word + segment] << 4 * i >> 28) * scales[segment]
                    sample: int32_t = compute_sample(predictor, previous[segment], second_previous[segment], delta)
                    second_previous[segment], previous[segment] = previous[segment], sample
                    samples[SEGMENT_COUNT * (8 * word + i) + segment] = sample
        for segment in range(SEGMENT_COUNT if frame_index >= 0 else 0):
            destination: cython.pointer[int16_t] = (
                out + (segment * segment_frames + frame_index) * channel_count * FRAME_SAMPLES
            )
            column: cython.pointer[int32_t] = samples + segment
            for i in range(FRAME_SAMPLES // 2):  # GCC unrolls at most 16 iterations
                destination[0], destination[channel_count] = (
                    column[2 * SEGMENT_COUNT * i],
                    column[2 * SEGMENT_COUNT * i + SEGMENT_COUNT],
                )
                destination += 2 * channel_count


def decode_channel(
    predictor: cython.pointer[Predictor],
    frames: cython.pointer[cython.const[uint8_t]],
    out: cython.pointer[int16_t],
    channel_count: cython.Py_ssize_t,
    frame_count: cython.Py_ssize_t,
) -> cython.void:
    """Decodes `frame_count` ADX frames of one channel, and updates the predictor's history.

    Each sample depends on the previous two, so the segments are first decoded speculatively, in parallel, from an
    approximate history. The error decays, usually within the pre-roll. Each segment is then decoded serially from the
    exact history until both results agree, after which they agree to the end of the segment.
    """
    segment_frames: cython.Py_ssize_t = (
        frame_count // SEGMENT_COUNT if frame_count >= SEGMENT_COUNT * PREROLL_FRAMES // 2 else 0
    )
    if segment_frames:
        decode_segments(predictor[0], frames, out, channel_count, segment_frames)
    frame_index: cython.Py_ssize_t = 0
    while frame_index < frame_count:
        last_sample: cython.pointer[int16_t] = out + ((frame_index + 1) * FRAME_SAMPLES - 1) * channel_count
        previous: int16_t = last_sample[0]
        second_previous: int16_t = last_sample[-channel_count]
        decode_frame(
            predictor,
            frames + frame_index * channel_count * FRAME_BYTES,
            out + frame_index * channel_count * FRAME_SAMPLES,
            channel_count,
        )
        if (
            frame_index < SEGMENT_COUNT * segment_frames
            and previous == last_sample[0]
            and second_previous == last_sample[-channel_count]
        ):
            frame_index += segment_frames - 1 - frame_index % segment_frames
            last_sample = out + ((frame_index + 1) * FRAME_SAMPLES - 1) * channel_count
            predictor.history[0], predictor.history[1] = last_sample[0], last_sample[-channel_count]
        frame_index += 1


def decode_frames(
    data: bytes, header: adx_header.Header, histories: adx_header.Histories
) -> tuple[bytearray, adx_header.Histories]:
    """Decodes whole ADX frames from `histories`. Returns the interleaved samples and the final histories."""
    channel_count: cython.int = len(histories)
    frame_count: cython.Py_ssize_t = len(data) // (FRAME_BYTES * channel_count)
    result = bytearray(2 * FRAME_SAMPLES * channel_count * frame_count)
    out = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, result))
    source: cython.pointer[cython.const[uint8_t]] = data
    predictor = cython.declare(Predictor)
    predictor.weights, predictor.version = header.coefficients, header.version
    final_histories = []
    channel: cython.int
    for channel in range(channel_count):
        predictor.history = histories[channel]
        decode_channel(
            cython.address(predictor), source + channel * FRAME_BYTES, out + channel, channel_count, frame_count
        )
        final_histories.append((predictor.history[0], predictor.history[1]))
    return result, tuple(final_histories)


def decode_file(data: bytes) -> bytearray:
    """Decodes a whole file to interleaved signed 16-bit samples."""
    header = adx_header.parse_header(data, len(data))
    return decode_frames(data[header.start :], header, header.histories)[0][: 2 * header.channels * header.samples]
