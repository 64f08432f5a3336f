"""A home's rooms as they are kept: each with its radio, its takes, and the gallery built from them."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Self

import msgspec

from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.recognition.recipe import Enrollment, Gallery, Recipe, Take, Verdict, Windows
from hushwave_client.recognition.verdicts import judge
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import known_name, tidy_name
from hushwave_client.storage.packing import arrays_in, facts_in, pack
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

DEFAULT_ROOM = "main"
MAX_ROOMS = 32


@dataclass(frozen=True)
class Setup:
    """What a room's first recording fixes. Descriptions are all that is kept, so none of it can change later."""

    name: str
    radio: Radio
    recipe_name: str
    shape: tuple[int, ...]

    @cached_property
    def recipe(self) -> Recipe:
        return find_recipe(self.recipe_name)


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

    @classmethod
    def read(cls, record: bytes) -> Self:
        facts = facts_in(record)
        return cls(msgspec.convert(facts.pop("setup"), Setup), **facts, record=record)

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
        return self.setup.recipe.restore(arrays_in(self.record)) if self.takes else None

    def judge(self, windows: Windows) -> Verdict:
        if self.gallery is None:
            return Verdict("unknown" if len(windows) else "no_signal")
        return judge(self.gallery, windows)


def rooms(home: Home) -> dict[str, Room]:
    """Those in which something has been recorded."""
    return home.store.cached("room", lambda records: {room.setup.name: room for room in map(Room.read, records)})


def room_names(home: Home) -> list[str]:
    """Those too that so far have only a source in the settings."""
    kept = list(rooms(home))
    return list(dict.fromkeys([*kept, *(tidy_name(name, kept) for name in home.settings().rooms)]))


def source_of(home: Home, room: str) -> str:
    configured = home.settings().rooms
    found = configured.get(tidy_name(room, configured))
    return found.source if found else ""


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
    return dict(map(_read_take, home.store.all(f"take {room}")))


def keep_take(home: Home, room: str, fingerprint: str, take: Take) -> None:
    facts = {"fingerprint": fingerprint, **vars(take)}
    arrays = {"windows": facts.pop("windows")}
    home.store.put(f"take {room}", fingerprint, pack(facts, arrays))


def drop_take(home: Home, room: str, fingerprint: str) -> None:
    home.store.delete(f"take {room}", fingerprint)


def drop_room(home: Home, room: str) -> None:
    home.store.keep_newest(f"take {room}", 0)
    home.store.delete("empty", room)
    home.store.delete("room", room)


def _read_take(record: bytes) -> tuple[str, Take]:
    facts = facts_in(record)
    return facts.pop("fingerprint"), Take(**facts, windows=arrays_in(record)["windows"])


def empty_windows(home: Home, room: str) -> Windows | None:
    record = home.store.get("empty", room)
    return arrays_in(record)["windows"] if record else None


def keep_empty_windows(home: Home, room: str, windows: Windows) -> None:
    home.store.put("empty", room, pack({}, {"windows": windows}))


def enrollment(home: Home, setup: Setup, chosen: list[Take]) -> Enrollment:
    return Enrollment(setup.radio, chosen, home.secret("recipe"), empty_windows(home, setup.name))


def model_for(home: Home, setup: Setup) -> Vector | None:
    from hushwave_client.storage.models import shared_model  # `identify` loads no protobuf

    return shared_model(home, setup.recipe_name, setup.shape, setup.recipe.plan(setup.shape))


def rebuild(home: Home, setup: Setup) -> None:
    """Build the room's gallery afresh from its takes, inside the transaction that changed them."""
    kept = takes(home, setup.name)
    material = enrollment(home, setup, list(kept.values()))
    if not kept and material.empty is None:
        home.store.delete("room", setup.name)
        return
    gallery = setup.recipe.enroll(material, model_for(home, setup)) if kept else None
    enrolled: dict[str, list[str]] = {take.person: [] for take in kept.values()}
    lessons: dict[str, list[str]] = {name: [] for name in enrolled}
    for fingerprint, take in kept.items():
        (enrolled if take.origin == "enrolled" else lessons)[take.person].append(fingerprint)
    facts = {
        "setup": asdict(setup),
        "enrolled": enrolled,
        "lessons": lessons,
        "has_empty": material.empty is not None,
        "adopted": gallery is not None and gallery.adopted,
    }
    home.store.put("room", setup.name, pack(facts, gallery.arrays() if gallery else None))
