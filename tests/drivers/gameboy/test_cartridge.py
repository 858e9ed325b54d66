import pytest

from chiplane.base.errors import FileError
from chiplane.drivers import registry
from chiplane.drivers.gameboy.assembler import assemble
from tests.drivers.gameboy.harness import build_rom, capture_writes, create_machine, set_registers

REPORT_A = "ldh [$30], a\n"


def run_and_capture(source, seconds=0.1, model="cgb", **cartridge):
    return capture_writes(
        create_machine(build_rom(source + "xor a\nldh [rIE], a\nhalt", **cartridge), "gb", model=model), seconds, 0xFF30
    )


def store_bytes(*pairs):
    return "".join(f"ld a, {value}\nld [{address}], a\n" for address, value in pairs)


def report_byte(address):
    return f"ld a, [{address}]\n{REPORT_A}"


@pytest.mark.parametrize(
    ("cartridge_type", "bank_count", "mapper_writes", "bank"),
    [
        (1, 128, [(0x2000, 0)], 1),
        (1, 128, [(0x2000, 0x25), (0x4000, 2)], 0x45),
        (1, 4, [(0x2000, 6)], 2),
        (0x13, 128, [(0x2000, 0x60)], 0x60),
        (0x1B, 512, [(0x2000, 7), (0x3000, 1)], 0x107),
        (0x1B, 4, [(0x2000, 0)], 0),
        (0, 2, [(0x2000, 0)], 1),
    ],
)
def test_a_mapper_selects_its_rom_bank(cartridge_type, bank_count, mapper_writes, bank):
    assert run_and_capture(
        store_bytes(*mapper_writes) + report_byte(0x7000) + report_byte(0x7001),
        cartridge_type=cartridge_type,
        bank_count=bank_count,
    ) == [bank & 0xFF, bank >> 8]


def test_cartridge_ram_is_banked_and_must_be_enabled():
    fill = store_bytes((0, 10), (0xA000, 1), (0x4000, 3), (0xA000, 2))
    source = report_byte(0xA000) + fill + report_byte(0xA000) + store_bytes((0x4000, 0)) + report_byte(0xA000)
    assert run_and_capture(source, cartridge_type=0x1B, ram_size_code=3) == [0xFF, 2, 1]


def test_code_that_switches_its_own_bank_continues_in_the_new_bank():
    image = bytearray(build_rom("jp $4000", cartridge_type=0x19, bank_count=4))
    for bank in (1, 2):
        code = assemble(f"ld a, 2\nld [$2000], a\nld a, {bank}\n{REPORT_A}: jr :-").code
        image[bank * 0x4000 : bank * 0x4000 + len(code)] = code
    assert capture_writes(create_machine(bytes(image), "gb"), 0.01, 0xFF30) == [2]


@pytest.mark.parametrize("page_end_offset", range(1, 9))
def test_code_runs_across_a_page_boundary_into_a_non_contiguous_bank(page_end_offset):
    code = assemble("inc a\n" * 3 + f"add 4\n{REPORT_A}ret").code
    fill = store_bytes((0xFF70, 5), *enumerate(code, 0xD000 - page_end_offset))
    assert run_and_capture(f"{fill}xor a\ncall {0xD000 - page_end_offset}\n") == [7]


@pytest.mark.parametrize("stack_pointer", [0xC002, 0xD001, 0xE001, 0xF001, 0xFF82, 0xFFFF])
def test_the_stack_works_across_pages_and_at_the_ends_of_high_ram(stack_pointer):
    source = f"ld a, 5\nldh [$70], a\nld sp, {stack_pointer}\nld bc, $1234\npush bc\n"
    source += f"{report_byte(stack_pointer - 1)}{report_byte(stack_pointer - 2)}pop de\n"
    assert run_and_capture(f"{source}ld a, d\n{REPORT_A}ld a, e\n{REPORT_A}") == [0x12, 0x34] * 2


