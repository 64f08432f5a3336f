"""A home's rooms as they are kept: each with its radio, its takes, and the gallery built from them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import msgspec

from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.correction import Correction
from hushwave_client.recognition.fusion import FIRST, Heard, fuse
from hushwave_client.recognition.recipe import Arrays, Enrollment, Gallery, Recipe, Take, Verdict, Windows
from hushwave_client.recognition.verdicts import judge
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.names import known_name, tidy_name
from hushwave_client.storage.packing import arrays_in, facts_in, pack, read_take
from hushwave_client.storage.visits import LabelledVisit, labelled_visits, outcomes
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

DEFAULT_ROOM = "main"
MAX_ROOMS = 32
BETWEEN, GUESSING = "\n", "\t"
"""A gallery's arrays are named by its receiver, BETWEEN and their own name. GUESSING goes before a guessing one's."""


@dataclass(frozen=True)
class Setup:
    """What a room's first recording fixes. Features are all that is kept, so the radio and recipe cannot change."""

    name: str
    radio: Radio
    recipe_name: str
    shape: tuple[int, ...]
    """Of one window, in the enrolled takes of the newest version. Older takes may have another."""
    receivers: tuple[tuple[str, Radio], ...] = ()
    """The source and radio of each further receiver that heard an enrollment."""

    @cached_property
    def radios(self) -> dict[str, Radio]:
        return {FIRST: self.radio} | dict(self.receivers)

    @cached_property
    def recipe(self) -> Recipe:
        return find_recipe(self.recipe_name)

    @property
    def version(self) -> int:
        """Of the features that the recipe makes now."""
        return getattr(self.recipe, "version", 1)

    @property
    def gallery_version(self) -> int:
        return getattr(self.recipe, "gallery_version", 1)


@dataclass(frozen=True)
class Room:
    setup: Setup
    enrolled: dict[str, list[str]]
    """The fingerprints of each resident's enrolled takes, at the first receiver."""
    learned: dict[str, list[str]]
    """Likewise, of the takes that were learned from their visits."""
    offered: dict[str, list[str]]
    """Those of the learned takes that have a place in shared training."""
    naming: list[str]
    """The receivers that have a gallery."""
    correction: Correction
    has_empty: bool
    adopted: bool
    record: bytes = field(repr=False)
    refit: Callable[[str], bytes | None] = field(repr=False, compare=False)

    @classmethod
    def read(cls, record: bytes, refit: Callable[[str], bytes | None]) -> Self:
        facts = facts_in(record)
        return cls(
            msgspec.convert(facts["setup"], Setup),
            facts["enrolled"],
            facts["learned"],
            facts["offered"],
            facts["naming"],
            correction=Correction(**facts["correction"]),
            has_empty=facts["has_empty"],
            adopted=facts["adopted"],
            record=record,
            refit=refit,
        )

    @cached_property
    def takes(self) -> dict[str, int]:
        """How many each resident has."""
        return {name: len(theirs) + len(self.learned[name]) for name, theirs in self.enrolled.items()}

    @cached_property
    def recordings(self) -> list[str]:
        """The fingerprints of the enrolled takes."""
        return [fingerprint for theirs in self.enrolled.values() for fingerprint in theirs]

    def for_training(self, visits: int) -> dict[str, list[str]]:
        """Each resident's enrolled takes, and at most so many of those that were offered."""
        return {name: theirs + self.offered.get(name, [])[:visits] for name, theirs in self.enrolled.items()}

    @cached_property
    def galleries(self) -> dict[str, Gallery]:
        """By receiver, and the guessing ones too. Those that another version of the recipe made are fitted again."""
        record = self.takes and (self.refit(self.setup.name) if self.outdated else self.record)
        parts: dict[str, dict[str, Any]] = {}
        for name, array in arrays_in(record).items() if record else ():
            receiver, _, own_name = name.rpartition(BETWEEN)
            parts.setdefault(receiver, {})[own_name] = array
        return {key: self.setup.recipe.restore(parts.get(key, {})) for key in [FIRST, *parts]} if record else {}

    @property
    def gallery(self) -> Gallery | None:
        return self.galleries.get(FIRST)

    @property
    def outdated(self) -> bool:
        return bool(facts_in(self.record)["gallery_version"] != self.setup.gallery_version)

    def judge(self, windows: Windows) -> Verdict:
        """Of the first receiver."""
        return self.judge_all({FIRST: windows}) if len(windows) else Verdict("no_signal")

    def judge_all(self, heard: Heard) -> Verdict:
        return self.correction.apply(self.match(heard), len(self.takes))

    def match(self, heard: Heard) -> Verdict:
        """The galleries' verdict, before the scorecard corrects it.

        Guessing galleries also have the held visits. They give no name, only the closest resident where there is none.
        """
        verdict = self._fused(heard, "")
        if verdict.kind != "unknown" or verdict.near or (guess := self._fused(heard, GUESSING)).probability is None:
            return verdict
        score = verdict.scores.get(guess.best or "")
        return Verdict("unknown", guess.best, score, probability=guess.probability, scores=guess.scores)

    def _fused(self, heard: Heard, tier: str) -> Verdict:
        return fuse([judge(found, each) for key, each in heard.items() if (found := self.galleries.get(tier + key))])


