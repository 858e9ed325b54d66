# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
"""The WASM-4 sound chip: two pulse channels, a triangle and noise. Its only input is the call that tone.py decodes.

Source: the function reference of WASM-4 (aduros/wasm4 at b6dcb6a, by Bruno Garcia and contributors). Where the
reference and the two runtimes differ, this module follows the behaviour of the web runtime.

Not emulated: the web runtime's output for a pulse or triangle whose frequency reaches the sample rate, which grows
without bound. Here such a tone is silent.

The loops in this module are vectorised, and a skip omits them. The sequential computations are in phase.py and
noise.py.
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.machine import STEM_STRIDE
from cython.cimports.chiplane.drivers.wasm4 import noise
from cython.cimports.chiplane.drivers.wasm4.apu import GROUP_FRAMES, SCRATCH_WORDS, Chip, PhaseCurve, Ramp
from cython.cimports.chiplane.drivers.wasm4.phase import BLOCK_FRAMES, END_STAGE, STAGE_COUNT, Channel
from cython.cimports.chiplane.drivers.wasm4.tone import (
    CHANNEL_COUNT,
    NOISE,
    PAN_LEFT,
    PAN_RIGHT,
    TRIANGLE,
    UPDATES_PER_SECOND,
    Tone,
)
from cython.cimports.libc.math import fabsf, rint
from cython.cimports.libc.stdint import INT32_MIN, int16_t, int32_t, int64_t, uint32_t, uint64_t, uintptr_t
from cython.cimports.libc.string import memset

from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.machine import view_bytes
    from chiplane.drivers.wasm4.phase import (
        accumulate_phases,
        advance_phase,
        advance_sliding_pulses,
        initialize_channel,
    )
    from chiplane.drivers.wasm4.tone import get_full_amplitude, get_update_frame


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_phase_curve(channel: cython.pointer[Channel], frame: int64_t, phase_origin: cython.double) -> PhaseCurve:
    """Returns the phase polynomial of `channel` from `frame`, with phases relative to `phase_origin`."""
    phase_curve = cython.declare(PhaseCurve)
    phase_curve.quadratic = (
        channel.slide.delta_hz
        * (channel.slide.reciprocal_high + channel.slide.reciprocal_low)
        / (2 * channel.slide.divisor)
    )
    phase_curve.linear = channel.slide.hz / channel.slide.divisor - phase_curve.quadratic
    phase_curve.start_phase, phase_curve.elapsed = (
        channel.start_phase - phase_origin,
        frame - channel.stage_frames[0] + 1,
    )
    return phase_curve


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_fraction(cycles: cython.double) -> uint64_t:
    """Returns the fractional part of `cycles`, in units of 2**-64 cycle."""
    return cython.cast(uint64_t, cython.cast(int64_t, (cycles - cython.cast(int64_t, cycles)) * 2.0**63)) << 1


def _write_phases(work: cython.pointer[int32_t], count: cython.int, phase_curve: PhaseCurve) -> simd_void:
    """Writes each frame's phase in units of 2**-32 cycle, starting at `work[phase_curve.elapsed % GROUP_FRAMES]`.

    The first phase and the stride of a group are computed in 64 bits. Groups are aligned to the start of the tone, so
    the result does not depend on the block boundaries.
    """
    curve = cython.declare(int32_t[GROUP_FRAMES])
    start_phase: uint64_t = _get_fraction(
        phase_curve.start_phase + 2.0**-33
    )  # The bias makes truncation to 32 bits round.
    linear_term: uint64_t = _get_fraction(phase_curve.linear + 2.0**-33)
    quadratic_term: uint64_t = _get_fraction(2 * GROUP_FRAMES * phase_curve.quadratic)
    group_linear: uint64_t = _get_fraction(GROUP_FRAMES * phase_curve.linear)
    group_quadratic: uint64_t = _get_fraction(GROUP_FRAMES * GROUP_FRAMES * phase_curve.quadratic)
    curvature_high: int32_t = _get_fraction(phase_curve.quadratic) >> 32
    curvature_low: int32_t = _get_fraction(phase_curve.quadratic) >> 16 & 0xFFFF
    group: int64_t
    i: cython.int
    for i in range(GROUP_FRAMES):
        curve[i] = curvature_high * i * i + (curvature_low * i * i >> 16)
    for group in range(phase_curve.elapsed // GROUP_FRAMES, (phase_curve.elapsed + count - 1) // GROUP_FRAMES + 1):
        first: int32_t = start_phase + (group_linear + group_quadratic * group) * group >> 32
        stride: int32_t = linear_term + quadratic_term * group >> 32
        for i in range(GROUP_FRAMES):
            work[i] = first + stride * i + curve[i]
        work += GROUP_FRAMES


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cast_to_bits(value: cython.float) -> int32_t:
    return cython.cast(cython.pointer[int32_t], cython.address(value))[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cast_to_float(bits: int32_t) -> cython.float:
    return cython.cast(cython.p_float, cython.address(bits))[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_envelope_ramp(channel: cython.pointer[Channel], frame: int64_t) -> Ramp:
    tone: cython.pointer[Tone] = cython.address(channel.tone)
    stage: cython.int = (
        (frame >= channel.stage_frames[1]) + (frame >= channel.stage_frames[2]) + (frame >= channel.stage_frames[3])
    )
    level_scale: cython.double = get_full_amplitude(tone.channel) * (
        0.01 * 2.0**-30 if tone.channel == TRIANGLE else 0.01
    )
    target_level: cython.float = level_scale * (tone.peak if stage == 0 else 0 if stage == 3 else tone.volume)
    ramp = cython.declare(Ramp)
    ramp.level = level_scale * (0 if stage == 0 else tone.peak if stage == 1 else tone.volume)
    ramp.slope = (target_level - ramp.level) / (channel.stage_frames[stage + 1] - channel.stage_frames[stage])
    ramp.stage_elapsed = frame - channel.stage_frames[stage]
    return ramp


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_level(ramp: Ramp, i: cython.int) -> cython.float:
    return ramp.level + ramp.slope * (ramp.stage_elapsed + i)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_edge(frames_after_edge: cython.float) -> cython.float:
    """Returns the level of a pulse near its rising edge: two parabolas, each one frame wide, that meet at zero."""
    distance: cython.float = _cast_to_float(
        min(_cast_to_bits(fabsf(frames_after_edge)), _cast_to_bits(1))
    )  # An integer minimum is one instruction.
    return distance * (_cast_to_float(~_cast_to_bits(frames_after_edge) >> 31 & _cast_to_bits(2)) - distance)


def _add_narrow_pulse(
    mix: cython.p_float, count: cython.int, channel: cython.pointer[Channel], frame: int64_t, ramp: Ramp
) -> simd_void:
    """Adds a pulse whose edge parabolas overlap. The preceding edge takes precedence for one frame."""
    phases = cython.declare(cython.double[BLOCK_FRAMES])
    increments = cython.declare(cython.double[BLOCK_FRAMES])
    duty: cython.double = channel.tone.duty
    i: cython.int
    advance_phase(channel, frame)
    accumulate_phases(phases, increments, count, channel)
    for i in range(count):
        is_high: cython.bint = phases[i] < duty
        since_edge: cython.double = phases[i] if is_high else phases[i] - duty
        until_edge: cython.double = (duty if is_high else 1.0) - phases[i]
        height: cython.float = fabsf(
            _compute_edge((since_edge if since_edge < increments[i] else -until_edge) / increments[i])
        )
        mix[i] += _get_level(ramp, i) * (height if is_high else -height)


def _add_pulse(
    mix: cython.p_float,
    work: cython.pointer[int32_t],
    count: cython.int,
    phase_curve: PhaseCurve,
    duty: cython.double,
    ramp: Ramp,
) -> simd_void:
    """Adds a pulse. Phases are relative to the middle of the high part, so their sign identifies the nearest edge."""
    half_duty: int32_t = cython.cast(int32_t, duty * 2.0**31)
    increment: cython.float = 2.0**32 * (
        phase_curve.linear + phase_curve.quadratic * (2 * (phase_curve.elapsed - ramp.stage_elapsed) - 1)
    )  # At the start of the stage.
    increment_slope: cython.float = 2.0**33 * phase_curve.quadratic
    inverse_increment: cython.float = 1.0 / increment
    edge_distances = cython.declare(cython.float[BLOCK_FRAMES])
    i: cython.int
    _write_phases(work, count, phase_curve)
    work += phase_curve.elapsed % GROUP_FRAMES
    for i in range(count):
        phase_after_edge: cython.float = work[i] - (half_duty ^ work[i] >> 31)
        edge_distances[i] = (
            phase_after_edge / (increment + increment_slope * (ramp.stage_elapsed + i))
            if increment_slope
            else phase_after_edge * inverse_increment
        )
    for i in range(count):
        mix[i] -= _cast_to_float(_cast_to_bits(_get_level(ramp, i)) ^ work[i] & INT32_MIN) * _compute_edge(
            edge_distances[i]
        )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_channel(
    mix: cython.p_float,
    work: cython.pointer[int32_t],
    count: cython.int,
    channel: cython.pointer[Channel],
    frame: int64_t,
) -> cython.void:
    """Adds `count` frames that lie within one envelope stage to `mix`. For noise, `work` already holds the output."""
    tone: cython.pointer[Tone] = cython.address(channel.tone)
    ramp: Ramp = _get_envelope_ramp(channel, frame)
    padded_count: cython.int = count + 7 & ~7  # Whole vectors; the values after `count` are unused.
    i: cython.int
    if not ramp.level and not ramp.slope:
        return
    if tone.channel == NOISE:
        for i in range(padded_count):
            mix[i] += _get_level(ramp, i) * work[i]
    elif tone.channel == TRIANGLE:
        phase_curve: PhaseCurve = _get_phase_curve(channel, frame, 0)
        _write_phases(work, padded_count, phase_curve)
        work += phase_curve.elapsed % GROUP_FRAMES
        for i in range(padded_count):
            mix[i] += _get_level(ramp, i) * cython.cast(int32_t, (1 << 30) - (work[i] ^ work[i] >> 31))
    elif not tone.hz or max(tone.hz, tone.end_hz) > 0.49 * tone.duty * channel.slide.divisor:
        _add_narrow_pulse(mix, count, channel, frame, ramp)
    else:
        _add_pulse(mix, work, padded_count, _get_phase_curve(channel, frame, tone.duty / 2), tone.duty, ramp)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _round_sample(sample: cython.float) -> uint32_t:
    rounding_bias: cython.float = 3 << 22  # Adding it rounds to an integer and preserves the low 16 bits.
    return cython.cast(int32_t, sample + rounding_bias) & 0xFFFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_stem(
    out: cython.pointer[int16_t], mix: cython.p_float, samples: cython.p_float, count: cython.int, pan: cython.int
) -> cython.void:
    """Writes one channel's `samples` to `out` as frames, and adds them to `mix`."""
    frames: cython.pointer[uint32_t] = cython.cast(cython.pointer[uint32_t], out)
    stereo_factor: uint32_t = (pan != PAN_RIGHT) | (pan != PAN_LEFT) << 16
    i: cython.Py_ssize_t
    for i in range(count):
        mix[i] += samples[i]
        frames[i] = _round_sample(samples[i]) * stereo_factor


