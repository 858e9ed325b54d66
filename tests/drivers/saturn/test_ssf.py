import os
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chiplane.base.errors import ChiplaneError, FileError, LimitError
from chiplane.drivers import registry
from chiplane.drivers.format import Track
from chiplane.drivers.saturn import SSF, psf
from chiplane.drivers.saturn.ssf import VOLUME
from tests.drivers.saturn.assembly import EXECUTE, WAVE, build_image, build_ssf, configure_slot, decode_frames

TAGS = "title=Opening\nartist=Somebody\nlength=1:02.5\nfade=4\nvolume=0.5\n"


def write_and_load(directory, files):
    """Writes all `files`, and loads the first."""
    for name, data in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(data)
    return registry.load_path(directory / next(iter(files)))


def get_ram_image(sound):
    return sound.data[VOLUME.size :]


@pytest.mark.parametrize(
    "text",
    [
        TAGS,
        TAGS.replace("\n", "\r\n"),
        TAGS.replace("\n", "\r"),
        "\ufeff" + TAGS.rstrip() + "\0\0",
        "\n  TITLE = Opening\t\nno equals sign\nArtist=Somebody\nLength=0:01:02,5\nFade=4.\nVolume=,5\nutf8=1",
    ],
)
def test_tags_are_read_however_they_were_typed(text):
    sound = registry.load_bytes(build_ssf(b"x", text))
    assert (sound.tags, sound.tracks) == ({"title": "Opening", "author": "Somebody"}, (Track("Opening", 62.5, 4),))
    assert sound.details["volume"] == "0.5"


def test_a_repeated_tag_has_several_lines_and_absent_ones_have_defaults():
    sound = registry.load_bytes(build_ssf(b"x", "comment=one\ncomment=två\nlength="))
    assert (sound.tags, sound.tracks) == ({"comment": "one\ntvå"}, (Track(),))


@pytest.mark.parametrize(("volume", "level"), [("", 1270), ("0.5", 635), ("-2", -2540), ("1e9", 19_050)])
def test_the_volume_tag_scales_the_sound_up_to_15_times(volume, level):
    sound = registry.load_bytes(
        build_ssf(build_image(configure_slot(0) + EXECUTE, {WAVE: [1280] * 200}), f"volume={volume}")
    )
    assert decode_frames(SSF.create(sound.data, 44_100, 1).render(500))[-1, 0] == level


def test_libraries_are_overlaid_in_order_and_gaps_are_zero(tmp_path):
    files = {
        "song.minissf": build_ssf(b"MMMM", "_lib=one.ssflib\n_lib2=two.ssflib\n_lib4=ignored.ssflib\ntitle=Song", 2),
        "one.ssflib": build_ssf(b"1111", "_lib=base.ssflib\ntitle=Library", 1),
        "base.ssflib": build_ssf(b"BB"),
        "two.ssflib": build_ssf(b"2\0\0\0\x002", address=5),
    }
    sound = write_and_load(tmp_path, files)
    assert (get_ram_image(sound), sound.tags) == (b"B1MMM2\0\0\0\x002", {"title": "Song"})
    standalone_sound = registry.load_bytes(sound.standalone)
    assert (standalone_sound.data, standalone_sound.tags, standalone_sound.tracks) == (
        sound.data,
        sound.tags,
        sound.tracks,
    )


@pytest.mark.parametrize("name", ["SHARED\\Épisode.SSFLIB", "shared/épisode.ssflib", "./Shared/e\u0301pisode.ssflib"])
def test_a_library_is_found_in_any_letter_case_with_either_slash(tmp_path, name):
    assert (
        get_ram_image(
            write_and_load(
                tmp_path, {"a.minissf": build_ssf(tags=f"_LIB={name}"), "Shared/épisode.SsfLib": build_ssf(b"L")}
            )
        )
        == b"L"
    )


