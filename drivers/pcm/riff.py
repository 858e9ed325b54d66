"""Locates the samples and the loop points of a WAV file. Chunk sizes are clamped to the size of the file."""

import os
import struct
from typing import BinaryIO, Literal

from chiplane.base.errors import FileError
from chiplane.drivers.pcm.options import FLOAT_DECODED_ENCODINGS, SAMPLE_BYTES_BY_ENCODING
from chiplane.drivers.pcm.recording import CODEC_COMPRESSED, CODEC_LIBSNDFILE, CODEC_XBOX, Recording
from chiplane.dsp.sample_layout import LOOP_ALTERNATING, LOOP_BACKWARD, LOOP_FORWARD

PCM, FLOAT, ALAW, ULAW, XBOX_ADPCM, EXTENSIBLE = 1, 3, 6, 7, 0x69, 0xFFFE
LIBSNDFILE_TAGS = {2: "Microsoft ADPCM", 0x11: "IMA ADPCM", 0x31: "GSM", 0x38: "NMS ADPCM", 0x40: "G.721"}
MPEG_TAGS = 0x50, 0x55
UNSUPPORTED_TAGS = {
    0x20: "Yamaha ADPCM",
    0x22: "TrueSpeech",
    0xFF: "AAC",
    0x270: "ATRAC3",
    0x2000: "AC-3",
}
UNSUPPORTED_TAGS |= {0x161: "Windows Media Audio", 0x162: "Windows Media Audio", 0x165: "XMA", 0x166: "XMA2"}
XBOX_BLOCK_BYTES, XBOX_BLOCK_FRAMES = 36, 64  # per channel
MAX_CHUNKS, CHUNK_PREFIX_BYTES = 10_000, 256

type ByteOrder = Literal["little", "big"]


def _is_chunk_id(chunk_id: bytes) -> bool:
    return len(chunk_id) == 4 and chunk_id.replace(b" ", b"").replace(b"_", b"").isalnum()


def _scan_chunks(file: BinaryIO, start: int, byte_order: ByteOrder) -> tuple[dict[bytes, bytes], int, int]:
    """Returns the first bytes of each chunk by ID, and the offset and size of the samples."""
    chunks: dict[bytes, bytes] = {}
    position, end, data_range = start + 12, file.seek(0, os.SEEK_END), None
    for _ in range(MAX_CHUNKS):
        if position + 8 > end:
            break
        file.seek(position)
        head = file.read(8 + CHUNK_PREFIX_BYTES)
        chunk_id, size, remaining_bytes = head[:4], int.from_bytes(head[4:8], byte_order), end - position - 8
        if chunk_id == b"data" and data_range is None:
            if size == 0xFFFFFFFF:
                size = int.from_bytes(chunks.get(b"ds64", b"")[8:16], "little")
            # A recorder that was interrupted leaves 0 here.
            if not size and not (
                _is_chunk_id(head[8:12]) and int.from_bytes(head[12:16], byte_order) <= remaining_bytes
            ):
                size = remaining_bytes
            data_range = position + 8, min(size, remaining_bytes)
        chunks.setdefault(chunk_id, head[8 : 8 + size])
        position += 8 + size
        if size % 2 and position < end:  # some writers leave the pad byte out
            file.seek(position)
            following = file.read(5)
            position += (
                not _is_chunk_id(following[:4]) or following[0] == ord(" ") or following[1:] in (b"data", b"fmt ")
            )
    if data_range is None or len(chunks.get(b"fmt ", b"")) < 16:
        raise FileError(f"this WAV is damaged or truncated: it has no {'fmt' if data_range else 'data'} chunk")
    return chunks, *data_range


def _parse_loop(chunks: dict[bytes, bytes], order_prefix: str) -> tuple[tuple[int, int] | None, int]:
    """Returns the first loop's start and exclusive end, or None, and its type."""
    sampler, wave_sample = chunks.get(b"smpl", b""), chunks.get(b"wsmp", b"")
    if len(sampler) >= 52 and any(sampler[28:32]):
        loop_type, first, last = struct.unpack_from(order_prefix + "3I", sampler, 40)
        return (first, last + 1), loop_type if loop_type in (LOOP_ALTERNATING, LOOP_BACKWARD) else LOOP_FORWARD
    if len(wave_sample) >= 36 and any(wave_sample[16:20]):
        first, length = struct.unpack_from(order_prefix + "2I", wave_sample, 28)
        return (first, first + length), LOOP_FORWARD
    return None, LOOP_FORWARD


