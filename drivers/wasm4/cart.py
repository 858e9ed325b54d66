"""A WASM-4 machine that runs a cartridge. The host calls, which the cartridge imports, are compiled code.

Memory map:
    0x04 palette   0x14 draw colours   0x16 gamepads   0x1A mouse x, y   0x1E mouse buttons   0x1F system flags
    0xA0 framebuffer   0x19A0 program memory

Source: the reference and the behaviour of the web runtime of WASM-4 (aduros/wasm4 at b6dcb6a).

Not emulated: text, which needs the console's font; logging; netplay. The disk starts empty and is not persisted.
"""

from typing import Any

import cython
from cython.cimports.chiplane.drivers.wasm4.cart import (
    DISK_BYTES,
    GAMEPADS,
    MOUSE_BUTTONS,
    MOUSE_POSITION,
    PRESERVE_FRAMEBUFFER,
    RAW_VALUE_COUNT,
    SYSTEM_FLAGS,
    Call,
    CallUnchecked,
    NewTrap,
    RawValue,
    SetFuel,
)
from cython.cimports.chiplane.drivers.wasm4.console import DEVICE_COUNT, MOUSE_DEVICE
from cython.cimports.chiplane.drivers.wasm4.screen import MEMORY_BYTES
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uintptr_t
from cython.cimports.libc.string import memcpy, memset, strlen

from chiplane.drivers.state import StatePart
from chiplane.drivers.wasm4 import c_api
from chiplane.drivers.wasm4.sandbox import START_EXPORTS, Sandbox, deserialize_module

if not cython.compiled:
    from chiplane.drivers.machine import view_bytes
    from chiplane.drivers.wasm4 import screen
    from chiplane.drivers.wasm4.console import Console

# The limits for one call of an export. A unit of fuel is about one instruction, and a unit of cost is about one
# nanosecond in host calls. The most demanding published cartridge uses a quarter of the fuel to start.
FUEL_LIMIT = cython.declare(int64_t, 2_000_000_000)
COST_LIMIT = cython.declare(int64_t, 100_000_000)
CALL_COST = cython.declare(int64_t, 20)
TONE_COST = cython.declare(int64_t, 10_000)  # High, because each tone may become an event.


def _cast_to_pointer(address: uintptr_t) -> cython.p_void:
    return cython.cast(cython.p_void, address)


_call_unchecked = cython.declare(
    CallUnchecked,
    cython.cast(CallUnchecked, _cast_to_pointer(c_api.get_function_address("wasmtime_func_call_unchecked"))),
)
_set_fuel = cython.declare(
    SetFuel, cython.cast(SetFuel, _cast_to_pointer(c_api.get_function_address("wasmtime_context_set_fuel")))
)
_new_trap = cython.declare(
    NewTrap, cython.cast(NewTrap, _cast_to_pointer(c_api.get_function_address("wasmtime_trap_new")))
)


@cython.final
@cython.cclass
class Binding:
    """The environment that wasmtime passes to `_handle_host_call` for one import."""

    if not cython.compiled:
        cart: cython.p_void
        call: int
        argument_count: int


