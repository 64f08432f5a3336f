"""A home in one encrypted file, and back.

A backup holds what cannot be had again: enrollments, the key, the certificate and the settings. It holds no grant and
no ledger, since an old one of either would undo a revocation or refund a budget.
"""

import base64
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hushwave_client.agent.page.address import replace_token
from hushwave_client.home.folder import Home
from hushwave_client.home.key import KEY_FILE, find_key, key_path
from hushwave_client.home.packing import arrays_in, facts_in, pack
from hushwave_client.home.rooms import (
    Room,
    empty_windows,
    keep_empty_windows,
    keep_take,
    rebuild,
    residents,
    rooms,
    takes,
)
from hushwave_client.privacy.grants import drop_resident, grants
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.recognition.recipe import Arrays, Take
from hushwave_common.chance import derive
from hushwave_common.codes import grouped, letters_of
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically

MAGIC, FORMAT = b"hushwave backup ", 1
MAX_BYTES = 2**30
KEPT_IDS = 5000


@dataclass(frozen=True)
class Backup:
    facts: dict[str, Any]
    arrays: Arrays


@dataclass(frozen=True)
class Restored:
    residents: list[str]
    brought_back: list[str]
    """Those whom a home that was restored over did not know, perhaps because they had been forgotten."""
    budget_kept: bool
    same_key: bool
    ungranted: list[str]
    """Providers that had a grant when the backup was made, and have none now."""
    set_aside: Path | None
    other_settings: Path | None
    """The backup's settings, where the home had others of its own."""


def recovery_code(home: Home) -> str:
    """The same for all of a home's backups."""
    return grouped(base64.b32encode(home.secret("recovery code")[:20]).decode())


def write_backup(home: Home, path: Path) -> None:
    if not home.store.path.exists():
        raise HushwaveError(f"There is no home in {home.folder}, so there is nothing to back up. Check --home.")
    if path.exists():
        raise HushwaveError(f"{path} exists, and is left as it is. Choose another name, or give a folder.")
    with home.store.transaction():  # so that it is of one moment
        backup = _gather(home)
    content = pack(backup.facts, backup.arrays)
    if len(content) > MAX_BYTES - 1024:
        raise HushwaveError(f"A backup holds at most {MAX_BYTES >> 20} MB. Stop the agent and copy the folder instead.")
    with suppress(HushwaveError):  # a home on a full disk is still backed up
        home.store.put("backup", backup.facts["id"], b"made here")
        home.store.keep_newest("backup", KEPT_IDS)
    heading, nonce = MAGIC + b"%d\n" % FORMAT, os.urandom(12)
    write_atomically(path, heading + nonce + _cipher(recovery_code(home)).encrypt(nonce, content, heading))


def read_backup(path: Path, code: str) -> Backup:
    """Nothing in it is looked at before it has proved to be whole, and nothing in it names a file."""
    with path.open("rb") as file:
        heading = file.readline(64)
        if not heading.startswith(MAGIC) or path.stat().st_size > MAX_BYTES:
            raise HushwaveError(f"{path} is not a Hushwave backup. Give a file that `hushwave backup` made.")
        if heading != MAGIC + b"%d\n" % FORMAT:
            raise HushwaveError(f"{path} has a newer format than {FORMAT}, which this release reads. Upgrade Hushwave.")
        try:
            content = _cipher(code).decrypt(file.read(12), file.read(), heading)
        except (InvalidTag, ValueError):
            raise HushwaveError(
                f"{path} does not open: it is damaged, or its recovery code is another. Give the code with --code."
            ) from None
    return Backup(facts_in(content), arrays_in(content))


