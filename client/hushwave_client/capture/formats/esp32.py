"""The text rows of Espressif's esp-csi and of ESP32-CSI-Tool, from a serial port, a console log or a spreadsheet."""

import binascii
import re
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats import framing
from hushwave_client.capture.formats.esp32_tones import by_layout, decode
from hushwave_client.capture.raw import NOISE_DBM, Indices, Parsed, Parser, RawPackets

MARKER = b"CSI_DATA"
NOISE = b'\0"'
ROW = re.compile(rb" *([,;\t|])[^\n\[]*?(\w\w:\w\w:\w\w:\w\w:\w\w:\w\w) *\1([^\n\[]*)(?:\[([^\]]*)\])?")
FIRST_ROW = re.compile(MARKER + rb"[^\n\[]{,90}:\w\w:[^\]]{,4000}+\]?")
UNFINISHED = re.compile(rb"[^\[]{,400}+\[[-\d,\s]{,16000}+")
ROW_START = re.compile(rb"[^\n]{0,80}?\d")
ROW_END = re.compile(rb"\d[ ,]+-?\d{1,3} ?\]")
CHANNEL_AND_MODE = re.compile(rb"\d{1,3}(?:(?:,[0-3]){4},[01])?")
NO_ADDRESS = "00:00:00:00:00:00"
MAX_PHASE = 3
"""In the whole radians that ESP32-CSI-Tool prints."""
MIN_VALUES, MAX_VALUES = 16, 2048


class Columns(NamedTuple):
    """Places counted from the column after the transmitter's address, which holds the RSSI in every layout."""

    clock: int
    channel: int
    length: int
    mode: tuple[int, ...] = ()
    """Signal mode, bandwidth, STBC, secondary channel and antenna."""


CLASSIC_MODE = (2, 4, 8, 14, 16)
COLUMNS = {
    11: Columns(6, 5, 9),  # esp-csi on the C5 and C6
    21: Columns(15, 13, 19, CLASSIC_MODE),  # esp-csi, and its older radar tool
    22: Columns(15, 13, 21, CLASSIC_MODE),  # ESP32-CSI-Tool
    23: Columns(15, 13, 21, CLASSIC_MODE),  # the radar tool
}
"""By the number of columns between the address and the values."""
PRINTS_ONLY_LEGACY = 22
NEWER_CHIPS = 11
MODE_NAMES = ("sig_mode", "bandwidth", "stbc", "secondary_channel", "ant")
SAMPLE = 4096


def column_names(count: int) -> list[str]:
    """Those that matter of this many columns between the address and the values. None if no firmware has as many."""
    if count not in COLUMNS:
        return []
    clock, channel, _, mode = COLUMNS[count]
    names = {0: "rssi", clock: "local_timestamp", channel: "channel", **dict(zip(mode, MODE_NAMES, strict=False))}
    return [names.get(place, "other" if mode else "fft_gain") for place in range(count)]


def is_marked(head: bytes) -> bool:
    return MARKER in head.translate(None, NOISE)


def recognise(head: bytes) -> Parser | None:
    """Only a firmware's own columns and whole numbers. They need no header, and survive the most damage."""
    for size, count in ((SAMPLE, 2), (16 * SAMPLE, 32)):
        rows = [row[0] for row in islice(FIRST_ROW.finditer(head[:size].translate(None, NOISE)), count)]
        if rows and len(parse(b"\n".join([*rows, b""])).raw):
            return parse
    return None


def parse(data: bytes) -> Parsed:
    used = max(data.rfind(b"\n"), data.rfind(b"\r"), data.rfind(b"]")) + 1
    last = data.rfind(MARKER, 0, used)
    if last >= 0 and UNFINISHED.fullmatch(data, last, used):  # a console may have broken it into lines
        used = last
    before, *rows = data[:used].translate(None, NOISE).replace(b"\r", b"\n").split(MARKER)
    skipped = len(ROW_END.findall(before))
    facts, bodies, groups = [], [], dict[tuple[Any, ...], int]()
    for row in rows:
        match = ROW.match(row)
        if not (match and match[4]) and b"]" in row:  # a narrow console may have broken it before its values
            match = ROW.match(row := row.replace(b"\n", b"")) if match is None or b"\x1b" not in row else match
        if not match:
            skipped += bool(ROW_START.match(row))  # otherwise a header
            continue
        separator, sender, between, body = match.groups()
        *cells, rest = between.split(separator)
        try:
            if body is None:
                cells, body = from_base64(between, separator)
            elif rest.strip():
                raise ValueError
            clock, channel, length, mode = COLUMNS[len(cells)]
            key = (sender, len(cells), cells[channel], *[cells[place] for place in mode])
            facts.append(
                (int(cells[clock]) % 2**32, float(cells[0]), float(cells[length]), groups.setdefault(key, len(groups)))
            )
        except (KeyError, ValueError):
            skipped += 1
            continue
        bodies.append(body)
        if len(row) - match.end() > 4:
            skipped += len(ROW_END.findall(row, match.end()))
    hint = "no row has the columns of esp-csi or ESP32-CSI-Tool" if skipped > 2 and not facts else ""
    raw = packets(np.array(facts).reshape(-1, 4), bodies, list(groups))
    return Parsed(raw, used, skipped + len(facts) - len(raw), hint)