@cython.final
@cython.cclass
class Cart(Console):
    """Runs `compiled`, the `Sound.data` from `load_cart`. If `draw` is false, the drawing calls do nothing."""

    if not cython.compiled:
        remaining_cost: int
        disk: uint8_t[DISK_BYTES]
        disk_size: int

    def __init__(self, compiled: bytes, rate: int, track: int = 1, draw: bool = True, **options: Any) -> None:
        Console.__init__(self, rate, **options)
        self.bindings: list[Binding] = []
        self.global_values: list[bytes] = []
        self.is_drawing_enabled = draw
        self.sandbox = Sandbox(
            deserialize_module(compiled), cython.cast(uintptr_t, _handle_host_call), self._bind_import
        )
        self.context = _cast_to_pointer(self.sandbox.context_address)
        self.memory = cython.cast(cython.pointer[uint8_t], _cast_to_pointer(self.sandbox.memory_address))
        self.update_export = _cast_to_pointer(self.sandbox.function("update"))

    def _bind_import(self, call: int, argument_count: int) -> int:
        if call >= Call.BLIT and not self.is_drawing_enabled:
            call = Call.TEXT
        binding: Binding = Binding()
        binding.cart, binding.call, binding.argument_count = cython.cast(cython.p_void, self), call, argument_count
        self.bindings.append(binding)
        return cython.cast(uintptr_t, cython.cast(cython.p_void, binding))

    def run_update(self) -> cython.void:
        if not self.state.update_count:
            with cython.gil:
                self._run_start_exports()
        device: cython.int
        for device in range(DEVICE_COUNT):
            self.memory[MOUSE_BUTTONS if device == MOUSE_DEVICE else GAMEPADS + device] = self.get_buttons(device)
        memcpy(self.memory + MOUSE_POSITION, self.state.mouse_position, cython.sizeof(self.state.mouse_position))
        if not self.memory[SYSTEM_FLAGS] & PRESERVE_FRAMEBUFFER:
            screen.clear_framebuffer(self.memory)
        self.call_export(self.update_export)

    def call_export(self, export: cython.p_void) -> cython.void:
        """Calls `export`, unless it is NULL or the machine has ended."""
        values = cython.declare(RawValue[RAW_VALUE_COUNT])
        trap: cython.p_void = cython.NULL
        if not export or self.current_frame >= self.end:
            return
        memset(values, 0, cython.sizeof(values))
        self.remaining_cost = COST_LIMIT
        _set_fuel(self.context, FUEL_LIMIT)
        error: cython.p_void = _call_unchecked(self.context, export, values, RAW_VALUE_COUNT, cython.address(trap))
        if trap or error:
            with cython.gil:
                self._report_failure(
                    cython.cast(uintptr_t, trap), cython.cast(uintptr_t, error), export == self.update_export
                )

    # These two methods are separate because a function with a Python local acquires the GIL on every call.

    def _run_start_exports(self) -> None:
        for name in START_EXPORTS:
            self.call_export(_cast_to_pointer(self.sandbox.function(name)))

    def _report_failure(self, trap: int, error: int, is_update: bool) -> None:
        stage = f"update {self.state.update_count}" if is_update else "start-up"
        self.fail(self.current_frame, f"the cart failed in {stage}: {c_api.describe_failure(trap, error)}")

    def execute_call(self, call: cython.int, args: cython.pointer[int32_t]) -> cython.p_const_char:
        """Executes a host call and stores its result in `args[0]`. Returns a message to trap with, or NULL."""
        result: int32_t = 0
        self.remaining_cost -= CALL_COST
        if call == Call.TONE:
            self.remaining_cost -= TONE_COST
            self.play_tone(cython.cast(cython.pointer[uint32_t], args))
        elif call == Call.DISKR or call == Call.DISKW:
            result = min(args[1], self.disk_size if call == Call.DISKR else DISK_BYTES)
            if result < 0 or not 0 <= args[0] <= MEMORY_BYTES - result:
                return "a disk call reaches outside memory"
            if call == Call.DISKR:
                memcpy(self.memory + args[0], self.disk, result)
            else:
                memcpy(self.disk, self.memory + args[0], result)
                self.disk_size = result
        elif call == Call.BLIT or call == Call.BLIT_SUB:
            if not 0 <= args[0] <= MEMORY_BYTES:
                return "a sprite lies outside memory"
            if call == Call.BLIT:
                args[5], args[6], args[7], args[8] = 0, 0, args[3], args[5]
            self.remaining_cost -= screen.draw_sprite(
                self.memory, args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7], args[8]
            )
        elif call == Call.LINE:
            self.remaining_cost -= screen.draw_line(self.memory, args[0], args[1], args[2], args[3])
        elif call == Call.HLINE:
            self.remaining_cost -= screen.fill_rectangle(self.memory, args[0], args[1], args[2], 1)
        elif call == Call.VLINE:
            self.remaining_cost -= screen.fill_rectangle(self.memory, args[0], args[1], 1, args[2])
        elif call == Call.OVAL:
            self.remaining_cost -= screen.draw_oval(self.memory, args[0], args[1], args[2], args[3])
        elif call == Call.RECT:
            self.remaining_cost -= screen.draw_rectangle(self.memory, args[0], args[1], args[2], args[3])
        args[0] = result
        if self.remaining_cost < 0:
            return "it did not return in time (too many calls to the console)"
        return cython.NULL

    def get_state_parts(self) -> list[StatePart]:
        return [
            *Console.get_state_parts(self),
            view_bytes(self.memory, MEMORY_BYTES),
            view_bytes(self.disk, DISK_BYTES),
            view_bytes(cython.address(self.disk_size), cython.sizeof(self.disk_size)),
            self.global_values,
        ]

    # wasmtime does not expose the memory of globals, so they are copied to and from `global_values`.

    def save_state(self) -> bytes:
        self.global_values = self.sandbox.read_globals()
        return Console.save_state(self)

    def load_state(self, state: bytes) -> None:
        Console.load_state(self, state)
        self.sandbox.write_globals(self.global_values)


def _handle_host_call(
    binding: cython.p_void, caller: cython.p_void, values: cython.pointer[RawValue], count: cython.size_t
) -> cython.p_void:
    """The callback that wasmtime calls for every import. Returns a trap, or NULL."""
    args = cython.declare(int32_t[RAW_VALUE_COUNT])
    memset(args, 0, cython.sizeof(args))
    i: cython.int
    for i in range(cython.cast(Binding, binding).argument_count):
        args[i] = values[i].i32
    error_message: cython.p_const_char = cython.cast(Cart, cython.cast(Binding, binding).cart).execute_call(
        cython.cast(Binding, binding).call, args
    )
    if count:
        values[0].i32 = args[0]
    return _new_trap(error_message, strlen(error_message)) if error_message else cython.NULL