def restore(folder: Path, backup: Backup) -> Restored:
    """Over a home that opens, only what was enrolled is replaced. The agent must not be running."""
    set_aside = _set_aside_if_broken(folder)
    with Home(folder) as home:
        home.make_folder()
        existed = home.store.path.exists()
        unused = key_path(folder) == folder / KEY_FILE and not (existed or home.log.path.exists())
        if not os.environ.get("HUSHWAVE_KEY") and (unused or not key_path(folder).exists()):
            write_atomically(key_path(folder), backup.facts["key"].encode() + b"\n")
        before = residents(home)
        with editing_ledger(home) as ledger:
            if home.store.get("backup", backup.facts["id"]) is None:  # this ledger may not know what it has spent
                ledger.mark_restored()
                if not (rooms(home) or home.credentials()):
                    _settle_in(home, backup)
            _replace_rooms(home, backup)
            for name in set(before) - set(residents(home)):
                drop_resident(home, name)
        home.store.shred()
        after = residents(home)
        return Restored(
            after,
            [name for name in after if existed and name not in before],
            not ledger.restored,
            find_key(folder, new_home=False).hex() == backup.facts["key"],
            [provider for provider in backup.facts["providers"] if provider not in grants(home)],
            set_aside,
            _offer_settings(home, bytes.fromhex(backup.facts["settings"])),
        )


def _gather(home: Home) -> Backup:
    arrays, described = {}, []
    for number, (name, room) in enumerate(rooms(home).items()):
        kept = takes(home, name)
        if kept:
            arrays[f"takes {number}"] = np.concatenate([take.windows for take in kept.values()])
        if (empty := empty_windows(home, name)) is not None:
            arrays[f"empty {number}"] = empty
        listed = [(found, take.person, len(take.windows), take.activity, take.origin) for found, take in kept.items()]
        described.append({"room": facts_in(room.record), "takes": listed})
    facts = {
        "id": os.urandom(16).hex(),
        "key": find_key(home.folder, new_home=False).hex(),
        "settings": home.settings_path.read_bytes().hex() if home.settings_path.exists() else "",
        "credentials": json.loads(home.store.get("credentials", "") or "null"),
        "switches": asdict(home.switches()),
        "providers": list(grants(home)),
        "rooms": described,
    }
    return Backup(facts, arrays)


def _replace_rooms(home: Home, backup: Backup) -> None:
    for name in rooms(home):
        home.store.keep_newest(f"take {name}", 0)
    home.store.keep_newest("empty", 0)
    home.store.keep_newest("room", 0)
    for number, described in enumerate(backup.facts["rooms"]):
        setup = Room.read(pack(described["room"])).setup
        for fingerprint, take in _takes(described["takes"], backup.arrays.get(f"takes {number}")):
            keep_take(home, setup.name, fingerprint, take)
        if (empty := backup.arrays.get(f"empty {number}")) is not None:
            keep_empty_windows(home, setup.name, empty)
        rebuild(home, setup)


def _takes(listed: list[Any], windows: Any) -> Iterator[tuple[str, Take]]:
    start = 0
    for fingerprint, person, length, activity, origin in listed:
        yield fingerprint, Take(person, windows[start : start + length], activity, origin)
        start += length


def _settle_in(home: Home, backup: Backup) -> None:
    """What a new folder lacks. Links to the page may have been withdrawn since, so they all end."""
    if backup.facts["settings"] and not home.settings_path.exists():
        write_atomically(home.settings_path, bytes.fromhex(backup.facts["settings"]))
    if backup.facts["credentials"]:
        home.store.put("credentials", "", json.dumps(backup.facts["credentials"]).encode())
    home.switch(**backup.facts["switches"])
    replace_token(home)


def _offer_settings(home: Home, settings: bytes) -> Path | None:
    if not settings or (home.settings_path.exists() and home.settings_path.read_bytes() == settings):
        return None
    write_atomically(path := home.folder / "settings.from-backup.toml", settings)
    return path


def _set_aside_if_broken(folder: Path) -> Path | None:
    with suppress(HushwaveError), Home(folder) as home:
        for name in rooms(home):
            takes(home, name)
        home.log.all("hour")
        return None
    aside = Path(tempfile.mkdtemp(prefix="unreadable-", dir=folder))
    for file in [*folder.glob("*.db*"), *folder.glob(KEY_FILE)]:
        file.rename(aside / file.name)
    return aside


def _cipher(code: str) -> AESGCM:
    return AESGCM(derive(letters_of(code).encode(), "backup"))
