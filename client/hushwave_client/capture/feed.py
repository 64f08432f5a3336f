"""Bytes in, whole records out, for a file or a live stream in any format."""

from typing import Literal

from hushwave_client.capture.formats import atheros, esp32, feitcsi, intel, pcap, picoscenes, rfid, table
from hushwave_client.capture.formats.table_text import MAX_VALUES, MIN_VALUES
from hushwave_client.capture.options import ArrayOptions
from hushwave_client.capture.raw import Parser, Raw
from hushwave_common.errors import HushwaveError

FORMATS = {
    "nexmon": pcap.recognise,
    "picoscenes": picoscenes.recognise,
    "intel": intel.recognise,
    "feitcsi": feitcsi.recognise,
    "atheros": atheros.recognise,
    "esp32": esp32.recognise,
    "rfid": rfid.recognise,
}
"""Each gives a parser if the first bytes are its own. The surest signatures come first."""
TEXT_FORMATS = ("esp32", "rfid", "table")
MAX_PREAMBLE = 2**20
"""A format must show itself within this many bytes."""
MAX_RECORD = 2**20
FIRST_LOOK = 4096
"""Enough bytes to tell a format, and an RFID log's units."""


class UnknownFormat(HushwaveError):
    """Bytes in which no format shows itself."""


class Feed:
    """Holds no more than one unfinished record. ESP32 rows need no header, so they can be asked for by name."""

    def __init__(self, format: Literal["esp32"] | None = None, options: ArrayOptions | None = None) -> None:  # noqa: A002
        self.format: str | None = format
        self.records = 0
        self.skipped = 0
        self.hint = ""
        self.notes: tuple[str, ...] = ()
        self._options = options or ArrayOptions()
        self._parser: Parser | None = esp32.parse if format == "esp32" else None
        self._rest = b""
        self._next_look = FIRST_LOOK

    def take(self, data: bytes) -> Raw | None:
        """The records that these bytes complete, if any."""
        self._rest += data
        if not self._parser and len(self._rest) >= self._next_look:
            self._recognise(last_chance=len(self._rest) >= MAX_PREAMBLE)
            self._next_look = min(2 * len(self._rest), MAX_PREAMBLE)
        return self._parse()

    def finish(self) -> Raw | None:
        """The last records, at the end of the stream. An unfinished one counts as skipped."""
        if not self._rest:
            return None
        if not self._parser:
            self._recognise(last_chance=True)
        if self.format in TEXT_FORMATS:
            self._rest += b"\n"
        raw = self._parse()
        self.skipped += bool(self._rest)
        self._rest = b""
        return raw

    def _recognise(self, last_chance: bool) -> None:
        by_column = self._options.values or self._options.time  # the firmware's own parser cannot be told these
        for name, head in _looks(self._rest):
            if not (name == "esp32" and by_column) and (parser := FORMATS[name](head)):
                self.format, self._parser = name, parser
                return
        if parser := table.recognise(self._rest, self._options):
            self.format, self._parser = "table", parser
        elif esp32.is_marked(self._rest):
            self.format, self._parser = "esp32", esp32.parse
        elif last_chance:
            head, self._rest = self._rest, b""
            rfid.refuse_incomplete(head)
            raise UnknownFormat(
                "It is not a capture that Hushwave knows, or it is cut before its first record ends. Give a file from "
                "an Intel 5300, Atheros, Nexmon, ESP32, FeitCSI or PicoScenes tool, an RFID CSV, an array, or a table "
                f"with a row for each packet, of {MIN_VALUES} to {MAX_VALUES} numbers."
            )

    def _parse(self) -> Raw | None:
        if not self._parser:
            return None
        parsed = self._parser(self._rest)
        self._rest = self._rest[parsed.used :][-MAX_RECORD:]
        self.records += len(parsed.raw)
        self.skipped += parsed.skipped
        self.hint, self.notes = parsed.hint or self.hint, parsed.notes
        return parsed.raw if len(parsed.raw) else None


def _looks(data: bytes) -> list[tuple[str, bytes]]:
    """The formats to try, each with the bytes to try it on. A binary log nearly always shows itself at once."""
    binary = [name for name in FORMATS if name not in TEXT_FORMATS] if b"\0" in data else []
    start = data[:FIRST_LOOK]
    return [(name, start) for name in binary] + [(name, data) for name in (*binary, "esp32", "rfid")]
