"""A home's keys and certificate in its federation."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, get_type_hints

from hushwave_client.storage.store import Store

if TYPE_CHECKING:
    from hushwave_common.certificates import Credentials


def read_credentials(store: Store) -> "Credentials | None":
    """None unless the home has joined a federation."""
    return store.cached("credentials", lambda found: _parsed(found[0]) if found else None)


def write_credentials(store: Store, credentials: "Credentials") -> None:
    store.put("credentials", "", json.dumps(asdict(credentials), default=bytes.decode).encode())


def _parsed(record: bytes) -> "Credentials":
    from hushwave_common.certificates import Credentials  # a home that works alone never loads X.509

    facts, kinds = json.loads(record), get_type_hints(Credentials)
    return Credentials(**facts | {name: pem.encode() for name, pem in facts.items() if kinds[name] is bytes})
