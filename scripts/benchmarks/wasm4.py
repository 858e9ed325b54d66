"""Compares the WASM-4 chip with the official native APU at 44.1 kHz, on four synthetic traces and those of real carts.

`--peer wasm4=COMMAND` must play `{seconds}` of `{file}`, a CSV file with a header and the columns frame, frequency,
duration, volume and flags in decimal.
"""

import random
import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import chiplane
from chiplane.drivers.wasm4.constants import CHANNEL_NAMES
from chiplane.drivers.wasm4.words import DUTIES, PANS, UPDATES_PER_SECOND, pack_tone
from scripts.benchmarks.figures import (
    check_target,
    get_geometric_means,
    get_ratios,
    measure_peer_seconds,
    print_result,
    report_unmeasured,
    run_interleaved,
)
from scripts.benchmarks.offline import measure_offline_cpu_seconds
from tests.drivers.wasm4.helpers import RATE, collect_tone_calls, create_wasm4_machine, encode_trace

SECONDS = 300
NOTE_UPDATES = 15  # Notes are contiguous.
CART_SECONDS, MIN_TONE_COUNT = 60, 100  # A cartridge with fewer tones in that time is omitted.

Calls = Sequence[Sequence[int]]


def choose_frequency(rng: random.Random) -> float:
    return 65 * 16 ** rng.random()


def make_steady_tone(rng: random.Random, channel: str) -> dict[str, Any]:
    return {
        "hz": choose_frequency(rng),
        "channel": channel,
        "duty": rng.choice(DUTIES),
        "volume": 70,
        "sustain": NOTE_UPDATES,
    }


def make_envelope_tone(rng: random.Random, channel: str) -> dict[str, Any]:
    return make_steady_tone(rng, channel) | {
        "attack": 2,
        "decay": 3,
        "sustain": 5,
        "release": 5,
        "pan": rng.choice(PANS),
    }


def make_sliding_tone(rng: random.Random, channel: str) -> dict[str, Any]:
    return make_envelope_tone(rng, channel) | {"slide_to": choose_frequency(rng)}


def make_fast_noise_tone(rng: random.Random, channel: str) -> dict[str, Any]:
    hz = rng.randrange(2000, 8000) if channel == "noise" else choose_frequency(rng)
    return make_steady_tone(rng, channel) | {"hz": hz, "sustain": 5, "release": 10}


WORKLOADS = {
    "steady": make_steady_tone,
    "with an envelope and pan": make_envelope_tone,
    "all sliding": make_sliding_tone,
    "noise at 2 to 8 kHz": make_fast_noise_tone,
}


def generate_calls(make_tone: Callable[[random.Random, str], dict[str, Any]]) -> Calls:
    rng = random.Random(0)
    return [
        (update, *pack_tone(**make_tone(rng, channel)))
        for update in range(0, SECONDS * UPDATES_PER_SECOND, NOTE_UPDATES)
        for channel in CHANNEL_NAMES
    ]


def trace_cart(cart: Path) -> Calls:
    """Returns the tone calls of the cartridge's first CART_SECONDS, repeated to fill SECONDS."""
    length = CART_SECONDS * UPDATES_PER_SECOND
    calls = collect_tone_calls(create_wasm4_machine(cart.read_bytes()), length)
    repetition_starts = range(0, SECONDS * UPDATES_PER_SECOND, length) if len(calls) >= MIN_TONE_COUNT else ()
    return [(start + update, *words) for start in repetition_starts for update, *words in calls]


def compare_with_peer(label: str, calls: Calls, peer: str, repeats: int) -> list[float]:
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "tones.csv")
        file.write_bytes(encode_trace(calls))
        sound = chiplane.register(file, "music")
        ours = partial(measure_offline_cpu_seconds, lambda audio: audio.play(sound), SECONDS, RATE)
        costs = run_interleaved(
            {"ours": ours, "peer": partial(measure_peer_seconds, peer, SECONDS, file=file)}, repeats
        )
    speeds = get_ratios(costs["peer"], costs["ours"])
    print_result(f"{label}, at {SECONDS / median(costs['ours']):,.0f}x real time", speeds, "x native", 2)
    return speeds


def measure_wasm4(options: Namespace) -> None:
    label = "WASM-4, four channels: the worst load"
    if "wasm4" not in options.peers:
        report_unmeasured(label, "--peer wasm4=COMMAND")
        return
    run = partial(compare_with_peer, peer=options.peers["wasm4"], repeats=options.repeats)
    check_target(
        label,
        min((run(name, generate_calls(make_tone)) for name, make_tone in WORKLOADS.items()), key=median),
        "x native",
        minimum=4,
    )
    carts = {file.stem: trace_cart(file) for file in options.files if file.suffix.lower() == ".wasm"}
    if by_cart := [run(f"tones of {name[:30]}", calls) for name, calls in carts.items() if calls]:
        means = get_geometric_means(by_cart)
        check_target(f"WASM-4: geometric mean of {len(by_cart)} carts' tones", means, "x native", minimum=4)
