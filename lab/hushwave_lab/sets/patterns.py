"""A manifest from the names of files."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Spellings, folded

FIELDS = {"person": "[^/]+", "activity": "[^/]+", "session": "[^/]+", "take": "[0-9]+", "split": "(?:enroll|test)+"}
TABLES = ("manifest.csv", "households.csv", "bodies.csv", "aliases.csv")
"""The files of a set that are no recordings."""
MAX_WILDCARDS = 4
EXAMPLE = "{person}/{activity}_{take}.dat"


def natural(text: str) -> list[str | int]:
    """A key that sorts take 2 before take 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", text))]


def files_in(folder: Path) -> list[str]:
    names = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    return sorted((name for name in names if "/." not in f"/{name}" and name not in TABLES), key=natural)


def entries_in(
    folder: Path, pattern: str, test_share: float, test_sessions: Collection[str], aliases: Mapping[str, str]
) -> list[Entry]:
    """The files that fit, in recording order for each person and activity.

    Unless the pattern or `test_sessions` gives the split, the last `test_share` of each such series are tests.
    `aliases` has the person for each folded alias.
    """
    greedy, modest = _expression(pattern, ""), _expression(pattern, "?")
    names, series = files_in(folder), defaultdict(list)
    people, activities, sessions, named = Spellings(), Spellings(), Spellings(), set[str]()
    for name in names:
        if (match := greedy.fullmatch(name)) and (other := modest.fullmatch(name)):
            if match.groupdict() != other.groupdict():
                raise HushwaveError(
                    f"{name} fits the pattern as {match.groupdict()} and as {other.groupdict()}. "
                    "Part the fields by a character that none of them holds."
                )
            found = defaultdict(str, match.groupdict())
            person = aliases.get(folded(found["person"]), found["person"])
            if (first := people.first(person)) != person:
                raise HushwaveError(
                    f"{person!r} is also spelled {first!r}. If they are one person, give --alias '{person}={first}'."
                )
            named.add(folded(found["person"]))
            activity, session = activities.first(found["activity"]), sessions.first(found["session"])
            entry = Entry(name, person, activity, session, "test" if found["split"].lower() == "test" else "enroll")
            series[entry.person, entry.activity].append(((natural(entry.session), natural(found["take"])), entry))
    if not series:
        example = f", such as {names[0]}" if names else ""
        raise HushwaveError(
            f"None of the {len(names)} files in {folder} fits {pattern}. Spell out a whole path{example}."
        )
    if idle := sorted(aliases.keys() - named):
        raise HushwaveError(f"No file's {{person}} is {idle[0]!r}. Check that alias's spelling, or leave it out.")

    entries, tested = [], set(map(sessions.first, test_sessions))
    for takes in series.values():
        ordered = [entry for _, entry in sorted(takes, key=lambda take: take[0])]
        tests = 0 if test_sessions or "split" in greedy.groupindex else round(test_share * len(ordered))
        kept = max(1, len(ordered) - tests)
        entries += ordered[:kept] + [replace(entry, split="test") for entry in ordered[kept:]]
    if absent := sorted(tested - {entry.session for entry in entries}):
        raise HushwaveError(
            f"No file is of session {absent[0]!r}. Check the spelling, and that the pattern has {{session}}."
        )
    return [replace(entry, split="test") if entry.session in tested else entry for entry in entries]


def _expression(pattern: str, modesty: str) -> re.Pattern[str]:
    if pattern.count("*") > MAX_WILDCARDS:
        raise HushwaveError(f"The pattern has more than {MAX_WILDCARDS} wildcards. Spell out more of it.")
    parts, seen = [], set()
    for place, part in enumerate(re.split(r"(\{[^{}]*\}|\*)", pattern.replace("\\", "/").removeprefix("./"))):
        field = part.strip("{ }").lower()
        if place % 2 == 0:
            parts.append(re.escape(part))
        elif part == "*":
            parts.append("[^/]*" + modesty)
        elif field in FIELDS:
            parts.append(f"(?P={field})" if field in seen else f"(?P<{field}>{FIELDS[field]}{modesty})")
            seen.add(field)
        else:
            raise HushwaveError(f"A pattern has no field {part}. Use {', '.join(FIELDS)}, or * for anything else.")
    if "person" not in seen:
        raise HushwaveError(f"The pattern does not say where the person is. Give it {{person}}, as in {EXAMPLE}.")
    return re.compile("".join(parts), re.IGNORECASE)
