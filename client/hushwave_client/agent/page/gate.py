"""Who may use the page."""

import hmac
from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from hushwave_client.storage.settings import PageSettings


class TurnedAway(Exception):
    pass


def admit(peer: str, path: str, headers: Mapping[str, str], settings: PageSettings, token: str) -> str:
    """The path without its token. The token is its first part, so that no route lacks it and no cookie is needed."""
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and headers.get("Sec-Fetch-Mode") != "navigate":
        raise TurnedAway("Other sites may not use this page.")
    if ip_address(peer) == settings.ingress:
        return path
    if ip_address(peer).is_global:
        raise TurnedAway("This page serves the home network only.")
    host = headers.get("Host", "")
    if not _ours(host, settings.name):
        raise TurnedAway("This page does not answer to that host name. Use its address, or set page.name.")
    if "Origin" in headers and headers["Origin"] not in (f"http://{host}", f"https://{host}"):
        raise TurnedAway("Other sites may not use this page.")
    given, slash, rest = path.removeprefix("/").partition("/")
    if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
        raise TurnedAway("This link lacks the page's token, or has an old one. Run `hushwave page` for the link.")
    return slash + rest


def _ours(host: str, own_name: str) -> bool:
    """Another site can point a name of its own at this machine, but never an address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return (bool(name) and name in ("localhost", own_name.lower())) or bool(ip_address(name))
    except ValueError:
        return False
