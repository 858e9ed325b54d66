import numpy as np
import pytest

from chiplane.drivers import registry
from chiplane.drivers.saturn import SSF, demo
from tests.drivers.saturn.assembly import assemble, decode_frames
from tests.peers import mednafen
from tests.peers.spectrogram import compute_similarity

EIGHTH_NOTE_FRAMES = 128 * demo.EIGHTH_NOTE_TICKS


def render_demo(frames, slots=None):
    machine = SSF.create(registry.load_bytes(demo.ssf()).data, 44_100, 1)
    machine.send(0, "mute", 0 if slots is None else ~sum(1 << slot for slot in slots) & 0xFFFFFFFF)
    return decode_frames(machine.render(frames))


def test_the_players_machine_code_matches_its_assembly_source():
    source = "".join(f"{line}\n" for _, line in demo.PLAYER) + ".word timer"
    code = bytes.fromhex("".join(words for words, _ in demo.PLAYER))
    assert assemble(source).startswith(code + (demo.TIMER_HANDLER_ADDRESS - demo.PLAYER_ADDRESS).to_bytes(2))


@pytest.mark.parametrize(("eighth", "frequency_hz"), [(0, 659.3), (2, 880), (8, 698.5), (64, 659.3), (104, 1396.9)])
def test_the_melody_has_the_scored_pitches_and_loops(eighth, frequency_hz):
    note = render_demo((eighth + 1) * EIGHTH_NOTE_FRAMES, [10])[-EIGHTH_NOTE_FRAMES + 2000 :, 0]
    spectrum = abs(np.fft.rfft(note * np.hanning(len(note)), 1 << 16))
    assert spectrum.argmax() * 44_100 / (1 << 16) == pytest.approx(frequency_hz, rel=0.003)


def test_the_song_is_audible_and_does_not_clip():
    song = render_demo(128 * EIGHTH_NOTE_FRAMES)
    assert song.std() > 2500 and abs(song).max() < 30_000


def test_mednafen_plays_the_same_music():
    assert (
        compute_similarity(
            render_demo(8 * EIGHTH_NOTE_FRAMES), mednafen.record_ssf(demo.ssf(), 8 * EIGHTH_NOTE_FRAMES), 44_100
        )
        > 0.98
    )
