"""What a home tells its operator of its health, if the household has chosen to. None of it depends on who is in."""

from collections.abc import Mapping

from hushwave.v1.home_pb2 import Health

DEAD_SECONDS = 60
"""A radio that drops out for less is not told of, so that no moment in the home shows."""


class HealthCheck:
    """Outlasts connections, and must hear of the radios all the while, or two short gaps would pass for a long one."""

    def __init__(self) -> None:
        self._silent_since: dict[str, float] = {}
        self._dead = self._radios = 0

    def hear(self, live: Mapping[str, bool], monotonic: float) -> None:
        """`live` says of each receiver whether it gives signal."""
        self._silent_since = {radio: self._silent_since.get(radio, monotonic) for radio in live if not live[radio]}
        self._dead = sum(monotonic - since >= DEAD_SECONDS for since in self._silent_since.values())
        self._radios = len(live)

    def health(self, held_grants: int, seconds_ahead: float) -> Health:
        """`seconds_ahead` is of this clock over the coordinator's."""
        return Health(
            shared=True,
            dead_radios=self._dead,
            no_radio=not self._radios,
            clock_minutes=int(seconds_ahead / 60),
            held_grants=held_grants,
        )
