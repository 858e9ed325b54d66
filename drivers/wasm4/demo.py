"""The WASM-4 part of the demo: a cartridge that loops an original tune of eight bars, and plays a sweep on button X."""

import struct
from collections.abc import Callable
from typing import Any

import wasmtime

from chiplane.drivers.wasm4.words import pack_tone

UPDATES_PER_STEP = 10  # A step is an eighth note at 180 beats per minute.

# Each token is one step: a note, "-" to sustain the previous note, or "." for a rest.
MELODY = """
    E5 -  G5 -  A5 -  G5 E5   D5 -  E5 -  C5 -  -  .    A4 -  C5 D5 F5 -  E5 D5   B4 -  D5 -  G4 -  -  .
    E5 -  G5 -  A5 -  C6 A5   G5 -  E5 -  C5 -  D5 E5   F5 -  E5 D5 B4 -  D5 -    A4 -  -  -  -  .  C5 D5
"""
CHORDS = """
    A3 C4 E4 C4 A3 C4 E4 C4   G3 C4 E4 C4 G3 C4 E4 C4   A3 C4 F4 C4 A3 C4 F4 C4   G3 B3 D4 B3 G3 B3 D4 B3
    A3 C4 E4 C4 A3 C4 E4 C4   G3 C4 E4 C4 G3 C4 E4 C4   A3 D4 F4 D4 G3 B3 D4 B3   A3 C4 E4 A4 E4 C4 A3 .
"""
BASS = """
    A2 -  .  A2 E3 -  A2 .    C3 -  .  C3 G2 -  C3 .    F2 -  .  F2 C3 -  F2 .    G2 -  .  G2 D3 -  B2 .
    A2 -  .  A2 E3 -  A2 .    C3 -  .  C3 G2 -  C3 .    D3 -  .  D3 G2 -  B2 .    A2 -  E2 -  A2 -  -  .
"""
DRUMS = "C4 .  C7 .  A5 .  C7 C7 " * 8  # Kick, hi-hats and snare.

# Each part, with a function from a note's length in updates to its keywords for `pack_tone`.
PARTS: list[tuple[str, Callable[[int], dict[str, Any]]]] = [
    (
        MELODY,
        lambda length: {
            "duty": 0.25,
            "attack": 1,
            "decay": 3,
            "sustain": length - 8,
            "release": 4,
            "volume": 50,
            "peak": 75,
        },
    ),
    (CHORDS, lambda length: {"channel": "pulse2", "attack": 1, "release": length - 1, "volume": 35, "pan": "left"}),
    (BASS, lambda length: {"channel": "triangle", "attack": 1, "sustain": length - 3, "release": 2, "volume": 80}),
    (DRUMS, lambda length: {"channel": "noise", "release": 5, "volume": 30, "pan": "right"}),
]
BLIP = pack_tone(hz=600, slide_to=1800, release=12, channel="pulse2", duty=0.5, volume=60)

WAT_TEMPLATE = """
(module
  (import "env" "memory" (memory 1 1))
  (import "env" "tone" (func $tone (param i32 i32 i32 i32)))
  (global $now (mut i32) (i32.const 0))        ;; the update within the tune
  (global $next (mut i32) (i32.const 0x2000))  ;; the next row: an update and the four words
  (global $held (mut i32) (i32.const 0))
  (data (i32.const 0x2000) "{rows}\\ff\\ff\\ff\\ff")
  (func (export "update") (local $x i32)
    (loop $rows
      (if (i32.eq (i32.load (global.get $next)) (global.get $now))
        (then
          (call $tone
            (i32.load offset=4 (global.get $next)) (i32.load offset=8 (global.get $next))
            (i32.load offset=12 (global.get $next)) (i32.load offset=16 (global.get $next)))
          (global.set $next (i32.add (global.get $next) (i32.const 20)))
          (br $rows))))
    (local.set $x (i32.and (i32.load8_u (i32.const 0x16)) (i32.const 1)))
    (if (i32.gt_u (local.get $x) (global.get $held)) (then (call $tone {blip})))
    (global.set $held (local.get $x))
    (global.set $now (i32.rem_u (i32.add (global.get $now) (i32.const 1)) (i32.const {length})))
    (if (i32.eqz (global.get $now)) (then (global.set $next (i32.const 0x2000))))))
"""


def cart() -> bytes:
    """Returns the demo cartridge, as the content of a .wasm file."""
    calls = []
    for part, get_keywords in PARTS:
        steps = part.split()
        for index, note in enumerate(steps):
            if note not in "-.":
                eighths = next(length for length, step in enumerate([*steps[index + 1 :], "."], 1) if step != "-")
                calls.append(
                    (index * UPDATES_PER_STEP, *pack_tone(note=note, **get_keywords(eighths * UPDATES_PER_STEP)))
                )
    rows = "".join(f"\\{byte:02x}" for call in sorted(calls) for byte in struct.pack("<5I", *call))
    blip = " ".join(f"(i32.const {word})" for word in BLIP)
    return bytes(
        wasmtime.wat2wasm(WAT_TEMPLATE.format(rows=rows, blip=blip, length=len(MELODY.split()) * UPDATES_PER_STEP))
    )