def _mix_channels(
    out: cython.pointer[int16_t],
    count: cython.int,
    work: cython.pointer[int32_t],
    chip: cython.pointer[Chip],
    audible_mask: cython.int,
    frame: int64_t,
    has_stems: cython.bint,
) -> simd_void:
    stem = cython.declare(cython.float[BLOCK_FRAMES])
    padded_count: cython.Py_ssize_t = count + 7 & ~7
    mixes: cython.p_float = cython.cast(
        cython.p_float, work + padded_count + 2 * GROUP_FRAMES
    )  # Indexed by `Tone.pan`.
    frames: cython.pointer[uint32_t] = cython.cast(cython.pointer[uint32_t], out)  # The left sample is the low half.
    is_panned: cython.bint = False
    index: cython.int
    i: cython.Py_ssize_t
    for index in range(CHANNEL_COUNT):
        is_panned |= audible_mask >> index & (chip.channels[index].tone.pan != 0)
    memset(mixes, 0, (3 if is_panned else 1) * padded_count * cython.sizeof(cython.float))
    for index in range(NOISE, -1, -1):  # Noise is first, because the other channels overwrite `work`.
        if audible_mask >> index & 1:
            pan: cython.int = chip.channels[index].tone.pan
            target: cython.p_float = mixes + pan * padded_count
            if has_stems:
                target = stem
                memset(stem, 0, padded_count * cython.sizeof(cython.float))
            _add_channel(target, work, count, chip.channels + index, frame)
            if has_stems:
                _write_stem(out + (1 + index) * STEM_STRIDE, mixes + pan * padded_count, stem, count, pan)
    for i in range(count):
        center: cython.float = mixes[i]
        if is_panned:
            frames[i] = (
                _round_sample(center + mixes[PAN_LEFT * padded_count + i])
                | _round_sample(center + mixes[PAN_RIGHT * padded_count + i]) << 16
            )
        else:
            frames[i] = _round_sample(center) | _round_sample(center) << 16


