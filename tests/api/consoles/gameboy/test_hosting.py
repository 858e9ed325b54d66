import gc
import re
import subprocess
import sys
import time
import weakref
from dataclasses import dataclass
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem
from chiplane.api.scenes.player import ScenePlayer
from chiplane.api.scenes.reader import load_scene
from chiplane.base.errors import ArgumentError, ClosedError, FileError, MachineError
from chiplane.gameboy import Call, Image, Write, assemble, banked, register_driver, slot

EXAMPLES = Path(__file__).parents[4] / "examples/gameboy"
EXAMPLE = run_path(str(EXAMPLES / "host.py"))
RET = Image(b"\xc9", 0x150)


@dataclass
class Memory:
    first: int | None = slot(0xC000)
    word: int | None = slot(0xC002, width=2, signed=True)
    seen: int | None = slot(0xC004, "read")
    secret: int | None = slot(0xC005, "write")


@pytest.fixture
def audio():
    with AudioSystem.offline() as system:
        yield system


def register_test_driver(source="ret", **overrides):
    """Registers a driver whose tick routine is `source` and whose play action writes to $C000."""
    declaration = {"tick": 0x150, "play": Write(0xC000), "slots": Memory, **overrides}
    return register_driver(declaration.pop("images", [Image(assemble(source).code, 0x150)]), **declaration)


def render_driver(driver, *commands):
    """Renders one second of `driver` with the (frame, number, lane) play commands."""
    with AudioSystem.offline() as audio:
        hosted = audio.host(driver)
        for frame, number, lane in commands:
            hosted.play(number, lane, at=frame)
        return audio.render(1).astype(int)


def test_the_examples_own_tests_pass():
    result = subprocess.run([sys.executable, "-m", "pytest", "-q", EXAMPLES], capture_output=True, text=True)
    assert "4 passed" in result.stdout, result.stdout


def test_without_stealing_the_output_is_the_sum_of_music_and_effect():
    music, effect = (0, 0, "music"), (12_000, 1, "sfx")
    stealing_driver, layering_driver = (
        EXAMPLE["register_example_driver"](),
        EXAMPLE["register_example_driver"](stealing=False),
    )
    both = render_driver(stealing_driver, music) + render_driver(stealing_driver, effect)
    assert np.array_equal(render_driver(layering_driver, music, effect), both)
    assert np.abs(render_driver(stealing_driver, music, effect) - both).max() > 1000
    assert render_driver(stealing_driver, effect).std() > 300


def test_a_slot_is_written_once_at_the_next_tick(audio):
    driver = audio.host(register_test_driver("ld hl, $C000\ninc [hl]\nld a, [$C005]\nld [$C004], a\nret"))
    driver.step(3)
    assert driver.slots(Memory(first=100, word=-2), secret=9) == Memory(3, 0, 0, None)
    driver.step(2)
    assert driver.slots() == Memory(102, -2, 9, None)


def test_actions_run_in_order_at_the_first_tick_after_their_frame(audio):
    driver = audio.host(register_test_driver(init=Write(0xC000, value=7), stop=Write(0xC000, value=1)))
    driver.play(5, at=8100)  # tick 10 begins at frame 8036.5, and tick 11 at 8840.1
    driver.step(10)
    assert driver.slots().first == 7
    driver.step()
    assert driver.slots().first == 5
    for actions, last in ((driver.restart, driver.stop), 1), ((driver.stop, driver.restart), 7):
        for action in actions:
            action()
        driver.step()
        assert driver.slots().first == last


@pytest.mark.parametrize("rate", [8000, 44_100, 192_000])
def test_a_step_is_exactly_one_tick(rate):
    with AudioSystem.offline(rate=rate) as audio:
        audio.render(frames=1234)
        driver = audio.host(register_test_driver("ld hl, $C000\ninc [hl]\nret"))
        for tick in range(1, 200):
            driver.step()
            assert driver.slots().first == tick


