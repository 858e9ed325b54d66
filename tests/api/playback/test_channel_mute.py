"""A voice's mute is ramped, except before its first frame."""

import numpy as np
import pytest
from toy_console import encode_toy_file

import chiplane
from chiplane import AudioSystem


@pytest.fixture
def audio():
    with AudioSystem.offline() as system:
        yield system


@pytest.fixture(scope="module")
def square():
    return chiplane.upload(encode_toy_file(square=10_000), "music")


@pytest.mark.parametrize("position", [0, 1.5])
def test_a_mute_before_the_first_frame_applies_from_that_frame(audio, square, position):
    voice = audio.play(square, position=position)
    voice.mute("square")
    assert not audio.render(0.1).any()
    voice.seek(3)
    assert not audio.render(0.1).any()


def test_a_later_mute_is_ramped(audio, square):
    audio.play(square).solo("saw", at=1000)
    magnitude = np.abs(audio.render(0.1)[:, 0].astype(int))
    assert (magnitude[:1000] == 10_000).all() and not magnitude[1384:].any()
    assert np.abs(np.diff(magnitude)).max() <= 100