@cython.cclass
class Apu:
    """The sound chip at `rate` Hz. It has no clock of its own: each call passes the current frame."""

    if not cython.compiled:
        chip: Chip
        has_stems: bool

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.chip.noise.state = 1

    def get_state_parts(self) -> list[StatePart]:
        return [view_bytes(cython.address(self.chip), cython.sizeof(Chip))]

    def invalidate_cache(self) -> None:
        """Discards data that was derived from the state. It is called after the state has been restored."""

    def clear_channels(self) -> cython.void:
        memset(self.chip.channels, 0, cython.sizeof(self.chip.channels))

    def start_tone(self, tone: Tone, frame: int64_t) -> cython.void:
        """Replaces the tone of a channel at `frame`. The phase continues unless the previous tone ended earlier."""
        channel: cython.pointer[Channel] = cython.address(self.chip.channels[tone.channel])
        if frame > channel.stage_frames[END_STAGE]:
            channel.phase = 0.25 if tone.channel == TRIANGLE else 0
        elif tone.channel == TRIANGLE and frame > channel.stage_frames[0]:
            phase_curve: PhaseCurve = _get_phase_curve(channel, frame - 1, 0)
            cycles: cython.double = (
                phase_curve.start_phase
                + (phase_curve.linear + phase_curve.quadratic * phase_curve.elapsed) * phase_curve.elapsed
            )
            channel.phase = cycles - rint(cycles)
        elif tone.channel < TRIANGLE:
            advance_sliding_pulses(self.chip.channels, frame)
            advance_phase(channel, frame)
        channel.tone = tone
        # A tone that starts on an update ends on one, even if an update is a fractional number of frames.
        update: int64_t = frame * UPDATES_PER_SECOND // self.rate
        offset_frames: int64_t = frame - get_update_frame(update, self.rate)
        lengths: cython.int[STAGE_COUNT] = [0, tone.attack, tone.decay, tone.sustain, tone.release]
        stage: cython.int
        for stage in range(STAGE_COUNT):
            update += lengths[stage]
            channel.stage_frames[stage] = get_update_frame(update, self.rate) + offset_frames
        if tone.channel == TRIANGLE and not tone.release:  # Intended as a fade, but the runtime holds the level.
            channel.stage_frames[END_STAGE] += self.rate // 1000
            channel.stage_frames[END_STAGE - 1] = channel.stage_frames[END_STAGE]
        if tone.channel != NOISE and max(tone.hz, tone.end_hz) >= self.rate:
            channel.tone.peak = channel.tone.volume = 0
        initialize_channel(channel, self.rate)

    def render(
        self, out: cython.pointer[int16_t], frame: int64_t, count: int64_t, mute_mask: cython.int
    ) -> cython.void:
        """Writes `count` frames, omitting the channels in `mute_mask`. If `out` is NULL, it only advances the state."""
        scratch = cython.declare(int32_t[SCRATCH_WORDS])
        work: cython.pointer[int32_t] = scratch + (-cython.cast(uintptr_t, scratch) & 63) // 4
        chip: cython.pointer[Chip] = cython.address(self.chip)
        index: cython.int
        stage: cython.int
        stop: int64_t = frame + count
        while frame < stop:
            size: cython.int = min(stop - frame, BLOCK_FRAMES)
            active_mask: cython.int = 0
            for index in range(CHANNEL_COUNT):
                for stage in range(1, STAGE_COUNT):
                    if chip.channels[index].stage_frames[stage] > frame:
                        size = min(size, chip.channels[index].stage_frames[stage] - frame)
                        active_mask |= 1 << index
                        break
            if active_mask >> NOISE:
                noise.render_noise(work, size, cython.address(chip.noise), chip.channels + NOISE, frame)
            if out:
                if active_mask & ~mute_mask:
                    _mix_channels(out, size, work, chip, active_mask & ~mute_mask, frame, self.has_stems)
                else:
                    memset(out, 0, 4 * size)
                for index in range(CHANNEL_COUNT if self.has_stems else 0):
                    if not active_mask >> index & 1:
                        memset(out + (1 + index) * STEM_STRIDE, 0, 4 * size)
                out += 2 * size
            frame += size
