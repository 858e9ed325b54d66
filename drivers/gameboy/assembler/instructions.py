"""Encodes instructions, in the spellings of gbz80(7)."""

from collections.abc import Callable, Iterator

from chiplane.drivers.gameboy.assembler.tokens import SourceError

BYTE_OPERANDS = ("b", "c", "d", "e", "h", "l", "[hl]", "a")
CONDITIONS = ("nz", "z", "nc", "c")
OPERAND_ALIASES = {"[hli]": "[hl+]", "[hld]": "[hl-]", "[$ff00+c]": "[c]", "[0xff00+c]": "[c]"}
FIXED_OPERANDS = {*BYTE_OPERANDS, *CONDITIONS, "af", "bc", "de", "hl", "sp", "[bc]", "[de]", "[hl+]", "[hl-]", "[c]"}
# fmt: off
SIMPLE_OPCODES = {
    "nop": 0x00, "rlca": 0x07, "rrca": 0x0F, "rla": 0x17, "rra": 0x1F, "daa": 0x27, "cpl": 0x2F, "cpl a": 0x2F,
    "scf": 0x37, "ccf": 0x3F, "halt": 0x76, "di": 0xF3, "ei": 0xFB, "ret": 0xC9, "reti": 0xD9, "jp hl": 0xE9,
    "ld sp,hl": 0xF9, "ldh [c],a": 0xE2, "ldh a,[c]": 0xF2, "ld [c],a": 0xE2, "ld a,[c]": 0xF2,
    "ldi [hl],a": 0x22, "ldi a,[hl]": 0x2A, "ldd [hl],a": 0x32, "ldd a,[hl]": 0x3A,
}
IMMEDIATE_OPCODES = {
    "ld [n],sp": (0x08, "word"), "ld [n],a": (0xEA, "word"), "ld a,[n]": (0xFA, "word"), "stop n": (0x10, "byte"),
    "ldh [n],a": (0xE0, "high"), "ldh a,[n]": (0xF0, "high"), "add sp,n": (0xE8, "signed"), "rst n": (0xC7, "vector"),
    "ld hl,sp+n": (0xF8, "signed"), "jr n": (0x18, "relative"), "jp n": (0xC3, "word"), "call n": (0xCD, "word"),
}
# fmt: on


def _generate_forms() -> Iterator[tuple[str, tuple[int, str]]]:
    """Yields each instruction form, in which n is an immediate value, with its opcode and that value's type."""
    yield from ((form, (opcode, "")) for form, opcode in SIMPLE_OPCODES.items())
    yield from IMMEDIATE_OPCODES.items()
    yield "stop", (0x1000, "")
    for i, register in enumerate(BYTE_OPERANDS):
        yield from (
            (f"ld {register},{other}", (0x40 + 8 * i + j, ""))
            for j, other in enumerate(BYTE_OPERANDS)
            if (i, j) != (6, 6)
        )
        yield f"inc {register}", (0x04 + 8 * i, "")
        yield f"dec {register}", (0x05 + 8 * i, "")
        yield f"ld {register},n", (0x06 + 8 * i, "byte")
        for j, name in enumerate(("rlc", "rrc", "rl", "rr", "sla", "sra", "swap", "srl")):
            yield f"{name} {register}", (0xCB00 + 8 * j + i, "")
        for j, name in enumerate(("bit", "res", "set"), 1):
            yield f"{name} n,{register}", (0xCB00 + 0x40 * j + i, "bit")
    for i, name in enumerate(("add", "adc", "sub", "sbc", "and", "xor", "or", "cp")):
        for target in ("", "a,"):
            yield from (
                (f"{name} {target}{register}", (0x80 + 8 * i + j, "")) for j, register in enumerate(BYTE_OPERANDS)
            )
            yield f"{name} {target}n", (0xC6 + 8 * i, "byte")
    for i, pair in enumerate(("bc", "de", "hl", "sp")):
        memory, stack_pair = ("[bc]", "[de]", "[hl+]", "[hl-]")[i], pair.replace("sp", "af")
        pair_opcodes = {f"ld {memory},a": 0x02, f"inc {pair}": 0x03, f"add hl,{pair}": 0x09, f"ld a,{memory}": 0x0A}
        pair_opcodes |= {f"dec {pair}": 0x0B, f"pop {stack_pair}": 0xC1, f"push {stack_pair}": 0xC5}
        yield from ((form, (opcode + 16 * i, "")) for form, opcode in pair_opcodes.items())
        yield f"ld {pair},n", (0x01 + 16 * i, "word")
    for i, condition in enumerate(CONDITIONS):
        yield f"jr {condition},n", (0x20 + 8 * i, "relative")
        yield f"ret {condition}", (0xC0 + 8 * i, "")
        yield f"jp {condition},n", (0xC2 + 8 * i, "word")
        yield f"call {condition},n", (0xC4 + 8 * i, "word")


FORMS = dict(_generate_forms())
MNEMONICS = {form.split()[0] for form in FORMS}


def pack_integer(value: int | None, size: int) -> bytes:
    """Encodes a signed or unsigned `value` in `size` bytes, little-endian. None, an unresolved value, encodes as 0."""
    if not -(1 << 8 * size - 1) <= (value or 0) < 1 << 8 * size:
        raise SourceError(f"{value} does not fit in {8 * size} bits")
    return ((value or 0) % (1 << 8 * size)).to_bytes(size, "little")


def _parse_operand(tokens: list[str]) -> tuple[str, list[str]]:
    """Returns an operand's pattern in an instruction form, and the tokens of its expression."""
    text = "".join(tokens).lower()
    text = OPERAND_ALIASES.get(text, text)
    if text in FIXED_OPERANDS:
        return text, []
    if text[:1] == "[" and text[-1] == "]":
        return "[n]", tokens[1:-1]
    return ("sp+n", tokens[1:]) if text[:3] in ("sp+", "sp-") else ("n", tokens)


def encode_instruction(
    mnemonic: str, operands: list[list[str]], address: int, evaluate: Callable[[list[str]], int | None]
) -> bytes:
    parsed_operands = [_parse_operand(operand) for operand in operands]
    form = f"{mnemonic} {','.join(pattern for pattern, _ in parsed_operands)}".strip()
    if form not in FORMS:
        raise SourceError(f"there is no instruction {form.replace(',', ', ')!r}")
    opcode, operand_type = FORMS[form]
    value = evaluate([token for _, tokens in parsed_operands for token in tokens]) if operand_type else None
    if operand_type in ("bit", "vector"):
        if value not in (None, *(range(8) if operand_type == "bit" else range(0, 64, 8))):
            raise SourceError(
                "a bit number must be 0 to 7" if operand_type == "bit" else "rst takes $00, $08 and so on to $38"
            )
        opcode, operand_type = opcode + (value or 0) * (8 if operand_type == "bit" else 1), ""
    elif value is not None and operand_type == "high":
        if value >> 8 not in (0, 0xFF):
            raise SourceError(f"ldh reaches $FF00 to $FFFF, not ${value:04X}")
        value &= 0xFF
    elif value is not None and operand_type == "relative":
        value -= address + 2
        if not -128 <= value <= 127:
            raise SourceError(f"jr reaches -128 to 127 bytes, not {value}; use jp")
    elif value is not None and operand_type == "signed" and not -128 <= value <= 127:
        raise SourceError(f"an offset from sp must be -128 to 127, not {value}")
    return opcode.to_bytes(1 + (opcode > 0xFF), "big") + (
        pack_integer(value, 1 + (operand_type == "word")) if operand_type else b""
    )