def apply_fact_chunk(recording: Recording, fact_frames: int) -> Recording:
    """Removes the padding of the last block, given the frame count in the fact chunk, which is 0 if there is none."""
    # libsndfile writes the frame count of stereo IMA ADPCM divided by the channel count.
    is_valid = 0 < fact_frames < recording.frames and fact_frames != recording.frames // recording.channels
    return recording._replace(frames=fact_frames) if is_valid else recording


def probe_wav(file: BinaryIO, start: int, recording: Recording) -> tuple[Recording, str]:
    """Returns the recording and the codec's name.

    With CODEC_LIBSNDFILE or CODEC_COMPRESSED, the caller measures the length. With the former, `frames` is the count in
    the fact chunk.
    """
    file.seek(start)
    byte_order: ByteOrder = "big" if file.read(4) == b"RIFX" else "little"
    order_prefix, order_suffix = (">", "be") if byte_order == "big" else ("<", "le")
    chunks, offset, size = _scan_chunks(file, start, byte_order)
    tag, channels, rate, _, block_align, bits = struct.unpack_from(order_prefix + "2H2I2H", chunks[b"fmt "])
    channel_mask, fact_frames = 0, int.from_bytes(chunks.get(b"fact", b"")[:4], byte_order)
    if tag == EXTENSIBLE:
        channel_mask, tag = struct.unpack_from(order_prefix + "2I", chunks[b"fmt "].ljust(28, b"\0"), 20)
        tag = tag & 0xFFFF or tag >> 16  # in RIFX, sox swaps only the first two bytes of the GUID
    if not channels:
        raise FileError("the header specifies 0 channels")
    loop, loop_type = _parse_loop(chunks, order_prefix)
    recording = recording._replace(
        channels=channels, rate=rate, channel_mask=channel_mask, loop=loop, loop_type=loop_type
    )
    if tag in LIBSNDFILE_TAGS:
        return recording._replace(
            codec=CODEC_LIBSNDFILE, offset=start, size_bytes=recording.size_bytes - start, frames=fact_frames
        ), LIBSNDFILE_TAGS[tag]
    if tag in MPEG_TAGS:
        return recording._replace(codec=CODEC_COMPRESSED, offset=offset, size_bytes=size), "MPEG"
    if tag == XBOX_ADPCM:
        block_count, partial_block_bytes = divmod(size, XBOX_BLOCK_BYTES * channels)
        frames = XBOX_BLOCK_FRAMES * block_count + max(0, 2 * (partial_block_bytes - 4 * channels) // channels)
        frames = min(frames, fact_frames or frames)
        return recording._replace(codec=CODEC_XBOX, offset=offset, size_bytes=size, frames=frames), "Xbox ADPCM"
    sample_bytes = 4 if (bits, block_align) == (24, 4 * channels) else -(-bits // 8)
    encodings = {
        PCM: f"s{8 * sample_bytes}{order_suffix}" if sample_bytes != 1 else "u8",
        FLOAT: f"f{bits}{order_suffix}",
        ALAW: "alaw",
        ULAW: "ulaw",
    }
    if encodings.get(tag) not in SAMPLE_BYTES_BY_ENCODING:
        name = f"{bits}-bit samples" if tag in encodings else UNSUPPORTED_TAGS.get(tag, "an unknown codec")
        raise FileError(f"this WAV contains {name} (format tag 0x{tag:04X}), which chiplane cannot decode")
    frames = size // (SAMPLE_BYTES_BY_ENCODING[encodings[tag]] * channels)
    recording = recording._replace(codec=encodings[tag], offset=offset, size_bytes=size, frames=frames)
    return recording._replace(is_float=recording.codec in FLOAT_DECODED_ENCODINGS), recording.codec
