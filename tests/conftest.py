import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import chiplane

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

THIRD_PARTY_FILES_VARIABLE = "CHIPLANE_TEST_FILES"


def _get_data_directory(variable, contents):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to the directory that contains {contents}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def vectors():
    """The directory of public CPU test vectors."""
    return _get_data_directory("CHIPLANE_TEST_DATA", "vectors/") / "vectors"


@pytest.fixture(scope="session")
def third_party_directory():
    """The directory of third-party ROMs, carts and rips."""
    return _get_data_directory(THIRD_PARTY_FILES_VARIABLE, "third-party ROMs, carts and rips")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI a skip is a failure, unless it is caused by missing third-party files."""
    report = yield
    if report.skipped and os.environ.get("CI") and THIRD_PARTY_FILES_VARIABLE not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def reset_levels():
    """Each test starts with the levels at unity."""
    yield
    chiplane.set_levels(**chiplane.Levels()._asdict())


@pytest.fixture
def audio():
    """An offline system with the default settings."""
    with chiplane.AudioSystem.offline() as system:
        yield system


@pytest.fixture(scope="session")
def nightmode():
    """Real music, from Debian's gbsplay package."""
    path = Path("/usr/share/doc/gbsplay/examples/nightmode.gbs")
    if not path.exists():
        pytest.skip("install Debian's gbsplay package, which holds nightmode.gbs")
    return path


@pytest.fixture
def runtime_path(monkeypatch):
    """A private XDG_RUNTIME_DIR for the sockets of this test and of the programs that it starts."""
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        monkeypatch.setenv("XDG_RUNTIME_DIR", directory)
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "toy_console"))
        yield Path(directory)
