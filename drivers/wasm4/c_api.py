"""The only module that uses private names of the wasmtime package, to reach wasmtime's C API.

The public classes have no equivalent for these functions. A call through `Func` costs microseconds and needs the GIL,
and `Global.value` supports neither v128 nor the exact bits of a NaN. tests/drivers/wasm4/test_c_api.py fails if a
release of wasmtime changes a name, signature or layout that this module or cart.pxd relies on.
"""

import ctypes
from typing import Any

import wasmtime
from wasmtime import _ffi

_VALUE_BYTES = (4, 8, 4, 8, 16)  # Indexed by wasmtime_valkind_t: i32, i64, f32, f64, v128.
_NO_FINALIZER = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(0)
_MAX_CAUSE_LENGTH = 200

ffi: Any = _ffi  # The bindings are generated, and type checkers do not see most of them.


def get_address(pointer: Any) -> int:
    """Returns the address in a ctypes pointer or function."""
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def get_function_address(name: str) -> int:
    """Returns the address of the C API function `name`."""
    return get_address(getattr(ffi.dll, name))


def get_context(store: wasmtime.Store) -> Any:
    """Returns a ctypes pointer to the wasmtime_context_t of `store`."""
    return ffi.wasmtime_store_context(store.ptr())


def get_handle_address(function: wasmtime.Func) -> int:
    """Returns the address of the wasmtime_func_t of `function`. It is valid while `function` exists."""
    return ctypes.addressof(function._func)  # noqa: SLF001 - Func has no public accessor.


def is_i32(value_type: wasmtime.ValType) -> bool:
    """Returns whether the type is i32. `ValType.__eq__` aborts the process if the type is v128."""
    i32 = wasmtime.ValType.i32()
    return ffi.wasmtime_wasm_valtype_equal(value_type.ptr(), i32.ptr())


def create_host_function(
    store: wasmtime.Store, function_type: wasmtime.FuncType, callback_address: int, environment_address: int
) -> wasmtime.Func:
    """Wraps a C function, which receives `environment_address` as its first argument, for use as an import."""
    handle = ffi.wasmtime_func_t()
    callback = ffi.wasmtime_func_unchecked_callback_t(callback_address)
    ffi.wasmtime_func_new_unchecked(
        get_context(store), function_type.ptr(), callback, environment_address, _NO_FINALIZER, ctypes.byref(handle)
    )
    return wasmtime.Func._from_raw(handle)  # noqa: SLF001 - The public constructor takes only Python callables.


def _access_global(accessor: Any, context: Any, variable: wasmtime.Global, value: Any) -> Any:
    accessor(context, ctypes.byref(variable._global), ctypes.byref(value))  # noqa: SLF001 - No public accessor.
    return value


def read_global(context: Any, variable: wasmtime.Global) -> bytes:
    """Returns the exact bits of a numeric or vector global."""
    value = _access_global(ffi.wasmtime_global_get, context, variable, ffi.wasmtime_val_t())
    return bytes(value.of)[: _VALUE_BYTES[value.kind]]


def write_global(context: Any, variable: wasmtime.Global, bits: bytes) -> None:
    """Sets a mutable global to a result of `read_global`."""
    value = _access_global(ffi.wasmtime_global_get, context, variable, ffi.wasmtime_val_t())
    ctypes.memmove(ctypes.byref(value.of), bits, min(len(bits), _VALUE_BYTES[value.kind]))
    _access_global(ffi.wasmtime_global_set, context, variable, value)


def describe_error(error: Exception) -> str:
    """Returns the last line of a wasmtime error, escaped and truncated because it may quote the cartridge."""
    return ascii(str(error).strip().splitlines()[-1].strip())[1:-1][:_MAX_CAUSE_LENGTH]


def describe_failure(trap_address: int, error_address: int) -> str:
    """Returns the reason for a failed call from its trap or, if that is NULL, its error. Frees that object."""
    if not trap_address:
        pointer = ctypes.cast(error_address, ctypes.POINTER(ffi.wasmtime_error_t))
        return describe_error(wasmtime.WasmtimeError._from_ptr(pointer))  # noqa: SLF001 - No public constructor.
    pointer = ctypes.cast(trap_address, ctypes.POINTER(ffi.wasm_trap_t))
    trap = wasmtime.Trap._from_ptr(pointer)  # noqa: SLF001 - No public constructor.
    if trap.trap_code == wasmtime.TrapCode.OUT_OF_FUEL:
        return "it did not return in time (out of fuel)"
    return describe_error(trap).rpartition("wasm trap: ")[2]
