"""Which install brings a library that is missing. docs/install.md lists them."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from hushwave_common.errors import HushwaveError

EXTRAS = {
    "h5py": "arrays",
    "llrpkit": "rfid",
    "matplotlib": "plots",
    "opacus": "research",
    "psutil": "bench",
    "scipy": "research",
    "sklearn": "research",
    "threadpoolctl": "bench",
}
"""By the name that is imported."""


def remedy(module: str) -> str:
    """The commands name a folder, so that pip never looks for Hushwave on a public index."""
    library, role = module.partition(".")[0], version("hushwave").partition("+")[2]
    if extra := EXTRAS.get(library):
        folder = f"./installs/{role}" if role else "."
        cause = f"This needs {library}, which comes with the extra `{extra}`."
        return f"{cause} In Hushwave's checkout, run: pip install '{folder}[{extra}]'"
    if role:
        return f"This needs {library}, which the {role} install leaves out. In Hushwave's checkout, run: pip install ."
    return f"This needs {library}, which is not installed. Install it, or in Hushwave's checkout run: pip install ."


@contextmanager
def named() -> Iterator[None]:
    """Turns a missing library into an error that says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HushwaveError(remedy(error.name or str(error))) from error
