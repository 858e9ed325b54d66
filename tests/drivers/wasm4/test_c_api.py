"""The assumptions that c_api.py and cart.pxd make about the private bindings of the installed wasmtime."""

import ctypes
import struct

import pytest
import wasmtime

from chiplane.drivers.wasm4 import c_api
from chiplane.drivers.wasm4.c_api import ffi

CONTEXT = ctypes.POINTER(ffi.wasmtime_context_t)
FUNCTION = ctypes.POINTER(ffi.wasmtime_func_t)
RAW_VALUES = ctypes.POINTER(ffi.wasmtime_val_raw_t)
TRAP = ctypes.POINTER(ffi.wasm_trap_t)
ERROR = ctypes.POINTER(ffi.wasmtime_error_t)


@pytest.mark.parametrize(
    ("name", "result_type", "argument_types"),
    [
        ("wasmtime_func_call_unchecked", ERROR, [CONTEXT, FUNCTION, RAW_VALUES, ctypes.c_size_t, ctypes.POINTER(TRAP)]),
        ("wasmtime_context_set_fuel", ERROR, [CONTEXT, ctypes.c_uint64]),
        ("wasmtime_trap_new", TRAP, [ctypes.POINTER(ctypes.c_char), ctypes.c_size_t]),
    ],
)
def test_the_functions_that_compiled_code_calls_have_the_declared_signatures(name, result_type, argument_types):
    function = getattr(ffi.dll, name)
    assert (function.restype, list(function.argtypes)) == (result_type, argument_types)


def test_a_host_callback_receives_raw_values_of_16_bytes():
    assert (ctypes.sizeof(ffi.wasmtime_val_raw_t), ffi.wasmtime_val_raw_t.i32.offset) == (16, 0)
    caller = ctypes.POINTER(ffi.wasmtime_caller_t)
    assert ffi.wasmtime_func_unchecked_callback_t._argtypes_ == (ctypes.c_void_p, caller, RAW_VALUES, ctypes.c_size_t)


@pytest.mark.parametrize(
    ("value_type", "literal", "expected"),
    [
        ("i32", "-2", struct.pack("<i", -2)),
        ("i64", "-2", struct.pack("<q", -2)),
        ("f32", "nan:0x1", struct.pack("<I", 0x7F800001)),
        ("f64", "1.5", struct.pack("<d", 1.5)),
        ("v128", "i32x4 1 2 3 4", struct.pack("<4i", 1, 2, 3, 4)),
    ],
)
def test_globals_are_read_and_written_bit_for_bit(value_type, literal, expected):
    store = wasmtime.Store()
    source = f'(module (global (export "value") (mut {value_type}) ({value_type}.const {literal})))'
    variable = wasmtime.Instance(store, wasmtime.Module(store.engine, source), []).exports(store)["value"]
    context = c_api.get_context(store)
    assert c_api.read_global(context, variable) == expected
    c_api.write_global(context, variable, expected[::-1])
    assert c_api.read_global(context, variable) == expected[::-1]


def test_a_host_function_is_callable_through_its_handle_and_receives_its_environment():
    @ffi.wasmtime_func_unchecked_callback_t
    def add_environment(environment, caller, values, count):
        values[0].i32 += environment
        return 0

    store, i32 = wasmtime.Store(), wasmtime.ValType.i32()
    function_type = wasmtime.FuncType([i32], [i32])
    function = c_api.create_host_function(store, function_type, c_api.get_address(add_environment), 40)
    handle = ctypes.cast(c_api.get_handle_address(function), FUNCTION)
    value, trap = ffi.wasmtime_val_raw_t(i32=2), TRAP()
    error = ffi.wasmtime_func_call_unchecked(c_api.get_context(store), handle, value, 1, ctypes.byref(trap))
    assert (bool(error), bool(trap), value.i32) == (False, False, 42)


def test_a_failure_is_described_from_a_trap_or_an_error():
    assert c_api.describe_failure(c_api.get_address(ffi.wasmtime_trap_new(b"trap text", 9)), 0) == "trap text"
    assert c_api.describe_failure(0, c_api.get_address(ffi.wasmtime_error_new(b"error text"))) == "error text"
