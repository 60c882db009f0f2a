"""Having the C library reuse the memory of large arrays."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def share_one_heap() -> None:
    """Call before any thread starts.

    By default glibc gives each thread a heap, in each of which the dashboards' arrays leave holes:
    with two million payments, a server took over twice the memory, and answered more slowly.
    """
    # Arrow's own allocator would keep a heap for each thread too.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 512 * 2**20)
