"""Where a home's key is: in the environment, in a file kept apart, in a systemd credential, or in the folder."""

import os
from contextlib import suppress
from pathlib import Path

from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically

KEY_FILE = "key"
CREDENTIAL = "hushwave-key"


def key_path(folder: Path) -> Path:
    if apart := os.environ.get("HUSHWAVE_KEY_FILE"):
        return Path(apart)
    if (directory := os.environ.get("CREDENTIALS_DIRECTORY")) and Path(directory, CREDENTIAL).exists():
        return Path(directory, CREDENTIAL)
    return folder / KEY_FILE


def find_key(folder: Path, *, new_home: bool) -> bytes:
    """A new home makes its key file if there is none. An existing home never does: that would orphan its data."""
    path, text = key_path(folder), os.environ.get("HUSHWAVE_KEY")
    if not text and not path.exists():
        if not new_home:
            raise HushwaveError(
                f"The key of the home in {folder} is not at {path}. Set HUSHWAVE_KEY_FILE or HUSHWAVE_KEY to it."
            )
        _make(path)
    with suppress(ValueError):
        if len(key := bytes.fromhex(text or path.read_text("utf-8-sig"))) == 32:
            return key
    raise HushwaveError(
        f"{'HUSHWAVE_KEY' if text else path} is not a key. A key is 64 hexadecimal digits, as from "
        "`openssl rand -hex 32`."
    )


def _make(path: Path) -> None:
    """Of two programs that start a home at once, the first wins."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    write_atomically(draft, os.urandom(32).hex().encode() + b"\n")
    with suppress(FileExistsError):
        path.hardlink_to(draft)
    draft.unlink()