VALID_FILE = build_ssf(b"program")
BAD_FILES = {
    "CRC": VALID_FILE[:-1] + b"?",
    "truncated inside": VALID_FILE[:10],
    "truncated: its header declares": VALID_FILE[:-3],
    "cannot be decompressed": b"PSF\x11\0\0\0\0\2\0\0\0" + zlib.crc32(b"no").to_bytes(4, "little") + b"no",
    "loaded at 0x7ffff, extends past the 512 KiB": build_ssf(b"ab", address=0x7FFFF),
    "loaded at 0x0, extends past the 512 KiB": build_ssf(bytes(20 << 20)),
    "no program": build_ssf(tags="title=Nothing"),
    "length tag is 'long'": build_ssf(b"x", "length=long"),
    "volume tag is 'nan'": build_ssf(b"x", "volume=nan"),
    "library 'missing.ssflib': is not in": build_ssf(tags="_lib=missing.ssflib"),
    "library 'A.ssf': is circular": build_ssf(tags="_lib=A.ssf"),
    "library 'back.ssflib': library 'a.ssf': is circular": build_ssf(tags="_lib=back.ssflib"),
    "library 'damaged.ssflib': corrupt": build_ssf(tags="_lib=damaged.ssflib"),
    "library 'dreamcast.dsflib': not an SSF": build_ssf(tags="_lib=dreamcast.dsflib"),
    "library 'pipe': is not in": build_ssf(tags="_lib=pipe"),
    "library 'no/folder': is not in": build_ssf(tags="_lib=no/folder"),
    r"library 'a\\x00b': is not in": build_ssf(tags="_lib=a\0b"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, cause):
    os.mkfifo(tmp_path / "pipe")
    others = {
        "back.ssflib": build_ssf(tags="_lib=a.ssf"),
        "damaged.ssflib": BAD_FILES["CRC"],
        "dreamcast.dsflib": b"PSF\x12",
    }
    with pytest.raises(FileError, match=f"a.ssf: .*{cause}"):
        write_and_load(tmp_path, {"a.ssf": BAD_FILES[cause], **others})


def test_libraries_nest_ten_deep_and_no_more(tmp_path):
    chain = {f"{index}.ssf": build_ssf(b"x", f"_lib={index + 1}.ssf" * (index < 11)) for index in range(12)}
    with pytest.raises(LimitError, match="10 deep"):
        write_and_load(tmp_path, chain)
    assert get_ram_image(registry.load_path(tmp_path / "1.ssf")) == b"x"


def test_libraries_that_fan_out_are_refused_quickly(tmp_path):
    names = ["_lib", *(f"_lib{index}" for index in range(2, 30))]
    files = {
        f"{index}.ssf": build_ssf(b"x", "".join(f"{name}={index + 1}.ssf\n" for name in names) * (index < 9))
        for index in range(10)
    }
    with pytest.raises(LimitError, match="more than 64"):
        write_and_load(tmp_path, files)


def test_loading_bytes_that_need_a_library_names_the_library():
    with pytest.raises(FileError, match=r"needs the library 'x\.ssflib'"):
        registry.load_bytes(build_ssf(tags="_lib=x.ssflib"))


@given(offset=st.integers(0, 90), patch=st.binary(max_size=6), kept_bytes=st.integers(1, 200))
def test_a_corrupt_file_loads_or_raises_a_chiplane_error(offset, patch, kept_bytes):
    file = build_ssf(b"program", TAGS)
    try:
        sound = registry.load_bytes((file[:offset] + patch + file[offset + len(patch) :])[:kept_bytes], "ssf")
    except ChiplaneError as error:
        assert "\n" not in str(error)
    else:
        assert get_ram_image(sound) == b"program"


@pytest.mark.parametrize(
    ("title", "library", "encoding"), [("サクラ大戦", "表.ssflib", "cp932"), ("Rêve™", "Café.ssflib", "cp1252")]
)
def test_tags_and_library_names_in_a_legacy_encoding_are_decoded(tmp_path, title, library, encoding):
    song = psf.build_psf(b"", {"title": title.encode(encoding), "_lib": library.encode(encoding)})
    sound = write_and_load(tmp_path, {"a.minissf": song, library: psf.build_psf(b"data", {})})
    assert (sound.tags["title"], get_ram_image(sound)) == (title, b"data")
