"""Reads the tags of a sampled file."""

__lazy_modules__ = ["tinytag"]

import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO, Literal

from tinytag import TinyTag, TinyTagException

from chiplane.base.text import decode_fields

# tinytag's key for each key of `Sound.tags`.
TINYTAG_KEYS = {"title": "title", "author": "artist", "date": "year", "tracknumber": "track"}
TINYTAG_KEYS |= {key: key for key in ("album", "copyright", "comment", "genre", "composer")}
# tinytag's key for each text chunk of RIFF INFO and of AIFF. These chunks declare no encoding.
CHUNK_KEYS = {b"INAM": "title", b"IART": "artist", b"IPRD": "album", b"ICOP": "copyright", b"ICMT": "comment"}
CHUNK_KEYS |= {b"ICRD": "year", b"IGNR": "genre", b"IMUS": "composer", b"ITRK": "track", b"IPRT": "track"}
CHUNK_KEYS |= {b"NAME": "title", b"AUTH": "artist", b"(c) ": "copyright", b"ANNO": "comment"}
MAX_CHUNKS, MAX_TEXT_BYTES = 10_000, 1 << 16


def _read_library_tags(file: BinaryIO, format_name: str, id3_encoding: str) -> dict[str, str]:
    file.seek(0)
    try:
        all_tags = TinyTag.get(f"tags.{format_name}", file, duration=False, encoding=id3_encoding).as_dict()
    except TinyTagException:
        return {}  # damaged tags do not prevent playback
    return {re.sub("[ _-]", "", key.lower()): values[0] for key, values in all_tags.items() if isinstance(values, list)}


def _read_id3_bytes(file: BinaryIO, format_name: str, tags: Mapping[str, str]) -> dict[str, bytes]:
    """Returns the bytes of the non-ASCII 8-bit ID3 fields, which taggers fill in any encoding.

    `tags` was read as Latin-1. The 8-bit fields are those whose text depends on that choice.
    """
    if all(map(str.isascii, tags.values())):
        return {}
    ascii_tags = _read_library_tags(file, format_name, "ascii")
    return {key: text.encode("latin-1", "replace") for key, text in tags.items() if ascii_tags.get(key, text) != text}


def _read_text_chunks(file: BinaryIO) -> Iterator[tuple[str, bytes]]:
    """Yields the key and the bytes of each text chunk of a WAV or AIFF, which tinytag decodes only as UTF-8."""
    file.seek(0)
    byte_order: Literal["big", "little"] = "big" if file.read(4) in (b"FORM", b"RIFX") else "little"
    position, data_size = 12, 0
    for _ in range(MAX_CHUNKS):
        file.seek(position)
        if len(head := file.read(24)) < 8:
            return
        chunk_id, size = head[:4], int.from_bytes(head[4:8], byte_order)
        if chunk_id == b"ds64":
            data_size = int.from_bytes(head[16:23], "little")  # without the top byte, which `seek` would reject
        elif chunk_id == b"data" and size == 0xFFFFFFFF:
            size = data_size or size
        elif chunk_id == b"LIST" and head[8:12] == b"INFO":
            size = 4  # continue with its subchunks
        elif chunk_id in CHUNK_KEYS:
            file.seek(position + 8)
            yield CHUNK_KEYS[chunk_id], file.read(min(size, MAX_TEXT_BYTES))
        position += 8 + size
        try:
            file.seek(position)
        except OSError:  # past the file system's largest offset
            return
        position += size % 2 and not file.read(1).isalpha()  # some writers omit the pad byte


def read_tags(file: BinaryIO, format_name: str) -> dict[str, str]:
    """Returns the tags by key, in lower case and without separators."""
    if format_name == "adx":
        return {}
    tags = _read_library_tags(file, format_name, "latin-1")
    if format_name in ("wav", "aiff"):
        fields = {key: data for key, data in _read_text_chunks(file) if "\ufffd" in tags.get(key, "\ufffd")}
    else:
        fields = _read_id3_bytes(file, format_name, tags)
    return tags | decode_fields(fields)


def select_sound_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Converts the result of `read_tags` to `Sound.tags`."""
    return {key: text for key, tinytag_key in TINYTAG_KEYS.items() if (text := tags.get(tinytag_key, "").strip())}
