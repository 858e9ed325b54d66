import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chiplane.base.errors import FileError
from chiplane.drivers.pcm import adx, adx_header
from tests.drivers.pcm.adx_files import encode_adx, make_header
from tests.drivers.pcm.files import decode_audio
from tests.drivers.pcm.peers import encode_file, make_wav, run_ffmpeg

IMPULSE = b"\x00\xff\x10" + bytes(15)


def decode_to_list(file):
    return np.frombuffer(adx.decode_file(file), np.int16).tolist()


@pytest.mark.parametrize(
    ("rate", "weights"),
    [(44_100, (7334, -3283)), (22_050, (6569, -2634)), (7680, (4401, -1182)), (23_040, (6631, -2684))],
)
def test_coefficients_match_known_values(rate, weights):
    assert adx_header.coefficients(rate) == pytest.approx(weights, abs=0 if rate % 22_050 == 0 else 1)


@pytest.mark.parametrize(("version", "expected"), [(3, [256, 458, 614, 731]), (4, [256, 458, 614, 732])])
def test_rounding_depends_on_the_version(version, expected):
    assert decode_to_list(make_header(4, version=version) + IMPULSE) == expected


def test_channels_alternate_by_frame_and_start_from_the_headers_history():
    file = make_header(2, channels=2, version=4, histories=[(0, 0), (458, 256)]) + IMPULSE + bytes(18)
    assert decode_to_list(file) == [256, 614, 458, 732]


def test_samples_are_clamped_and_nibbles_signed():
    assert decode_to_list(make_header(3) + b"\x1f\xff\x78\x80" + bytes(14)) == [32_767, -6866, -32_768]


def test_an_encoded_sine_round_trips():
    wave = 20_000 * np.sin(np.arange(5000) / 10)
    assert np.std(decode_to_list(encode_adx(wave, 44_100)) - wave) < 50


@pytest.mark.parametrize(("version", "channels", "offset"), [(3, 1, 0x14), (4, 2, 0x20), (4, 6, 0x30)])
def test_the_loop_block_is_found_wherever_the_layout_puts_it(version, channels, offset):
    head = make_header(128, channels=channels, version=version, loop=(32, 96))
    assert head[offset + 8 : offset + 12] == (32).to_bytes(4)
    assert adx_header.parse_header(head, 10_000).loop == (32, 96)


@pytest.mark.parametrize(
    "head", [make_header(128), make_header(64, loop=(32, 96)), make_header(128, version=5, loop=(32, 96))]
)
def test_a_loop_that_is_absent_or_past_the_end_is_none(head):
    assert adx_header.parse_header(head, 10_000).loop is None


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"RIFF" * 20, "not an ADX"),
        (make_header(32)[:-1], "truncated"),
        (make_header(33) + IMPULSE, "specifies 72 bytes"),
        (make_header(32, flags=8) + IMPULSE, "encrypted"),
        (make_header(32, kind=4) + IMPULSE, "type 4"),
        (make_header(32, channels=0) + IMPULSE, "0 channels"),
    ],
)
def test_an_invalid_file_is_rejected_with_its_cause(file, cause):
    with pytest.raises(FileError, match=cause):
        adx.decode_file(file)


@given(offset=st.integers(0, 50), patch=st.binary(min_size=1, max_size=4))
def test_a_damaged_header_decodes_within_the_file_or_is_refused(offset, patch):
    file = make_header(64, version=4, loop=(0, 64)) + 2 * IMPULSE
    try:
        assert len(decode_to_list(file[:offset] + patch + file[offset + len(patch) :])) <= 32 * len(file) // 18
    except FileError as error:
        assert "ADX" in str(error)


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(("channels", "frames"), [(1, 159), (1, 1100), (2, 1024), (3, 199)])
def test_a_long_file_follows_the_recurrence_through_noise_clipping_and_silence(version, channels, frames):
    data = np.random.default_rng(frames).integers(0, 256, (frames, channels, 18), np.uint8)
    data[:, :, 0] = 0
    data[20:25, :, 0], data[40 : frames // 2] = 31, 0
    expected = np.empty((channels, 32 * frames), int)
    for channel in range(channels):
        samples = [0, 0]
        for high, low, *pairs in data[:, channel].tolist():
            for nibble in (half for pair in pairs for half in divmod(pair, 16)):
                first, second = 7334 * samples[-1], -3283 * samples[-2]
                predicted = (first >> 12) + (second >> 12) if version == 3 else (first + second) >> 12
                samples.append(max(-32_768, min(32_767, predicted + ((nibble ^ 8) - 8) * (256 * high + low + 1))))
        expected[channel] = samples[2:]
    file = make_header(32 * frames, channels=channels, version=version) + data.tobytes()
    assert decode_to_list(file) == expected.T.ravel().tolist()
    if channels <= 2:
        assert np.array_equal(decode_audio(file), expected.T)
    else:
        # The centre is mixed into each side at -3 dB, and the sum is scaled so that it cannot clip.
        downmix = (expected[:2] + 0.5**0.5 * expected[2]) / (1 + 0.5**0.5)
        np.testing.assert_allclose(decode_audio(file), downmix.T, rtol=0, atol=0.51)


@pytest.mark.parametrize("channels", [1, 2])
def test_an_adx_written_to_a_pipe_gives_the_frames_of_one_written_to_a_file(tmp_path, channels):
    piped = run_ffmpeg("-i", "-", "-f", "adx", "-", data=make_wav(3200, channels))
    expected = decode_audio(encode_file(tmp_path / "a.adx", make_wav(3200, channels)))
    assert len(expected) == 3200 and np.array_equal(decode_audio(piped), expected)
