import numpy as np
import pytest
from toy_console import compute_expected_samples, encode_toy_file

import chiplane
from chiplane import AudioSystem
from chiplane.api.scenes.player import ScenePlayer
from chiplane.api.scenes.reader import load_scene
from tests.support import LEVEL, RATE, encode_wav, get_largest_step


@pytest.fixture
def write_scene(tmp_path):
    (tmp_path / "flat.toy").write_bytes(encode_toy_file(level=LEVEL))
    (tmp_path / "saw.toy").write_bytes(encode_toy_file(saw=8))
    (tmp_path / "flat.wav").write_bytes(encode_wav([LEVEL] * 100))

    def write_and_load(text, encoding="utf-8", newline="\n"):
        (tmp_path / "scene.toml").write_text(text, encoding, newline=newline)
        return load_scene(tmp_path / "scene.toml")

    return write_and_load


def render_scene(scene):
    with AudioSystem.offline() as audio:
        ScenePlayer(audio, scene)
        return audio.render(1.0)


def test_voices_share_the_entry_gain_and_groups_and_levels_apply(write_scene):
    output = render_scene(
        write_scene("""
        levels.vocals = 128
        groups.far = { gain = 0.5, pan = 1 }
        entries.choir = { file = "flat.toy", count = 8, gain = 0.5, group = "far", type = "vocals" }
        entries.hum = { file = "flat.wav", loop = true, pan = -1, start = 0.5 }
        """)
    )
    assert (output[:, 1] == round(LEVEL / 4 * (128 / 255) ** 1.66)).all()
    assert output[:, 0].tolist() == [0] * (RATE // 2) + [LEVEL] * (RATE // 2)
    assert chiplane.levels() == chiplane.Levels()


def test_voices_are_spread_in_time_and_pan(write_scene):
    output = render_scene(
        write_scene('[entries.a]\nfile = "saw.toy"\ncount = 2\nspread_time = 0.5\nspread_pan = 1\nposition = 2')
    )
    assert np.array_equal(output[:, 0], compute_expected_samples(2 * RATE, RATE, saw=4))
    assert np.array_equal(output[RATE // 4 :, 1], compute_expected_samples(2 * RATE, RATE - RATE // 4, saw=4))


def test_scaling_keeps_the_level_and_stops_the_newest_voices_first(write_scene, audio):
    player = ScenePlayer(audio, write_scene('[entries.a]\nfile = "flat.toy"\ncount = 10'))
    oldest_voices, blocks = audio.voices[:3], [audio.render(0.05)]
    for count in (200, 3):
        player.scale_entry("a", count)
        blocks.append(audio.render(0.2))
        assert len(audio.voices) == count
    assert audio.voices == oldest_voices
    assert np.abs(np.concatenate(blocks) - LEVEL).max() <= 1
    player.remove_entry("a")
    assert get_largest_step(audio.render(0.2)) <= LEVEL / 100 and not audio.is_playing


def test_a_bom_and_crlf_line_ends_do_not_change_a_scene(write_scene):
    text = '# Café\n[entries.a]\nfile = "saw.toy"\ntype = "Music"\n'
    assert np.array_equal(render_scene(write_scene(text, "utf-8-sig", "\r\n")), render_scene(write_scene(text)))


VALID_PREFIX = '[entries.first]\nfile = "flat.toy"\ngain = 1\n\n[entries.second]\n'


@pytest.mark.parametrize(
    ("text", "message_pattern"),
    [
        (
            VALID_PREFIX + 'file = "flat.toy"\ngian = 1',
            "line 7, entries.second.gian: unknown key 'gian'; did you mean 'gain'",
        ),
        (VALID_PREFIX + 'flie = "flat.toy"', "line 6, entries.second.flie: .*did you mean 'file'"),
        (VALID_PREFIX + 'file = "flat.toy"\ngain = "loud"', "line 7, entries.second.gain: gain must be a number"),
        (VALID_PREFIX + 'file = "flat.toy"\ngain = nan', "line 7.*gain must be a number"),
        (VALID_PREFIX + 'file = "flat.toy"\ntrack = 2', "line 7.*no track 2"),
        (VALID_PREFIX + 'file = "none.gbs"', "line 6.*none.gbs: No such file"),
        (VALID_PREFIX + 'file = "flat.toy"\ngroup = "iu"\n[groups.ui]', "line 7.*no group 'iu'; did you mean 'ui'"),
        (VALID_PREFIX + "count = 2", "line 5, entries.second: an entry needs a file"),
        (VALID_PREFIX + 'file = "flat.toy"\n[levels]\nmusik = 3', "line 8, levels.musik: .*did you mean 'music'"),
        ('[entry.a]\nfile = "flat.toy"', "line 1, entry: .*did you mean 'entries'"),
        ('[[entries]]\nfile = "flat.toy"', r"written like \[entries.NAME\]"),
        ("version = 2", "version 1, not 2"),
        ("[entries.a]\nfile = flat.toy", "not valid TOML.*line 2"),
        ("", "no entries"),
    ],
)
def test_an_error_gives_its_location_and_the_closest_valid_name(write_scene, text, message_pattern):
    with pytest.raises(chiplane.FileError, match=message_pattern):
        write_scene(text)
