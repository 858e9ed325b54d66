"""The options that commands share, and their conversion to values."""

__lazy_modules__ = [
    "chiplane.api.assets.library",
    "chiplane.drivers",
    "chiplane.tools.live.session",
    "chiplane.tools.playlist",
]

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from chiplane.api.assets.library import AudioId
from chiplane.drivers import registry
from chiplane.tools.live.session import LiveSettings
from chiplane.tools.playlist import TrackReference, check_format_options, register_track

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]

PATH = click.Path(path_type=Path)
MAX_CORE_INDEX = 4096  # bounds the expansion of a range in --cores


def _reject_nan(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value != value:
        raise click.BadParameter("nan is not a number")
    return value


def define_float(flag: str, metavar: str, minimum: float, maximum: float, **attributes: Any) -> Decorator:
    """Returns an option that accepts `minimum` to `maximum`. It rejects NaN, which click.FloatRange accepts."""
    return click.option(
        flag, type=click.FloatRange(minimum, maximum), metavar=metavar, callback=_reject_nan, **attributes
    )


def define_output(help: str, **attributes: Any) -> Decorator:
    return click.option("--output", "-o", type=PATH, metavar="OUT", help=help, **attributes)


def define_sink(default: str) -> Decorator:
    path_text = click.Path(readable=False)  # a str, for which the shell completes file names
    return click.option(
        "--sink", type=path_text, default=default, metavar="device|null|FILE.wav", help="The destination of the audio."
    )


file = click.argument("file", type=PATH)
track = click.option("--track", type=int, metavar="N", help="The track number, from 1.")
seconds = define_float("--seconds", "S", 0, 1e7, help="The exact duration.")
fade = define_float("--fade", "S", 0, 3600, help="Fade out over the last S seconds.")
loop = click.option("--loop", is_flag=True, help="Repeat the sound indefinitely.")
rate = click.option("--rate", type=click.IntRange(8000, 192_000), default=48_000, metavar="HZ", help="The sample rate.")
latency = define_float("--latency", "MS", 5, 1000, default=50, help="The latency target.")
device = click.option("--device", metavar="NAME", help="Words from a sound device's name, or its number.")
model = click.option(
    "--model",
    type=click.Choice(["dmg", "cgb"], case_sensitive=False),
    metavar="<dmg|cgb>",
    help="The Game Boy to emulate.  [default: a CGB with the DMG's high-pass filter]",
)
press = click.option(
    "--press", multiple=True, metavar="BUTTONS@S", help="Press WASM-4 buttons: x@1.5, 2:up+z@3:0.5, mouse:80,120@2."
)
mute = click.option("--mute", multiple=True, metavar="CHANNEL", help="Mute a chip channel, by name or number from 1.")
solo = click.option("--solo", multiple=True, metavar="CHANNEL", help="Mute all other chip channels.")
cores = click.option("--cores", metavar="N|LIST", help="Use only this many cores, or only these: 0,2 or 0-3.")
json_output = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
json_report = click.option(
    "--json", "as_json", is_flag=True, help="Print each report as one line of JSON that lists every machine."
)
supervisor_name = click.option("--name", metavar="NAME", help="The supervisor's name, if several are running.")


def collect_format_options(**values: Any) -> dict[str, Any]:
    """Returns those of the format-specific options `values` that the user gave."""
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items() if value}


def split_channels(values: tuple[str, ...]) -> tuple[str, ...]:
    """Splits the values of --mute or --solo at commas."""
    return tuple(channel for value in values for channel in value.split(","))


def load_tracks(files: Sequence[Path], track: int | None, **values: Any) -> list[AudioId]:
    """Registers a track of each file. Raises ArgumentError if a format option in `values` applies to no file."""
    sounds, format_options = [registry.load_path(file) for file in files], collect_format_options(**values)
    check_format_options({sound.format for sound in sounds}, format_options)
    return [
        register_track(sound, TrackReference(file, track), format_options)
        for file, sound in zip(files, sounds, strict=True)
    ]


def load_track(file: Path, track: int | None, **values: Any) -> AudioId:
    return load_tracks([file], track, **values)[0]


def reject_options(reason: str, *flags: str) -> None:
    """Raises a usage error that gives `reason` if the command line has one of `flags`, such as "--loop"."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if source is ParameterSource.COMMANDLINE and not set(flags).isdisjoint(parameter.opts):
            raise click.BadParameter(reason, param_hint=parameter.opts[0])


def check_fade(fade_seconds: float | None, seconds: float | None, is_endless: bool) -> None:
    if fade_seconds and is_endless and seconds is None:
        raise click.BadParameter("endless playback has no end to fade out; add --seconds", param_hint="--fade")


def _parse_cores(text: str | None) -> int | list[int] | None:
    if text is None or text.isdecimal():
        return None if text is None else int(text)
    core_indexes: list[int] = []
    try:
        for part in filter(None, text.split(",")):
            first, separator, last = part.partition("-")
            core_indexes += range(int(first), min(MAX_CORE_INDEX, int(last if separator else first)) + 1)
    except ValueError:
        raise click.BadParameter("give a count, or a list such as 0,2 or 0-3", param_hint="--cores") from None
    return core_indexes


def parse_live_settings(
    sink: str, device: str | None, rate: int, latency_ms: float, cores: str | None = None
) -> LiveSettings:
    if device is not None and sink != "device":
        raise click.BadParameter("it requires --sink device", param_hint="--device")
    if sink not in ("device", "null") and not sink.lower().endswith(".wav"):
        raise click.BadParameter("give device, null or a file name that ends in .wav", param_hint="--sink")
    return LiveSettings(sink, device, rate, latency_ms, _parse_cores(cores))
