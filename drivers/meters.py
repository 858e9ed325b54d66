"""Measures the level of each chip channel of any machine, by rendering ahead on a copy with one channel unmuted."""

from array import array
from collections.abc import Sequence
from itertools import accumulate
from operator import sub

from chiplane.drivers.machine import Machine

SETTLING_FRAMES = 64  # Discarded after the mute mask changes.
WINDOW_FRAMES = 1024
STRIDE_FRAMES = 7  # The distance between the measured samples.


def _measure_peak_to_peak(samples: Sequence[int]) -> int:
    """Returns the smaller of the largest rise and the largest fall, which excludes a filter's drift after a mute."""
    rise = max(map(sub, samples, accumulate(samples, min), strict=True))
    fall = max(map(sub, accumulate(samples, max), samples, strict=True))
    return min(rise, fall)


def measure_channel_levels(machine: Machine, meter_machine: Machine) -> list[int]:
    """Returns the peak amplitude of each chip channel over the next WINDOW_FRAMES, in 16-bit sample steps.

    Args:
        machine: The machine to measure. Its state does not change.
        meter_machine: A machine that was created with the same arguments. Its state is overwritten.
    """
    snapshot, all_channels_mask = machine.snapshot(), (1 << len(machine.channels)) - 1

    def render_stereo_channels(mute_mask: int) -> list[Sequence[int]]:
        meter_machine.restore(snapshot)
        meter_machine.send(0, "mute", mute_mask)
        samples = array("h", meter_machine.render(SETTLING_FRAMES + WINDOW_FRAMES))
        meter_machine.events()
        return [samples[2 * SETTLING_FRAMES + offset :: 2 * STRIDE_FRAMES] for offset in (0, 1)]

    residual = render_stereo_channels(all_channels_mask)  # Output that muting does not remove, such as reverb.
    levels = []
    for channel in range(len(machine.channels)):
        pairs = zip(render_stereo_channels(all_channels_mask ^ 1 << channel), residual, strict=True)
        levels.append(max(_measure_peak_to_peak(list(map(sub, *pair, strict=True))) for pair in pairs) // 2)
    return levels
