"""Generates and installs the shell completion script for bash, zsh and fish."""

import os
from pathlib import Path

import click
import shellingham
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from chiplane.base.files import atomic_write, writing

COMPLETION_CLASSES = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


def detect_shell() -> str:
    """Returns the name of the nearest shell among the ancestor processes."""
    try:
        shell, _ = shellingham.detect_shell()
    except shellingham.ShellDetectionFailure:
        raise click.ClickException("cannot detect the shell; run this command from bash, zsh or fish") from None
    if shell not in COMPLETION_CLASSES:
        raise click.ClickException(f"completion supports bash, zsh and fish, not {shell}")
    return shell


def generate_script(shell: str, command: click.Command) -> str:
    return COMPLETION_CLASSES[shell](command, {}, "chiplane", "_CHIPLANE_COMPLETE").source()


def _append_line_once(rc_path: Path, line: str) -> None:
    """Appends `line` unless it occurs outside a comment. Existing bytes, links and permissions are preserved."""
    encoded = os.fsencode(line)
    with writing(rc_path):
        content = rc_path.read_bytes() if rc_path.exists() else b""
        if not any(encoded in rc_line and not rc_line.lstrip().startswith(b"#") for rc_line in content.splitlines()):
            with rc_path.open("ab") as rc_file:
                rc_file.write(b"\n" + encoded + b"\n")


def _write_script(path: Path, script: str) -> None:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial_path:
        partial_path.write_text(script, encoding="utf-8")


def install_script(shell: str, script: str) -> Path:
    """Writes `script`, configures `shell` to load it, and returns its path."""
    home = Path.home()
    if shell == "bash":
        path = home / ".bash_completions/chiplane.sh"
        _write_script(path, script)
        escaped_path = str(path).replace("'", r"'\''")
        _append_line_once(home / ".bashrc", f"source '{escaped_path}'")
    elif shell == "zsh":
        path = home / ".zfunc/_chiplane"
        _write_script(path, script)
        rc_path = Path(os.environ.get("ZDOTDIR") or home) / ".zshrc"
        _append_line_once(rc_path, "fpath+=~/.zfunc; autoload -Uz compinit; compinit")
    else:
        path = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "fish/completions/chiplane.fish"
        _write_script(path, script)
    return path
