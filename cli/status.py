"""`chiplane status`."""

__lazy_modules__ = [
    "chiplane.actors.protocol.control_messages",
    "chiplane.cli.views.reports",
    "chiplane.tools.live.control_socket",
    "json",
]

import json

import click

from chiplane.actors.protocol.control_messages import StatusReply, StatusRequest
from chiplane.cli import options
from chiplane.cli.views.reports import print_status
from chiplane.tools.live.control_socket import ControlClient


@click.command()
@options.supervisor_name
@options.json_report
def status(name: str | None, as_json: bool) -> None:
    """Print the status of a running supervisor.

    It shows the dashboard on a terminal. Otherwise it prints a status line, the entries and any errors.
    """
    reply = ControlClient(name).send_request(StatusRequest(), StatusReply)
    print_status(json.loads(reply.report_json), as_json)
