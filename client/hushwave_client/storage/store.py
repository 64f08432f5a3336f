"""Encrypted records in one SQLite file, which gives atomic changes and lets commands run beside the agent."""

import hmac
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV

from hushwave_common.chance import derive
from hushwave_common.errors import HushwaveError

FORMAT = 2
CACHE_KILOBYTES = 256
"""Of each thread's connection. What is read often is kept parsed instead."""
SCHEMA = (
    "CREATE TABLE records (place INTEGER PRIMARY KEY, kind BLOB, id BLOB UNIQUE, sealed BLOB)",
    "CREATE INDEX kinds ON records (kind)",
    "CREATE TABLE revisions (kind BLOB PRIMARY KEY, revision BLOB)",
    "CREATE TABLE lock (proof BLOB)",
    f"PRAGMA user_version = {FORMAT}",
)

T = TypeVar("T")


class Damaged(HushwaveError):
    """No other key, release or disk would make the store readable."""


class Store:
    """Records by kind and id, both of which are stored as keyed hashes. Reading never creates the file."""

    def __init__(
        self,
        path: Path,
        key: Callable[[], bytes],
        *,
        durable: bool = True,
        migrations: Mapping[int, Callable[["Store"], None]] | None = None,
    ) -> None:
        """A change that is not durable survives a crash, but a power cut may take it.

        `migrations` has, for each older format whose records must change, what brings them to the next.
        """
        self.path, self._key, self._durable, self._migrations = path, key, durable, migrations or {}
        self._thread = threading.local()
        self._parsed: dict[str, tuple[bytes, Any]] = {}
        self._blind = lru_cache(128)(self._keyed_hash)

    def get(self, kind: str, id_: str) -> bytes | None:
        if not self._open():
            return None
        rows = self._run("SELECT id, sealed FROM records WHERE id = ?", self._blind(kind, id_))
        return self._unseal(*rows[0]) if rows else None

    def all(self, kind: str, newest: int = -1) -> list[bytes]:
        """In the order in which they were first put. Only the last ones, if `newest` says how many."""
        if not self._open():
            return []
        query = "SELECT id, sealed FROM records WHERE kind = ? ORDER BY place DESC LIMIT ?"
        return [self._unseal(*row) for row in reversed(self._run(query, self._blind(kind), newest))]

    def cached(self, kind: str, parse: Callable[[list[bytes]], T]) -> T:
        """`parse(all(kind))`, worked out again only after any program has changed that kind."""
        rows = self._run("SELECT revision FROM revisions WHERE kind = ?", self._blind(kind)) if self._open() else []
        revision, known = rows[0][0] if rows else b"", self._parsed.get(kind)
        if known is None or known[0] != revision:
            known = self._parsed[kind] = revision, parse(self.all(kind))
        return cast(T, known[1])

    def revisions(self) -> list[Any]:
        """Differs after any program has changed any record."""
        return self._run("SELECT revision FROM revisions") if self._open() else []

    def put(self, kind: str, id_: str, value: bytes) -> None:
        with self._changing(kind):
            blind, nonce = self._blind(kind, id_), os.urandom(12)
            self._run(
                "INSERT INTO records VALUES (NULL, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed",
                *(self._blind(kind), blind, nonce + self._cipher.encrypt(nonce, value, blind)),
            )

    def delete(self, kind: str, id_: str) -> None:
        with self._changing(kind):
            self._run("DELETE FROM records WHERE id = ?", self._blind(kind, id_))

    def keep_newest(self, kind: str, count: int) -> None:
        with self._changing(kind):
            older = "SELECT place FROM records WHERE kind = ? ORDER BY place DESC LIMIT -1 OFFSET ?"
            self._run(f"DELETE FROM records WHERE place IN ({older})", self._blind(kind), count)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All the changes inside happen or none does, and no other program changes anything meanwhile."""
        self._open(create=True)
        if self._thread.connection.in_transaction:
            yield
            return
        self._run(f"PRAGMA synchronous = {'FULL' if durable and self._durable else 'NORMAL'}")
        self._run("BEGIN IMMEDIATE")
        afterwards = self._thread.afterwards = list[Callable[[], None]]()
        try:
            yield
            self._run("COMMIT")
        finally:
            self._thread.connection.rollback()
        for job in afterwards:
            job()

    def once_committed(self, job: Callable[[], None]) -> None:
        """Puts the job off until the outermost transaction has ended well."""
        self._thread.afterwards.append(job)

    def shred(self) -> None:
        """Clear what was deleted out of the write-ahead log too. The main file overwrites it by itself."""
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Closes this thread's connection. Those of other threads close when they end."""
        if connection := vars(self._thread).pop("connection", None):
            connection.close()

    @contextmanager
    def _changing(self, kind: str) -> Iterator[None]:
        with self.transaction():
            yield
            upsert = "INSERT INTO revisions VALUES (?, ?) ON CONFLICT (kind) DO UPDATE SET revision = excluded.revision"
            self._run(upsert, self._blind(kind), os.urandom(8))

    def _open(self, *, create: bool = False) -> bool:
        if hasattr(self._thread, "connection"):
            return True
        if not create and not self.path.exists():
            return False
        key = self._key()
        self._cipher, self._blinding = AESGCMSIV(derive(key, "records")), derive(key, "record ids")
        if not self.path.exists():
            self.path.touch(0o600)
        try:
            self._thread.connection = sqlite3.connect(self.path, timeout=600, isolation_level=None)
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error
        try:
            self._prepare(derive(key, "proof"))
        except HushwaveError:
            self.close()
            raise
        return True

    def _prepare(self, proof: bytes) -> None:
        self._run("PRAGMA secure_delete = ON")
        self._run(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        if self._run("PRAGMA user_version") == [(0,)]:
            self._run("PRAGMA journal_mode = WAL")
            with self.transaction():
                if self._run("PRAGMA user_version") == [(0,)]:  # still, now that no one else can write
                    for statement in SCHEMA:
                        self._run(statement)
                    self._run("INSERT INTO lock VALUES (?)", proof)
        [(version,)] = self._run("PRAGMA user_version")
        if version > FORMAT:
            raise HushwaveError(f"{self.path} has format {version}, and this release reads {FORMAT}. Upgrade Hushwave.")
        if self._run("SELECT proof FROM lock") != [(proof,)]:
            raise HushwaveError(f"{self.path} is locked with another key. Check HUSHWAVE_KEY and HUSHWAVE_KEY_FILE.")
        if version < FORMAT:
            self._migrate()

    def _migrate(self) -> None:
        with self.transaction():
            [(version,)] = self._run("PRAGMA user_version")  # another program may have been first
            for older in range(version, FORMAT):
                if migration := self._migrations.get(older):
                    migration(self)
            self._run(f"PRAGMA user_version = {FORMAT}")

    def _run(self, statement: str, *values: bytes | int) -> list[Any]:
        connection: sqlite3.Connection = self._thread.connection
        try:
            return connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _keyed_hash(self, *parts: str) -> bytes:
        return hmac.digest(self._blinding, "\0".join(parts).encode(errors="surrogatepass"), "sha256")[:16]

    def _unseal(self, blind: bytes, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:12], memoryview(sealed)[12:], blind)
        except InvalidTag as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> HushwaveError:
        if isinstance(error, sqlite3.OperationalError):
            return HushwaveError(
                f"{self.path} cannot be used.",
                "Nothing was changed. Check that the disk has room and that the folder is yours.",
                detail=error,
            )
        return Damaged(
            f"{self.path} is damaged.", "Restore a backup.", terminal="Restore a backup with `hushwave restore`."
        )
