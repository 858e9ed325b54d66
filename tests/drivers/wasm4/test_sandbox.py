import subprocess
import sys

import pytest

SCRIPT = """
import resource
import chiplane
from chiplane.drivers.wasm4 import demo

cart = demo.cart()
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
try:
    chiplane.upload(cart, "music")
except chiplane.LimitError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_limit_on_address_space_is_not_blamed_on_the_cart():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert "address space" in result.stdout and "ulimit -v" in result.stdout and not result.stderr
