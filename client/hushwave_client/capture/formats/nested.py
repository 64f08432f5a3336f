"""HDF5 files and MATLAB's cells and structs, read by h5py and SciPy in another process.

Both trust the sizes in a file, so one damaged byte can crash them, hang them or make them take all memory.
"""

import atexit
import io
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hushwave_common.errors import HushwaveError

MAX_MEMORY = 2**31
WORKER = f"{__name__}_worker"
_turn = threading.Lock()


class Source(NamedTuple):
    path: str
    library: str
    opening: str
    """Differs each time, so that the worker never answers from what the file held before."""

    @classmethod
    def of(cls, path: Path, library: str) -> Self:
        if not find_spec(library):
            raise ModuleNotFoundError(f"No module named {library!r}", name=library)
        return cls(str(path.resolve()), library, os.urandom(8).hex())


def listing(source: Source) -> dict[str, Any]:
    """Each variable's shape, its bytes, whether it was stacked from cells, and how many cells were left out."""
    return dict(json.loads(_ask(source, None)))


def load(source: Source, name: str) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(_ask(source, name)), allow_pickle=False)


@cache
def _worker(owner: int) -> subprocess.Popen[bytes]:
    """One for each process, kept for the next file since starting takes longer than reading."""
    quiet = {"OPENBLAS_NUM_THREADS": "1", "HDF5_PLUGIN_PRELOAD": "::", "HDF5_USE_FILE_LOCKING": "FALSE"}
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", WORKER]
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | quiet)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


def _ask(source: Source, name: str | None) -> bytes:
    with _turn:
        worker, whole = _worker(os.getpid()), False
        assert worker.stdin
        assert worker.stdout
        try:
            with suppress(BrokenPipeError, ValueError):
                worker.stdin.write(json.dumps([source, name]).encode() + b"\n")
                worker.stdin.flush()
                trouble, size = json.loads(worker.stdout.readline())
                whole = len(answer := worker.stdout.read(size)) == size
        finally:
            if not whole:
                _worker.cache_clear()
                _stop(worker)
    if not whole or trouble:
        cause = trouble if whole else "its reader crashed or took too long"
        raise HushwaveError(
            f"The array file is cut, damaged or too large ({cause}). Copy or save it again, or split it."
        )
    return answer
