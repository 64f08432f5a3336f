"""The coordinator's side of a round for one cohort, with no sockets or clocks: steps go out and replies come in."""

from collections.abc import Callable, Collection, Generator, Mapping
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1 import round_pb2 as wire
from hushwave_common.certificates import Holder, Role, Untrusted, certified
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector
from hushwave_common.secagg.ring import MAX_RECORDINGS, MAX_VALUE, Words, decode, unpack
from hushwave_common.secagg.shamir import SHARE_BYTES, combine
from hushwave_common.secagg.terms import KEYS, SEALED_BYTES, SURVIVORS, Round, agree

Steps = dict[str, wire.RoundStep]
Replies = Mapping[str, wire.RoundReply]


class RoundFailed(HushwaveError):
    """Nothing was opened, or nothing that may be used."""


@dataclass(frozen=True)
class Opened:
    total: Vector
    homes: tuple[str, ...]


def tally(
    announcement: wire.Announcement, size: int, authorities: bytes, now: float
) -> Generator[Steps, Replies, Opened]:
    """Yields a step for each home that remains, and is sent the replies that came in time.

    A home whose reply is missing, malformed or of the wrong size is out of the round.
    """
    round_, serial = Round.of(announcement), announcement.serial

    def exchange(
        steps: Steps, kind: str, sound: Callable[[str, wire.RoundReply], bool]
    ) -> Generator[Steps, Replies, dict[str, wire.RoundReply]]:
        replies = yield steps
        return quorum(
            {
                home: reply
                for home, reply in sorted(replies.items())
                if home in steps and reply.serial == serial and reply.WhichOneof("reply") == kind and sound(home, reply)
            }
        )

    def quorum(replies: dict[str, wire.RoundReply]) -> dict[str, wire.RoundReply]:
        if len(replies) < round_.threshold:
            raise RoundFailed(f"{len(replies)} of {len(round_.cohort)} homes remain; {round_.threshold} are needed.")
        return replies

    holders: dict[str, Holder] = {}

    def backed(home: str, reply: wire.RoundReply) -> bool:
        keys, probe = reply.keys, X25519PrivateKey.generate()
        try:
            holders[home] = certified(keys.certificate, Role.HOME, authorities, now)
            agree(probe, keys.cipher_key), agree(probe, keys.mask_key)  # refuses wrong sizes and weak points
        except (Untrusted, ValueError):
            return False
        signed = holders[home].signed(keys.signature, KEYS, round_.keys_statement(keys))
        return signed and holders[home].name == home and 0 <= keys.noise < MAX_VALUE

    step = wire.RoundStep(serial=serial, announcement=announcement)
    greetings = yield from exchange(dict.fromkeys(round_.cohort, step), "keys", backed)
    noise = median_low(reply.keys.noise for reply in greetings.values())
    greetings = quorum({home: r for home, r in greetings.items() if abs(r.keys.noise - noise) <= 0.0004 * noise})
    keys = {home: reply.keys for home, reply in greetings.items()}

    sharers = yield from exchange(
        dict.fromkeys(keys, wire.RoundStep(serial=serial, keys=wire.KeyList(keys=keys))),
        "shares",
        lambda home, reply: _holds(reply.shares.shares, keys.keys() - {home}, SEALED_BYTES),
    )
    inboxes = {
        home: wire.SealedShares(shares={peer: sharers[peer].shares.shares[home] for peer in sharers if peer != home})
        for home in sharers
    }
    updates = yield from exchange(
        {home: wire.RoundStep(serial=serial, shares=inbox) for home, inbox in inboxes.items()},
        "update",
        lambda _, reply: len(reply.update.words) in (3 * size, 4 * size),
    )
    survivors, lost = list(updates), sorted(sharers.keys() - updates.keys())
    total = np.zeros(size, np.uint32)
    while updates:
        total += unpack(updates.popitem()[1].update.words, size)

    statement = round_.survivors_statement(survivors)
    confirmed = yield from exchange(
        dict.fromkeys(survivors, wire.RoundStep(serial=serial, survivors=wire.Survivors(homes=survivors))),
        "confirmation",
        lambda home, reply: holders[home].signed(reply.confirmation.signature, SURVIVORS, statement),
    )
    signatures = {home: reply.confirmation.signature for home, reply in list(confirmed.items())[: round_.threshold]}
    request = wire.UnmaskRequest(confirmations=signatures, seeds_of=survivors, keys_of=lost)
    revealed = yield from exchange(
        dict.fromkeys(confirmed, wire.RoundStep(serial=serial, unmask=request)),
        "revealed",
        lambda _, r: _holds(r.revealed.seeds, survivors, SHARE_BYTES) and _holds(r.revealed.keys, lost, SHARE_BYTES),
    )
    shares = {round_.place(home): reply.revealed for home, reply in list(revealed.items())[: round_.threshold]}
    opened = decode(_unmask(round_, total, request, shares, keys))
    if np.linalg.norm(opened) > _longest_sum(len(survivors), size, noise / (round_.threshold - 1) ** 0.5):
        raise RoundFailed("The sum is longer than honest homes could make it.")
    return Opened(opened, tuple(survivors))


def _holds(shares: Mapping[str, bytes], homes: Collection[str], length: int) -> bool:
    return set(shares) == set(homes) and all(len(share) == length for share in shares.values())


def _unmask(
    round_: Round,
    total: Words,
    request: wire.UnmaskRequest,
    shares: Mapping[int, wire.RevealedShares],
    keys: Mapping[str, wire.RoundKeys],
) -> Words:
    for home in request.seeds_of:
        total -= round_.own_mask(combine({place: held.seeds[home] for place, held in shares.items()}), len(total))
    for home in request.keys_of:
        key = X25519PrivateKey.from_private_bytes(combine({place: held.keys[home] for place, held in shares.items()}))
        for peer in request.seeds_of:
            total += round_.pair_mask(home, key, peer, keys[peer].mask_key, len(total))
    return total


def _longest_sum(homes: int, size: int, noise_per_home: float) -> float:
    """Every home at the public cap and pulling one way, with noise eight deviations longer than usual."""
    return float(homes * (MAX_RECORDINGS + 1) + noise_per_home * homes**0.5 * (size**0.5 + 8))
