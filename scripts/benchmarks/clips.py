"""Measures CPU time per voice-second of clips, each with its own gain and pan, against miniaudio and pygame-ce.

All three convert a file to the system's rate when they load it, and that time is excluded.
pygame-ce cannot change a voice's rate, so it plays the files unchanged in every case. miniaudio is run
as a command:

    --peer 'miniaudio=COMMAND {directory} {voices} {seconds} {min_rate} {max_rate} {stagger_seconds} {convert}'

The command loops `{directory}/0.wav`, `1.wav` and so on at 48 kHz, as `measure_chiplane` does. If `{convert}` is 0, it
does not convert the files when it loads them.
"""

import io
import os
import tempfile
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

import chiplane
from scripts.benchmarks.figures import (
    check_target,
    get_ratios,
    measure_cpu_seconds,
    measure_peer_seconds,
    print_result,
    report_unmeasured,
    run_interleaved,
)

RATE, VOICE_COUNT, SOUND_COUNT, SECONDS = 48_000, 256, 16, 5


class Case(NamedTuple):
    name: str
    file_rate: int = 44_100
    channels: int = 2
    length_increment: int = 997  # in frames, from each file to the next; the first is 0.5 s long
    stagger_seconds: float = 0.001  # added to the start position for each successive voice
    min_rate: float = 1  # the voices' rates are evenly spaced in this range
    max_rate: float = 1
    is_looped: bool = True  # if false, chiplane starts successive voices, while the peers still loop
    sound_count: int = SOUND_COUNT
    min_miniaudio_ratio: float = 2
    min_pygame_ratio: float = 3


ANY_LOOP = Case("256 different 44.1 kHz loops", length_increment=97, sound_count=VOICE_COUNT)
CASES = (
    Case("48 kHz", RATE, min_miniaudio_ratio=4, min_pygame_ratio=4),
    Case("44.1 kHz effects", stagger_seconds=0, is_looped=False, min_miniaudio_ratio=3, min_pygame_ratio=4),
    ANY_LOOP,
    Case("rates 0.5 to 2", min_rate=0.5, max_rate=2, min_pygame_ratio=4),
    Case("rates 0.5 to 2, mono", channels=1, min_rate=0.5, max_rate=2, min_pygame_ratio=4),
    Case("rates 2.1 to 3.6", RATE, min_rate=2.1, max_rate=3.6, min_pygame_ratio=4),
)


def files(rate: int, channels: int = 2, length_increment: int = 997, sound_count: int = SOUND_COUNT) -> list[bytes]:
    wav_files = []
    for index in range(sound_count):
        stream = io.BytesIO()
        noise = np.random.default_rng(index).uniform(-0.05, 0.05, (rate // 2 + length_increment * index, channels))
        soundfile.write(stream, noise, rate, format="WAV")
        wav_files.append(stream.getvalue())
    return wav_files


def get_gain_and_pan(voice: int) -> tuple[float, float]:
    return 0.1 + 0.4 * voice / VOICE_COUNT, voice * 0.618 % 1 * 2 - 1


def get_start_frames(voice: int, length: float) -> list[int]:
    """Returns the start frames of consecutive effects, each rounded to a video frame, as in a game."""
    return [round(at * 60) * RATE // 60 for at in np.arange(voice // SOUND_COUNT / 240, 1 + SECONDS, length).tolist()]


def measure_chiplane(case: Case, wav_files: list[bytes]) -> float:
    sounds = [chiplane.upload(file, "sfx") for file in wav_files]
    with chiplane.AudioSystem.offline() as audio:
        for voice in range(VOICE_COUNT):
            (gain, pan), sound = get_gain_and_pan(voice), sounds[voice % len(sounds)]
            rate = case.min_rate + (case.max_rate - case.min_rate) * voice / VOICE_COUNT
            for at in [0] if case.is_looped else get_start_frames(voice, sound.length or 0):
                audio.play(
                    sound,
                    gain=gain,
                    pan=pan,
                    rate=rate,
                    loop=case.is_looped,
                    position=voice * case.stagger_seconds,
                    at=at,
                )
        block = audio.render(1)
        return (
            1e6
            * measure_cpu_seconds(lambda: [audio.render_into(block) for _ in range(SECONDS)])
            / SECONDS
            / VOICE_COUNT
        )


def measure_miniaudio(command: str, case: Case, directory: Path, convert: bool) -> float:
    fields = case._asdict() | {"directory": directory, "voices": VOICE_COUNT, "convert": int(convert)}
    return 1e6 * measure_peer_seconds(command, 2, **fields) / 2 / VOICE_COUNT


def measure_pygame(wav_files: list[bytes]) -> float:
    """SDL's disk driver mixes without pacing, and the size of its file gives the duration that it has mixed."""
    with tempfile.NamedTemporaryFile() as output:
        os.environ.update(SDL_AUDIODRIVER="disk", SDL_DISKAUDIODELAY="0", SDL_DISKAUDIOFILE=output.name)
        os.environ.update(PYGAME_HIDE_SUPPORT_PROMPT="1", SDL_LOGGING="*=quiet")
        from pygame import mixer

        mixer.init(RATE, -16, 2, 512)
        mixer.set_num_channels(VOICE_COUNT)
        sounds = [mixer.Sound(io.BytesIO(file)) for file in wav_files]
        for voice in range(VOICE_COUNT):
            gain, pan = get_gain_and_pan(voice)
            mixer.Channel(voice).play(sounds[voice % len(sounds)], -1)
            mixer.Channel(voice).set_volume(gain * min(1, 1 - pan), gain * min(1, 1 + pan))
        size = os.path.getsize(output.name)
        elapsed_cpu_seconds = measure_cpu_seconds(partial(time.sleep, 0.2))
        seconds = (os.path.getsize(output.name) - size) / 4 / RATE
        mixer.quit()
    return 1e6 * elapsed_cpu_seconds / seconds / VOICE_COUNT


def measure_case(case: Case, directory: Path, options: Namespace) -> None:
    wav_files = files(case.file_rate, case.channels, case.length_increment, case.sound_count)
    for index, file in enumerate(wav_files):
        (directory / f"{index}.wav").write_bytes(file)
    runners = {"ours": partial(measure_chiplane, case, wav_files), "pygame-ce": partial(measure_pygame, wav_files)}
    if command := options.peers.get("miniaudio"):
        runners["miniaudio"] = partial(measure_miniaudio, command, case, directory, True)
        if case == ANY_LOOP:
            runners["miniaudio, converting during playback"] = partial(
                measure_miniaudio, command, case, directory, False
            )
    costs = run_interleaved(runners, options.repeats)
    for name, values in costs.items():
        print_result(f"{case.name}: {name}", values, "µs")
    label = f"Clips, {case.name}"
    if command:
        check_target(
            label, get_ratios(costs["miniaudio"], costs["ours"]), "x miniaudio", minimum=case.min_miniaudio_ratio
        )
    else:
        report_unmeasured(label, "--peer miniaudio=COMMAND")
    check_target(label, get_ratios(costs["pygame-ce"], costs["ours"]), "x pygame-ce", minimum=case.min_pygame_ratio)


def measure_clips(options: Namespace) -> None:
    for case in CASES:
        with tempfile.TemporaryDirectory() as directory:
            measure_case(case, Path(directory), options)
