"""`chiplane scale`."""

__lazy_modules__ = ["chiplane.actors.protocol.control_messages", "chiplane.tools.live.control_socket"]

import click

from chiplane.actors.protocol.control_messages import DoneReply, ScaleRequest, encode_text
from chiplane.cli import options
from chiplane.tools.live.control_socket import ControlClient


@click.command()
@click.argument("entry")
@click.argument("count", type=click.IntRange(min=0), metavar="N")
@options.supervisor_name
def scale(entry: str, count: int, name: str | None) -> None:
    """Set the voice count of an entry in a running scene.

    The newest voices stop first.
    """
    ControlClient(name).send_request(ScaleRequest(encode_text(entry), min(count, 2**31)), DoneReply)
