import os

import numpy as np
import soundfile

from chiplane.sinks.wav import WavWriter
from tests.support import make_noise, read_wav


def test_the_file_is_valid_after_every_write(tmp_path):
    writer = WavWriter(tmp_path / "a.wav", 44_100)
    for count in (1, 2):
        writer.write(make_noise(100))
        assert np.array_equal(read_wav(tmp_path / "a.wav"), np.tile(make_noise(100), (count, 1)))
    writer.close()


def test_past_4_gib_it_is_rf64(tmp_path):
    path = tmp_path / "long.wav"
    WavWriter(path, 48_000).close()
    os.truncate(path, 80 + 2**32)  # sparse
    writer = WavWriter(path, 48_000, resume=True)
    writer.write(make_noise(100))
    writer.close()
    assert (soundfile.info(path).format, soundfile.info(path).frames) == ("RF64", 2**30 + 100)
    assert np.array_equal(soundfile.read(path, start=2**30, dtype="int16")[0], make_noise(100))
