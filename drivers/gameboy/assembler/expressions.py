"""Evaluates expressions as rgbasm(5) defines them: 32-bit integers, with & | ^ binding tighter than + and -."""

import operator
import re
from collections.abc import Callable

from chiplane.drivers.gameboy.assembler.tokens import SourceError, unquote

MAX_DEPTH = 64
NAME_PATTERN = re.compile(r"[A-Za-z_.][\w.#$@]*|@|:[+-]+", re.ASCII)
RADIX_PREFIXES = {"$": 16, "0x": 16, "%": 2, "0b": 2, "&": 8, "0o": 8, "": 10}


def _shift_left(value: int, bit_count: int) -> int:
    return value << min(bit_count, 32) if bit_count >= 0 else value >> -bit_count


def _raise_to_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise SourceError("a negative exponent")
    return pow(base, exponent, 1 << 32)


PRECEDENCE_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"&": operator.and_, "|": operator.or_, "^": operator.xor},
    {"<<": _shift_left, ">>": lambda a, b: _shift_left(a, -b), ">>>": lambda a, b: _shift_left(a & 0xFFFFFFFF, -b)},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
    {},  # the unary operators
    {"**": _raise_to_power},
]
BINARY_OPERATORS = {
    symbol: (level, function)
    for level, operators in enumerate(PRECEDENCE_LEVELS)
    for symbol, function in operators.items()
}
UNARY_OPERATORS: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.inv,
    "!": operator.not_,
}
FUNCTIONS: dict[str, Callable[[int], int]] = {"high": lambda a: a >> 8 & 0xFF, "low": lambda a: a & 0xFF}


def _wrap_to_int32(value: int) -> int:
    return (value + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def _parse_number(token: str) -> int:
    prefix = next(prefix for prefix in RADIX_PREFIXES if token.lower().startswith(prefix))
    try:
        value = int(token[len(prefix) :].replace("_", ""), RADIX_PREFIXES[prefix])
    except ValueError:
        raise SourceError(f"expected a number or a name, not {token!r}") from None
    if value >> 32:
        raise SourceError(f"{token} does not fit in 32 bits")
    return _wrap_to_int32(value)


def evaluate_expression(tokens: list[str], lookup: Callable[[str], int | None]) -> int | None:
    """Returns the value of `tokens`, or None if `lookup` returns None for a name that is not defined yet."""
    remaining = tokens[::-1]

    def take_token(expected: str = "") -> str:
        if not remaining or (expected and remaining[-1] != expected):
            raise SourceError(f"expected {expected or 'a value'}" + (f" before {remaining[-1]!r}" if remaining else ""))
        return remaining.pop()

    def parse_term(depth: int) -> int | None:
        token = take_token()
        if depth > MAX_DEPTH:
            raise SourceError(f"an expression nests more than {MAX_DEPTH} deep")
        if token in UNARY_OPERATORS:
            value = parse_binary(len(PRECEDENCE_LEVELS) - 1, depth + 1)
            return None if value is None else _wrap_to_int32(UNARY_OPERATORS[token](value))
        if token == "(" or remaining[-1:] == ["("]:
            if token != "(" and token.lower() not in FUNCTIONS:
                raise SourceError(f"there is no function {token!r}; HIGH and LOW are the only ones")
            if token != "(":
                take_token("(")
            value = parse_binary(0, depth + 1)
            take_token(")")
            return value if value is None or token == "(" else FUNCTIONS[token.lower()](value)
        if token[0] in "\"'":
            if len(unquote(token)) != 1:
                raise SourceError("a string is not closed" if len(token) == 1 else f"{token!r} is not one character")
            return ord(unquote(token))
        if NAME_PATTERN.fullmatch(token):
            return lookup(token)
        return _parse_number(token + take_token() if token in ("%", "&") else token)

    def parse_binary(min_level: int, depth: int) -> int | None:
        value = parse_term(depth)
        while remaining and remaining[-1] in BINARY_OPERATORS and BINARY_OPERATORS[remaining[-1]][0] >= min_level:
            symbol = take_token()
            level, function = BINARY_OPERATORS[symbol]
            right = parse_binary(level + (symbol != "**"), depth + 1)
            if right == 0 and symbol in ("/", "%"):
                raise SourceError("division by zero")
            value = None if value is None or right is None else _wrap_to_int32(function(value, right))
        return value

    result = parse_binary(0, 0)
    if remaining:
        raise SourceError(f"unexpected {remaining[-1]!r}")
    return result
