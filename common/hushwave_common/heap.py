"""Telling glibc's allocator when to give memory back. Other C libraries are left as they are."""

import asyncio
import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
"""From glibc's malloc.h."""
TRIM_SECONDS = 5
GLIBC = platform.libc_ver()[0] == "glibc"


def reuse_freed_memory() -> None:
    """Or each model-sized buffer goes back to the kernel at once, and the next one pays for its pages again."""
    if GLIBC:
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**23)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**25)


async def keep_memory_low() -> None:
    """Or an agent keeps all day what one rebuilt gallery needed for a moment."""
    if GLIBC:
        reuse_freed_memory()
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # one heap for all threads, as only the main one is trimmed whole
        while True:
            await asyncio.sleep(TRIM_SECONDS)
            ctypes.CDLL(None).malloc_trim(0)
