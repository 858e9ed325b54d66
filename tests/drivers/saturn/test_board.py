import random
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chiplane.drivers import registry
from chiplane.drivers.saturn.board import SoundBoard
from chiplane.drivers.saturn.ssf import VOLUME
from tests.drivers.saturn.assembly import EXECUTE, assemble, build_image, configure_slot, decode_frames, write_registers
from tests.drivers.saturn.scsp.programs import DATA
from tests.peers import mednafen
from tests.peers.spectrogram import compute_similarity

# The similarity of Highly Theoretical's output to Mednafen's over the first 40 seconds of each rip.
RIPS = {"shienryu01.ssf": 0.932, "gaxeduel01.ssf": 0.770, "pdz-06.minissf": 0.893}
# Bodies of a polling loop. The loop ends when timer A expires, and its counter then sets the pitch.
LOOP_BODIES = {
    "polls": "",
    "counts words": " addq.w #1, 0x3000\n moveq #0, d0\n",
    "counts bytes, which wrap": " addq.b #3, 0x3001\n bcc 3f\n addq.w #1, 0x3000\n3: moveq #0, d0\n",
    "acts on the count's sign": " addq.b #1, 0x3001\n bpl 3f\n eori.w #0x200, 0x3000\n3: moveq #0, d0\n",
    "reads its count": " addq.w #1, 0x3000\n btst #4, 0x3001\n beq 3f\n nop\n3: moveq #0, d0\n",
    "watches the monitor": " btst #7, 0x409(a5)\n beq 3f\n move.w #77, 0x3000\n3:\n",
}


@pytest.mark.parametrize("body", LOOP_BODIES)
def test_idle_loop_skipping_preserves_output_and_state(body):
    code = configure_slot(0, end=0x3000) + EXECUTE + "1:" + write_registers(0x418, 0x2C0) + write_registers(0x422, 0x40)
    code += f"2: {LOOP_BODIES[body]} btst #6, 0x421(a5)\n beq 2b\n move.w 0x3000, d1\n andi.w #0x3ff, d1\n"
    ram = build_image(code + " move.w d1, 16(a5)\n eori.w #0x40, 12(a5)\n bra 1b\n", DATA)
    with_skip, without_skip = SoundBoard(ram), SoundBoard(ram)
    without_skip.cpu.is_idle_skip_enabled = False
    assert with_skip.render(30_000) == without_skip.render(30_000)
    assert (with_skip.cpu.registers, with_skip.memory) == (without_skip.cpu.registers, without_skip.memory)
    if body in ("polls", "counts words"):
        assert with_skip.cpu.skipped_cycles > 0.9 * 30_000 * 256


@pytest.mark.parametrize(
    "change", [write_registers(16, 3 << 11), write_registers(18, 31 << 10 | 7 << 5), write_registers(0, 0x861), ""]
)
def test_a_slot_plays_what_ram_held_on_each_sample(change):
    """A muted second slot that spans the waveform forces every RAM write to be sample-accurate, as a reference."""
    pulse = "lea 0x10000, a0\n move.w #999, d1\n2: add.l #0x01230457, d0\n move.l d0, (a0)+\n dbra d1, 2b\n"
    code = f"1: {pulse} {change} {pulse} {write_registers(16, 0)} {write_registers(18, 0)} bra 1b\n"
    watcher = configure_slot(1, address=0xFF00, end=3000, loop=2, mixer_sends=0)
    with_watcher, without = (
        SoundBoard(build_image(configure_slot(0, end=2000) + watcher + write_registers(32, keys) + EXECUTE + code))
        for keys in (0x840, 0x040)
    )
    assert with_watcher.render(30_000) == without.render(30_000)


def test_dma_stalls_the_68000_so_a_loop_of_transfers_is_bounded():
    board = SoundBoard(
        build_image(write_registers(0x414, 0x800) + "1: addq.l #1, d0\n" + write_registers(0x416, 0x1400) + " bra 1b\n")
    )
    board.skip(1280)
    assert board.cpu.registers[0] == pytest.approx(1280 * 256 / (4 * 512), rel=0.05)


def test_a_snapshot_holds_only_the_pages_of_ram_that_changed():
    board = SoundBoard(build_image(" move.w #1, 0x40000\n", DATA))
    before = len(board.snapshot())
    board.skip(1000)
    assert before < 20_000
    assert len(board.snapshot()) - before == pytest.approx(4096, abs=8)


def assert_deterministic(ram):
    """Checks that idle-loop skipping, frame skipping and a snapshot leave the output and RAM unchanged."""
    first, second, third = SoundBoard(ram), SoundBoard(ram), SoundBoard(ram)
    first.cpu.is_idle_skip_enabled = False
    second.skip(700)
    third.memory[:] = bytes(len(ram))
    third.restore(second.snapshot())
    assert third.render(800) == first.render(1500)[4 * 700 :]
    assert (third.fault, third.memory) == (None, first.memory)


@settings(max_examples=60)
@given(seed=st.integers(0, 2**32))
def test_random_code_runs_deterministically(seed):
    """Every exception handler resumes after the faulting address, so the random code keeps running."""
    rng = random.Random(seed)
    handler = "lea 0x7f000, sp\n lea 0x100000, a5\n addq.w #2, 0x3fe\n movea.w 0x3fe, a0\n jmp (a0)"
    ram = bytearray(rng.randbytes(0x80000))
    ram[:0x400] = struct.pack(">255I2H", 0x7F000, *[0x400] * 254, 0, 0x500)
    ram[0x400:0x418] = assemble(handler).ljust(0x18)
    assert_deterministic(bytes(ram))


@settings(max_examples=60)
@given(seed=st.integers(0, 2**32), span=st.sampled_from([0x80, 0x400, 0x430, 0x1000]))
def test_random_scsp_writes_render_deterministically(seed, span):
    rng = random.Random(seed)
    writer = (
        "lea 0x100000, a5\n lea 0x1000, a0\n1: move.w (a0)+, d0\n move.w (a0)+, (a5, d0.w)\n tst.w (a5, d0.w)\n bra 1b"
    )
    ram = bytearray(rng.randbytes(0x80000))
    ram[:8], ram[0x400:0x420] = struct.pack(">2I", 0x7F000, 0x400), assemble(writer).ljust(0x20)
    writes = [(0x400, 0x20F), *((rng.randrange(0, span, 2), rng.getrandbits(16)) for _ in range(8000))]
    ram[0x1000 : 0x1000 + 4 * len(writes)] = np.array(writes, ">u2").tobytes()
    assert_deterministic(bytes(ram))


@pytest.fixture(scope="module", params=RIPS)
def rip(request, third_party_directory):
    sound = registry.load_path(third_party_directory / "saturn/rips" / request.param)
    return sound.standalone, sound.data[VOLUME.size :], RIPS[request.param]


def test_a_rip_matches_mednafen_more_closely_than_highly_theoretical_does(rip):
    file, ram, peer_similarity = rip
    frames = 40 * 44_100
    assert (
        compute_similarity(decode_frames(SoundBoard(ram).render(frames)), mednafen.record_ssf(file, frames), 44_100)
        > peer_similarity
    )


def test_idle_loop_skipping_preserves_the_output_of_a_rip(rip):
    with_skip, without_skip = SoundBoard(rip[1]), SoundBoard(rip[1])
    without_skip.cpu.is_idle_skip_enabled = False
    assert with_skip.render(30 * 44_100) == without_skip.render(30 * 44_100)
    assert with_skip.cpu.skipped_cycles > 0.2 * 30 * 44_100 * 256
