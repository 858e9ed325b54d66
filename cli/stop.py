"""`chiplane stop`."""

__lazy_modules__ = ["chiplane.actors.protocol.control_messages", "chiplane.tools.live.control_socket"]

import click

from chiplane.actors.protocol.control_messages import DoneReply, StopRequest
from chiplane.cli import options
from chiplane.tools.live.control_socket import ControlClient


@click.command()
@options.supervisor_name
def stop(name: str | None) -> None:
    """Stop a running supervisor and wait for it to exit."""
    client = ControlClient(name)
    client.send_request(StopRequest(), DoneReply)
    client.wait_for_exit()
