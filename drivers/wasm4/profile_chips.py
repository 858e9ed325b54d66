"""The replacements for the chip under the profiles `wav` and `tones`, and the rendering of isolated tones."""

from array import array

import cython
from cython.cimports.chiplane.drivers.wasm4.phase import END_STAGE, Channel
from cython.cimports.chiplane.drivers.wasm4.tone import CHANNEL_COUNT, PAN_LEFT, PAN_RIGHT, UPDATES_PER_SECOND, Tone
from cython.cimports.libc.math import lrint
from cython.cimports.libc.stdint import int16_t, int64_t, uint8_t
from cython.cimports.libc.string import memset

from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.machine import view_bytes
    from chiplane.drivers.wasm4.apu import Apu
    from chiplane.drivers.wasm4.tone import decode_tone, get_full_amplitude

WAV_RATE = 8000
WAV_SILENCE = cython.declare(cython.int, 0x80)
WAV_AMPLITUDE = cython.declare(cython.int, 127)  # At volume 100.


def _render_isolated_tone(apu: Apu, tone: Tone) -> int16_t[::1]:
    """Renders all of `tone` on an idle chip, centred, as interleaved stereo frames."""
    tone.pan = 0
    frame: int64_t = apu.rate  # A tone at frame 0 would not reset the triangle's phase.
    apu.start_tone(tone, frame)
    count: int64_t = max(apu.chip.channels[i].stage_frames[END_STAGE] - frame for i in range(CHANNEL_COUNT))
    samples: int16_t[::1] = array("h", bytes(4 * max(count, 0)))
    if count > 0:
        apu.render(cython.address(samples[0]), frame, count, 0)
    return samples


def _render_wav_buffer(tone: Tone) -> bytearray:
    rate: cython.int = WAV_RATE
    samples: int16_t[::1] = _render_isolated_tone(Apu(rate), tone)
    count: cython.int = tone.length_updates * rate // UPDATES_PER_SECOND
    ramp_frames: cython.int = rate // 1000
    scale: cython.double = WAV_AMPLITUDE / get_full_amplitude(tone.channel) / ramp_frames
    buffer = bytearray(count)
    i: cython.int
    for i in range(count):
        buffer[i] = WAV_SILENCE + lrint(samples[2 * i] * scale * min(ramp_frames, i, count - 1 - i))
    return buffer


def render_wav_note(frequency: int, duration: int, volume: int, flags: int) -> bytes:
    """Renders a tone as unsigned 8-bit mono at 8 kHz, with a 1 ms ramp from and to silence at its ends."""
    return bytes(_render_wav_buffer(decode_tone(frequency, duration, volume, flags)))


def measure_tone_edges(
    profile: str, rate: int, frequency: int, duration: int, volume: int, flags: int
) -> tuple[int, int, int, int]:
    """Returns the first sample, last sample, largest step and peak magnitude of a tone played in isolation."""
    tone: Tone = decode_tone(frequency, duration, volume, flags)
    samples: int16_t[::1]
    if profile == "wav":
        chip: WavChip = WavChip()
        samples = _render_isolated_tone(chip, tone)
    else:
        samples = _render_isolated_tone(SquareWaveChip(rate) if profile == "tones" else Apu(rate), tone)
    if not len(samples):
        return 0, 0, 0, 0
    max_step: cython.int = 0
    peak: cython.int = abs(samples[0])
    i: cython.Py_ssize_t
    for i in range(2, len(samples), 2):
        max_step = max(max_step, abs(samples[i] - samples[i - 2]))
        peak = max(peak, abs(samples[i]))
    return samples[0], samples[-1], max_step, peak


@cython.final
@cython.cclass
class WavChip(Apu):
    """The profile `wav`: each channel plays one finite buffer, so the phase restarts with every note.

    A buffer is rendered on first use, so a note that is skipped or replaced immediately costs nothing.
    """

    if not cython.compiled:
        samples: cython.p_uchar[CHANNEL_COUNT]

    def __init__(self) -> None:
        Apu.__init__(self, WAV_RATE)
        self.buffers: list[bytearray | None] = [None] * CHANNEL_COUNT

    def invalidate_cache(self) -> None:
        memset(self.samples, 0, cython.sizeof(self.samples))

    def start_tone(self, tone: Tone, frame: int64_t) -> cython.void:
        channel: cython.pointer[Channel] = cython.address(self.chip.channels[tone.channel])
        channel.tone = tone
        channel.stage_frames[0] = frame
        channel.stage_frames[END_STAGE] = frame + tone.length_updates * self.rate // UPDATES_PER_SECOND
        self.samples[tone.channel] = cython.NULL

    def render(
        self, out: cython.pointer[int16_t], frame: int64_t, count: int64_t, mute_mask: cython.int
    ) -> cython.void:
        if not out:
            return
        memset(out, 0, 4 * count)
        index: cython.int
        i: int64_t
        for index in range(CHANNEL_COUNT):
            channel: cython.pointer[Channel] = cython.address(self.chip.channels[index])
            if mute_mask >> index & 1 or frame >= channel.stage_frames[END_STAGE]:
                continue
            if not self.samples[index]:
                with cython.gil:
                    self.buffers[index] = _render_wav_buffer(channel.tone)
                    self.samples[index] = self.buffers[index]
            samples: cython.pointer[uint8_t] = self.samples[index] + (frame - channel.stage_frames[0])
            gain: cython.int = lrint(256 * get_full_amplitude(index) / WAV_AMPLITUDE)  # Matches the level of the chip.
            left_gain: cython.int = gain * (channel.tone.pan != PAN_RIGHT)
            right_gain: cython.int = gain * (channel.tone.pan != PAN_LEFT)
            for i in range(min(count, channel.stage_frames[END_STAGE] - frame)):
                out[2 * i] += (samples[i] - WAV_SILENCE) * left_gain >> 8
                out[2 * i + 1] += (samples[i] - WAV_SILENCE) * right_gain >> 8


@cython.final
@cython.cclass
class SquareWaveChip(Apu):
    """The profile `tones`: one square wave of constant pitch and level, which plays the newest audible tone."""

    if not cython.compiled:
        source_channel: int

    def get_state_parts(self) -> list[StatePart]:
        return [
            *Apu.get_state_parts(self),
            view_bytes(cython.address(self.source_channel), cython.sizeof(self.source_channel)),
        ]

    def start_tone(self, tone: Tone, frame: int64_t) -> cython.void:
        if tone.max_level or tone.channel == self.source_channel:
            self.source_channel = tone.channel
            square: Tone = decode_tone(0, 0, tone.max_level, 0)
            square.hz, square.sustain, square.duty = tone.hz, tone.length_updates, 0.5
            Apu.start_tone(self, square, frame)

    def render(
        self, out: cython.pointer[int16_t], frame: int64_t, count: int64_t, mute_mask: cython.int
    ) -> cython.void:
        Apu.render(self, out, frame, count, mute_mask >> self.source_channel & 1)
