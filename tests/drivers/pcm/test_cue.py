"""Pregaps and tags of cue sheets."""

import numpy as np
import pytest

from chiplane.drivers import registry
from chiplane.drivers.format import Track
from tests.drivers.pcm.files import decode_audio, make_music
from tests.support import encode_wav

SECTOR_FRAMES = 588
SHEET = """REM DATE 1996
REM made by hand
PERFORMER "セガ"
FILE "サウンド.img" {file_type}
  TRACK 01 AUDIO
    TITLE "オープニング"
    PERFORMER "光田康典"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    INDEX 00 00:00:10
    INDEX 01 00:00:15
  TRACK 03 MODE1/2352
    INDEX 00 00:00:20
    INDEX 01 00:00:25
"""


@pytest.mark.parametrize("file_type", ["BINARY", "WAVE"])
def test_a_pregap_ends_the_previous_track_unless_it_belongs_to_a_data_track(tmp_path, file_type):
    samples, path = make_music(30 * SECTOR_FRAMES), tmp_path / "disc.cue"
    (tmp_path / "サウンド.img").write_bytes(encode_wav(samples, 44_100) if file_type == "WAVE" else samples.tobytes())
    path.write_text(SHEET.format(file_type=file_type), "cp932")
    assert np.array_equal(decode_audio(path, track=1), samples[: 15 * SECTOR_FRAMES])
    assert np.array_equal(decode_audio(path, track=2), samples[15 * SECTOR_FRAMES : 20 * SECTOR_FRAMES])
    sound = registry.load_path(path)
    assert sound.tags == {"date": "1996", "author": "セガ"}
    assert sound.tracks[0] == Track("オープニング", 15 / 75, author="光田康典") and not sound.tracks[2].has_audio


@pytest.mark.parametrize("file_type", ["BINARY", "WAVE"])
def test_a_pregap_at_the_start_of_a_file_ends_the_previous_track(tmp_path, file_type):
    samples, path = make_music(30 * SECTOR_FRAMES), tmp_path / "disc.cue"
    for name, part in zip("ab", np.split(samples, [10 * SECTOR_FRAMES]), strict=True):
        (tmp_path / name).write_bytes(encode_wav(part, 44_100) if file_type == "WAVE" else part.tobytes())
    path.write_text(
        f"FILE a {file_type}\nTRACK 1 AUDIO\nINDEX 1 0:0:2\n"
        f"FILE b {file_type}\nTRACK 2 AUDIO\nINDEX 0 0:0:0\nINDEX 1 0:0:5"
    )
    assert np.array_equal(decode_audio(path, track=1), samples[2 * SECTOR_FRAMES : 15 * SECTOR_FRAMES])
    assert np.array_equal(decode_audio(path, offset=10 / 75), samples[12 * SECTOR_FRAMES : 15 * SECTOR_FRAMES])
    assert np.array_equal(decode_audio(path, track=2), samples[15 * SECTOR_FRAMES :])
