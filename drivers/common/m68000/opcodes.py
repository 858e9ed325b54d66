"""Builds the table that decodes all 65,536 opcodes, from the M68000 Programmer's Reference Manual."""

import cython
from cython.cimports.chiplane.drivers.common.m68000 import opcodes as op

# Sets of addressing modes, as bit masks indexed by the effective address field.
DN, AN, POSTINCREMENT_MODES, PREDECREMENT_MODES, PC_RELATIVE, IMMEDIATE_MODE = (
    0xFF,
    0xFF << 8,
    0xFF << 24,
    0xFF << 32,
    3 << 58,
    1 << 60,
)
ANY = (1 << 61) - 1
DATA = ANY & ~AN
DATA_ALTERABLE = DATA & ~(PC_RELATIVE | IMMEDIATE_MODE)
MEMORY_ALTERABLE = DATA_ALTERABLE & ~DN
CONTROL = (MEMORY_ALTERABLE | PC_RELATIVE) & ~(POSTINCREMENT_MODES | PREDECREMENT_MODES)
NO_OPERAND = (1 << 64) - 1

BYTE, WORD, LONG = range(3)


def _define_opcodes(pattern: str, operation: int, size: int = WORD, modes: int = NO_OPERAND) -> None:
    """Defines each opcode that matches `pattern`, in which `.` is any bit and `ss` is the size field."""
    if "ss" in pattern:
        for operand_size in (BYTE, WORD, LONG):
            _define_opcodes(
                pattern.replace("ss", f"{operand_size:02b}"),
                operation,
                operand_size,
                modes & ~AN if operand_size == BYTE else modes,
            )
        return
    pattern = pattern.replace(" ", "")
    fixed_bits: cython.int = int(pattern.replace(".", "0"), 2)
    free_mask: cython.int = int(pattern.replace(".", "1"), 2) ^ fixed_bits
    allowed_modes: cython.ulonglong = modes
    entry: cython.int = operation << 2 | size
    bits: cython.int = free_mask
    while True:
        if allowed_modes >> ((fixed_bits | bits) & 63) & 1:
            op.DECODE_TABLE[fixed_bits | bits] = entry
        if not bits:
            return
        bits = (bits - 1) & free_mask


def _define_moves() -> None:
    for line, size, sources in (("0001", BYTE, DATA), ("0011", WORD, ANY), ("0010", LONG, ANY)):
        for target in ("...000", "...01.", "...10.", "...110", "00.111"):
            _define_opcodes(f"{line} {target} ......", op.MOVE, size, sources)
        if size != BYTE:
            _define_opcodes(f"{line} ...001 ......", op.MOVEA, size, ANY)
    for bit, size in (("0", WORD), ("1", LONG)):
        _define_opcodes(f"0100 1000 1{bit} ......", op.MOVEM, size, CONTROL & ~PC_RELATIVE | PREDECREMENT_MODES)
        _define_opcodes(f"0100 1100 1{bit} ......", op.MOVEM, size, CONTROL | POSTINCREMENT_MODES)
        _define_opcodes(f"0000 ...1 .{bit} 001...", op.MOVEP, size)
        _define_opcodes(f"0100 1000 1{bit} 000...", op.EXT, size)
    _define_opcodes("0111 ...0 ........", op.MOVEQ, LONG)
    _define_opcodes("0100 ...1 11 ......", op.LEA, LONG, CONTROL)
    _define_opcodes("0100 1000 01 ......", op.PEA, LONG, CONTROL)
    _define_opcodes("0100 1000 01 000...", op.SWAP, LONG)
    _define_opcodes("1100 ...1 01 00....", op.EXG)
    _define_opcodes("1100 ...1 10 001...", op.EXG)
    _define_opcodes("0100 1110 0101 0...", op.LINK)
    _define_opcodes("0100 1110 0101 1...", op.UNLK)


