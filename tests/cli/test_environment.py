"""Commands under resource limits, with unusable standard streams, and in a strict C locale."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from chiplane.drivers.gameboy.demo import gbs
from tests.support import CHIPLANE, assert_refused, encode_wav, run_cli

pytestmark = pytest.mark.usefixtures("runtime_path")


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.wav").write_bytes(encode_wav(np.full(8000, 1000)))
    Path("cart.wasm").write_bytes((Path(__file__).parents[1] / "released/data/sources/cart.wasm").read_bytes())


def run_after(shell_command, arguments):
    command = ["sh", "-c", f'{shell_command}; exec "$@"', "sh", *CHIPLANE, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("arguments", ["--help", "info a.wav", "render a.wav -o -"])
def test_a_full_or_closed_standard_output_gives_one_line(redirection, arguments):
    assert_refused(run_after(f"exec {redirection}", arguments), "cannot write standard output")


def test_a_render_to_a_file_needs_no_standard_streams():
    assert run_after("exec <&- >&- 2>&-", "render a.wav -o b.wav").returncode == 0
    assert Path("b.wav").stat().st_size > 4 * 8000


@pytest.mark.parametrize(
    ("limit", "arguments", "cause"),
    [
        ("-v 1000000", "info cart.wasm", "ulimit -v"),
        ("-v 60000", "render a.wav -o b.flac", "ulimit -v"),
        ("-n 12", "render a.wav cart.wasm --jobs 2 -o out", "ulimit -n"),
        ("-f 1", "render a.wav -o b.wav", "File too large"),
    ],
)
def test_a_resource_limit_gives_one_line_with_the_cause(limit, arguments, cause):
    assert_refused(run_after(f"ulimit {limit}", arguments), cause)


def test_names_outside_ascii_work_in_a_strict_c_locale():
    Path("é.gbs").write_bytes(gbs())
    Path("list.m3u").write_text("é.gbs::GBS,0,Café,0.1\né.gbs::GBS,0,曲,0.1", "utf-8")
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Caf\\xe9" in run_cli("info", "é.gbs", env=environment).stdout
    assert run_cli("render", "list.m3u", "-o", "out", env=environment).returncode == 0
    assert sorted(path.stem.split()[-1] for path in Path("out").glob("*.wav")) == ["Café", "曲"]
    Path("scene.toml").write_text('[entries.a]\nfile = "ü.gbs"', "utf-8")
    assert_refused(run_cli("render", "scene.toml", "-o", "b.wav", env=environment), "line 2", "locale")
