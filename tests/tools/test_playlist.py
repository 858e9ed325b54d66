import os
from pathlib import Path

import pytest

from chiplane.drivers import registry
from chiplane.drivers.common import m3u
from chiplane.tools.playlist import InputReader, register_track
from tests.drivers.gameboy.harness import RATE, build_gbs, capture_writes

GBS = build_gbs("Init: ldh [$30], a\nret", songs=5)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.gbs", "b.gbs"):
        Path(name).write_bytes(GBS)


def read_items(path):
    errors = []
    return list(InputReader(errors.append).read_items([Path(path)])), list(map(str, errors))


def list_songs(path):
    """Returns the file name, the song that its init routine receives, the name and the length of each track."""
    items, errors = read_items(path)
    assert not errors
    songs = []
    for item in items:
        sound = register_track(item.sound, item.selection, {})
        machine = registry.get_format("gbs").create(sound.sound.data, RATE, sound.track)
        songs.append((item.file.name, capture_writes(machine, 0.01, 0xFF30)[-1], sound.song.name, sound.length))
    return songs


def test_an_entry_selects_its_song_among_tracks_of_the_same_name_and_length():
    Path("01.m3u").write_text("a.gbs::GBS,0,Theme,0:02")
    Path("02.m3u").write_text("a.gbs::GBS,3,Theme,0:02")
    assert list_songs("02.m3u") == [("a.gbs", 3, "Theme", 2)]


def test_a_list_may_name_several_files():
    Path("a.m3u").write_text("a.gbs::GBS,1,A,1\nb.gbs::GBS,2,B,2\na.gbs::GBS,4,C,3")
    assert list_songs("a.m3u") == [("a.gbs", 1, "A", 1), ("b.gbs", 2, "B", 2), ("a.gbs", 4, "C", 3)]


@pytest.mark.parametrize("path", ["best.m3u8", "lists/best.m3u"])
def test_a_second_list_has_its_own_songs_names_and_lengths(path):
    Path("lists").mkdir()
    Path("a.m3u").write_text("a.gbs::GBS,0,Zero,1\na.gbs::GBS,1,One,1")
    name = os.path.relpath("a.gbs", Path(path).parent)
    Path(path).write_text(f"{name}::GBS,4,Four,7\n{name}::GBS,1,Long,9\n{name}::GBS,0")
    assert list_songs(path) == [("a.gbs", 4, "Four", 7), ("a.gbs", 1, "Long", 9), ("a.gbs", 0, "Zero", 1)]


def test_lists_of_one_line_share_their_numbering():
    Path("01.m3u").write_text("a.gbs::GBS,1,First,1")
    Path("05.m3u").write_text("a.gbs::GBS,5,Last,1")
    assert [list_songs(name)[0][1] for name in ("01.m3u", "05.m3u")] == [0, 4]


def test_a_missing_entry_is_reported_with_its_line_and_the_rest_play():
    Path("empty.m3u").write_text("#EXTM3U")
    Path("list.m3u").write_text("gone.gbs\nempty.m3u\nC:\\Music\\B.GBS\na.gbs::GBS,9")
    items, errors = read_items("list.m3u")
    assert [item.file.name for item in items] == ["b.gbs"]
    expected_texts = ["line 1: there is no file 'gone.gbs'", "is empty", "line 4: there is no song 9"]
    assert all(text in error for text, error in zip(expected_texts, errors, strict=True))


def test_nested_lists_are_refused_before_any_file_is_loaded():
    for level in range(7):
        Path(f"{level}.m3u").write_text((f"{level + 1}.m3u\n" if level < 6 else "a.gbs\n") * 10)
    items, errors = read_items("0.m3u")
    assert not items and len(errors) == 1 and "more than 100,000 entries" in errors[0]
    assert len(read_items("4.m3u")[0]) == 1000


@pytest.mark.parametrize("list_name", ["{}.M3U", "list {}.m3u"])
@pytest.mark.parametrize("path", [".", "../all.m3u"])
def test_the_number_of_reads_is_linear_in_the_number_of_files(monkeypatch, list_name, path):
    Path("in").mkdir()
    monkeypatch.chdir("in")
    for index in range(40):
        Path(f"g{index}.gbs").write_bytes(GBS)
        Path(list_name.format(f"g{index}")).write_text(f"G{index}.GBS::GBS,2,Name")
    Path("../all.m3u").write_text("".join(f"IN\\G{index}.GBS\n" for index in range(40)))
    listings, reads, list_directory, read_lines = [], [], os.listdir, m3u.read_lines
    monkeypatch.setattr(os, "listdir", lambda path: listings.append(path) or list_directory(path))
    monkeypatch.setattr(m3u, "read_lines", lambda path: reads.append(path) or read_lines(path))
    assert [item.sound.tracks[0].name for item in read_items(path)[0]] == ["Name"] * 40
    assert len(listings) <= 3 and len(reads) <= 41


@pytest.mark.parametrize("url", ["file:a%00.gbs", "file:%00.m3u", "file://["])
def test_a_malformed_file_url_is_an_error_for_its_line_only(url):
    Path("list.m3u").write_text(f"{url}\nb.gbs\n")
    items, errors = read_items("list.m3u")
    assert [item.file.name for item in items] == ["b.gbs"]
    assert errors == [f"list.m3u: line 1: there is no file {url!r}"]
