"""Decoding of sampled files, including nonstandard and damaged ones."""

import io
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import chiplane
from chiplane import ArgumentError, ChiplaneError, FileError
from chiplane.drivers.pcm.options import SAMPLE_BYTES_BY_ENCODING
from tests.drivers.pcm import adx_files
from tests.drivers.pcm.files import (
    CUE_SHEET,
    FILE_FACTORIES,
    decode_audio,
    encode_audio,
    encode_with_comments,
    make_chunk,
    make_fmt_chunk,
    make_id3_tag,
    make_music,
    make_riff,
    make_smpl_chunk,
    make_xbox_wav,
    write_disc,
)

FOUR_FRAMES = make_music(4) + 99
DATA_CHUNK = make_chunk(b"data", FOUR_FRAMES.tobytes())


def get_loop_points(data, **options):
    return chiplane.upload(data, "music", **options).sound.source.layout[2:4]


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *[("WAVEX", "PCM_24"), ("RF64", "PCM_16"), ("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("AIFF", "PCM_16")],
    ],
)
def test_lossless_files_give_their_samples(format, subtype):
    samples = make_music(70_000)
    written = samples / 32768 if subtype in ("FLOAT", "DOUBLE") else samples
    assert np.array_equal(decode_audio(encode_audio(written, format, subtype)), samples)


@pytest.mark.parametrize("subtype", ["PCM_U8", "ULAW", "ALAW", "MS_ADPCM", "IMA_ADPCM", "GSM610"])
def test_lossy_wavs_give_what_one_read_of_libsndfile_does(subtype):
    data = encode_audio(make_music(70_000, 1), "WAV", subtype, 48_000)
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        expected = np.rint(file.read(file.frames, "float32") * 32768)
    actual = decode_audio(data)[:, 0]
    assert len(actual) >= 70_000 and np.array_equal(actual, expected[: len(actual)])


def test_an_mp3_has_no_gap_at_either_end():
    samples = make_music(30_001)
    actual = decode_audio(encode_audio(samples, "MP3"))
    assert actual.shape == samples.shape and (actual - samples).std() < samples.std() / 8


@pytest.mark.parametrize(
    "file",
    [
        make_riff(make_chunk(b"bext", b"abc"), make_fmt_chunk(), DATA_CHUNK),
        make_riff(make_chunk(b"bext", b"abc", pad=False), make_fmt_chunk(), DATA_CHUNK),
        make_riff(DATA_CHUNK, make_fmt_chunk()),
        make_riff(make_fmt_chunk(), DATA_CHUNK) + b"text, as a tagger left it" * 3,
        make_riff(make_fmt_chunk(), DATA_CHUNK, make_chunk(b"id3 ", make_id3_tag(5000))),
        make_id3_tag(100_000) + make_riff(make_fmt_chunk(), DATA_CHUNK),
        *(make_riff(make_fmt_chunk(), DATA_CHUNK, size=size) for size in (0, 12, 0xFFFFFFFF)),
        *(
            make_riff(make_fmt_chunk(), make_chunk(b"data", FOUR_FRAMES.tobytes(), size))
            for size in (0, 1000, 0xFFFFFFFF)
        ),
        make_riff(make_fmt_chunk(), make_chunk(b"data", FOUR_FRAMES.tobytes() + b"\1\2\3\4"))[:-1],
    ],
    ids=range(13),
)
def test_nonstandard_wavs_give_the_same_frames(file):
    assert np.array_equal(decode_audio(file), FOUR_FRAMES)


@pytest.mark.parametrize(("name", "padding"), [("mp3", 0), ("mp3", 700), ("flac", 0)])
def test_id3_tags_and_cover_art_change_nothing(tmp_path, name, padding):
    clean = FILE_FACTORIES[name](20_000)
    (tmp_path / "SONG.WAV").write_bytes(make_id3_tag(300_000) + bytes(padding) + clean + b"TAG".ljust(128, b"\0"))
    assert np.array_equal(decode_audio(tmp_path / "SONG.WAV"), decode_audio(clean))
    sound = chiplane.register(tmp_path / "SONG.WAV", "music").sound
    assert (sound.format, sound.tags["title"]) == (name, "Title")


