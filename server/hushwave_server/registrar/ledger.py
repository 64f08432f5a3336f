"""Who was invited, who joined with which key, and who is revoked.

It is the registrar's own SQLite file and not Redis, because whoever could write it could make homes.
"""

import hashlib
import hmac
import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from grpc import StatusCode

from hushwave.v1.registrar_pb2 import ListMembersResponse, Revocation
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_server.calls import Denied

STEPS = (
    (
        "CREATE TABLE members (role TEXT, name TEXT, state TEXT, token BLOB UNIQUE, key BLOB UNIQUE, expires REAL, "
        "bundle TEXT, PRIMARY KEY (role, name))",
        "CREATE TABLE revocations (role TEXT, name TEXT, key BLOB, until_ms INTEGER)",
        "CREATE INDEX revoked_keys ON revocations (key)",
    ),
    (
        "ALTER TABLE members ADD COLUMN salt BLOB",
        "ALTER TABLE members ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0",
        "UPDATE members SET outdated = (state = 'joined')",
        "CREATE TABLE tags (role TEXT, name TEXT, tag TEXT, PRIMARY KEY (role, name, tag))",
    ),
)
"""What makes each format of the one before."""
FORMAT = len(STEPS)
ADD_TAG = "INSERT OR IGNORE INTO tags VALUES (?, ?, ?)"


