"""The command line of scripts/bench."""

import argparse
from pathlib import Path

from scripts.benchmarks import (
    clips,
    decoders,
    figures,
    gameboy,
    latency,
    live,
    render,
    saturn,
    scalability,
    stems,
    wasm4,
)

DEFAULT_SECTIONS = {
    "gameboy": gameboy.measure_gameboy,
    "saturn": saturn.measure_saturn,
    "wasm4": wasm4.measure_wasm4,
    "stems": stems.measure_stems,
    "clips": clips.measure_clips,
    "decoders": decoders.measure_decoders,
    "render": render.measure_render,
    "latency": latency.measure_latency,
    "machines": scalability.measure_machines,
    "live-clips": scalability.measure_live_clips,
    "chaos": scalability.measure_chaos,
    "idle": live.measure_idle,
    "growth": scalability.measure_growth,
}
OPTIONAL_SECTIONS = {
    "formats": decoders.measure_other_formats,
    "calls": live.measure_calls,
    "recovery": live.measure_recovery,
    "scaling": live.measure_scaling,
    "churn": live.measure_churn,
}
SECTIONS = DEFAULT_SECTIONS | OPTIONAL_SECTIONS

parser = argparse.ArgumentParser("scripts/bench", description="Prints each figure's median, with its range.")
parser.add_argument(
    "sections", nargs="*", help=f"by default {', '.join(DEFAULT_SECTIONS)}; also {', '.join(OPTIONAL_SECTIONS)}"
)
parser.add_argument("--files", type=Path, nargs="+", default=[], help="input files; a section uses its own formats")
parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND", help="see docs/performance.md")
parser.add_argument("--repeats", type=int, default=5, help="runs of each offline measurement")
parser.add_argument("--live-repeats", type=int, default=3, help="runs of each `chiplane stress` measurement")
parser.add_argument("--dropout-seconds", type=int, default=300, help="length of the `latency` section's recording")
options = parser.parse_args()
options.peers = dict(peer.partition("=")[::2] for peer in options.peer)
if unknown_sections := set(options.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown_sections.pop()!r}")
for name in options.sections or DEFAULT_SECTIONS:
    print(f"\n{name}", flush=True)
    SECTIONS[name](options)
if figures.TARGET_LINES:
    print("\ntargets", *figures.TARGET_LINES, sep="\n")
