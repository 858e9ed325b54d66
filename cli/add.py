"""`chiplane add`."""

__lazy_modules__ = ["chiplane.actors.protocol.control_messages", "chiplane.base", "chiplane.tools.live.control_socket"]

import os
from pathlib import Path

import click

from chiplane.actors.protocol.control_messages import AddRequest, DoneReply, encode_text
from chiplane.base import arguments
from chiplane.cli import options
from chiplane.tools.live.control_socket import ControlClient


@click.command()
@options.file
@click.option("--as", "entry", metavar="ENTRY", help="The entry's name.  [default: the file's name]")
@click.option("--count", type=click.IntRange(0, 2**31), default=1, metavar="N", help="The number of voices.")
@options.track
@options.define_float("--gain", "GAIN", 0, 16, default=1, help="It is divided among the voices.")
@options.define_float("--pan", "PAN", -1, 1, default=0, help="-1 is left, and 1 is right.")
@click.option("--group", metavar="NAME", help="One of the scene's groups.")
@click.option(
    "--priority",
    type=click.IntRange(-(2**31), 2**31),
    default=0,
    metavar="<int range>",
    help="Machines with the lowest priority are parked first.",
)
@options.loop
@options.model
@options.supervisor_name
def add(
    file: Path,
    entry: str | None,
    count: int,
    track: int | None,
    gain: float,
    pan: float,
    group: str | None,
    priority: int,
    loop: bool,
    model: str | None,
    name: str | None,
) -> None:
    """Add an entry to a running scene."""
    request = AddRequest(
        entry_name=encode_text(entry or file.stem),
        file=os.fsencode(file.absolute()),
        count=count,
        track=None if track is None else arguments.validate_integer("track", track, 1, 2**31),
        gain=gain,
        pan=pan,
        group=None if group is None else encode_text(group),
        priority=priority,
        loop=loop,
        format_options=options.collect_format_options(model=model),
    )
    ControlClient(name).send_request(request, DoneReply)
