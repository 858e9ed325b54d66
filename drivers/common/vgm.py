"""VGM and VGZ files: logs of register writes. Source: the VGM specification, 1.71."""

import gzip
import struct
import zlib
from collections.abc import Buffer
from io import BytesIO
from typing import NamedTuple

from chiplane.base.errors import FileError, LimitError
from chiplane.drivers.common.vgm_commands import is_command_defined, scan_commands
from chiplane.drivers.format import Sound, Track

SAMPLE_RATE = 44100
VERSION_OFFSET, GD3_OFFSET, LOOP_OFFSET, DATA_OFFSET, VOLUME_OFFSET, EXTRA_HEADER_OFFSET = (
    0x08,
    0x14,
    0x1C,
    0x34,
    0x7C,
    0xBC,
)
# fmt: off
CHIP_NAMES = {  # by the offset of the chip's clock in the header; a chip's ID is its index here
    0x0C: "SN76489", 0x10: "YM2413", 0x2C: "YM2612", 0x30: "YM2151", 0x38: "Sega PCM", 0x40: "RF5C68", 0x44: "YM2203",
    0x48: "YM2608", 0x4C: "YM2610", 0x50: "YM3812", 0x54: "YM3526", 0x58: "Y8950", 0x5C: "YMF262", 0x60: "YMF278B",
    0x64: "YMF271", 0x68: "YMZ280B", 0x6C: "RF5C164", 0x70: "32X PWM", 0x74: "AY8910",
    0x80: "DMG", 0x84: "NES APU",
    0x88: "MultiPCM", 0x8C: "uPD7759", 0x90: "OKIM6258", 0x98: "OKIM6295", 0x9C: "K051649", 0xA0: "K054539",
    0xA4: "HuC6280", 0xA8: "C140", 0xAC: "K053260", 0xB0: "Pokey", 0xB4: "QSound", 0xB8: "YMF292",
    0xC0: "WonderSwan", 0xC4: "VSU", 0xC8: "SAA1099", 0xCC: "ES5503", 0xD0: "ES5506", 0xD8: "X1-010",
    0xDC: "C352", 0xE0: "GA20",
}
# fmt: on
LOOP_FADE_SECONDS = 8.0
END_COMMAND = b"\x66"
PARAMETERS = struct.Struct("<IIBIdId")  # the offsets, the chip count, and the ChipSettings of two chips
CLOCK_ENTRY = struct.Struct("<BI")  # of the extra header: the chip ID and the second chip's clock
VOLUME_ENTRY = struct.Struct("<BBH")  # of the extra header: the chip ID, flags whose bit 0 is the chip's index, volume


class VgmChip(NamedTuple):
    """The chip that a console emulates."""

    name: str  # for error messages
    clock_offset: int  # the header field that holds its clock
    nominal_clock_hz: int  # a log's clock may be from a quarter of this to four times it
    default_volume: int  # of a single chip in the reference player, on the scale of the extra header's volumes
    max_commands_per_sample: int  # the console CPU's cycles per 44.1 kHz sample, rounded up


class ChipSettings(NamedTuple):
    clock_hz: int
    gain: float


class PlaybackParameters(NamedTuple):
    """What `parse_vgm` derives from the header and appends to `Sound.data`."""

    start_offset: int
    loop_offset: int  # 0 if the log does not loop
    chips: tuple[ChipSettings, ...]  # one or two


def _decompress(data: bytes, max_bytes: int) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = BytesIO()
    try:
        with gzip.GzipFile(fileobj=BytesIO(data)) as stream:
            while chunk := stream.read1(1 << 20):
                unpacked.write(chunk)
                if unpacked.tell() > max_bytes:
                    raise LimitError(f"it unpacks to more than the {max_bytes:,} bytes that a VGM may have")
    except (EOFError, OSError, zlib.error) as error:
        if not str(error).startswith("Not a gzipped file"):  # which gzip reports for padding after a verified member
            raise FileError(f"its gzip data is truncated or damaged ({error})") from None
    return unpacked.getvalue()


