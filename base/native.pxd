# C shims for atomics, clocks, sleeping, scheduler time slices, prctl, prefetching, CPU dispatch and a vector type.

from libc.stdint cimport int64_t

cdef extern from *:
    """
    #include <stdint.h>
    #include <time.h>
    #include <poll.h>

    #define chiplane_load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
    #define chiplane_store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)

    static inline int64_t chiplane_read_clock_ns(clockid_t clock) {
        struct timespec now;
        clock_gettime(clock, &now);
        return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    }

    static inline int chiplane_wait_readable(int descriptor, int64_t timeout_ns) {
        struct pollfd request = {descriptor, POLLIN, 0};
    #ifdef __linux__
        struct timespec timeout = {timeout_ns / 1000000000, timeout_ns % 1000000000};
        return ppoll(&request, 1, &timeout, NULL);
    #else
        return poll(&request, 1, (int)((timeout_ns + 999999) / 1000000));
    #endif
    }

    static inline void chiplane_sleep_until(int64_t deadline_ns) {
    #if defined(__linux__) && defined(__x86_64__)
        /* clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME) as a direct system call. The C library's wrapper touches
           three more pages, which are all evicted from the caches after a sleep. */
        struct timespec deadline = {deadline_ns / 1000000000, deadline_ns % 1000000000};
        register long remainder __asm__("r10") = 0;
        long call_number = 230;
        __asm__ volatile("syscall" : "+a"(call_number) : "D"(1L), "S"(1L), "d"(&deadline), "r"(remainder)
                         : "rcx", "r11", "memory");
    #else
        int64_t timeout_ns = deadline_ns - chiplane_read_clock_ns(CLOCK_MONOTONIC);
        if (timeout_ns > 0) chiplane_wait_readable(-1, timeout_ns);
    #endif
    }

    #ifdef __linux__
    #include <sys/prctl.h>
    #include <sys/resource.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    static inline void chiplane_set_time_slice(int64_t slice_ns) {
        /* struct sched_attr, which older C libraries lack */
        struct { uint32_t size, policy; uint64_t flags; int32_t nice; uint32_t priority; uint64_t runtime, unused[2]; }
            attributes = {sizeof attributes, 0, 0, getpriority(PRIO_PROCESS, 0), 0, slice_ns, {0, 0}};
        if (syscall(SYS_sched_getscheduler, 0) == 0) syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
    #define chiplane_set_thread_name(name) prctl(PR_SET_NAME, name)
    #define chiplane_set_parent_death_signal() prctl(PR_SET_PDEATHSIG, 9)
    #else
    #define chiplane_set_time_slice(slice_ns) ((void)0)
    #define chiplane_set_thread_name(name) ((void)0)
    #define chiplane_set_parent_death_signal() ((void)0)
    #endif

    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(CHIPLANE_BASELINE)
    #define chiplane_simd_void __attribute__((target_clones("avx2", "default"))) void
    #else
    #define chiplane_simd_void void
    #endif
    """
    int64_t load_acquire "chiplane_load_acquire"(const int64_t* address) noexcept nogil
    void store_release "chiplane_store_release"(int64_t* address, int64_t value) noexcept nogil

    int MONOTONIC "CLOCK_MONOTONIC"
    int PROCESS_CPU "CLOCK_PROCESS_CPUTIME_ID"
    int64_t read_clock_ns "chiplane_read_clock_ns"(int clock) noexcept nogil

    # Waits up to `timeout_ns` for `descriptor` to be readable. Returns 0 on a timeout. A negative one is ignored.
    int wait_readable "chiplane_wait_readable"(int descriptor, int64_t timeout_ns) noexcept nogil

    # Sleeps until the monotonic clock reads `deadline_ns`.
    void sleep_until "chiplane_sleep_until"(int64_t deadline_ns) noexcept nogil

    # Starts loading the cache line at `address`, which need not be valid.
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil

    # Requests a scheduler time slice of `slice_ns` (0 is the default) for this thread. From Linux 6.12, a thread with
    # a shorter slice preempts others when it wakes. This needs no privilege and does not raise its share of the CPU.
    void set_time_slice "chiplane_set_time_slice"(int64_t slice_ns) noexcept nogil

    # Sets the name that `ps` shows.
    void set_thread_name "chiplane_set_thread_name"(const char* name) noexcept nogil

    # Requests SIGKILL for this process when the thread that started it exits.
    void set_parent_death_signal "chiplane_set_parent_death_signal"() noexcept nogil

    # A void return type. The function is compiled for AVX2 and for the baseline CPU; the loader selects the version.
    ctypedef void simd_void "chiplane_simd_void"

cdef extern from *:
    """
    typedef float chiplane_float_vector __attribute__((vector_size(32), aligned(4), may_alias));
    #define chiplane_inline_void __attribute__((always_inline)) void
    #ifdef __clang__
    #define chiplane_shuffle __builtin_shufflevector
    #else
    #define chiplane_shuffle(a, b, ...) __builtin_shuffle(a, b, (int __attribute__((vector_size(32)))){__VA_ARGS__})
    #endif
    """
    # A vector of eight floats, which may be unaligned. Cython treats it as one float; C applies + - * to each element.
    ctypedef float float_vector "chiplane_float_vector"

    # Selects eight elements by constant indexes: 0 to 7 are those of `a`, and 8 to 15 are those of `b`.
    float_vector shuffle_floats "chiplane_shuffle"(
        float_vector a, float_vector b, int, int, int, int, int, int, int, int
    ) noexcept nogil

    # A void return type that forces inlining, so that the function uses AVX2 inside a `simd_void` caller.
    ctypedef void inline_void "chiplane_inline_void"
