"""The numeric variables of NumPy, MATLAB and HDF5 files, with their sizes known before any is loaded."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats import mat, nested
from hushwave_common.errors import HushwaveError

MAX_BYTES = 2**28
"""Of one unpacked variable: an hour of 100 packets a second from an Intel 5300."""
MAX_VARIABLES = 1000


@dataclass(frozen=True)
class Variable:
    shape: tuple[int, ...]
    size: int
    """Bytes, once unpacked."""
    read: Callable[[], NDArray[Any]]
    stacked: bool = False
    """Its first axis runs along a cell array."""
    left_out: int = 0
    """Cells of another shape than the commonest."""

    def load(self) -> NDArray[Any]:
        if self.size > MAX_BYTES:
            raise HushwaveError(
                f"An array of shape {self.shape} takes more than {MAX_BYTES >> 20} MB. Split the recording."
            )
        with damage_explained():
            return self.read()


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except (HushwaveError, ModuleNotFoundError):
        raise
    except Exception as error:  # the zip and NumPy readers raise a dozen kinds between them
        raise HushwaveError(f"The array file is cut or damaged ({error}). Copy or save it again.") from error


def variables_in(file: BufferedReader, kind: str) -> dict[str, Variable]:
    with damage_explained():
        if kind == "npy":
            found: dict[str, Variable | None] = {"csi": npy_variable(file)}
        elif kind in ("mat", "hdf5"):
            plain = kind == "mat" and not file.peek().startswith(b"MATLAB 7.3")
            arrays = list(islice(mat.numeric_arrays(file), MAX_VARIABLES)) if plain else [None]
            found = {array[0]: Variable(*array[1:]) for array in arrays if array}
            if None in arrays and "csi" not in found:
                found = nested_variables(Path(file.name), "scipy" if plain else "h5py")
        else:
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if name.endswith(".npy")][:MAX_VARIABLES]
            if not names:
                raise HushwaveError("It is a zip archive or a workbook. Unpack it, or save the sheet as CSV.")
            found = {name.removesuffix(".npy"): npy_variable(archive.open(name)) for name in names}
    return {name: variable for name, variable in found.items() if variable}


def nested_variables(path: Path, library: str) -> dict[str, Variable | None]:
    source = nested.Source.of(path, library)
    return {
        name: Variable(tuple(shape), size, partial(nested.load, source, name), stacked, left_out)
        for name, (shape, size, stacked, left_out) in nested.listing(source).items()
    }


def npy_variable(stream: IO[bytes]) -> Variable | None:
    """None for anything but numbers and times, so nothing is ever unpickled."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.kind not in "iufcMm":
        return None
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0:
        raise ValueError("an axis has a negative length")
    stream.seek(0)
    return Variable(shape, size, lambda: as_numbers(npy.read_array(stream, allow_pickle=False)))


def as_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """NumPy's dates and durations become seconds."""
    if values.dtype.kind not in "Mm":
        return values
    return np.asarray((values - np.zeros((), values.dtype)) / np.timedelta64(1, "s"))


def as_parts(values: NDArray[Any]) -> NDArray[Any]:
    """Splits a last axis of one complex number into its real and imaginary part."""
    return np.concatenate([values.real, values.imag], axis=-1) if values.dtype.kind == "c" else values
