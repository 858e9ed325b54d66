"""Splits source text into statements of tokens."""

import re
from collections.abc import Iterator

TOKEN_PATTERN = re.compile(
    r"""
    (?P<skip> [^\S\n]+ | ;[^\n]* | /\*.*?(?:\*/|\Z) | \\[^\S\n]*(?:;[^\n]*)?\n )
    | \n | "(?:\\[^\n]|[^"\\\n])*" | '(?:\\[^\n]|[^'\\\n])'
    | [\w.$][\w.#$@]* | :[+-]+(?![\w$]) | :: | \*\* | >>> | << | >> | [<>=!+*-]= | && | \|\| | .
    """,
    re.VERBOSE | re.DOTALL,
)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}


class SourceError(Exception):
    """An error in one statement. The caller that reads the file adds the file name and line number."""


def tokenize_statements(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the tokens of each non-empty statement."""
    tokens: list[str] = []
    line = first_line = 1
    for match in TOKEN_PATTERN.finditer(re.sub("\r\n?", "\n", text) + "\n"):
        token = match[0]
        if token == "\n":
            if tokens:
                yield first_line, tokens
            tokens = []
        elif not match["skip"]:
            first_line = first_line if tokens else line
            tokens.append(token)
        line += token.count("\n")
    if tokens:
        yield first_line, tokens


def split_operands(tokens: list[str]) -> list[list[str]]:
    """Splits `tokens` at commas, allowing a trailing comma."""
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if parts[-1] else parts[:-1]


def is_string(tokens: list[str]) -> bool:
    return len(tokens) == 1 and len(tokens[0]) > 1 and tokens[0][0] == '"'


def unquote(token: str) -> str:
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), token[1:-1])
