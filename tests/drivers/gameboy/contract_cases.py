from chiplane.drivers.gameboy import demo, hosted
from chiplane.drivers.gameboy.assembler import assemble
from chiplane.drivers.gameboy.program import Call, Program, Write, pad_to_banks
from tests.contract_cases import ContractCase
from tests.drivers.gameboy.harness import build_gbs, build_rom, build_vgm, encode_vgm_writes, set_registers

# Every tick writes pseudo-random values to the sound registers, to cover the APU's edge cases.
RANDOM_WRITES = """
Init:
    inc a
    ld [$C000], a
Play:
    ld hl, $C000
    ld b, 6
.write
    call Random
    and $1F
    add $10
    cp LOW(rNR52)
    jr c, .chosen
    add 10
.chosen
    ld c, a
    call Random
    ldh [c], a
    dec b
    jr nz, .write
    ret
Random:
    ld a, [hl]
    add a
    add a
    add [hl]
    add 17
    ld [hl+], a
    add [hl]
    rrca
    ld [hl-], a
    ret
"""

CHORD = {"NR12": 0xA0, "NR14": 0x86, "NR22": 0x80, "NR24": 0x87, "NR42": 0x40, "NR43": 0x11, "NR44": 0x80}
SLIDE = (
    set_registers(**CHORD)
    + set_registers(IE=1)
    + "Slide:\nxor a\nldh [rIF], a\nhalt\ninc b\nld a, b\nldh [rNR13], a\njr Slide"
)
POWER = {"NR52": 0x80, "NR50": 0x77, "NR51": 0xFF}
LOG = encode_vgm_writes(**POWER, **CHORD) + encode_vgm_writes(1, **POWER, NR22=0x90, NR24=0x85)
BEND = encode_vgm_writes(NR13=0x80) + b"\x62" + encode_vgm_writes(NR13=0) + b"\x75\x63\x66"


def build_driver():
    code, labels, _ = assemble(RANDOM_WRITES)
    program = Program(pad_to_banks(bytes(0x150) + code), labels["Play"])
    return hosted.pack_driver(program, [Call(labels["Init"])], 2)


CONTRACT_CASES = [
    ContractCase("gb", "gb", build_rom(SLIDE, cartridge_type=0x1B, bank_count=4, ram_size_code=2)),
    ContractCase("asm", "asm", SLIDE.encode()),
    ContractCase("sm83", "sm83", assemble(set_registers(**CHORD)).code),
    ContractCase("vgm", "vgm", build_vgm(LOG + BEND, len(LOG), 0x40400000)),
    ContractCase(
        "gb-driver", "gb-driver", build_driver(), {"stealing": False}, (("perform", 1, [Write(0xC000, b"\7\7")]),)
    ),
    ContractCase("gbs", "gbs", demo.gbs()),
    ContractCase(
        "gbs-random-writes",
        "gbs",
        build_gbs(RANDOM_WRITES, tma=0xC0, tac=0x86, songs=2),
        {"model": "dmg"},
        (("cue", 2),),
    ),
    ContractCase(
        "gbs-two-consoles",
        "gbs",
        build_gbs(RANDOM_WRITES, tma=0xF0, tac=4, songs=2),
        {"stealing": False},
        (("cue", 2),),
    ),
]