def test_banked_images_and_names_from_a_sym_file(audio, tmp_path):
    (tmp_path / "game.sym").write_text("; rgblink\n00:0150 Tick\n00:0151 Load\n05:4000 Song\n01:d000 wSeen\n")
    bank_0_code = assemble(
        "ret\nld a, [hl]\nld [$C000], a\nld a, 9\nld [$2000], a\nld a, [hl]\nld [$C004], a\nret"
    ).code
    images = [Image(bank_0_code, "Tick"), Image(b"\x55", "Song"), Image(b"\x99", banked(9, 0x4000))]
    driver = audio.host(
        register_test_driver(
            images=images, tick="Tick", play=Call("Load", "hl"), symbols=tmp_path / "game.sym", mapper="mbc3"
        )
    )
    driver.play("Song")
    driver.step()
    assert (driver.slots().first, driver.slots().seen) == (0x55, 0x99)


def test_each_image_has_its_own_policy(audio, tmp_path):
    embedded, reloaded = tmp_path / "kept.bin", tmp_path / "fresh.bin"
    for path in embedded, reloaded:
        path.write_bytes(b"\1")
    code = bytearray(assemble("ld a, [$200]\nld [$C000], a\nld a, [$201]\nld [$C004], a\nret").code)
    registered = register_test_driver(
        images=[Image(code, 0x150), Image(embedded, 0x200), Image(reloaded, 0x201, "load_from_path")]
    )
    code[:] = bytes(len(code))
    embedded.unlink()
    reloaded.write_bytes(b"\2")
    driver = audio.host(registered)
    driver.step()
    assert (driver.slots().first, driver.slots().seen) == (1, 2)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"images": [Image(bytes(9), 0x150), Image(b"a", 0x158)]}, "the image at $0158 overlaps the image at $0150"),
        ({"images": [RET, Image(bytes(17), 0x7FF0)]}, "has 17 bytes, and only 16 fit"),
        ({"images": [RET, Image(bytes(17), banked(2, 0x7FF0))], "mapper": "mbc3"}, "only 16 fit"),
        ({"images": [RET, Image(b"a", banked(2, 0x4000))]}, 'needs mapper="mbc3"'),
        ({"images": [RET, Image(b"", 0x6000)]}, "the image at $6000 is empty"),
        ({"images": [RET, Image(b"a", 0xC000)]}, "is not in ROM"),
        ({"images": [Image(b"a", 0x150, "embed")]}, "has no policy"),
        ({"images": []}, "one or more Image"),
        ({"tick": 0x151}, "tick, $0151, is outside every image"),
        ({"init": Call(0x6000)}, "init, $6000, is outside every image"),
        ({"tick": "Tock"}, "there is no symbol 'Tock'"),
        ({"play": {"sfx": Write(0xC000)}}, "must declare the music lane"),
        ({"play": Write(0x2000)}, "is not in RAM"),
        ({"play": Call(0x150, "sp")}, "register must be one of"),
        ({"play": 5}, "must be a Call or a Write"),
        ({"stop": Write(0xC000, value=256)}, "from 0 to 255"),
        ({"slots": dict}, "must be a dataclass"),
        ({"model": "gba"}, "model must be"),
    ],
)
def test_a_wrong_declaration_is_refused_at_registration(declaration, message):
    with pytest.raises(ArgumentError, match=re.escape(message)):
        register_test_driver(**declaration)


