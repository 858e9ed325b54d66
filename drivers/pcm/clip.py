"""Prepares a probed file for playback: a short one is decoded to a clip, and a long one becomes a stream."""

__lazy_modules__ = ["chiplane.drivers.pcm.cue"]

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from chiplane.base.errors import ArgumentError, FileError
from chiplane.drivers.format import Sound
from chiplane.drivers.pcm import probe
from chiplane.drivers.pcm.cue import get_track_recording
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.options import FLOAT_DECODED_ENCODINGS, SAMPLE_BYTES_BY_ENCODING
from chiplane.drivers.pcm.recording import Recording
from chiplane.drivers.sources import ClipSource, StreamSource

DEFAULT_STREAM_ABOVE_SECONDS = 10.0
MAX_CLIP_BYTES = 256 << 20
CHUNK_FRAMES = 1 << 16


def get_recording(sound: Sound, track: int, options: Mapping[str, Any]) -> Recording:
    """Returns the recording of a probed sound's track, with the validated format options applied."""
    recording = get_track_recording(sound, track) if sound.format == "cue" else Recording.unpack(sound.data)
    if sound.format == "raw":
        if "sample_rate" not in options:
            raise ArgumentError("raw samples require sample_rate=; channels= and encoding= are optional")
        encoding, channels = options.get("encoding", "s16le"), options.get("channels", 1)
        frames = recording.size_bytes // (SAMPLE_BYTES_BY_ENCODING[encoding] * channels)
        if not frames:
            raise FileError("the file contains no samples")
        recording = recording._replace(
            codec=encoding,
            channels=channels,
            rate=options["sample_rate"],
            frames=frames,
            is_float=encoding in FLOAT_DECODED_ENCODINGS,
        )
    first_frame, truncated_frames = (round(options.get(name, 0) * recording.rate) for name in ("offset", "truncate"))
    if first_frame + truncated_frames >= recording.frames:
        raise ArgumentError(f"offset and truncate remove all {recording.frames / recording.rate:g} s of the sound")
    recording = recording.trim_frames(first_frame, recording.frames - truncated_frames)
    return recording._replace(remove_voice=options.get("remove_voice", False))


def prepare_sound(sound: Sound, track: int, options: Mapping[str, Any]) -> Sound:
    """Returns the sound with a ClipSource and decoded samples, or with a StreamSource and a packed Recording."""
    return _prepare_recording(sound, track, get_recording(sound, track, options), options)


def _prepare_recording(sound: Sound, track: int, recording: Recording, options: Mapping[str, Any]) -> Sound:
    frames, layout = recording.frames, recording.layout
    duration_seconds = frames / recording.rate
    tracks = tuple(
        replace(entry, length=duration_seconds) if number == track else entry
        for number, entry in enumerate(sound.tracks, 1)
    )
    if (
        duration_seconds > options.get("stream_above", DEFAULT_STREAM_ABOVE_SECONDS)
        or layout.frame_bytes * frames > MAX_CLIP_BYTES
    ):
        return replace(sound, data=recording.pack(), tracks=tracks, source=StreamSource(layout))
    with closing(open_decoder(recording)) as decoder:
        data = b"".join(
            decoder.read(first_frame, min(CHUNK_FRAMES, frames - first_frame))
            for first_frame in range(0, frames, CHUNK_FRAMES)
        )
    return replace(sound, data=data, tracks=tracks, source=ClipSource(layout))


def load_clip(data: bytes) -> Sound:
    """Decodes a whole file in any sampled format to 16-bit samples, ignoring its loop. Raises FileError."""
    sound = probe.probe_sound("wav", data)
    recording = Recording.unpack(sound.data)._replace(loop=None, is_float=False)
    return _prepare_recording(sound, 1, recording, {"stream_above": float("inf")})
