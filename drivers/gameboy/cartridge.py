"""A console that runs a cartridge from $0100, with no mapper or with an MBC1, MBC3 or MBC5.

Source: Pan Docs, "MBCs" and "Power-Up Sequence". Not emulated: the MBC3's real-time clock, DMA (which affects only the
display), save files, and the CGB's DMG mode: the CGB registers exist regardless of the cartridge header.
"""

from collections.abc import Buffer, Iterator

import cython
from cython.cimports.chiplane.drivers.gameboy import timer
from cython.cimports.chiplane.drivers.gameboy.cartridge import Mapper
from cython.cimports.chiplane.drivers.gameboy.console import KEY1, SVBK, VBK
from cython.cimports.chiplane.drivers.gameboy.cpu import HALTED
from cython.cimports.libc.stdint import int64_t, uint32_t

from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.gameboy.console import Console
    from chiplane.drivers.machine import view_bytes

# The first RAM page of each region. Video RAM starts at page 0.
WORK_RAM_PAGE = cython.declare(cython.const[cython.int], 4)
EXTERNAL_RAM_PAGE = cython.declare(cython.const[cython.int], 12)


@cython.final
@cython.cclass
class Cartridge(Console):
    """A console with a cartridge. `mbc_number` is 1, 3 or 5, or 0 for no mapper."""

    if not cython.compiled:
        mapper: Mapper

    def __init__(self, rom: Buffer, mbc_number: int, ram_bank_count: int, rate: int, model: str | None) -> None:
        Console.__init__(self, rom, EXTERNAL_RAM_PAGE + 2 * ram_bank_count, rate, model)
        self.mbc_number, self.ram_bank_count, self.is_dispatching_interrupts = mbc_number, ram_bank_count, True
        self.mapper.low_bank, self.mapper.is_ram_enabled = 1, mbc_number == 0
        self.state.pc, self.state.zero_test = 0x100, 0
        for index, value in enumerate(
            bytes.fromhex("0000 ff56 000d 0011" if model != "dmg" else "0013 00d8 014d 0001")
        ):
            self.state.registers[index] = value  # BC, DE, HL and A; programs detect the model from A
        self.map_memory()

    def write(self, address: uint32_t, value: uint32_t, cycle: int64_t) -> cython.void:
        if address >= 0x8000 or not self.mbc_number:
            Console.write(self, address, value, cycle)
            if address != 0xFF00 + VBK and address != 0xFF00 + SVBK:
                return
        elif address < 0x2000:
            self.mapper.is_ram_enabled = value & 15 == 10
        elif address >= 0x6000:
            self.mapper.is_advanced_mode = value & 1
        elif address >= 0x4000:
            self.mapper.high_bank = value & (3 if self.mbc_number == 1 else 15)
        elif self.mbc_number != 5:
            self.mapper.low_bank = value & (0x1F if self.mbc_number == 1 else 0x7F) or 1
        elif address < 0x3000:
            self.mapper.low_bank = self.mapper.low_bank & 0x100 | value
        else:
            self.mapper.low_bank = self.mapper.low_bank & 0xFF | (value & 1) << 8
        self.map_memory()

    def map_memory(self) -> cython.void:
        top: uint32_t = self.mapper.high_bank << 5 if self.mbc_number == 1 else 0
        bank: uint32_t = self.mapper.high_bank if self.mbc_number != 1 or self.mapper.is_advanced_mode else 0
        self.map_rom(0, top if self.mapper.is_advanced_mode else 0)
        self.map_rom(4, top | self.mapper.low_bank)
        self.map_ram(0x8, 2, 2 * (self.board.io_registers[VBK] & self.apu.is_cgb))
        if self.mapper.is_ram_enabled and self.ram_bank_count and not (self.mbc_number == 3 and bank >= 8):
            self.map_ram(0xA, 2, EXTERNAL_RAM_PAGE + 2 * (bank % self.ram_bank_count))
        else:
            self.state.bus.read_pages[0xA] = self.state.bus.write_pages[0xA] = cython.NULL
            self.state.bus.read_pages[0xB] = self.state.bus.write_pages[0xB] = cython.NULL
        self.map_ram(0xC, 1, WORK_RAM_PAGE)
        self.map_ram(0xD, 1, WORK_RAM_PAGE + (self.board.io_registers[SVBK] & 7 * self.apu.is_cgb or 1))
        self.map_ram(0xE, 1, WORK_RAM_PAGE)

    def handle_stop(self) -> cython.void:
        """Switches speed if KEY1 requests it. Otherwise halts permanently, since only a button could wake the CPU."""
        Console.handle_stop(self)
        self.poke(0xFF00 + timer.DIV, 0)
        if self.apu.is_cgb and self.board.io_registers[KEY1] & 1:
            now: int64_t = self.convert_cycle_to_tick(self.state.cycle)
            self.board.io_registers[KEY1], self.board.cycle_shift = 0, not self.board.cycle_shift
            self.board.tick_base = now - (self.state.cycle << self.board.cycle_shift)
        else:
            self.state.mode, self.board.interrupt_enable = HALTED, 0

    def get_state_parts(self) -> Iterator[StatePart]:
        yield from Console.get_state_parts(self)
        yield view_bytes(cython.address(self.mapper), cython.sizeof(self.mapper))
