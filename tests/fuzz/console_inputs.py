"""Generates mutated GBS, VGM, PSF and WebAssembly files. Each generator returns files by name, the input first."""

import gzip
import json
import struct
import zlib
from functools import cache

from chiplane.drivers.common.m3u import TRAILER
from chiplane.drivers.saturn import demo as saturn_demo
from chiplane.drivers.wasm4 import demo as wasm4_demo
from tests.drivers.gameboy.contract_cases import BEND, CONTRACT_CASES, LOG
from tests.drivers.gameboy.harness import build_vgm
from tests.drivers.saturn.assembly import build_ssf
from tests.drivers.wasm4.helpers import assemble_cart, format_call
from tests.fuzz.mutations import BOUNDARY_INTEGERS, mutate_bytes, mutate_json, mutate_list, mutate_text

GBS_SEEDS = [case.data for case in CONTRACT_CASES if case.format == "gbs"]


def generate_gbs(random):
    data = mutate_bytes(random, random.choice(GBS_SEEDS), 16)
    if random.random() < 0.1:
        data += random.randbytes(random.choice((0x4000, 0x9000)))
    if random.random() < 0.2:  # the track list that a bank appends
        playlist = mutate_json(random, [[[0, "One", 1.5, 0.5], [1, "Two", None, 0]], {"title": "Album"}])
        data += b"\n" + json.dumps(playlist).encode() + TRAILER
    return {"input.gbs": data}


VGM_COMMANDS = (b"\x61\xff\xff", b"\x61\0\0", b"\x62", b"\x66", b"\x70", b"\x80", b"\x67\x66\0\4\0\0\0data", b"\x50\0")
VGM_HEADER_OFFSETS = (4, 8, 0x14, 0x18, 0x1C, 0x20, 0x34, 0x7C, 0x80, 0xBC)
# An extra header at offset 0xC0, with a clock and two volumes for the Game Boy, which is chip 0x13.
VGM_EXTRA_HEADER = struct.pack("<4I2BIB2BH2BH", 4, 12, 8, 10, 1, 0x13, 0x400000, 2, 0x13, 0, 0x80, 0x13, 1, 0x8100)


def generate_vgm(random):
    commands = [LOG, BEND[:-1], *(b"\xb3" + random.randbytes(2) + b"\x7f" for _ in range(random.choice((0, 300))))]
    for _ in range(random.randrange(4)):
        commands = mutate_list(random, commands, VGM_COMMANDS)
    log = b"".join(commands) + b"\x66"
    fields = {random.choice(VGM_HEADER_OFFSETS): random.choice(BOUNDARY_INTEGERS) for _ in range(random.randrange(2))}
    loop_offset = random.choice((None, len(LOG), random.randrange(len(log))))
    data = build_vgm(log, loop_offset, random.choice((0x400000, 0x40400000)), ("Title", "題", "Game"), fields)
    if random.random() < 0.4:
        extra_header = mutate_bytes(random, VGM_EXTRA_HEADER).ljust(0x44, b"\0")[:0x44]
        data = data[:0xBC] + extra_header + data[0x100:]
    if random.random() < 0.7:
        data = mutate_bytes(random, data, 0x100)
    if random.random() < 0.7:
        return {"input.vgm": data}
    data = gzip.compress(data, 1, mtime=0)
    return {"input.vgz": mutate_bytes(random, data, 10) if random.random() < 0.3 else data}


PSF_TAGS = "title=Opening\nartist=Café\nlength=1:02.5\nfade=4\nvolume=0.5\n".encode()
PSF_EXTRA_TAGS = (b"_lib=LIBRARY.ssflib", b"_lib2=library.ssflib", b"_lib3=input.ssf", b"_lib=missing", b"utf8=1")


@cache
def build_saturn_program():
    """Returns the demo's sound RAM image, without the zero fill at its end."""
    return zlib.decompressobj().decompress(saturn_demo.ssf()[16:])[4:].rstrip(b"\x60\0")


def generate_psf(random):
    program, tags, address = build_saturn_program(), PSF_TAGS, 0
    if random.random() < 0.5:  # the 68000 code, or the list of register writes that it executes
        offset = random.choice([offset for offset in range(0, len(program), 0x100) if any(program[offset:][:4])][:24])
        program = program[:offset] + mutate_bytes(random, program[offset : offset + 0x200]) + program[offset + 0x200 :]
    else:
        program, tags = program[:0x1000], mutate_text(random, tags, PSF_EXTRA_TAGS)
        address = random.choice((0, 0, 0, random.choice(BOUNDARY_INTEGERS)))
    files = {"input.ssf": build_ssf(program, tags, address)}
    if random.random() < 0.3:
        library_tags = mutate_text(random, PSF_TAGS, PSF_EXTRA_TAGS)
        files = {
            "input.ssf": build_ssf(program[:8], PSF_EXTRA_TAGS[0] + b"\n" + tags),
            "library.ssflib": build_ssf(program, library_tags, address),
        }
    name = random.choice(list(files))
    match random.randrange(8):
        case 0:
            files[name] = mutate_bytes(random, files[name], 16)
        case 1:  # a damaged zlib stream with a correct CRC
            end = 16 + int.from_bytes(files[name][8:12], "little")
            stream = mutate_bytes(random, files[name][16:end])
            files[name] = (
                files[name][:8] + struct.pack("<2I", len(stream), zlib.crc32(stream)) + stream + files[name][end:]
            )
    return files


