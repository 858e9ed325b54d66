# Linux system calls that portable CPython builds omit from `os` and `fcntl`. They are made by number, so they depend on
# neither the interpreter's build nor the C library's version. Each returns -1 and sets errno on failure.

cdef extern from *:
    """
    #include <errno.h>
    #ifdef __linux__
    #include <fcntl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    #ifndef SYS_pidfd_open
    #define SYS_pidfd_open 434
    #endif
    /* MFD_CLOEXEC | MFD_ALLOW_SEALING */
    #define chiplane_memfd_create(name) ((int)syscall(SYS_memfd_create, name, 1u | 2u))
    /* F_ADD_SEALS with F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW */
    #define chiplane_seal_size(fd) fcntl(fd, 1033, 1 | 2 | 4)
    #define chiplane_pidfd_open(pid) ((int)syscall(SYS_pidfd_open, pid, 0u))
    #else
    #define chiplane_memfd_create(name) (errno = ENOSYS, -1)
    #define chiplane_seal_size(fd) (errno = ENOSYS, -1)
    #define chiplane_pidfd_open(pid) (errno = ENOSYS, -1)
    #endif
    """
    int memfd_create "chiplane_memfd_create"(const char* name) noexcept nogil
    int seal_size "chiplane_seal_size"(int descriptor) noexcept nogil
    int pidfd_open "chiplane_pidfd_open"(int pid) noexcept nogil
