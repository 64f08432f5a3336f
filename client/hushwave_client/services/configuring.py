"""Changes to the settings that depend on what they hold, and must not replace anything unasked."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from hushwave_client.capture.live.setting import parse_source
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import choose_room, room_names, source_of, sources_of
from hushwave_client.storage.settings import MqttSettings
from hushwave_client.storage.settings_file import Keys, SettingsFile, Value
from hushwave_common.errors import HushwaveError


def set_source(
    home: Home, typed_room: str, source: str, *, replacing: bool, further: Sequence[str] | None = None
) -> str:
    """The room's name. One that has a radio gets another only when `replacing`. None keeps its further receivers."""
    home.make_folder()
    with home.settings_file.locked():
        room = choose_room(typed_room, room_names(home), may_be_new=True)
        if not replacing and source_of(home, room) not in ("", source):
            raise HushwaveError(f"There is already a room called {room}. Choose another name, or change its radio.")
        staying = sources_of(home, room)[1:] if further is None else []
        _require_unused(home, room, [source, *(further or ())], [each for each in staying if each != source])
        changes: dict[Keys, Value] = {("rooms", room, "source"): source}
        if further is not None:
            changes["rooms", room, "receivers"] = list(further) or None
        for keys in changes:
            home.settings_file.require_changeable(*keys)
        home.settings_file.change(changes)
    return room


def set_receiver(home: Home, room: str, source: str, *, wanted: bool) -> None:
    """Adds or removes one of a room's further receivers."""
    with home.settings_file.locked():
        if wanted:
            _require_unused(home, room, [source], sources_of(home, room))
        further = [each for each in sources_of(home, room)[1:] if each != source] + [source] * wanted
        home.settings_file.require_changeable("rooms", room, "receivers")
        home.settings_file.change({("rooms", room, "receivers"): further or None})


def _require_unused(home: Home, room: str, new: Sequence[str], staying: Sequence[str]) -> None:
    """A radio that is heard twice would put one person in two rooms, or count as its own second opinion."""
    used = [(other, each) for other in room_names(home) if other != room for each in sources_of(home, other)]
    own = list(staying)
    for source in new:
        if other := next((other for other, each in used if _same_radio(source, each)), None):
            raise HushwaveError(
                f"The room {other} already listens to that radio. Choose another, or change that room's radio first.",
                terminal="To swap two rooms' radios, change both in settings.toml.",
            )
        if twin := next((each for each in own if _same_radio(source, each)), None):
            raise HushwaveError(f"{source} is the same radio as {twin}. A room can have each radio only once.")
        own.append(source)


def _same_radio(one: str, other: str) -> bool:
    """However it is written. A source without a node or a transmitter may follow any, and a replay is no radio."""
    try:
        a, b = parse_source(one), parse_source(other)
    except HushwaveError:  # a slip in the settings, which the agent reports
        return False
    if a.kind == "replay" or (a.kind, a.port) != (b.kind, b.port):
        return False
    if (a.place != b.place) if a.port else (os.path.realpath(a.place) != os.path.realpath(b.place)):
        return False
    nodes, transmitters = {a.node, b.node} - {None}, {a.transmitter, b.transmitter} - {""}
    return a.kind == "serial" or (len(nodes) < 2 and len(transmitters) < 2)  # a serial port has one reader


def set_broker(file: SettingsFile, host: str, port: int, username: str, password: str) -> None:
    """A blank password means the saved one, but only ever for the broker and user that it was given for."""
    name, colon, digits = (host := host.strip()).partition(":")
    if colon and digits.isdecimal() and len(digits) <= 5:
        host, port = name, int(digits)
    try:
        wanted = MqttSettings(host, port, username.strip(), password)
    except ValueError:
        raise HushwaveError(f"{host[:80]!r} is no broker. Give its name or address, such as 192.168.1.5.") from None
    with file.locked():
        saved, values = file.read().mqtt, {key: getattr(wanted, key) for key in ("host", "port", "username")}
        same = (saved.host.lower(), saved.port, saved.username) == (host.lower(), port, wanted.username)
        for key in values:
            if values[key] != getattr(saved, key) and (host or key == "host"):
                file.require_changeable("mqtt", key)
        if host and (password or not same):
            file.require_changeable("mqtt", "password")
        if saved.password and wanted.username and not (password or same):
            raise HushwaveError("The saved password is for another broker or user. Type the password for this one.")
        if password or not same:
            values["password"] = password
        file.change({("mqtt", key): value for key, value in values.items()})


def set_home_assistant(file: SettingsFile, url: str, token: str) -> None:
    """No address disconnects. A blank token means the saved one, but only for the address that it was given for."""
    url, token = url.strip() and _origin(url.strip()), token.strip()
    with file.locked():
        for key in ("url", "token"):
            file.require_changeable("home_assistant", key)
        saved = file.read().home_assistant
        token = token or (saved.token if saved.url == url else "")
        if url and not token:
            raise HushwaveError("Home Assistant needs a token.", "Make one in your profile there, under Security.")
        file.change({("home_assistant", "url"): url or None, ("home_assistant", "token"): token if url else None})


def _origin(typed: str) -> str:
    """People paste the address of whichever page they are on, or leave out its start."""
    with suppress(ValueError):
        parts = urlsplit(typed if "://" in typed else f"http://{typed}")
        if parts.scheme in ("http", "https") and re.fullmatch(r"[\w.:\[\]-]{1,260}", parts.netloc) and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.lower()}"
    raise HushwaveError(f"{typed[:80]!r} is no address.", "Give one such as http://homeassistant.local:8123.")


def set_privacy(file: SettingsFile, **wanted: Value) -> None:
    """Settings of that section. None leaves one as it is."""
    changes: dict[Keys, Value] = {("privacy", key): value for key, value in wanted.items() if value is not None}
    with file.locked():
        for keys in changes:
            file.require_changeable(*keys)
        file.change(changes)


def allow_account(file: SettingsFile, account: str, allowed: bool) -> None:
    """Whether a Home Assistant account that is no administrator may change things on the page."""
    with file.locked():
        file.require_changeable("page", "editors")
        others = [each for each in file.read().page.editors if each != account]
        file.change({("page", "editors"): [*others, account] if allowed else others})
