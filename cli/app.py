"""The root command group. It imports the module of a command only when that command is invoked."""

__lazy_modules__ = ["chiplane.cli.completion", "pkgutil"]

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import click

from chiplane import __version__
from chiplane.cli.completion import detect_shell, generate_script, install_script

# Each command is defined in the module of its name. These summaries let --help list them without importing them.
COMMAND_SUMMARIES = {
    "play": "Play files, directories and playlists.",
    "render": "Render offline to files or to standard output.",
    "info": "Print the format, tags and tracks of a file.",
    "devices": "List the output devices.",
    "plot": "Plot each chip channel and a spectrogram.",
    "diff": "Compare two sound files or two CSV traces.",
    "trace": "Write a file's commands to its sound chip as CSV.",
    "asm": "Assemble Game Boy (SM83) source in RGBDS syntax.",
    "run": "Play a scene under the supervisor until it is stopped.",
    "stress": "Run many machines and measure their underflow.",
    "status": "Print the status of a running supervisor.",
    "scale": "Set the voice count of an entry in a running scene.",
    "add": "Add an entry to a running scene.",
    "remove": "Remove an entry from a running scene.",
    "levels": "Set the levels of a running supervisor.",
    "stop": "Stop a running supervisor and wait for it to exit.",
    "collection": "Manage the soundtracks of the music collection.",
}


@contextmanager
def _exit_on_interrupt() -> Iterator[None]:
    """Converts KeyboardInterrupt to an exit status, because click would print "Aborted!" for it."""
    try:
        yield
    except KeyboardInterrupt:
        raise click.exceptions.Exit(130) from None


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"chiplane.cli.{cmd_name}:{cmd_name}") if cmd_name in COMMAND_SUMMARIES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMAND_SUMMARIES.items()))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click takes its suggestions from self.commands, which is empty
            raise click.NoSuchCommand(error.command_name, possibilities=COMMAND_SUMMARIES, ctx=ctx) from None

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _exit_on_interrupt():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_on_interrupt():
            return super().invoke(ctx)


def _install_completion(context: click.Context, _: click.Parameter, is_enabled: bool) -> None:
    if is_enabled and not context.resilient_parsing:
        shell = detect_shell()
        path = install_script(shell, generate_script(shell, context.command))
        click.echo(f"{shell} completion installed in {path}\nCompletion will take effect in a new terminal.")
        context.exit()


def _show_completion(context: click.Context, _: click.Parameter, is_enabled: bool) -> None:
    if is_enabled and not context.resilient_parsing:
        click.echo(generate_script(detect_shell(), context.command), nl=False)
        context.exit()


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, message="%(prog)s %(version)s", help="Show the version.")
@click.option(
    "--install-completion",
    is_flag=True,
    expose_value=False,
    callback=_install_completion,
    help="Install completion for the current shell.",
)
@click.option(
    "--show-completion",
    is_flag=True,
    expose_value=False,
    callback=_show_completion,
    help="Show completion for the current shell, to copy it or customize the installation.",
)
def command_line() -> None:
    """Play game audio on emulated consoles, with one process for each machine."""
