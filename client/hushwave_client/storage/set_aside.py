"""What a restore moved out of its way. It stays in the home's folder until the household deletes it."""

from pathlib import Path

REPLACED, UNREADABLE = "before-restore-", "unreadable-"


def reminders(folder: Path) -> list[str]:
    """For whoever forgets a resident, which does not reach these copies."""
    copies = sorted([*folder.glob(f"{REPLACED}*"), *folder.glob(f"{UNREADABLE}*")])
    return [f"{copy} holds all who were enrolled before a restore. Delete it to forget them there." for copy in copies]
