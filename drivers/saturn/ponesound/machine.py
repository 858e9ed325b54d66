"""A Saturn that runs Ponésound: a driver, the command processor, the vblank timer and the CD input."""

from collections.abc import Iterable, Sequence
from typing import Any

import cython
from cython.cimports.chiplane.drivers.saturn.ponesound import protocol
from cython.cimports.chiplane.drivers.saturn.ponesound.driver import DriverState
from cython.cimports.chiplane.drivers.saturn.ponesound.machine import Timing
from cython.cimports.chiplane.drivers.saturn.ponesound.protocol import Entry, SharedBlock
from cython.cimports.chiplane.drivers.saturn.scsp.constants import BLOCK_FRAMES, RAM_SIZE, SAMPLE_RATE
from cython.cimports.chiplane.drivers.saturn.scsp.control import MASTER_CONTROL
from cython.cimports.libc.stdint import int16_t, int64_t

from chiplane.base.errors import MachineError
from chiplane.drivers.pcm.adx_header import coefficients
from chiplane.drivers.saturn.ponesound.command_processor import CALL_HANDLERS
from chiplane.drivers.saturn.ponesound.file_region import FileRegion
from chiplane.drivers.saturn.ponesound.options import ADX_RATES
from chiplane.drivers.saturn.ponesound.protocol import VBLANK_RATES
from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.machine import view_bytes
    from chiplane.drivers.saturn.board import SoundBoard
    from chiplane.drivers.saturn.ponesound.command_processor import CommandProcessor
    from chiplane.drivers.saturn.ponesound.driver import Driver
    from chiplane.drivers.saturn.ponesound.protocol import read_big_endian, write_big_endian

BOOT_TIMEOUT_SECONDS = 10  # emulated time; the original driver takes about 3 seconds
TIMEOUT_VBLANKS = cython.declare(cython.int, 60)  # the limit on consecutive unacknowledged ticks
CD_CHUNK_FRAMES = 8192


