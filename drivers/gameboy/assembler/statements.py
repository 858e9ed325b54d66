"""Assembles statements in passes. Layout passes assign addresses to labels, and the last pass emits the bytes."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from chiplane.base.arguments import validate_integer
from chiplane.base.errors import ArgumentError, FileError
from chiplane.base.text import LEGACY_ENCODINGS, decode_text, detect_encoding
from chiplane.drivers.gameboy.assembler import hardware
from chiplane.drivers.gameboy.assembler.expressions import NAME_PATTERN, evaluate_expression
from chiplane.drivers.gameboy.assembler.instructions import FIXED_OPERANDS, MNEMONICS, encode_instruction, pack_integer
from chiplane.drivers.gameboy.assembler.sections import Section, place_sections
from chiplane.drivers.gameboy.assembler.tokens import (
    SourceError,
    is_string,
    split_operands,
    tokenize_statements,
    unquote,
)
from chiplane.drivers.gameboy.constants import MAX_SOURCE_BYTES, ROUTINE_ORIGIN

MAX_NESTING = 32
MAX_LAYOUT_PASSES = 4
RAM_REGIONS = {"sram": (0xA000, 0xC000), "wram0": (0xC000, 0xD000), "wramx": (0xD000, 0xE000), "hram": (0xFF80, 0xFFFF)}
UNSUPPORTED_DIRECTIVES = {
    "macro",
    "rept",
    "for",
    "if",
    "equs",
    "charmap",
    "union",
    "load",
    "rsreset",
    "rsset",
    "pushs",
    "purge",
}

Operands = list[list[str]]


class Assembly(NamedTuple):
    """The result of `assemble`.

    Attributes:
        code: The bytes from `origin` to the last address emitted. Gaps between sections are zeros.
        labels: The address of each named label. A local label's name is `Parent.local`.
        included: The files that INCLUDE and INCBIN read.
    """

    code: bytes
    labels: dict[str, int]
    included: list[Path]


class AssemblerPass:
    """One pass over the source. `previous_pass` resolves forward references, and is None in a layout pass.

    `section_addresses` is the result of `place_sections` for the pass before, and is empty in the first pass.
    """

    def __init__(
        self,
        origin: int,
        external_symbols: Mapping[str, int],
        directory: Path | None,
        previous_pass: AssemblerPass | None,
        section_addresses: Sequence[int],
    ) -> None:
        self.section_addresses, self.sections, self.location = section_addresses, [Section("rom", origin)], ""
        self.external_symbols, self.root_directory, self.previous_pass = external_symbols, directory, previous_pass
        self.labels: dict[str, int] = {}
        self.constants: dict[str, int] = {}
        self.variables: set[str] = set()
        self.code: dict[int, int] = {}
        self.bounds = {"rom": (origin, 0x8000 if origin < 0x8000 else 0xFFFF), **RAM_REGIONS}
        self.next_addresses = {region: start for region, (start, _) in self.bounds.items()}
        self.region, self.scope, self.anonymous_label_count, self.source_size = "rom", "", 0, 0
        self.string_encoding = "utf-8"
        self.included: dict[Path, bytes] = {}
        self.directory_stack: list[Path | None] = []
        self.directives: dict[str, Callable[[Operands], None]] = {
            "db": partial(self.emit_data, 1),
            "dw": partial(self.emit_data, 2),
            "dl": partial(self.emit_data, 4),
            "ds": self.emit_space,
            "section": self.begin_section,
            "include": self.include_source,
            "incbin": self.include_binary,
            "assert": self.check_assertion,
            "export": lambda names: None,
        }

    def assemble_file(self, data: bytes, path: Path | None, name: str) -> None:
        self.source_size += len(data)
        if self.source_size > MAX_SOURCE_BYTES:
            raise SourceError(f"the source and its includes are larger than {MAX_SOURCE_BYTES:,} bytes")
        encoding = detect_encoding(data)
        text = data.decode(encoding, "replace" if b"\0" in data else "surrogateescape")
        if "\0" in text:
            raise FileError(f"{name}not text: it contains a NUL character")
        self.directory_stack.append(path and path.parent)
        for line, tokens in tokenize_statements(text):
            # As in RGBDS, a string assembles to the bytes that it has in an 8-bit source file.
            self.string_encoding = encoding if encoding in LEGACY_ENCODINGS else "utf-8"
            self.location = f"{name}line {line}: "
            try:
                self.assemble_statement(tokens)
            except SourceError as error:
                raise FileError(f"{name}line {line}: {error}") from None
        self.directory_stack.pop()

    def assemble_statement(self, tokens: list[str]) -> None:
        if tokens[0] == ":":
            self.anonymous_label_count += 1
            self.labels[f":{self.anonymous_label_count}"], tokens = self.next_addresses[self.region], tokens[1:]
        elif tokens[1:2] == [":"] or (tokens[1:2] == ["::"] and tokens[0].lower() not in MNEMONICS):
            self.define_label(tokens[0])
            tokens = tokens[2:]
        elif tokens[0].startswith("."):
            self.define_label(tokens[0])
            tokens = tokens[1:]
        start = 0
        for end in (*(index for index, token in enumerate(tokens) if token == "::"), len(tokens)):
            if start < end:
                self.assemble_operation(tokens[start:end])
            start = end + 1

    def assemble_operation(self, tokens: list[str]) -> None:
        words = [token.lower() for token in tokens[:3]]
        if words[0] in MNEMONICS:
            self.emit_bytes(
                encode_instruction(
                    words[0], split_operands(tokens[1:]), self.next_addresses[self.region], self.evaluate
                )
            )
        elif words[0] in self.directives:
            self.directives[words[0]](split_operands(tokens[1:]))
        elif unsupported := UNSUPPORTED_DIRECTIVES.intersection(words):
            raise SourceError(f"{min(unsupported).upper()} is not supported; assemble this source with RGBDS")
        elif words[0] in ("def", "redef") or words[1:2] in (["equ"], ["="]):
            self.define_constant(tokens[words[0] in ("def", "redef") :], words[0] == "redef")
        else:
            raise SourceError(f"{tokens[0]!r} is not an instruction or a directive; a label needs a colon")

    # Names

    def qualify_name(self, name: str) -> str:
        if name[0] == ":":
            return f":{self.anonymous_label_count + name.count('+') - max(0, name.count('-') - 1)}"
        return self.scope + name if name[0] == "." else name

    def validate_new_name(self, name: str) -> str:
        if not NAME_PATTERN.fullmatch(name) or name[0] in "@:" or name.lower() in FIXED_OPERANDS:
            raise SourceError(f"{name!r} cannot be a name")
        name = self.qualify_name(name)
        if name in self.labels or name in self.constants:
            raise SourceError(f"{name} is already defined")
        return name

    def define_label(self, name: str) -> None:
        self.labels[self.validate_new_name(name)] = self.next_addresses[self.region]
        if "." not in name:
            self.scope = name

    def define_constant(self, tokens: list[str], is_redefinition: bool = False) -> None:
        if len(tokens) < 3 or tokens[1].lower() not in ("equ", "=", "+=", "-=", "*="):
            raise SourceError("expected DEF name EQU value")
        name, operator, *expression = tokens
        value = self.evaluate_constant([name, operator[0], "(", *expression, ")"] if len(operator) == 2 else expression)
        if name not in (self.constants if is_redefinition else self.variables):
            self.validate_new_name(name)
        if operator == "=":
            self.variables.add(name)
        self.constants[name] = value

    def find_defined_symbol(self, name: str) -> int | None:
        name = self.qualify_name(name)
        if name == "@":
            return self.next_addresses[self.region]
        return next((names[name] for names in (self.labels, self.constants) if name in names), None)

    def resolve_symbol(self, name: str, allows_forward_reference: bool = True) -> int | None:
        value, qualified_name = self.find_defined_symbol(name), self.qualify_name(name)
        if value is not None:
            return value
        forward_symbols = (
            (self.previous_pass.labels, self.previous_pass.constants)
            if self.previous_pass and allows_forward_reference
            else ()
        )
        for names in (
            (*forward_symbols, self.external_symbols, hardware.HARDWARE_SYMBOLS)
            if self.previous_pass or not allows_forward_reference
            else ()
        ):
            if qualified_name in names:
                return names[qualified_name]
        if self.previous_pass or not allows_forward_reference:
            raise SourceError(
                f"{name} is not defined"
                + ("" if allows_forward_reference else " before this line, which needs its value")
            )
        return None

    def evaluate(self, tokens: list[str]) -> int | None:
        return evaluate_expression(tokens, self.resolve_symbol)

    def evaluate_constant(self, tokens: list[str]) -> int:
        return evaluate_expression(tokens, partial(self.resolve_symbol, allows_forward_reference=False)) or 0

    # Directives

    def reserve_bytes(self, size: int) -> int:
        start, end = self.next_addresses[self.region], self.bounds[self.region][1]
        section = self.sections[-1]
        if section.is_floating and not self.previous_pass:  # its address may still change
            first_address = self.bounds[self.region][0] + section.size
        else:
            first_address = start
        if not 0 <= size <= end - first_address:
            raise SourceError(f"{size} bytes do not fit between ${first_address:04X} and ${end - 1:04X}")
        self.next_addresses[self.region] += size
        section.size += size
        return start

    def emit_bytes(self, data: bytes) -> None:
        if self.region != "rom":
            raise SourceError(f"a {self.region.upper()} section only reserves space, with ds or a bare db or dw")
        start = self.reserve_bytes(len(data))
        if self.previous_pass:
            self.code.update(enumerate(data, start))

    def emit_data(self, size: int, operands: Operands) -> None:
        if not operands:
            self.emit_space([[str(size)]])
        for item in operands:
            if is_string(item):
                self.emit_bytes(
                    b"".join(
                        pack_integer(byte, size)
                        for byte in unquote(item[0]).encode(self.string_encoding, "surrogateescape")
                    )
                )
            else:
                self.emit_bytes(pack_integer(self.evaluate(item), size))

    def emit_space(self, operands: Operands) -> None:
        size = self.evaluate_constant(operands[0] if operands else [])
        pattern = b"".join(pack_integer(self.evaluate(item), 1) for item in operands[1:])
        self.reserve_bytes(size)
        if pattern or self.region == "rom":
            self.next_addresses[self.region] -= size
            self.sections[-1].size -= size
            self.emit_bytes(((pattern or b"\0") * (size // (len(pattern) or 1) + 1))[:size])

    def begin_section(self, operands: Operands) -> None:
        section_type, *address_tokens = operands[1] if len(operands) > 1 and operands[1] else [""]
        self.region = "rom" if section_type.lower() in ("rom0", "romx") else section_type.lower()
        if (
            self.region not in self.bounds
            or not is_string(operands[0])
            or (address_tokens and address_tokens[0] + address_tokens[-1] != "[]")
        ):
            raise SourceError('expected SECTION "name", then ROM0, ROMX, WRAM0, WRAMX, SRAM or HRAM')
        section = Section(section_type.lower(), self.next_addresses[self.region], not address_tokens, 1, self.location)
        if address_tokens:
            address, (start, end) = self.evaluate_constant(address_tokens[1:-1]), self.bounds[self.region]
            if not start <= address < end:
                raise SourceError(f"this section must start between ${start:04X} and ${end - 1:04X}")
            section.start = address
        for option in operands[2:]:
            if not re.fullmatch(r"align\[.+\]", "".join(option).lower()):
                raise SourceError("ALIGN is the only section option; assemble banked code with RGBDS")
            section.alignment = 1 << max(0, min(16, self.evaluate_constant(option[2:-1])))
        section.start += -section.start % section.alignment
        if section.is_floating and len(self.sections) < len(self.section_addresses):
            section.start = self.section_addresses[len(self.sections)]
        self.next_addresses[self.region] = section.start
        self.sections.append(section)

    def check_assertion(self, operands: Operands) -> None:
        if self.evaluate(operands[0] if operands else []) == 0:
            raise SourceError(
                "assertion failed" + "".join(f": {item[0]!r}" for item in operands[1:] if is_string(item))
            )

    def read_include(self, operands: Operands) -> tuple[Path, bytes]:
        if not operands or not is_string(operands[0]):
            raise SourceError("expected a file name in quotes")
        name = unquote(operands[0][0])
        for path in (
            directory / name
            for directory in (self.directory_stack[-1], self.root_directory, self.root_directory and Path())
            if directory
        ):
            try:
                if path not in self.included and path.is_file():
                    with path.open("rb") as stream:
                        self.included[path] = stream.read(MAX_SOURCE_BYTES + 1)
                if path in self.included:
                    return path, self.included[path]
            except OSError as error:
                raise SourceError(f"cannot read {name!r}: {error.strerror}") from None
        raise SourceError(
            f"there is no file {name!r}" if self.root_directory else "source without a path cannot include files"
        )

    def include_source(self, operands: Operands) -> None:
        if operands and "".join(operands[0]).lower().endswith(('"hardware.inc"', '/hardware.inc"')):
            self.include_hardware(operands)
        elif len(self.directory_stack) > MAX_NESTING:
            raise SourceError(f"includes nest more than {MAX_NESTING} deep")
        else:
            path, data = self.read_include(operands)
            self.assemble_file(data, path, f"{path}: ")

    def include_hardware(self, operands: Operands) -> None:
        """Reads only the constants of hardware.inc, since the rest needs macros. The file may be absent."""
        with suppress(SourceError):
            data = self.read_include(operands)[1]
            self.source_size += len(data)
            for _, tokens in tokenize_statements(decode_text(data) if self.source_size <= MAX_SOURCE_BYTES else ""):
                with suppress(SourceError):
                    self.define_constant(tokens[tokens[0].lower() == "def" :])

    def include_binary(self, operands: Operands) -> None:
        data = self.read_include(operands)[1]
        start = self.evaluate_constant(operands[1]) if len(operands) > 1 else 0
        size = self.evaluate_constant(operands[2]) if len(operands) > 2 else len(data) - start
        if min(start, size) < 0 or start + size > len(data):
            raise SourceError(f"the file has only {len(data)} bytes")
        self.emit_bytes(data[start : start + size])


def assemble(
    source: str | bytes,
    origin: int = ROUTINE_ORIGIN,
    path: Path | None = None,
    symbols: Mapping[str, int] | None = None,
) -> Assembly:
    """Assembles SM83 source in RGBDS syntax.

    Args:
        source: The source, as text or bytes. With its includes, it may be at most 4 MiB.
        origin: The address of the first byte, from $0000 to $FFFF. The default is $0150.
        path: The source's file, relative to which includes are found. Without it, the source cannot include files.
        symbols: Values of names that the source uses but does not define.

    Returns:
        The code, its labels and the included files.

    Raises:
        ArgumentError: `source` is not text or bytes, or `origin` is out of range.
        FileError: The source has an error. The message gives the line and the cause, and names the file only if it is
            an included one.
    """
    if not isinstance(source, str | bytes | bytearray):
        raise ArgumentError(f"source must be text or bytes, not {source!r}")
    origin = validate_integer("origin", origin, 0, 0xFFFF)
    data = source.encode("utf-8", "surrogatepass") if isinstance(source, str) else source

    def run_pass(previous_pass: AssemblerPass | None, section_addresses: Sequence[int]) -> AssemblerPass:
        assembler_pass = AssemblerPass(origin, symbols or {}, path and path.parent, previous_pass, section_addresses)
        try:
            assembler_pass.assemble_file(data, path, "")
        except SourceError as error:
            raise FileError(str(error)) from None
        return assembler_pass

    addresses: list[int] = []
    for _ in range(MAX_LAYOUT_PASSES):
        layout_pass = run_pass(None, addresses)
        addresses = place_sections(layout_pass.sections, layout_pass.bounds)
        if addresses == [section.start for section in layout_pass.sections]:
            break
    else:
        raise FileError("the size of a floating section depends on its address; give that section an address")
    current_pass = run_pass(layout_pass, addresses)
    code = bytes(current_pass.code.get(address, 0) for address in range(origin, max(current_pass.code, default=-1) + 1))
    return Assembly(
        code,
        {name: address for name, address in current_pass.labels.items() if name[0] != ":"},
        list(current_pass.included),
    )
