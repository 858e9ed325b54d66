"""Third-party test ROMs, from gameboy/blargg (retrio/gb-test-roms) and gameboy/samesuite (its apu directory)."""

import pytest

from tests.drivers.gameboy.harness import create_machine

FIBONACCI = bytes([3, 5, 8, 13, 21, 34])
# Revisions before the CGB-D, and the GBA.
OTHER_CONSOLES = ("-cgb0", "-cgbB", "-A")


def capture_serial_output(machine, seconds):
    machine.send(0, "trace", True)
    machine.skip(seconds * machine.rate)
    return bytes(event[-1] for event in machine.events() if event[1] == "serial")


@pytest.mark.parametrize("model", ["dmg", "cgb"])
@pytest.mark.parametrize("name", ["cpu_instrs", "instr_timing", "mem_timing"])
def test_blargg_cpu_roms_pass(third_party_directory, name, model):
    machine = create_machine((third_party_directory / f"gameboy/blargg/{name}/{name}.gb").read_bytes(), model=model)
    assert b"Passed" in capture_serial_output(machine, 60)


@pytest.mark.parametrize("model", ["dmg", "cgb"])
@pytest.mark.parametrize("number", range(1, 13))
def test_blargg_sound_roms_pass(third_party_directory, model, number):
    (rom_path,) = (third_party_directory / f"gameboy/blargg/{model}_sound/rom_singles").glob(f"{number:02}-*.gb")
    machine = create_machine(rom_path.read_bytes(), model=model)
    machine.skip(30 * machine.rate)
    report = machine.peek(0xA000, 1000)
    assert report[:4] == b"\0\xde\xb0\x61", report[4:].partition(b"\0")[0].decode()


def test_a_samesuite_rom_for_another_revision_fails(third_party_directory):
    (rom_path,) = (third_party_directory / "gameboy/samesuite").rglob("channel_1_extra_length_clocking-cgb0B.gb")
    assert capture_serial_output(create_machine(rom_path.read_bytes()), 8)[-6:] == b"\x42" * 6


def test_samesuite_roms_pass(third_party_directory):
    roms = [
        rom_path
        for rom_path in (third_party_directory / "gameboy/samesuite").rglob("*.gb")
        if not any(map(rom_path.stem.count, OTHER_CONSOLES))
    ]
    assert len(roms) >= 60
    assert [
        rom_path.stem
        for rom_path in sorted(roms)
        if capture_serial_output(create_machine(rom_path.read_bytes()), 8)[-6:] != FIBONACCI
    ] == []
