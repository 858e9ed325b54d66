"""The examples in the manual run, and give the results that it shows.

A page's `python` blocks run as one program, and its `sh` blocks as one script. An `output` block that directly follows
one of them must equal what that block prints, with `...` matching any text. Every file that a command names with `-o`
must exist afterwards, and no sound file that an example writes may be silent. `console` blocks do not run.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import soundfile

from chiplane.drivers.gameboy.demo import gbs
from tests.support import encode_wav, make_noise, read_wav

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
SEPARATOR = "--- end of example ---"
SOUND_SUFFIXES = {".wav", ".flac", ".ogg", ".mp3"}
MIN_PEAK = 100  # in 16-bit steps


class Example(NamedTuple):
    code: str
    expected_output: str | None


def find_examples(page, language):
    pattern = rf"(?m)^```{language}\n((?:(?!```).*\n)*)```\n(\n*```output\n((?:(?!```).*\n)*)```)?"
    return [Example(match[1], match[3]) for match in re.finditer(pattern, page.read_text("utf-8"))]


def get_page_name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def working_directory(tmp_path, runtime_path):
    """A directory with the files that the manual assumes its reader has."""
    (tmp_path / "song.gbs").write_bytes(gbs())
    (tmp_path / "shot.wav").write_bytes(encode_wav(make_noise(4800)))
    for scene in find_examples(ROOT / "docs/supervisor.md", "toml"):
        (tmp_path / "scene.toml").write_text(scene.code)
    return tmp_path


def run_command(command, directory):
    """Runs `command` without a display, checks that it succeeds, and returns its standard output."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": search_path, "SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, timeout=100, check=False)
    errors = result.stderr.decode(errors="replace")
    assert result.returncode == 0, errors
    assert "Traceback" not in errors, errors  # an exception on another thread leaves the exit status at 0
    return result.stdout.decode(errors="replace")


def check_results(examples, output, directory):
    for example, actual in zip(examples, output.split(f"{SEPARATOR}\n"), strict=True):
        if example.expected_output is not None:
            is_match = doctest.OutputChecker().check_output(example.expected_output, actual, doctest.ELLIPSIS)
            assert is_match, f"{example.code}\nprinted:\n{actual}\nexpected:\n{example.expected_output}"
    for path in directory.rglob("*"):
        if path.suffix in SOUND_SUFFIXES:
            samples, _ = soundfile.read(path)
            assert np.abs(samples).max(initial=0) * 32768 >= MIN_PEAK, f"{path.name} is silent"


def check_python_examples(page, directory):
    examples = find_examples(page, "python")
    (directory / "example.py").write_text(f"print({SEPARATOR!r})\n".join(example.code for example in examples))
    check_results(examples, run_command([sys.executable, "example.py"], directory), directory)


def check_shell_examples(page, directory):
    examples = find_examples(page, "sh")
    script = f"echo '{SEPARATOR}'\n".join(example.code for example in examples)
    cleanup = "trap 'chiplane stop >/dev/null 2>&1 || true' EXIT\n"
    check_results(examples, run_command(["bash", "-ec", cleanup + script], directory), directory)
    for name in re.findall(r" -o (\w[\w./-]*)", script):
        path = directory / name
        assert any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size, f"{name} is missing"


@pytest.mark.parametrize("page", [page for page in PAGES if find_examples(page, "python")], ids=get_page_name)
def test_the_python_examples_give_the_documented_results(page, working_directory):
    check_python_examples(page, working_directory)


@pytest.mark.parametrize("page", [page for page in PAGES if find_examples(page, "sh")], ids=get_page_name)
def test_the_commands_give_the_documented_results(page, working_directory):
    check_shell_examples(page, working_directory)


@pytest.mark.parametrize(
    ("check", "text", "message"),
    [
        (check_python_examples, "```python\nprint(2)\n```\n```python\nprint(1)\n```\n\n```output\n2\n```\n", "printed"),
        (check_python_examples, "```python\nimport soundfile\nsoundfile.write('a.wav', [0.0], 8000)\n```\n", "silent"),
        (check_shell_examples, "```sh\necho 1\n```\n\n```output\n2\n```\n", "printed"),
        (check_shell_examples, "```sh\ntrue -o a.csv\n```\n", "a.csv is missing"),
    ],
    ids=["Python output", "silent file", "shell output", "missing file"],
)
def test_an_example_with_a_wrong_result_fails(check, text, message, working_directory):
    page = working_directory / "page.md"
    page.write_text(text)
    with pytest.raises(AssertionError, match=message):
        check(page, working_directory)


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_every_output_block_follows_an_example(page):
    examples = find_examples(page, "python") + find_examples(page, "sh")
    checked_count = sum(example.expected_output is not None for example in examples)
    assert checked_count == len(find_examples(page, "output"))


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_every_relative_link_has_a_target(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_navigation_lists_every_page():
    listed = set(re.findall(r'"([^"]+\.md)"', (ROOT / "zensical.toml").read_text("utf-8")))
    assert listed == {str(page.relative_to(ROOT / "docs")) for page in (ROOT / "docs").rglob("*.md")}


def test_the_example_game_runs_headless(working_directory):
    shutil.copytree(ROOT / "examples/catch", working_directory / "catch")
    run_command([sys.executable, "catch/make_bank.py", "catch/sounds.bank"], working_directory)
    command = [sys.executable, "catch/game.py", "--frames", "90", "--record", "game.wav"]
    assert "caught 1" in run_command(command, working_directory)
    assert read_wav(working_directory / "game.wav").std() > 100
