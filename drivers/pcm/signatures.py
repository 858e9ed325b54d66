"""Identifies formats of sampled sound by a file's first bytes."""

__lazy_modules__ = [
    "chiplane.drivers.pcm",
    "chiplane.drivers.pcm.compressed.flac_headers",
    "chiplane.drivers.pcm.compressed.mpeg_headers",
]

import io
import re

from chiplane.drivers.pcm import adx_header
from chiplane.drivers.pcm.compressed.flac_headers import MAX_HEADER_BYTES, find_headers
from chiplane.drivers.pcm.compressed.mpeg_headers import FRAME_SYNC, confirm_sync

# Common formats that chiplane has no decoder for.
UNSUPPORTED_SIGNATURES = {
    rb"....ftyp": "MP4 audio (AAC or ALAC)",
    rb"\xff[\xf0\xf1\xf8\xf9]": "AAC",
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11": "Windows Media Audio",
    rb"\x1a\x45\xdf\xa3": "Matroska or WebM",
    rb"MAC \x96\x0f": "Monkey's Audio",
    rb"wvpk": "WavPack",
    rb"OggS.{24}Speex": "Speex",
}
MP3_FRAME_SYNC = rb"\0*\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xeb]"


def identify_unsupported_format(head: bytes) -> str | None:
    return next((name for pattern, name in UNSUPPORTED_SIGNATURES.items() if re.match(pattern, head, re.DOTALL)), None)


def is_wav(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RIFX", b"RF64") and head[8:12] == b"WAVE"


def is_adx(head: bytes) -> bool:
    return adx_header.is_adx(head)


def is_ogg(head: bytes) -> bool:
    return head.startswith(b"OggS")


def is_flac(head: bytes) -> bool:
    return head.startswith(b"fLaC") or (head.startswith(b"\xff") and bool(find_headers(head[:MAX_HEADER_BYTES])))


def is_aiff(head: bytes) -> bool:
    return head.startswith(b"FORM") and head[8:12] in (b"AIFF", b"AIFC")


def is_id3(head: bytes) -> bool:
    return head[:4] in (b"ID3\2", b"ID3\3", b"ID3\4")


def measure_tag(head: bytes) -> int:
    """Returns the size of the ID3v2 or APE tag that starts with `head`, or 0 if none does."""
    if is_id3(head) and len(head) >= 10:
        body_bytes = sum((byte & 127) << 7 * (3 - index) for index, byte in enumerate(head[6:10]))
        return 10 + body_bytes + 10 * (head[5] >> 4 & 1)  # the flag indicates a footer
    if head.startswith(b"APETAGEX") and len(head) >= 32 and head[23] & 0x20:  # the flag distinguishes the header
        return 32 + int.from_bytes(head[12:16], "little")
    return 0


def is_mp3_candidate(head: bytes) -> bool:
    """An ID3 tag may precede any format. Unsupported formats also match, so that the error can name them.

    Any bytes may precede the frames, such as the rest of a frame in a file that was cut.
    """
    if is_id3(head) or re.match(MP3_FRAME_SYNC, head) or identify_unsupported_format(head):
        return True
    return any(confirm_sync(io.BytesIO(head), match.start(), None) == 0 for match in FRAME_SYNC.finditer(head))
