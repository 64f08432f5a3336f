"""What a capture file holds, as facts for a program and as lines for a person."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hushwave_client.capture.doubts import doubts
from hushwave_client.capture.files import ArrayOptions, ReadStats, read_pieces
from hushwave_client.capture.recording import Recording

LISTED_TAGS = 16


@dataclass(frozen=True)
class Summary:
    path: str
    format: str
    records: int
    skipped: int
    dropped: dict[str, int]
    kept: int
    """Samples after cleaning. Nexmon's records from several antennas make one."""
    seconds: float
    """From the first record of the kept transmitter to its last, in whatever layout."""
    rate: float | None
    longest_gap: float | None
    family: str
    antennas: int
    tones: int
    channel: int | None
    tags: list[str]
    transmitter: str | None
    layout: str | None
    notes: list[str]
    warnings: list[str]

    def facts(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> list[str]:
        rows = {
            "format": self.format,
            "read as": "; ".join(self.notes),
            "records": f"{self.records} whole, {self.skipped} skipped as cut or damaged",
            "dropped": ", ".join(f"{count} ({reason})" for reason, count in self.dropped.items()),
            "kept": f"{self.kept} in {self.seconds:.2f} s",
            "rate": self.rate and f"{self.rate:.1f} a second, longest gap {self.longest_gap} s",
            "transmitter": self.transmitter,
            "layout": self.layout,
            "antennas": self.antennas,
            "tones": self.tones,
            "channel": self.channel,
            "tags": self.tags and f"{len(self.tags)}: {listing(self.tags)}",
        }
        named = [*rows.items(), *(("warning", warning) for warning in self.warnings)]
        return [self.path, *(f"  {name:<12} {value}" for name, value in named if value)]


def listing(tags: list[str]) -> str:
    return ", ".join(tags[:LISTED_TAGS]) + (", ..." if len(tags) > LISTED_TAGS else "")


def summarise(path: Path, options: ArrayOptions | None = None) -> tuple[Summary, Recording]:
    """The whole file's summary, and its first piece."""
    stats, first, warnings = ReadStats(), None, set[str]()
    kept, steps, seconds, gap, tags = 0, 0, 0.0, 0.0, set[str]()
    for piece in read_pieces(path, options, stats):
        first = first or piece
        spacing = np.diff(piece.time)
        kept, steps, seconds = kept + len(piece.time), steps + len(spacing), seconds + float(spacing.sum())
        gap = max(gap, float(spacing.max(initial=0)))
        tags.update(piece.radio.tags)
        warnings.update(doubts(piece))
    assert first  # a file without a piece is refused
    radio, layout = first.radio, stats.layout
    summary = Summary(
        path=str(path),
        format=stats.format,
        records=stats.records,
        skipped=stats.skipped,
        dropped=dict(stats.dropped),
        kept=kept,
        seconds=round(seconds + stats.margins, 6),
        rate=round(steps / seconds, 2) if seconds else None,
        longest_gap=round(gap, 3) if seconds else None,
        family=radio.family,
        antennas=radio.antennas,
        tones=radio.tones,
        channel=radio.channel,
        tags=sorted(tags),
        transmitter=radio.transmitter or None,
        layout=(layout.kind or None) if layout else None,
        notes=stats.notes,
        warnings=sorted(warnings),
    )
    return summary, first