def from_base64(between: bytes, separator: bytes) -> tuple[list[bytes], bytes]:
    """The radar firmware's other way of printing values, rewritten as the usual one."""
    *cells, last = between.rstrip(separator + b" ").split(separator)
    values = np.frombuffer(binascii.a2b_base64(last.strip(), strict_mode=True), np.int8)
    return cells, b" ".join(b"%d" % value for value in values.tolist())


def packets(facts: NDArray[np.float64], bodies: list[bytes], groups: list[tuple[Any, ...]]) -> RawPackets:
    clock, rssi, length = facts.T[:3]
    group = facts[:, 3].astype(np.intp)
    values, firsts, counts = numbers(bodies)
    whole = (counts >= MIN_VALUES) & (counts <= MAX_VALUES) & (counts % 2 == 0) & (np.abs(rssi) <= 128)
    short_rows = np.array([key[1] == PRINTS_ONLY_LEGACY for key in groups], np.bool_)[group]
    whole &= (counts == length) | (
        short_rows & (counts < length) & ((counts == 128) | (counts == 64) | (2 * counts == length))
    )
    amplitudes = np.zeros(len(counts), np.bool_)
    (shorter,) = (whole & (counts != length)).nonzero()
    for mine, count in framing.alike(counts[shorter]):
        rows = rows_of(values, firsts[places := shorter[mine]], count)
        amplitudes[places] = are_amplitudes(rows)
        whole[places] = amplitudes[places] | ((count == 128) & (np.abs(rows[:, 4:]).max(axis=1) > MAX_PHASE))
    plausible = [bool(CHANNEL_AND_MODE.fullmatch(b",".join(map(bytes.strip, key[2:])))) for key in groups]
    whole &= np.array(plausible, np.bool_)[group]
    batches = []
    for places, number, count, real in framing.alike(group[whole], counts[whole], amplitudes[whole]):
        sender, columns, channel, *mode = groups[number]
        rows = rows_of(values, firsts[whole][places], count)
        kind = describe(*map(int, mode)) if mode else ""
        address = sender.decode().lower().removeprefix(NO_ADDRESS)
        read, tones = (by_layout, rows[:, None, :, None]) if real else (decode, rows)
        batches += read(tones, places, address, int(channel), kind, columns == NEWER_CHIPS)
    return RawPackets.of("esp32", clock[whole], rssi[whole] - NOISE_DBM, batches, wrap=2**32)


def rows_of(values: NDArray[np.int16], firsts: Indices, count: int) -> NDArray[np.int16]:
    return np.ndarray((len(values) - count + 1, count), values.dtype, values, strides=values.strides * 2)[firsts]


def are_amplitudes(rows: NDArray[np.int16]) -> NDArray[np.bool_]:
    """ESP32-CSI-Tool can be built to print them, or phases. 128 numbers may still be the legacy field's pairs."""
    positive = rows.min(axis=1) >= 0
    if rows.shape[1] != 128 or not positive.any():
        return np.asarray(positive)
    guards = ~rows[:, 61:63].any(axis=1) | ~rows[:, 29:36].any(axis=1)  # in rising order, or in the FFT's
    return np.asarray(positive & guards & rows[:, 54:59].any(axis=1))


def describe(mode: int, wide: int, stbc: int, secondary: int, antenna: int) -> str:
    side = {1: ", secondary channel above", 2: ", secondary channel below"}.get(secondary, "")
    extras = f"{', STBC' if stbc else ''}{side}{', second antenna' if antenna else ''}"
    return f"{'HT' if mode else 'legacy'} {40 if wide else 20} MHz{extras}"


def numbers(bodies: list[bytes]) -> tuple[NDArray[np.int16], Indices, Indices]:
    """All rows' integers, where each row's start, and how many it has: none if it holds anything else."""
    text = np.frombuffer(b"     ]" + b"]".join([*bodies, b" "]).replace(b"\n", b""), np.uint8)
    digits = text - np.uint8(ord("0"))
    is_digit, is_minus, is_edge = digits < 10, text == ord("-"), text == ord("]")
    lasts = np.flatnonzero(is_digit[:-1] > is_digit[1:])
    # Each place holds the number that would end there, built up from its last digit.
    value, running, negative = digits[5:].astype(np.int16), is_digit[5:], np.zeros(len(text) - 5, np.bool_)
    for back in range(1, 5):
        negative |= running & is_minus[5 - back : -back]
        running = running & is_digit[5 - back : -back]
        if back == 4 or not running.any():
            break
        value += (digits[5 - back : -back] * running).astype(np.int16) * np.int16(10**back)
    value *= 1 - 2 * negative.view(np.int8)

    wrong = ~(is_digit | is_minus | is_edge | (text == ord(" ")) | (text == ord(",")) | (text == ord(";")))
    wrong[5:] |= running  # five digits
    wrong[1:-1] |= is_minus[1:-1] & (is_digit[:-2] | ~is_digit[2:])
    edges = np.flatnonzero(is_edge)
    firsts = np.searchsorted(lasts, edges)
    counts = np.diff(firsts)
    counts[np.searchsorted(edges, np.flatnonzero(wrong)) - 1] = 0
    return value.take(lasts - 5), firsts[:-1], counts
