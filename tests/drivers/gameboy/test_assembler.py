import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chiplane.base.errors import ArgumentError, FileError
from chiplane.drivers.gameboy.assembler import assemble
from chiplane.drivers.gameboy.assembler.instructions import FORMS

# The opcode table's irregular rows, 00-3F and C0-FF, in order. A dash is an opcode that does not exist.
LOW_OPCODES = """\
nop|ld bc,$1234|ld [bc],a|inc bc|inc b|dec b|ld b,$12|rlca|ld [$1234],sp|add hl,bc|ld a,[bc]|dec bc|inc c|dec c
ld c,$12|rrca|stop $12|ld de,$1234|ld [de],a|inc de|inc d|dec d|ld d,$12|rla|jr @+$14|add hl,de|ld a,[de]|dec de|inc e
dec e|ld e,$12|rra|jr nz,@+$14|ld hl,$1234|ld [hl+],a|inc hl|inc h|dec h|ld h,$12|daa|jr z,@+$14|add hl,hl|ld a,[hli]
dec hl|inc l|dec l|ld l,$12|cpl|jr nc,@+$14|ld sp,$1234|ld [hld],a|inc sp|inc [hl]|dec [hl]|ld [hl],$12|scf|jr c,@+$14
add hl,sp|ld a,[hl-]|dec sp|inc a|dec a|ld a,$12|ccf"""
HIGH_OPCODES = """\
ret nz|pop bc|jp nz,$1234|jp $1234|call nz,$1234|push bc|add $12|rst 0|ret z|ret|jp z,$1234|-|call z,$1234
call $1234|adc $12|rst 8|ret nc|pop de|jp nc,$1234|-|call nc,$1234|push de|sub $12|rst 16|ret c|reti|jp c,$1234|-
call c,$1234|-|sbc a,$12|rst 24|ldh [$FF00+$12],a|pop hl|ldh [c],a|-|-|push hl|and $12|rst 32|add sp,$12|jp hl
ld [$1234],a|-|-|-|xor $12|rst 40|ldh a,[$12]|pop af|ld a,[$FF00+c]|di|-|push af|or $12|rst 48|ld hl,sp+$12|ld sp,hl
ld a,[$1234]|ei|-|-|cp $12|rst 56"""
BYTE_OPERANDS = "b c d e h l [hl] a".split()


def assemble_code(source, **options):
    return assemble(source, **options).code


def test_every_opcode_is_encoded():
    middle = [f"ld {a},{b}".replace("ld [hl],[hl]", "halt") for a in BYTE_OPERANDS for b in BYTE_OPERANDS]
    middle += [f"{name} a,{r}" for name in "add adc sub sbc and xor or cp".split() for r in BYTE_OPERANDS]
    unprefixed = [*re.split("[|\n]", LOW_OPCODES), *middle, *re.split("[|\n]", HIGH_OPCODES)]
    prefixed = [f"{name} {r}" for name in "rlc rrc rl rr sla sra swap srl".split() for r in BYTE_OPERANDS]
    prefixed += [f"{name} {bit},{r}" for name in ("bit", "res", "set") for bit in range(8) for r in BYTE_OPERANDS]
    assert len(unprefixed) == len(prefixed) == 256
    for opcode, text in enumerate(unprefixed):
        operand = b"\x34\x12" if "$1234" in text else b"\x12" if "$1" in text else b""
        assert text == "-" or assemble_code(text) == assemble_code(text.upper()) == bytes([opcode]) + operand, text
    assert assemble_code("\n".join(prefixed)) == b"".join(bytes([0xCB, opcode]) for opcode in range(256))


