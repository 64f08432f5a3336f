"""Who may see the page, and who may change things on it."""

import hmac
from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from hushwave_client.agent.home_assistant.accounts import accounts
from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings import PageSettings, Settings

EVERYONE = "*"
USER = "X-Remote-User-Id"
OTHER_SITES = "Other sites may not use this page."


class TurnedAway(Exception):
    pass


def admit(peer: str, path: str, headers: Mapping[str, str], settings: Settings, token: str) -> str:
    """The path without its token. The token is its first part, so that no route lacks it and no cookie is needed."""
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and headers.get("Sec-Fetch-Mode") != "navigate":
        raise TurnedAway(OTHER_SITES)
    if proxied(peer, settings.page):
        _check_proxied(headers, settings)
        return path
    if ip_address(peer).is_global:
        raise TurnedAway("This page serves the home network only.")
    _check_host(host := headers.get("Host", ""), settings.page.name)
    _check_origin(headers, host)
    given, slash, rest = path.removeprefix("/").partition("/")
    if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
        raise TurnedAway("This link lacks the page's token, or has an old one. Ask whoever runs Hushwave for it.")
    return slash + rest


def proxied(peer: str, settings: PageSettings) -> bool:
    return ip_address(peer) == settings.ingress


async def require_right(headers: Mapping[str, str], home: Home, *, administering: bool) -> None:
    """For a change that comes through the proxy. Only an administrator decides who else may make them."""
    editors = () if administering else home.settings_file.last_readable().page.editors
    if EVERYONE in editors:
        return
    account = (await accounts(home)).get(_signed_in(headers))
    if account is None or not (account.administrator or account.id in editors):
        others = "" if administering else ", or someone whom they have allowed under Privacy,"
        raise TurnedAway(f"Only an administrator of Home Assistant{others} may change this.")


def _check_proxied(headers: Mapping[str, str], settings: Settings) -> None:
    """Home Assistant has many names, but its sign-in is a cookie, which a browser sends only to the name that set it.

    A proxy in front may drop the port from the host, so a browser's own word that the origin is the same counts too.
    """
    host = headers.get("X-Forwarded-Host", headers.get("Host", "")).partition(",")[0].strip()
    if not (settings.home_assistant.url and _signed_in(headers)):
        for each in (host, headers.get("Host", "")):
            _check_host(each, settings.page.name)
    if headers.get("Sec-Fetch-Site") != "same-origin":
        _check_origin(headers, host)


def _signed_in(headers: Mapping[str, str]) -> str:
    """The Supervisor drops a browser's own header only if it is spelt like its own, so no other spelling counts."""
    given = [name for name, _ in headers.items() if name.lower() == USER.lower()]
    return headers[USER] if given == [USER] else ""


def _check_origin(headers: Mapping[str, str], host: str) -> None:
    if "Origin" in headers and headers["Origin"] not in (f"http://{host}", f"https://{host}"):
        raise TurnedAway(OTHER_SITES)


def _check_host(host: str, own_name: str) -> None:
    """Another site can point a name of its own at this machine, but never an address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if not name or name not in ("localhost", own_name.lower()):
            ip_address(name)
    except ValueError:
        raise TurnedAway("This page does not answer to that host name. Use its address, or set page.name.") from None
