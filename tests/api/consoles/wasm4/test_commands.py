"""Carts and traces through the command line."""

import csv
import subprocess
import sys

import pytest

from chiplane.drivers.wasm4 import demo
from chiplane.sinks import wav
from tests.drivers.wasm4.helpers import assemble_cart, format_call

TITLE_SCREEN = (
    f'(func (export "update") (if (i32.load8_u (i32.const 0x16)) (then {format_call("tone", 440, 1, 100, 0)})))'
)


@pytest.fixture
def run_cli(tmp_path):
    (tmp_path / "demo.wasm").write_bytes(demo.cart())
    (tmp_path / "title.wasm").write_bytes(assemble_cart(TITLE_SCREEN))

    def run_cli(command_line, expected_status=0):
        result = subprocess.run(
            [sys.executable, "-m", "chiplane", *command_line.split()], cwd=tmp_path, capture_output=True
        )
        assert result.returncode == expected_status and b"Traceback" not in result.stderr, result.stderr
        return result

    return run_cli


def test_info_describes_a_cart(run_cli):
    assert b"tone" in run_cli("info demo.wasm").stdout


def test_a_press_dismisses_a_title_screen(run_cli):
    assert not any(run_cli("render title.wasm --seconds 1 -o -").stdout)
    sound = run_cli("render title.wasm --seconds 1 --press x@0.5:0.25 -o -").stdout
    assert not any(sound[:96_000] + sound[144_000:]) and any(sound[96_000:96_004]) and any(sound[143_900:144_000])


def test_trace_writes_a_row_for_each_call(run_cli):
    rows = csv.DictReader(run_cli("trace title.wasm --press z@1:0.05 --press z@59.5:0").stdout.decode().splitlines())
    assert [(row["frame"], row["hz"]) for row in rows] == [(str(frame), "440.0") for frame in (60, 61, 62, 3570)]


def test_a_trace_renders_as_its_cart_does(run_cli):
    run_cli("trace demo.wasm --seconds 2 -o demo.csv")
    assert run_cli("render demo.csv --seconds 2 -o -").stdout == run_cli("render demo.wasm --seconds 2 -o -").stdout


def test_trace_keeps_the_rows_before_a_fault(run_cli, tmp_path):
    (tmp_path / "bad.wasm").write_bytes(
        assemble_cart(f'(func (export "update") {format_call("tone", 1, 1, 1, 1)} unreachable)')
    )
    assert b"bad.wasm: the cart failed in update 0" in run_cli("trace bad.wasm -o bad.csv", 1).stderr
    assert len((tmp_path / "bad.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("trace clip.wav", b"has no trace"),
        ("trace demo.wasm -o demo.wasm", b"it is an input"),
        ("trace demo.wasm -o missing/directory.csv", b"cannot write"),
        ("trace demo.wasm -o /dev/full", b"cannot write"),
        ("trace demo.wasm --press x", b"a press is written like"),
    ],
)
def test_trace_fails_in_one_line(run_cli, tmp_path, command_line, cause):
    (tmp_path / "clip.wav").write_bytes(wav.build_header(8000, 4) + bytes(4))
    (message,) = run_cli(command_line, 1).stderr.splitlines()
    assert cause in message