def rooms(home: Home) -> dict[str, Room]:
    """Those in which something has been recorded."""

    def parse(records: list[bytes]) -> dict[str, Room]:
        return {room.setup.name: room for room in (Room.read(record, partial(_refit, home)) for record in records)}

    return home.store.cached("room", parse)


def room_names(home: Home) -> list[str]:
    """Those too that so far have only a source in the settings."""
    kept = list(rooms(home))
    return list(dict.fromkeys([*kept, *(tidy_name(name, kept) for name in home.settings().rooms)]))


def source_of(home: Home, room: str) -> str:
    return next(iter(sources_of(home, room)), "")


def sources_of(home: Home, room: str) -> list[str]:
    """Of all the room's receivers. The first is the one that files and shared models belong to."""
    configured = home.settings().rooms
    found = configured.get(tidy_name(room, configured))
    return list(dict.fromkeys(filter(None, [found.source, *found.receivers]))) if found else []


def choose_room(typed: str | None, names: list[str], *, may_be_new: bool = False) -> str:
    if typed is not None and not may_be_new:
        return known_name(typed, names, "room")
    if typed is not None:
        if (name := tidy_name(typed, names)) not in names and len(names) >= MAX_ROOMS:
            raise HushwaveError(f"A home has at most {MAX_ROOMS} rooms. Remove one first.")
        return name
    if len(names) > 1:
        raise HushwaveError(f"This home has several rooms: {', '.join(names)}. Choose one with --room.")
    return names[0] if names else DEFAULT_ROOM


def residents(home: Home) -> list[str]:
    return list(dict.fromkeys(name for room in rooms(home).values() for name in room.takes))


def takes(home: Home, room: str) -> dict[str, Take]:
    """By fingerprint, oldest first. They are read afresh, so that an agent does not hold them all day."""
    return dict(map(read_take, home.store.all(f"take {room}")))


def empty_windows(home: Home, room: str) -> Windows | None:
    record = home.store.get("empty", room)
    return arrays_in(record)["windows"] if record else None


def enrollment(home: Home, setup: Setup, chosen: list[Take]) -> Enrollment:
    """Of the first receiver, whose takes these are."""
    return Enrollment(
        setup.radio, chosen, home.secret("recipe"), empty_windows(home, setup.name), ids=resident_ids(home.store)
    )


def model_for(home: Home, setup: Setup) -> Vector | None:
    from hushwave_client.storage.models import shared_model  # `identify` loads no protobuf

    return shared_model(home, setup.recipe_name, setup.shape, setup.recipe.plan(setup.shape))


