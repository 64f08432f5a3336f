"""Cross-validation: each session, or each activity, is left out whole in turn and becomes the test."""

from dataclasses import replace
from typing import Literal, get_args

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Manifest

HoldOut = Literal["session", "activity"]


def folds(manifest: Manifest, label: HoldOut) -> dict[str, Manifest]:
    """By the value that is held out. Whoever has no enroll row in the manifest stays a stranger in every fold.

    Someone who has no other value cannot be enrolled without it, so is left out of that fold altogether.
    """
    if label not in get_args(HoldOut):
        raise HushwaveError(f"{label!r} cannot be held out. Choose from: {', '.join(get_args(HoldOut))}.")
    rows = [(entry, getattr(entry, label)) for entry in manifest.entries if entry.person and getattr(entry, label)]
    people, found = set(manifest.people), {}
    for held in dict.fromkeys(value for _, value in rows):
        enroll = [replace(entry, split="enroll") for entry, value in rows if value != held and entry.person in people]
        absent = people - {entry.person for entry in enroll}
        test = [replace(entry, split="test") for entry, value in rows if value == held and entry.person not in absent]
        if enroll and test:
            found[held] = Manifest(manifest.folder, (*enroll, *test))
    if not any(entry.person in people for fold in found.values() for entry in fold.test):
        raise HushwaveError(
            f"No {label} can be held out, as nobody who is enrolled has rows of more than one. "
            f"Fill in the manifest's {label} column, or record another {label}."
        )
    return found
