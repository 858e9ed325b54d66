"""Validates the options of the `ponesound` format."""

from typing import Any

from chiplane.base.errors import ArgumentError

ADX_RATES = {"ntsc": (7680, 11_520, 15_360, 23_040), "pal": (6400, 9600, 12_800, 19_200)}  # master frequencies, in Hz


def validate_video(video: object) -> str:
    if not isinstance(video, str) or video.lower() not in ADX_RATES:
        raise ArgumentError(f"video must be 'ntsc' or 'pal', not {video!r}")
    return video.lower()


def validate_adx_rate(rate: Any) -> int:
    if rate not in (rates := ADX_RATES["ntsc"] + ADX_RATES["pal"]):
        raise ArgumentError(f"adx_rate must be one of {', '.join(map(str, rates))}, not {rate!r}")
    return int(rate)
