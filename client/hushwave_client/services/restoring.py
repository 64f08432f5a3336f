"""Bringing a home back from a backup, without bringing back what the household has since withdrawn."""

import json
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from hushwave_client.privacy.grants import grants
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.services.backup import BY_RESTORE, Backup, write_backup
from hushwave_client.services.enrolling import erasing
from hushwave_client.storage.editing import Draft
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import keep_room_keys, resident_ids, room_keys
from hushwave_client.storage.key import KEY_FILE, find_key, key_path
from hushwave_client.storage.page_token import replace_token
from hushwave_client.storage.people import keep_person_ids
from hushwave_client.storage.recent import clear_recent
from hushwave_client.storage.rooms import rooms, takes
from hushwave_client.storage.set_aside import REPLACED, UNREADABLE, UNUSED, move_aside
from hushwave_client.storage.store import Damaged
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically


@dataclass(frozen=True)
class Restored:
    residents: list[str]
    brought_back: list[str]
    """Those whom the home did not know. They may have been forgotten, so any of them pauses sharing."""
    dropped: list[str]
    """Those who were enrolled only after the backup was made."""
    budget_kept: bool
    same_key: bool
    ungranted: list[str]
    """Providers that had a grant when the backup was made, and have none now."""
    set_aside: Path | None
    """The folder with a home that was damaged."""
    replaced: Path | None
    """A backup of the home as it was, if it had recordings that the restored one lacks."""
    key_written: Path | None
    other_settings: Path | None
    """The backup's settings, where the home had others of its own."""


def restore(folder: Path, backup: Backup) -> Restored:
    """Over a home that opens, only what was enrolled is replaced. The agent must not be running."""
    set_aside = _set_aside_if_broken(folder)
    _set_aside_if_unused(folder, backup.facts["key"])
    with Home(folder) as home, home.editing():
        key_written = _offer_key(home, backup.facts["key"])
        drafts = _under_present_names(home, backup)
        replaced = _save_if_newer(home, drafts)
        before, after = resident_ids(home.store), backup.resident_ids
        new_folder = not (rooms(home) or home.credentials())
        with erasing(home, drafts, list(rooms(home)), after), editing_ledger(home) as ledger:
            clear_recent(home.store)
            if home.store.get("backup", backup.facts["id"]) is None:  # this ledger may not know what it has spent
                ledger.mark_restored()
                if new_folder:
                    _settle_in(home, backup)
            if brought_back := [name for name, id_ in after.items() if id_ not in before.values()]:
                home.switch(paused=True)
        return Restored(
            residents=list(after),
            brought_back=brought_back,
            dropped=[name for name, id_ in before.items() if id_ not in after.values()],
            budget_kept=not ledger.restored,
            same_key=find_key(folder, new_home=False).hex() == backup.facts["key"],
            ungranted=[provider for provider in backup.facts["providers"] if provider not in grants(home)],
            set_aside=set_aside,
            replaced=replaced,
            key_written=key_written,
            other_settings=_offer_settings(home, bytes.fromhex(backup.facts["settings"])),
        )


def _set_aside_if_unused(folder: Path, key: str) -> None:
    """An agent that merely ran here must not cost the home its key, and with that its pseudonyms and entities."""
    with Home(folder) as home:
        locked = home.store.path.exists() or home.log.path.exists()
        unused = locked and _own_key_file(folder) and not (rooms(home) or home.credentials())
    if unused and find_key(folder, new_home=False).hex() != key:
        move_aside(folder, UNUSED)


def _own_key_file(folder: Path) -> bool:
    return key_path(folder) == folder / KEY_FILE and not os.environ.get("HUSHWAVE_KEY")


def _offer_key(home: Home, key: str) -> Path | None:
    """It takes the place only of a key in the folder that has locked nothing yet."""
    home.make_folder()
    path = key_path(home.folder)
    unused = _own_key_file(home.folder) and not (home.store.path.exists() or home.log.path.exists())
    if os.environ.get("HUSHWAVE_KEY") or (path.exists() and not unused):
        return None
    write_atomically(path, key.encode() + b"\n")
    return path


def _under_present_names(home: Home, backup: Backup) -> list[Draft]:
    """A room that was renamed since the backup keeps its new name, under which the settings have its radio."""
    keys, then = room_keys(home.store), {draft.setup.name.casefold() for draft in backup.rooms}
    present = {keys.of(name): name for name in rooms(home) if name.casefold() not in then}
    return [
        replace(draft, setup=replace(draft.setup, name=present.get(backup.room_keys.of(name), name)), stored=None)
        for draft in backup.rooms
        for name in [draft.setup.name]
    ]


def _save_if_newer(home: Home, drafts: list[Draft]) -> Path | None:
    coming = {(draft.setup.name, found, take.person) for draft in drafts for found, take in draft.takes.items()}
    if all((room, found, take.person) in coming for room in rooms(home) for found, take in takes(home, room).items()):
        return None
    path = home.folder / f"{REPLACED}{time.strftime('%Y-%m-%d')}-{os.urandom(3).hex()}.backup"
    write_backup(home, path, BY_RESTORE)
    return path


def _settle_in(home: Home, backup: Backup) -> None:
    """What a new folder lacks. Links to the page may have been withdrawn since, so they all end."""
    if backup.facts["settings"] and not home.settings_path.exists():
        write_atomically(home.settings_path, bytes.fromhex(backup.facts["settings"]))
    if backup.facts["credentials"]:
        home.store.put("credentials", "", json.dumps(backup.facts["credentials"]).encode())
    keep_room_keys(home.store, backup.room_keys)
    keep_person_ids(home.store, backup.facts.get("people", {}))
    home.switch(**backup.facts["switches"])
    replace_token(home)


def _offer_settings(home: Home, settings: bytes) -> Path | None:
    if not settings or (home.settings_path.exists() and home.settings_path.read_bytes() == settings):
        return None
    write_atomically(path := home.folder / "settings.from-backup.toml", settings)
    return path


def _set_aside_if_broken(folder: Path) -> Path | None:
    """A home that only lacks its key is not broken, and is left as it is."""
    try:
        with Home(folder) as home:
            for name in rooms(home):
                takes(home, name)
            home.log.all("hour")
    except Damaged:
        return move_aside(folder, UNREADABLE)
    except HushwaveError as error:
        raise shut_out(folder, error) from error
    return None


def shut_out(folder: Path, error: HushwaveError) -> HushwaveError:
    return HushwaveError(f"{error} If that cannot be put right, move {folder} away and restore again.")