def test_a_snapshot_holds_only_ram_that_was_written_and_a_restore_clears_the_rest():
    machine = create_machine(
        build_rom(store_bytes((0xC000, 1)) + "ds 200\n" + store_bytes((0xD000, 2)) + ": jr :-"), "gb"
    )
    machine.skip(2)
    early = machine.snapshot()
    machine.skip(100)
    assert (machine.peek(0xC000, 1), machine.peek(0xD000, 1)) == (b"\1", b"\2")
    assert len(early) < 8192 < len(machine.snapshot())
    machine.restore(early)
    assert (machine.peek(0xC000, 1), machine.peek(0xD000, 1)) == (b"\1", b"\0")


@pytest.mark.parametrize(("model", "expected"), [("cgb", [0x11, 5, 0]), ("dmg", [0x01, 6, 0xFF])])
def test_only_a_cgb_has_work_ram_banks_and_pcm_registers(model, expected):
    source = (
        REPORT_A
        + store_bytes((0xD000, 5), (0xFF70, 2), (0xD000, 6), (0xFF70, 0))
        + report_byte(0xF000)
        + report_byte(0xFF76)
    )
    assert run_and_capture(source, model=model) == expected


@pytest.mark.parametrize(
    ("vector", "setup", "frequency_hz"),
    [
        (0x40, set_registers(IE=1), 59.7275),
        (0x48, set_registers(LYC=20, STAT=0x40, IE=2), 59.7275),
        (0x48, set_registers(STAT=0x08, IE=2), 144 * 59.7275),
        (0x50, set_registers(TMA=0xC0, TIMA=0xC0, TAC=4, IE=4), 64),
        (0x50, set_registers(KEY1=1) + "stop\n" + set_registers(TMA=0xC0, TIMA=0xC0, TAC=4, IE=4), 128),
    ],
)
def test_interrupts_come_at_their_rates(vector, setup, frequency_hz):
    source = f'{setup}ei\n: halt\njr :-\nSECTION "handler", ROM0[{vector}]\n{REPORT_A}reti\n'
    assert len(run_and_capture(source, 2)) == pytest.approx(2 * frequency_hz, rel=0.01)


def test_ly_counts_154_lines_of_114_cycles():
    assert run_and_capture(f"ld b, 160\n: ldh a, [rLY]\n{REPORT_A}ds 104\ndec b\njr nz, :-\n") == [
        (144 + line) % 154 for line in range(160)
    ]


def test_a_serial_transfer_takes_1024_cycles_and_receives_ones():
    poll = "ldh a, [rSB]\n" + REPORT_A
    assert run_and_capture(set_registers(SB=7, SC=0x81) + "ds 1020\n" + poll + poll) == [7, 0xFF]


def test_tima_reads_0_for_a_cycle_before_it_reloads():
    start = set_registers(TAC=0, TMA=0x23, TIMA=0xFE) + "ld a, 5\nldh [rDIV], a\nldh [rTAC], a\n"
    assert run_and_capture("".join(f"{start}ds {nops}\nldh a, [rTIMA]\n{REPORT_A}" for nops in (1, 2, 3))) == [
        0xFF,
        0,
        0x23,
    ]


def test_halt_with_an_interrupt_waiting_repeats_a_byte_and_ei_waits_an_instruction():
    assert run_and_capture(set_registers(IE=4, IF=4) + "xor a\nhalt\ninc a\n" + REPORT_A) == [2]
    assert run_and_capture(
        f'{set_registers(IE=4, IF=4)}ei\ninc a\ninc a\nSECTION "handler", ROM0[$50]\n{REPORT_A}'
    ) == [5]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (build_rom("", cartridge_type=6), "MBC2"),
        (build_rom("", bank_count=4)[:40_000], "truncated"),
        (b"abc", "truncated"),
    ],
    ids=["mapper", "short", "tiny"],
)
def test_a_rom_that_cannot_run_is_refused(data, message):
    with pytest.raises(FileError, match=message):
        registry.load_bytes(data, "gb")
