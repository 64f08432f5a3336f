"""One home's folder, and the small things kept in it."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_type_hints

from hushwave_client.storage.key import find_key
from hushwave_client.storage.locks import exclusive
from hushwave_client.storage.migrations import from_format_1
from hushwave_client.storage.stamp import Stamp
from hushwave_client.storage.store import Store
from hushwave_common.chance import derive
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.storage.settings import Settings
    from hushwave_common.certificates import Credentials

TICK_SECONDS = 0.2
"""How soon a change made by a command is noticed. Grants and galleries are also read afresh at each use."""
RESTORED = (
    "This home was restored or copied, so sharing is paused and its grants are on hold. Forget again whoever had been "
    "forgotten. Then resume under Privacy, or with `hushwave privacy --resume`."
)


@dataclass(frozen=True)
class Switches:
    paused: bool = False
    """No answers and no training leave the home."""
    guest: bool = False
    """Visits teach nothing."""
    restored: bool = False
    """The folder was put back from a copy, which pauses the home until the household has looked it over."""


class Home:
    """Opening one touches nothing: the folder and its key are made when something is first kept.

    Every read gives what is on disk now, so a running agent follows what commands change.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings_path = folder / "settings.toml"
        self.store = Store(folder / "home.db", lambda: self._key, migrations={1: from_format_1})
        self.log = Store(folder / "audit.db", lambda: self._key, durable=False)
        self.stamp = Stamp(self.store)
        self._settings: tuple[tuple[int, int] | None, Settings] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()
        self.log.close()

    @property
    def exists(self) -> bool:
        return self.store.path.exists() or self.settings_path.exists()

    def require_existing(self) -> None:
        """For commands whose success on a mistyped folder would reassure the household falsely."""
        if not self.exists:
            raise HushwaveError(f"There is no home in {self.folder}. Check --home or HUSHWAVE_HOME.")

    def make_folder(self) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        if self.folder.stat().st_mode & 0o077:
            self.folder.chmod(0o700)

    def editing(self) -> AbstractContextManager[None]:
        """One program at a time changes what rooms hold. Enter this before any transaction, never inside one."""
        self.make_folder()
        return exclusive(self.folder / "rooms.lock")

    @cached_property
    def _key(self) -> bytes:
        self.make_folder()
        return find_key(self.folder, new_home=not (self.store.path.exists() or self.log.path.exists()))

    def secret(self, *purpose: str) -> bytes:
        """The same for one purpose for as long as the home has its key."""
        return derive(self._key, "secret", *purpose)

    def settings(self) -> "Settings":
        try:
            status = self.settings_path.stat()
            version = status.st_ino, status.st_ctime_ns
        except FileNotFoundError:
            version = None
        if self._settings is None or self._settings[0] != version:
            from hushwave_client.storage.settings_file import read_settings  # `identify` needs none

            self._settings = version, read_settings(self.settings_path)
        return self._settings[1]

    def change_setting(self, *keys: str, to: str | int | float | bool | list[str] | None) -> None:
        from hushwave_client.storage.settings_file import change_settings

        self.make_folder()
        change_settings(self.settings_path, {keys: to})

    def switches(self) -> Switches:
        kept = self._kept_switches()
        restored = kept["restores"] != self.stamp.restores()
        return Switches(kept["paused"] or restored, kept["guest"], restored)

    def switch(self, paused: bool | None = None, guest: bool | None = None) -> None:
        """None leaves a switch as it is."""
        with self.store.transaction():
            kept = dict(self._kept_switches())
            if paused is not None:
                kept |= {"paused": paused, "restores": self.stamp.restores()}
            if paused:
                self.stamp.note_withdrawal()
            if guest is not None:
                kept["guest"] = guest
            self.store.put("switches", "", json.dumps(kept).encode())
            self.stamp.renew()

    def _kept_switches(self) -> dict[str, Any]:
        untouched = {"paused": False, "guest": False, "restores": 0}
        return self.store.cached("switches", lambda found: json.loads(found[0]) if found else untouched)

    def credentials(self) -> "Credentials | None":
        """None unless the home has joined a federation."""
        return self.store.cached("credentials", lambda found: _credentials(found[0]) if found else None)

    def keep_credentials(self, credentials: "Credentials") -> None:
        self.store.put("credentials", "", json.dumps(asdict(credentials), default=bytes.decode).encode())


def _credentials(record: bytes) -> "Credentials":
    from hushwave_common.certificates import Credentials

    facts, kinds = json.loads(record), get_type_hints(Credentials)
    return Credentials(**facts | {name: pem.encode() for name, pem in facts.items() if kinds[name] is bytes})
