import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem, CaptureSink, saturn
from chiplane.saturn import Control, Ponesound
from tests.drivers.saturn.assembly import EXECUTE, WAVE, build_image, build_ssf, configure_slot
from tests.drivers.saturn.ponesound.harness import encode_pcm, generate_tone

SINE = encode_pcm(generate_tone(441, 1001 / 22_050, 22_050))


def measure_frequency(frames, rate=48_000):
    return abs(np.fft.rfft(frames[:, 0])).argmax() * rate / len(frames)


def test_the_module_exports_its_public_names():
    assert saturn.__all__ == ["Control", "Ponesound", "Sample"]


@pytest.mark.parametrize("is_original", [False, True])
def test_ponesound_plays_at_the_system_rate_and_survives_a_system_stop(request, is_original):
    driver = request.getfixturevalue("third_party_directory") / "saturn/ponesound/sdrv.bin" if is_original else None
    with AudioSystem.offline() as audio, Ponesound(audio, driver) as pone:
        sound = pone.load(SINE, rate=22_050)
        pone.play(sound, Control.FORWARD_LOOP)
        audio.stop()
        assert measure_frequency(audio.render(1.0)) == 441
        pone.cease(sound)
        assert not audio.render(0.5)[4800:].any()


def test_ponesound_plays_on_a_live_system():
    sink = CaptureSink()
    with AudioSystem(sink=sink) as audio, Ponesound(audio) as pone:
        pone.play(pone.load(SINE, rate=22_050), Control.FORWARD_LOOP)
        pone.voice.stop(at=audio.frame + 48_000)
        assert pone.voice.wait(20) and pone.voice.error is None
    assert measure_frequency(sink.frames) == pytest.approx(441, abs=3)


def test_calls_after_close_raise():
    with AudioSystem.offline() as audio:
        pone = Ponesound(audio)
        pone.close()
        with pytest.raises(chiplane.ClosedError):
            pone.set_master_volume(3)


def test_an_invalid_driver_is_rejected_with_its_file_name(tmp_path):
    (tmp_path / "sdrv.bin").write_bytes(b"not a driver")
    with AudioSystem.offline() as audio, pytest.raises(chiplane.FileError, match=r"sdrv\.bin: the driver did not"):
        Ponesound(audio, tmp_path / "sdrv.bin")


def test_a_minissf_plays_from_the_library(tmp_path):
    (tmp_path / "SET.SSFLIB").write_bytes(
        build_ssf(build_image(configure_slot(0) + EXECUTE, {WAVE: generate_tone(441, 0.1, 44_100)}))
    )
    (tmp_path / "01.minissf").write_bytes(build_ssf(tags="_lib=set.ssflib\nlength=0:02"))
    song = chiplane.register(tmp_path / "01.minissf", "music")
    with AudioSystem.offline() as audio:
        audio.play(song)
        assert (song.length, measure_frequency(audio.render(1.0))) == (2, 441)
