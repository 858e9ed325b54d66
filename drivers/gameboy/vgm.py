"""VGM and VGZ logs of the Game Boy's APU."""

from collections.abc import Buffer
from pathlib import Path

from chiplane.drivers.common.vgm import VgmChip, parse_vgm, read_playback_parameters
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy.constants import MAX_VGM_BYTES
from chiplane.drivers.gameboy.vgm_player import VgmPlayer

CHIP = VgmChip(
    "Game Boy", clock_offset=0x80, nominal_clock_hz=4_194_304, default_volume=0xC0, max_commands_per_sample=24
)


def load_vgm(data: bytes, path: Path | None) -> Sound:
    return parse_vgm(data, CHIP, MAX_VGM_BYTES)


def create_vgm_machine(data: Buffer, rate: int, track: int, model: str | None = None) -> VgmPlayer:
    return VgmPlayer(rate, data, *read_playback_parameters(data), model)