def _read_word(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + 4], "little")


def _read_pointer(data: bytes, offset: int) -> int:
    return _read_word(data, offset) and offset + _read_word(data, offset)


def _read_tags(data: bytes) -> dict[str, str]:
    offset = _read_pointer(data, GD3_OFFSET)
    if data[offset : offset + 4] != b"Gd3 ":
        return {}
    texts = (
        data[offset + 12 : offset + 12 + min(_read_word(data, offset + 8), 1 << 16)]
        .decode("utf-16-le", "replace")
        .split("\0")
        + [""] * 11
    )
    tags = {name: texts[2 * i] or texts[2 * i + 1] for i, name in enumerate(("title", "game", "system", "author"))}
    tags |= zip(("date", "ripper", "comment"), texts[8:11], strict=True)
    return {name: text for name, text in tags.items() if text}


def _read_extra_entries(
    data: bytes, extra_offset: int, field_offset: int, entry: struct.Struct
) -> list[tuple[int, ...]]:
    """Returns the list to which the extra header's pointer at `field_offset` refers, if it has that pointer."""
    if not extra_offset or _read_word(data, extra_offset) < field_offset + 4:
        return []
    offset = _read_pointer(data, extra_offset + field_offset)
    if not offset:
        return []
    if offset >= len(data) or offset + 1 + data[offset] * entry.size > len(data):
        raise FileError(f"its extra header has a list at offset 0x{offset:X} that extends past the end of the file")
    return list(entry.iter_unpack(data[offset + 1 : offset + 1 + data[offset] * entry.size]))


def _read_chip_settings(data: bytes, header: bytes, extra_offset: int, chip: VgmChip) -> tuple[ChipSettings, ...]:
    """Combines the header's clock and volume with the extra header's. The first matching entry of a list applies."""
    chip_id, clock_word = list(CHIP_NAMES).index(chip.clock_offset), _read_word(header, chip.clock_offset)
    chip_count, modifier = 1 + (clock_word >> 30 & 1), header[VOLUME_OFFSET]
    gain = 2 ** ((modifier if modifier <= 0xC0 else -64 if modifier == 0xC1 else modifier - 256) / 32)
    clock_entries = _read_extra_entries(data, extra_offset, 4, CLOCK_ENTRY)
    second_clock = next((clock for entry_id, clock in clock_entries if entry_id == chip_id), 0)
    volumes = {
        flags & 1: volume
        for entry_id, flags, volume in reversed(_read_extra_entries(data, extra_offset, 8, VOLUME_ENTRY))
        if entry_id == chip_id
    }
    chips = []
    for index, clock in enumerate((clock_word, second_clock or clock_word)[:chip_count]):
        clock_hz, volume = clock & 0x3FFFFFFF, volumes.get(index, 0x8100)
        if not chip.nominal_clock_hz // 4 <= clock_hz <= 4 * chip.nominal_clock_hz:
            raise FileError(
                f"its {chip.name} clock is {clock_hz:,} Hz; the nominal clock is {chip.nominal_clock_hz:,} Hz"
            )
        # With bit 15, the volume is an 8.8 fixed-point factor. Otherwise it replaces the chip's share of the default.
        factor = (volume & 0x7FFF) / 0x100 if volume & 0x8000 else volume * chip_count / chip.default_volume
        chips.append(ChipSettings(clock_hz, gain * factor))
    return tuple(chips)


