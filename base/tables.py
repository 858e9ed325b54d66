"""Reads CSV as spreadsheets save it: with any of three delimiters, blank rows, and other lines before the header."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain, islice

from chiplane.base.errors import FileError
from chiplane.base.text import detect_encoding


def read_table(data: bytes, find_header: Callable[[Iterator[str]], int]) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the stripped cells of the header, in lower case, and of each later non-empty row.

    Args:
        data: The content of the file.
        find_header: Takes the lines, and returns the index of the header, which determines the delimiter.

    Raises:
        FileError: The CSV is malformed.
    """
    lines = io.TextIOWrapper(io.BytesIO(data), detect_encoding(data), "replace")
    header_index = find_header(iter(lines.readline, ""))
    lines.seek(0)
    header = next(islice(lines, header_index, None), "")
    delimiter = max(",;\t", key=header.count)
    reader = csv.reader(chain([header.lower()], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield header_index + reader.line_num, cells
    except csv.Error as error:
        raise FileError(f"line {header_index + reader.line_num}: {error}") from None
