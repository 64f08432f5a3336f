"""Who was invited, who joined with which key, and who is revoked.

It is the registrar's own SQLite file and not Redis, because whoever could write it could make homes.
"""

import hashlib
import secrets
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from grpc import StatusCode

from hushwave.v1.registrar_pb2 import ListMembersResponse, Revocation
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_server.calls import Denied

FORMAT = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS members (
    role TEXT, name TEXT, state TEXT, token BLOB UNIQUE, key BLOB UNIQUE, expires REAL, bundle TEXT,
    PRIMARY KEY (role, name));
CREATE TABLE IF NOT EXISTS revocations (role TEXT, name TEXT, key BLOB, until_ms INTEGER);
CREATE INDEX IF NOT EXISTS revoked_keys ON revocations (key);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Ledger:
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
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise HushwaveError(f"{path} was written by a newer Hushwave. Upgrade this one.")
            self._db.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            raise HushwaveError(f"{path} cannot be opened ({error}). Restore it from your backup.") from None

    def close(self) -> None:
        self._db.close()

    def invite(self, role: Role, names: Sequence[str], expires: float) -> list[bytes]:
        """A token for each name, or none at all."""
        tokens = [secrets.token_bytes(16) for _ in names]
        with self._db:
            for name, token in zip(names, tokens, strict=True):
                written = self._db.execute(
                    "INSERT INTO members VALUES (?, ?, 'pending', ?, NULL, ?, '') ON CONFLICT (role, name) DO UPDATE "
                    "SET state = 'pending', token = excluded.token, key = NULL, expires = excluded.expires, "
                    "bundle = '' WHERE state != 'joined'",
                    (role, name, _digest(token), expires),
                )
                if not written.rowcount:
                    raise Denied(
                        StatusCode.ALREADY_EXISTS,
                        f"The {role} {name} has already joined, so no invite was made. Revoke it or use another name.",
                    )
        return tokens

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
                causes = {"joined": "has been used", "revoked": "is unknown or withdrawn", "pending": "has expired"}
                raise Denied(StatusCode.UNAUTHENTICATED, f"The invite {causes[state]}. Ask the operator for a new one.")
            known = "SELECT 1 FROM members WHERE key = ? UNION SELECT 1 FROM revocations WHERE key = ?"
            if self._db.execute(known, (key, key)).fetchone():
                raise Denied(StatusCode.ALREADY_EXISTS, "That key has been used before. Join with a new key.")
            self._db.execute("UPDATE members SET state = 'joined', key = ? WHERE token = ?", (key, _digest(token)))

    def holds(self, role: Role, name: str, key: bytes) -> bool:
        query = "SELECT 1 FROM members WHERE state = 'joined' AND role = ? AND name = ? AND key = ?"
        return self._db.execute(query, (role, name, key)).fetchone() is not None

    def note_certificate(self, key: bytes, expires: float, bundle: str) -> None:
        with self._db:
            self._db.execute("UPDATE members SET expires = ?, bundle = ? WHERE key = ?", (expires, bundle, key))

    def revoke(self, role: str, name: str, now: float, unlisted: bool) -> Revocation:
        with self._db:
            if unlisted:
                self._db.execute(
                    "INSERT OR IGNORE INTO members VALUES (?, ?, 'revoked', NULL, NULL, ?, '')", (role, name, now)
                )
            changed = self._db.execute(
                "UPDATE members SET state = 'revoked' WHERE role = ? AND name = ? RETURNING key", (role, name)
            ).fetchall()
            if not changed:
                raise Denied(
                    StatusCode.NOT_FOUND,
                    f"No {role} is called {name}. See `hushwave operator list`, "
                    "or add --unlisted if it joined after the backup from which the ledger was restored.",
                )
            ((key,),), until_ms = changed, int(now * 1000)
            self._db.execute("INSERT INTO revocations VALUES (?, ?, ?, ?)", (role, name, key, until_ms))
        return Revocation(role=role, name=name, key=key, until_ms=until_ms)

    def revocations(self, since: float) -> list[Revocation]:
        rows = self._db.execute("SELECT role, name, key, until_ms FROM revocations WHERE until_ms > ?", (since * 1000,))
        return [Revocation(role=role, name=name, key=key, until_ms=until_ms) for role, name, key, until_ms in rows]

    def members(self, bundle: str) -> list[ListMembersResponse.Member]:
        rows = self._db.execute("SELECT role, name, state, expires, bundle = ? FROM members ORDER BY 1, 2", (bundle,))
        return [
            ListMembersResponse.Member(role=role, name=name, state=state, expires_ms=int(end * 1000), current=current)
            for role, name, state, end, current in rows
        ]

    def back_up(self) -> bytes:
        """A consistent copy, even while the registrar serves."""
        return self._db.serialize()


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
