"""`settings.toml` as people type it, under overrides such as HUSHWAVE_PRIVACY__MIN_COHORT=5."""

import difflib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import is_dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from hushwave_client.storage.locks import exclusive
from hushwave_client.storage.names import tidy_name
from hushwave_client.storage.settings import LOOPBACK, Settings
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically

FORMAT = 1
MAX_BYTES = 2**16
PREFIX = "HUSHWAVE_"
YES_AND_NO = {"yes": True, "on": True, "no": False, "off": False}

Value = str | int | float | bool | list[str] | None
Keys = tuple[str, ...]


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._version: tuple[int, int] | None = None
        self._last: Settings | None = None

    def read(self) -> Settings:
        """As on disk now."""
        try:
            status = self.path.stat()
            version = status.st_ino, status.st_ctime_ns
        except FileNotFoundError:
            version = None
        if self._last is None or self._version != version:
            self._last, self._version = read_settings(self.path), version
        return self._last

    def last_readable(self) -> Settings:
        """For what a slip in the file must never stop: pausing, revoking, forgetting, and the page that offers them.

        The defaults, if this program has never been able to read the file.
        """
        with suppress(HushwaveError, OSError):
            self.read()
        return self._last or Settings()

    def locked(self) -> AbstractContextManager[None]:
        """Hold it from reading the settings to changing them, where the change depends on what was read."""
        return _lock(self.path)

    def change(self, changes: Mapping[Keys, Value]) -> None:
        change_settings(self.path, changes)

    def rename_room(self, old: str, new: str) -> None:
        with _editing(self.path) as document:
            table: Any = document[tidy_name("rooms", document)]
            table[new] = table.pop(tidy_name(old, table)).unwrap()

    def require_changeable(self, *keys: str) -> None:
        """Refuses a setting or section that the environment overrides, where a change to the file would be in vain."""
        if any(found[: len(keys)] == [key.lower() for key in keys] for found, _ in _overrides()):
            raise HushwaveError(
                f"A {PREFIX} variable in the environment sets {'.'.join(keys)}, so nothing was changed. "
                "Change it there."
            )


def read_settings(path: Path) -> Settings:
    return _checked(_document(path), path)


def change_settings(path: Path, changes: Mapping[Keys, Value]) -> None:
    """Sets keys such as `("rooms", "Hall", "source")`, or removes them for None. Comments and layout stay."""
    with _editing(path) as document:
        for keys, value in changes.items():
            _set(document, keys, value, path)


def _lock(path: Path) -> AbstractContextManager[None]:
    return exclusive(path.with_suffix(".lock"))


@contextmanager
def _editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    with _lock(path):
        yield (document := _document(path))
        _checked(document, path)
        write_atomically(path, tomlkit.dumps(document).encode())


def _document(path: Path) -> tomlkit.TOMLDocument:
    if not path.exists():
        return tomlkit.parse(f"format = {FORMAT}\n")
    if path.stat().st_size > MAX_BYTES:
        raise HushwaveError(f"{path} is over {MAX_BYTES >> 10} kB, which no settings need. Check that it is the file.")
    try:
        return tomlkit.parse(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise HushwaveError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (TOMLKitError, RecursionError) as error:
        raise HushwaveError(
            f"{path} is not valid TOML.", 'A setting looks like: source = "serial:/dev/ttyUSB0"', detail=error
        ) from None


def _set(table: MutableMapping[str, Any], keys: Sequence[str], value: Value, path: Path) -> None:
    *sections, key = keys
    for section in sections:
        table = table.setdefault(tidy_name(section, table), {})
        if not isinstance(table, MutableMapping):
            raise _wrong(f"{section} is not a section", path)
    if value is None:
        table.pop(tidy_name(key, table), None)
    else:
        table[tidy_name(key, table)] = value


def _checked(document: tomlkit.TOMLDocument, path: Path) -> Settings:
    typed = document.unwrap()
    if str(version := typed.pop(tidy_name("format", typed), FORMAT)) != str(FORMAT):
        raise HushwaveError(
            f"{path} has format {version}, and this release reads {FORMAT}. Upgrade Hushwave, or correct that line."
        )
    try:
        typed = _tidied(typed, Settings)
        for keys, value in _overrides():
            _set(typed, keys, value, path)
        return msgspec.convert(_tidied(typed, Settings), Settings, strict=False, dec_hook=_address)
    except ValueError as error:
        raise _wrong(str(error).replace("$.", "").replace("`", "'"), path) from None


def _overrides() -> Iterator[tuple[list[str], str]]:
    for variable, value in os.environ.items():
        keys = variable.removeprefix(PREFIX).lower().split("__")
        if value and variable.startswith(PREFIX) and keys[0] in get_type_hints(Settings):
            yield keys, value


def _tidied(typed: Any, kind: Any) -> Any:
    """Forgives case, dashes, stray spaces, and quotes where none are needed or none where some are."""
    if isinstance(typed, dict) and is_dataclass(kind):
        return _section(typed, get_type_hints(kind))
    if isinstance(typed, dict) and get_origin(kind) is dict:
        _require_distinct([tidy_name(name).casefold() for name in typed])
        return {tidy_name(name): _tidied(each, get_args(kind)[1]) for name, each in typed.items()}
    if isinstance(typed, str) and get_origin(kind) is list:
        return json.loads(typed) if typed.startswith("[") else [typed]
    if isinstance(typed, str) and kind in (bool, bool | None):
        return YES_AND_NO.get(typed.strip().lower(), typed.strip())
    return str(typed).strip() if type(typed) in (str, int, float) else typed


def _section(typed: dict[str, Any], kinds: dict[str, Any]) -> dict[str, Any]:
    """An unknown key is refused, since a mistyped one would be silently unset. Spaces in a password count."""
    _require_distinct(keys := [spelling.lower().replace("-", "_") for spelling in typed])
    section = {}
    for key, value in zip(keys, typed.values(), strict=True):
        if key not in kinds:
            choices = difflib.get_close_matches(key, kinds, 1) or kinds
            raise ValueError(f"there is no setting {key!r}; try {' or '.join(choices)}")
        if value != "":
            section[key] = str(value) if key == "password" else _tidied(value, kinds[key])
    return section


def _require_distinct(keys: list[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ValueError(f"{key!r} is there twice, in different spellings")


def _address(_kind: type, typed: Any) -> IPv4Address:
    return LOOPBACK if str(typed).lower() == "localhost" else IPv4Address(str(typed))


def _wrong(problem: str, path: Path) -> HushwaveError:
    return HushwaveError(f"A setting is wrong ({problem}).", f"Correct it in {path} or in its {PREFIX} variable.")
