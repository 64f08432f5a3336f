"""When a file came into being. Linux lets no program set that time, and Python's `os.stat` does not give it there."""

import ctypes
import os
import struct
from pathlib import Path

AT_FDCWD, STATX_BTIME = -100, 0x800
STATX = struct.Struct("=I76xqI164x")
"""Of `struct statx`: the mask of what was filled in, and the birth time's seconds and nanoseconds."""

_statx = getattr(ctypes.CDLL(None), "statx", None)


def birth_ns(path: Path) -> int | None:
    """None if the file is missing, or the system or file system does not tell."""
    found = ctypes.create_string_buffer(STATX.size)
    if _statx is None or _statx(AT_FDCWD, os.fsencode(path), 0, STATX_BTIME, found) != 0:
        return None
    mask, seconds, nanoseconds = STATX.unpack(found.raw)
    return int(seconds * 10**9 + nanoseconds) if mask & STATX_BTIME else None
