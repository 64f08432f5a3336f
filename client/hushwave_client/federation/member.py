"""A home's side of a round. It trusts the registrar's certificates, and nothing that the coordinator says."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hushwave.v1 import round_pb2 as wire
from hushwave_common.certificates import Credentials, Holder, Role, Untrusted, certified
from hushwave_common.chance import derive
from hushwave_common.errors import HushwaveError
from hushwave_common.secagg.ring import MAX_COHORT, MIN_COHORT, Words, pack
from hushwave_common.secagg.shamir import SHARE_BYTES, split
from hushwave_common.secagg.terms import KEYS, SURVIVORS, Round, agree

STEPS = ("keys", "shares", "survivors", "unmask")
FRESH_ONE_IN = 3
"""A home starts paying for a run only if this is true of its cohort. Coordinators wait for one in two."""
NONCE = bytes(12)  # each key seals one message


class Refused(HushwaveError):
    def __init__(self, reason: wire.Refusal.ValueType, why: str) -> None:
        super().__init__(f"This home left a round: {why}.")
        self.reason = reason


def require(condition: object, reason: wire.Refusal.ValueType, why: str) -> None:
    if not condition:
        raise Refused(reason, why)


class Member:
    """One home in one round. It takes each step once and in order, and none after a refusal."""

    def __init__(
        self,
        announced: bytes,
        credentials: Credentials,
        noise: float,
        min_cohort: int = MIN_COHORT,
        *,
        fresh: bool = True,
        committed: bool = False,
    ) -> None:
        """`fresh`: it has enough new recordings for a run. `committed`: it has paid for this run already."""
        self.round, self.name, self.noise = Round.of(announced), credentials.holder.name, noise
        self._fresh, self._committed = fresh or committed, committed
        cohort = list(self.round.cohort)
        require(
            self.name in cohort and cohort == sorted(set(cohort)) and len(cohort) <= MAX_COHORT,
            wire.REFUSAL_MALFORMED,
            "the cohort is malformed",
        )
        require(len(cohort) >= max(min_cohort, MIN_COHORT), wire.REFUSAL_SMALL_COHORT, "the cohort is too small")
        self._steps = list(STEPS)
        self._cipher_secret, self._mask_secret, self._seed = (os.urandom(32) for _ in range(3))
        self._keys: dict[str, bytes] = {}  # serialized RoundKeys, so that a member can be pickled between steps
        self._agreed: dict[str, bytes] = {}
        self._shares: dict[str, bytes] = {}
        self._pair_seeds: dict[str, bytes] = {}
        self._survivors: set[str] = set()

    def greet(self, credentials: Credentials) -> wire.RoundReply:
        cipher_key, mask_key = self._public_keys()
        keys = wire.RoundKeys(
            certificate=credentials.der, cipher_key=cipher_key, mask_key=mask_key, noise=self.noise, fresh=self._fresh
        )
        keys.signature = credentials.sign(KEYS, self.round.keys_statement(keys))
        return wire.RoundReply(serial=self.round.serial, keys=keys)

    def reply(
        self, step: wire.RoundStep, credentials: Credentials, update: Callable[[], Words], now: float
    ) -> wire.RoundReply:
        """`update` is called once, and only when the masks that will hide it are certain."""
        steps, self._steps = self._steps, []
        kind, serial = step.WhichOneof("step"), self.round.serial
        require(step.serial == serial and steps[:1] == [kind], wire.REFUSAL_REPLAY, "a step came twice or out of turn")
        match kind:
            case "keys":
                reply = wire.RoundReply(serial=serial, shares=self._share(step.keys, credentials, now))
            case "shares":
                reply = wire.RoundReply(serial=serial, update=self._mask(step.shares, update))
            case "survivors":
                reply = wire.RoundReply(serial=serial, confirmation=self._confirm(step.survivors, credentials))
            case _:
                reply = wire.RoundReply(serial=serial, revealed=self._reveal(step.unmask, credentials, now))
        self._steps = steps[1:]
        return reply

    def _share(self, listed: wire.KeyList, credentials: Credentials, now: float) -> wire.SealedShares:
        self._require_quorum(listed.keys, among=self.round.cohort)
        self._keys = {home: keys.SerializeToString() for home, keys in listed.keys.items()}
        for home, keys in listed.keys.items():
            signed = self._holder(home, credentials, now).signed(keys.signature, KEYS, self.round.keys_statement(keys))
            require(signed, wire.REFUSAL_DISAGREEMENT, f"{home} did not sign these keys for this round and model")
            require(keys.noise >= 0.999 * self.noise, wire.REFUSAL_DISAGREEMENT, f"{home} would add too little noise")
        published = [key for keys in listed.keys.values() for key in (keys.cipher_key, keys.mask_key)]
        require(
            set(self._public_keys()) <= set(published) and len(set(published)) == len(published),
            wire.REFUSAL_REPLAY,
            "the keys are stale or repeated",
        )
        require(all(len(key) == 32 for key in published), wire.REFUSAL_MALFORMED, "a key has the wrong size")
        worthwhile = sum(keys.fresh for keys in listed.keys.values()) >= len(listed.keys) / FRESH_ONE_IN
        require(self._committed or worthwhile, wire.REFUSAL_NO_GAIN, "too few homes have new recordings")

        cipher_secret = X25519PrivateKey.from_private_bytes(self._cipher_secret)
        self._agreed = {
            home: agree(cipher_secret, k.cipher_key) for home, k in listed.keys.items() if home != self.name
        }
        places = {home: self.round.place(home) for home in listed.keys}
        seeds, secrets = (split(secret, self.round.threshold, places) for secret in (self._seed, self._mask_secret))
        self._shares = {self.name: seeds[self.name] + secrets[self.name]}
        sealed = {
            peer: self._cipher(peer, self.name).encrypt(NONCE, seeds[peer] + secrets[peer], None)
            for peer in self._agreed
        }
        return wire.SealedShares(shares=sealed)

    def _mask(self, sealed: wire.SealedShares, update: Callable[[], Words]) -> wire.MaskedUpdate:
        """A share that does not open costs its sender, who then cannot be stood in for, and never this home."""
        self._require_quorum([self.name, *sealed.shares], among=self._keys)
        secret = X25519PrivateKey.from_private_bytes(self._mask_secret)
        for peer, share in sealed.shares.items():
            self._pair_seeds[peer] = self.round.pair_seed(secret, wire.RoundKeys.FromString(self._keys[peer]).mask_key)
            with suppress(InvalidTag):
                self._shares[peer] = self._cipher(peer, peer).decrypt(NONCE, share, None)
        words = update()
        masked = words + self.round.own_mask(self._seed, len(words))
        for peer, seed in self._pair_seeds.items():
            masked += self.round.pair_mask(self.name, peer, seed, len(words))
        unreadable = sorted(self._pair_seeds.keys() - self._shares.keys())
        return wire.MaskedUpdate(words=pack(masked, self.noise), unreadable=unreadable)

    def _confirm(self, survivors: wire.Survivors, credentials: Credentials) -> wire.Confirmation:
        self._require_quorum(survivors.homes, among=[self.name, *self._pair_seeds])
        self._survivors = set(survivors.homes)
        return wire.Confirmation(signature=credentials.sign(SURVIVORS, self.round.survivors_statement(self._survivors)))

    def _reveal(self, request: wire.UnmaskRequest, credentials: Credentials, now: float) -> wire.RevealedShares:
        seeds_of, keys_of = set(request.seeds_of), set(request.keys_of)
        require(not seeds_of & keys_of, wire.REFUSAL_BOTH_SHARES, "both kinds of share of one home were asked for")
        statement = self.round.survivors_statement(self._survivors)
        confirmed = [
            home
            for home, signature in request.confirmations.items()
            if home in self._survivors and self._holder(home, credentials, now).signed(signature, SURVIVORS, statement)
        ]
        require(
            len(confirmed) >= self.round.threshold
            and seeds_of == self._survivors
            and keys_of == self._pair_seeds.keys() - self._survivors,
            wire.REFUSAL_DISAGREEMENT,
            "too few homes signed the same survivors",
        )
        return wire.RevealedShares(
            seeds={home: self._shares[home][:SHARE_BYTES] for home in seeds_of & self._shares.keys()},
            keys={home: self._shares[home][SHARE_BYTES:] for home in keys_of & self._shares.keys()},
            own_seed=self._seed,
            pair_seeds={home: self._pair_seeds[home] for home in keys_of},
        )

    def _require_quorum(self, homes: Collection[str], among: Collection[str]) -> None:
        require(
            self.name in homes and len(set(homes)) == len(homes) and set(homes) <= set(among),
            wire.REFUSAL_MALFORMED,
            "a list of homes does not follow from the step before",
        )
        require(len(homes) >= self.round.threshold, wire.REFUSAL_SMALL_COHORT, "too few homes remain")

    def _holder(self, home: str, credentials: Credentials, now: float) -> Holder:
        certificate = wire.RoundKeys.FromString(self._keys[home]).certificate
        try:
            holder = certified(certificate, Role.HOME, credentials.authorities, now)
        except Untrusted as error:
            raise Refused(wire.REFUSAL_UNBACKED_KEYS, f"no valid certificate backs the keys of {home}") from error
        require(holder.name == home, wire.REFUSAL_UNBACKED_KEYS, f"the keys of {home} carry another's certificate")
        return holder

    def _cipher(self, peer: str, sender: str) -> AESGCM:
        return AESGCM(derive(self._agreed[peer], "shares", self.round.digest, sender))

    def _public_keys(self) -> list[bytes]:
        secrets = (self._cipher_secret, self._mask_secret)
        return [X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw() for secret in secrets]
