"""One home's folder: its key, its two stores and its settings file. What they hold is their own modules' job."""

from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hushwave_client.storage.credentials import read_credentials, write_credentials
from hushwave_client.storage.key import find_key
from hushwave_client.storage.locks import exclusive
from hushwave_client.storage.migrations import from_format_1
from hushwave_client.storage.restore_guard import RestoreGuard
from hushwave_client.storage.store import Store
from hushwave_client.storage.switches import Switches, read_switches, set_switches
from hushwave_common.chance import derive
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.storage.settings import Settings
    from hushwave_client.storage.settings_file import SettingsFile, Value
    from hushwave_common.certificates import Credentials

FOLLOW_SECONDS = 0.5
"""How soon an agent follows a command that changed its rooms or settings. Waking up is a good part of its cost."""
TICK_SECONDS = 0.2
"""How soon it tells others of such a change. Grants and galleries are also read afresh at each use."""
RESTORED = HushwaveError(
    "This home was restored or copied, so sharing is paused and its grants are on hold. Forget again whoever had been "
    "forgotten.",
    "Then resume under Privacy.",
    terminal="Then resume under Privacy, or with `hushwave privacy --resume`.",
)


class Home:
    """Opening one touches nothing: the folder and its key are made when something is first kept.

    Every read gives what is on disk now, so a running agent follows what commands change.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings_path = folder / "settings.toml"
        self.store = Store(folder / "home.db", lambda: self._key, migrations={1: from_format_1})
        self.log = Store(folder / "audit.db", lambda: self._key, durable=False)
        self.guard = RestoreGuard(self.store)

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

    @cached_property
    def settings_file(self) -> "SettingsFile":
        from hushwave_client.storage.settings_file import SettingsFile  # `identify` needs none

        return SettingsFile(self.settings_path)

    def settings(self) -> "Settings":
        return self.settings_file.read()

    def change_setting(self, *keys: str, to: "Value") -> None:
        self.make_folder()
        self.settings_file.change({keys: to})

    def switches(self) -> Switches:
        return read_switches(self.store, self.guard)

    def switch(self, paused: bool | None = None, guest: bool | None = None) -> None:
        set_switches(self.store, self.guard, paused, guest)

    def credentials(self) -> "Credentials | None":
        return read_credentials(self.store)

    def keep_credentials(self, credentials: "Credentials") -> None:
        write_credentials(self.store, credentials)
