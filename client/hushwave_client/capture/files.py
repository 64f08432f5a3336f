"""Recordings from files, whatever their format and however long."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.feed import Feed
from hushwave_client.capture.formats.arrays import array_format, read_array
from hushwave_client.capture.options import ArrayOptions
from hushwave_client.capture.radio import settle_radio
from hushwave_client.capture.raw import PIECE, Layout, Raw, join
from hushwave_client.capture.recording import Radio, Recording
from hushwave_common.errors import HushwaveError

__all__ = ["ArrayOptions", "Tally", "radio_of", "read_pieces"]

CHUNK = 2**19
"""Bytes parsed at a time: few enough for the processor's cache."""
COMPRESSED = (b"\x1f\x8b\x08", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")
"""How gzip, xz, bzip2, zstd and 7-Zip files start."""
WIFI_SAMPLE, RFID_SAMPLE = 9, 256
"""Files that settle a radio. It takes more to tell a hidden tag from a stray one."""


@dataclass
class Tally:
    """What reading a file came across, filled in as the pieces are taken."""

    format: str = ""
    records: int = 0
    """Whole packets or tag reads, before any filtering."""
    skipped: int = 0
    """Cut or damaged records."""
    dropped: Counter[str] = field(default_factory=Counter)
    layout: Layout | None = None


def read_pieces(
    path: Path | str, options: ArrayOptions | None = None, tally: Tally | None = None
) -> Iterator[Recording]:
    """One cleaned piece for an ordinary file. A long one gives several, in the first one's layout, each from time 0."""
    options, tally = options or ArrayOptions(), tally or Tally()
    try:
        with Path(path).open("rb") as file:
            for raw in raw_pieces(file, options, tally):
                cleaned = clean(raw, tally.layout, options.rate)
                tally.layout = cleaned.layout
                tally.dropped += cleaned.dropped
                yield cleaned.recording
    except FileNotFoundError as error:
        raise HushwaveError(f"{path}: There is no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise HushwaveError(f"{path}: It is a folder. Name the recordings in it.") from error
    except OSError as error:
        raise HushwaveError(f"{path}: It cannot be read ({error.strerror}). Put that right and try again.") from error
    except HushwaveError as error:
        raise HushwaveError(f"{path}: {error}") from error


def raw_pieces(file: BufferedReader, options: ArrayOptions, tally: Tally) -> Iterator[Raw]:
    if not (head := file.peek()):
        raise HushwaveError("The file is empty. Record again, and check that the radio delivers packets.")
    if head.startswith(COMPRESSED):
        raise HushwaveError("It is compressed. Unpack it first.")
    if kind := array_format(head):
        tally.format = kind
        for piece in read_array(file, kind, options):
            tally.records += len(piece)
            yield piece
        return

    feed, parts, pending = Feed(), list[Raw](), 0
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
    tally.format, tally.records, tally.skipped = feed.format or "", feed.records, feed.skipped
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
