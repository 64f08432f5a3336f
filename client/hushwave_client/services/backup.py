"""A home in one encrypted file.

A backup holds what cannot be had again: enrollments, the key, the certificate and the settings. It holds no grant and
no ledger, since an old one of either would undo a revocation or refund a budget.
"""

import base64
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hushwave_client.privacy.grants import grants
from hushwave_client.recognition.recipe import Arrays, Take
from hushwave_client.storage.editing import Draft
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import RoomKeys, resident_ids, room_keys
from hushwave_client.storage.key import find_key
from hushwave_client.storage.packing import arrays_in, facts_in, pack, pack_take, read_take
from hushwave_client.storage.people import only_of, person_ids
from hushwave_client.storage.rooms import Setup, rooms
from hushwave_client.storage.set_aside import REPLACED
from hushwave_client.storage.store import Store
from hushwave_client.storage.visits import LabelledVisit
from hushwave_common.chance import derive
from hushwave_common.codes import grouped, letters_of
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically

MAGIC, FORMAT = b"hushwave backup ", 2
MAX_BYTES = 2**30
KEPT_IDS = 5000
ASKED_FOR, BY_RESTORE = b"made here", b"set aside"


@dataclass(frozen=True)
class Backup:
    facts: dict[str, Any]
    rooms: list[Draft]
    resident_ids: Mapping[str, str]
    room_keys: RoomKeys


def recovery_code(home: Home) -> str:
    """The same for all of a home's backups."""
    return grouped(base64.b32encode(home.secret("recovery code")[:20]).decode())


def backed_up(store: Store) -> bool:
    """By the household, which was then shown the recovery code."""
    return ASKED_FOR in store.all("backup")


def write_backup(home: Home, path: Path, occasion: bytes = ASKED_FOR) -> None:
    if not home.store.path.exists():
        raise HushwaveError(f"There is no home in {home.folder}, so there is nothing to back up. Check --home.")
    if path.exists():
        raise HushwaveError(f"{path} exists, and is left as it is. Choose another name, or give a folder.")
    with home.store.transaction():  # so that it is of one moment
        backup = _gather(home)
    content = _packed(backup)
    if len(content) > MAX_BYTES - 1024:
        raise HushwaveError(f"A backup holds at most {MAX_BYTES >> 20} MB. Stop the agent and copy the folder instead.")
    with suppress(HushwaveError):  # a home on a full disk is still backed up
        home.store.put("backup", backup.facts["id"], occasion)
        home.store.keep_newest("backup", KEPT_IDS)
    _write_sealed(path, content, recovery_code(home))


def forget_in_copies(folder: Path, code: str, resident_id: str) -> None:
    """Takes a resident out of the backups that restores have left in the home's own folder."""
    for path in folder.glob(f"{REPLACED}*.backup"):
        with suppress(HushwaveError):  # one that does not open is named to the household, as all of them are
            backup = read_backup(path, code)
            ids = {name: id_ for name, id_ in backup.resident_ids.items() if id_ != resident_id}
            for name in backup.resident_ids.keys() - ids.keys():
                for room in backup.rooms:
                    room.forget(name)
                _write_sealed(path, _packed(replace(backup, resident_ids=ids)), code)


def _write_sealed(path: Path, content: bytes, code: str) -> None:
    heading, nonce = MAGIC + b"%d\n" % FORMAT, os.urandom(12)
    write_atomically(path, heading + nonce + _cipher(code).encrypt(nonce, content, heading))


def read_backup(path: Path, code: str) -> Backup:
    """Nothing in it is looked at before it has proved to be whole, and nothing in it names a file."""
    with path.open("rb") as file:
        heading = file.readline(64)
        if not heading.startswith(MAGIC) or path.stat().st_size > MAX_BYTES:
            raise HushwaveError(f"{path} is not a Hushwave backup. Give a file that `hushwave backup` made.")
        read = {MAGIC + b"1\n": _from_format_1, MAGIC + b"%d\n" % FORMAT: _unpacked}.get(heading)
        if read is None:
            raise HushwaveError(f"{path} is newer than format {FORMAT}, which this release reads. Upgrade Hushwave.")
        try:
            content = _cipher(code).decrypt(file.read(12), file.read(), heading)
        except (InvalidTag, ValueError):
            raise HushwaveError(
                f"{path} does not open: it is damaged, or its recovery code is another. Give the code with --code."
            ) from None
    return read(facts_in(content), arrays_in(content))


def _gather(home: Home) -> Backup:
    facts = {
        "id": os.urandom(16).hex(),
        "key": find_key(home.folder, new_home=False).hex(),
        "settings": home.settings_path.read_bytes().hex() if home.settings_path.exists() else "",
        "credentials": json.loads(home.store.get("credentials", "") or "null"),
        "switches": {"paused": home.switches().paused, "guest": home.switches().guest},
        "providers": list(grants(home)),
        "people": person_ids(home.store),
    }
    drafts = [Draft.read(home, room.setup) for room in rooms(home).values()]
    return Backup(facts, drafts, resident_ids(home.store), room_keys(home.store))


def _packed(backup: Backup) -> bytes:
    """Each take is a record of its own, as in the store, since their widths may differ."""
    arrays: dict[str, Any] = {}
    described = []
    for number, room in enumerate(backup.rooms):
        for place, pair in enumerate((room.takes | room.held).items()):
            arrays[f"take {number} {place}"] = np.frombuffer(pack_take(*pair), np.uint8)
        if room.empty is not None:
            arrays[f"empty {number}"] = room.empty
        visits = [asdict(visit) for visit in room.visits.values()]
        counts = {"takes": len(room.takes), "held": len(room.held)}
        described.append({"setup": asdict(room.setup), "visits": visits} | counts)
    identities = {"resident_ids": backup.resident_ids, "room_keys": asdict(backup.room_keys)}
    identities["people"] = only_of(backup.facts.get("people", {}), backup.resident_ids.values())
    return pack(backup.facts | identities | {"rooms": described}, arrays)


def _unpacked(facts: dict[str, Any], arrays: Arrays) -> Backup:
    drafts = []
    for number, room in enumerate(facts.pop("rooms")):
        kept = [read_take(arrays[f"take {number} {place}"].tobytes()) for place in range(room["takes"] + room["held"])]
        takes, held = dict(kept[: room["takes"]]), dict(kept[room["takes"] :])
        visits = {visit.id: visit for visit in msgspec.convert(room["visits"], list[LabelledVisit])}
        drafts.append(Draft(msgspec.convert(room["setup"], Setup), takes, arrays.get(f"empty {number}"), visits, held))
    return Backup(facts, drafts, facts.pop("resident_ids"), msgspec.convert(facts.pop("room_keys"), RoomKeys))


def _from_format_1(facts: dict[str, Any], arrays: Arrays) -> Backup:
    """A room's takes were one array, and a resident's id was their name."""
    drafts = []
    for number, room in enumerate(facts.pop("rooms")):
        draft, start = Draft(msgspec.convert(room["setup"], Setup), empty=arrays.get(f"empty {number}")), 0
        for fingerprint, person, length, *rest in room["takes"]:
            draft.takes[fingerprint] = Take(person, arrays[f"takes {number}"][start : start + length], *rest)
            start += length
        drafts.append(draft)
    return Backup(facts, drafts, {name: name for draft in drafts for name in draft.residents}, RoomKeys())


def _cipher(code: str) -> AESGCM:
    return AESGCM(derive(letters_of(code).encode(), "backup"))
