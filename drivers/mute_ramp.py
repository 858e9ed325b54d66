"""Ramps a change of any machine's mute mask, by cross-fading from a copy of the machine that keeps the old mask."""

from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.chiplane.drivers.mute_ramp import SCRATCH_SAMPLES
from cython.cimports.libc.stdint import int16_t, int64_t

if not cython.compiled:
    from chiplane.drivers.machine import Machine

RAMP_SECONDS = 0.008
MIN_RAMP_FRAMES = 384  # The steepest step of the curve is 1.5 / MIN_RAMP_FRAMES, or 0.4% of the level.


@cython.final
@cython.cclass
class MuteRamp:
    """The cross-fades of one voice, one at a time. `previous` is a machine with the same arguments as the voice's.

    The curve is a smoothstep. It starts flat, which hides a band-limited chip's step a few frames after the command.
    """

    def __init__(self, previous: Machine) -> None:
        self.previous = previous
        self.previous_mask = self.start_frame = self.end_frame = 0
        self.ramp_frames = max(MIN_RAMP_FRAMES, round(RAMP_SECONDS * previous.rate))

    def start_ramp(self, frame: int, snapshot: bytes, previous_mask: int) -> None:
        """Starts a cross-fade at `frame` from the machine in `snapshot`, whose mute mask is `previous_mask`."""
        self.previous.restore(snapshot)
        self.previous_mask, self.start_frame = previous_mask, frame
        self.end_frame = frame + self.previous.command_delay_frames + self.ramp_frames

    def replace_machine(self, previous: Machine) -> None:
        """Continues the cross-fade from `previous`, when the sound repeats."""
        self.previous = previous

    def send_command(self, name: str, args: Sequence[Any]) -> None:
        """Gives the copy a command that the voice's machine receives during the cross-fade."""
        self.previous.send(0, name, *args)

    def blend_frames(self, out: cython.pointer[int16_t], frame: int64_t, count: cython.int) -> cython.void:
        """Cross-fades `count` frames, which end by `end_frame`, in place. A NULL `out` skips them."""
        scratch = cython.declare(int16_t[SCRATCH_SAMPLES])
        i: cython.int
        self.previous.run(cython.address(scratch[0]) if out else out, count)
        for i in range(2 * count if out else 0):
            elapsed: int64_t = max(0, frame + i // 2 + 1 - (self.end_frame - self.ramp_frames))
            progress: int64_t = (elapsed << 16) // self.ramp_frames  # Q16
            weight: int64_t = progress * progress * ((3 << 16) - 2 * progress) >> 32  # Q16
            out[i] = scratch[i] + ((out[i] - scratch[i]) * weight + 0x8000 >> 16)
        if self.previous.has_pending_events:
            with cython.gil:
                self.previous.events()  # The voice's machine reports the same events.

    def save_state(self) -> list[Any]:
        return [self.start_frame, self.previous.snapshot(), self.previous_mask]
