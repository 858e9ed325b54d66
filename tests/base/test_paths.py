import os

import pytest

from chiplane.base.paths import find_file


def create_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


@pytest.mark.parametrize("is_confined", [False, True])
@pytest.mark.parametrize(
    ("name", "file_name"),
    [
        ("my%20song.wav", "my song.wav"),
        ("100%25.wav", "100%25.wav"),
        (r"C:\Music\song.wav", "song.wav"),
        (r"\\server\Music\Album\song.wav", "album/song.wav"),
        ("file:///C:/Music/Caf%C3%A9.wav", "Café.wav"),
        ("/home/nobody/song.wav", "song.wav"),
        (r".\DISC\SONG.WAV", "disc/song.wav"),
        ("CAFE\u0301.wav", "café.wav"),
        ("CAFÉ.wav", os.fsdecode(b"caf\xe9.wav")),
        ("ソング.wav", os.fsdecode("ソング.wav".encode("cp932"))),
        ("表.wav".encode("cp932").decode("cp1252"), "表.wav"),
    ],
    ids=ascii,
)
def test_a_name_from_another_computer_finds_its_file(tmp_path, name, file_name, is_confined):
    expected = create_file(tmp_path / file_name)
    assert find_file(tmp_path, name, is_confined) == expected


def test_the_most_literal_match_has_priority(tmp_path):
    names = ["a b.wav", "a%20b.wav", "A B.wav", "disc/a b.wav"]
    paths = [create_file(tmp_path / name) for name in names]
    assert [find_file(tmp_path, name) for name in names] == paths
    assert find_file(tmp_path, "DISC/a%20b.wav") == paths[3]


def test_a_confined_name_does_not_leave_the_directory(tmp_path):
    outside, directory = create_file(tmp_path / "a.wav"), create_file(tmp_path / "disc/b.wav").parent
    for name in ("../a.wav", r"..\A.WAV", str(outside), outside.as_uri(), "%2E%2E/a.wav"):
        assert find_file(directory, name).samefile(outside)
        assert find_file(directory, name, is_confined=True) is None


@pytest.mark.parametrize("name", ["", ".", "a\0", "x" * 5000, "http://example.org/a.wav", "a.wav/b"], ids=len)
def test_a_name_of_no_local_file_gives_none(tmp_path, name):
    create_file(tmp_path / "a.wav")
    assert find_file(tmp_path, name) is None
