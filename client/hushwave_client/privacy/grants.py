"""What the household has allowed each provider to ask."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from hushwave.v1.identity_pb2 import Kind, Offer
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_key
from hushwave_client.storage.names import known_name
from hushwave_client.storage.rooms import residents
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import ends_soon

DAY = 24 * 3600
MAX_DAYS = 3650
KINDS = {
    "identify": "ask who is there now",
    "verify": "ask whether one resident is there now",
    "watch": (
        "be told who is there every {interval}, which shows your comings and goings: "
        "up to {answers} a day, for a single query"
    ),
    "features": "get a noised vector that recognises a resident, once for each visit",
}
EXTRAS = {
    "names": "see residents' names",
    "occupancy": "learn whether a room is empty or holds someone else",
    "plain": "get answers unsealed, so that the coordinator can read them and ask in its name",
}
ABOUT_RESIDENTS = {"verify", "features", "names"}
"""What means nothing in a grant that covers no resident."""


@dataclass(frozen=True)
class Grant:
    provider: str
    """As certified by the registrar."""
    purpose: str
    code: str
    sealing_key: str
    certified_key: str
    """Both are pinned at pairing, in hexadecimal. The second is a fingerprint."""
    allows: Sequence[str]
    """Keys of KINDS and EXTRAS."""
    residents: Sequence[str]
    """Empty in a grant of occupancy alone, under which everyone is "someone"."""
    per_day: int
    watch_seconds: int
    starts: float
    days: int
    restores: int | None = None
    """The home's count of restores when the household approved it. With any other, the grant is on hold."""

    @property
    def expires(self) -> float:
        return self.starts + self.days * DAY

    def in_force(self, now: float) -> bool:
        """A clock that was set back to long before the approval cannot tell, so the answer is then no."""
        return self.starts - DAY <= now < self.expires

    def ending(self, now: float) -> bool:
        """Whether it is in force, and so near its end that the household should be asked about renewing it."""
        return self.in_force(now) and ends_soon(self.expires, self.days, now)

    def in_words(self) -> list[str]:
        wording = KINDS | EXTRAS
        interval = "second" if self.watch_seconds == 1 else f"{self.watch_seconds} seconds"
        answers = _counted(math.ceil(DAY / self.watch_seconds), "answer", "answers")
        return [wording[allowed].format(interval=interval, answers=answers) for allowed in self.allows]

    def limit_in_words(self) -> str:
        """A watch is one query however long it lasts, so the count of queries alone would mislead."""
        limit = f"make up to {_counted(self.per_day, 'query', 'queries')} a day"
        return f"{limit}, which does not limit the answers of a watch" if "watch" in self.allows else limit


def _counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def kind_of(word: str) -> Kind.ValueType:
    return Kind.Value(f"KIND_{word.upper()}")


def proposed(provider: str, certified_key: bytes, offer: Offer, code: str, now: float) -> Grant:
    """All that an offer asks for, as yet about no resident."""
    terms = offer.terms
    allows = [word for word in KINDS if kind_of(word) in terms.kinds]
    allows += [extra for extra in EXTRAS if getattr(terms, extra)]
    keys = offer.sealing_key.hex(), certified_key.hex()
    days = min(terms.days, MAX_DAYS)
    return Grant(provider, offer.purpose, code, *keys, allows, [], terms.per_day, terms.watch_seconds, now, days)


def narrowed(grant: Grant, without: Sequence[str], days: int | None, per_day: int | None) -> Grant:
    """The household may give less than was asked, never more."""
    withheld = {word.lower() for word in without}
    if unknown := withheld - KINDS.keys() - EXTRAS.keys():
        raise HushwaveError(f"{min(unknown)!r} is not part of a grant. Choose from: {', '.join(KINDS | EXTRAS)}.")
    return replace(
        grant,
        allows=[word for word in grant.allows if word not in withheld],
        days=min(grant.days, days or grant.days),
        per_day=min(grant.per_day, per_day or grant.per_day),
    )


def grants(home: Home) -> dict[str, Grant]:
    """By provider, expired ones included."""
    restores = home.guard.restores()
    return {provider: grant for provider, grant in _kept(home).items() if grant.restores == restores}


