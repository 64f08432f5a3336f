"""Which numbers of a table or an array file are the signal, and what they stand for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_common.errors import HushwaveError

KINDS = {
    "phase": re.compile(r"phase|angle|(^|_)(ph|pha|phi|phs|p)(_|$)"),
    "real": re.compile(r"real|(^|_)(re|r)(_|$)"),
    "imaginary": re.compile(r"imag|(^|_)(im|q)(_|$)"),
    "i": re.compile(r"(^|_)i(_|$)"),
    "amplitudes": re.compile(r"(^|_|csi)(amp(?!du)|mag|abs)"),
    "signal": re.compile(r"csi|cfr|iq|raw|^data$|^buf|^values$|^payload$|sub_?carrier|^sc$"),
}
"""What a name says of its numbers. The first that fits counts."""
IN_WORDS = {
    "pairs": "pairs of real and imaginary parts",
    "halves": "real parts, then imaginary parts",
    "amplitudes": "amplitudes",
    "decibels": "amplitudes in decibels",
    "complex": "complex numbers",
    "bytes": "pairs of real and imaginary parts, printed as unsigned bytes",
    "polar": "amplitudes, each followed by a phase, which is left out",
    "polar halves": "amplitudes, then phases, which are left out",
}
"""Those that a user can ask for, then those that only the values show."""
USUAL_TONES = (30, 48, 51, 52, 53, 56, 57, 64, 108, 114, 117, 128, 192, 234, 242, 245, 256, 484, 512, 996, 1024, 2048)
TURN = 2 * np.pi + 0.01


@lru_cache(4096)
def plain_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower().replace("µ", "u").replace("μ", "u")).strip("_")


@lru_cache(4096)
def kind_of(name: str) -> str:
    stem = plain_name(re.sub(r"\d+", "_", name.rpartition("/")[2]))
    return next((kind for kind, pattern in KINDS.items() if pattern.search(stem)), "")


def signal_names(names: Sequence[str]) -> list[tuple[str, ...]]:
    """The likeliest of these to be the signal: each a name, or the names of its real and its imaginary part."""
    named: dict[str, list[str]] = {kind: [] for kind in (*KINDS, "")}
    for name in names:
        named[kind_of(name)].append(name)
    # Beside q, i is the real part, and beside r the imaginary one.
    real, imaginary = named["real"] or named["i"], named["imaginary"] or (named["i"] if named["real"] else [])
    if exact := [name for name in names if name.rpartition("/")[2].lower() == "csi"]:
        return [(name,) for name in exact]
    if real and len(real) == len(imaginary):
        return list(zip(real, imaginary, strict=True))
    return [(name,) for name in named["signal"] or named["amplitudes"] or named[""] or names]


def roughness(rows: NDArray[Any], distance: int) -> float:
    return float(np.abs(rows[:, distance:] - rows[:, :-distance]).mean())


def looks_paired(rows: NDArray[Any]) -> bool:
    """Parts swing around zero, and in a smooth channel each is nearer to the next but one than to its neighbour."""
    if rows.shape[1] % 2 or rows.shape[1] < 8 or not (rows < 0).any():
        return False
    alternation = roughness(rows, 2) / (roughness(rows, 1) or np.inf)
    negative = np.count_nonzero(rows < 0) / np.count_nonzero(rows)
    if (rows % 1 == 0).all():
        return bool(0.2 < negative < 0.8 and 0 < alternation < 1.25) or 0 < alternation < 0.5
    return bool(0.2 < negative < 0.8 and 0 < alternation < 0.8)


def looks_wrapped(rows: NDArray[Any]) -> bool:
    """Signed bytes that were kept as unsigned ones leap between 0 and 255 where a part passes zero."""
    if rows.shape[1] % 2 or rows[:, 2:].size == 0 or rows.min() < 0 or rows.max() > 255 or (rows % 1).any():
        return False
    return bool((np.abs(np.diff(rows[:, ::2])) > 200).mean() > 0.005)


def as_given(meaning: str, rows: NDArray[Any]) -> str:
    """What a user calls pairs may have lost its signs."""
    return "bytes" if meaning == "pairs" and looks_wrapped(rows) else meaning


def meaning_of(rows: NDArray[Any], name: str) -> str:
    """A key of `IN_WORDS`, from some packets of equally many finite numbers."""
    if rows.dtype.kind == "c":
        return "complex"
    even, whole, kind = rows.shape[1] % 2 == 0, bool((rows % 1 == 0).all()), kind_of(name)
    if "db" in plain_name(name).split("_"):
        return "decibels"
    if even and not whole:
        for meaning, (first, second) in (
            ("polar", (rows[:, ::2], rows[:, 1::2])),
            ("polar halves", np.hsplit(rows, 2)),
        ):
            angles = np.abs(second).max() <= TURN < first.max() or meaning == "polar halves"
            if first.min() >= 0 and angles and (second < 0).mean() > 0.1:
                return meaning
    if rows.min() >= 0 and kind != "phase":
        return "bytes" if kind != "amplitudes" and looks_wrapped(rows) else "amplitudes"
    if kind == "phase" or np.abs(rows).max() <= np.pi + 0.01:
        cause = "look like phases, which tell nothing without their amplitudes. Record the raw values. If they are not,"
    elif kind != "amplitudes" and looks_paired(rows):
        return "pairs"
    else:
        cause = f"run from {rows.min():.4g} to {rows.max():.4g}, so are not plainly amplitudes or pairs of parts:"
    others = "pairs (the two parts of each tone in turn), halves (all real parts first), " if even else ""
    raise HushwaveError(
        f"The {rows.shape[1]} numbers of a packet {cause} give --values with {others}decibels or amplitudes."
    )


def as_tones(rows: NDArray[Any], meaning: str) -> NDArray[Any]:
    """Turns a last axis of numbers into one of tones and one of parts. Pairs stay in the order of the file."""
    if rows.dtype.kind == "c":
        return np.stack([rows.real, rows.imag], axis=-1)
    if meaning == "amplitudes":
        return rows[..., None]
    if meaning == "decibels":
        with np.errstate(over="ignore"):
            return np.asarray(10 ** (rows[..., None] / 20))
    if rows.shape[-1] % 2:
        raise HushwaveError(f"A packet has {rows.shape[-1]} numbers, which cannot be two to a tone. Check --values.")
    if meaning.endswith("halves"):
        parts = np.stack(np.split(rows, 2, axis=-1), axis=-1)
    else:
        parts = (np.where(rows > 127, rows - np.float32(256), rows) if meaning == "bytes" else rows).reshape(
            *rows.shape[:-1], -1, 2
        )
    return parts[..., :1] if meaning.startswith("polar") else parts
