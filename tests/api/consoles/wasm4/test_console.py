import subprocess
import sys
import threading

import mido
import numpy as np
import pytest

import chiplane
from chiplane import ArgumentError, AudioSystem, MachineError
from chiplane.api.assets import library
from chiplane.api.consoles.wasm4.profiles import ProfileSelector
from chiplane.drivers.wasm4 import demo
from chiplane.wasm4 import Console, Status, set_sound, sound_is_on
from tests.drivers.wasm4.helpers import (
    PULSE_AMPLITUDE,
    RATE,
    UPDATE_FRAMES,
    assemble_cart,
    create_trace_player,
    encode_trace,
    format_call,
    render_frames,
)
from tests.file_support import limit_file_size

TUNE = [(0, 440, 30, 100, 0), (15, 220, 30, 25, 2), (30, 880, 6, 100, 0)]


@pytest.fixture
def audio():
    with AudioSystem.offline(rate=RATE) as system:
        yield system


@pytest.fixture(scope="module")
def tune():
    return chiplane.upload(encode_trace(TUNE), "music", format="wasm4-trace")


class RecordingPort(list):
    send = list.append


def test_words_and_keywords_play_the_same_tone_on_its_frame(audio):
    console = Console(audio)
    console.tone(262 | 523 << 16, 0x0A05, 0x3232, 0x19, at=100)
    keywords = {"sustain": 5, "release": 10, "volume": 50, "channel": "pulse2", "duty": 0.5, "pan": "left"}
    console.tone(hz=262, slide_to=523, **keywords, at=RATE + 100)
    expected = render_frames(create_trace_player([(0, 262 | 523 << 16, 0x0A05, 0x3232, 0x19)]), RATE - 100)
    assert expected.any()
    for _ in range(2):
        assert (audio.render(1.0)[100:] == expected).all()


def test_a_console_without_a_cart_is_resident_and_does_not_change_the_library(audio):
    before = dict(library.sounds_by_number)
    console = Console(audio)
    audio.stop()
    audio.render(10.0)
    assert console.voice.playing and library.sounds_by_number == before
    with console:
        console.tone(0, 255, 100, -256)
    assert audio.render(0.1).any() and not console.voice.playing


@pytest.mark.parametrize(
    ("packed", "keywords"),
    [
        ((), {}),
        ((1, 2, 3), {}),
        ((1, 2, 3, 4), {"hz": 1}),
        ((1 << 32, 0, 0, 0), {}),
        ((0.5, 0, 0, 0), {}),
        ((), {"Hz": 1}),
    ],
)
def test_an_invalid_tone_is_rejected_and_the_voice_continues(audio, packed, keywords):
    console = Console(audio)
    with pytest.raises(ArgumentError):
        console.tone(*packed, **keywords)
    assert not audio.render(0.1).any() and console.voice.playing


@pytest.mark.parametrize(
    "keywords", [{"profile": "mp3"}, {"beep": 1}, {"midi_port": 1}, {"midi_file": 1}, {"sound": "a"}]
)
def test_invalid_settings_are_rejected(audio, keywords):
    with pytest.raises(ArgumentError):
        Console(audio, **keywords)
    assert not audio.voices


def test_a_cart_sees_the_gamepads_and_the_mouse(audio):
    loads = [f"(i32.load (i32.const {address}))" for address in (0x16, 0x1A, 0x1E)]
    cart = chiplane.upload(assemble_cart(f'(func (export "update") {format_call("tone", *loads, 0)})'), "music")
    reports = []
    console = Console(audio, cart, on_event=lambda _, name, *words: name == "tone" and reports.append(words[:3]))
    console.press("up+x", seconds=2 / 60, at=UPDATE_FRAMES)
    console.press("z", player=2, seconds=None, at=2 * UPDATE_FRAMES)
    console.release("z", player=2, at=4 * UPDATE_FRAMES)
    console.point(3, 4)
    console.click(seconds=0, at=UPDATE_FRAMES + 1)
    console.click("middle", seconds=None, at=3 * UPDATE_FRAMES)
    console.unclick("middle", at=4 * UPDATE_FRAMES)
    audio.render(frames=5 * UPDATE_FRAMES)
    pads, positions, clicks = zip(*reports, strict=True)
    assert (pads, set(positions), clicks) == ((0, 0x41, 0x241, 0x200, 0), {0x40003}, (0, 0, 1, 4, 0))


