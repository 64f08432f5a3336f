"""A home in one encrypted file.

A backup holds what cannot be had again: enrollments, the key, the certificate and the settings. It holds no grant and
no ledger, since an old one of either would undo a revocation or refund a budget.
"""

import base64
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hushwave_client.privacy.grants import grants
from hushwave_client.recognition.recipe import Arrays
from hushwave_client.storage.folder import Home
from hushwave_client.storage.key import find_key
from hushwave_client.storage.packing import arrays_in, facts_in, pack
from hushwave_client.storage.rooms import (
    empty_windows,
    rooms,
    takes,
)
from hushwave_common.chance import derive
from hushwave_common.codes import grouped, letters_of
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically

MAGIC, FORMAT = b"hushwave backup ", 1
MAX_BYTES = 2**30
KEPT_IDS = 5000
ASKED_FOR, BY_RESTORE = b"made here", b"set aside"


@dataclass(frozen=True)
class Backup:
    facts: dict[str, Any]
    arrays: Arrays


def recovery_code(home: Home) -> str:
    """The same for all of a home's backups."""
    return grouped(base64.b32encode(home.secret("recovery code")[:20]).decode())


def backed_up(home: Home) -> bool:
    """By the household, which was then shown the recovery code."""
    return ASKED_FOR in home.store.all("backup")


def write_backup(home: Home, path: Path, occasion: bytes = ASKED_FOR) -> None:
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
        home.store.put("backup", backup.facts["id"], occasion)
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
            raise HushwaveError(f"{path} is not in format {FORMAT}, which this release reads. Upgrade Hushwave.")
        try:
            content = _cipher(code).decrypt(file.read(12), file.read(), heading)
        except (InvalidTag, ValueError):
            raise HushwaveError(
                f"{path} does not open: it is damaged, or its recovery code is another. Give the code with --code."
            ) from None
    return Backup(facts_in(content), arrays_in(content))


def _gather(home: Home) -> Backup:
    arrays, described = {}, []
    for number, (name, room) in enumerate(rooms(home).items()):
        kept = takes(home, name)
        if kept:
            arrays[f"takes {number}"] = np.concatenate([take.windows for take in kept.values()])
        if (empty := empty_windows(home, name)) is not None:
            arrays[f"empty {number}"] = empty
        listed = [
            (found, take.person, len(take.windows), take.activity, take.origin, take.batch)
            for found, take in kept.items()
        ]
        described.append({"setup": asdict(room.setup), "takes": listed})
    facts = {
        "id": os.urandom(16).hex(),
        "key": find_key(home.folder, new_home=False).hex(),
        "settings": home.settings_path.read_bytes().hex() if home.settings_path.exists() else "",
        "credentials": json.loads(home.store.get("credentials", "") or "null"),
        "switches": {"paused": home.switches().paused, "guest": home.switches().guest},
        "providers": list(grants(home)),
        "rooms": described,
    }
    return Backup(facts, arrays)


def _cipher(code: str) -> AESGCM:
    return AESGCM(derive(letters_of(code).encode(), "backup"))
