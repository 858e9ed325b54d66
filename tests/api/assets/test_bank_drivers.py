"""A bank contains only the driver images whose policy is embed."""

import json
import shutil
import zipfile
from dataclasses import dataclass

import msgpack
import pytest

import chiplane
from chiplane import ArgumentError, AudioSystem, FileError
from chiplane.api.assets import library
from chiplane.drivers.gameboy.hosted import pack_driver
from chiplane.drivers.gameboy.program import Program, pad_to_banks
from chiplane.gameboy import Call, Image, register_driver, slot
from chiplane.saturn import Ponesound
from tests.drivers.gameboy.harness import measure_pitch, set_registers

MARKER = b"content that must not be shipped"
BOOT = "Tick: ret\n"


@dataclass
class Slots:
    state: int | None = slot(0xC000, "read")


@pytest.fixture(autouse=True)
def empty_library(monkeypatch):
    monkeypatch.setattr(library, "sounds_by_number", {})


def write_song(path, period=0xD6, padding=0):
    path.parent.mkdir(exist_ok=True)
    note = set_registers(NR21=0x80, NR22=0xF0, NR23=period, NR24=0x86)
    path.write_text(f'ds {padding}, $FD\nInit:\n{note}ret\ndb "{MARKER.decode()}"\n')
    return path


def register_song_driver(directory, image):
    (directory / "boot.asm").write_text(BOOT)
    images = [Image(directory / "boot.asm", 0x150), image]
    return register_driver(images, tick="Tick", init=Call("Init"), play=Call("Tick"), slots=Slots, name="driver")


def read_members(bank):
    with zipfile.ZipFile(bank) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def measure_sound_pitch(sound):
    with AudioSystem.offline() as audio:
        audio.play(sound)
        return measure_pitch(audio.render(0.5)[4800:, 0])


@pytest.mark.parametrize("directory", ["bank", "elsewhere"])
def test_a_load_from_path_image_stays_out_and_is_read_on_loading(tmp_path, directory):
    (tmp_path / "bank").mkdir()
    song = write_song(tmp_path / directory / "song.asm")
    register_song_driver(tmp_path, Image(song, 0x4000, "load_from_path"))
    chiplane.save_bank(tmp_path / "bank/game.bank")
    (tmp_path / "boot.asm").unlink()
    shutil.move(tmp_path / "bank", tmp_path / "moved")
    loaded = chiplane.load_bank(tmp_path / "moved/game.bank")["driver"]
    assert measure_sound_pitch(loaded) == pytest.approx(131_072 / (2048 - 0x6D6), abs=1)
    chiplane.save_bank(tmp_path / "moved/again.bank", [loaded])
    for name in "game.bank", "again.bank":
        members = read_members(tmp_path / "moved" / name)
        assert MARKER not in b"".join(members.values())
        assert json.loads(members["bank.json"])["version"] == 2

    write_song(tmp_path / "moved/song.asm", period=0x80, padding=9)  # which also moves the label Init
    loaded = chiplane.load_bank(tmp_path / "moved/again.bank")["driver"]
    assert measure_sound_pitch(loaded) == pytest.approx(131_072 / (2048 - 0x680), abs=1)
    (tmp_path / "moved/song.asm").unlink()
    with pytest.raises(FileError, match=r"song\.asm: No such file"):
        chiplane.load_bank(tmp_path / "moved/game.bank")


def test_saving_again_updates_the_copy_of_an_edited_image(tmp_path):
    (tmp_path / "bank").mkdir()
    song = write_song(tmp_path / "song.asm")
    driver = register_song_driver(tmp_path, Image(song, 0x4000, "load_from_path"))
    chiplane.save_bank(tmp_path / "bank/game.bank")
    write_song(song, period=0x80)
    with AudioSystem.offline() as audio:
        assert measure_pitch(audio.host(driver).step(30)[4800:, 0]) == pytest.approx(131_072 / (2048 - 0x680), abs=1)
    chiplane.save_bank(tmp_path / "bank/game.bank")
    assert sorted(path.name for path in (tmp_path / "bank").iterdir()) == ["game.bank", "song.asm"]
    assert (tmp_path / "bank/song.asm").read_bytes() == song.read_bytes()


def test_an_embedded_image_is_stored_in_a_version_1_bank(tmp_path):
    register_song_driver(tmp_path, Image(write_song(tmp_path / "song.asm"), 0x4000))
    chiplane.save_bank(tmp_path / "game.bank")
    members = read_members(tmp_path / "game.bank")
    assert MARKER in members["sounds/0"] and json.loads(members["bank.json"])["version"] == 1


def test_a_driver_with_an_image_of_bytes_is_never_saved(tmp_path):
    driver = register_driver([Image(b"\xc9" + MARKER, 0x150)], tick=0x150, play=Call(0x150))
    chiplane.save_bank(tmp_path / "game.bank")
    assert read_members(tmp_path / "game.bank").keys() == {"bank.json"}
    with pytest.raises(ArgumentError, match="has an image of bytes"):
        chiplane.save_bank(tmp_path / "game.bank", [driver.sound])


def test_the_driver_of_a_ponesound_is_not_saved(tmp_path):
    with AudioSystem.offline() as audio, Ponesound(audio), Ponesound(audio, video="pal"):
        chiplane.save_bank(tmp_path / "game.bank")
    assert chiplane.load_bank(tmp_path / "game.bank") == {}


def test_a_stored_banking_flag_is_read_as_a_boolean(tmp_path):
    register_song_driver(tmp_path, Image(write_song(tmp_path / "song.asm"), 0x4000, "load_from_path"))
    chiplane.save_bank(tmp_path / "game.bank")
    members = read_members(tmp_path / "game.bank")
    members["sounds/0"] = msgpack.packb(msgpack.unpackb(members["sounds/0"]) | {"is_banked": -1})
    with zipfile.ZipFile(tmp_path / "game.bank", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    loaded = chiplane.load_bank(tmp_path / "game.bank")["driver"]
    assert measure_sound_pitch(loaded) == pytest.approx(131_072 / (2048 - 0x6D6), abs=1)


@pytest.mark.parametrize("operation", [0, [0], [-1, "a", 0], [0, "x", 0], [0, "a", 256], [0, "text"], [None, b"a"]])
def test_a_stored_driver_with_a_damaged_operation_is_refused_on_loading(operation):
    with pytest.raises(FileError, match="not a driver"):
        chiplane.upload(pack_driver(Program(pad_to_banks(b"\xc9"), 0), [operation], 1), "music", format="gb-driver")
