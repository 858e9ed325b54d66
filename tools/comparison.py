"""Finds where two sound files, or two CSV traces, differ and by how much."""

__lazy_modules__ = ["chiplane.drivers.pcm.decoder_factory", "chiplane.drivers.pcm.probe", "numpy"]

import math
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import count, islice, zip_longest
from pathlib import Path
from unicodedata import normalize

import numpy as np

from chiplane.base.errors import FileError
from chiplane.base.tables import read_table
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.options import MAX_CHANNELS
from chiplane.drivers.pcm.probe import probe_sound
from chiplane.drivers.pcm.recording import Recording

BLOCK_FRAMES = 1 << 16
MAX_HEADER_LINES = 50
NUMBER_SPELLINGS = str.maketrans(",\N{MINUS SIGN}", ".-")


def _probe_file(path: Path) -> Recording:
    try:
        recording = Recording.unpack(probe_sound("wav", path).data)
    except FileError as error:
        advice = "; `chiplane render` makes a WAV, FLAC, Ogg or MP3 file" if path.is_file() else ""
        raise FileError(f"{path}: {error}{advice}") from None
    return recording._replace(loop=None, max_channels=MAX_CHANNELS)


def _read_blocks(path: Path, recording: Recording) -> Generator[np.ndarray]:
    """Yields the frames in 16-bit sample units, and then empty blocks without end."""
    sample_type, scale = (np.float32, 32768) if recording.is_float else (np.int16, 1)
    try:
        with closing(open_decoder(recording)) as decoder:
            for first_frame in count(0, BLOCK_FRAMES):
                data = decoder.read(first_frame, max(0, min(BLOCK_FRAMES, decoder.length - first_frame)))
                yield scale * np.frombuffer(data, sample_type).astype(np.float64).reshape(-1, recording.channels)
    except FileError as error:
        raise FileError(f"{path}: {error}") from None


def compare_sounds(path_a: Path, path_b: Path, tolerance: float) -> list[str]:
    """Returns one line for each finding, or no line if the files match. `tolerance` is in 16-bit sample units."""
    with ExitStack() as stack:
        recordings = _probe_file(path_a), _probe_file(path_b)
        readers = [
            stack.enter_context(closing(reader))
            for reader in map(_read_blocks, (path_a, path_b), recordings, strict=True)
        ]
        layout_a, layout_b = (f"{recording.channels} channels at {recording.rate} Hz" for recording in recordings)
        if layout_a != layout_b:
            return [f"{path_a} has {layout_a}, and {path_b} has {layout_b}"]
        lines: list[str] = []
        length_a = length_b = differing_count = max_error_frame = 0
        max_error = signal_energy = error_energy = 0.0

        def format_frame(frame: int) -> str:
            return f"frame {frame:,} ({frame / recordings[0].rate:.6f} s)"

        for block_a, block_b in zip(*readers, strict=True):
            if not len(block_a) and not len(block_b):
                break
            start_frame, common_frames = length_a, min(len(block_a), len(block_b))
            length_a, length_b = length_a + len(block_a), length_b + len(block_b)
            errors = np.nan_to_num(np.abs(block_a[:common_frames] - block_b[:common_frames]), nan=math.inf)
            differing_frames = np.flatnonzero((errors > tolerance).any(axis=1))
            if differing_frames.size and not differing_count:
                frame = int(differing_frames[0])
                channel = errors[frame].argmax()
                values = f"{block_a[frame, channel]:g} against {block_b[frame, channel]:g}"
                lines.append(f"first at {format_frame(start_frame + frame)}, channel {channel + 1}: {values}")
            if common_frames and errors.max() > max_error:
                max_error, max_error_frame = errors.max(), start_frame + errors.max(axis=1).argmax()
            differing_count += differing_frames.size
            signal_energy += (block_a**2).sum()
            error_energy += (errors**2).sum()
    if differing_count:
        energy_ratio = signal_energy / error_energy
        lines.append(
            f"{differing_count:,} of {min(length_a, length_b):,} frames differ; "
            f"most, by {max_error:g}, at {format_frame(max_error_frame)}"
            + (f"; signal to error {10 * math.log10(energy_ratio):.1f} dB" if energy_ratio > 0 else "")
        )
    if length_a != length_b:
        lines.append(f"{path_a} has {length_a:,} frames, and {path_b} has {length_b:,}")
    return lines


def _find_header(lines: Iterator[str]) -> int:
    """Returns the index of the line, among the first ones, with the most cells that start with a letter."""
    counts = [len(re.findall(r'(?:^|[,;\t])[ "]*[A-Za-z]', line)) for line in islice(lines, MAX_HEADER_LINES)]
    return counts.index(max(counts)) if counts else 0


def _read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the cells of the header, and of each non-empty row."""
    try:
        yield from read_table(path.read_bytes(), _find_header)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    except FileError as error:
        raise FileError(f"{path}: {error}") from None


def _read_columns(rows: Iterator[tuple[int, list[str]]]) -> list[str]:
    return [name.replace(" ", "_") for name in next(rows, (0, []))[1]]


def _get_cell_difference(cell_a: str, cell_b: str) -> float:
    """Returns the absolute difference of two numbers. Other cells differ by 0 or infinity, ignoring letter case."""
    if cell_a == cell_b:
        return 0.0
    cell_a, cell_b = (normalize("NFKC", cell).casefold().translate(NUMBER_SPELLINGS) for cell in (cell_a, cell_b))
    if cell_a == cell_b:
        return 0.0
    try:
        difference = abs(float(cell_a) - float(cell_b))
    except ValueError:
        return math.inf
    return math.inf if math.isnan(difference) else difference


def compare_traces(path_a: Path, path_b: Path, tolerance: float) -> list[str]:
    """Returns one line for each finding, or no line if the traces match. Numbers may differ by `tolerance`."""
    rows_a, rows_b = _read_rows(path_a), _read_rows(path_b)
    columns_a, columns_b = _read_columns(rows_a), _read_columns(rows_b)
    lines = [
        f"only {path} has the column {name}"
        for path, columns, other_columns in ((path_a, columns_a, columns_b), (path_b, columns_b, columns_a))
        for name in columns
        if name and name not in other_columns
    ]
    # The indexes of each common column in both files.
    indexes = {name: (index, columns_b.index(name)) for index, name in enumerate(columns_a) if name in columns_b}
    indexes["an extra cell"] = len(columns_a), len(columns_b)
    length_a = length_b = differing_count = 0
    for row_a, row_b in zip_longest(rows_a, rows_b):
        length_a, length_b = length_a + bool(row_a), length_b + bool(row_b)
        if not row_a or not row_b:
            continue
        (line_number, cells_a), (_, cells_b) = row_a, row_b
        pairs = ((name, "".join(cells_a[a : a + 1]), "".join(cells_b[b : b + 1])) for name, (a, b) in indexes.items())
        differences = [
            f"{name} is {cell_a or 'empty'} against {cell_b or 'empty'}"
            for name, cell_a, cell_b in pairs
            if _get_cell_difference(cell_a, cell_b) > tolerance
        ]
        if differences and not differing_count:
            lines.append(f"first at line {line_number:,} ({columns_a[0]} {cells_a[0]}): {', '.join(differences)}")
        differing_count += bool(differences)
    if differing_count:
        lines.append(f"{differing_count:,} of {min(length_a, length_b):,} rows differ")
    if length_a != length_b:
        lines.append(f"{path_a} has {length_a:,} rows, and {path_b} has {length_b:,}")
    return lines