def _find_commands_end(data: bytes, header: bytes, start: int) -> tuple[int, int, int]:
    """Returns the offset after the last command, the duration in samples and the command count."""
    file_size = _read_pointer(header, 4)
    end, total_samples, command_count = scan_commands(data, len(data), start, -1)
    if data[end : end + 1] == END_COMMAND and not start <= _read_pointer(header, GD3_OFFSET) <= end:
        return end, total_samples, command_count
    if data[end : end + 1] != END_COMMAND and file_size > len(data):
        raise FileError(f"truncated: its header gives {file_size:,} bytes, and it has {len(data):,}")
    # A log that omits the end command stops at its tags, or else at the size that its header gives.
    tag_offset = _read_pointer(header, GD3_OFFSET)
    has_tags = tag_offset >= start and data[tag_offset : tag_offset + 4] == b"Gd3 "
    length = tag_offset if has_tags else file_size if file_size > start else len(data)
    end, total_samples, command_count = scan_commands(data, length, start, -1)
    if end < min(length, len(data)) and data[end : end + 1] != END_COMMAND:
        problem = "extends past the end of the log" if is_command_defined(data[end]) else "is undefined"
        raise FileError(f"its command 0x{data[end]:02X} at offset 0x{end:X} {problem}")
    return end, total_samples, command_count


def parse_vgm(data: bytes, chip: VgmChip, max_bytes: int) -> Sound:
    """Validates a VGM or VGZ file for `chip`. `max_bytes` limits its decompressed size."""
    data = _decompress(data, max_bytes)
    if not data.startswith(b"Vgm "):
        raise FileError('not a VGM file: it does not start with "Vgm "')
    start = (_read_word(data, VERSION_OFFSET) >= 0x150 and _read_pointer(data, DATA_OFFSET)) or 0x40
    if start >= len(data):
        raise FileError("truncated: it ends before its first command")
    header = data[: min(start, 0x100)]
    extra_offset = _read_pointer(header, EXTRA_HEADER_OFFSET)
    header = header[: extra_offset or None].ljust(0x100, b"\0")
    other_chips = ", ".join(
        name for offset, name in CHIP_NAMES.items() if offset != chip.clock_offset and _read_word(header, offset)
    )
    if not _read_word(header, chip.clock_offset) & 0x3FFFFFFF:
        raise FileError(
            f"a VGM for the {other_chips}, not for the {chip.name}" if other_chips else "its header names no chip"
        )
    chips = _read_chip_settings(data, header, extra_offset, chip)

    end, total_samples, command_count = _find_commands_end(data, header, start)
    loop_offset, intro_samples, intro_commands = scan_commands(data, end, start, _read_pointer(header, LOOP_OFFSET))
    loop_samples = total_samples - intro_samples
    if command_count > chip.max_commands_per_sample * total_samples + (1 << 16) or (
        loop_samples and command_count - intro_commands > chip.max_commands_per_sample * loop_samples
    ):
        raise LimitError(f"it has more commands per second than a {chip.name} has cycles")

    loop_base, multiplier = struct.unpack_from("<2xbB", header, VOLUME_OFFSET)
    loop_count = max(1, round(2 * (multiplier or 16) / 16) - loop_base)
    tags = _read_tags(data)
    track = Track(
        tags.get("title", ""),
        (intro_samples + loop_count * loop_samples) / SAMPLE_RATE,
        LOOP_FADE_SECONDS if loop_samples else 0.0,
    )
    clocks = dict.fromkeys(f"{settings.clock_hz:,} Hz" for settings in chips)
    details = {"chips": str(len(chips)), "clock": " and ".join(clocks)}
    details |= (
        {"loop": f"{loop_samples / SAMPLE_RATE:.3f} s, from {intro_samples / SAMPLE_RATE:.3f} s"}
        if loop_samples
        else {}
    )
    details |= {"not played": other_chips} if other_chips else {}
    parameters = PARAMETERS.pack(start, loop_offset if loop_samples else 0, len(chips), *chips[0], *chips[-1])
    return Sound("vgm", data[:end] + END_COMMAND + parameters, tags, (track,), details=details)


def read_playback_parameters(data: Buffer) -> PlaybackParameters:
    """Reads the parameters from the `Sound.data` that `parse_vgm` returned."""
    start_offset, loop_offset, chip_count, *fields = PARAMETERS.unpack_from(data, -PARAMETERS.size)
    chips = ChipSettings(*fields[:2]), ChipSettings(*fields[2:])
    return PlaybackParameters(start_offset, loop_offset, chips[:chip_count])
