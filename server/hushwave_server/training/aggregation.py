"""The coordinator's side of a round for one cohort, with no sockets or clocks: steps go out and replies come in."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1 import round_pb2 as wire
from hushwave_common.certificates import Holder, Role, Untrusted, certified
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector
from hushwave_common.secagg.ring import MAX_VALUE, decode, unpack, update_cap
from hushwave_common.secagg.shamir import SHARE_BYTES, combine
from hushwave_common.secagg.terms import KEYS, SEALED_BYTES, SEED_BYTES, SURVIVORS, Round, agree

Steps = dict[str, wire.RoundStep]
Replies = Mapping[str, wire.RoundReply]


class RoundFailed(HushwaveError):
    """Nothing was opened, or nothing that may be used."""


@dataclass(frozen=True)
class Opened:
    total: Vector
    homes: tuple[str, ...]
    noise: float
    """The standard deviation of each number in the total."""


class Aggregation:
    """`steps` is what goes out next. Each `take_` method gets the replies that came in time, and sets it anew.

    A home whose reply is missing, malformed or of the wrong size is out of the round.
    """

    def __init__(self, announcement: wire.Announcement, size: int, authorities: bytes, now: float) -> None:
        announced = announcement.SerializeToString()
        self._round, self._size, self._authorities, self._now = Round.of(announced), size, authorities, now
        self._holders: dict[str, Holder] = {}
        self.faulty: set[str] = set()
        """Homes whose shares were of no use."""
        self.opened: Opened | None = None
        self._send(self._round.cohort, wire.RoundStep(announcement=announced))

    def take_keys(self, replies: Replies) -> None:
        greetings = self._sound(replies, "keys", self._backed)
        self._noise = noise = median_low(reply.keys.noise for reply in greetings.values())
        self._keys = {home: r.keys for home, r in greetings.items() if abs(r.keys.noise - noise) <= 0.0004 * noise}
        self._require_threshold(self._keys)
        self._send(self._keys, wire.RoundStep(keys=wire.KeyList(keys=self._keys)))

    def take_shares(self, replies: Replies) -> None:
        sharers = self._sound(
            replies, "shares", lambda home, r: _holds(r.shares.shares, self._keys.keys() - {home}, SEALED_BYTES)
        )
        self.steps: Steps = {}
        for home in sharers:
            inbox = {peer: reply.shares.shares[home] for peer, reply in sharers.items() if peer != home}
            self.steps[home] = wire.RoundStep(serial=self._round.serial, shares=wire.SealedShares(shares=inbox))

    def take_updates(self, replies: Replies) -> None:
        """A home whose shares most others cannot read is left out if it can be spared: nobody could stand in for it."""
        updates = self._sound(replies, "update", lambda _, r: len(r.update.words) in (3 * self._size, 4 * self._size))
        complaints = Counter(peer for reply in updates.values() for peer in set(reply.update.unreadable))
        self.faulty = {home for home in self.steps if complaints[home] > len(updates) / 2}
        spared = [home for home in updates if home not in self.faulty]
        self._survivors = spared if len(spared) >= self._round.threshold else list(updates)
        self._lost = sorted(self.steps.keys() - self._survivors)
        self._total = np.zeros(self._size, np.uint32)
        for home in self._survivors:
            self._total += unpack(updates[home].update.words, self._size)
        self._send(self._survivors, wire.RoundStep(survivors=wire.Survivors(homes=self._survivors)))

    def take_confirmations(self, replies: Replies) -> None:
        statement = self._round.survivors_statement(self._survivors)
        confirmed = self._sound(
            replies,
            "confirmation",
            lambda home, r: self._holders[home].signed(r.confirmation.signature, SURVIVORS, statement),
        )
        signatures = {home: r.confirmation.signature for home, r in list(confirmed.items())[: self._round.threshold]}
        request = wire.UnmaskRequest(confirmations=signatures, seeds_of=self._survivors, keys_of=self._lost)
        self._send(confirmed, wire.RoundStep(unmask=request))

    def take_seeds(self, replies: Replies) -> None:
        """Each survivor gives the seeds of its own masks. The others' shares stand in for one that has gone."""
        sound = self._sound(
            replies,
            "revealed",
            lambda _, r: (
                len(r.revealed.own_seed) == SEED_BYTES and _holds(r.revealed.pair_seeds, self._lost, SEED_BYTES)
            ),
        )
        round_, revealed = self._round, {home: reply.revealed for home, reply in sound.items()}
        for home in self._survivors:
            seeds = revealed[home] if home in revealed else self._stand_in(home, revealed)
            self._total -= round_.own_mask(seeds.own_seed, self._size)
            for peer, seed in seeds.pair_seeds.items():
                self._total -= round_.pair_mask(home, peer, seed, self._size)
        total, homes = decode(self._total), len(self._survivors)
        signal = homes * (update_cap(len(round_.cohort)) + 1)
        noise = self._noise * (homes / (round_.threshold - 1)) ** 0.5
        if np.linalg.norm(total) > longest_sum(signal, noise, self._size):
            raise RoundFailed("The sum is longer than honest homes could make it.")
        self.opened = Opened(total, tuple(self._survivors), noise)

    def _stand_in(self, home: str, revealed: Mapping[str, wire.RevealedShares]) -> wire.RevealedShares:
        seeds = wire.RevealedShares(
            own_seed=self._secret(home, {h: r.seeds.get(home, b"") for h, r in revealed.items()})
        )
        for peer in self._lost:
            secret = self._secret(peer, {holder: r.keys.get(peer, b"") for holder, r in revealed.items()})
            seeds.pair_seeds[peer] = self._round.pair_seed(
                X25519PrivateKey.from_private_bytes(secret), self._keys[home].mask_key
            )
        return seeds

    def _secret(self, owner: str, shares: Mapping[str, bytes]) -> bytes:
        """A lack is laid to the owner only if more than one holder says so, as one could be lying."""
        usable = [(self._round.place(holder), share) for holder, share in shares.items() if len(share) == SHARE_BYTES]
        if len(usable) < self._round.threshold:
            if len(shares) - len(usable) > 1:
                self.faulty.add(owner)
            raise RoundFailed(f"Too few homes hold a share from {owner}, which has left the round.")
        return combine(dict(usable[: self._round.threshold]))

    def _backed(self, home: str, reply: wire.RoundReply) -> bool:
        keys, probe = reply.keys, X25519PrivateKey.generate()
        try:
            holder = self._holders[home] = certified(keys.certificate, Role.HOME, self._authorities, self._now)
            agree(probe, keys.cipher_key), agree(probe, keys.mask_key)  # refuses wrong sizes and weak points
        except (Untrusted, ValueError):
            return False
        signed = holder.signed(keys.signature, KEYS, self._round.keys_statement(keys))
        return signed and holder.name == home and keys.cipher_key != keys.mask_key and 0 <= keys.noise < MAX_VALUE

    def _send(self, homes: Collection[str], step: wire.RoundStep) -> None:
        step.serial = self._round.serial
        self.steps = dict.fromkeys(homes, step)

    def _sound(self, replies: Replies, kind: str, check: Callable[[str, wire.RoundReply], bool]) -> Replies:
        sound = {
            home: reply
            for home in self.steps
            if (reply := replies.get(home)) is not None
            and (reply.serial, reply.WhichOneof("reply")) == (self._round.serial, kind)
            and check(home, reply)
        }
        self._require_threshold(sound)
        return sound

    def _require_threshold(self, homes: Collection[str]) -> None:
        cohort, threshold = len(self._round.cohort), self._round.threshold
        if len(homes) < threshold:
            raise RoundFailed(f"{len(homes)} of {cohort} homes remain; {threshold} are needed.")


def longest_sum(signal: float, noise: float, size: int) -> float:
    """|s + z|² = |s|² + 2 s·z + |z|², with both random terms eight deviations above their usual size."""
    return float((signal**2 + 16 * signal * noise + (noise * (size**0.5 + 8)) ** 2) ** 0.5)


def _holds(shares: Mapping[str, bytes], homes: Collection[str], length: int) -> bool:
    return set(shares) == set(homes) and all(len(share) == length for share in shares.values())
