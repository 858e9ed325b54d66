from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t

from chiplane.drivers.machine cimport view_bytes
from chiplane.drivers.wasm4 cimport screen
from chiplane.drivers.wasm4.console cimport Console

cdef enum Call:  # In the order of sandbox.HOST_CALLS.
    TONE, DISKR, DISKW, BLIT, BLIT_SUB, LINE, HLINE, VLINE, OVAL, RECT, TEXT

cdef enum:
    GAMEPADS = 0x16
    MOUSE_POSITION = 0x1A
    MOUSE_BUTTONS = 0x1E
    SYSTEM_FLAGS = 0x1F
    PRESERVE_FRAMEBUFFER = 1
    DISK_BYTES = 1024
    RAW_VALUE_COUNT = 16  # Equal to sandbox.MAX_ARGUMENTS.

# Declarations from wasmtime's C API, which tests/drivers/wasm4/test_c_api.py checks.
cdef struct RawValue:  # wasmtime_val_raw_t
    int32_t i32
    int32_t padding[3]

ctypedef void* (*CallUnchecked)(void* context, void* function, RawValue* values, size_t count, void** trap) noexcept nogil
ctypedef void* (*SetFuel)(void* context, uint64_t fuel) noexcept nogil
ctypedef void* (*NewTrap)(const char* message, size_t length) noexcept nogil

cdef class Binding:
    cdef void* cart  # A borrowed reference, because the cartridge owns the binding.
    cdef int call  # A member of `Call`.
    cdef int argument_count

cdef class Cart(Console):
    cdef object sandbox
    cdef list bindings
    cdef list global_values
    cdef bint is_drawing_enabled
    cdef void* context  # The wasmtime_context_t of the sandbox's store.
    cdef uint8_t* memory
    cdef void* update_export  # NULL if the cartridge does not export `update`.
    cdef int64_t remaining_cost  # The host-call budget that the running export has left.
    cdef uint8_t disk[DISK_BYTES]
    cdef int disk_size  # In bytes.

    cdef void run_update(self) noexcept nogil
    cdef void call_export(self, void* export) noexcept nogil
    cdef const char* execute_call(self, int call, int32_t* args) noexcept nogil

# Module-private functions.
cdef void* _cast_to_pointer(uintptr_t address) noexcept
cdef void* _handle_host_call(void* binding, void* caller, RawValue* values, size_t count) noexcept nogil
