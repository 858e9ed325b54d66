"""The root command group: lazy imports, usage errors and interrupts."""

import subprocess
import sys

import click
import pytest

from chiplane import __version__
from chiplane.cli.app import COMMAND_SUMMARIES, command_line
from tests.support import assert_refused, run_cli

ALL_COMMAND_MODULES = {f"chiplane.cli.{name}" for name in COMMAND_SUMMARIES}
IMPORT_ALL_COMMANDS = f"import {', '.join(sorted(ALL_COMMAND_MODULES))}"


def run_main(setup, *arguments):
    command = [sys.executable, "-c", f"import sys\n{setup}\nfrom chiplane.cli import main\nmain()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def list_imported_modules(*arguments, setup=""):
    result = run_main(
        f"import atexit\natexit.register(lambda: print(*sys.modules, file=sys.stderr))\n{setup}", *arguments
    )
    assert result.returncode == 0, result.stderr
    return set(result.stderr.split())


def test_version_imports_no_command_module_or_metadata():
    assert run_cli("--version").stdout == f"chiplane {__version__}\n"
    assert not list_imported_modules("--version") & {*ALL_COMMAND_MODULES, "importlib.metadata"}


def test_a_command_imports_only_its_own_module():
    assert list_imported_modules("render", "-h") & ALL_COMMAND_MODULES == {"chiplane.cli.render"}


def test_help_lists_each_command_with_its_own_summary_and_imports_none():
    assert not list_imported_modules("--help") & ALL_COMMAND_MODULES
    help_lines = [line.split(None, 1) for line in run_cli("--help").stdout.splitlines()]
    for name in COMMAND_SUMMARIES:
        command = command_line.get_command(click.Context(command_line), name)
        assert [name, command.help.splitlines()[0]] in help_lines


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports require Python 3.15")
def test_command_modules_do_not_import_the_engine():
    modules = list_imported_modules("--help", setup=IMPORT_ALL_COMMANDS)
    assert modules >= ALL_COMMAND_MODULES
    assert not modules & {
        "chiplane.api.assets.library",
        "chiplane.api.playback.system",
        "numpy",
        "rich",
        "shellingham",
        "zmq",
    }


def test_eager_imports_have_no_cycle_and_no_optional_dependency():
    setup = "if sys.version_info >= (3, 15): sys.set_lazy_imports_filter(lambda *_: False)"
    modules = list_imported_modules("--help", setup=f"{setup}\n{IMPORT_ALL_COMMANDS}")
    assert "chiplane.tools.stress.lateness_plot" in modules
    assert not modules & {"matplotlib", "distributed", "sounddevice"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "Commands:"),
        (["collection"], "move-song"),
        (["rendr"], "'render'"),
        (["render"], "--output"),
        (["play"], "FILE..."),
    ],
)
def test_a_usage_error_exits_with_status_2(arguments, expected):
    assert_refused(run_cli(*arguments), expected, status=2)


@pytest.mark.parametrize("arguments", [["info", "--help"], ["devices"]])
def test_sigterm_during_a_command_import_prints_nothing(arguments):
    setup = "import pkgutil, signal\npkgutil.resolve_name = lambda _: signal.raise_signal(signal.SIGTERM)"
    result = run_main(setup, *arguments)
    assert (result.returncode, result.stderr) == (143, "")
