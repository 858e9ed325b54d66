"""Writes tone calls as CSV rows, and reads them back.

The column `frame` is the index of the console's update, from 0. Only that column and the four words determine the
playback; the other columns are informational.
"""

__lazy_modules__ = ["chiplane.drivers.wasm4.console"]

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter

from chiplane.base.deferred_signals import DeferredSignals
from chiplane.base.errors import FileError
from chiplane.base.tables import read_table
from chiplane.drivers.format import Sound, Track
from chiplane.drivers.wasm4.console import Console
from chiplane.drivers.wasm4.constants import CHANNEL_NAMES
from chiplane.drivers.wasm4.profile_chips import measure_tone_edges
from chiplane.drivers.wasm4.tone import get_tone_fields
from chiplane.drivers.wasm4.words import NOTE_MODE, PANS, UPDATES_PER_SECOND

VERSION = 1
CALL_COLUMNS = ("frame", "frequency", "duration", "volume", "flags")
COLUMNS = (
    *CALL_COLUMNS,
    *("channel", "hz", "end_hz", "note_mode", "attack", "decay", "sustain", "release", "peak", "level", "duty", "pan"),
    *("first_sample", "last_sample", "largest_step", "click", "version"),
)
CLICK_THRESHOLD = 0.01  # The largest first or last sample that is not a click, relative to the note's peak.
MAX_UPDATE = 100 * 3600 * UPDATES_PER_SECOND

_NUMBER_PATTERN = re.compile(r"(0x[0-9a-f]{1,8})|([-+]?[0-9]{1,10})(?:[.,]00?)?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _describe_tone(profile: str, rate: int, *words: int) -> tuple[object, ...]:
    tone = get_tone_fields(*words)
    first, last, max_step, peak = measure_tone_edges(profile, rate, *words)
    return (
        *(f"0x{word:08X}" for word in words),  # Hexadecimal text, which spreadsheets do not round.
        CHANNEL_NAMES[tone["channel"]],
        round(tone["hz"], 2),
        round(tone["end_hz"], 2),
        int(bool(words[3] & NOTE_MODE)),
        *itemgetter("attack", "decay", "sustain", "release", "peak", "volume", "duty")(tone),
        PANS[tone["pan"]],
        first,
        last,
        max_step,
        " ".join(edge for edge, sample in (("start", first), ("end", last)) if abs(sample) > CLICK_THRESHOLD * peak),
        VERSION,
    )


def generate_rows(machine: Console, frame_count: int) -> Iterator[Sequence[object]]:
    """Yields the column names, then one row per tone call within `frame_count` frames.

    The sample columns describe the tone played in isolation, under the machine's profile.
    """
    yield COLUMNS
    machine.send(0, "trace", True)
    while machine.frame < min(frame_count, machine.end):
        with DeferredSignals():
            machine.skip(min(frame_count - machine.frame, machine.rate // 4))
        for frame, name, *words in machine.events():
            if name == "tone":
                yield frame * UPDATES_PER_SECOND // machine.rate, *_describe_tone(machine.profile, machine.rate, *words)


def _find_header(lines: Iterator[str]) -> int:
    for index, line in enumerate(lines):
        if set(CALL_COLUMNS) <= set(re.findall(r"\w+", line.lower())):
            return index
    raise FileError(f"no line names the columns {', '.join(CALL_COLUMNS)}; a trace is CSV with such a header")


def _read_rows(data: bytes) -> Iterator[tuple[int, dict[str, str]]]:
    """Yields each non-empty row with its line number."""
    rows = read_table(data, _find_header)
    line_number, columns = next(rows)
    for name in CALL_COLUMNS:
        if columns.count(name) != 1:
            raise FileError(f"line {line_number}: the header needs exactly one column {name}")
    for line_number, cells in rows:
        if any(cells[len(columns) :]):
            raise FileError(f"line {line_number}: more cells than the header has columns")
        yield line_number, dict(zip(columns, cells, strict=False))


def _parse_integer(row: dict[str, str], name: str, line: int) -> int:
    low, high = (0, MAX_UPDATE) if name == "frame" else (-(1 << 31), (1 << 32) - 1)
    cell = row.get(name, "")
    if match := _NUMBER_PATTERN.fullmatch(cell):
        value = int(match[1], 16) if match[1] else int(match[2])
        if low <= value <= high:
            return value & 0xFFFF_FFFF
    raise FileError(
        f"line {line}: {name} is {cell[:40]!r}; write a whole number from {low} to {high}, as 1234 or 0x4D2"
    )


def load_trace(data: bytes) -> Sound:
    """Parses a trace into the words that `TracePlayer` plays. The sound ends after its last tone."""
    calls = []
    for line, row in _read_rows(data):
        if row.get("version") and _parse_integer(row, "version", line) != VERSION:
            raise FileError(f"line {line}: a trace of version {row['version']}; this chiplane reads version {VERSION}")
        calls.append([_parse_integer(row, name, line) for name in CALL_COLUMNS])
    if not calls:
        raise FileError("the trace holds no tone calls")
    calls.sort(key=itemgetter(0))
    last_calls = {flags & 3: (frame, *words, flags) for frame, *words, flags in calls}
    end = 1 + max(
        frame + get_tone_fields(*words)["length_updates"] for frame, *words in last_calls.values()
    )  # One extra update covers the triangle's additional millisecond.
    return Sound(
        "wasm4-trace",
        array("I", chain([end], *calls)).tobytes(),
        tracks=(Track(length=end / UPDATES_PER_SECOND),),
        details={"tone calls": f"{len(calls):,}"},
    )
