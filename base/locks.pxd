# A lock for real-time threads. It is one integer, which is 0 while the lock is free, and it never blocks.

cdef extern from *:
    """
    #define chiplane_try_lock(lock) (!__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
    #define chiplane_unlock(lock) __atomic_store_n(lock, 0, __ATOMIC_RELEASE)
    """
    bint try_lock "chiplane_try_lock"(int* lock) noexcept nogil
    void unlock "chiplane_unlock"(int* lock) noexcept nogil
