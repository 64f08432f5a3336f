"""What a user says about a file that does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from hushwave_common.errors import HushwaveError

MEANINGS = ("pairs", "halves", "amplitudes", "decibels")
UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class ArrayOptions:
    """For arrays and tables. A radio's own log needs none of them unless its clock is unusable."""

    variable: str | None = None
    """The variable or column that holds the signal. Columns may be numbered from 1, as in "5-132"."""
    axes: str | None = None
    """Such as "packets,antennas,tones". Of `streams` the first is kept, and `parts` is real and imaginary."""
    rate: float | None = None
    """Packets a second."""
    values: str | None = None
    """One of `MEANINGS`."""
    time: str | None = None
    """The variable or column that holds the clock, its unit, or both, as in "stamp:ms"."""

    NAMES: ClassVar[tuple[str, ...]] = ("variable", "axes", "rate", "values", "time")

    def __post_init__(self) -> None:
        if self.rate is not None and not 0.1 <= self.rate <= 1e5:
            raise HushwaveError(f"{self.rate} is no packet rate. Give --rate in packets a second, from 0.1 to 100000.")
        if self.values not in (None, *MEANINGS):
            raise HushwaveError(f"Values cannot be {self.values!r}. Give --values as one of {', '.join(MEANINGS)}.")

    def overridden(self, texts: Mapping[str, str]) -> Self:
        """With the options of a manifest's row or a source's address. Empty texts and other names change nothing."""
        given: dict[str, Any] = {name: texts[name] for name in self.NAMES if texts.get(name)}
        if "rate" in given:
            try:
                given["rate"] = float(given["rate"].replace(",", "."))
            except ValueError:
                raise HushwaveError(f"{given['rate']!r} is no rate. Give a number of packets a second.") from None
        return replace(self, **given)

    @property
    def time_unit(self) -> str:
        unit = (self.time or "").rpartition(":")[2]
        return unit if unit in UNITS else ""

    @property
    def time_name(self) -> str:
        return (self.time or "").removesuffix(self.time_unit).removesuffix(":")