@pytest.mark.parametrize("name", FILE_FACTORIES)
def test_a_truncated_file_plays_up_to_its_end(name):
    data = FILE_FACTORIES[name](200_000)
    whole, truncated = decode_audio(data), decode_audio(data[: 2 * len(data) // 3])
    assert 0.4 < len(truncated) / len(whole) < 0.7  # a broken Ogg page, of up to a second, is lost
    assert np.array_equal(truncated[:-2048], whole[: len(truncated) - 2048])


@pytest.mark.parametrize("name", FILE_FACTORIES)
@settings(max_examples=25)
@given(offset=st.integers(0, 120), patch=st.binary(min_size=1, max_size=4), length=st.integers(1, 9000))
def test_damage_gives_sound_or_a_clear_error(name, offset, patch, length):
    data = FILE_FACTORIES[name](1500)
    try:
        assert len(decode_audio((data[:offset] + patch + data[offset + len(patch) :])[:length]))
    except ChiplaneError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (adx_files.make_header(32, version=4, flags=8) + bytes(18), "encrypted"),
        (make_riff(make_fmt_chunk(tag=0x166), DATA_CHUNK), "XMA2"),
        (make_riff(make_fmt_chunk(tag=0x1234), DATA_CHUNK), "0x1234"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), "AAC"),
        (make_id3_tag() + b"\xff\xf1\x50\x80" + bytes(99), "AAC"),
        (b"OggS".ljust(28, b"\0") + b"Speex   ", "Speex"),
        (make_riff(make_fmt_chunk(), make_chunk(b"data", b""), make_chunk(b"LIST", b"INFO")), "no samples"),
        (make_riff(make_fmt_chunk(rate=0), DATA_CHUNK), "0 Hz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsupported_file_is_rejected_with_its_cause(file, message):
    with pytest.raises(FileError, match=message):
        chiplane.upload(file, "music")


def test_xbox_adpcm_truncates_each_term_and_decodes_blocks_independently():
    left, right = struct.pack("<hBB", 0, 0, 9), struct.pack("<hBB", -32_760, 200, 0)  # a bad index is clamped
    block = left + right + b"\x77\0\0\0" + b"\xff\0\0\0" + bytes(56)
    frames = decode_audio(make_riff(make_fmt_chunk(2, 48_000, 4, 0x69), make_chunk(b"data", block * 2)))
    assert frames[:3].T.tolist() == [[0, 11, 41], [-32_760, -32_768, -32_768]]
    assert len(frames) == 128 and np.array_equal(frames[:64], frames[64:])
    assert len(decode_audio(make_xbox_wav(2, 2, 48_000, make_chunk(b"fact", struct.pack("<I", 100))))) == 100


@pytest.mark.parametrize("format", ["OGG", "FLAC"])
@pytest.mark.parametrize(
    ("comments", "loop"),
    [
        (["LOOP_END=000800", "LOOP_START=0200"], (200, 800)),
        (["LOOPSTART=00200", "LOOPLENGTH=0801"], (200, 1000)),
        (["loopstart=200"], (200, 1000)),
        (["LOOP_START=00:00:00.005", "LOOP_END=0:00.0125"], (240, 600)),
        (["LOOPSTART=2000"], (0, 1000)),
        (["LOOPSTART=soon"], (0, 1000)),
    ],
)
def test_loop_points_come_from_tags(format, comments, loop):
    assert get_loop_points(encode_with_comments(make_music(1000), format, *comments)) == loop


@pytest.mark.parametrize(("version", "channels"), [(3, 1), (4, 2), (4, 6)])
def test_loop_points_come_from_an_adx_header(version, channels):
    header = adx_files.make_header(128, channels=channels, version=version, loop=(32, 96))
    assert get_loop_points(header + bytes(18 * 4 * channels)) == (32, 96)


def test_offset_and_truncate_trim_the_ends_and_the_loop_keeps_its_samples():
    samples = make_music(4800)
    file = make_riff(make_fmt_chunk(), make_chunk(b"data", samples.tobytes()), make_smpl_chunk(1000, 4500))
    assert np.array_equal(decode_audio(file, offset=0.01, truncate=0.02), samples[480:-960])
    assert get_loop_points(file) == (1000, 4500) and get_loop_points(file, offset=0.01, truncate=0.02) == (520, 3360)
    with pytest.raises(ArgumentError, match=r"remove all 0\.1 s"):
        decode_audio(file, offset=0.05, truncate=0.05)


@pytest.mark.parametrize(("format", "centre", "lfe"), [("WAV", 2, 3), ("OGG", 1, 5)])
def test_six_channels_are_downmixed_to_stereo(format, centre, lfe):
    def measure_gains(channel):
        samples = np.zeros((8000, 6), np.int16)
        samples[:, channel] = 10_000 * np.sin(np.arange(8000) / 90)
        return decode_audio(encode_audio(samples, format)).std(axis=0) / samples[:, channel].std() * (1 + 2**0.5)

    assert [*measure_gains(0), *measure_gains(centre), *measure_gains(lfe)] == pytest.approx(
        [1, 0, 0.707, 0.707, 0, 0], abs=0.03
    )


@pytest.mark.parametrize("encoding", SAMPLE_BYTES_BY_ENCODING)
def test_any_bytes_in_each_encoding_give_what_libsndfile_reads(encoding):
    subtypes = {"u8": "PCM_U8", "s8": "PCM_S8", "ula": "ULAW", "ala": "ALAW", "f32": "FLOAT", "f64": "DOUBLE"}
    subtype = subtypes.get(encoding[:3], f"PCM_{encoding[1:3]}")
    order = {"le": "LITTLE", "be": "BIG"}.get(encoding[-2:], "FILE")
    data = np.random.default_rng(0).bytes(240_000)
    raw = {"samplerate": 8000, "channels": 2, "format": "RAW", "subtype": subtype, "endian": order}
    floats = soundfile.read(io.BytesIO(data), dtype="float32", **raw)[0]
    expected = np.clip(np.nan_to_num(floats), -65_536, 65_536) * 32768
    assert np.array_equal(decode_audio(data, format="raw", sample_rate=8000, channels=2, encoding=encoding), expected)


def test_raw_samples_and_arrays_decode_to_their_values():
    samples = make_music(500)
    raw = {"format": "raw", "sample_rate": 8000, "channels": 2}
    assert np.array_equal(decode_audio(samples.astype(">i2").tobytes(), encoding="S16BE", **raw), samples)
    for array in (samples, samples / 32768, np.asfortranarray(samples.astype(">i4") << 16)):
        assert np.array_equal(decode_audio(array, sample_rate=8000), samples)
    assert decode_audio(np.array([np.nan, np.inf, -9.0]), sample_rate=8000).ravel().tolist() == [0, 2**31, -9 * 32768]
    for invalid_array, options in [
        (samples, {}),
        (samples.T, {"sample_rate": 1}),
        (samples.astype(int), {"sample_rate": 1}),
    ]:
        with pytest.raises(ArgumentError):
            decode_audio(invalid_array, **options)


@pytest.mark.parametrize(
    "sheet",
    [
        CUE_SHEET.encode(),
        CUE_SHEET.replace("\n", "\r\n").replace("Game.bin", r"C:\Rips\GAME.BIN").encode("cp1252"),
        CUE_SHEET.replace('"Game.bin" BINARY', "game.bin\tbinary").replace("TRACK", "track").encode("utf-8-sig"),
        CUE_SHEET.replace("\n", "\r").encode("utf-16"),
    ],
    ids=["clean", "windows", "typed", "utf-16"],
)
def test_a_cue_sheet_gives_its_audio_tracks(tmp_path, sheet):
    path, second, third = write_disc(tmp_path, sheet)
    assert np.array_equal(decode_audio(path), second) and np.array_equal(decode_audio(path, track=3), third)
    assert chiplane.register(path, "music").song.name == "Café"
    with pytest.raises(FileError, match="track 1 holds no audio"):
        decode_audio(path, track=1)


def test_a_cue_sheet_may_have_a_file_for_each_track(tmp_path):
    samples = make_music(588 * 9)
    (tmp_path / "b.flac").write_bytes(encode_audio(samples, "FLAC"))
    sheet = 'FILE "gone.iso" BINARY\nTRACK 01 MODE1/2048\nINDEX 01 00:00:00\nFILE "b.flac" WAVE\nTRACK 02 AUDIO\n'
    (tmp_path / "a.CUE").write_text(sheet + "INDEX 00 00:00:00\nINDEX 01 00:00:02")
    assert np.array_equal(decode_audio(tmp_path / "a.CUE"), samples[2 * 588 :])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Game.bin", "../other.bin", "not in its directory"),
        ("00:00:45", "soon", "line 10"),
        ("01 00:00:45", "02 0:0:1", "track 3 has no INDEX 01"),
    ],
)
def test_an_invalid_cue_sheet_is_rejected(tmp_path, old, new, cause):
    (tmp_path / "disc").mkdir()
    (tmp_path / "other.bin").write_bytes(bytes(2352 * 99))
    with pytest.raises(FileError, match=cause):
        decode_audio(write_disc(tmp_path / "disc", CUE_SHEET.replace(old, new).encode())[0])


def test_chip_files_and_plain_wavs_need_no_numpy(tmp_path):
    (tmp_path / "a.wav").write_bytes(make_riff(make_fmt_chunk(), DATA_CHUNK))
    script = """
import sys, chiplane
chiplane.diagnostic_tone(), chiplane.register(sys.argv[1], "sfx")
assert not {"numpy", "soundfile"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.wav"], check=True)