@cython.final
@cython.cclass
class PonesoundMachine(SoundBoard):
    """Boots `program`, an sdrv.bin, before its first frame. If `program` is empty, it boots the built-in driver.

    Its commands are those in CALL_HANDLERS, `master(volume)` and `cd(region)`. The commands in `calls` are applied
    before the first vblank.
    """

    if not cython.compiled:
        timing: Timing

    def __init__(
        self,
        program: bytes,
        video: str = "ntsc",
        adx_rate: int | None = None,
        strict: bool = False,
        calls: Iterable[Sequence[Any]] = (),
    ) -> None:
        # Timing is ideal for two reasons. With wait states, one ADX sound at 23,040 Hz takes 99% of a vblank. With
        # KYONEX deferred to the end of its sample, the original driver's key-off can start a reverse loop before its
        # length is written.
        super().__init__(program, has_ideal_timing=True)
        self.shared = cython.cast(cython.pointer[SharedBlock], self.ram + protocol.SHARED_ADDRESS)
        self.apply("master", 15)
        for index, weight in enumerate(coefficients(adx_rate or ADX_RATES[video][-1])):
            write_big_endian(self.shared.weights[index], 2, weight & 0xFFFF)
        write_big_endian(self.shared.start, 2, protocol.BOOTING)
        self.timing.cd_frame = -1
        self.cd_region: list[Any] = []
        if not program:
            self.driver = Driver(self.scsp, strict)
            self.driver.boot()
        self.processor = CommandProcessor(self.memory)
        self.processor.shared = self.shared
        self.processor.table = cython.cast(
            cython.pointer[Entry], self.ram + cython.cast(cython.int, self._boot_driver())
        )
        self.timing.origin_sample = self.scsp.state.mixed_frames
        self.timing.vblank_period = self.vblank_period = SAMPLE_RATE / VBLANK_RATES[video]
        for call in calls:
            self.apply(*call)

    def _boot_driver(self) -> int:
        """Runs until the driver reports that it is ready, and returns the address of its table."""
        while read_big_endian(self.shared.start, 2) != protocol.READY:
            if self.scsp.state.mixed_frames > BOOT_TIMEOUT_SECONDS * SAMPLE_RATE:
                raise MachineError(
                    f"the driver did not answer in {BOOT_TIMEOUT_SECONDS} emulated seconds; is it Ponésound's?"
                )
            self.render_block(cython.NULL, BLOCK_FRAMES)
        table: int64_t = cython.cast(int64_t, read_big_endian(self.shared.table, 4)) - protocol.SH2_RAM_BASE
        if not 0 <= table <= RAM_SIZE - protocol.ENTRY_COUNT * cython.cast(cython.int, cython.sizeof(Entry)):
            raise MachineError("the driver's table is not in sound RAM")
        return table

    def apply(self, name: str, *args: Any) -> None:
        if name in CALL_HANDLERS:
            self.processor.calls.append([name, *args])
            self.timing.next_service_frame = 0
        elif name == "master":
            self.scsp.write_register(self.scsp.state.mixed_frames - 1, MASTER_CONTROL, 0x200 | args[0] & 15, 0xFFFF)
        elif name == "cd":
            self.cd_region, self.timing.cd_frame, self.cd_end = list(args[0] or ()), 0 if args[0] else -1, 0
        else:
            SoundBoard.apply(self, name, *args)

    def get_state_parts(self) -> list[StatePart]:
        parts = SoundBoard.get_state_parts(self)
        parts.append(view_bytes(cython.address(self.timing), cython.sizeof(Timing)))
        if self.driver is not None:
            parts.append(view_bytes(cython.address(self.driver.state), cython.sizeof(DriverState)))
        return [*parts, self.cd_region, self.processor.calls, self.processor.streams, self.processor.cd_levels]

    def load_state(self, state: bytes) -> None:
        SoundBoard.load_state(self, state)
        self.cd_end = 0  # invalidates the cached CD chunk

    def prepare_block(self) -> cython.int:
        current_frame: int64_t = self.scsp.state.mixed_frames - self.timing.origin_sample
        if current_frame >= cython.cast(int64_t, self.timing.next_vblank_frame):
            self.timing.missed_vblanks = (
                self.timing.missed_vblanks + 1 if read_big_endian(self.shared.start, 2) == protocol.TICK else 0
            )
            if (
                current_frame >= self.timing.next_service_frame
                or read_big_endian(self.shared.is_half_consumed, 2)
                or self.timing.missed_vblanks > TIMEOUT_VBLANKS
            ):
                with cython.gil:
                    self._service_processor(current_frame)
            write_big_endian(self.shared.start, 2, protocol.TICK)
            self.timing.last_vblank_frame = current_frame
            self.timing.next_vblank_frame += self.timing.vblank_period
        if not self.is_cpu_enabled:
            self.driver.process_block()
        return min(BLOCK_FRAMES, cython.cast(int64_t, self.timing.next_vblank_frame) - current_frame)

    def _service_processor(self, current_frame: int) -> None:
        try:
            if self.timing.missed_vblanks > TIMEOUT_VBLANKS:
                raise MachineError(f"the driver has not answered for {TIMEOUT_VBLANKS} vblanks")
            self.timing.next_service_frame = self.processor.process_vblank(current_frame, self.timing.last_vblank_frame)
            self.timing.vblank_period = self.processor.get_vblank_period() or self.vblank_period
            self.shared.is_half_consumed[0] = self.shared.is_half_consumed[1] = 0
        except Exception as error:
            self.fail(current_frame, str(error))

    def read_cd_frames(self, count: cython.int) -> cython.pointer[cython.const[int16_t]]:
        first: int64_t = self.timing.cd_frame
        if first >= 0 and first + count > self.cd_end:
            with cython.gil:
                self._read_cd(first)
        if self.timing.cd_frame < 0:
            return cython.NULL
        self.timing.cd_frame += count
        return self.cd_data + 2 * (first - self.cd_start)

    def _read_cd(self, first: int) -> None:
        try:
            self.cd_chunk = FileRegion(*self.cd_region).read(4 * first, 4 * CD_CHUNK_FRAMES)
            self.cd_data = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, self.cd_chunk))
            self.cd_start, self.cd_end = first, first + len(self.cd_chunk) // 4
        except Exception as error:
            self.timing.cd_frame = -1
            self.fail(self.scsp.state.mixed_frames - self.timing.origin_sample, str(error))
