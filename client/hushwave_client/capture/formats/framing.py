"""Finding and slicing the records of a binary log.

A record is found by its header's fields agreeing with each other, not by trusting the size of the one before it.
So damage costs only the records that it touches, and a stream can be joined anywhere.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.raw import Indices

Bytes = NDArray[np.uint8]
Table = NDArray[Any]
"""A structured array with a row for each header."""


def header_type(size: int, /, **fields: tuple[int, str]) -> np.dtype[np.void]:
    """Each field is an offset and a NumPy type."""
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "offsets": offsets, "formats": formats, "itemsize": size})


def slices(data: bytes, starts: Indices, size: int) -> Bytes:
    """A row of `size` bytes from each start."""
    if not len(starts):
        return np.empty((0, size), np.uint8)
    rows = np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))[starts]
    return rows.view(np.uint8).reshape(len(starts), size)


def headers(data: bytes, starts: Indices, header: np.dtype[np.void]) -> Table:
    return slices(data, starts, header.itemsize).view(header)[:, 0]


def column(data: bytes, offset: int, header: np.dtype[np.void]) -> Bytes:
    """The byte at this offset, for every place at which a header would fit."""
    return np.frombuffer(data, np.uint8)[offset:][: max(0, len(data) - header.itemsize + 1)]


def whole_records(
    length: int, starts: Indices, sizes: Indices, filler: Callable[[int, int], int] = lambda start, _: start
) -> tuple[Indices, int, int]:
    """The starts of the whole records, the bytes used, and how many records were damaged.

    `filler(start, stop)` tells how far the bytes between two records are in order although they hold no CSI.
    """
    ends = starts + sizes
    if len(starts) and not starts[0] and ends[-1] <= length and not np.count_nonzero(starts[1:] != ends[:-1]):
        return starts, filler(int(ends[-1]), length), 0  # the usual case: end to end
    cut = ends > np.append(starts[1:], length)
    whole = starts[~cut]
    used = int(ends[~cut][-1]) if len(whole) else 0
    before = np.append(0, ends[~cut])[:-1]
    skipped = 0
    for start, stop in zip(before[before < whole].tolist(), whole[before < whole].tolist(), strict=True):
        if filler(start, stop) != stop:
            skipped += max(1, int(np.searchsorted(starts, stop) - np.searchsorted(starts, start)))
    return whole, filler(used, length), skipped


def alike(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """For each combination of values that occurs: the places where it does, then the values."""
    if not len(columns[0]):
        return
    groups = [np.arange(len(columns[0]))]
    if varied := [values for values in columns if np.count_nonzero(values != values[0])]:
        order = np.lexsort(varied)
        changes = np.any([np.diff(values[order]) != 0 for values in varied], axis=0)
        groups = np.split(order, np.flatnonzero(changes) + 1)
    for places in groups:
        yield places, *(values[places[0]].item() for values in columns)


def addresses(octets: Bytes) -> NDArray[np.int64]:
    """Rows of six bytes as one number each, which `alike` can group by."""
    return np.asarray(octets.astype(np.int64) @ 256 ** np.arange(5, -1, -1))


def address_text(address: int) -> str:
    return address.to_bytes(6).hex(":") if address else ""