def test_undeclared_actions_and_invalid_values_are_rejected(audio):
    registered = register_test_driver()
    driver = audio.host(registered)
    for call, message in [
        (lambda: driver.play(1, "sfx"), "declares no sfx lane"),
        (driver.stop, "declares no stop"),
        (driver.restart, "declares no init"),
        (lambda: driver.play(256), "from 0 to 255"),
        (lambda: driver.slots(seen=1), "is read-only"),
        (lambda: driver.slots(frist=1), "did you mean 'first'"),
        (lambda: driver.slots(word=40_000), "from -32,768 to 32,767"),
        (lambda: audio.host(registered), "already hosted"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_a_driver_survives_system_stop_and_plays_on_its_own_bus_until_closed(audio):
    registered = EXAMPLE["register_example_driver"]()
    driver = audio.host(registered)
    driver.play(0)
    audio.stop()
    try:
        chiplane.set_levels(music=0)
        assert audio.render(0.5)[12_000:].std() > 300
        chiplane.set_levels(vm_driver=0)
        assert not audio.render(0.5)[12_000:].any()
    finally:
        chiplane.set_levels(music=255, vm_driver=255)
    driver.close()
    assert driver.underflow_frames == 0
    with pytest.raises(ClosedError):
        driver.play(0)
    audio.host(registered)


@pytest.mark.parametrize(
    ("source", "message"), [("nop\nStuck: jr Stuck", r"tick 1 .* PC is \$0151"), ("jp $3000", r"locked up .* \$3000")]
)
def test_a_tick_that_never_returns_is_a_fault_that_names_the_program_counter(audio, source, message):
    audio.host(register_test_driver(source))
    with pytest.raises(MachineError, match=message):
        audio.render(3)


def test_a_scene_hosts_a_driver_and_cues_it(audio):
    ScenePlayer(audio, load_scene(EXAMPLES / "scene.toml"))
    with AudioSystem.offline() as other:
        driver = other.host(EXAMPLE["register_example_driver"](stealing=False))
        driver.play(0)
        driver.play(1, "sfx", at=72_000)
        driver.play(1, at=144_000)
        driver.slots(bend=8, at=144_000)
        driver.stop(at=288_000)
        expected = other.render(7)
    assert expected[:288_000].std() > 300 and not expected[312_000:].any()
    assert np.array_equal(audio.render(7), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sfx = 1", "vocals = 1", "line 4, entries.game.cues: game declares no vocals"),
        ("tick =", "tock =", "did you mean 'tick'"),
    ],
)
def test_a_scene_error_names_its_location(tmp_path, old, new, message):
    text = (EXAMPLES / "scene.toml").read_text().replace("driver.asm", str(EXAMPLES / "driver.asm"))
    (tmp_path / "scene.toml").write_text(text.replace(old, new))
    with pytest.raises(FileError, match=message):
        load_scene(tmp_path / "scene.toml")


def test_a_driver_does_not_keep_a_closed_system_alive():
    registered = register_test_driver()
    with AudioSystem.offline() as audio:
        audio.host(registered).step()
    reference = weakref.ref(audio)
    del audio
    gc.collect()
    assert reference() is None


def test_a_driver_runs_once_per_system_even_if_its_handle_is_dropped(audio):
    registered = register_test_driver()
    audio.host(registered)
    gc.collect()
    with pytest.raises(ArgumentError, match="already hosted"):
        audio.host(registered)
    with AudioSystem.offline() as other:
        assert other.host(registered).is_open


def test_a_live_driver_publishes_its_slots():
    with AudioSystem(sink=chiplane.NullSink()) as audio:
        driver = audio.host(EXAMPLE["register_example_driver"]())
        driver.play(0)
        deadline = time.monotonic() + 20
        while driver.slots().row < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_hugedriver_is_hosted_cued_read_and_restarted(third_party_directory, audio):
    """gameboy/huge holds hUGEDriver and its sample song, linked by RGBDS."""

    @dataclass
    class Position:
        row: int | None = slot("row", "read")
        order: int | None = slot("current_order", "read")

    directory = third_party_directory / "gameboy/huge"
    start = Call("hUGE_init", "hl", "sample_song")
    declaration = {"init": start, "tick": "hUGE_dosound", "play": Call("hUGE_init", "hl"), "slots": Position}
    driver = audio.host(register_driver([Image(directory / "huge.gb")], symbols=directory / "huge.sym", **declaration))
    driver.play("sample_song")
    assert driver.step(200).std() > 500
    assert driver.slots() == Position(row=100 % 64, order=2)  # two ticks a row; an order is a two-byte pointer
    driver.restart()
    driver.step(2)
    assert driver.slots() == Position(1, 0)