def held_grants(home: Home) -> dict[str, Grant]:
    """Those that came back with a copy of the folder. They may have been revoked since, and so allow nothing."""
    restores = home.guard.restores()
    return {provider: grant for provider, grant in _kept(home).items() if grant.restores != restores}


def checked(home: Home, grant: Grant) -> Grant:
    """As it would be kept. One that could tell the provider nothing is refused."""
    if not KINDS.keys() & grant.allows:
        raise HushwaveError("Nothing was granted: a grant needs at least one kind of query.")
    if names := [known_name(name, residents(home), "resident") for name in grant.residents]:
        return replace(grant, residents=list(dict.fromkeys(names)))
    allows = [word for word in grant.allows if word not in ABOUT_RESIDENTS]
    if "occupancy" not in allows or not KINDS.keys() & allows:
        raise HushwaveError(
            "Nothing was granted: a grant needs at least one resident, "
            "unless it lets the provider ask who is there and learn when a room is empty.",
            "Choose a resident, or allow both." if residents(home) else "Enroll a resident first, or allow both.",
        )
    return replace(grant, allows=allows)


def approve(home: Home, grant: Grant) -> Grant:
    """Replaces that provider's earlier grant."""
    with home.store.transaction():
        grant = replace(checked(home, grant), restores=home.guard.restores())
        if grant.provider in grants(home):
            home.guard.note_withdrawal()
        _keep(home, grant)
        home.guard.renew()
    return grant


def renew(home: Home, provider: str, now: float) -> Grant:
    """The same terms and residents for as many days again, from now. It may have run out, but not be on hold."""
    with home.store.transaction():
        given = grants(home)
        _keep(home, grant := replace(given[known_name(provider, given, "grant to a provider")], starts=now))
    return grant


def hold_grants(home: Home) -> None:
    """After a restore that the restore guard did not notice."""
    for grant in grants(home).values():
        _keep(home, replace(grant, restores=None))


def reinstate(home: Home, provider: str) -> Grant:
    with home.store.transaction():
        held = held_grants(home)
        return approve(home, held[known_name(provider, held, "grant on hold for a provider")])


def revoke(home: Home, provider: str, resident: str | None = None) -> None:
    """The whole grant, or one resident's part in it."""
    provider = known_name(provider, _kept(home), "grant to a provider")
    with home.store.transaction():
        if resident is None:
            home.store.delete("grant", provider)
            home.guard.note_withdrawal()
        elif grant := _kept(home).get(provider):
            _without(home, grant, known_name(resident, grant.residents, "resident in this grant"))
        home.guard.renew()


def drop_resident(home: Home, resident: str) -> None:
    for grant in _kept(home).values():
        if resident in grant.residents:
            _without(home, grant, resident)


def rename_residents(home: Home, names: Mapping[str, str]) -> None:
    """From old names to new ones, all at once. Grants on hold follow too."""
    for grant in _kept(home).values():
        if names.keys() & grant.residents:
            _keep(home, replace(grant, residents=[names.get(name, name) for name in grant.residents]))


def pseudonym(home: Home, provider: str, resident: str) -> str:
    """Rests on the home's key and the resident's id, so names, models and certificates may come and go."""
    return home.secret("pseudonym", provider, resident_key(home.store, resident))[:8].hex()


def _kept(home: Home) -> dict[str, Grant]:
    def parse(records: list[bytes]) -> dict[str, Grant]:
        return {facts["provider"]: Grant(**facts) for facts in map(json.loads, records)}

    return home.store.cached("grant", parse)


def _without(home: Home, grant: Grant, resident: str) -> None:
    """The grant ends with its last resident, even if it has occupancy: that would go on showing them as "someone"."""
    if others := [name for name in grant.residents if name != resident]:
        _keep(home, replace(grant, residents=others))
    else:
        home.store.delete("grant", grant.provider)
    home.guard.note_withdrawal()


def _keep(home: Home, grant: Grant) -> None:
    home.store.put("grant", grant.provider, json.dumps(asdict(grant)).encode())
