"""The token that opens a home's page."""

import base64
import os

from hushwave_client.storage.folder import Home


def token(home: Home) -> str:
    """Derived from the home's key, so that it is written nowhere and outlasts restarts, though not a restore."""
    salt: str = home.store.cached("page salt", lambda found: found[0].hex() if found else "")
    return base64.b32encode(home.secret("page token", salt, str(home.guard.restores()))[:20]).decode().lower()


def replace_token(home: Home) -> None:
    with home.store.transaction():
        home.store.put("page salt", "", os.urandom(16))
        home.guard.renew()
