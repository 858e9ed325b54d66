"""Reads loop points from the tags that SDL_mixer and RPG Maker use."""

import re
from collections.abc import Mapping

FRAME_COUNT = re.compile(r"[0-9]{1,18}")
TIME = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{0,6}):([0-9]{1,6}(?:\.[0-9]*)?)")


def _parse_position(text: str, rate: int) -> int | None:
    """Converts a frame count, or a time as [hours:]minutes:seconds, to frames. Returns None for any other text."""
    if FRAME_COUNT.fullmatch(text.strip()):
        return int(text)
    if match := TIME.fullmatch(text.strip()):
        hours, minutes, seconds = (float(field or 0) for field in match.groups())
        return round((3600 * hours + 60 * minutes + seconds) * rate)
    return None


def parse_loop_tags(tags: Mapping[str, str], rate: int, frame_count: int) -> tuple[int, int] | None:
    """Returns the loop's start and exclusive end, or None. The keys of `tags` are lower case, without separators."""
    start, length, end = (_parse_position(tags.get(key, ""), rate) for key in ("loopstart", "looplength", "loopend"))
    if start is None:
        return None
    return start, start + length if length else end or frame_count
