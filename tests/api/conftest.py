import pytest

from chiplane.sampled import Collection
from tests.support import RATE, encode_wav, make_noise


@pytest.fixture
def collection(tmp_path):
    return Collection(tmp_path / "collection")


@pytest.fixture
def song_paths(tmp_path):
    """WAV files of one, two and three seconds."""
    paths = [tmp_path / f"{name}.wav" for name in ("one", "two", "three")]
    for seconds, path in enumerate(paths, 1):
        path.write_bytes(encode_wav(make_noise(seconds * RATE, seed=seconds)))
    return paths
