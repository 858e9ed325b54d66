"""Indexes an Ogg, FLAC or MP3 file."""

from typing import BinaryIO

from chiplane.base.errors import FileError
from chiplane.drivers.pcm.compressed.flac import index_flac
from chiplane.drivers.pcm.compressed.index import pack_links
from chiplane.drivers.pcm.compressed.mpeg import index_mpeg
from chiplane.drivers.pcm.compressed.ogg import index_ogg
from chiplane.drivers.pcm.recording import CODEC_COMPRESSED, Recording

MAX_RATE_RATIO = 32  # between the first link and any other


def index_recording(file: BinaryIO, format_name: str, recording: Recording) -> tuple[Recording, str]:
    """Returns `recording` with its index, layout and length, and the codec's name. Raises FileError."""
    if format_name == "mp3":
        all_links = index_mpeg(file, recording.offset, recording.offset + recording.size_bytes)
    else:
        all_links = (index_ogg if format_name == "ogg" else index_flac)(file, recording.offset)
    links = [link for link in all_links if link.segments]
    if not links:
        raise FileError(f"the file contains no samples: it has no complete {format_name.upper()} audio packet")
    for link in links:
        if not (link.channels and links[0].rate / MAX_RATE_RATIO <= link.rate <= links[0].rate * MAX_RATE_RATIO):
            raise FileError(f"a {link.codec} header specifies {link.channels} channels at {link.rate:,} Hz")
    recording = recording._replace(
        codec=CODEC_COMPRESSED,
        channels=max(link.channels for link in links),
        rate=links[0].rate,
        frames=sum(link.count_frames(links[0].rate) for link in links),
        is_float=any(link.sample_bytes == 4 for link in links),
        index_data=pack_links(links),
    )
    return recording, ", ".join(dict.fromkeys(link.codec for link in links))
