"""Generates mutated Ogg, FLAC and MP3 files. Each generator returns files by name, the input first."""

import zlib
from functools import cache

from tests.drivers.pcm.files import encode_audio, make_chunk, make_fmt_chunk, make_id3_tag, make_music, make_riff
from tests.fuzz.mutations import mutate_bytes, mutate_list

REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@cache
def build_seed(format, subtype=None):
    return encode_audio(make_music(6000), format, subtype, 48_000, title="Title")


def set_ogg_checksum(page):
    """Ogg's CRC has zlib's polynomial, but the opposite bit order and no inversion."""
    page = page[:22] + bytes(4) + page[26:]
    checksum = zlib.crc32(page.translate(REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return page[:22] + checksum.to_bytes(4).translate(REVERSED_BITS) + page[26:]


def generate_ogg(random):
    pages = []
    for serial_number in range(random.choice((1, 1, 1, 2))):  # the encoder's own numbers are random
        parts = build_seed("OGG", random.choice(("VORBIS", "OPUS"))).split(b"OggS")[1:]
        pages += [set_ogg_checksum(b"OggS" + part[:10] + serial_number.to_bytes(4) + part[14:]) for part in parts]
    index = random.randrange(len(pages))
    pages[index] = set_ogg_checksum(mutate_bytes(random, pages[index]))
    return {"input.ogg": b"".join(mutate_list(random, pages) if random.random() < 0.2 else pages)}


def generate_flac(random):
    data = build_seed("FLAC", random.choice(("PCM_16", "PCM_24"))) * random.choice((1, 1, 1, 2))
    offset = random.choice((0, data.index(b"\xff\xf8", 42)))  # the metadata or the first frame
    return {"input.flac": data[:offset] + mutate_bytes(random, data[offset:], 42)}


def generate_mp3(random):
    data = mutate_bytes(random, build_seed("MP3"), 192) + random.choice((b"", b"", build_seed("MP3")))
    if random.random() < 0.1:
        return {"input.wav": make_riff(make_fmt_chunk(tag=0x55), make_chunk(b"data", data))}
    return {"input.mp3": mutate_bytes(random, make_id3_tag(16)) + data if random.random() < 0.2 else data}
