"""Whole records as parsers give them: in the order of arrival, with nothing yet chosen or dropped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indices = NDArray[np.intp]

NOISE_DBM = -92
"""The noise floor that levels are measured from."""
NOMINAL_LEVEL = 40.0
"""The level of a packet whose radio adjusts its gain and reports no signal strength."""
PIECE = 2**22
"""How many numbers of a long file are cleaned and judged at a time: minutes of signal from most radios."""


@dataclass(frozen=True, order=True)
class Layout:
    """What packets must share to be samples of one channel."""

    sender: str
    antennas: int
    bins: tuple[int, ...]
    """The places in a packet of the tones that carry signal, in order of frequency."""
    channel: int = 0
    """0 where the format does not say."""
    kind: str = ""
    """Whatever else sets these packets apart, in words."""
    stream: int = 0
    """For radios that report each spatial stream in a record of its own. The others give only their first."""


@dataclass(frozen=True)
class Batch:
    """Packets in one layout."""

    layout: Layout
    places: Indices
    """Where each is among all the packets, rising."""
    values: NDArray[Any]
    """Packets by antennas by bins by parts, in the radio's own numbers: real and imaginary, or an amplitude alone."""


@dataclass(frozen=True)
class RawPackets:
    family: str
    clock: NDArray[np.int64]
    """Microseconds."""
    level: NDArray[np.float32]
    """Each packet's true mean power, in dB above the noise. NaN where its values need no scaling."""
    core: Indices
    """Which antenna, for radios that report each in a record of its own. Otherwise 0."""
    batches: tuple[Batch, ...]
    wrap: int = 0
    """The clock's period, or 0 if it never wraps."""

    def __len__(self) -> int:
        return len(self.clock)

    @property
    def size(self) -> int:
        return sum(batch.values.size for batch in self.batches)

    @classmethod
    def of(
        cls,
        family: str,
        clock: ArrayLike,
        level: ArrayLike,
        batches: Sequence[Batch],
        *,
        core: ArrayLike = 0,
        wrap: int = 0,
    ) -> Self:
        """`level` and `core` may be one value for all."""
        ticks = np.asarray(clock).astype(np.int64)
        levels, cores = np.full(len(ticks), level, np.float32), np.full(len(ticks), core, np.intp)
        return cls(family, ticks, levels, cores, tuple(batches), wrap)

    def select(self, wanted: NDArray[np.bool_]) -> Self:
        places = np.cumsum(wanted) - 1
        batches = tuple(
            Batch(batch.layout, places[batch.places[mine]], batch.values[mine])
            for batch in self.batches
            if (mine := wanted[batch.places]).any()
        )
        return replace(
            self, clock=self.clock[wanted], level=self.level[wanted], core=self.core[wanted], batches=batches
        )


@dataclass(frozen=True)
class RawReads:
    """RFID reads in dBm, radians and Hz. What the reader did not report is NaN."""

    clock: NDArray[np.int64]
    """Microseconds."""
    tag: NDArray[np.str_]
    """From `tag_name`."""
    rssi: NDArray[np.float32]
    phase: NDArray[np.float32]
    doppler: NDArray[np.float32]
    channel: NDArray[np.float32]
    """A frequency or an index: only whether two are equal matters."""
    wrap: ClassVar[int] = 0

    def __len__(self) -> int:
        return len(self.clock)

    @property
    def size(self) -> int:
        """In numbers of the same bulk, which is mostly the tags' names."""
        return self.tag.nbytes // 4 + 6 * len(self)

    @classmethod
    def of(
        cls, clock: ArrayLike, tag: ArrayLike, rssi: ArrayLike, phase: ArrayLike, doppler: ArrayLike, channel: ArrayLike
    ) -> Self:
        measures = (np.asarray(measure, np.float32) for measure in (rssi, phase, doppler, channel))
        return cls(np.asarray(clock, np.int64), np.asarray(tag, np.str_), *measures)

    def select(self, wanted: NDArray[np.bool_] | Indices) -> Self:
        return replace(self, **{name: column[wanted] for name, column in vars(self).items()})


Raw = RawPackets | RawReads
SomeRaw = TypeVar("SomeRaw", RawPackets, RawReads, Raw)


@dataclass(frozen=True)
class Parsed:
    """What a parser made of the bytes that it was given."""

    raw: Raw
    used: int
    """The bytes after these may start a record, so they are offered again when more have come."""
    skipped: int = 0
    """Damaged records."""
    hint: str = ""
    """Why no record could be read, where that is more than damage."""
    notes: tuple[str, ...] = ()
    """What the parser had to work out for itself, for a person to check."""


Parser = Callable[[bytes], Parsed]


def tag_name(epc: str, antenna: int = 1) -> str:
    """A tag as one reader antenna sees it. Leading zeros make no difference, because spreadsheets drop them."""
    digits = epc.upper().lstrip("0") or "0"
    code = digits.zfill(-(-len(digits) // 4) * 4)
    return code if antenna == 1 else f"{code}@{antenna}"


def join(parts: Sequence[SomeRaw]) -> SomeRaw:
    """One or more parts from one source, end to end."""
    if len(parts) == 1:
        return parts[0]

    def joined(*names: str) -> dict[str, Any]:
        return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}

    if isinstance(parts[0], RawReads):
        return replace(parts[0], **joined(*vars(parts[0])))
    batches, offset = [], 0
    for part in cast("Sequence[Any]", parts):
        batches += [Batch(batch.layout, batch.places + offset, batch.values) for batch in part.batches]
        offset += len(part)
    return replace(parts[0], batches=tuple(batches), **joined("clock", "level", "core"))
