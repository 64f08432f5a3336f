"""What a restore moved out of its way. It stays in the home's folder until the household deletes it."""

import tempfile
from pathlib import Path

from hushwave_client.storage.key import KEY_FILE

REPLACED, UNREADABLE, UNUSED = "before-restore-", "unreadable-", "unused-"


def move_aside(folder: Path, prefix: str) -> Path:
    """The stores with the key beside them, into a new folder."""
    aside = Path(tempfile.mkdtemp(prefix=prefix, dir=folder))
    for file in [*folder.glob("*.db*"), *folder.glob(KEY_FILE)]:
        file.rename(aside / file.name)
    return aside


def reminders(folder: Path) -> list[str]:
    """For whoever forgets someone: these copies may hold people whom the home no longer knows."""
    copies = sorted([*folder.glob(f"{REPLACED}*"), *folder.glob(f"{UNREADABLE}*")])
    return [f"{copy} may hold people from before a restore. Delete it to forget them there." for copy in copies]
