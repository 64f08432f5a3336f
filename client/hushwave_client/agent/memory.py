"""Giving memory back to the system. Without it, glibc keeps all day what one rebuilt gallery needed for a moment."""

import asyncio
import ctypes

TRIM_SECONDS = 5
M_ARENA_MAX = -8
"""From glibc's malloc.h."""


async def keep_memory_low() -> None:
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return
    libc.mallopt(M_ARENA_MAX, 1)  # one heap for all threads, since only the main one can be trimmed whole
    while True:
        await asyncio.sleep(TRIM_SECONDS)
        libc.malloc_trim(0)
