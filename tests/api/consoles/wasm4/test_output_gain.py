"""Pauses, gains and levels apply to a MIDI port and to a beep function, although neither passes through the mixer."""

import time

import pytest

import chiplane
from chiplane import AudioSystem, NullSink
from chiplane.wasm4 import Console


class Synthesizer:
    """A MIDI port that tracks the sounding notes, and the amplitude that the expression of channel 0 gives."""

    def __init__(self):
        self.notes, self.amplitude, self.started_count = set(), 1.0, 0

    def send(self, message):
        if message.type == "note_on":
            self.notes.add(message.note)
            self.started_count += 1
        elif message.type == "note_off":
            self.notes.remove(message.note)
        elif message.is_cc(11) and message.channel == 0:
            self.amplitude = (message.value / 127) ** 2


@pytest.fixture
def audio():
    with AudioSystem.offline() as system:
        yield system
    chiplane.set_levels(master=255, vm_driver=255)


def start_note(audio, **options):
    port = Synthesizer()
    console = Console(audio, profile="midi", midi_port=port, **options)
    console.tone(note="C4", sustain=255)
    return console, port


@pytest.mark.parametrize("target", ["voice", "group", "parent", "system"])
def test_a_pause_releases_the_note_and_resuming_starts_it_again(audio, target):
    parent = audio.group("parent")
    group = audio.group("group", parent=parent)
    console, port = start_note(audio, group=group)
    controls = {"voice": console.voice, "group": group, "parent": parent, "system": audio}[target]
    audio.render(0.1)
    assert port.notes == {60}
    controls.pause()
    assert not port.notes
    audio.render(0.1)
    controls.resume()
    audio.render(0.1)
    assert (port.notes, port.amplitude) == ({60}, 1)
    controls.pause(at=audio.frame + audio.rate)
    audio.render(0.5)
    assert port.notes == {60}
    audio.render(0.6)
    assert not port.notes


def test_gains_levels_and_fades_multiply(audio):
    chiplane.set_levels(master=200, vm_driver=220)
    audio.group("group").gain = 0.8
    console, port = start_note(audio, gain=0.5, group="group")
    audio.render(0.1)
    expected = 0.5 * 0.8 * (200 / 255 * 220 / 255) ** 1.66
    assert port.amplitude == pytest.approx(expected, rel=0.03)
    console.voice.stop(fade=2)
    audio.render(1)
    assert port.amplitude == pytest.approx(expected / 2, rel=0.04)
    audio.render(2)
    assert (port.notes, port.amplitude) == (set(), 1)


def test_no_note_is_sent_at_a_master_level_of_0(audio):
    chiplane.set_levels(master=0)
    _, port = start_note(audio)
    audio.render(5)
    audio.close()
    assert port.started_count == 0


def test_the_gain_scales_a_beep(audio):
    beeps = []
    console = Console(audio, profile="tones", beep=lambda *beep: beeps.append(beep), gain=0.5)
    for gain in 0.5, 0:
        console.voice.gain = gain
        console.tone(hz=440, sustain=6, volume=50)
        audio.render(0.2)
    assert beeps == [(440, 0.1, 0.25)]


def test_a_live_pause_releases_the_note():
    def wait_for_notes(expected):
        deadline = time.monotonic() + 30
        while port.notes != expected:
            assert time.monotonic() < deadline
            time.sleep(0.005)

    with AudioSystem(sink=NullSink()) as audio:
        _, port = start_note(audio)
        wait_for_notes({60})
        audio.pause()
        wait_for_notes(set())
        audio.resume()
        wait_for_notes({60})
