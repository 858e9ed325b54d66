"""Linear ramps and faders. A ramp's value depends only on the frame number, so block sizes cannot change it."""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.mixer.state import BLOCK_FRAMES, BLOCK_SAMPLES, Fader, Ramp, Track
from cython.cimports.libc.stdint import int64_t


def set_value(ramp: cython.pointer[Ramp], value: cython.float) -> cython.void:
    """Makes the ramp a constant."""
    ramp.target, ramp.slope, ramp.end_frame = value, 0, 0


def start_ramp(ramp: cython.pointer[Ramp], target: cython.float, frame: int64_t, ramp_frames: int64_t) -> cython.void:
    """Ramps from the value at `frame - 1` to `target`, over `ramp_frames` frames."""
    ramp.slope = (get_value(ramp, frame - 1) - target) / ramp_frames if ramp_frames else 0
    ramp.target = target
    ramp.end_frame = frame + ramp_frames


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_remaining_frames(ramp: cython.pointer[cython.const[Ramp]], frame: int64_t) -> cython.int:
    return max(0, ramp.end_frame - 1 - frame)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def interpolate_value(ramp: Ramp, remaining_frames: cython.int) -> cython.float:
    return ramp.target + ramp.slope * cython.cast(cython.float, remaining_frames if remaining_frames > 0 else 0)


def get_value(ramp: cython.pointer[cython.const[Ramp]], frame: int64_t) -> cython.float:
    return interpolate_value(ramp[0], count_remaining_frames(ramp, frame))


def render_ramp(
    ramp: Ramp,
    remaining_frames: cython.int,
    envelope: cython.p_float,
    frame_count: cython.int,
    should_multiply: cython.bint,
) -> simd_void:
    """Writes the ramp's values to `envelope`, or with `should_multiply` multiplies `envelope` by them."""
    i: cython.int
    for i in range(frame_count):
        value: cython.float = interpolate_value(ramp, remaining_frames - i)
        envelope[i] = envelope[i] * value if should_multiply else value


def apply_pan(
    envelope: cython.p_const_float,
    pan: Ramp,
    remaining_frames: cython.int,
    gains: cython.p_float,
    frame_count: cython.int,
) -> simd_void:
    """Expands `envelope` to stereo `gains`. Pan is a balance control: it attenuates only the opposite channel."""
    one: cython.float = 1
    i: cython.int
    for i in range(frame_count):
        balance: cython.float = interpolate_value(pan, remaining_frames - i) if remaining_frames else pan.target
        pair: cython.p_float = gains + 2 * cython.cast(cython.Py_ssize_t, i)
        pair[0], pair[1] = envelope[i] * min(one, one - balance), envelope[i] * min(one, one + balance)


def compute_gains(
    fader: cython.pointer[cython.const[Fader]],
    ramps: cython.pointer[cython.const[Ramp]],
    ramp_count: cython.int,
    gains: cython.p_float,
    frame: int64_t,
    frame_count: cython.int,
) -> cython.void:
    """Writes the product of `fader` and `ramps` for each sample of up to BLOCK_FRAMES stereo frames."""
    envelope = cython.declare(cython.float[BLOCK_FRAMES])
    index: cython.int
    render_ramp(fader.gain, count_remaining_frames(cython.address(fader.gain), frame), envelope, frame_count, False)
    for index in range(ramp_count):
        if ramps[index].target != 1 or frame < ramps[index].end_frame:
            render_ramp(ramps[index], count_remaining_frames(ramps + index, frame), envelope, frame_count, True)
    apply_pan(envelope, fader.pan, count_remaining_frames(cython.address(fader.pan), frame), gains, frame_count)


def multiply_samples(samples: cython.p_float, gains: cython.p_const_float, frame_count: cython.int) -> simd_void:
    i: cython.Py_ssize_t
    for i in range(2 * frame_count):
        samples[i] *= gains[i]


def is_unity(fader: cython.pointer[cython.const[Fader]], frame: int64_t) -> cython.bint:
    """Returns whether the fader leaves samples unchanged from `frame` on."""
    return fader.gain.target == 1 and fader.pan.target == 0 and frame >= max(fader.gain.end_frame, fader.pan.end_frame)


def apply_fader(
    fader: cython.pointer[cython.const[Fader]], samples: cython.p_float, frame: int64_t, frame_count: cython.int
) -> cython.void:
    """Applies the fader's gain and pan in place to up to BLOCK_FRAMES stereo frames."""
    gains = cython.declare(cython.float[BLOCK_SAMPLES])
    if not is_unity(fader, frame):
        compute_gains(fader, cython.NULL, 0, gains, frame, frame_count)
        multiply_samples(samples, gains, frame_count)


def is_track_unity(track: cython.pointer[cython.const[Track]], frame: int64_t) -> cython.bint:
    """Returns whether the track's fader and pause ramp leave samples unchanged from `frame` on."""
    is_resumed: cython.bint = track.pause_ramp.target == 1 and frame >= track.pause_ramp.end_frame
    return is_resumed and is_unity(cython.address(track.fader), frame)


def apply_track_fader(
    track: cython.pointer[cython.const[Track]], samples: cython.p_float, frame: int64_t, frame_count: cython.int
) -> cython.void:
    """Applies the track's gain, pan and pause ramp in place to up to BLOCK_FRAMES stereo frames."""
    gains = cython.declare(cython.float[BLOCK_SAMPLES])
    if not is_track_unity(track, frame):
        compute_gains(cython.address(track.fader), cython.address(track.pause_ramp), 1, gains, frame, frame_count)
        multiply_samples(samples, gains, frame_count)
