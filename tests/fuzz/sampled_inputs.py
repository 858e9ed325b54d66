"""Generates mutated WAV and ADX files and cue sheets. Each generator returns files by name, the input first."""

import struct
from functools import cache

from tests.drivers.pcm import adx_files
from tests.drivers.pcm.files import (
    CUE_SHEET,
    make_chunk,
    make_fmt_chunk,
    make_id3_tag,
    make_music,
    make_riff,
    make_smpl_chunk,
)
from tests.fuzz.mutations import BOUNDARY_INTEGERS, mutate_bytes, mutate_list, mutate_text

SAMPLES = make_music(588 * 6).tobytes()
WAV = make_riff(make_fmt_chunk(rate=44_100), make_chunk(b"data", SAMPLES))
ADPCM_COEFFICIENTS = (256, 0, 512, -256, 0, 0, 192, 64, 240, 0, 460, -208, 392, -232)
FORMAT_CHUNKS = [
    *(make_fmt_chunk(channels, 22_050, bits) for channels in (1, 2, 6) for bits in (8, 16, 24, 32)),
    *(make_fmt_chunk(2, 48_000, bits, tag) for bits, tag in [(32, 3), (64, 3), (8, 6), (8, 7), (4, 0x69)]),
    make_chunk(b"fmt ", struct.pack("<2H2I4HIH14x", 0xFFFE, 6, 48_000, 576_000, 12, 16, 22, 16, 0x3F, 1)),
    make_chunk(b"fmt ", struct.pack("<2H2I4H", 0x11, 1, 8000, 4055, 256, 4, 2, 505)),
    make_chunk(b"fmt ", struct.pack("<2H2I5H14h", 2, 1, 8000, 4096, 256, 4, 32, 500, 7, *ADPCM_COEFFICIENTS)),
    make_chunk(b"fmt ", struct.pack("<2H2I4H", 0x31, 1, 8000, 1625, 65, 0, 2, 320)),
]
OPTIONAL_CHUNKS = [
    *(make_smpl_chunk(10, 100, loop_type) for loop_type in range(3)),
    make_chunk(b"wsmp", struct.pack("<I12x5I", 20, 1, 16, 0, 10, 90)),
    make_chunk(b"fact", struct.pack("<I", 100)),
    make_chunk(b"ds64", struct.pack("<3QI", 3000, 2048, 512, 0)),
    make_chunk(b"cue ", struct.pack("<3I4s3I", 1, 1, 10, b"data", 0, 0, 10)),
    make_chunk(b"LIST", b"INFO" + make_chunk(b"INAM", b"Caf\xe9\0") + make_chunk(b"ITRK", b"1\0")),
    make_chunk(b"id3 ", make_id3_tag(16)),
    make_chunk(b"JUNK", b"odd", pad=False),
]


def generate_riff(random):
    chunks = [random.choice(FORMAT_CHUNKS), make_chunk(b"data", SAMPLES[: random.choice((1, 73, 2048, 2048))])]
    chunks += random.sample(OPTIONAL_CHUNKS, random.randrange(4))
    for _ in range(random.randint(1, 2)):
        index = random.choice((0, random.randrange(len(chunks))))
        chunk_id, body = chunks[index][:4], chunks[index][8:]
        match random.randrange(4):
            case 0:
                chunks = mutate_list(random, chunks, OPTIONAL_CHUNKS)
            case 1:
                chunks[index] = make_chunk(chunk_id, body, random.choice(BOUNDARY_INTEGERS))
            case _:
                chunks[index] = make_chunk(chunk_id, mutate_bytes(random, body))
        chunks = chunks or [WAV]
    data = random.choice((b"RIFF",) * 8 + (b"RF64", b"RIFX")) + make_riff(*chunks)[4:]
    data = make_id3_tag() + data if random.random() < 0.05 else data
    return {"input.wav": mutate_bytes(random, data) if random.random() < 0.2 else data}


@cache
def build_adx_seeds():
    frames = adx_files.encode_adx(make_music(32 * 64, 1)[:, 0], 44_100)[-18 * 64 :]
    return [
        adx_files.make_header(32 * 64 // channels, 22_050, channels, version, [(5, -5)] * channels, loop) + frames
        for channels in (1, 2, 8)
        for version in (3, 4, 5)
        for loop in (None, (33, 200))
    ]


def generate_adx(random):
    return {"input.adx": mutate_bytes(random, random.choice(build_adx_seeds()), 56)}


CUE_SHEETS = [
    CUE_SHEET.replace(":10", ":01").replace(":15", ":02").replace(":45", ":04").encode(),
    b'FILE "one.wav" WAVE\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 AUDIO\nINDEX 00 00:00:03\n'
    b'FILE "C:\\rips\\GAME.BIN" MOTOROLA\nINDEX 01 00:00:00\nTRACK 03 AUDIO\nPREGAP 00:02:00\nINDEX 01 00:00:02\n',
]
CUE_EXTRA_LINES = (b'FILE "input.cue" WAVE', b'FILE "" BINARY', b"FILE Game.bin MP3", b"FILE one.wav BINARY")
CUE_EXTRA_LINES += (b"TRACK 99 AUDIO", b"TRACK 04 CDG", b"INDEX 00 00:00:05", b"INDEX 01 00:00:01", b"FLAGS PRE")
CUE_EXTRA_LINES += (b"POSTGAP 00:01:00", b'PERFORMER "Somebody"', b"REM DATE 1995")


def generate_cue(random):
    sheet = mutate_text(random, random.choice(CUE_SHEETS), CUE_EXTRA_LINES)
    return {"input.cue": sheet, "Game.bin": SAMPLES, "one.wav": WAV}
