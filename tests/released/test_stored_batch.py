"""The ledger and outputs of the two batches in fixture_recipe.py."""

import hashlib
import os
import re
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from .fixture_recipe import BATCH_OPTIONS, ORIGINAL_DIRECTORY, SOURCE_MTIME_NS, STEM_OPTIONS
from .helpers import (
    assert_frequency,
    compute_pulse_frequency,
    make_ramp,
    parse_json_lines,
    read_tree,
    read_wav,
    run_cli,
    to_stereo,
)

LEDGER = Path("batch/.chiplane-batch.jsonl")
INPUTS = ("sources/album.gbs", "sources/ramp.wav", "sources/sine.minissf")
# Each output's source file and track.
OUTPUTS = {
    **{f"album 0{track}.wav": ("album.gbs", track) for track in (1, 2, 3)},
    "ramp.wav": ("ramp.wav", 1),
    "sine.wav": ("sine.minissf", 1),
    **{f"beep{stem}.wav": ("beep.asm", 1) for stem in ("", " - pulse 1", " - pulse 2", " - wave", " - noise")},
}


def hash_source(directory, file_name, track):
    """Return the `source` field of a version 1 ledger."""
    return hashlib.sha256(os.fsencode(f"{directory / 'sources' / file_name} {track}")).hexdigest()[:16]


def read_outputs():
    return {name: content for name, content in read_tree(Path("batch")).items() if name != LEDGER.name}


def run_batch(*arguments, expected_status=0):
    """Return the counts of tracks that were rendered, already done and failed."""
    output = run_cli("render", *arguments, "-o", "batch", expected_status=expected_status)
    return tuple(map(int, re.search(r"(\d+) rendered, (\d+) already done, (\d+) failed", output).groups()))


@pytest.fixture(autouse=True)
def restored_batch(data_directory, monkeypatch):
    """Restore the modification times, and replace each source hash with that of the copy's absolute path."""
    monkeypatch.chdir(data_directory)
    for path in Path("sources").iterdir():
        os.utime(path, ns=(SOURCE_MTIME_NS, SOURCE_MTIME_NS))
    text = LEDGER.read_text(encoding="utf-8")
    entries = parse_json_lines(text)
    assert sorted(entry["file"] for entry in entries) == sorted(OUTPUTS)
    for entry in entries:
        os.utime(LEDGER.parent / entry["file"], ns=(entry["time"], entry["time"]))
        assert entry["source"] == hash_source(ORIGINAL_DIRECTORY, *OUTPUTS[entry["file"]])
        text = text.replace(entry["source"], hash_source(data_directory.resolve(), *OUTPUTS[entry["file"]]))
    LEDGER.write_text(text, encoding="utf-8")


def test_a_rerun_skips_every_track_and_keeps_the_outputs():
    original_outputs = read_outputs()
    assert run_batch(*INPUTS, *BATCH_OPTIONS) == (0, 5, 0)
    assert run_batch("sources/beep.asm", *STEM_OPTIONS) == (0, 1, 0)
    assert read_outputs() == original_outputs
    for index in range(3):
        assert_frequency(read_wav(f"batch/album 0{index + 1}.wav"), compute_pulse_frequency(64 * index))
    for name in ("beep", "beep - pulse 2"):
        assert_frequency(read_wav(f"batch/{name}.wav"), compute_pulse_frequency(32))
    assert_frequency(read_wav("batch/sine.wav"), 441)
    assert_array_equal(read_wav("batch/ramp.wav"), to_stereo(make_ramp(7)))


def test_other_options_replace_the_recorded_outputs_without_force():
    assert run_batch(*INPUTS, "--all-tracks", "--seconds", 0.05, "--rate", 8000) == (5, 0, 0)
    assert read_outputs().keys() == OUTPUTS.keys()
    assert len(read_wav("batch/album 02.wav")) == 400


def test_a_deleted_output_is_rendered_again_and_a_modified_one_is_kept():
    Path("batch/album 01.wav").unlink()
    Path("batch/album 02.wav").write_bytes(b"edited")
    assert run_batch(*INPUTS, *BATCH_OPTIONS, expected_status=1) == (1, 3, 1)
    assert_frequency(read_wav("batch/album 01.wav"), compute_pulse_frequency(0))
    assert Path("batch/album 02.wav").read_bytes() == b"edited"
