"""`chiplane collection`."""

__lazy_modules__ = ["chiplane.api.assets.collection"]

import json
import sys
from pathlib import Path

import click

from chiplane.api.assets.collection import Collection
from chiplane.base.text import escape_control_characters
from chiplane.cli import options

soundtrack_argument = click.argument("soundtrack", type=int, help="The soundtrack's id.")
song_argument = click.argument("song", type=int, help="The song's id.")


class OrderedGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Returns the names in definition order, which click.Group would sort."""
        return list(self.commands)


@click.group(cls=OrderedGroup)
@click.option(
    "--folder", "directory", type=options.PATH, metavar="PATH", help="Use this collection directory, not the default."
)
@click.pass_context
def collection(context: click.Context, directory: Path | None) -> None:
    """Manage the soundtracks of the music collection."""
    context.obj = directory


def _open_collection(context: click.Context) -> Collection:
    return Collection(context.obj)


@collection.command("list")
@options.json_output
@click.pass_context
def list_soundtracks(context: click.Context, as_json: bool) -> None:
    """List the soundtracks and their songs."""
    collection = _open_collection(context)
    listing = [(soundtrack, collection.songs(soundtrack.id)) for soundtrack in collection.soundtracks()]
    if as_json:
        records = [
            {**soundtrack._asdict(), "songs": [song._asdict() for song in songs]} for soundtrack, songs in listing
        ]
        print(json.dumps(records, default=str))
        return
    for soundtrack, songs in listing:
        print(escape_control_characters(f"{soundtrack.id:<10} {soundtrack.time:>8}  {soundtrack.name}"))
        for song in songs:
            print(escape_control_characters(f"  {song.url:8} {song.time:>8}  {song.name}"))


@collection.command()
@click.argument("name", required=False)
@click.pass_context
def create(context: click.Context, name: str | None) -> None:
    """Create a soundtrack, and print its id."""
    print(_open_collection(context).add_soundtrack(name))


@collection.command()
@soundtrack_argument
@click.argument(
    "files", type=options.PATH, nargs=-1, required=True, metavar="FILE...", help="Sampled sound files or cue sheets."
)
@click.option("--track", type=int, metavar="N", help="Only this track of a cue sheet.")
@click.pass_context
def add(context: click.Context, soundtrack: int, files: tuple[Path, ...], track: int | None) -> None:
    """Copy files to the end of a soundtrack, and print the songs' ids."""
    collection = _open_collection(context)
    for file in files:
        collection.add_to_copy_list(file, track=track)
    copy = collection.start_copy(soundtrack)
    try:
        while not copy.wait(0.2):
            if sys.stderr.isatty():
                print(f"\r{copy.progress:4.0%}\r", end="", file=sys.stderr, flush=True)
    finally:
        copy.cancel()
        copy.wait()
        for song in copy.songs:
            print(song)
    if copy.error:
        raise copy.error


@collection.command()
@soundtrack_argument
@click.argument("name")
@click.pass_context
def rename(context: click.Context, soundtrack: int, name: str) -> None:
    """Rename a soundtrack."""
    _open_collection(context).rename_soundtrack(soundtrack, name)


@collection.command()
@soundtrack_argument
@click.pass_context
def delete(context: click.Context, soundtrack: int) -> None:
    """Delete a soundtrack and its songs. The source files are not deleted."""
    _open_collection(context).delete_soundtrack(soundtrack)


@collection.command()
@song_argument
@click.argument("name")
@click.pass_context
def rename_song(context: click.Context, song: int, name: str) -> None:
    """Rename a song."""
    _open_collection(context).rename_song(song, name)


@collection.command()
@song_argument
@click.argument("position", type=click.IntRange(min=1), help="The new position, from 1.")
@click.pass_context
def move_song(context: click.Context, song: int, position: int) -> None:
    """Move a song within its soundtrack."""
    collection = _open_collection(context)
    song_ids = [record.id for record in collection.songs(collection.song(song).soundtrack)]
    collection.move_song(song, position - 1 - song_ids.index(song))


@collection.command()
@song_argument
@click.pass_context
def delete_song(context: click.Context, song: int) -> None:
    """Delete a song. The source file is not deleted."""
    _open_collection(context).delete_song(song)
