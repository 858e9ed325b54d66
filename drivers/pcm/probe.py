"""Reads the format, layout, loop points and tags of a sampled file without decoding it whole."""

__lazy_modules__ = ["chiplane.drivers.pcm.compressed.probe", "chiplane.drivers.pcm.library_decoder"]

import os
from pathlib import Path
from typing import BinaryIO

from chiplane.base.errors import FileError
from chiplane.drivers.format import Sound, Track
from chiplane.drivers.pcm import adx_header, riff, signatures
from chiplane.drivers.pcm.compressed.probe import index_recording
from chiplane.drivers.pcm.library_decoder import measure_recording
from chiplane.drivers.pcm.loop_tags import parse_loop_tags
from chiplane.drivers.pcm.options import MAX_CHANNELS, MAX_SAMPLE_RATE
from chiplane.drivers.pcm.recording import CODEC_ADX, CODEC_COMPRESSED, CODEC_LIBSNDFILE, Recording, compute_fingerprint
from chiplane.drivers.pcm.tags import read_tags, select_sound_tags

HEAD_BYTES = adx_header.MAX_HEADER_BYTES
MAX_ID3_TAGS = 16
BUFFER_BYTES = 1 << 16
RECOGNISERS = {
    "wav": signatures.is_wav,
    "adx": signatures.is_adx,
    "ogg": signatures.is_ogg,
    "flac": signatures.is_flac,
    "aiff": signatures.is_aiff,
}


def probe_sound(format_name: str, source: bytes | Path) -> Sound:
    """Probes a file or its bytes. The content determines the format, unless `format_name` is "raw"."""
    file_recording = Recording(os.fsencode(source), b"") if isinstance(source, Path) else Recording(b"", source)
    with file_recording.open(BUFFER_BYTES) as file:
        file_recording = file_recording._replace(
            fingerprint=compute_fingerprint(file), size_bytes=file.seek(0, os.SEEK_END)
        )
        if format_name == "raw":
            return Sound(format_name, file_recording.pack())
        format_name, recording, codec = _identify_format(file, file_recording)
        tags = read_tags(file, format_name)
    if not (1 <= recording.rate <= MAX_SAMPLE_RATE and recording.channels <= MAX_CHANNELS):
        raise FileError(f"the header specifies {recording.channels:,} channels at {recording.rate:,} Hz")
    if not recording.frames:
        raise FileError("the file contains no samples")
    recording = recording._replace(loop=recording.loop or parse_loop_tags(tags, recording.rate, recording.frames))
    recording = recording.trim_frames(0, recording.frames)
    details = {"codec": codec, "channels": str(recording.channels), "rate": f"{recording.rate} Hz"}
    if recording.loop:
        details["loop"] = "from frame {:,} to {:,}".format(*recording.loop)
    sound_tags = select_sound_tags(tags)
    return Sound(
        format_name, recording.pack(), sound_tags, (Track(length=recording.frames / recording.rate),), details=details
    )


def _identify_format(file: BinaryIO, file_recording: Recording) -> tuple[str, Recording, str]:
    """Skips any ID3 tags, and returns the format's name, the recording and the codec's name."""
    start = 0
    for _ in range(MAX_ID3_TAGS):
        file.seek(start)
        head = file.read(HEAD_BYTES)
        if not (tag_bytes := signatures.measure_tag(head)):
            break
        start += tag_bytes
    format_name = next((format_name for format_name, recognise in RECOGNISERS.items() if recognise(head)), "mp3")
    if format_name != "flac" and (unsupported_name := signatures.identify_unsupported_format(head)):
        raise FileError(f"the file is {unsupported_name}, which chiplane cannot decode")
    recording = file_recording._replace(offset=start, size_bytes=max(0, file_recording.size_bytes - start))
    if format_name == "adx":
        return format_name, _probe_adx(file, head, recording), "CRI ADX"
    if format_name == "aiff":
        return format_name, *measure_recording(recording._replace(codec=CODEC_LIBSNDFILE))
    if format_name != "wav":
        return format_name, *index_recording(file, format_name, recording)
    recording, codec = riff.probe_wav(file, start, file_recording)
    if recording.codec == CODEC_COMPRESSED:
        return format_name, *index_recording(file, "mp3", recording)
    if recording.codec == CODEC_LIBSNDFILE:
        recording = riff.apply_fact_chunk(measure_recording(recording)[0], recording.frames)
    return format_name, recording, codec


def _probe_adx(file: BinaryIO, head: bytes, recording: Recording) -> Recording:
    header = adx_header.parse_header(head, adx_header.UNKNOWN_FILE_SIZE)  # a truncated file plays up to its end
    block_bytes = header.channels * adx_header.FRAME_BYTES
    block_count = (recording.size_bytes - header.start) // block_bytes
    file.seek(recording.offset + header.start + max(0, block_count - 1) * block_bytes)
    block_count -= file.read(2) == adx_header.END_MARKER
    frames = max(0, min(block_count * adx_header.FRAME_SAMPLES, header.samples))
    return recording._replace(
        codec=CODEC_ADX, channels=header.channels, rate=header.rate, frames=frames, loop=header.loop
    )
