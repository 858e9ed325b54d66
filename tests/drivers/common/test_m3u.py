import pytest

from chiplane.base.errors import FileError
from chiplane.drivers import registry
from chiplane.drivers.format import Track
from tests.drivers.gameboy.harness import RATE, build_gbs, capture_writes

PLAYLIST = "# @TITLE Game\n# Composer: Someone\na.gbs::GBS,0,One,0:02,,1\nnonsense\na.gbs::GBS,1,Two,0:03\n"


@pytest.fixture
def load_with_playlists(tmp_path):
    def write_and_load(**playlists):
        (tmp_path / "a.gbs").write_bytes(build_gbs("Init: ldh [$30], a\nret", songs=3))
        for name, text in playlists.items():
            (tmp_path / f"{name}.M3U").write_bytes(text if isinstance(text, bytes) else text.encode())
        return registry.load_path(tmp_path / "a.gbs")

    return write_and_load


def get_song_numbers(sound):
    create = registry.get_format("gbs").create
    return [capture_writes(create(sound.data, RATE, track + 1), 0.01, 0xFF30)[-1] for track in range(len(sound.tracks))]


@pytest.mark.parametrize(
    "text", [PLAYLIST, "\ufeff" + PLAYLIST.replace("\n", "\r\n"), PLAYLIST.replace("\n", "\r").strip()]
)
def test_a_list_names_and_times_the_tracks(load_with_playlists, text):
    sound = load_with_playlists(a=text)
    assert sound.tracks == (Track("One", 2, 1), Track("Two", 3), Track())
    assert (get_song_numbers(sound), sound.tags["title"], sound.tags["composer"]) == ([0, 1, 2], "Game", "Someone")


@pytest.mark.parametrize(("numbers", "expected"), [(["$01"], [1, 0, 2]), ([2, 1], [2, 1, 0]), ([1, 3], [0, 2, 1])])
def test_songs_count_from_0_unless_they_cannot(load_with_playlists, numbers, expected):
    assert (
        get_song_numbers(load_with_playlists(a="".join(f"a.gbs::GBS,{number},Name\n" for number in numbers)))
        == expected
    )


@pytest.mark.parametrize(
    ("fields", "track"),
    [(r"Up\, 2,1:01:01.5,-,10", Track("Up, 2", 3661.5, 10)), ("Up, down,,0:20", Track("Up, down", 40)), ("", Track())],
)
def test_track_names_and_times_are_parsed(load_with_playlists, fields, track):
    assert load_with_playlists(a=f"a.gbs::GBS,0,{fields}").tracks == (track, Track(), Track())


def test_lists_of_one_track_each_are_read_together_in_order(load_with_playlists):
    assert get_song_numbers(
        load_with_playlists(b2="a.gbs::GBS,0,B", b1="x/A.GBS::GBS,2,A", other="z.gbs::GBS,1,Z", plain="a.gbs\n")
    ) == [2, 0, 1]


def test_the_list_goes_into_a_bank_with_the_file(load_with_playlists):
    sound = load_with_playlists(a=PLAYLIST + "a.gbs::GBS,0,Again")
    assert registry.load_bytes(sound.standalone, "gbs") == sound


@pytest.mark.parametrize(
    ("text", "message"),
    [("\na.gbs::GBS,7,X", "a.M3U: line 2: there is no song 7"), (bytes(9) + b"\xff\x01\x02", "NUL")],
)
def test_an_invalid_playlist_is_an_error(load_with_playlists, text, message):
    with pytest.raises(FileError, match=message):
        load_with_playlists(a=text)


@pytest.mark.parametrize("times", [b"NaN, 0", b"1e308, 0", b"-1, 0", b"[], 0", b"1, Infinity", b"1, -1"])
def test_a_stored_track_list_with_an_invalid_time_is_an_error(times):
    with pytest.raises(FileError, match="track list at its end is damaged"):
        registry.load_bytes(b'GBS\1\n[[[0, "One", %s]], {}]\nchiplane playlist 1' % times)


@pytest.mark.parametrize(
    ("name", "encoding"), [("タイトル画面", "cp932"), ("Pokémon", "cp1252"), ("曲", "utf-16"), ("曲", "utf-16-be")]
)
def test_a_list_in_another_encoding_has_readable_names(load_with_playlists, name, encoding):
    assert load_with_playlists(a=f"a.gbs::GBS,0,{name},0:02\r\n".encode(encoding)).tracks[0] == Track(name, 2)


def test_entries_for_another_file_are_ignored(load_with_playlists):
    assert load_with_playlists(a="b.gbs::GBS,7,B\na.gbs::GBS,1,A").tracks == (Track("A"), Track(), Track())


def test_the_list_of_a_renamed_file_applies_unless_the_old_name_exists(load_with_playlists, tmp_path):
    assert load_with_playlists(a="old.gbs::GBS,1,A").tracks[0].name == "A"
    (tmp_path / "old.gbs").touch()
    assert load_with_playlists().tracks[0].name == ""


@pytest.mark.parametrize("name", ["a.m3u8", "other.M3U8"])
def test_an_m3u8_is_read(load_with_playlists, tmp_path, name):
    (tmp_path / name).write_text(PLAYLIST)
    assert load_with_playlists().tracks[1].name == "Two"


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("Pokémon", "utf-8"), ("Pokémon™", "cp1252"), ("ゼルダの伝説", "cp932"), ("ゼルダの伝説", "utf-8")],
)
def test_the_header_text_is_decoded(title, encoding):
    data = build_gbs("Init: ret")
    sound = registry.load_bytes(data[:16] + title.encode(encoding).ljust(96, b"\0") + data[112:])
    assert sound.tags == {"title": title}
