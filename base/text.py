"""Decodes the text of files and tags, and formats text for display."""

__lazy_modules__ = ["chardet", "unicodedata"]

import unicodedata
from collections.abc import Mapping
from contextlib import suppress

import chardet

# Shift JIS and Windows-1252. Each further candidate makes the detection of short titles less accurate.
LEGACY_ENCODINGS = ("cp932", "cp1252")
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", *LEGACY_ENCODINGS)


def detect_encoding(data: bytes) -> str:
    """Returns the codec of `data`. UTF-8 text needs no detection, which takes about 0.1 s to load."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return "utf-8-sig"
    result = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS, compat_names=False)
    return result["encoding"] or "utf-8"  # None stands for binary data


def decode_text(data: bytes) -> str:
    """Decodes the content of a text file, without its byte order mark. An invalid byte becomes U+FFFD."""
    return data.decode(detect_encoding(data), "replace")


def decode_fields(fields: Mapping[str, bytes]) -> dict[str, str]:
    """Decodes and strips tags that share one encoding. Each ends at its first NUL byte."""
    values = {name: data.partition(b"\0")[0] for name, data in fields.items()}
    # A full fixed-width field may end inside a character, which is valid only at the end of the input.
    shortest_first = sorted(values.values(), key=len)
    encoding = detect_encoding(b"\n".join(shortest_first))
    return {name: data.decode(encoding, "ignore").strip() for name, data in values.items()}


def escape_control_characters(text: object) -> str:
    """Returns `text` on one line, with control characters and bidirectional overrides as backslash escapes."""
    if (line := str(text)).isprintable():
        return line
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in "\u202a\u202b\u202d\u202e\u2066\u2067\u2068"
        else character
        for character in line
    )


def format_duration(seconds: float) -> str:
    """Returns `m:ss`, or `h:mm:ss` from one hour on. Fractions of a second are truncated."""
    minutes, remaining_seconds = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{remaining_seconds:02}"
        if minutes >= 60
        else f"{minutes}:{remaining_seconds:02}"
    )
