import pytest

from chiplane.base.errors import FileError
from chiplane.drivers.common.vgm import ChipSettings, PlaybackParameters, VgmChip, parse_vgm, read_playback_parameters
from tests.drivers.gameboy.harness import build_vgm

CHIP = VgmChip(
    "SN76489", clock_offset=0x0C, nominal_clock_hz=3_579_545, default_volume=0x80, max_commands_per_sample=82
)
COMMANDS = b"\x50\x9f\x62\x63\x66"  # a write, waits of 735 and 882 samples, and the end


def test_the_callers_chip_selects_the_clock_and_other_chips_are_reported():
    sound = parse_vgm(build_vgm(COMMANDS, loop=3, fields={0x0C: 0x40000000 | 3_579_545}), CHIP, 1000)
    assert read_playback_parameters(sound.data) == PlaybackParameters(0x100, 0x103, (ChipSettings(3_579_545, 1.0),) * 2)
    assert sound.tracks[0].length == (735 + 2 * 882) / 44_100
    assert sound.details["not played"] == "DMG"


def test_a_log_without_the_callers_chip_is_rejected():
    with pytest.raises(FileError, match="for the DMG, not for the SN76489"):
        parse_vgm(build_vgm(COMMANDS), CHIP, 1000)
