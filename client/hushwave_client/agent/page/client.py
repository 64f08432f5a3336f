"""The running agent, as a command on the same machine reaches it."""

import http.client
import json
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

import msgspec

from hushwave_client.agent.page.address import addresses, link
from hushwave_client.capture.live.health import Health
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError

PATIENCE_SECONDS = 120


def page_url(home: Home) -> str | None:
    """The link with its token. None when no agent is running."""
    return next((link(home, address) for address in addresses(home)), None)


def agent_status(home: Home) -> dict[str, Any] | None:
    """None when no agent is running. Each of its `rooms` has `room`, `verdict`, `name`, `trouble` and `health`."""
    return ask(home, "now") if addresses(home) else None


def agent_healths(home: Home) -> dict[str, Health]:
    """By source, for each receiver that a running agent holds."""
    rooms = status["rooms"] if (status := agent_status(home)) else []
    return {each["source"]: msgspec.convert(each["health"], Health) for room in rooms for each in room["receivers"]}


def ask(home: Home, route: str, order: dict[str, Any] | None = None) -> dict[str, Any]:
    """Reads a view or, with an order, carries out an action. What the agent refuses is raised here."""
    if (url := page_url(home)) is None:
        raise HushwaveError("The agent is not running. Start it with `hushwave agent`.")
    place = urlsplit(url)
    method, body = ("GET", None) if order is None else ("POST", json.dumps(order))
    try:
        with closing(http.client.HTTPConnection(place.netloc, timeout=PATIENCE_SECONDS)) as line:
            line.request(method, f"{place.path}api/{route}", body, {"Content-Type": "application/json"})
            response = line.getresponse()
            answer = response.read().decode()
    except (OSError, http.client.HTTPException) as error:
        raise HushwaveError(f"The agent does not answer ({error}). Look at its log, or restart it.") from error
    if response.status != 200:
        refusal = response.headers.get_content_type() == "application/json"
        raise HushwaveError(json.loads(answer)["terminal"] if refusal else answer)
    return dict(json.loads(answer))
