"""Collects the cases of the contract suite from CONTRACT_CASES in each tests/drivers/<console>/contract_cases.py."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class ContractCase:
    """An original file that is audible from its start, indefinitely, on several channels and well below full scale."""

    name: str
    format: str
    data: bytes = field(repr=False)
    options: dict = field(default_factory=dict)
    commands: tuple = ()  # `(name, *args)` of commands other than mute that change the output.


def collect_contract_cases():
    files = sorted(Path(__file__).parent.glob("drivers/*/contract_cases.py"))
    return [
        case
        for file in files
        for case in import_module(f"tests.drivers.{file.parent.name}.contract_cases").CONTRACT_CASES
    ]
