"""Signal generation, measurement and subprocess helpers. They use no internal name of chiplane."""

import json
import os
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

import chiplane

TEST_DIRECTORY = Path(__file__).parent
DATA_DIRECTORY = TEST_DIRECTORY / "data"
EXAMPLE_DIRECTORY = TEST_DIRECTORY / "examples"
FIXTURE_RATE = 8000


def make_ramp(step, frame_count=800):
    """Return samples that fall by `step` per frame. The last one is 0, so the mixer appends no fade-out."""
    return (step * np.arange(frame_count)[::-1]).astype(np.int16)


def to_stereo(samples):
    return np.column_stack([samples, samples])


def write_wav(path, samples, rate=FIXTURE_RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as stream:
        stream.setparams((1, 2, rate, 0, "NONE", ""))
        stream.writeframes(samples.astype("<i2").tobytes())


def read_wav(path):
    with wave.open(str(path), "rb") as stream:
        return np.frombuffer(stream.readframes(stream.getnframes()), "<i2").reshape(-1, stream.getnchannels())


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def render_sound(sound, seconds, rate=FIXTURE_RATE):
    with chiplane.AudioSystem.offline(rate=rate) as audio:
        audio.play(sound)
        return audio.render(seconds)


def compute_spectrum(frames, rate=FIXTURE_RATE):
    """Return the amplitudes of the mean of both channels, indexed by frequency in Hz. `frames` is at most 1 s."""
    samples = frames.mean(axis=1)
    window = np.hanning(len(samples))
    return 2 * abs(np.fft.rfft((samples - samples.mean()) * window, rate)) / window.sum()


def assert_frequency(frames, expected_hz, rate=FIXTURE_RATE):
    spectrum = compute_spectrum(frames, rate)
    assert spectrum.max() > 100
    assert spectrum.argmax() == pytest.approx(expected_hz, abs=3)


def compute_pulse_frequency(low_byte):
    """Return the frequency in Hz of a Game Boy pulse channel whose period register is $700 + `low_byte`."""
    return 131_072 / (256 - low_byte)


def run_process(*command, expected_status=0):
    result = subprocess.run([*map(str, command)], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=100)
    assert result.returncode == expected_status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def run_cli(*arguments, expected_status=0):
    return run_process("chiplane", *arguments, expected_status=expected_status).stdout


def run_python(source):
    """Run `source` as a script in the working directory and return its standard output."""
    Path("script.py").write_text(source, encoding="utf-8")
    return run_process(sys.executable, "script.py").stdout


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line]


def install_plugin(directory, module_file, format_name, entry_point):
    """Install a module and its entry point in `directory`, and return a PYTHONPATH that includes it."""
    metadata_directory = directory / f"{format_name}-1.0.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {format_name}\nVersion: 1.0\n")
    (metadata_directory / "entry_points.txt").write_text(f"[chiplane.formats]\n{format_name} = {entry_point}\n")
    shutil.copy(module_file, directory)
    return os.pathsep.join(filter(None, [str(directory), os.environ.get("PYTHONPATH")]))
