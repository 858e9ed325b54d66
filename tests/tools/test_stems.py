"""The stems of `render_sound` sum to its mix, through fades, repetitions and the end of the sound."""

import wave

import numpy as np
import pytest
from toy_console import encode_toy_file

import chiplane
from chiplane.api.assets.channels import get_stem_names
from chiplane.drivers import looping
from chiplane.drivers.gameboy import demo as gameboy_demo
from chiplane.drivers.saturn import demo as saturn_demo
from chiplane.drivers.wasm4 import demo as wasm4_demo
from chiplane.tools.encoding import open_encoder
from chiplane.tools.rendering import PlaybackOptions, render_sound
from tests.drivers.gameboy.harness import build_vgm, encode_vgm_writes

CHORD = encode_vgm_writes(NR52=0x80, NR50=0x77, NR51=0xFF, NR12=0xF0, NR14=0x85, NR22=0xF0, NR24=0x86)
FILES = {
    "gameboy": gameboy_demo.gbs,
    "saturn": saturn_demo.ssf,
    "wasm4": wasm4_demo.cart,
    "ending": lambda: build_vgm(CHORD + b"\x61\x00\x40\x66", fields={0x7C: 0xF0}),
    "mute-only": lambda: encode_toy_file(square=3000, saw=2, ends=30_000),
}


def render_outputs(sound, options, stem_names):
    outputs = {name: bytearray() for name in ("", *stem_names)}
    render_sound(sound, options, outputs[""].extend, {name: outputs[name].extend for name in stem_names})
    mix, *stems = (np.frombuffer(output, np.int16).astype(int) for output in outputs.values())
    return mix, np.array(stems)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "options", [PlaybackOptions(seconds=1.5, fade_seconds=0.7), PlaybackOptions(22_050, 1.5, loop=True)]
)
def test_the_stems_sum_to_the_mix_and_do_not_change_it(name, options):
    sound = chiplane.upload(FILES[name](), "music")
    mix, stems = render_outputs(sound, options, get_stem_names(sound))
    audible_count = np.count_nonzero(stems.any(axis=1))
    assert audible_count >= 2
    assert np.array_equal(mix, render_outputs(sound, options, ())[0])
    assert np.abs(stems.sum(axis=0) - mix).max() <= 2 * audible_count


@pytest.mark.parametrize(("name", "expected_count"), [("gameboy", 1), ("saturn", 1), ("wasm4", 1), ("mute-only", 3)])
def test_a_built_in_console_renders_its_stems_on_one_machine(name, expected_count, monkeypatch):
    sound, machines = chiplane.upload(FILES[name](), "music"), []
    stem_names = get_stem_names(sound)
    monkeypatch.setattr(
        "chiplane.actors.protocol.machine_spec.create_machine",
        lambda *args: machines.append(looping.create_machine(*args)) or machines[-1],
    )
    render_outputs(sound, PlaybackOptions(seconds=0.2), stem_names)
    assert len(machines) == expected_count


def test_muting_changes_the_mix_but_not_the_stems():
    sound = chiplane.upload(FILES["mute-only"](), "music")
    mix, (square, saw) = render_outputs(sound, PlaybackOptions(seconds=0.5, muted_channels=("saw",)), ("square", "saw"))
    assert np.array_equal(mix, square) and saw.max() == 2 * 1008


@pytest.mark.parametrize("levels", [(0, 0), (0, 7, 0, 0, 9), (5, 0)])
@pytest.mark.parametrize("tags", [{}, {"title": "Title"}])
def test_a_wav_file_keeps_its_silent_blocks(tmp_path, levels, tags):
    blocks = [bytes([level]) * 40_000 for level in levels]
    with open_encoder(tmp_path / "a.wav", tmp_path / "a.wav", 48_000, tags) as write_frames:
        for block in blocks:
            write_frames(memoryview(block))
    with wave.open(str(tmp_path / "a.wav")) as stream:
        assert stream.readframes(10**6) == b"".join(blocks)
