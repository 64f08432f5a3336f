"""What a home tells its operator of its health, if the household has chosen to. None of it depends on who is in."""

from collections.abc import Mapping

from hushwave.v1.home_pb2 import Health

DEAD_SECONDS = 60
"""A radio that drops out for less is not told of, so that no moment in the home shows."""


class HealthCheck:
    def __init__(self, coordinator_time: float, monotonic: float) -> None:
        """Both clocks as they stood at one moment."""
        self._coordinator_ahead = coordinator_time - monotonic
        self._silent_since: dict[str, float] = {}

    def health(self, live: Mapping[str, bool], held_grants: int, now: float, monotonic: float) -> Health:
        """`live` says of each receiver whether it gives signal."""
        self._silent_since = {radio: self._silent_since.get(radio, monotonic) for radio in live if not live[radio]}
        return Health(
            shared=True,
            dead_radios=sum(monotonic - since >= DEAD_SECONDS for since in self._silent_since.values()),
            no_radio=not live,
            clock_minutes=int((now - monotonic - self._coordinator_ahead) / 60),
            held_grants=held_grants,
        )
