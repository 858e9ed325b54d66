import subprocess
import sys

import pytest

from chiplane.base.text import decode_fields, decode_text

WESTERN_TITLES = ["Pokémon", "©1998 Nintendo", "Link\u2019s Awakening", "Für Elise", "Ça va"]
JAPANESE_TITLES = ["タイトル", "ゼルダの伝説", "増田順一", "戦闘", "ステージ2"]


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [
        (WESTERN_TITLES, "cp1252"),
        (JAPANESE_TITLES, "cp932"),
        *((WESTERN_TITLES + JAPANESE_TITLES, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    ],
)
def test_short_titles_are_decoded(titles, encoding):
    assert [decode_text(title.encode(encoding)) for title in titles] == titles


def test_a_legacy_character_at_the_end_of_a_large_file_is_decoded():
    text = "song.wav\n" * 50_000 + "Pokémon.wav\n"
    assert decode_text(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_fields_share_an_encoding_and_may_end_inside_a_character(encoding):
    fields = {"title": "ポケットモンスター".encode(encoding)[:-1], "author": "森 \0\1".encode(encoding)}
    assert decode_fields(fields) == {"title": "ポケットモンスタ", "author": "森"}


def test_utf_8_does_not_import_the_detector():
    script = """
import sys
from chiplane.base.text import decode_fields, decode_text
decode_text(b"\\xef\\xbb\\xbfPok\\xc3\\xa9mon"), decode_text(b""), decode_fields({"title": b"Title\\0\\0"})
assert "chardet" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
