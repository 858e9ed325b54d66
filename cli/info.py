"""`chiplane info`."""

__lazy_modules__ = ["chiplane.drivers", "json"]

import json
from pathlib import Path

import click

from chiplane.base.text import escape_control_characters, format_duration
from chiplane.cli import options
from chiplane.drivers import registry


@click.command()
@options.file
@options.json_output
def info(file: Path, as_json: bool) -> None:
    """Print the format, tags and tracks of a file."""
    sound = registry.load_path(file)
    properties = {
        "file": str(file),
        "format": sound.format,
        "console": registry.get_format(sound.format).console,
        **sound.tags,
        "tracks": len(sound.tracks),
        "first_track": sound.first_track,
    }
    if as_json:
        songs = [
            {"name": track.name, "length": track.length, "fade": track.fade}
            | ({"author": track.author} if track.author else {})
            for track in sound.tracks
        ]
        print(json.dumps({**properties, "songs": songs, "details": dict(sound.details)}))
        return
    rows = [(key.replace("_", " "), value) for key, value in {**properties, **sound.details}.items()]
    for number, track in enumerate(sound.tracks, 1):
        length = "" if track.length is None else f"{format_duration(track.length)}.{int(track.length % 1 * 1000):03}"
        rows.append((f"track {number}", f"{length} {track.name}{f' ({track.author})' if track.author else ''}".strip()))
    label_width = max(len(label) for label, _ in rows)
    for label, value in rows:
        if value != "":
            print(escape_control_characters(f"{label:{label_width}}  {value}"))
