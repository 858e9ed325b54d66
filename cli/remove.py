"""`chiplane remove`."""

__lazy_modules__ = ["chiplane.actors.protocol.control_messages", "chiplane.tools.live.control_socket"]

import click

from chiplane.actors.protocol.control_messages import DoneReply, RemoveRequest, encode_text
from chiplane.cli import options
from chiplane.tools.live.control_socket import ControlClient


@click.command()
@click.argument("entry")
@options.supervisor_name
def remove(entry: str, name: str | None) -> None:
    """Remove an entry from a running scene."""
    ControlClient(name).send_request(RemoveRequest(encode_text(entry)), DoneReply)