def test_encodings_match_the_public_opcode_table(third_party_directory):
    """gameboy/Opcodes.json is from gbdev/gb-opcodes."""
    table = json.loads((third_party_directory / "gameboy/Opcodes.json").read_text())
    values = {"n8": "$12", "a8": "$FF12", "e8": "$12", "n16": "$1234", "a16": "$1234"}
    count = 0
    for prefix, opcodes in (b"", table["unprefixed"]), (b"\xcb", table["cbprefixed"]):
        for opcode, entry in opcodes.items():
            parts = []
            for operand in entry["operands"]:
                text = (
                    values.get(operand["name"], operand["name"])
                    + "+" * ("increment" in operand)
                    + "-" * ("decrement" in operand)
                )
                parts.append(text if operand["immediate"] else f"[{text}]")
            text = f"{entry['mnemonic']} {','.join(parts)}".replace("SP+,", "SP+")
            if not text.startswith(("ILLEGAL", "PREFIX")):
                operand = b"\x34\x12"[2 - (entry["bytes"] - 1 - len(prefix)) :]
                assert (
                    assemble_code(text.replace("$12", "@+$14") if text[:2] == "JR" else text)
                    == prefix + bytes([int(opcode, 16)]) + operand
                )
                count += 1
    assert count == 500


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3", 7), ("1 + 2 & 1", 1), ("1 | 2 << 2", 9), ("-2 ** 2", -4), ("2 ** 3 ** 2", 512), ("-7 / 2", -4),
        ("-7 % 4", 1), ("%101 % %11", 2), ("&17 & $_C", 12), ("0x10 + 0b11 + 0o7 + 1_0", 36), ("-1 >>> 28", 15),
        ("-16 >> 2", -4), ("HIGH($1234) + low($1234)", 0x46), ("'A' + \"\\n\"", 75), ("1 < 2 && !0 || 0", 1),
        ("~0", -1), ("$7FFFFFFF + 1", -(2**31)), ("rNR52", 0xFF26), ("@", 0x150), ("10 - 3 - 2", 5),
    ],
)  # fmt: skip
def test_expressions_follow_rgbds_semantics(expression, value):
    assert assemble_code(f"dl {expression}") == value.to_bytes(4, "little", signed=True)


@pytest.mark.parametrize("arguments", [(Path("a.asm"),), (None,), ("nop", "0x150"), ("nop", -1), ("nop", 0x10000)])
def test_a_source_or_an_origin_of_the_wrong_kind_is_refused(arguments):
    with pytest.raises(ArgumentError, match="must be"):
        assemble(*arguments)


@pytest.mark.parametrize("origin", [0, 0x150])
def test_a_source_with_no_code_gives_no_bytes(origin):
    assert assemble("; nothing \udc80", origin).code == b""


def test_labels_constants_and_data_are_assembled():
    source = """
        DEF ONE EQU 1
        TWO equ ONE + 1   ; the older spelling
        DEF n = 1
        DEF n += TWO
    First:: jr .on        /* a comment
                             of two lines */
    .on     db n, "a;b", \\
               -1,
    Second: dw .on, First.on, Later, wByte, hByte
    .on:    ds 3, 7, 8
    :       jr :+ :: jr :-
    :       ds 1
        SECTION "ram", WRAM0
            dw
    wByte:  db
        SECTION "high", HRAM[$FF90]
    hByte:  ds 1
        SECTION "more", ROM0, ALIGN[3]
    Later:  nop
    """
    assert (
        assemble_code(source).hex(" ")
        == "18 00 03 61 3b 62 ff 61 01 52 01 70 01 02 c0 90 ff 07 08 07 18 02 18 fc 00 00 00 00 00 00 00 00 00"
    )


def test_includes_are_found_beside_the_file_that_names_them(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a.inc").write_text('INCBIN "data.bin", 1, 2\nINCLUDE "b.inc"')
    (tmp_path / "lib/data.bin").write_bytes(b"wxyz")
    (tmp_path / "b.inc").write_text('INCLUDE "hardware.inc"\ndb LOW(rNR10), MINE')
    (tmp_path / "hardware.inc").write_text("MACRO check\n IF \\1\n ENDC\nENDM\nDEF MINE EQU 5\n")
    assert assemble_code('INCLUDE "lib/a.inc"', path=tmp_path / "main.asm") == b"xy\x10\x05"
    (tmp_path / "b.inc").write_text("nop\nld a, 256")
    with pytest.raises(FileError, match=r"b\.inc: line 2: 256 does not fit"):
        assemble_code('INCLUDE "lib/a.inc"', path=tmp_path / "main.asm")


def test_includes_nest_32_deep_and_no_deeper(tmp_path):
    for depth in range(33):
        (tmp_path / f"{depth}.inc").write_text(f'INCLUDE "{depth + 1}.inc"' if depth < 32 else "nop")
    assert assemble_code('INCLUDE "1.inc"', path=tmp_path / "main.asm") == b"\0"
    with pytest.raises(FileError, match="more than 32 deep"):
        assemble_code('INCLUDE "0.inc"', path=tmp_path / "main.asm")


def test_includes_that_multiply_are_refused(tmp_path):
    for depth in range(30):
        (tmp_path / f"{depth}.inc").write_text(f'INCLUDE "{depth + 1}.inc" ; {"-" * 2000}\n' * 2 * (depth < 29))
    with pytest.raises(FileError, match="larger than"):
        assemble_code('INCLUDE "0.inc"', path=tmp_path / "main.asm")


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfnop\r\nret\r\n",
        b"nop\rret",
        *("\tNOP ; © café\n\x0c\n ret\xa0".encode(name) for name in ("utf-8", "cp1252", "utf-16")),
    ],
)
def test_bom_line_endings_and_unicode_whitespace_are_accepted(data):
    assert assemble_code(data) == b"\x00\xc9"


