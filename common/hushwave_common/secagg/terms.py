"""What an announcement fixes, and the signatures and masks that both sides derive from it."""

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from hushwave.v1.round_pb2 import Announcement, RoundKeys
from hushwave_common.chance import Chance, derive
from hushwave_common.secagg.ring import Words, threshold
from hushwave_common.secagg.shamir import SHARE_BYTES

KEYS = "round keys"
SURVIVORS = "round survivors"
SEED_BYTES = 32
SEALED_BYTES = 2 * SHARE_BYTES + 16


@dataclass(frozen=True)
class Round:
    serial: int
    digest: bytes
    """Of the whole announcement: homes that were given different models cannot agree on anything."""
    cohort: tuple[str, ...]

    @classmethod
    def of(cls, announced: bytes) -> Self:
        announcement = Announcement.FromString(announced)
        return cls(announcement.serial, hashlib.sha256(announced).digest(), tuple(announcement.cohort))

    @property
    def threshold(self) -> int:
        return threshold(len(self.cohort))

    def place(self, home: str) -> int:
        return self.cohort.index(home) + 1

    def keys_statement(self, keys: RoundKeys) -> bytes:
        return self.digest + struct.pack("<32s32sd?", keys.cipher_key, keys.mask_key, keys.noise, keys.fresh)

    def survivors_statement(self, survivors: Iterable[str]) -> bytes:
        return self.digest + bytes(sorted(map(self.place, survivors)))

    def own_mask(self, seed: bytes, size: int) -> Words:
        return Chance(derive(seed, "own mask", self.digest)).words(size)

    def pair_seed(self, key: X25519PrivateKey, peer_key: bytes) -> bytes:
        return derive(agree(key, peer_key), "pair mask", self.digest)

    def pair_mask(self, home: str, peer: str, seed: bytes, size: int) -> Words:
        """What `home` adds for `peer`, who adds the opposite."""
        mask = Chance(seed).words(size)
        return mask if home < peer else -mask


def agree(key: X25519PrivateKey, peer_key: bytes) -> bytes:
    return key.exchange(X25519PublicKey.from_public_bytes(peer_key))