class MemberLedger:
    """Each change is on disk when its method returns. It keeps only digests of identity keys and tokens."""

    def __init__(self, folder: Path, *, may_be_new: bool = False) -> None:
        path = folder / "ledger.sqlite"
        if not (may_be_new or path.exists()):
            raise HushwaveError(
                f"{folder} holds no list of members. Start `hushwave registrar serve` first, or name its --ledger."
            )
        path.touch(0o600)
        self._db = sqlite3.connect(path, timeout=30, isolation_level="IMMEDIATE")
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if (found := self._db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                    raise HushwaveError(f"{path} was written by a newer Hushwave. Upgrade this one.")
                for reached, step in enumerate(STEPS[found:], found + 1):
                    for statement in (*step, f"PRAGMA user_version = {reached}"):
                        self._db.execute(statement)
        except sqlite3.DatabaseError as error:
            raise HushwaveError(f"{path} cannot be opened ({error}). Restore it from your backup.") from None

    def close(self) -> None:
        self._db.close()

    def invite(
        self,
        role: Role,
        names: Sequence[str],
        secret: bytes,
        now: float,
        expires: float,
        *,
        tags: Sequence[str] = (),
        skip_joined: bool = False,
    ) -> list[bytes | None]:
        """A token for each name, or none at all. One that is still open is given again, as it may be in the post."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            tokens = [self._invite(role, name, secret, now, expires) for name in names]
            if None in tokens and not skip_joined:
                raise Denied(
                    StatusCode.ALREADY_EXISTS,
                    f"The {role} {names[tokens.index(None)]} has already joined, so no invite was made. "
                    "Revoke it or use another name.",
                )
            self._db.executemany(ADD_TAG, [(role, name, tag) for name in names for tag in tags])
        return tokens

    def _invite(self, role: Role, name: str, secret: bytes, now: float, expires: float) -> bytes | None:
        query = "SELECT state, salt, expires FROM members WHERE role = ? AND name = ?"
        state, salt, ends = self._db.execute(query, (role, name)).fetchone() or (None, None, 0)
        if state == "joined":
            return None
        if state == "left":
            self._revoke(role, name, now)
        if not (state == "pending" and salt and ends >= now):
            salt = secrets.token_bytes(16)
        token = hmac.digest(secret, salt, "sha256")[:16]
        self._db.execute(
            "INSERT OR REPLACE INTO members VALUES (?, ?, 'pending', ?, NULL, ?, '', ?, 0)",
            (role, name, _digest(token), expires, salt),
        )
        return token

    def tag(self, role: str, names: Sequence[str], tag: str, *, remove: bool) -> None:
        with self._db:
            self._require_listed(role, names, "")
            removal = "DELETE FROM tags WHERE role = ? AND name = ? AND tag = ?"
            self._db.executemany(removal if remove else ADD_TAG, [(role, name, tag) for name in names])

    def leave(self, key: bytes) -> None:
        """It revokes nothing yet, since whoever leaves may hold only a copy of a folder that goes on."""
        with self._db:
            self._db.execute("UPDATE members SET state = 'left' WHERE key = ? AND state = 'joined'", (key,))

    def join(self, token: bytes, role: str, name: str, key: bytes, now: float) -> None:
        """Safe to repeat with the same key."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            found = self._db.execute(
                "SELECT state, key, expires FROM members WHERE token = ? AND role = ? AND name = ?",
                (_digest(token), role, name),
            ).fetchone()
            state, joined_with, expires = found or ("revoked", None, 0)
            if (state, joined_with) == ("joined", key):
                return
            if state != "pending" or expires < now:
                cause = {"revoked": "is unknown or withdrawn", "pending": "has expired"}.get(state, "has been used")
                raise Denied(StatusCode.UNAUTHENTICATED, f"The invite {cause}. Ask the operator for a new one.")
            known = "SELECT 1 FROM members WHERE key = ? UNION SELECT 1 FROM revocations WHERE key = ?"
            if self._db.execute(known, (key, key)).fetchone():
                raise Denied(StatusCode.ALREADY_EXISTS, "That key has been used before. Join with a new key.")
            self._db.execute("UPDATE members SET state = 'joined', key = ? WHERE token = ?", (key, _digest(token)))

    def holds(self, role: Role, name: str, key: bytes) -> bool:
        query = "SELECT 1 FROM members WHERE state IN ('joined', 'left') AND role = ? AND name = ? AND key = ?"
        return self._db.execute(query, (role, name, key)).fetchone() is not None

    def note_certificate(self, key: bytes, expires: float, bundle: str) -> None:
        with self._db:
            self._db.execute(
                "UPDATE members SET state = 'joined', outdated = 0, expires = ?, bundle = ? "
                "WHERE key = ? AND state != 'revoked'",
                (expires, bundle, key),
            )

    def revoke(self, role: str, names: Sequence[str], now: float, unlisted: bool) -> list[Revocation]:
        """All or none."""
        with self._db:
            if unlisted:
                self._db.executemany(
                    "INSERT OR IGNORE INTO members VALUES (?, ?, 'revoked', NULL, NULL, ?, '', NULL, 0)",
                    [(role, name, now) for name in names],
                )
            self._require_listed(
                role, names, ", or add --unlisted if it joined after the backup from which the ledger was restored"
            )
            return [self._revoke(role, name, now) for name in names]

    def _revoke(self, role: str, name: str, now: float) -> Revocation:
        change = "UPDATE members SET state = 'revoked' WHERE role = ? AND name = ? RETURNING key"
        ((key,),), until_ms = self._db.execute(change, (role, name)).fetchall(), int(now * 1000)
        self._db.execute("INSERT INTO revocations VALUES (?, ?, ?, ?)", (role, name, key, until_ms))
        return Revocation(role=role, name=name, key=key, until_ms=until_ms)

    def _require_listed(self, role: str, names: Sequence[str], remedy: str) -> None:
        for name in names:
            if not self._db.execute("SELECT 1 FROM members WHERE role = ? AND name = ?", (role, name)).fetchone():
                raise Denied(
                    StatusCode.NOT_FOUND,
                    f"No {role} is called {name}, so nothing was changed. See `hushwave operator list`{remedy}.",
                )

    def revocations(self, since: float) -> list[Revocation]:
        rows = self._db.execute("SELECT role, name, key, until_ms FROM revocations WHERE until_ms > ?", (since * 1000,))
        return [Revocation(role=role, name=name, key=key, until_ms=until_ms) for role, name, key, until_ms in rows]

    def members(self, bundle: str) -> list[ListMembersResponse.Member]:
        tags = defaultdict(list)
        for role, name, tag in self._db.execute("SELECT role, name, tag FROM tags ORDER BY tag"):
            tags[role, name].append(tag)
        query = "SELECT role, name, state, expires, bundle = ?, outdated FROM members ORDER BY 1, 2"
        return [
            ListMembersResponse.Member(
                role=role,
                name=name,
                state=state,
                expires_ms=int(end * 1000),
                current=current,
                outdated=outdated,
                tags=tags[role, name],
            )
            for role, name, state, end, current, outdated in self._db.execute(query, (bundle,))
        ]

    def back_up(self) -> bytes:
        """A consistent copy, even while the registrar serves."""
        return self._db.serialize()


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
