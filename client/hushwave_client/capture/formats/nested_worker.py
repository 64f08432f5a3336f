"""The process behind `nested`: flattens a file's groups, structs and cells into named arrays, within limits."""

import io
import json
import math
import resource
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats.array_files import MAX_BYTES, MAX_VARIABLES
from hushwave_client.capture.formats.nested import MAX_MEMORY, Source

MAX_DEPTH = 8
SECONDS, SECONDS_A_MEGABYTE = 5, 5
"""Of processor time for one request."""


class Stack(NamedTuple):
    """The same field of many cells."""

    cells: list[Any]
    left_out: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.cells), *self.cells[0].shape)


class Stored(NamedTuple):
    """An HDF5 dataset. MATLAB writes its axes in reverse."""

    dataset: Any
    reverse: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dataset.shape[:: -1 if self.reverse else 1])


def from_hdf5(node: Any, reverse: bool, depth: int = 0) -> Any:
    """As dicts, lists and arrays. Nothing that points into another file is followed."""
    import h5py

    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(node, h5py.Group):
        names = [name for name in islice(node, MAX_VARIABLES) if not name.startswith("#")]
        inside = [name for name in names if isinstance(node.get(name, getlink=True), h5py.HardLink)]
        return {name: from_hdf5(node[name], reverse, depth + 1) for name in inside}
    if not isinstance(node, h5py.Dataset) or node.shape is None or node.external or node.is_virtual:
        return None
    if reverse and (node.attrs.get("MATLAB_empty") or node.attrs.get("MATLAB_class") == b"char"):
        return None
    if h5py.check_dtype(ref=node.dtype):
        return [from_hdf5(node.file[cell], reverse, depth + 1) for cell in node[()].ravel()]
    parts = list(node.dtype.names or ())
    numeric = node.dtype.kind in "iufc" or (len(parts) == 2 and parts[0].lower() in ("real", "re", "r"))
    return Stored(node, reverse) if numeric else None


def from_matlab(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if not isinstance(value, np.ndarray) or not value.size:
        return None
    if fields := value.dtype.names:
        return [{name: from_matlab(cell[name], depth + 1) for name in fields} for cell in value.ravel()]
    if value.dtype.kind == "O":
        return [from_matlab(cell, depth + 1) for cell in value.ravel()]
    return value if value.dtype.kind in "iufc" else None


def flattened(node: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(node, Mapping):
        for key, child in node.items():
            yield from flattened(child, f"{name}/{key}".removeprefix("/"))
    elif isinstance(node, list):
        cells = [fields for cell in node if (fields := dict(flattened(cell, name)))]
        yield from cells[0].items() if len(cells) == 1 else stacked(cells)
    elif node is not None:
        yield name, node


def stacked(cells: list[dict[str, Any]]) -> Iterator[tuple[str, Stack]]:
    """The cells in which the largest field has its commonest shape. A link's number of streams changes, for one."""
    if not cells:
        return
    largest = max(cells[0], key=lambda name: math.prod(cells[0][name].shape))
    shapes = [cell[largest].shape if largest in cell else None for cell in cells]
    [(usual, _)] = Counter(filter(None, shapes)).most_common(1) or [((), 0)]
    kept = [cell for cell, shape in zip(cells, shapes, strict=True) if shape == usual]
    for name, first in kept[0].items():
        if all(name in cell and cell[name].shape == first.shape for cell in kept):
            yield name, Stack([cell[name] for cell in kept], len(cells) - len(kept))


@lru_cache(1)
def variables(source: Source) -> dict[str, Any]:
    if source.library == "h5py":
        import h5py

        # Given a path, HDF5 would share a handle that is still open, and answer from what the file held before.
        file = Path(source.path).open("rb")  # noqa: SIM115
        matlab = file.read(6) == b"MATLAB"
        tree = from_hdf5(h5py.File(file), reverse=matlab)
    else:
        from scipy.io import loadmat

        tree = {name: from_matlab(value) for name, value in loadmat(source.path, appendmat=False).items()}
    return dict(islice(flattened(tree), MAX_VARIABLES))


def size_of(variable: Any) -> int:
    if isinstance(variable, Stack):
        return sum(map(size_of, variable.cells))
    return int((variable.dataset if isinstance(variable, Stored) else variable).nbytes)


def values_of(variable: Any) -> NDArray[Any]:
    if isinstance(variable, Stack):
        return np.stack([values_of(cell) for cell in variable.cells])
    if not isinstance(variable, Stored):
        return np.asarray(variable)
    values = np.asarray(variable.dataset[()])
    if parts := values.dtype.names:
        values = values[parts[0]] + 1j * values[parts[1]]
    return values.T if variable.reverse else values


def answer(source: Source, name: str | None) -> bytes:
    found = variables(source)
    if name is None:
        facts = {
            name: (one.shape, size_of(one), isinstance(one, Stack), getattr(one, "left_out", 0))
            for name, one in found.items()
        }
        return json.dumps(facts).encode()
    assert size_of(found[name]) <= MAX_BYTES
    np.save(file := io.BytesIO(), values_of(found[name]), allow_pickle=False)
    return file.getvalue()


def serve() -> None:
    with suppress(ValueError):  # the limit is already lower
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for line in sys.stdin:
        fields, name = json.loads(line)
        source, trouble, content = Source(*fields), "", b""
        try:
            megabytes = Path(source.path).stat().st_size / 2**20
            signal.setitimer(signal.ITIMER_PROF, SECONDS + SECONDS_A_MEGABYTE * megabytes)  # which ends the process
            content = answer(source, name)
        except Exception as error:  # the libraries raise a dozen kinds between them
            trouble = str(error)[:200] or type(error).__name__
        sys.stdout.buffer.writelines([json.dumps([trouble, len(content)]).encode(), b"\n", content])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