WASM_IMPORTS = {"tone": 4, "blit": 6, "blitSub": 9, "line": 4, "hline": 3, "vline": 3, "oval": 4, "rect": 4, "diskr": 2}
WASM_IMPORTS |= {"diskw": 2, "text": 3}
WASM_DECLARATIONS = """
    (type $void (func)) (table 2 funcref) (elem $elements func $empty) (elem (i32.const 0) $empty) (data $bytes "abcd")
    (global $a (mut i32) (i32.const 11)) (global (mut i64) (i64.const -11)) (global f32 (f32.const 1))
    (global (mut f64) (f64.const 1)) (global (mut v128) (v128.const i32x4 11 11 11 11))
    (global funcref (ref.func $empty)) (func $empty) (start $empty)
    (export "table" (table 0)) (export "vector" (global 4)) (export "start" (func $start))
    (func $start (param i32) (result i32) (i32.const 0))"""
# One statement for each operand layout that the rewriter skips. Each N becomes a random 32-bit integer.
WASM_STATEMENTS = (
    "(global.set $a (i32.const N))",
    "(drop (i64.const N)) (drop (f32.const N)) (drop (f64.const N))",
    "(i64.store offset=9980 (i32.const 0) (i64.const N))",
    "(block (block (br_table 0 1 0 (i32.const N))))",
    "(drop (select (result i64) (i64.const N) (i64.const 1) (i32.const N)))",
    "(drop (block (result i32) (memory.grow (i32.const N))))",
    "(call_indirect (type $void) (i32.const 0))",
    "(if (i32.const N) (then (return_call $empty)))",
    "(memory.init $bytes (i32.const 8192) (i32.const 0) (i32.const 4)) (data.drop $bytes) (elem.drop $elements)",
    "(memory.copy (i32.const 0) (i32.const 9) (i32.const 9)) (memory.fill (i32.const 0) (i32.const N) (i32.const 38))",
    "(drop (i32.trunc_sat_f32_s (f32.const N))) (drop (table.size)) (drop (ref.is_null (ref.null extern)))",
    "(drop (i8x16.extract_lane_s 11 (v128.load8_lane offset=38 9 (i32.const 0) (v128.const i32x4 N N N N))))",
    "(drop (i8x16.shuffle 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 (v128.load32_zero (i32.const 0)) (global.get 4)))",
    *(f"(block {format_call(name, *['(i32.const N)'] * count)} (br 0))" for name, count in WASM_IMPORTS.items()),
)


def _encode_sized(payload):
    """Prefixes a length in the padded LEB128 form that linkers write."""
    return bytes(len(payload) >> shift & 127 | 128 * (shift < 28) for shift in range(0, 35, 7)) + payload


def _split_sized(data, prefix_size):
    """Returns the (prefix, payload) of each record: `prefix_size` bytes, a LEB128 length and the payload."""
    records = []
    while data:
        prefix, data = data[:prefix_size], data[prefix_size:]
        count = next(count for count, byte in enumerate(data, 1) if byte < 128)
        size = sum((byte & 127) << 7 * index for index, byte in enumerate(data[:count]))
        records.append((prefix, data[count : count + size]))
        data = data[count + size :]
    return records


def _join_sized(records):
    return b"".join(prefix + _encode_sized(payload) for prefix, payload in records)


@cache
def build_demo_cart():
    return wasm4_demo.cart()


def _generate_valid_cart(random):
    parts = " ".join(random.choices(WASM_STATEMENTS, k=random.randint(1, 6))).split(" N")
    body = parts[0] + "".join(
        f" {random.choice((random.randint(-20, 180), random.choice(BOUNDARY_INTEGERS), -(2**31)))}{part}"
        for part in parts[1:]
    )
    imports = {name: count for name, count in WASM_IMPORTS.items() if f"${name} " in body}
    return assemble_cart(f'{WASM_DECLARATIONS} (func (export "update") (local i32 f64) {body})', **imports)


def generate_wasm(random):
    cart = build_demo_cart() if random.random() < 0.2 else _generate_valid_cart(random)
    sections = _split_sized(cart[8:], 1)
    index = random.randrange(len(sections))
    match random.randrange(8):
        case 0:
            return {"input.wasm": mutate_bytes(random, cart)}
        case 1:
            sections = mutate_list(random, sections, [(b"\0", b"\4name"), (b"\5", b"\0"), (b"\x0d", b"\0")])
        case 2 | 3 | 4:
            sections[index] = sections[index][0], mutate_bytes(random, sections[index][1])
        case 5 | 6:  # the last function's body
            index = [kind for kind, _ in sections].index(b"\x0a")
            kind, code = sections[index]
            *functions, (_, body) = _split_sized(code[1:], 0)
            sections[index] = kind, code[:1] + _join_sized([*functions, (b"", mutate_bytes(random, body))])
    return {"input.wasm": cart[:8] + _join_sized(sections)}