def _naming(setup: Setup, kept: Collection[Take]) -> list[str]:
    """The receivers at which every resident is enrolled. Another could take one that it lacks for a housemate."""
    everyone = {take.person for take in kept if take.receiver == FIRST}
    enrolled = {(take.receiver, take.person) for take in kept if take.origin == "enrolled"}
    further = [key for key, _ in setup.receivers if all((key, name) in enrolled for name in everyone)]
    return [FIRST, *further] if everyone else []


def fit(setup: Setup, material: Enrollment, model: Vector | None) -> tuple[Arrays, bool]:
    """Each receiver's gallery, and whether the first's adopts the model. It is slow, so call it in no transaction."""
    arrays: dict[str, Any] = {}
    adopted = False
    for receiver in _naming(setup, material.takes):
        radio, own = setup.radios[receiver], [take for take in material.takes if take.receiver == receiver]
        if receiver == FIRST:
            gallery = setup.recipe.enroll(replace(material, takes=own), model)
            arrays, adopted = dict(gallery.arrays()), gallery.adopted
        else:
            gallery = setup.recipe.enroll(replace(material, radio=radio, takes=own, empty=None), None)
            arrays |= {receiver + BETWEEN + name: array for name, array in gallery.arrays().items()}
    return arrays, adopted


def fit_guessing(setup: Setup, material: Enrollment, held: Collection[Take], model: Vector | None) -> Arrays:
    """Only the default recipe is fitted quickly enough to do it twice, and gives a probability."""
    if not held or setup.recipe_name != DEFAULT:
        return {}
    arrays, _ = fit(setup, replace(material, takes=[*material.takes, *held]), model)
    return {GUESSING + (name if BETWEEN in name else BETWEEN + name): array for name, array in arrays.items()}


def room_record(
    setup: Setup,
    kept: Mapping[str, Take],
    visits: Collection[LabelledVisit],
    galleries: tuple[Arrays, bool],
    *,
    has_empty: bool,
) -> bytes:
    """Which takes are whose, the galleries of them, and what the labelled visits correct."""
    first = {found: take for found, take in kept.items() if take.receiver == FIRST}
    enrolled: dict[str, list[str]] = {take.person: [] for take in first.values()}
    learned: dict[str, list[str]] = {name: [] for name in enrolled}
    for found, take in first.items():
        (enrolled if take.origin == "enrolled" else learned)[take.person].append(found)
    training = {found for visit in visits if visit.trains for found in visit.takes}
    facts = {
        "setup": asdict(setup),
        "enrolled": enrolled,
        "learned": learned,
        "offered": {name: [found for found in theirs if found in training] for name, theirs in learned.items()},
        "naming": _naming(setup, kept.values()),
        "correction": asdict(Correction.fit(outcomes(visits), enrolled)),
        "has_empty": has_empty,
        "adopted": galleries[1],
        "gallery_version": setup.gallery_version,
    }
    return pack(facts, galleries[0])


def _refit(home: Home, name: str) -> bytes | None:
    """The room's record with a gallery of the present version. None if it has no residents any more."""
    from hushwave_client.storage.models import keep_only_models

    with home.editing():
        if (room := rooms(home).get(name)) is None or not room.takes:
            return None
        if not room.outdated:
            return room.record
        kept, setup = takes(home, name), room.setup
        galleries = fit(setup, enrollment(home, setup, list(kept.values())), model_for(home, setup))
        record = room_record(
            setup, kept, labelled_visits(home.store, name).values(), galleries, has_empty=room.has_empty
        )
        setups = [each.setup for each in rooms(home).values()]
        with home.store.transaction():
            home.store.put("room", name, record)
            keep_only_models(home, [(each.recipe_name, each.shape, each.recipe.plan(each.shape)) for each in setups])
        return record
