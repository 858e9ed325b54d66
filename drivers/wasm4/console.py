"""The parts of a WASM-4 machine that do not depend on its program: chip, 60 Hz clock, input devices and hard mute.

Commands:
    tone(frequency, duration, volume, flags): Starts a tone.
    press(device, buttons[, seconds]), release(device, buttons): Devices 0 to 3 are the gamepads and 4 is the mouse.
    point(x, y): Moves the mouse.
    sound(is_enabled): Switches the hard mute.
    mute(mask): Silences chip channels.
    trace(is_enabled): Switches the events `tone` and `rest`.

Events:
    tone(frequency, duration, volume, flags): While tracing, a tone started.
    rest(channel): While tracing, a tone ended or was cleared.
    synthesised(nanoseconds): With the option `timing`, the time that the chip took for one block of frames.
"""

from collections.abc import Iterable
from typing import Any

import cython
from cython.cimports.chiplane.base.native import MONOTONIC, read_clock_ns
from cython.cimports.chiplane.drivers.wasm4.console import (
    BUTTON_COUNT,
    DECLICK_FRAMES,
    MOUSE_DEVICE,
    TONE_WORD_COUNT,
    ConsoleState,
)
from cython.cimports.chiplane.drivers.wasm4.tone import CHANNEL_COUNT, Tone
from cython.cimports.libc.stdint import INT64_MAX, int16_t, int64_t, uint32_t
from cython.cimports.libc.string import memset

from chiplane.base.arguments import validate_integer
from chiplane.drivers.state import StatePart
from chiplane.drivers.wasm4.constants import CHANNEL_NAMES
from chiplane.drivers.wasm4.controls import OFF_SCREEN, parse_presses
from chiplane.drivers.wasm4.profile_chips import WAV_RATE, SquareWaveChip, WavChip

if not cython.compiled:
    from chiplane.drivers.machine import Machine, view_bytes
    from chiplane.drivers.wasm4.apu import Apu
    from chiplane.drivers.wasm4.tone import decode_tone, get_update_frame


def _get_button_indexes(device: int, buttons: int) -> list[int]:
    """Returns the indexes in `release_frames` of the mask `buttons` of `device`."""
    first = BUTTON_COUNT * validate_integer("device", device, 0, MOUSE_DEVICE)
    return [first + bit for bit in range(BUTTON_COUNT) if buttons >> bit & 1]


