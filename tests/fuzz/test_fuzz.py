import os
import re
import sys
from pathlib import Path
from subprocess import run

from tests.fuzz.compressed_inputs import build_seed, set_ogg_checksum
from tests.fuzz.targets import TARGETS

INPUT_COUNT = 200


def run_python(*arguments):
    """Runs in a new interpreter, because the fuzzer forks and this process has threads."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    return run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True, check=False)


def test_every_mutated_input_plays_or_is_refused_in_one_line(tmp_path):
    result = run_python("-m", "tests.fuzz", "--inputs", INPUT_COUNT, "--output", tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    played_counts = dict(re.findall(rf"(\w+): {INPUT_COUNT} inputs, (\d+) played, 0 failed", result.stdout))
    assert played_counts.keys() == TARGETS.keys()
    # The mutations must reach both the parser's checks and the code after them.
    assert all(INPUT_COUNT // 10 < int(count) < INPUT_COUNT for count in played_counts.values()), played_counts


def test_the_ogg_checksum_matches_the_encoder():
    page = b"OggS" + build_seed("OGG", "VORBIS").split(b"OggS")[1]
    assert set_ogg_checksum(page) == page


FAULTY_CAMPAIGN = """
import itertools, os, signal, sys
from pathlib import Path
from chiplane import FileError, MachineError
from tests.fuzz.campaign import Campaign
from tests.fuzz.targets import Target

def raise_error(error):
    raise error

for index, expression in enumerate(sys.argv[2:]):
    target = Target(lambda random: {"input": b"content"}, lambda random, path: eval(expression) and [] or [])
    assert Campaign(f"fault{index}", target, 0, Path(sys.argv[1]), input_count=1, timeout_seconds=1).run() == 1
"""
CAUSES_BY_FAULT = {
    "[][0]": "IndexError",
    "signal.raise_signal(signal.SIGABRT)": "crash: SIGABRT",
    "all(itertools.repeat(1))": "timeout",
    "bytes(4 << 30)": "MemoryError",
    "os.write(2, b'noise')": "output on standard error",
    r"raise_error(FileError('two\nlines'))": "not one line",
    "raise_error(MachineError(repr(KeyError(1))))": "internal exception",
}


def test_each_kind_of_fault_is_reported_and_its_input_is_saved(tmp_path):
    result = run_python("-c", FAULTY_CAMPAIGN, tmp_path, *CAUSES_BY_FAULT)
    assert result.returncode == 0, result.stdout + result.stderr
    for index, cause in enumerate(CAUSES_BY_FAULT.values()):
        assert cause in (tmp_path / f"fault{index}-0-0/report.txt").read_text().splitlines()[-1]
        assert (tmp_path / f"fault{index}-0-0/input").read_bytes() == b"content"
