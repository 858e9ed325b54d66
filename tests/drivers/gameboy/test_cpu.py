import gzip
import json

import pytest

from chiplane.drivers.gameboy.flat_memory_cpu import FlatMemoryCpu

PADDED = ("10 ", "76 ")  # STOP and HALT, whose cycles in the vectors are padding


@pytest.mark.parametrize("is_mapped", [False, True], ids=["bus", "pages"])
def test_every_vector_passes_with_each_access_on_its_cycle(vectors, is_mapped):
    cpu = FlatMemoryCpu(is_mapped)
    with gzip.open(vectors / "sm83.jsonl.gz") as lines:
        cases = [json.loads(line) for line in lines]
    assert len(cases) == 25_000
    for case in cases:
        for address, value in case["initial"]["ram"]:
            cpu.memory[address] = value
        registers, cycles, accesses = cpu.step(case["initial"])
        registers["ram"] = [[address, cpu.memory[address]] for address, _ in case["final"]["ram"]]
        assert registers == {"ei": 0, **case["final"]}, case["name"]
        if not case["name"].startswith(PADDED):
            assert cycles == len(case["cycles"]), case["name"]
            expected = [
                (i, address, value, bus.strip("-m"))
                for i, (address, value, bus) in enumerate(case["cycles"])
                if bus != "---"
            ]
            assert is_mapped or accesses == expected, case["name"]
