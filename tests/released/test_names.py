"""The names in released_names.py exist, and the keywords that no signature lists have their documented effect."""

import inspect
import re
from importlib import import_module
from pkgutil import resolve_name

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import chiplane
from chiplane.drivers.machine import Machine
from chiplane.gameboy import Call, HostedDriver, Image, assemble, register_driver
from chiplane.sampled import Collection, Source
from chiplane.saturn import Ponesound
from chiplane.wasm4 import Console, set_sound, sound_is_on

from .fixture_recipe import BUTTON_HZ
from .helpers import assert_frequency, run_cli
from .released_names import COMMAND_OPTIONS, ENUM_MEMBERS, INSTANCE_MEMBERS, MODULE_MEMBERS


def find_missing_members(owner, specification):
    missing = []
    for name, parameters in re.findall(r"(\w+)(\([^)]*\))?", specification):
        if not hasattr(owner, name):
            missing.append(name)
        elif parameters and not callable(getattr(owner, name)):
            missing.append(f"{name}()")
        else:
            for keyword in re.findall(r"\w+", parameters):
                try:
                    inspect.signature(getattr(owner, name)).bind_partial(**{keyword: None})
                except TypeError:
                    missing.append(f"{name}({keyword}=)")
    return missing


@pytest.fixture
def offline_system():
    with chiplane.AudioSystem.offline() as audio:
        yield audio


@pytest.mark.parametrize("module_name", MODULE_MEMBERS)
def test_a_module_has_its_documented_members(module_name):
    assert find_missing_members(import_module(module_name), MODULE_MEMBERS[module_name]) == []


@pytest.mark.parametrize("enum_name", ENUM_MEMBERS)
def test_an_enum_has_its_documented_members(enum_name):
    assert resolve_name(enum_name).__members__.keys() >= set(ENUM_MEMBERS[enum_name].split())


def test_every_object_has_its_documented_members(offline_system, data_directory):
    audio, wav_file = offline_system, data_directory / "sources/ramp.wav"
    collection = Collection(data_directory / "collection")
    collection.add_to_copy_list(wav_file)
    copy = collection.start_copy(1)
    copy.wait()
    driver = register_driver([Image(b"\xc9", 0x150)], tick=0x150, play=Call(0x150))
    console = Console(audio, timings=True)
    instances = {
        "AudioSystem": audio,
        "Voice": audio.play(chiplane.diagnostic_tone()),
        "Group": audio.group("menus"),
        "Stats": audio.stats(),
        "Latency": audio.stats().latency_ms,
        "Levels": chiplane.levels(),
        "CaptureSink": chiplane.CaptureSink(),
        "AudioClip": chiplane.AudioClip(audio, str(wav_file)),
        "Source": type("SilentSource", (Source,), {"fill": lambda self, buffer: 0})(),
        "Collection": collection,
        "Copy": copy,
        "Song": collection.song(1),
        "Soundtrack": collection.soundtrack(1),
        "Assembly": assemble("ret", 0x150),
        "HostedDriver": audio.host(driver),
        "Ponesound": Ponesound(audio),
        "Console": console,
        "ConsoleStatus": console.status,
        "Machine": type("EmptyMachine", (Machine,), {})(48_000),
    }
    missing = {name: find_missing_members(instances[name], members) for name, members in INSTANCE_MEMBERS.items()}
    assert {name: members for name, members in missing.items() if members} == {}
    assert isinstance(instances["Voice"], chiplane.Voice)
    assert isinstance(instances["HostedDriver"], HostedDriver)
    assert tuple(instances["Voice"].channels) == ("pulse 1", "pulse 2", "wave", "noise")


def test_every_error_derives_from_chiplane_error():
    for name in ("Argument", "File", "Limit", "Machine", "Closed", "Broken"):
        assert issubclass(getattr(chiplane, f"{name}Error"), chiplane.ChiplaneError)
    assert issubclass(chiplane.ArgumentError, ValueError)


@pytest.mark.parametrize("command", COMMAND_OPTIONS)
def test_a_command_has_its_documented_options(command):
    options = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", run_cli(*command.split(), "--help"))
    assert set(COMMAND_OPTIONS[command].split()) <= set(options)


def test_wrong_usage_exits_with_2_and_a_failure_with_1():
    run_cli("render", "--no-such-option", expected_status=2)
    run_cli("info", "absent.gbs", expected_status=1)


@pytest.mark.parametrize("encoding", ["s16le", "s16be", "s32le", "s32be", "f32le", "f32be", "f64le", "f64be"])
def test_upload_takes_the_options_of_raw_samples(offline_system, encoding):
    samples = np.array([[1024, -1024], [512, 256], [0, 0]])
    scale = {"s16": 1, "s32": 2**16}.get(encoding[:3], 2**-15)
    dtype = f"{'<' if encoding.endswith('le') else '>'}{encoding[0].replace('s', 'i')}{int(encoding[1:3]) // 8}"
    data = (samples * scale).astype(dtype).tobytes()
    offline_system.play(chiplane.upload(data, "sfx", format="raw", sample_rate=48_000, channels=2, encoding=encoding))
    assert_array_equal(offline_system.render(frames=3), samples)


def test_the_keywords_of_tone_equal_the_packed_words():
    def render_tone(*words, **keywords):
        with chiplane.AudioSystem.offline() as audio:
            Console(audio).tone(*words, **keywords)
            return audio.render(0.2)

    envelope = {"attack": 1, "decay": 2, "sustain": 4, "release": 3, "volume": 50, "peak": 90}
    frames = render_tone(hz=300, slide_to=600, channel="pulse2", duty=0.25, pan="left", **envelope)
    assert frames[:, 0].std() > 100
    assert_array_equal(frames, render_tone(300 | 600 << 16, 0x01020304, 90 << 8 | 50, 0x15))


def test_a_console_takes_presses_reports_timings_and_obeys_the_hard_mute(offline_system, data_directory):
    audio = offline_system
    console = Console(audio, chiplane.register(data_directory / "sources/cart.wasm", "music"), timings=True)
    audio.render(0.6)
    console.press("x", seconds=None)
    assert_frequency(audio.render(0.2), BUTTON_HZ, 48_000)
    set_sound(audio, False)
    assert not sound_is_on(audio)
    assert not audio.render(0.2)[4800:].any()
    console.close()
    audio.render(0.1)
    assert console.timings.keys() == {"open", "start", "synthesise", "stop", "close"}