@pytest.mark.parametrize(("text", "encoding"), [("café", "utf-8"), ("café", "cp1252"), ("ソング", "cp932")])
def test_a_string_assembles_to_its_bytes_in_the_source_file(text, encoding):
    assert assemble_code(f'db "{text}"'.encode(encoding)) == text.encode(encoding)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("ld [bc], b", "there is no instruction 'ld [bc], b'"),
        ("jp Nowhere", "Nowhere is not defined"),
        ("Start", "a label needs a colon"),
        ("Twice: :: DEF Twice EQU 1", "already defined"),
        ("jr @ + 200", "use jp"),
        ("ldh [$C000], a", "ldh reaches"),
        ("bit 8, a", "0 to 7"),
        ("db 1 / 0", "division by zero"),
        ("db (1", "expected )"),
        ('db "open', "not closed"),
        ("ds Later\nLater:", "before this line"),
        ("ds $8000", "do not fit"),
        ("MACRO note", "MACRO is not supported"),
        ('INCBIN "a"', "cannot include files"),
        ('ASSERT @ < 2, "too long"', "too long"),
        ("db " + "(" * 500, "nests more than"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_gives_the_line_and_the_cause(source, message):
    with pytest.raises(FileError, match=f"^line 3: .*{re.escape(message)}"):
        assemble_code(f"nop\n\n{source}")


WORDS = [*FORMS][
    ::9
] + 'db ds def equ section incbin assert rom0 "x" , [ ] ( ) : :: + - * / ** << % & $ @ .a X 1 = \n'.split(" ")


@given(
    st.lists(
        st.lists(st.sampled_from(WORDS) | st.sampled_from(WORDS[-30:]) | st.text(max_size=2), max_size=7), max_size=40
    )
)
def test_any_text_assembles_or_gives_one_line(lines):
    for words in lines:
        try:
            assemble_code(" ".join(words))
        except FileError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ([("WRAM0", 4), ("WRAM0[$C000]", 2)], [0xC002, 0xC000]),
        ([("HRAM", 4), ("HRAM[$FF82]", 2), ("HRAM", 1)], [0xFF84, 0xFF82, 0xFF88]),
        ([("WRAM0[$CFFF]", 1), ("WRAM0", 16)], [0xCFFF, 0xC000]),
        ([("WRAM0, ALIGN[4]", 2), ("WRAM0[$C000]", 1)], [0xC010, 0xC000]),
        ([("ROMX[$4000]", 1), ("ROM0", 2)], [0x4000, 0x150]),
        ([("ROM0", 1), ("ROMX", 0x3F00), ("ROM0", 2)], [0x150, 0x4000, 0x151]),
        ([("ROM0", 8), ("ROM0[$154]", 1)], [0x155, 0x154]),
        ([("ROM0", 1), ("ROMX", 2), ("ROM0", 3)], [0x150, 0x151, 0x153]),
    ],
)
def test_a_floating_section_avoids_the_others_and_stays_in_its_region(sections, expected):
    source = "".join(f'SECTION "{i}", {kind}\nLabel{i}: ds {size}\n' for i, (kind, size) in enumerate(sections))
    assert list(assemble(source).labels.values()) == expected


def test_references_follow_a_section_that_was_moved():
    source = 'ld [First], a\nSECTION "a", WRAM0\nFirst: db\nSECTION "b", WRAM0[$C000]\nds 3'
    assert assemble(source).code == bytes([0xEA, 0x03, 0xC0])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('SECTION "a", WRAM0[$C000]\nds 2\nSECTION "b", WRAM0[$C001]\ndb', r"line 3: \$C001 is already used"),
        ('SECTION "a", WRAM0\nds $1000\nSECTION "b", WRAM0[$C800]\ndb', "line 1: 4096 bytes do not fit"),
        ('SECTION "a", ROM0[$3FFF]\ndw 0\nSECTION "b", ROMX\ndb 0', "line 1: a ROM0 section must end below"),
    ],
)
def test_sections_that_cannot_be_placed_are_an_error(source, message):
    with pytest.raises(FileError, match=message):
        assemble(source)
