import struct

import numpy as np
import pytest

from chiplane.drivers import registry
from tests.drivers.pcm.files import encode_audio, make_music
from tests.support import encode_wav

TITLES = [("Pokémon™", "cp1252"), ("Pokémon", "utf-8"), ("ゼルダの伝説", "cp932"), ("ゼルダの伝説", "utf-8")]


def build_chunk(chunk_id, data, byte_order="<"):
    return chunk_id + struct.pack(f"{byte_order}I", len(data)) + data + bytes(len(data) % 2)


def add_riff_info(title):
    listing = b"INFO" + build_chunk(b"ICRD", b"1998\0") + build_chunk(b"INAM", title + b"\0")
    return build_chunk(b"RIFF", encode_wav(np.zeros(4))[8:] + build_chunk(b"LIST", listing))


def add_aiff_name(title):
    return build_chunk(b"FORM", encode_audio(make_music(100), "AIFF")[8:] + build_chunk(b"NAME", title, ">"), ">")


def add_id3v1(title):
    return encode_audio(make_music(5000), "MP3") + b"TAG" + title.ljust(30) + bytes(94) + b"\xff"


def add_id3v2(title, encoding_marker=b"\0"):
    frame = b"TIT2" + struct.pack(">IH", len(title) + 1, 0) + encoding_marker + title
    return b"ID3\3\0\0" + struct.pack(">I", len(frame)) + frame + encode_audio(make_music(5000), "MP3")


@pytest.mark.parametrize("build_file", [add_riff_info, add_aiff_name, add_id3v1, add_id3v2])
@pytest.mark.parametrize(("title", "encoding"), TITLES)
def test_an_8_bit_tag_is_decoded(build_file, title, encoding):
    assert registry.load_bytes(build_file(title.encode(encoding)), "wav").tags["title"] == title


def test_a_tag_that_declares_unicode_is_not_reinterpreted():
    assert registry.load_bytes(add_id3v2("Ã©".encode("utf-16"), b"\1"), "mp3").tags["title"] == "Ã©"
