"""Rewrites a valid cartridge so that all of its mutable state is in its memory and its exported globals.

Source: the WebAssembly 2.0 binary format, with tail calls. sandbox.py disables the later features.
"""

from chiplane.base.errors import FileError, LimitError

GLOBAL_PREFIX = "chiplane:global:"
START_EXPORT = "chiplane:start"
# Fuel does not limit compilation, and a few bytes can declare thousands of values that each cost time and memory.
MAX_RESULTS = 16
MAX_COMPILATION_COST = 1 << 24  # Over all functions: the variables times the basic blocks.

_TYPES, _MEMORIES, _GLOBALS, _EXPORTS, _START, _CODE = 1, 5, 6, 7, 8, 10
_SECTION_ORDER = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 10, 11)
_FUNCTION, _GLOBAL = 0, 3
_NUMBER_TYPES = range(0x7B, 0x80)
_NOP, _END, _BR_TABLE, _TYPED_SELECT, _MISC, _VECTOR = 0x01, 0x0B, 0x0E, 0x1C, 0xFC, 0xFD
_BRANCHES = {(0, 2), (0, 3), (0, 4), (0, 0x0D)}  # block, loop, if and br_if
_DROPS = {(_MISC, 9), (_MISC, 13)}
_TABLE_WRITES = {(0, 0x26), (_MISC, 12), (_MISC, 14), (_MISC, 15), (_MISC, 17)}

# The operands of each (prefix, opcode): the number of LEB128 integers, then the number of raw bytes.
_OPERANDS = {
    (prefix, opcode): operands
    for prefix, opcodes, operands in [
        (0, [2, 3, 4, 0x0C, 0x0D, 0x10, 0x12, *range(0x20, 0x27), *range(0x3F, 0x43), 0xD0, 0xD2], (1, 0)),
        (0, [0x11, 0x13, *range(0x28, 0x3F)], (2, 0)),
        (0, [0x43], (0, 4)),
        (0, [0x44], (0, 8)),
        (_MISC, [9, 11, 13, 15, 16, 17], (1, 0)),
        (_MISC, [8, 10, 12, 14], (2, 0)),
        (_VECTOR, [*range(12), 92, 93], (2, 0)),
        (_VECTOR, [12, 13], (0, 16)),
        (_VECTOR, range(21, 35), (0, 1)),
        (_VECTOR, range(84, 92), (2, 1)),
    ]
    for opcode in opcodes
}


class _BinaryReader:
    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, 0

    def read_bytes(self, count: int) -> bytes:
        self.offset += count
        return self.data[self.offset - count : self.offset]

    def read_leb128(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.offset]
            self.offset += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
            shift += 7

    def read_instruction(self) -> tuple[int, int]:
        """Consumes one instruction, and returns its prefix (or 0) and its opcode."""
        (first,) = self.read_bytes(1)
        code = (first, self.read_leb128()) if first in (_MISC, _VECTOR) else (0, first)
        integer_count, byte_count = _OPERANDS.get(code, (0, 0))
        if first in (_BR_TABLE, _TYPED_SELECT):
            integer_count = self.read_leb128() + (first == _BR_TABLE)
        for _ in range(integer_count):
            self.read_leb128()
        self.offset += byte_count
        return code


def _encode_leb128(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encode_leb128(value >> 7)


def _prefix_length(data: bytes) -> bytes:
    return _encode_leb128(len(data)) + data


def _get_max_parameter_count(section: bytes) -> int:
    """Reads the type section. Raises LimitError for a type with too many results."""
    reader, max_count = _BinaryReader(section), 0
    for _ in range(reader.read_leb128()):
        reader.read_bytes(1)  # The marker of a function type.
        parameters, results = (reader.read_bytes(reader.read_leb128()) for _ in range(2))
        if len(results) > MAX_RESULTS:
            raise LimitError(f"the cart has a function type with {len(results)} results; the limit is {MAX_RESULTS}")
        max_count = max(max_count, len(parameters))
    return max_count


def _find_mutable_globals(section: bytes) -> list[int]:
    reader, indexes = _BinaryReader(section), []
    for index in range(reader.read_leb128()):
        kind, is_mutable = reader.read_bytes(2)
        if is_mutable and kind not in _NUMBER_TYPES:
            raise FileError("the cart stores a reference in a mutable global, which a snapshot cannot hold")
        if is_mutable:
            indexes.append(index)
        while reader.read_instruction() != (0, _END):
            pass
    return indexes


def _rewrite_code(section: bytes, max_parameter_count: int) -> bytes:
    """Checks the functions, and replaces segment drops with no-ops.

    A drop is hidden state whose only effect is that a later use traps. Any function or block may have
    `max_parameter_count` parameters, which count as variables.
    """
    reader, code, compilation_cost = _BinaryReader(section), bytearray(section), 0
    for _ in range(reader.read_leb128()):
        end = reader.read_leb128() + reader.offset
        declarations = [reader.read_leb128() for _ in range(2 * reader.read_leb128())]  # Pairs of a count and a type.
        block_count = 1
        while (offset := reader.offset) < end:
            instruction = reader.read_instruction()
            block_count += instruction in _BRANCHES
            if instruction in _TABLE_WRITES:
                raise FileError("the cart changes its function table as it runs, which a snapshot cannot hold")
            if instruction in _DROPS:
                code[offset : reader.offset] = [_NOP] * (reader.offset - offset)
        compilation_cost += (sum(declarations[::2]) + max_parameter_count) * block_count
    if compilation_cost > MAX_COMPILATION_COST:
        raise LimitError(
            f"the cart is too complex to compile: its variables times its blocks are {compilation_cost:,}, "
            f"and the limit is {MAX_COMPILATION_COST:,}"
        )
    return bytes(code)


def expose_state(cart: bytes) -> bytes:
    """Exports each mutable global, and turns the start function into an export. `cart` must import no global."""
    reader, sections = _BinaryReader(cart), {}
    header = reader.read_bytes(8)
    while reader.offset < len(cart):
        kind = reader.read_leb128()
        sections[kind] = reader.read_bytes(reader.read_leb128())
    if _BinaryReader(sections.get(_MEMORIES, b"\0")).read_leb128():
        raise FileError("the cart has a memory of its own; it must import env.memory (link with --import-memory)")

    added = [
        (f"{GLOBAL_PREFIX}{index}", _GLOBAL, index) for index in _find_mutable_globals(sections.get(_GLOBALS, b"\0"))
    ]
    if _START in sections:
        added.append((START_EXPORT, _FUNCTION, _BinaryReader(sections.pop(_START)).read_leb128()))
    exports = _BinaryReader(sections.get(_EXPORTS, b"\0"))
    sections[_EXPORTS] = _encode_leb128(exports.read_leb128() + len(added)) + exports.data[exports.offset :]
    sections[_EXPORTS] += b"".join(
        _prefix_length(name.encode()) + bytes([kind]) + _encode_leb128(index) for name, kind, index in added
    )
    max_parameter_count = _get_max_parameter_count(sections.get(_TYPES, b"\0"))
    sections[_CODE] = _rewrite_code(sections.get(_CODE, b"\0"), max_parameter_count)
    return header + b"".join(
        bytes([kind]) + _prefix_length(sections[kind]) for kind in _SECTION_ORDER if kind in sections
    )
