"""Tests loading, argument validation and limits."""

import io
import random

import numpy as np
import pytest
import soundfile

from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.drivers import registry
from chiplane.drivers.saturn.ponesound.host import Host
from chiplane.drivers.saturn.ponesound.machine import PonesoundMachine
from chiplane.drivers.saturn.ponesound.protocol import Control, encode_pitch
from tests.drivers.pcm.adx_files import encode_adx, make_header
from tests.drivers.saturn.assembly import assemble
from tests.drivers.saturn.ponesound.harness import RATE, PonesoundHarness, encode_pcm

PITCH_WORDS = {44_100: 0, 32_000: 0x79CE, 30_720: 0x7992, 23_040: 0x782D, 22_050: 0x7800, 15_360: 0x7192, 8000: 0x69CE}


def create_host(**options):
    return Host(lambda *call: None, **options)


def encode_wav(frames, rate=RATE, subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, np.asarray(frames) / 32768, rate, subtype, format="WAV")
    return file.getvalue()


def test_pitch_words_match_ponesound_except_where_its_fns_overflows():
    assert {rate: encode_pitch(rate) for rate in PITCH_WORDS} == PITCH_WORDS
    assert encode_pitch(11_024) == 0x6BFF


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("frame", [2560, [1024, 4096]])
def test_any_wav_loads_as_mono(subtype, frame):
    harness = PonesoundHarness()
    harness.play(harness.load(encode_wav([frame] * 500, 8000, subtype)), Control.FORWARD_LOOP)
    assert harness.run_vblanks(2)[-1].tolist() == [2540, 2540]


@pytest.mark.parametrize("frame", [[2560], [2000, 3120]])
def test_a_big_endian_wav_loads_as_mono(frame):
    file, harness = io.BytesIO(), PonesoundHarness()
    soundfile.write(file, np.array([frame] * 500, np.int16), 8000, format="WAV", endian="BIG")
    harness.play(harness.load(file.getvalue()), Control.FORWARD_LOOP)
    assert harness.run_vblanks(2)[-1].tolist() == [2540, 2540]


def test_a_full_table_and_full_sound_ram_are_refused_and_change_nothing():
    many, large = create_host(), create_host()
    for _ in range(93):
        many.load(bytes(4), rate=RATE)
    with pytest.raises(LimitError, match="table is full"):
        many.load(bytes(4), rate=RATE)
    for _ in range(3):
        large.load(bytes(131_070), rate=RATE)
    with pytest.raises(LimitError, match="sound RAM is full: this needs 131,070 bytes and 79,832 are free"):
        large.load(bytes(131_070), rate=RATE)
    assert (large.load(bytes(79_832), rate=RATE).index, large.free_bytes) == (3, 0)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda host, sample: host.load(bytes(100)), ArgumentError, "give rate="),
        (lambda host, sample: host.load(bytes(100), rate=RATE, bits=12), ArgumentError, "8 or 16"),
        (lambda host, sample: host.load(bytes(100), rate=0), ArgumentError, "rate must"),
        (lambda host, sample: host.load(b"", rate=RATE), FileError, "no samples"),
        (lambda host, sample: host.load(bytes(65_536), rate=RATE, bits=8), LimitError, "stream it"),
        (lambda host, sample: host.load(encode_wav([0], 96_000)), LimitError, "96,000 Hz"),
        (lambda host, sample: host.load(encode_wav([0])[:30]), FileError, "it has no data chunk"),
        (lambda host, sample: host.load(make_header(32, channels=2) + bytes(36)), FileError, "only mono"),
        (lambda host, sample: host.load("absent.wav"), FileError, "absent.wav: No such file"),
        (lambda host, sample: host.load("."), FileError, "not a regular file"),
        (lambda host, sample: host.load(5), ArgumentError, "path or its bytes"),
        (lambda host, sample: host.stream(bytes(100), rate=RATE), ArgumentError, "give a file's path"),
        (lambda host, sample: host.play_cd(__file__), FileError, "must be a WAV"),
        (lambda host, sample: host.play(sample, volume=8), ArgumentError, "volume must"),
        (lambda host, sample: host.play(sample, volume=0.5), ArgumentError, "volume must"),
        (lambda host, sample: host.play(sample, 9), ArgumentError, "must be a Control"),
        (lambda host, sample: host.change(sample, pan=16), ArgumentError, "pan must"),
        (lambda host, sample: host.set_master_volume(16), ArgumentError, "master volume must"),
        (
            lambda host, sample: host.play(host.load(encode_adx([0], 8000)), Control.VOLATILE),
            ArgumentError,
            "ADX cannot",
        ),
        (lambda host, sample: host.reset() or host.play(sample), ArgumentError, "not loaded"),
        (lambda host, sample: create_host().play(sample), ArgumentError, "not loaded"),
        (lambda host, sample: create_host(video="secam"), ArgumentError, "'ntsc' or 'pal'"),
        (lambda host, sample: create_host(adx_rate=8000), ArgumentError, "7680, 11520"),
    ],
)
def test_an_invalid_call_reports_its_cause(call, error, cause):
    host = create_host()
    with pytest.raises(error, match=cause):
        call(host, host.load(bytes(100), rate=RATE))