@cython.cclass
class Console(Machine):
    """A subclass runs its program in `run_update`. Under the profile `silence`, tones are traced but not played."""

    channels = CHANNEL_NAMES
    persistent_commands = ("mute", "sound")

    if not cython.compiled:
        state: ConsoleState
        current_frame: int

    def __init__(
        self, rate: int, profile: str = "stream", press: Iterable[str] = (), trace: bool = False, timing: bool = False
    ) -> None:
        Machine.__init__(self, WAV_RATE if profile == "wav" else rate)
        self.profile = profile
        self.apu: Apu = WavChip() if profile == "wav" else SquareWaveChip(rate) if profile == "tones" else Apu(rate)
        self.is_silent = profile == "silence"
        self.state.is_sound_enabled, self.state.is_tracing, self.state.is_timing = True, trace, timing
        self.state.mouse_position = [OFF_SCREEN, OFF_SCREEN]
        for seconds, *command in parse_presses(press):
            self.send(round(seconds * self.rate), *command)

    def enable_stems(self) -> int:
        if type(self.apu) is not Apu:
            return 0
        self.apu.has_stems, self.stem_mask = True, (1 << CHANNEL_COUNT) - 1
        return CHANNEL_COUNT

    def run_update(self) -> cython.void:
        pass

    def play_tone(self, words: cython.pointer[cython.const[uint32_t]]) -> cython.void:
        if not self.state.is_sound_enabled:
            return
        tone: Tone = decode_tone(words[0], words[1], words[2], words[3])
        if not self.is_silent:
            self.apu.start_tone(tone, self.current_frame)
        if self.state.is_tracing:
            self.state.rest_frames[tone.channel] = max(
                1, self.current_frame + get_update_frame(tone.length_updates, self.rate)
            )
            with cython.gil:
                self.emit(self.current_frame, "tone", words[0], words[1], words[2], words[3])

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        stop: int64_t = self.frame + count
        self.current_frame = self.frame
        while self.current_frame < min(stop, self.end):
            size: int64_t = min(stop, get_update_frame(self.state.update_count, self.rate)) - self.current_frame
            if size:
                if self.state.is_tracing:
                    self._emit_rests(self.current_frame + size)
                self._synthesise_frames(out + 2 * (self.current_frame - self.frame) if out else out, size)
                self.current_frame += size
            else:
                self.run_update()
                self.state.update_count += 1
                memset(self.state.latched_buttons, 0, cython.sizeof(self.state.latched_buttons))
        if out:
            self._add_declick_ramp(out, count)

    def _synthesise_frames(self, out: cython.pointer[int16_t], count: int64_t) -> cython.void:
        start_ns: int64_t = read_clock_ns(MONOTONIC) if self.state.is_timing else 0
        self.apu.render(out, self.current_frame, count, self.state.mute_mask)
        if self.state.is_timing and self.state.is_sound_enabled:
            elapsed_ns: int64_t = read_clock_ns(MONOTONIC) - start_ns
            with cython.gil:
                self.emit(self.current_frame, "synthesised", elapsed_ns)

    def _emit_rests(self, stop: int64_t) -> cython.void:
        """Emits the rests that begin before `stop`, the earliest first."""
        channel: cython.int
        while True:
            earliest: cython.int = -1
            for channel in range(CHANNEL_COUNT):
                if 0 < self.state.rest_frames[channel] < (stop if earliest < 0 else self.state.rest_frames[earliest]):
                    earliest = channel
            if earliest < 0:
                return
            with cython.gil:
                self.emit(self.state.rest_frames[earliest], "rest", earliest)
            self.state.rest_frames[earliest] = 0

    def _add_declick_ramp(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        remaining: cython.int = max(0, self.state.declick_end_frame - self.frame)
        i: cython.int
        for i in range(2 * min(count, remaining)):
            out[i] = max(
                -32768, min(32767, out[i] + self.state.declick_samples[i & 1] * (remaining - i // 2) // DECLICK_FRAMES)
            )

    def apply(self, name: str, *args: Any) -> None:
        words = cython.declare(uint32_t[TONE_WORD_COUNT])
        next_samples = cython.declare(int16_t[2])
        self.current_frame = self.frame
        if name == "tone":
            words = [word & 0xFFFF_FFFF for word in args]
            self.play_tone(words)
        elif name == "press":
            self._press_buttons(*args)
        elif name == "release":
            for index in _get_button_indexes(*args):
                self.state.release_frames[index] = 0
        elif name == "point":
            self.state.mouse_position = args
        elif name == "sound":
            if self.state.is_sound_enabled and not args[0]:  # The ramp starts from the next sample.
                self.apu.render(next_samples, self.current_frame, 1, self.state.mute_mask)
                self._add_declick_ramp(next_samples, 1)
                self.state.declick_samples = next_samples
                self.state.declick_end_frame = self.current_frame + DECLICK_FRAMES
                self.apu.clear_channels()
                self.state.rest_frames = [
                    min(self.state.rest_frames[channel], max(1, self.current_frame)) for channel in range(CHANNEL_COUNT)
                ]
            self.state.is_sound_enabled = args[0]
        elif name == "mute":
            (self.state.mute_mask,) = args
        elif name == "trace":
            (self.state.is_tracing,) = args
        else:
            Machine.apply(self, name, *args)

    def _press_buttons(self, device: int, buttons: int, seconds: float | None = None) -> None:
        release_frame = INT64_MAX if seconds is None else self.current_frame + round(seconds * self.rate)
        for index in _get_button_indexes(device, buttons):
            self.state.release_frames[index] = max(self.state.release_frames[index], release_frame)
        self.state.latched_buttons[device] |= buttons

    def get_buttons(self, device: cython.int) -> cython.int:
        """Returns the mask of the buttons of `device` that are pressed in the current update."""
        mask: cython.int = self.state.latched_buttons[device]
        bit: cython.int
        for bit in range(BUTTON_COUNT):
            mask |= (self.state.release_frames[BUTTON_COUNT * device + bit] > self.current_frame) << bit
        return mask

    def get_state_parts(self) -> list[StatePart]:
        return [view_bytes(cython.address(self.state), cython.sizeof(ConsoleState)), *self.apu.get_state_parts()]

    def load_state(self, state: bytes) -> None:
        Machine.load_state(self, state)
        self.apu.invalidate_cache()
