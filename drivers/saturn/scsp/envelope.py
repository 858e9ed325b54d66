"""A slot's envelope generator. The step timing matches Mednafen's output.

Steps are timed by the chip's sample counter, not by the time since key-on. A rate r below 24 steps when the counter has
(25 - r) // 2 trailing zeros, and an odd rate also steps when it has one more. Rates from 24 step on every second
sample, by an amount that doubles every two rates, and an odd rate doubles every other step.
"""

import cython
from cython.cimports.chiplane.drivers.saturn.scsp import envelope as eg
from cython.cimports.chiplane.drivers.saturn.scsp.envelope import Envelope
from cython.cimports.libc.stdint import int32_t, int64_t


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_samples_until_step(rate: cython.int, sample: int64_t) -> cython.int:
    """Returns the count of samples from `sample` until the next step at `rate`."""
    if rate >= 24:
        return sample & 1
    unit: cython.int = 1 << ((25 - rate) >> 1)
    delay: cython.int = (unit - sample) & (2 * unit - 1)
    return min(delay, (2 * unit - sample) & (4 * unit - 1)) if rate & 1 else delay


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_next_stage(envelope: cython.pointer[Envelope], is_looping: cython.bint) -> cython.int:
    if envelope.stage == eg.ATTACK and (is_looping if envelope.is_loop_linked else envelope.level == 0):
        return eg.DECAY_1
    if envelope.stage == eg.DECAY_1 and envelope.level >> 5 == envelope.decay_level:
        return eg.DECAY_2
    return envelope.stage


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step_level(envelope: cython.pointer[Envelope], rate: cython.int, sample: int64_t) -> cython.void:
    step_shift: cython.int = 0 if rate < 24 else min(3, ((rate - 24) >> 1) + (rate & ~(sample >> 1) & 1))
    if envelope.stage == eg.ATTACK:
        envelope.level = max(0, envelope.level + (~envelope.level >> (4 - step_shift)))
    else:
        envelope.level = min(eg.SILENCE, envelope.level + (1 << step_shift))


def advance_envelope(
    envelope: cython.pointer[Envelope],
    start: int64_t,
    count: cython.int,
    loop_start: cython.int,
    levels: cython.pointer[int32_t],
) -> cython.int:
    """Advances by `count` samples, and stores the attenuation of each in `levels` unless that is NULL.

    `loop_start` is the offset of the first sample at which the slot is in its loop. Returns the count of samples before
    the envelope becomes inaudible.
    """
    audible_count: cython.int = count
    offset: cython.int = 0
    index: cython.Py_ssize_t
    while offset < count:
        if (
            envelope.level >= eg.INAUDIBLE
            and not envelope.is_bypassed
            and not (envelope.has_key_event and envelope.is_key_on)
        ):
            audible_count = min(audible_count, offset)
        rate: cython.int = envelope.rates[envelope.stage]
        stage: cython.int = _get_next_stage(envelope, offset >= loop_start)
        if rate and not _get_samples_until_step(rate, start + offset):
            _step_level(envelope, rate, start + offset)
        envelope.stage = stage
        if envelope.has_key_event:
            envelope.has_key_event, envelope.stage = False, eg.ATTACK if envelope.is_key_on else eg.RELEASE_FRAMES
            if envelope.is_key_on:
                envelope.level = 0 if envelope.has_instant_attack else eg.ATTACK_START
        stop: cython.int = count
        rate = envelope.rates[envelope.stage]
        if _get_next_stage(envelope, offset + 1 >= loop_start) != envelope.stage:
            stop = offset + 1
        elif envelope.level >= eg.INAUDIBLE and not envelope.is_bypassed and audible_count > offset:
            stop = offset + 1
        elif rate and envelope.level != (0 if envelope.stage == eg.ATTACK else eg.SILENCE):
            stop = min(count, offset + 1 + _get_samples_until_step(rate, start + offset + 1))
        if offset < loop_start < stop:
            stop = loop_start
        if levels:
            level: cython.int = (
                0
                if envelope.is_bypassed or (envelope.has_attack_hold and envelope.stage == eg.ATTACK)
                else envelope.level
            )
            for index in range(offset, stop):
                levels[index] = level
        offset = stop
    return audible_count
