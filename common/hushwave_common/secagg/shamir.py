"""Shamir's sharing of 32-byte secrets: any `threshold` shares give the secret, and fewer say nothing of it."""

import secrets
from collections.abc import Mapping
from functools import lru_cache
from math import prod

PRIME = 2**256 + 297
SHARE_BYTES = 33


def split(secret: bytes, threshold: int, places: Mapping[str, int]) -> dict[str, bytes]:
    """A share for each holder, whose places are distinct and above 0."""
    coefficients = [int.from_bytes(secret), *(secrets.randbelow(PRIME) for _ in range(threshold - 1))]

    def value_at(place: int) -> int:
        value = 0
        for coefficient in reversed(coefficients):
            value = value * place + coefficient
        return value % PRIME

    return {holder: value_at(place).to_bytes(SHARE_BYTES) for holder, place in places.items()}


def combine(shares: Mapping[int, bytes]) -> bytes:
    """From shares by place. Too few, or a wrong one, give an unrelated value."""
    terms = zip(_weights(tuple(shares)), shares.values(), strict=True)
    return (sum(weight * int.from_bytes(share) for weight, share in terms) % PRIME).to_bytes(SHARE_BYTES)[1:]


@lru_cache(maxsize=64)
def _weights(places: tuple[int, ...]) -> list[int]:
    """Lagrange's basis at 0."""
    others = [[other for other in places if other != place] for place in places]
    return [
        prod(rest) * pow(prod(other - place for other in rest), -1, PRIME) % PRIME
        for place, rest in zip(places, others, strict=True)
    ]
