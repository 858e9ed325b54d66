import numpy as np

from chiplane.drivers.saturn import demo
from chiplane.drivers.saturn.ponesound import BUILT_IN_DRIVER
from chiplane.drivers.saturn.ponesound.host import Host
from chiplane.drivers.saturn.ponesound.protocol import Control
from tests.contract_cases import ContractCase
from tests.drivers.pcm.adx_files import encode_adx


def _create_ponesound_case():
    calls = []
    host = Host(lambda *call: calls.append(call))
    wave = 6000 * np.sin(np.arange(3000) / 9)
    pcm, adx = host.load(wave.astype(">i2").tobytes(), rate=32_000), host.load(encode_adx(wave, 22_050))
    host.play(pcm, Control.ALTERNATING_LOOP, pan=-4)
    host.play(adx, Control.FORWARD_LOOP, 6)
    commands = (("change", 0, 5, 3), ("play", 1, int(Control.INSTANCED), 7), ("master", 12), ("cease", 0))
    return ContractCase("ponesound", "ponesound", BUILT_IN_DRIVER, {"calls": calls}, commands)


CONTRACT_CASES = [ContractCase("ssf", "ssf", demo.ssf()), _create_ponesound_case()]
