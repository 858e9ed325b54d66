"""The inner loops of the decoders. Each takes and returns whole interleaved frames.

Xbox ADPCM is IMA ADPCM in blocks of 36 bytes per channel: an initial sample, a step index, and 64 nibbles, of which
the last is unused. As in vgmstream, each term of a delta is truncated separately.
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.pcm.samples import (
    MAX_DOWNMIX_CHANNELS,
    PARALLEL_BLOCKS,
    STEP_COUNT,
    TABLE_SIZE,
    XBOX_BLOCK_BYTES,
    XBOX_BLOCK_FRAMES,
    XBOX_BLOCK_WORDS,
)
from cython.cimports.libc.stdint import int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t

# The IMA's table of step sizes.
STEP_SIZES = """
7 8 9 10 11 12 13 14 16 17 19 21 23 25 28 31 34 37 41 45 50 55 60 66 73 80 88 97 107 118 130 143 157 173 190
209 230 253 279 307 337 371 408 449 494 544 598 658 724 796 876 963 1060 1166 1282 1411 1552 1707 1878 2066 2272 2499
2749 3024 3327 3660 4026 4428 4871 5358 5894 6484 7132 7845 8630 9493 10442 11487 12635 13899 15289 16818 18500 20350
22385 24623 27086 29794 32767"""
# Indexed by row + nibble, where a row is 16 times the step index.
DELTAS = cython.declare(int32_t[TABLE_SIZE])
NEXT_ROWS = cython.declare(uint16_t[TABLE_SIZE])


@cython.cfunc
def build_tables() -> cython.void:
    index: cython.int
    step: cython.int
    nibble: cython.int
    for index, step in enumerate(map(int, STEP_SIZES.split())):
        for nibble in range(16):
            delta: int32_t = (step >> 3) + (nibble & 1) * (step >> 2) + (nibble >> 1 & 1) * (step >> 1)
            delta += (nibble >> 2 & 1) * step
            DELTAS[16 * index + nibble] = -delta if nibble & 8 else delta
            NEXT_ROWS[16 * index + nibble] = 16 * max(
                0, min(STEP_COUNT - 1, index + (2 + 2 * (nibble & 3) if nibble & 4 else -1))
            )


build_tables()


@cython.cfunc
@cython.inline
def get_int16_pointer(buffer: bytearray) -> cython.pointer[int16_t]:
    return cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, buffer))


def decode_xbox(data: bytes, channel_count: cython.Py_ssize_t) -> bytearray:
    """Decodes whole blocks. Each sample depends on the previous one, so several blocks are interleaved for speed."""
    block_count: cython.Py_ssize_t = len(data) // (XBOX_BLOCK_BYTES * channel_count)
    result = bytearray(2 * XBOX_BLOCK_FRAMES * channel_count * block_count)
    source: cython.pointer[cython.const[uint8_t]] = data
    words = cython.declare(cython.pointer[uint32_t][PARALLEL_BLOCKS])  # little-endian, interleaved by channel
    out = cython.declare(cython.pointer[int16_t][PARALLEL_BLOCKS])
    sample = cython.declare(int32_t[PARALLEL_BLOCKS])
    row = cython.declare(cython.size_t[PARALLEL_BLOCKS])
    nibbles = cython.declare(uint32_t[PARALLEL_BLOCKS])
    first_block: cython.Py_ssize_t
    channel: cython.Py_ssize_t
    word: cython.Py_ssize_t
    i: cython.Py_ssize_t
    slot: cython.int
    group: cython.Py_ssize_t
    for group in range((block_count + PARALLEL_BLOCKS - 1) // PARALLEL_BLOCKS):
        first_block = group * PARALLEL_BLOCKS
        for channel in range(channel_count):
            for slot in range(PARALLEL_BLOCKS):
                block: cython.Py_ssize_t = min(first_block + slot, block_count - 1)
                words[slot] = (
                    cython.cast(cython.pointer[uint32_t], source) + XBOX_BLOCK_WORDS * channel_count * block + channel
                )
                out[slot] = get_int16_pointer(result) + XBOX_BLOCK_FRAMES * channel_count * block + channel
                sample[slot] = cython.cast(int16_t, words[slot][0])
                row[slot] = 16 * max(
                    0, min(STEP_COUNT - 1, cython.cast(int32_t, cython.cast(int8_t, words[slot][0] >> 16)))
                )
            for word in range(8):
                for slot in range(PARALLEL_BLOCKS):
                    nibbles[slot] = words[slot][(1 + word) * channel_count]
                for i in range(8):
                    for slot in range(PARALLEL_BLOCKS):
                        out[slot][(8 * word + i) * channel_count] = sample[slot]
                        entry: cython.size_t = row[slot] + (nibbles[slot] & 15)
                        sample[slot], row[slot], nibbles[slot] = (
                            sample[slot] + DELTAS[entry],
                            NEXT_ROWS[entry],
                            nibbles[slot] >> 4,
                        )
                        if sample[slot] != cython.cast(int16_t, sample[slot]):
                            sample[slot] = 32767 if sample[slot] > 0 else -32768
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def quantize_sample(value: cython.float) -> int32_t:
    """Rounds and clamps a sample with a full scale of 1 to 16 bits. NaN becomes 0."""
    rounding_bias: cython.float = 12582912  # 1.5 * 2^23: adding it rounds to the nearest integer
    low: cython.float = -32768
    high: cython.float = 32767
    value = value * -low if value == value else 0
    return cython.cast(int32_t, (max(low, min(high, value)) + rounding_bias) - rounding_bias)


def quantize_samples(source: cython.p_const_float, out: cython.pointer[int16_t], count: cython.Py_ssize_t) -> simd_void:
    i: cython.Py_ssize_t
    for i in range(count):
        out[i] = quantize_sample(source[i])


def convert_floats(floats: bytearray, sample_count: cython.Py_ssize_t) -> bytearray:
    """Converts the first `sample_count` 32-bit floats to 16-bit samples."""
    sample_count = min(sample_count, len(floats) // 4)
    result = bytearray(2 * sample_count)
    source, out = cython.cast(cython.p_float, get_int16_pointer(floats)), get_int16_pointer(result)
    quantize_samples(source, out, sample_count)
    return result


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def expand_g711(code: int32_t, is_alaw: cython.bint) -> int32_t:
    """Expands an ITU-T G.711 code: a sign bit, three segment bits and four step bits, some of them inverted."""
    code ^= 0xD5 if is_alaw else 0xFF
    segment: int32_t = code >> 4 & 7
    magnitude: int32_t = 2 * (code & 15) + 1
    if is_alaw:
        magnitude = magnitude + 32 << segment + 2 if segment else magnitude << 3
    else:
        magnitude = (magnitude + 32 << segment + 2) - 132
    return -magnitude if code & 128 else magnitude


@cython.cfunc
def swap_bytes(
    source: cython.pointer[uint8_t], sample_count: cython.Py_ssize_t, sample_bytes: cython.Py_ssize_t
) -> cython.void:
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    for i in range(sample_count):
        sample: cython.pointer[uint8_t] = source + i * sample_bytes
        for j in range(sample_bytes // 2):
            sample[j], sample[sample_bytes - 1 - j] = sample[sample_bytes - 1 - j], sample[j]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def limit_float(value: cython.float) -> cython.float:
    """Replaces NaN with 0, and clamps a sample to 65,536 times full scale, so that sums of samples stay finite."""
    limit: cython.float = 65536
    return max(-limit, min(limit, value)) if value == value else 0


def convert_to_float32(data: bytearray, encoding: str, sample_bytes: cython.Py_ssize_t) -> bytearray:
    """Converts uncompressed samples of at least 16 bits to floats with a full scale of 1. It may overwrite `data`."""
    sample_count: cython.Py_ssize_t = len(data) // sample_bytes
    source = cython.cast(cython.pointer[uint8_t], get_int16_pointer(data))
    if encoding.endswith("be"):
        swap_bytes(source, sample_count, sample_bytes)
    result = data if sample_bytes == 4 else bytearray(4 * sample_count)
    out = cython.cast(cython.p_float, get_int16_pointer(result))
    scale: cython.float = 2.0**-31
    i: cython.Py_ssize_t
    if sample_bytes == 8:
        for i in range(sample_count):
            out[i] = limit_float(cython.cast(cython.p_double, source)[i])
    elif encoding.startswith("f32"):
        for i in range(sample_count):
            out[i] = limit_float(out[i])
    elif sample_bytes == 4:
        for i in range(sample_count):
            out[i] = cython.cast(cython.pointer[int32_t], out)[i] * scale
    elif sample_bytes == 3:
        for i in range(sample_count):
            word: int32_t = source[3 * i] << 8 | source[3 * i + 1] << 16 | source[3 * i + 2] << 24
            out[i] = word * scale
    else:
        for i in range(sample_count):
            out[i] = cython.cast(int32_t, cython.cast(cython.pointer[int16_t], source)[i] << 16) * scale
    return result


def convert_to_int16(data: bytearray, encoding: str, sample_bytes: cython.Py_ssize_t) -> bytearray:
    """Converts uncompressed samples to 16 bits. It may overwrite `data`."""
    sample_count: cython.Py_ssize_t = len(data) // sample_bytes
    source = cython.cast(cython.pointer[uint8_t], get_int16_pointer(data))
    i: cython.Py_ssize_t
    if encoding.endswith("be"):
        swap_bytes(source, sample_count, sample_bytes)
    if sample_bytes == 2:
        return data
    if encoding.startswith("f32"):
        return convert_floats(data, sample_count)
    result = bytearray(2 * sample_count)
    out: cython.pointer[int16_t] = get_int16_pointer(result)
    scale: cython.float = 2.0**-31
    if sample_bytes == 8:
        for i in range(sample_count):
            out[i] = quantize_sample(cython.cast(cython.p_double, source)[i])
    elif sample_bytes == 4:
        for i in range(sample_count):
            out[i] = quantize_sample(cython.cast(cython.pointer[int32_t], source)[i] * scale)
    elif sample_bytes == 3:
        for i in range(sample_count):
            word: int32_t = source[3 * i] << 8 | source[3 * i + 1] << 16 | source[3 * i + 2] << 24
            out[i] = quantize_sample(word * scale)
    elif encoding.endswith("law"):
        is_alaw: cython.bint = encoding == "alaw"
        for i in range(sample_count):
            out[i] = expand_g711(source[i], is_alaw)
    else:
        sign: int32_t = 128 if encoding == "u8" else 0
        for i in range(sample_count):
            out[i] = (source[i] ^ sign) << 8
    return result


def downmix_channels(samples: bytearray, rows: list[list[float]]) -> bytearray:
    """Outputs one channel for each row of weights. The absolute values in a row must sum to at most 1."""
    weights = cython.declare(int32_t[MAX_DOWNMIX_CHANNELS])
    channel_count: cython.int = min(MAX_DOWNMIX_CHANNELS, len(rows[0]))
    output_channel_count: cython.int = len(rows)
    frame_count: cython.Py_ssize_t = len(samples) // (2 * channel_count)
    result = bytearray(2 * output_channel_count * frame_count)
    source: cython.pointer[int16_t] = get_int16_pointer(samples)
    out: cython.pointer[int16_t] = get_int16_pointer(result)
    row: cython.int
    channel: cython.int
    frame: cython.Py_ssize_t
    for row in range(output_channel_count):
        for channel in range(channel_count):
            weights[channel] = round(rows[row][channel] * 2**24)
        for frame in range(frame_count):
            total: int64_t = 1 << 23
            for channel in range(channel_count):
                total += cython.cast(int64_t, weights[channel]) * source[frame * channel_count + channel]
            out[frame * output_channel_count + row] = max(-32768, min(32767, total >> 24))
    return result


def downmix_floats(samples: bytearray, rows: list[list[float]]) -> bytearray:
    """The same as `downmix_channels`, for float32 samples."""
    weights = cython.declare(cython.double[MAX_DOWNMIX_CHANNELS])
    channel_count: cython.int = min(MAX_DOWNMIX_CHANNELS, len(rows[0]))
    output_channel_count: cython.int = len(rows)
    frame_count: cython.Py_ssize_t = len(samples) // (4 * channel_count)
    result = bytearray(4 * output_channel_count * frame_count)
    source = cython.cast(cython.p_float, get_int16_pointer(samples))
    out = cython.cast(cython.p_float, get_int16_pointer(result))
    row: cython.int
    channel: cython.int
    frame: cython.Py_ssize_t
    for row in range(output_channel_count):
        for channel in range(channel_count):
            weights[channel] = rows[row][channel]
        for frame in range(frame_count):
            total: cython.double = 0
            for channel in range(channel_count):
                total += weights[channel] * source[frame * channel_count + channel]
            out[frame * output_channel_count + row] = total
    return result
