"""All that the page can read."""

from collections.abc import Awaitable, Callable

from hushwave_client.agent.page.orders import Answer
from hushwave_client.agent.page.views import health, now, privacy, setup, visits

VIEWS: dict[str, Callable[..., Awaitable[Answer]]] = {
    view.__name__: view
    for view in (now.now, now.guide, visits.visits, setup.setup, privacy.privacy, privacy.export, health.health)
}
