import subprocess
import sys

import pytest

import chiplane
from chiplane.gameboy import assemble
from tests.drivers.gameboy.harness import measure_pitch, set_registers

BEEP = set_registers(NR22=0xF0, NR23=0xD6, NR24=0x86) + "ret\n"


@pytest.fixture
def run_cli(tmp_path):
    def call(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "chiplane", *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    return call


def test_asm_writes_the_bytes_and_the_labels(run_cli, tmp_path):
    (tmp_path / "a.asm").write_text("Start: nop\n.on jp .on\n")
    assert run_cli("asm", "a.asm", "-o", "a.bin", "--base", "$4000", "--sym", "a.sym").returncode == 0
    assert (tmp_path / "a.bin").read_bytes() == b"\x00\xc3\x01\x40"
    assert (tmp_path / "a.sym").read_text() == "01:4000 Start\n01:4001 Start.on\n"


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("nop\nld q, 1\n", "a.bin", "a.asm: line 2: there is no instruction"),
        ('INCBIN "b.bin"\n', "b.bin", "it is an input"),
    ],
)
def test_asm_fails_in_one_line_and_writes_nothing(run_cli, tmp_path, source, output, message):
    (tmp_path / "a.asm").write_text(source)
    (tmp_path / "b.bin").write_bytes(b"b")
    result = run_cli("asm", "a.asm", "-o", output)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.asm", "b.bin"]


def test_trace_gives_each_write_its_tick_and_cycle(run_cli, tmp_path):
    (tmp_path / "a.asm").write_text("ld a, $F0\nldh [rNR22], a\nhalt\nldh [rAUD3WAVE_2], a\nret\n")
    # The call takes 3 cycles, ld 2 and ldh 3, and HALT 1. The write after it waits for the next vblank.
    rows = ["tick,cycle,register,value", "0,0,NR51,$FF", "0,8,NR22,$F0", "0,9,end,", "1,3,WAVE2,$F0", "1,8,end,"]
    assert run_cli("trace", "a.asm", "--seconds", "1").stdout.splitlines() == rows


def test_source_and_uploaded_bytes_are_cued_alike(tmp_path):
    (tmp_path / "beep.ASM").write_text(BEEP)
    code = assemble(BEEP).code
    for sound in chiplane.register(tmp_path / "beep.ASM", "music"), chiplane.upload(code, "music", format="sm83"):
        with chiplane.AudioSystem.offline() as audio:
            audio.play(sound)
            assert measure_pitch(audio.render(1)[24_000:, 1]) == pytest.approx(439.8, abs=0.3)