def _define_arithmetic() -> None:
    _define_opcodes("1.00 ...0 ss ......", op.ALU_TO_REGISTER, modes=DATA)  # OR, AND
    _define_opcodes("1.01 ...0 ss ......", op.ALU_TO_REGISTER, modes=ANY)  # SUB, ADD
    _define_opcodes("1011 ...0 ss ......", op.ALU_TO_REGISTER, modes=ANY)  # CMP
    _define_opcodes("1.0. ...1 ss ......", op.ALU_TO_MEMORY, modes=MEMORY_ALTERABLE)
    _define_opcodes("1011 ...1 ss ......", op.ALU_TO_MEMORY, modes=DATA_ALTERABLE)  # EOR
    for operation_type in ("0..", "101", "110"):
        _define_opcodes(f"0000 {operation_type}0 ss ......", op.ALU_IMMEDIATE, modes=DATA_ALTERABLE)
    _define_opcodes("0101 .... ss ......", op.ALU_QUICK, modes=DATA_ALTERABLE)
    _define_opcodes("0101 .... ss ......", op.ADDRESS_QUICK, modes=AN)
    for bit, size in (("0", WORD), ("1", LONG)):
        _define_opcodes(f"1.01 ...{bit} 11 ......", op.ADDRESS_ARITHMETIC, size, ANY)
        _define_opcodes(f"1011 ...{bit} 11 ......", op.CMPA, size, ANY)
    for bits, size in (("00", BYTE), ("01", WORD), ("10", LONG)):
        _define_opcodes(f"1011 ...1 {bits} 001...", op.CMPM, size)
        _define_opcodes(f"1.01 ...1 {bits} 00....", op.EXTENDED, size)  # SUBX, ADDX
        _define_opcodes(f"1110 .... {bits} ......", op.SHIFT_REGISTER, size)
    _define_opcodes("1.00 ...1 00 00....", op.EXTENDED, BYTE)  # SBCD, ABCD
    _define_opcodes("1110 0... 11 ......", op.SHIFT_MEMORY, WORD, MEMORY_ALTERABLE)
    for bits, operation in (("0000", op.NEGX), ("0010", op.CLR), ("0100", op.NEG), ("0110", op.NOT), ("1010", op.TST)):
        _define_opcodes(f"0100 {bits} ss ......", operation, modes=DATA_ALTERABLE)
    _define_opcodes("0100 1000 00 ......", op.NBCD, BYTE, DATA_ALTERABLE)
    _define_opcodes("0100 1010 11 ......", op.TAS, BYTE, DATA_ALTERABLE)
    _define_opcodes("0101 .... 11 ......", op.SCC, BYTE, DATA_ALTERABLE)
    _define_opcodes("1100 .... 11 ......", op.MULTIPLY, WORD, DATA)
    _define_opcodes("1000 .... 11 ......", op.DIVIDE, WORD, DATA)
    _define_opcodes("0100 ...1 10 ......", op.CHK, WORD, DATA)
    for source, btst_modes in (("...1", DATA), ("1000", DATA & ~IMMEDIATE_MODE)):
        _define_opcodes(f"0000 {source} 00 ......", op.BIT, BYTE, btst_modes)
        _define_opcodes(f"0000 {source} .. ......", op.BIT, BYTE, MEMORY_ALTERABLE)
        _define_opcodes(f"0000 {source} .. 000...", op.BIT, LONG)


def _define_control() -> None:
    _define_opcodes("0110 .... ........", op.BCC)
    _define_opcodes("0110 0001 ........", op.BSR)
    _define_opcodes("0101 .... 11 001...", op.DBCC)
    _define_opcodes("0100 1110 11 ......", op.JMP, LONG, CONTROL)
    _define_opcodes("0100 1110 10 ......", op.JSR, LONG, CONTROL)
    _define_opcodes("0100 1110 0100 ....", op.TRAP)
    _define_opcodes("0100 1110 0110 ....", op.MOVE_USP)
    for low_bits, operation in enumerate((op.RESET, op.NOP, op.STOP, op.RTE, op.ILLEGAL, op.RTS, op.TRAPV, op.RTR)):
        _define_opcodes(f"0100 1110 0111 0{low_bits:03b}", operation)
    _define_opcodes("0100 0000 11 ......", op.FROM_SR, WORD, DATA_ALTERABLE)
    for bit, size in (("0", BYTE), ("1", WORD)):  # CCR or SR
        _define_opcodes(f"0100 01{bit}0 11 ......", op.TO_STATUS, size, DATA)
        for operation_type in ("00.", "101"):
            _define_opcodes(f"0000 {operation_type}0 0{bit} 111100", op.LOGIC_TO_STATUS, size)


_define_moves()
_define_arithmetic()
_define_control()
