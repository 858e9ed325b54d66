"""Python entry points for the Linux system calls of base/linux.pxd."""

import os

import cython
from cython.cimports.chiplane.base.linux import memfd_create, pidfd_open, seal_size
from cython.cimports.chiplane.base.native import set_time_slice
from cython.cimports.libc.errno import errno


@cython.cfunc
def _check_result(result: cython.int) -> cython.int:
    if result < 0:
        error_number: cython.int = errno
        raise OSError(error_number, os.strerror(error_number))
    return result


def create_sealed_memory(size: int) -> int:
    """Returns the descriptor of `size` bytes of anonymous shared memory, which no process can resize."""
    descriptor: cython.int = _check_result(memfd_create(b"chiplane"))
    try:
        os.ftruncate(descriptor, size)
        _check_result(seal_size(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def request_time_slice(slice_ns: int) -> None:
    """Applies to this thread, and to the threads and processes that it starts. 0 is the default slice."""
    set_time_slice(slice_ns)


def open_process_descriptor(pid: int) -> int:
    """Returns a descriptor that becomes readable when process `pid` exits."""
    return _check_result(pidfd_open(pid))
