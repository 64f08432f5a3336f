"""A home's rooms as they are kept: each with its radio, its takes, and the gallery built from them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Self

import msgspec

from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.recognition.recipe import Enrollment, Gallery, Recipe, Take, Verdict, Windows
from hushwave_client.recognition.verdicts import judge
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.names import known_name, tidy_name
from hushwave_client.storage.packing import arrays_in, facts_in, pack, read_take
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

DEFAULT_ROOM = "main"
MAX_ROOMS = 32


@dataclass(frozen=True)
class Setup:
    """What a room's first recording fixes. Features are all that is kept, so the radio and recipe cannot change."""

    name: str
    radio: Radio
    recipe_name: str
    shape: tuple[int, ...]
    """Of one window, in the enrolled takes of the newest version. Older takes may have another."""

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
    """The fingerprints of each resident's enrolled takes."""
    lessons: dict[str, list[str]]
    """Likewise, of the takes that were learned from their visits."""
    has_empty: bool
    adopted: bool
    record: bytes = field(repr=False)
    refit: Callable[[str], bytes | None] = field(repr=False, compare=False)

    @classmethod
    def read(cls, record: bytes, refit: Callable[[str], bytes | None]) -> Self:
        facts = facts_in(record)
        setup = msgspec.convert(facts["setup"], Setup)
        return cls(setup, facts["enrolled"], facts["lessons"], facts["has_empty"], facts["adopted"], record, refit)

    @cached_property
    def takes(self) -> dict[str, int]:
        """How many each resident has."""
        return {name: len(theirs) + len(self.lessons[name]) for name, theirs in self.enrolled.items()}

    @cached_property
    def recordings(self) -> list[str]:
        """The fingerprints of the takes that training may use."""
        return [fingerprint for theirs in self.enrolled.values() for fingerprint in theirs]

    @cached_property
    def gallery(self) -> Gallery | None:
        """A cache of the takes. One that another version of the recipe made is fitted again, and replaced on disk."""
        if not self.takes:
            return None
        record = self.refit(self.setup.name) if self.outdated else self.record
        return self.setup.recipe.restore(arrays_in(record)) if record else None

    @property
    def outdated(self) -> bool:
        return bool(facts_in(self.record)["gallery_version"] != self.setup.gallery_version)

    def judge(self, windows: Windows) -> Verdict:
        if self.gallery is None:
            return Verdict("unknown" if len(windows) else "no_signal")
        return judge(self.gallery, windows)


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
    """Of all the room's receivers. The first is the one whose signal is enrolled."""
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
    return Enrollment(
        setup.radio, chosen, home.secret("recipe"), empty_windows(home, setup.name), ids=resident_ids(home.store)
    )


def model_for(home: Home, setup: Setup) -> Vector | None:
    from hushwave_client.storage.models import shared_model  # `identify` loads no protobuf

    return shared_model(home, setup.recipe_name, setup.shape, setup.recipe.plan(setup.shape))


def fit(setup: Setup, fingerprints: Sequence[str], material: Enrollment, model: Vector | None) -> bytes:
    """A room's record: which takes are whose, and the gallery of them. It takes long, so call it in no transaction."""
    gallery = setup.recipe.enroll(material, model) if material.takes else None
    enrolled: dict[str, list[str]] = {take.person: [] for take in material.takes}
    lessons: dict[str, list[str]] = {name: [] for name in enrolled}
    for fingerprint, take in zip(fingerprints, material.takes, strict=True):
        (enrolled if take.origin == "enrolled" else lessons)[take.person].append(fingerprint)
    facts = {
        "setup": asdict(setup),
        "enrolled": enrolled,
        "lessons": lessons,
        "has_empty": material.empty is not None,
        "adopted": gallery is not None and gallery.adopted,
        "gallery_version": setup.gallery_version,
    }
    return pack(facts, gallery.arrays() if gallery else None)


def _refit(home: Home, name: str) -> bytes | None:
    """The room's record with a gallery of the present version. None if it has no residents any more."""
    from hushwave_client.storage.models import keep_only_models

    with home.editing():
        if (room := rooms(home).get(name)) is None or not room.takes:
            return None
        if not room.outdated:
            return room.record
        kept, setup = takes(home, name), room.setup
        record = fit(setup, list(kept), enrollment(home, setup, list(kept.values())), model_for(home, setup))
        setups = [each.setup for each in rooms(home).values()]
        with home.store.transaction():
            home.store.put("room", name, record)
            keep_only_models(home, [(each.recipe_name, each.shape, each.recipe.plan(each.shape)) for each in setups])
        return record
