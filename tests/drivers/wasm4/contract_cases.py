from chiplane.drivers.wasm4 import demo
from tests.contract_cases import ContractCase
from tests.drivers.wasm4.helpers import encode_trace

CART = demo.cart()
# Covers slides, every envelope stage, and noise that is fast enough to use the jump tables.
TRACE = encode_trace(
    (frame + channel, 300 + frame + (900 * channel << 16), 0x02030405, 0x5030, channel | channel << 2 | frame % 3 << 4)
    for frame in range(0, 600, 13)
    for channel in range(4)
)
TONE = ("tone", 1234, 30, 80, 2)
COMMANDS = (TONE, ("press", 0, 1), ("sound", False))

CONTRACT_CASES = [
    ContractCase("wasm4-cart", "wasm4", CART, commands=COMMANDS),
    ContractCase("wasm4-cart-wav", "wasm4", CART, {"profile": "wav"}, COMMANDS),
    ContractCase("wasm4-trace", "wasm4-trace", TRACE, commands=(TONE,)),
    ContractCase("wasm4-trace-tones", "wasm4-trace", TRACE, {"profile": "tones"}, (TONE,)),
]
