"""What one certificate may ask of one replica. docs/servers.md lists these for operators."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

MAX_FAMILIES = 16
MAX_PROVIDERS = 256
MAX_ANSWER_BYTES = 2**18
MAX_OFFER_BYTES = 4096
MAX_OFFERS = 10_000
"""Of one provider, that have not expired."""
MAX_OPEN_CALLS = 4096
MAX_OPEN_QUERIES = 64
"""From one provider to one home."""
MAX_UNREAD_ANSWERS = 16
MAX_UNSENT_MESSAGES = 1024
MAX_ROUND_BYTES = 2**28
"""Of all updates in a round, which the leader holds at once. A large model is trained by fewer homes at a time."""
MAX_SKEW_SECONDS = 300
MAX_INVITES = 10_000
"""Names in one call of an operator."""
MAX_TAGS = 16
HELLO_SECONDS = 10
ANSWER_SECONDS = 5
PAGE = 100


@dataclass
class Rate:
    """Each spender may use `burst` at once, and gets `per_second` back."""

    per_second: float
    burst: float
    _rested_at: defaultdict[Hashable, float] = field(default_factory=lambda: defaultdict(float))

    def allows(self, spender: Hashable, now: float) -> bool:
        rested_at = max(self._rested_at[spender], now)
        if (rested_at - now) * self.per_second > self.burst - 1 + 1e-3:
            return False
        self._rested_at[spender] = rested_at + 1 / self.per_second
        return True
