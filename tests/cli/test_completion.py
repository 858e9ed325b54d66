"""`--install-completion` and `--show-completion`, run from real shells with a temporary HOME."""

import os
import shutil
import subprocess
import sysconfig

import pytest

from tests.support import assert_refused

SCRIPT_PATHS = {
    "bash": ".bash_completions/chiplane.sh",
    "zsh": ".zfunc/_chiplane",
    "fish": ".config/fish/completions/chiplane.fish",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    directory = tmp_path / "user's home"
    directory.mkdir()
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for name in ("ZDOTDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return directory


def run_in_shell(shell, script):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    # The final `exit` prevents the shell from replacing itself with the last command.
    return subprocess.run(
        [shell, "-c", f"{script}; exit"], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def install_completion(shell):
    result = run_in_shell(shell, "chiplane --install-completion")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("shell", "query", "expected"),
    [
        (
            "bash",
            "source ~/.bashrc; COMP_WORDS=(chiplane ren); COMP_CWORD=1; _chiplane_completion chiplane; echo $COMPREPLY",
            "render",
        ),
        ("zsh", "source ~/.zshrc; echo $_comps[chiplane]", "_chiplane"),
        ("fish", "complete -C 'chiplane render --model d'", "dmg"),
    ],
)
def test_the_shell_loads_the_installed_script(home, shell, query, expected):
    install_completion(shell)
    assert run_in_shell(shell, query).stdout.split() == [expected]
    assert run_in_shell(shell, "chiplane --show-completion").stdout == (home / SCRIPT_PATHS[shell]).read_text()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_installing_twice_appends_one_line_and_preserves_the_rc_file(home, shell):
    original, target, rc_path = b"# caf\xe9\r\nalias l=ls", home / "dotfile", home / f".{shell}rc"
    target.write_bytes(original)
    rc_path.symlink_to(target)
    install_completion(shell)
    installed = target.read_bytes()
    assert installed.startswith(original + b"\n") and len(installed.splitlines()) == 3
    install_completion(shell)
    assert rc_path.is_symlink() and target.read_bytes() == installed


def test_an_rc_file_that_cannot_be_written_is_named(home):
    (home / ".bashrc").mkdir()
    assert_refused(run_in_shell("bash", "chiplane --install-completion"), ".bashrc")


def test_an_unsupported_shell_is_an_error_and_nothing_is_written(home):
    assert_refused(run_in_shell("dash", "chiplane --install-completion"), "not dash")
    assert not os.listdir(home)
