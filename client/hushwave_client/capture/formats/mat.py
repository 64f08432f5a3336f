"""The plain numeric arrays of MATLAB files of versions 5 to 7.

SciPy's reader trusts the sizes in a file, so damage can crash it or make it unpack gigabytes. It is kept for cells
and structs, in a process of its own, which costs more than reading these.
"""

import math
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import NDArray

NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
MATRIX, COMPRESSED = 14, 15
CONTAINER_CLASSES = (1, 2)
"""Cells and structs."""
NUMERIC_CLASSES = range(6, 16)
COMPLEX_FLAG = 0x800
DESCRIPTION_SIZE = 1024
"""Enough for an array's flags, dimensions and name."""

Found = tuple[str, tuple[int, ...], int, Callable[[], NDArray[Any]]]
"""An array's name, its shape, its bytes once unpacked, and how to read it."""


def numeric_arrays(file: BufferedReader) -> Iterator[Found | None]:
    """None for each cell array or struct."""
    header = file.read(128)
    order = {b"IM": "<", b"MI": ">"}.get(header[126:])
    if not order:
        raise ValueError("its header is not whole")
    place, length = 128, file.seek(0, os.SEEK_END)
    while place < length:
        file.seek(place)
        kind, size = struct.unpack(f"{order}II", file.read(8))
        if kind not in (MATRIX, COMPRESSED) or place + 8 + size > length:
            raise ValueError("a variable is not whole")
        fetch = partial(unpacked, file, place, size + 8, kind == COMPRESSED)
        place += 8 + size
        start = fetch(DESCRIPTION_SIZE)
        fields = elements(start, order)
        flags = int(next(fields)[0])
        if flags & 0xFF in CONTAINER_CLASSES:
            yield None
        elif flags & 0xFF in NUMERIC_CLASSES:
            shape, name = tuple(next(fields).tolist()), next(fields).tobytes().decode("ascii", "replace")
            stored = struct.unpack_from(f"{order}I", start, 4)[0] + 8
            parts = 2 if flags & COMPLEX_FLAG else 1
            yield name, shape, max(stored, 4 * parts * math.prod(shape)), partial(values, fetch, stored, order)


def unpacked(file: BufferedReader, place: int, size: int, compressed: bool, most: int) -> bytes:
    """No more than the first `most` bytes of a variable."""
    file.seek(place + 8 * compressed)
    stored = file.read(min(size - 8 * compressed, most + most // 8 + DESCRIPTION_SIZE))
    return zlib.decompressobj().decompress(stored, most) if compressed else stored[:most]


def elements(variable: bytes, order: str) -> Iterator[NDArray[Any]]:
    """Flags, dimensions, name, real parts and imaginary parts. Asking for one too many is an error."""
    place = 8
    while True:
        kind, size = struct.unpack_from(f"{order}II", variable, place)
        start, step = place + 8, 8 + -(-size // 8) * 8
        if kind >> 16:  # up to four bytes share their tag's place
            kind, size, start, step = kind & 0xFFFF, kind >> 16, place + 4, 8
        dtype = np.dtype(order + NUMBER_TYPES[kind])
        yield np.frombuffer(variable, dtype, size // dtype.itemsize, start)
        place += step


def values(fetch: Callable[[int], bytes], size: int, order: str) -> NDArray[Any]:
    fields = elements(fetch(size), order)
    flags, shape, _, real = (next(fields) for _ in range(4))
    if not int(flags[0]) & COMPLEX_FLAG:
        return real.reshape(shape, order="F")
    both = np.empty(len(real), np.complex64)
    with np.errstate(over="ignore", invalid="ignore"):
        both.real, both.imag = real, next(fields)
    return both.reshape(shape, order="F")
