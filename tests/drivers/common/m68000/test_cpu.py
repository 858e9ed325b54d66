import gzip
import json
from collections import Counter

from chiplane.drivers.common.m68000.cpu import M68000

REGISTER_NAMES = [*(f"d{n}" for n in range(8)), *(f"a{n}" for n in range(7)), "usp", "ssp", "sr", "pc"]


def run_vector(cpu, memory, test):
    """Runs the vector's instruction, and returns the actual and expected value of each field that differs."""
    before, after = test["initial"], test["final"]
    for address, value in [*((address, 0) for address, _ in after["ram"]), *before["ram"]]:
        memory[address] = value
    cpu.registers = [*(before[name] for name in REGISTER_NAMES[:-1]), before["pc"] - 4]
    actual = {"cycles": cpu.execute_cycles(1), **dict(zip(REGISTER_NAMES, cpu.registers, strict=True))}
    # The PC in a vector is two words ahead, except after STOP, which does not prefetch.
    is_stopped = test["group"] == "STOP" and before["sr"] & 0x2000
    actual["pc"] = (actual["pc"] + (0 if is_stopped else 4)) % 2**32
    actual["ram"] = [[address, memory[address]] for address, _ in after["ram"]]
    expected = {"cycles": test["length"], **after}
    compared = ("pc", "ssp") if test["address_error"] else actual
    return {name: (actual[name], expected[name]) for name in compared if actual[name] != expected[name]}


def test_every_vector_passes(vectors):
    memory = bytearray(1 << 24)
    cpu = M68000(memoryview(memory))
    counts, failures = Counter(), {}
    with gzip.open(vectors / "m68000.jsonl.gz") as lines:
        for test in map(json.loads, lines):
            counts[test["address_error"]] += 1
            if mismatches := run_vector(cpu, memory, test):
                failures[test["name"]] = mismatches
    assert failures == {}
    assert counts == {False: 20_874, True: 4526}


def create_cpu(code, sr=0x2700, handlers=()):
    """Returns a CPU and its memory, with `code` at 0x1000 and the stack at 0x8000.

    Each vector in `handlers` points to a STOP at 0x2000.
    """
    memory = bytearray(0x10000)
    memory[0x1000 : 0x1000 + len(code) // 2] = bytes.fromhex(code)
    memory[0x2000:0x2004] = bytes.fromhex("4e722700")
    for vector in handlers:
        memory[4 * vector : 4 * vector + 4] = (0x2000).to_bytes(4)
    cpu = M68000(memoryview(memory))
    cpu.registers = [*[0] * 15, 0x7000, 0x8000, sr, 0x1000]
    return cpu, memory


def test_tracing_takes_its_exception_after_one_instruction():
    cpu, memory = create_cpu("70057206", sr=0xA700, handlers=[9])  # moveq #5,d0; moveq #6,d1
    assert (cpu.execute_cycles(1), cpu.execute_cycles(1)) == (4, 34)
    assert cpu.registers[:2] == [5, 0]
    assert cpu.registers[-3:] == [0x7FFA, 0x2700, 0x2000]
    assert memory[0x7FFA:0x8000].hex() == "a70000001002"


def test_division_by_zero_takes_vector_5_in_38_cycles():
    cpu, memory = create_cpu("80c1", handlers=[5])  # divu d1,d0
    assert cpu.execute_cycles(1) == 38
    assert (cpu.registers[-1], memory[0x7FFC:0x8000].hex()) == (0x2000, "00001002")


def test_a_double_address_error_halts_the_cpu():
    cpu, memory = create_cpu("3e7c80014e75", handlers=[3])  # movea.w #$8001,sp; rts
    before = bytes(memory)
    cpu.execute_cycles(100)
    assert cpu.execute_cycles(10**9) == 10**9
    assert memory == before


def test_skipping_a_nested_idle_loop_preserves_registers_and_cycles():
    # top: moveq #7,d0; scan: bsr.s look; dbra d0,scan; bra.s top; look: tst.w $3000; rts
    code = "7007610651c8fffc60f64a7830004e75"
    (with_skip, _), (without_skip, _) = create_cpu(code), create_cpu(code)
    without_skip.is_idle_skip_enabled = False
    for cycles in (100_001, 7, 333_333):
        assert (with_skip.execute_cycles(cycles), with_skip.registers) == (
            without_skip.execute_cycles(cycles),
            without_skip.registers,
        )
    assert (with_skip.skipped_cycles > 400_000, without_skip.skipped_cycles) == (True, 0)


def test_a_loop_that_only_counts_in_memory_reaches_the_exact_count():
    cpu, memory = create_cpu("5278300060fa")  # top: addq.w #1,$3000; bra.s top
    cpu.execute_cycles((16 + 10) * 1000)
    assert (int.from_bytes(memory[0x3000:0x3002]), cpu.skipped_cycles) == (1000, 0)


def test_code_runs_up_to_the_last_word_of_ram():
    cpu, memory = create_cpu("4ef90000fff6")  # jmp $fff6
    memory[0xFFF6:] = bytes.fromhex("7207203c123456787409")  # moveq #7,d1; move.l #$12345678,d0; moveq #9,d2
    assert cpu.execute_cycles(12 + 4 + 12 + 4) == 32
    assert (cpu.registers[:3], cpu.registers[-1]) == ([0x12345678, 7, 9], 0x10000)


def test_a_loop_that_increments_its_own_operand_is_not_skipped():
    # top: addq.w #1,operand; move.w #0,d0 (that operand); cmpi.w #500,d0; beq.s out; moveq #0,d0; bra.s top; out: stop
    cpu, memory = create_cpu("52781006303c00000c4001f46704700060ee4e722700")
    cpu.execute_cycles(100_000)
    assert (cpu.registers[0], int.from_bytes(memory[0x1006:0x1008])) == (500, 500)


def test_read_only_memory_acts_as_rom():
    # move.w #$1234,$3000; addq.w #1,$3000; move.w $3000,d0; stop
    writable_cpu, memory = create_cpu("31fc1234300052783000303830004e722700")
    read_only_cpu = M68000(memoryview(memory).toreadonly())
    read_only_cpu.registers = writable_cpu.registers
    read_only_cpu.execute_cycles(100)
    assert (read_only_cpu.registers[0], memory[0x3000:0x3002].hex()) == (0, "0000")
    writable_cpu.execute_cycles(100)
    assert (writable_cpu.registers[0], memory[0x3000:0x3002].hex()) == (0x1235, "1235")
