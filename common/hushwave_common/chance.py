"""Random numbers that nobody without the key can predict: AES-256 in counter mode."""

import os

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray


def derive(secret: bytes, *purpose: str | bytes) -> bytes:
    """A 32-byte key for one purpose, unrelated to the key for any other."""
    parts = (part.encode() if isinstance(part, str) else part for part in purpose)
    info = b"".join(len(part).to_bytes(4) + part for part in parts)
    return HKDF(hashes.SHA256(), 32, salt=b"hushwave.v1", info=info).derive(secret)


class Chance:
    """Fresh by default. The same 32-byte key gives the same numbers: for masks, and for seeded experiments."""

    def __init__(self, key: bytes | None = None) -> None:
        self._stream = Cipher(algorithms.AES256(key or os.urandom(32)), modes.CTR(bytes(16))).encryptor()

    def words(self, count: int) -> NDArray[np.uint32]:
        return np.frombuffer(self._stream.update(bytes(4 * count)), "<u4")

    def uniform(self, count: int) -> NDArray[np.float64]:
        """Strictly between 0 and 1."""
        return np.asarray(((self.words(2 * count).view("<u8") >> 12).view(np.int64) + 0.5) * 2.0**-52)

    def normal(self, count: int) -> NDArray[np.float64]:
        """Box and Muller's transform. The tails come from the radius, so the angle may have single precision."""
        pairs = np.empty((2, half := (count + 1) // 2))
        radius = np.sqrt(-2 * np.log(self.uniform(half)))
        angle = self.words(2 * half)[1::2].astype(np.float32) * (2 * np.pi / 2**32)
        np.multiply(radius, np.cos(angle), out=pairs[0])
        np.multiply(radius, np.sin(angle), out=pairs[1])
        return pairs.ravel()[:count]
