"""Fuzzes the file parsers. Every input must play, or be refused with a one-line ChiplaneError.

A failing input is saved in the directory TARGET-SEED-INDEX.
To repeat it, pass TARGET --seed SEED --first INDEX --inputs 1.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

from tests.fuzz.campaign import Campaign
from tests.fuzz.targets import TARGETS

parser = argparse.ArgumentParser("scripts/fuzz", description=__doc__)
parser.add_argument(
    "targets", nargs="*", choices=list(TARGETS), metavar="TARGET", help=f"{', '.join(TARGETS)}; default: all"
)
parser.add_argument("--seconds", type=float, default=60, help="CPU time for each target (default: 60)")
parser.add_argument("--wall-seconds", type=float, default=math.inf, help="maximum wall time for each target")
parser.add_argument("--inputs", type=int, default=sys.maxsize, help="maximum input count for each target")
parser.add_argument("--seed", type=int, default=0, help="selects the sequence of inputs (default: 0)")
parser.add_argument("--first", type=int, default=0, help="index of the first input (default: 0)")
parser.add_argument(
    "--output",
    type=Path,
    default=Path(tempfile.gettempdir(), "chiplane-fuzz"),
    help="directory for failing inputs (default: %(default)s)",
)
options = parser.parse_args()
failure_counts = [
    Campaign(
        name,
        TARGETS[name],
        options.seed,
        options.output,
        options.first,
        options.inputs,
        options.seconds,
        options.wall_seconds,
    ).run()
    for name in options.targets or TARGETS
]
sys.exit(any(failure_counts))
