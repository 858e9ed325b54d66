"""Test helpers: sounds with known samples, and functions that run and observe real processes."""

import io
import json
import subprocess
import sys
import time
import wave
from contextlib import contextmanager, suppress

import numpy as np
import psutil
from toy_console import encode_toy_file

import chiplane

RATE = 48_000
RELEASE_FRAMES = 384  # the minimum ramp, in frames: 8 ms
LEVEL = 10_000  # the default amplitude, in 16-bit steps
CHIPLANE = [sys.executable, "-m", "chiplane"]


def encode_wav(samples, rate=RATE):
    samples = np.asarray(samples, np.int16)
    stream = io.BytesIO()
    with wave.open(stream, "wb") as file:
        file.setparams((1 if samples.ndim == 1 else samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return stream.getvalue()


def read_wav(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16).reshape(-1, 2)


def make_noise(frames, channels=2, level=LEVEL, seed=0):
    return np.random.default_rng(seed).integers(-level, level, (frames, channels)).astype(np.int16)


def upload_clip(samples, type="music", rate=RATE):
    return chiplane.upload(encode_wav(samples, rate), type)


def upload_machine(type="music", **settings):
    return chiplane.upload(encode_toy_file(**settings), type)


def upload_constant(kind="clip", type="music", level=LEVEL):
    """Uploads a clip or a machine that gives a constant signal when played with loop=True."""
    return upload_clip(np.full(1000, level), type) if kind == "clip" else upload_machine(type, level=level)


def get_largest_step(frames):
    return np.abs(np.diff(frames.astype(int), axis=0)).max()


def wait_until(condition, seconds=15):
    """Polls `condition` until its result is true, and returns that result. Fails after a timeout of `seconds`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} s"
        time.sleep(0.005)
    return result


def get_machines(audio):
    return {machine["name"]: machine for machine in audio.status()["machines"]}


def wait_for_machines(audio, count):
    """Waits until exactly `count` machines are running, and returns them by name."""

    def get_running_machines():
        machines = get_machines(audio)
        are_running = all(machine["state"] == "running" for machine in machines.values())
        return len(machines) == count and are_running and machines

    return wait_until(get_running_machines)


def wait_for_playback(audio, seconds):
    end_frame = audio.frame + seconds * audio.rate
    wait_until(lambda: audio.frame >= end_frame, seconds + 15)


def filter_alive(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def run_cli(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    return subprocess.run([*CHIPLANE, *map(str, arguments)], check=False, **options)


def assert_refused(result, *words, status=1):
    """Checks the exit status, and that the error message is one line that contains each of `words`."""
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    assert status != 1 or len(result.stderr.splitlines()) == 1, result.stderr
    assert all(word in result.stderr for word in words), result.stderr


def get_final_report(result):
    report = json.loads(result.stdout.splitlines()[-1])
    assert report["final"] is True
    return report


@contextmanager
def start_cli(*arguments, **options):
    """Starts a command in its own process group, and yields the process and its first JSON report."""
    command = [*CHIPLANE, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()
