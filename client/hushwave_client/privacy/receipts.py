"""Receipts for the numbers that the coordinator remembers for a home, so that it can recall but not invent them."""

import hmac
from dataclasses import dataclass
from typing import Literal, Self

from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Credentials
from hushwave_common.chance import derive

Subject = Literal["update", "withdrawals"]


@dataclass(frozen=True)
class Receipts:
    key: bytes

    @classmethod
    def of(cls, home: Home, credentials: Credentials) -> Self:
        """For one membership, because rounds are numbered anew in the next."""
        return cls(home.secret("receipts", credentials.holder.identity.hex()))

    def make(self, subject: Subject, number: int) -> bytes:
        return derive(self.key, subject, str(number))

    def confirmed(self, subject: Subject, number: int, receipt: bytes) -> int:
        """The number if the receipt is this home's own for it, and otherwise 0."""
        return number if hmac.compare_digest(receipt, self.make(subject, number)) else 0
