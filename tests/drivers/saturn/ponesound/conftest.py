import pytest


@pytest.fixture
def original_driver(third_party_directory):
    """PROJ/sdrv.bin of ponut64/SCSP_poneSound."""
    return (third_party_directory / "saturn/ponesound/sdrv.bin").read_bytes()


@pytest.fixture(params=["built-in", "original"])
def driver(request):
    return request.getfixturevalue("original_driver") if request.param == "original" else b""
