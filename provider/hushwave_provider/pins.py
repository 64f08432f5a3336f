"""Which key answers for each home, and which home took each code.

The operator can certify any key under a home's name, so a certificate alone does not tell whose answer it is.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from hushwave_common.errors import HushwaveError
from hushwave_common.files import sync, write_atomically

FORMAT = "2"
PINS = "pins"


class Pins(Protocol):
    def key_of(self, home: str) -> str | None:
        """In hexadecimal. Empty if the home's first key is to be trusted, and None if it must prove a code."""

    def pin(self, home: str, key: str) -> str:
        """Unless it has one. Returns the key that is pinned."""

    def replace(self, home: str, key: str) -> None: ...

    def claim(self, code: str, holder: str) -> bool:
        """Whether this holder is the first to prove the code."""

    def taker(self, code: str) -> str | None:
        """The home that first proved the code."""


class PinsInMemory:
    """For keys that are in no folder. It knows of no earlier pairing, so it trusts the first key that it sees."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}
        self._holders: dict[str, str] = {}

    def key_of(self, home: str) -> str | None:
        return self._keys.get(home, "")

    def pin(self, home: str, key: str) -> str:
        return self._keys.setdefault(home, key)

    def replace(self, home: str, key: str) -> None:
        self._keys[home] = key

    def claim(self, code: str, holder: str) -> bool:
        return self._holders.setdefault(code, holder) == holder

    def taker(self, code: str) -> str | None:
        return _home_in(self._holders.get(code))


class PinsOnDisk:
    """A small file for each fact, of which the first to be written stands, so that programs can share the folder."""

    def __init__(self, folder: Path) -> None:
        self._root = folder / PINS
        if self._read("format") != FORMAT:
            raise HushwaveError(f"{self._root} is damaged, or from a newer Hushwave. Put your copy back, or upgrade.")

    def key_of(self, home: str) -> str | None:
        return self._read("homes", home) or self._read("earlier", home)

    def pin(self, home: str, key: str) -> str:
        return self._settle("homes", home, key)

    def replace(self, home: str, key: str) -> None:
        with writing(self._root):
            write_atomically(self._root / "homes" / home, key.encode())

    def claim(self, code: str, holder: str) -> bool:
        return self._settle("codes", code, holder) == holder

    def taker(self, code: str) -> str | None:
        return _home_in(self._read("codes", code))

    def _read(self, *parts: str) -> str | None:
        try:
            return self._root.joinpath(*parts).read_text(errors="replace").strip()
        except FileNotFoundError:
            return None

    def _settle(self, kind: str, name: str, content: str) -> str:
        if (path := self._root / kind / name).exists():
            return self._read(kind, name) or ""
        with writing(self._root):
            write_atomically(draft := self._root / f".draft-{os.urandom(8).hex()}", content.encode())
            with suppress(FileExistsError):
                path.hardlink_to(draft)
            draft.unlink()
            sync(path.parent)
        return self._read(kind, name) or ""


def _home_in(holder: str | None) -> str | None:
    return holder and holder.partition(" ")[0]


def pins_exist(folder: Path) -> bool:
    return (folder / PINS).exists()


def open_pins(folder: Path, earlier_homes: Iterable[str]) -> PinsOnDisk:
    """A folder of format 1 has no pins. The homes that have granted by now had no secret to prove, and are noted."""
    if not pins_exist(folder):
        with writing(folder):
            draft = Path(tempfile.mkdtemp(prefix=f".{PINS}-", dir=folder))
            for kind in ("homes", "codes", "earlier"):
                (draft / kind).mkdir()
            for home in earlier_homes:
                (draft / "earlier" / home).touch()
            write_atomically(draft / "format", FORMAT.encode())
            sync(draft / "earlier")
            with suppress(OSError):  # another program came first
                draft.rename(folder / PINS)
            shutil.rmtree(draft, ignore_errors=True)
            sync(folder)
    return PinsOnDisk(folder)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HushwaveError(f"Nothing can be kept in {folder} ({error.strerror}). Let this user write there.") from None
