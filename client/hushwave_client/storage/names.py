"""The names of residents and rooms, as people type them."""

import unicodedata
from collections.abc import Iterable

from hushwave_common.errors import HushwaveError

MAX_NAME = 64
VERDICTS = ("unknown", "nobody", "someone", "stranger", "someone unknown")


def tidy_name(typed: str, known: Iterable[str] = ()) -> str:
    """The known name that differs only in case, spacing or how accents are encoded, or else the typed one."""
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise HushwaveError(f"{typed[:80]!r} cannot be a name. Use 1 to {MAX_NAME} characters, with no control codes.")
    return next((other for other in known if other.casefold() == name.casefold()), name)


def resident_name(typed: str, known: Iterable[str]) -> str:
    """Someone who was enrolled under a verdict's word before it was refused keeps it."""
    known = list(known)
    if (name := tidy_name(typed, known)).casefold() in VERDICTS and name not in known:
        raise HushwaveError(f"{name!r} cannot be a name, as it is a verdict that the home gives. Choose another.")
    return name


def known_name(typed: str, known: Iterable[str], what: str) -> str:
    known = list(known)
    if (name := tidy_name(typed, known)) not in known:
        choices = f"Choose from: {', '.join(known)}." if known else "It has none yet."
        raise HushwaveError(f"This home has no {what} called {name!r}. {choices}")
    return name
