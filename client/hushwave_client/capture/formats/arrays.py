"""Channel state that somebody has already saved as an array, with NumPy, MATLAB or HDF5."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import microseconds
from hushwave_client.capture.formats import esp32_tones, saved
from hushwave_client.capture.formats.array_files import Variable, as_parts, variables_in
from hushwave_client.capture.formats.axes import arrange, in_words, infer_axes, read_axes
from hushwave_client.capture.formats.time_units import BOARD_CLOCKS, TIME_NAME, named_unit, refuse_disorder, time_unit
from hushwave_client.capture.formats.values import (
    IN_WORDS,
    as_given,
    as_tones,
    kind_of,
    looks_paired,
    looks_wrapped,
    plain_name,
    signal_names,
)
from hushwave_client.capture.options import UNITS, ArrayOptions
from hushwave_client.capture.raw import NOMINAL_LEVEL, PIECE, Batch, Layout, Raw, RawPackets
from hushwave_common.errors import HushwaveError

Variables = Mapping[str, Variable]

SIGNATURES = {b"PK\x03\x04": "npz", b"\x93NUMPY": "npy", b"MATLAB": "mat", b"\x89HDF\r\n\x1a\n": "hdf5"}
RATE_NAME = r"fs|(sampl(e|ing)|packet)_?(rate|freq(uency)?)(_hz)?|rate_hz"
OTHER_SHAPE = "other shape"
SAMPLE = 200
"""Packets that show what the numbers are."""


def array_format(head: bytes) -> str | None:
    return next((kind for signature, kind in SIGNATURES.items() if head.startswith(signature)), None)


def read_array(
    file: BufferedReader, kind: str, options: ArrayOptions, notes: list[str], dropped: Counter[str]
) -> Iterator[Raw]:
    variables = variables_in(file, kind)
    if saved.LABEL in variables:
        yield saved.from_variables(variables)
        return
    name, *imaginary = choose_variable(variables, options.variable)
    values = variables[name].load()
    if not values.size:
        raise HushwaveError("The array is empty. Record again, and check that the radio delivers packets.")
    if imaginary and variables[imaginary[0]].shape == values.shape:
        with np.errstate(all="ignore"):
            values = values + np.complex64(1j) * variables[imaginary[0]].load()
    if not options.axes and values.ndim > 3:
        values = values.squeeze()
    if variables[name].left_out:
        dropped[OTHER_SHAPE] += variables[name].left_out

    clock = None if options.rate else find_clock(variables, name, options.time_name)
    count = math.prod(variables[clock].shape) if clock else None
    packets = [0] if variables[name].stacked else [at for at, size in enumerate(values.shape) if size == count]
    if options.axes:
        axes = read_axes(options.axes, values.shape, packets)
    else:
        also = "" if options.rate or clock else ", and the packets a second with --rate"
        antennas = first_value(variables, "nrx") if values.ndim > 3 else None
        axes = infer_axes(values.shape, packets, values.dtype.kind != "c", antennas, also)
    csi = arrange(values, axes)
    notes.append(f"{' and '.join([name, *imaginary])}: {in_words(axes, values.shape)}")
    if clock:
        times = read_times(variables[clock], clock, options.time_unit, notes)
    else:
        times = np.arange(len(csi)) / (options.rate or stated_rate(variables, len(csi)))
    if len(times) != len(csi):
        raise HushwaveError(f"There are {len(times)} times for {len(csi)} packets. Check --axes, or give --rate.")
    meaning = "" if csi.dtype.kind == "c" or "parts" in axes else meaning_in(csi, name, options.values)
    notes += [IN_WORDS[meaning]] if meaning else []
    board = bool(clock) and leaf(clock or "") in BOARD_CLOCKS
    yield from pieces(csi, microseconds(times), 2**32 * board, meaning)


def pieces(csi: NDArray[Any], clock: NDArray[np.int64], wrap: int, meaning: str) -> Iterator[RawPackets]:
    """An array is taken as already clean, unless it holds an ESP32's values as the board gave them."""
    count = max(1, round(2 * csi.size / PIECE))
    raw_esp32 = False
    if meaning in ("pairs", "bytes") and csi.shape[1] == 1:
        strength = np.abs(as_tones(sample_of(csi), meaning)).max(axis=2, initial=0).sum(axis=0)
        raw_esp32, newer = esp32_tones.has_nulls(strength), esp32_tones.is_newer(strength)
    size = -(-len(csi) // count)
    for start in range(0, len(csi), size):
        ticks, piece = clock[start : start + size], csi[start : start + size]
        places = np.arange(len(ticks))
        tones = as_tones(piece[..., 0], meaning) if meaning else as_parts(piece)
        if raw_esp32:
            batches = esp32_tones.by_layout(tones[..., ::-1], places, "", 0, "", newer)
            yield RawPackets.of("esp32", ticks, NOMINAL_LEVEL, batches, wrap=wrap)
        else:
            layout = Layout("", tones.shape[1], tuple(range(tones.shape[2])))
            yield RawPackets.of("array", ticks, np.nan, [Batch(layout, places, tones)], wrap=wrap)


def sample_of(csi: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        rows = csi[:SAMPLE, 0, :, 0].astype(np.float32)
    return np.asarray(rows[np.isfinite(rows).all(axis=1)], np.float64)


def meaning_in(csi: NDArray[Any], name: str, given: str | None) -> str:
    if given or kind_of(name) == "amplitudes":
        return as_given(given or "amplitudes", sample_of(csi))
    return "pairs" if looks_paired(rows := sample_of(csi)) else "bytes" if looks_wrapped(rows) else "amplitudes"


def leaf(name: str) -> str:
    return plain_name(name.rpartition("/")[2])


def choose_variable(variables: Variables, wanted: str | None) -> tuple[str, ...]:
    """Its name, or those of its real and its imaginary part."""
    if wanted in variables:
        return (str(wanted),)
    tables = [name for name, variable in variables.items() if sum(size != 1 for size in variable.shape) > 1]
    named: list[tuple[str, ...]] = [(name,) for name in variables if leaf(name) == leaf(wanted or "csi")]
    if len(found := named or ([] if wanted else signal_names(tables))) == 1:
        return found[0]
    listing = ", ".join(f"{name} {variables[name].shape}" for name in (tables or list(variables))[:30])
    if not tables:
        raise HushwaveError(
            f"It holds no array of packets by tones ({listing or 'no numbers at all'}). Save one as csi."
        )
    cause = f"There is no variable {wanted!r}" if wanted else "Several variables could be the signal"
    raise HushwaveError(f"{cause}. Choose with --variable from: {listing}.")


def find_clock(variables: Variables, signal: str, wanted: str) -> str | None:
    """Of several, the one that fits an axis, lies beside the signal, is the radio's own, has the shortest name."""
    series = [
        name for name, variable in variables.items() if max(variable.shape, default=0) == math.prod(variable.shape)
    ]
    if wanted:
        if not (named := [name for name in series if wanted == name or leaf(wanted) == leaf(name)]):
            raise HushwaveError(f"There is no variable {wanted!r}. Choose with --time from: {', '.join(series[:30])}.")
        return wanted if wanted in named else named[0]

    def merit(name: str) -> tuple[bool, bool, bool, int]:
        fits = math.prod(variables[name].shape) in variables[signal].shape
        return fits, name.rpartition("/")[0] == signal.rpartition("/")[0], leaf(name) in BOARD_CLOCKS, -len(name)

    several = len(variables[signal].shape) > 1 and min(variables[signal].shape[:1]) > 1
    clocks = [
        name
        for name in series
        if TIME_NAME.search(leaf(name)) and (math.prod(variables[name].shape) > 1 or not several)
    ]
    return max(clocks, key=merit, default=None)


def read_times(variable: Variable, name: str, unit: str, notes: list[str]) -> NDArray[np.float64]:
    with np.errstate(over="ignore", invalid="ignore"):
        ticks = variable.load().real.astype(np.float64).ravel()
    if (np.abs(ticks) < 1e19).all():
        refuse_disorder(ticks, name)
        unit = time_unit(ticks, leaf(name), unit)
        notes.append(f"{name}: time in {unit}")
        if (np.abs(seconds := ticks * UNITS[unit]) < 1e12).all():
            return seconds
    raise HushwaveError(f"`{name}` does not hold times. Name another with --time, or give --rate.")


def first_value(variables: Variables, pattern: str) -> Any:
    name = next((name for name in variables if re.fullmatch(pattern, leaf(name))), None)
    return variables[name].load().real.ravel()[0].item() if name and math.prod(variables[name].shape) else None


def stated_rate(variables: Variables, count: int) -> float:
    """From a variable that gives the rate, or the time from the first packet to the last."""
    rate = first_value(variables, RATE_NAME)
    for name in map(leaf, variables):
        if name.startswith("duration") and (unit := named_unit(name)) and (duration := first_value(variables, name)):
            rate = rate or (count - 1) / duration / UNITS[unit]
    if not rate or not 0.1 <= rate <= 1e5:
        raise HushwaveError("The file has no `time` variable of numbers. Give the packets a second with --rate.")
    return float(rate)
