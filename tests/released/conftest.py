import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import chiplane

from .helpers import DATA_DIRECTORY, TEST_DIRECTORY


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Run each test in `tmp_path`, with private user directories, no sound device and all levels at unity."""
    chiplane.set_levels(master=255, music=255, sfx=255, vocals=255, vm_driver=255)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # The path of a Unix socket has at most 107 bytes, so the runtime directory cannot be under tmp_path.
    with tempfile.TemporaryDirectory() as runtime_directory:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime_directory)
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))
        monkeypatch.setenv("PULSE_SERVER", f"unix:{runtime_directory}/absent")
        monkeypatch.setenv("ALSA_CONFIG_PATH", str(TEST_DIRECTORY / "no_device.conf"))
        yield
        monkeypatch.undo()


@pytest.fixture
def data_directory(tmp_path):
    """A copy of data/ that the test may modify."""
    return shutil.copytree(DATA_DIRECTORY, tmp_path / "data")