@pytest.mark.parametrize("options", [{"strict": True}, {"is_built_in": False}])
def test_calls_beyond_the_original_drivers_limits_are_rejected(options):
    host = create_host(adx_rate=11_520, **options)
    with pytest.raises(LimitError, match="cannot play ADX at 22050 Hz"):
        host.load(encode_adx([0], 22_050))
    first, second, third = (host.load(encode_adx([0], 11_520)) for _ in range(3))
    with pytest.raises(LimitError, match="no instances"):
        host.play(first, Control.INSTANCED)
    for sound in (first, second, second):
        host.play(sound, Control.FORWARD_LOOP)
    with pytest.raises(LimitError, match="at once"):
        host.play(third)
    host.cease(first)
    host.play(third)


def test_strict_also_refuses_adx_off_the_master_frequency_and_a_thirty_first_loop():
    host = create_host(strict=True)
    with pytest.raises(LimitError, match="adx_rate is 23040"):
        host.load(encode_adx([0], 7680))
    for _ in range(30):
        host.play(host.load(bytes(4), rate=RATE), Control.FORWARD_LOOP)
    with pytest.raises(LimitError, match="all 30 slots"):
        host.play(host.load(bytes(4), rate=RATE))


def build_unresponsive_driver(table):
    """Returns a driver that boots and then never acknowledges a tick."""
    return assemble(f".long 0x7fc00, 8\n move.l #{table}, 0xc014\n move.w #0x7777, 0xc00c\n1: bra 1b")


@pytest.mark.parametrize(
    "program", [b"\0", random.Random(0).randbytes(8732), bytes.fromhex("0007fc0000000008528060fc")]
)
def test_a_driver_that_never_answers_is_refused(program):
    with pytest.raises(FileError, match="did not answer"):
        registry.load_bytes(program, "ponesound")


def test_a_driver_whose_table_is_outside_ram_is_refused():
    with pytest.raises(FileError, match="table is not in sound RAM"):
        registry.load_bytes(build_unresponsive_driver(0x25A7FF00), "ponesound")


def test_a_driver_that_stops_answering_is_a_fault():
    machine = PonesoundMachine(build_unresponsive_driver(0x25A0B000))
    machine.skip(2 * RATE)
    assert machine.fault == "the driver has not answered for 60 vblanks"


@pytest.mark.parametrize("seed", range(20))
def test_the_built_in_driver_survives_a_table_of_random_bytes(seed):
    rng, harness = random.Random(seed), PonesoundHarness(strict=seed % 2)
    harness.load(encode_pcm([0]), rate=RATE)
    for _ in range(30):
        table = bytes(rng.choice((0, 1, 2, 252, 253, 254, 255, rng.randrange(256))) for _ in range(93 * 20))
        harness.machine.memory[0xB000 : 0xB000 + len(table)] = table
        harness.run_vblanks(2)  # asserts that the machine has no fault
    assert harness.machine.memory[0xC00C:0xC00E] == b"\0\0", "the driver did not acknowledge the last tick"
