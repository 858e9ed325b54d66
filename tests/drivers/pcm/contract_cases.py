from chiplane.drivers.engine_commands import EngineCommand
from tests.contract_cases import ContractCase
from tests.drivers.pcm.files import FILE_FACTORIES

COMMANDS = ((EngineCommand.SET_RATE, 1.7, 2000, 384), (EngineCommand.SET_RATE, 0.8, 0, 384))
CONTRACT_CASES = [
    ContractCase(f"stream-{name}", name.partition("-")[0], FILE_FACTORIES[name](800_000), commands=COMMANDS)
    for name in ("wav", "wav-24-mono", "mp3")
]
