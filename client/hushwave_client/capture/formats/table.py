"""Tables of CSI as people's own scripts save them: a row for each packet, in any columns, under any header or none."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import microseconds
from hushwave_client.capture.formats import esp32, esp32_tones, framing
from hushwave_client.capture.formats import table_columns as columns
from hushwave_client.capture.formats import table_text as text
from hushwave_client.capture.formats.axes import MAX_ANTENNAS
from hushwave_client.capture.formats.cells import is_moment, read_number, read_numbers, read_times
from hushwave_client.capture.formats.table_columns import Field, Rows, column
from hushwave_client.capture.formats.time_units import date_unit, refuse_disorder, time_unit
from hushwave_client.capture.formats.values import IN_WORDS, as_given, as_tones, meaning_of, plain_name
from hushwave_client.capture.options import UNITS, ArrayOptions
from hushwave_client.capture.raw import NOISE_DBM, NOMINAL_LEVEL, Batch, Indices, Layout, Parsed, Parser, RawPackets
from hushwave_common.errors import HushwaveError

SAMPLE, SAMPLE_ROWS = 2**17, 64
"""Bytes and rows, from the first row on, that settle how a table is read."""
TRAITS = ("sender", "receiver", "channel", *esp32.MODE_NAMES)
"""Rows that differ in any of these are different views of the room."""


@np.errstate(all="ignore")  # a cell can hold any number, and cleaning drops what is not finite
def recognise(head: bytes, options: ArrayOptions) -> Parser | None:
    start = text.FIRST_ROW.search(head)
    lines = text.table_lines(head[: start.start() + SAMPLE] + b"\n" * (len(head) < SAMPLE))[0] if start else []
    numeric = [line for line in lines if text.holds_numbers(line)]
    if not (first := [line for line in numeric if 4 * len(line) > len(numeric[len(numeric) // 2])]):
        return None
    if not (separator := text.find_separator(first[len(first) // 2 :][:3])):
        return None
    rows, names, titles = split_sample(lines[: lines.index(first[0]) + SAMPLE_ROWS], separator)
    if not rows or not (field := columns.find_values(names, rows, options.variable)):
        return None
    later = [row for line in lines[-3:] if len(row := text.cells_of(line, separator, names)) == len(names)]
    return Table(separator, names, titles, field, rows, later, options).parse


def split_sample(lines: Sequence[str], separator: str) -> tuple[Rows, list[str], set[str]]:
    """The rows of the usual width, their columns' names, and the lines above them, which may recur."""
    if separator == text.JSON:
        keys = Counter(tuple(text.json_fields(line)) for line in lines if text.holds_numbers(line))
        names = list(max(keys, key=lambda fields: (bool(fields), keys[fields])))
        return [row for line in lines if text.is_row(row := text.cells_of(line, separator, names))], names, set()
    split = [text.cells_of(line, separator) for line in lines]
    first = next((at for at, row in enumerate(split) if text.is_row(row) and not columns.is_numbering(row)), None)
    if first is None:
        return [], [], set()
    rows = columns.usual_rows([row for row in split[first:] if len(row) >= len(split[first]) // 4 and row])
    above = {
        line: row
        for line, row in zip(lines[:first], split, strict=False)
        if columns.is_numbering(row) or not any(map(text.is_number, row))
    }
    rows = [row for row in rows if row not in list(above.values())[-1:]]
    soundness = [sum(text.is_number(cell) or text.is_list(cell) for cell in row) for row in rows[:5]]
    rows = rows[soundness.index(max(soundness)) :] if rows else []
    if not rows or not text.is_row(rows[0]):
        return [], [], set()
    # numpy.savetxt puts "# " before its header, which between spaces is no column.
    headers = [row[separator == " " and row[:1] == ["#"] and len(row) != len(rows[0]) :] for row in above.values()]
    names = columns.column_names(headers, rows[0])
    return rows, names, set(above)


class Table:
    """Reads every row as the first rows showed that it must be read."""

    def __init__(
        self,
        separator: str,
        names: list[str],
        titles: set[str],
        field: Field,
        rows: Rows,
        later: Rows,
        options: ArrayOptions,
    ) -> None:
        """`later` rows show a clock of whole seconds running, which may stand in the first ones."""
        self._separator, self._names, self._titles, self._field = separator, names, titles, field
        self._pick = itemgetter(*field.columns, field.columns[0])
        taken = set(field.columns)
        others = [place for place in range(len(names)) if place not in taken]
        self._roles = columns.find_roles(names, rows, others)
        self._width = 1 + max(min(taken) if field.open_ended else max(taken), *self._roles.values(), 0)
        self._notes: list[str] = []
        self._settle_values(rows[:: 1 + len(rows) // 24], options)
        self._settle_clock(rows, later, others, options)
        self._count = 0

    def _settle_values(self, rows: Rows, options: ArrayOptions) -> None:
        groups = text.number_rows([self._values_of(row) for row in rows])
        sample = groups[0][1][np.isfinite(groups[0][1]).all(axis=1)] if groups else np.empty((0, 0))
        if not sample.size or 2 * sum(len(places) for places, _ in groups) < len(rows):
            raise HushwaveError(
                f"Too few rows have from {text.MIN_VALUES} to {text.MAX_VALUES} plain numbers in {self._field}. "
                "If they were shortened with '...', save them in full. Otherwise name the signal with --variable."
            )
        sample = sample.astype(np.result_type(sample, np.float64))
        self._length = sample.shape[1]
        given = "halves" if self._field.halves else options.values
        self._meaning = (
            as_given(given, sample) if given and sample.dtype.kind != "c" else meaning_of(sample, self._field.name)
        )
        strength = np.nan_to_num(np.abs(as_tones(sample, self._meaning))).max(axis=2).mean(axis=0)
        plain = set(map(plain_name, self._names))
        named = bool({"local_timestamp", "sig_mode", "fft_gain"} & plain) or "CSI_DATA" in rows[0]
        self._esp32 = esp32_tones.has_nulls(strength) or (named and len(strength) in (52, *esp32_tones.LENGTHS))
        self._esp32 |= named and self._meaning == "pairs"
        self._newer = ("fft_gain" in plain and "sig_mode" not in plain) or esp32_tones.is_newer(strength)
        self._antennas = (
            1 if len(strength) % self._field.antennas or self._field.antennas > MAX_ANTENNAS else self._field.antennas
        )
        self._esp32 &= self._antennas == 1
        strength = strength.reshape(self._antennas, -1).max(axis=0)
        self._bins = tuple(np.flatnonzero(strength).tolist()) or tuple(range(len(strength)))
        self._notes.append(f"{self._field}: {IN_WORDS[self._meaning]}")
        if self._esp32 and "rssi" not in self._roles:
            self._notes.append("no column gives an RSSI in dBm, so all packets are scaled to one power")

    def _settle_clock(self, rows: Rows, later: Rows, others: Sequence[int], options: ArrayOptions) -> None:
        self._rate, self._clock, self._unit = options.rate, None, "s"
        if options.rate:
            return
        if (receiver := self._roles.get("receiver")) is not None:  # each has a clock of its own
            rows, later = ([row for row in some if row[receiver] == rows[0][receiver]] for some in (rows, later))
        if (place := columns.find_clock(self._names, rows, others, options.time_name)) is None:
            dated = [at for at in others if is_moment(rows[0][at]) or date_unit(read_number(rows[0][at]))]
            if (place := columns.find_clock(self._names, [*rows, *later], dated, "")) is None:
                columns.refuse_clockless(self._names, rows, others)
        name, cells = plain_name(self._names[place]) or f"column {place + 1}", column(rows, place)
        ticks, sound = read_times(cells)
        refuse_disorder(ticks[sound], name)
        if not is_moment(cells[0]):
            self._unit = time_unit(ticks[sound], name, options.time_unit)
        if not (np.abs(ticks) * UNITS[self._unit] < 1e12).any():
            raise HushwaveError(
                f"`{name}` holds {cells[0][:40]!r}, which is no time that Hushwave reads. Write it like "
                "2026-03-04 10:15:00.020, name another column with --time, or give --rate."
            )
        self._clock, self._width = place, max(self._width, place + 1)
        self._notes.append(f"{Field(self._names[place], (place,))}: time in {self._unit}")

    def _values_of(self, row: Sequence[str]) -> str:
        field = self._field
        cells = row[field.columns[0] :] if field.open_ended else self._pick(row)[:-1]
        if field.listed:
            return " ".join(map(text.number_text, cells))
        return text.number_text(" ".join(cells).replace(",", "."), listed=False)

    @np.errstate(all="ignore")
    def parse(self, data: bytes) -> Parsed:
        lines, used = text.table_lines(data)
        if self._separator == text.JSON:  # objects of other kinds are no damage
            lines = [line for line in lines if self._names[self._field.columns[0]] in line]
        widest = text.MAX_ROW if self._field.open_ended else len(self._names)
        split = {
            place: row
            for place, line in enumerate(lines)
            if line not in self._titles
            and self._width <= len(row := text.cells_of(line, self._separator, self._names)) <= widest
        }
        raw, whole = self._packets(list(split.values()))
        read = set(np.array(list(split), np.intp)[whole].tolist())
        rest = (line for place, line in enumerate(lines) if place not in read and line not in self._titles)
        return Parsed(raw, used, sum(map(text.holds_numbers, rest)), notes=tuple(self._notes))

    def _packets(self, rows: Rows) -> tuple[RawPackets, NDArray[np.bool_]]:
        """And which of the rows gave one."""
        lengths = text.number_rows([self._values_of(row) for row in rows])
        groups = [(places, values) for places, values in lengths if self._fits(values)]
        whole = np.zeros(len(rows), np.bool_)
        for places, _ in groups:
            whole[places] = True
        if self._clock is None:
            seconds = (self._count + np.cumsum(whole) - 1) / (self._rate or 1)
        else:
            seconds = read_times(column(rows, self._clock))[0] * UNITS[self._unit]
        level = np.full(len(rows), NOMINAL_LEVEL if self._esp32 else np.nan)
        if self._esp32 and "rssi" in self._roles:
            rssi = read_numbers(column(rows, self._roles["rssi"]), len(rows))[0]
            whole &= np.abs(rssi) <= 128
            level = rssi - NOISE_DBM
        whole &= np.abs(seconds) < 1e12
        self._count += int(whole.sum())

        roles = [role for role in TRAITS if role in self._roles]
        views: dict[tuple[str, ...], int] = {}
        keys = (tuple([row[self._roles[role]] for role in roles]) for row in rows)
        view = np.array([views.setdefault(key, len(views)) for key in keys], np.intp)
        traits, among_whole, batches = list(views), np.cumsum(whole) - 1, []
        for places, values in groups:
            kept, tones = places[whole[places]], as_tones(values, self._meaning)[whole[places]]
            for mine, number in framing.alike(view[kept]):
                batches += self._batches(
                    tones[mine], among_whole[kept[mine]], dict(zip(roles, traits[number], strict=True))
                )
        family, wrap = ("esp32" if self._esp32 else "array"), 2**32 * (self._unit == "us")
        return RawPackets.of(family, microseconds(seconds[whole]), level[whole], batches, wrap=wrap), whole

    def _fits(self, values: NDArray[Any]) -> bool:
        """A row of another length is damaged, except that an ESP32's length changes from packet to packet."""
        paired = self._meaning not in ("amplitudes", "decibels", "complex")
        if (values.dtype.kind == "c") != (self._meaning == "complex"):
            return False
        tones = values.shape[1] / (1 + paired)
        return values.shape[1] == self._length or (self._esp32 and tones in esp32_tones.LENGTHS)

    def _batches(self, tones: NDArray[Any], places: Indices, traits: dict[str, str]) -> list[Batch]:
        def number(role: str) -> int:
            value = read_number(traits.get(role, "0"))
            return int(value) if 0 <= value < 1000 else 0

        sender = traits.get("sender", "").strip().lower().replace("-", ":").removeprefix(esp32.NO_ADDRESS)
        kinds = [esp32.describe(*map(number, esp32.MODE_NAMES))] if self._esp32 and not self._newer else []
        kinds += [f"antenna {number('ant')}"] if number("ant") and not kinds else []
        kinds += [f"receiver {traits['receiver'].strip()}"] if "receiver" in traits else []
        kind, channel = ", ".join(kinds), number("channel")
        if not self._esp32:
            layout = Layout(sender, self._antennas, self._bins, channel, kind)
            return [Batch(layout, places, tones.reshape(len(tones), self._antennas, -1, tones.shape[2]))]
        if self._meaning in ("pairs", "bytes"):
            return esp32_tones.decode(tones.reshape(len(tones), -1), places, sender, channel, kind, self._newer)
        return esp32_tones.by_layout(tones[:, None], places, sender, channel, kind, self._newer)
