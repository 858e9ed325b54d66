"""Builds ID3v2.4 tags. libsndfile's own declare their UTF-8 text as Latin-1."""

from collections.abc import Mapping

FRAME_IDS = {
    "title": b"TIT2",
    "artist": b"TPE1",
    "album": b"TALB",
    "copyright": b"TCOP",
    "date": b"TDRC",
    "comment": b"COMM",
    "tracknumber": b"TRCK",
    "genre": b"TCON",
}
UTF8_MARKER = b"\x03"
COMMENT_PREFIX = b"XXX\0"  # an unknown language, and an empty description


def _encode_size(data: bytes) -> bytes:
    """Returns the size of `data` as a synchsafe integer, which has 7 bits in each byte."""
    return bytes(len(data) >> shift & 0x7F for shift in (21, 14, 7, 0))


def build_id3_tag(tags: Mapping[str, str]) -> bytes:
    """Returns the bytes that precede an MP3's first frame. The keys of `tags` are those of FRAME_IDS."""
    frames = b""
    for key, text in tags.items():
        content = UTF8_MARKER + (COMMENT_PREFIX if key == "comment" else b"") + text.encode(errors="replace")
        frames += FRAME_IDS[key] + _encode_size(content) + bytes(2) + content
    return b"ID3\x04\0\0" + _encode_size(frames) + frames if frames else b""
