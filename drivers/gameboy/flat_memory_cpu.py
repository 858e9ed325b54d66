"""The CPU alone with 64 KiB of flat memory, stepped one instruction at a time, as CPU test vectors require."""

import cython
from cython.cimports.chiplane.drivers.gameboy.cpu import PAGE_SIZE, RUNNING
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t

if not cython.compiled:
    from chiplane.drivers.gameboy.cpu import Cpu

REGISTER_INDEXES = {"b": 0, "c": 1, "d": 2, "e": 3, "h": 4, "l": 5, "a": 7}


@cython.cclass
class FlatMemoryCpu(Cpu):
    """If `is_mapped`, memory is accessed through the page pointers, as ROM and RAM are, and accesses are not logged."""

    if not cython.compiled:
        memory: bytearray
        accesses: list[tuple[int, int, int, str]]

    def __init__(self, is_mapped: bool) -> None:
        self.memory = bytearray(0x10000)
        start: cython.pointer[uint8_t] = self.memory
        page: cython.int
        for page in range(16 if is_mapped else 0):
            self.state.bus.read_pages[page] = self.state.bus.write_pages[page] = start + page * PAGE_SIZE

    def step(self, initial: dict[str, int]) -> tuple[dict[str, int], int, list[tuple[int, int, int, str]]]:
        """Returns the registers afterwards, the cycles taken, and each access as (cycle, address, value, r or w)."""
        state = cython.address(self.state)
        for name, index in REGISTER_INDEXES.items():
            state.registers[index] = initial[name]
        flags = initial["f"]
        state.zero_test, state.subtract, state.half_carry, state.carry = (
            ~flags & 0x80,
            flags >> 6 & 1,
            flags >> 1,
            flags >> 4 & 1,
        )
        state.pc, state.sp, state.ime, state.is_ei_pending, state.mode, state.cycle = (
            initial["pc"],
            initial["sp"],
            initial["ime"],
            False,
            RUNNING,
            0,
        )
        self.accesses = []
        self.execute(0)
        final = {"pc": state.pc, "sp": state.sp, "ime": int(state.ime), "ei": int(state.is_ei_pending)}
        final["f"] = (
            (state.zero_test == 0) << 7 | state.subtract << 6 | (state.half_carry & 0x10) << 1 | state.carry << 4
        )
        for name, index in REGISTER_INDEXES.items():
            final[name] = state.registers[index]
        return final, state.cycle, self.accesses

    def read(self, address: uint32_t, cycle: int64_t) -> uint32_t:
        with cython.gil:
            self.accesses.append((cycle - 1, address, self.memory[address], "r"))
            return self.memory[address]

    def write(self, address: uint32_t, value: uint32_t, cycle: int64_t) -> cython.void:
        with cython.gil:
            self.accesses.append((cycle - 1, address, value, "w"))
            self.memory[address] = value
