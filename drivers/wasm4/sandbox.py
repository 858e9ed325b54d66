"""Validates, compiles and instantiates cartridges on wasmtime. A cartridge gets its memory and host calls, no WASI."""

import ctypes
import errno
import struct
from collections.abc import Callable

import wasmtime

from chiplane.base.errors import FileError, LimitError
from chiplane.drivers.format import Sound
from chiplane.drivers.wasm4 import c_api
from chiplane.drivers.wasm4.binary import GLOBAL_PREFIX, START_EXPORT, expose_state
from chiplane.drivers.wasm4.controls import OFF_SCREEN

# In the order of the enum `Call` in cart.pxd. The text and logging calls, which do nothing, are last.
HOST_CALLS = (
    *("tone", "diskr", "diskw", "blit", "blitSub", "line", "hline", "vline", "oval", "rect"),
    *("text", "textUtf8", "textUtf16", "trace", "traceUtf8", "traceUtf16", "tracef"),
)
START_EXPORTS = (START_EXPORT, "_start", "_initialize", "start")
MAX_ARGUMENTS = 16
MAX_TABLE_ELEMENTS = 1 << 16
MAX_STACK_BYTES = 256 << 10  # A thread's stack is at least twice as large.
_PLACEHOLDER_CALLBACK = ctypes.CFUNCTYPE(None)(lambda: None)
# The palette, draw colours, gamepads and mouse position. The cartridge's data segments may overwrite them.
_INITIAL_MEMORY = struct.pack("<4x4IH4x2h", 0xE0F8CF, 0x86C06C, 0x306850, 0x071821, 0x1203, OFF_SCREEN, OFF_SCREEN)


def _create_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.parallel_compilation = False  # Its threads would not survive a fork.
    config.cranelift_nan_canonicalization = True  # NaNs then have the same bits on every processor.
    config.max_wasm_stack = MAX_STACK_BYTES
    config.memory_init_cow = False
    config.native_unwind_info = False
    disabled_features = "threads relaxed_simd multi_memory memory64 exceptions gc function_references wide_arithmetic"
    for feature in disabled_features.split():
        setattr(config, f"wasm_{feature}", False)
    return wasmtime.Engine(config)


ENGINE = _create_engine()


def _is_i32_function(extern_type: object) -> bool:
    """Returns whether it is a function of i32 values. As in a browser, the argument count need not match."""
    if (
        not isinstance(extern_type, wasmtime.FuncType)
        or len(extern_type.params) > MAX_ARGUMENTS
        or len(extern_type.results) > 1
    ):
        return False
    return all(map(c_api.is_i32, [*extern_type.params, *extern_type.results]))


def _validate_interface(module: wasmtime.Module) -> None:
    for entry in module.imports:
        name = ascii(f"{entry.module}.{entry.name}"[:80])
        if entry.module != "env" or entry.name not in (*HOST_CALLS, "memory"):
            raise FileError(f"the cart imports {name}, which WASM-4 does not have")
        if not (
            isinstance(entry.type, wasmtime.MemoryType) if entry.name == "memory" else _is_i32_function(entry.type)
        ):
            raise FileError(f"the cart imports {name} with a type that WASM-4 does not give it")
    for export in module.exports:
        if export.name in (*START_EXPORTS, "update") and isinstance(export.type, wasmtime.FuncType):
            if not _is_i32_function(export.type):
                raise FileError(f"the cart's {export.name} takes or returns something other than 32-bit integers")


def _check_address_space(error: Exception) -> None:
    """Raises LimitError if `error` is the operating system's refusal of memory, which says nothing about the cart."""
    if f"(os error {errno.ENOMEM})" in str(error):
        raise LimitError(
            "out of memory: each running cart reserves over 4 GiB of address space, almost all of "
            "it never used; check `ulimit -v`"
        ) from None


def load_cart(cart: bytes) -> Sound:
    """Validates and compiles a cartridge, once for all the machines that will run it."""
    if not cart.startswith(b"\0asm"):
        raise FileError("not WebAssembly: a cart starts with the bytes \\0asm")
    try:
        wasmtime.Module.validate(ENGINE, cart)
        module = wasmtime.Module(ENGINE, expose_state(cart))
    except wasmtime.WasmtimeError as error:
        _check_address_space(error)
        raise FileError(f"not valid WebAssembly: {c_api.describe_error(error)}") from None
    _validate_interface(module)
    try:
        Sandbox(module, c_api.get_address(_PLACEHOLDER_CALLBACK), lambda call, count: 0)
    except (wasmtime.WasmtimeError, wasmtime.Trap) as error:
        _check_address_space(error)
        raise FileError(
            f"the cart does not fit in one page of memory and one table: {c_api.describe_error(error)}"
        ) from None
    calls = sorted({str(entry.name) for entry in module.imports} - {"memory"})
    details = {"size": f"{len(cart):,} bytes", "calls": ", ".join(calls) or "none"}
    return Sound("wasm4", bytes(module.serialize()), details=details)


def deserialize_module(compiled: bytes) -> wasmtime.Module:
    """Returns the module in `Sound.data`. The data is native code, so it must come only from `load_cart`."""
    return wasmtime.Module.deserialize(ENGINE, compiled)


class Sandbox:
    """An instance of a cartridge. Creating it executes none of the cartridge's code.

    Args:
        module: A module that `load_cart` has validated.
        callback_address: The C function that implements every imported function.
        bind_import: Called with each imported function's index in HOST_CALLS and its argument count. It returns the
            address that the callback receives as its first argument.
    """

    def __init__(self, module: wasmtime.Module, callback_address: int, bind_import: Callable[[int, int], int]) -> None:
        self._store = wasmtime.Store(ENGINE)
        self._store.set_limits(table_elements=MAX_TABLE_ELEMENTS, tables=1)
        self._store.set_fuel(10_000_000)  # Initialising the data segments consumes fuel.
        self._context = c_api.get_context(self._store)
        self.context_address = c_api.get_address(self._context)
        try:
            memory = wasmtime.Memory(self._store, wasmtime.MemoryType(wasmtime.Limits(1, 1)))
        except wasmtime.WasmtimeError as error:
            _check_address_space(error)
            raise
        self.memory_address = c_api.get_address(memory.data_ptr(self._store))
        memory.write(self._store, _INITIAL_MEMORY, 0)
        imports: list[wasmtime.Func | wasmtime.Memory] = []
        for entry in module.imports:
            if isinstance(function_type := entry.type, wasmtime.FuncType):
                environment_address = bind_import(HOST_CALLS.index(entry.name), len(function_type.params))
                imports.append(
                    c_api.create_host_function(self._store, function_type, callback_address, environment_address)
                )
            else:
                imports.append(memory)
        exports = wasmtime.Instance(self._store, module, imports).exports(self._store)
        self._functions = {name: item for name, item in exports.items() if isinstance(item, wasmtime.Func)}
        self._globals = [
            item
            for name, item in exports.items()
            if name.startswith(GLOBAL_PREFIX) and isinstance(item, wasmtime.Global) and item.type(self._store).mutable
        ]

    def function(self, name: str) -> int:
        """Returns the address of the handle of the exported function `name`, or 0 if there is none."""
        return c_api.get_handle_address(self._functions[name]) if name in self._functions else 0

    def read_globals(self) -> list[bytes]:
        """Returns the bits of each mutable global."""
        return [c_api.read_global(self._context, variable) for variable in self._globals]

    def write_globals(self, values: list[bytes]) -> None:
        """Restores a result of `read_globals`."""
        for variable, bits in zip(self._globals, values, strict=True):
            c_api.write_global(self._context, variable, bits)