def test_the_hard_mute_covers_present_and_later_machines(audio):
    cart = chiplane.upload(demo.cart(), "music")
    console, first = Console(audio), audio.play(cart)
    console.tone(hz=0, sustain=255)
    audio.render(0.5)
    set_sound(audio, False)
    second = audio.play(cart)
    console.tone(hz=0, sustain=255, at=RATE * 2)
    assert not sound_is_on(audio) and not audio.render(1.0)[128:].any()
    set_sound(audio, True)
    assert audio.render(0.25).any()
    first.stop()
    second.stop()
    assert not audio.render(1.0)[RATE // 10 :].any()
    console.tone(hz=0, sustain=255)
    assert (audio.render(0.1) == round(PULSE_AMPLITUDE)).all()


@pytest.mark.parametrize("profile", ["stream", "wav", "tones", "silence"])
def test_a_profile_that_opens_is_active_and_sounds_as_the_option_does(profile, tune):
    with AudioSystem.offline() as audio, AudioSystem.offline() as other:
        assert Console(audio, tune, profile=profile).status == Status(profile, profile, None)
        other.play(chiplane.upload(encode_trace(TUNE), "music", format="wasm4-trace", profile=profile))
        sound = audio.render(0.5)
        assert (sound == other.render(0.5)).all() and sound.any() == (profile != "silence")


def test_midi_writes_a_standard_file_when_the_voice_ends(audio, tune, tmp_path):
    console = Console(audio, tune, profile="midi", midi_file=tmp_path / "tune.mid")
    assert not audio.render(0.5).any() and not (tmp_path / "tune.mid").exists()
    audio.render(0.5)
    assert console.status == Status("midi", "midi", None)
    messages = list(mido.MidiFile(tmp_path / "tune.mid"))
    times = np.cumsum([message.time for message in messages]).round(4)
    assert [(at, m.type, m.channel, m.note) for at, m in zip(times, messages, strict=True) if "note" in m.type] == [
        *[(0, "note_on", 0, 69), (0.25, "note_on", 2, 57), (0.5, "note_off", 0, 69), (0.5, "note_on", 0, 81)],
        *[(0.6, "note_off", 0, 81), (0.75, "note_off", 2, 57)],
    ]


def test_a_console_that_cannot_start_leaves_an_old_midi_file(audio, tmp_path):
    (tmp_path / "old.mid").write_text("old")
    with pytest.raises(ArgumentError):
        Console(audio, profile="midi", midi_file=tmp_path / "old.mid", gain=-1)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_midi_file_cannot_be_the_file_of_any_registered_sound(audio, tmp_path):
    (tmp_path / "tune").write_bytes(encode_trace(TUNE))
    chiplane.register(tmp_path / "tune", "music", format="wasm4-trace")
    with pytest.raises(chiplane.FileError, match="is an input"):
        Console(audio, profile="midi", midi_file=tmp_path / "tune")


def test_a_write_error_in_a_midi_file_is_raised_and_keeps_the_old_file(audio, tune, tmp_path):
    (tmp_path / "old.mid").write_text("old")
    console = Console(audio, tune, profile="midi", midi_file=tmp_path / "old.mid")
    with pytest.raises(chiplane.FileError, match="File too large"), limit_file_size(20):
        audio.render(1.0)
    assert isinstance(console.voice.error, chiplane.FileError)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("ending", ["mute", "close"])
def test_active_notes_are_released_on_a_port(audio, ending):
    port = RecordingPort()
    Console(audio, profile="midi", midi_port=port).tone(note="C4", sustain=255)
    audio.render(0.1)
    assert (port[-1].type, port[-1].note) == ("note_on", 60)
    if ending == "mute":
        set_sound(audio, False)
        audio.render(0.1)
    else:
        audio.close()
    assert (port[-1].type, port[-1].note) == ("note_off", 60)


def test_tones_calls_the_beep_function_instead_of_the_sink(audio, tune):
    beeps = []
    Console(audio, tune, profile="tones", beep=lambda *beep: beeps.append(beep))
    assert not audio.render(1.0).any()
    assert beeps == [(440, 0.5, 1), (220, 0.5, 0.25), (880, 0.1, 1)]


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({}, "midi: no midi_file or midi_port was given"),
        ({"midi_file": "no/such/directory.mid"}, "midi: cannot write no/such/directory.mid"),
        ({"midi_port": "synth"}, "midi: cannot open the MIDI port 'synth': unknown port"),
    ],
)
def test_midi_without_an_output_falls_back_to_tones_with_the_reason(audio, tune, monkeypatch, keywords, reason):
    def fail_to_open(name):
        raise OSError("unknown port")

    monkeypatch.setattr(mido, "open_output", fail_to_open)
    with pytest.warns(RuntimeWarning, match=f"plays as tones: {reason}"):
        status = Console(audio, tune, profile="midi", **keywords).status
    assert status[:2] == ("midi", "tones") and status.reason.startswith(reason)
    assert audio.render(0.1).any()


@pytest.mark.parametrize(
    ("preferred", "port", "beep", "active"),
    [
        ("stream", RecordingPort(), print, "midi"),
        ("wav", None, print, "tones"),
        ("stream", None, None, "silence"),
        ("tones", RecordingPort(), None, "silence"),
    ],
)
def test_without_a_sink_the_next_profile_with_an_output_is_selected(preferred, port, beep, active):
    selector = ProfileSelector(preferred, "unplugged", None, port, beep)
    status = selector.get_status("unplugged")
    assert status[:2] == (preferred, active) and "no working sink (unplugged)" in status.reason
    assert selector.get_status(None).active == (preferred if active == "silence" else active)
    assert selector.machine_profile == (preferred if active == "silence" else "silence")


def test_timings_are_off_by_default_and_otherwise_cover_every_stage(audio, tune):
    plain, timed = Console(audio, tune), Console(audio, tune, timings=True)
    audio.render(0.2)
    assert list(timed.timings) == ["open", "start", "synthesise"]
    plain.close()
    timed.close()
    audio.render(0.1)
    assert plain.timings == {}
    assert list(timed.timings)[3:] == ["stop", "close"] and all(seconds > 0 for seconds in timed.timings.values())


def test_live_a_cart_that_never_returns_ends_only_its_own_voice():
    stuck = chiplane.upload(assemble_cart('(func (export "update") (loop (br 0)))'), "music", name="stuck")
    beeped = threading.Event()
    with AudioSystem(sink=chiplane.NullSink()) as audio:
        console, voice = Console(audio, profile="tones", beep=lambda *_: beeped.set()), audio.play(stuck)
        assert voice.wait(30) and isinstance(voice.error, MachineError) and "did not return" in str(voice.error)
        console.tone(hz=440, sustain=1)
        assert beeped.wait(30) and console.voice.playing


def test_tones_alone_load_neither_wasmtime_nor_mido():
    code = "import sys, chiplane, chiplane.wasm4 as w; w.Console(chiplane.AudioSystem.offline()); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"wasmtime", "mido"} & set(modules)
