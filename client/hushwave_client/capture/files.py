"""Recordings from files, whatever their format and however long."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BufferedReader
from itertools import pairwise
from pathlib import Path

import numpy as np

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.clock import (
    ENOUGH_RECORDS,
    LONGEST_GAP,
    NOMINAL_RATE,
    SECOND,
    is_coarse,
    mean_rate,
    microseconds,
    steps_of,
)
from hushwave_client.capture.feed import Feed
from hushwave_client.capture.formats.arrays import OTHER_SHAPE, array_format, read_array
from hushwave_client.capture.options import ArrayOptions
from hushwave_client.capture.radio import settle_radio
from hushwave_client.capture.raw import PIECE, Layout, Raw, RawPackets, join
from hushwave_client.capture.recording import Radio, Recording
from hushwave_common.errors import HushwaveError

__all__ = ["ArrayOptions", "ReadStats", "radio_of", "read_pieces"]

CHUNK = 2**19
"""Bytes parsed at a time: few enough for the processor's cache."""
COMPRESSED = (b"\x1f\x8b\x08", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")
"""How gzip, xz, bzip2, zstd and 7-Zip files start."""
SLOWEST, FASTEST, FASTEST_ESP32 = 0.1, 25_000, 2_500
"""Records a second, kept up over a whole piece."""
STOPPED_CLOCK = f"the clock stands still, so {NOMINAL_RATE:g} packets a second are assumed unless you give --rate"
SLOW_TICKS = "Its clock ticks only every 10 seconds or more, as one without seconds does"
WIFI_SAMPLE, RFID_SAMPLE = 9, 256
"""Files that settle a radio. It takes more to tell a hidden tag from a stray one."""


@dataclass
class ReadStats:
    """What reading a file came across, filled in as the pieces are taken."""

    format: str = ""
    records: int = 0
    """Whole packets or tag reads, before any filtering."""
    skipped: int = 0
    """Cut or damaged records."""
    dropped: Counter[str] = field(default_factory=Counter)
    layout: Layout | None = None
    margins: float = 0.0
    """Seconds in which the kept transmitter was heard in other layouts alone, at the ends of the pieces."""
    notes: list[str] = field(default_factory=list)
    """How the file was read, where that had to be worked out."""
    clock_stopped: bool = False
    """Whether a rate had to be assumed for that reason."""


def read_pieces(
    path: Path | str, options: ArrayOptions | None = None, stats: ReadStats | None = None
) -> Iterator[Recording]:
    """One cleaned piece for an ordinary file. A long one gives several, in the first one's layout, each from time 0."""
    options, stats = options or ArrayOptions(), stats or ReadStats()
    try:
        with Path(path).open("rb") as file:
            for raw in raw_pieces(file, options, stats):
                cleaned = clean(raw, stats.layout, options.rate)
                stats.layout = cleaned.layout
                stats.dropped += cleaned.dropped
                if "other layout" in cleaned.dropped and isinstance(raw, RawPackets) and cleaned.layout:
                    stats.margins += margins(raw, cleaned.layout)
                yield cleaned.recording
    except FileNotFoundError as error:
        raise HushwaveError(f"{path}: There is no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise HushwaveError(f"{path}: It is a folder. Name the recordings in it.") from error
    except OSError as error:
        raise HushwaveError(f"{path}: It cannot be read ({error.strerror}). Put that right and try again.") from error
    except HushwaveError as error:
        raise HushwaveError(f"{path}: {error}") from error


def margins(raw: RawPackets, layout: Layout) -> float:
    heard = [batch for batch in raw.batches if batch.layout.sender == layout.sender]
    kept = [batch for batch in heard if batch.layout == layout] or heard
    firsts, lasts = (
        [pick(batch.places[end] for batch in batches) for batches in (heard, kept)]
        for pick, end in ((min, 0), (max, -1))
    )
    steps = steps_of(raw.clock, raw.wrap)
    outer = np.concatenate([steps[firsts[0] : firsts[1]], steps[lasts[1] : lasts[0]]])
    return float(np.minimum(outer, LONGEST_GAP).sum() / SECOND) if (steps >= 0).all() else 0.0


def raw_pieces(file: BufferedReader, options: ArrayOptions, stats: ReadStats) -> Iterator[Raw]:
    for raw in parsed_pieces(file, options, stats):
        if isinstance(raw, RawPackets):
            yield with_possible_clock(raw, options, stats)
        elif has_slow_ticks(raw):
            raise HushwaveError(f"{SLOW_TICKS}. Use the reader's own file, or save the times with their seconds.")
        else:
            yield raw


def with_possible_clock(raw: RawPackets, options: ArrayOptions, stats: ReadStats) -> RawPackets:
    """No radio keeps up a rate outside its range, so such a clock counts something else than it seemed to."""
    fastest = FASTEST_ESP32 if raw.family == "esp32" else FASTEST
    if has_slow_ticks(raw):
        return at_given_rate(raw, options, SLOW_TICKS)
    marks = raw.clock[:: max(1, stride := len(raw) // 3)].tolist()
    if stride and all(SLOWEST * (b - a) < stride * SECOND <= fastest * (b - a) for a, b in pairwise(marks)):
        return raw  # the usual case, told at a glance
    rate = mean_rate(raw.clock, raw.wrap)
    if rate is None and len(raw) > 1 and not np.ptp(raw.clock):
        if not (options.rate or stats.clock_stopped):
            stats.clock_stopped = True
            stats.notes.append(STOPPED_CLOCK)
        rate = np.inf if options.rate else None
    if rate is None or SLOWEST < rate <= fastest:
        return raw
    pace = f"{rate:,.0f} packets come in a second" if rate > 1 else "packets come 10 seconds or more apart"
    return at_given_rate(raw, options, f"By its clock {pace}, which cannot be right")


def has_slow_ticks(raw: Raw) -> bool:
    """Each tick would count as a gap, and the records would be spread over too short a time."""
    if len(raw) < ENOUGH_RECORDS or len(set(raw.clock[:3].tolist())) == 3:
        return False
    steps = steps_of(raw.clock, raw.wrap)
    return is_coarse(steps) and bool(steps.any() and np.abs(steps[steps != 0]).min() > LONGEST_GAP)


def at_given_rate(raw: RawPackets, options: ArrayOptions, fault: str) -> RawPackets:
    if not options.rate:
        raise HushwaveError(f"{fault}. Give the clock's true unit, as in --time ms, or give --rate.")
    return replace(raw, clock=microseconds(np.arange(len(raw)) / options.rate))


def parsed_pieces(file: BufferedReader, options: ArrayOptions, stats: ReadStats) -> Iterator[Raw]:
    if not (head := file.peek()):
        raise HushwaveError("The file is empty. Record again, and check that the radio delivers packets.")
    if head.startswith(COMPRESSED):
        raise HushwaveError("It is compressed. Unpack it first.")
    if kind := array_format(head):
        stats.format = kind
        for piece in read_array(file, kind, options, stats.notes, stats.dropped):
            stats.records += len(piece)
            yield piece
        stats.records += stats.dropped[OTHER_SHAPE]
        return

    feed, parts, pending = Feed(options=options), list[Raw](), 0
    full: list[Raw] = []  # held back until it is clear that what follows is long enough to stand alone
    while chunk := file.read(CHUNK):
        if raw := feed.take(chunk):
            parts.append(raw)
            pending += raw.size
        if full and pending >= PIECE // 2:
            yield join(full)
            full = []
        if pending >= PIECE:
            full, parts, pending = parts, [], 0
    if raw := feed.finish():
        parts.append(raw)
    stats.format, stats.records, stats.skipped = feed.format or "", feed.records, feed.skipped
    stats.notes += feed.notes
    if feed.format == "table" and any(
        isinstance(part, RawPackets) and part.family == "esp32" for part in (*full, *parts)
    ):
        stats.format = "esp32"
    if not feed.records:
        cause = feed.hint or (f"{feed.skipped} cut or damaged" if feed.skipped else "it is empty but for a header")
        raise HushwaveError(f"This {feed.format} capture has no whole record: {cause}. Copy or record it again.")
    if full or parts:
        yield join(full + parts)


def radio_of(paths: Sequence[Path], options: ArrayOptions | Sequence[ArrayOptions] | None = None) -> Radio:
    """The radio of a room that first enrolls from these files. Of many files it reads an even sample.

    The options are for all files, or one for each.
    """
    each = options if isinstance(options, Sequence) else [options or ArrayOptions()] * len(paths)
    ordered = list(dict(zip(paths, each, strict=True)).items())
    if not ordered:
        return settle_radio([])
    first = next(read_pieces(*ordered[0]))
    count = min(len(ordered), RFID_SAMPLE if first.radio.family == "rfid" else WIFI_SAMPLE)
    sample = (ordered[place * len(ordered) // count] for place in range(1, count))
    return settle_radio([first, *(next(read_pieces(*file)) for file in sample)])
