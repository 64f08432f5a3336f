"""Channel state that somebody has already saved as an array: .npz, .npy or .mat."""

from collections.abc import Iterator, Mapping
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import microseconds
from hushwave_client.capture.formats import saved
from hushwave_client.capture.formats.array_files import Variable, as_parts, variables_in
from hushwave_client.capture.options import ArrayOptions
from hushwave_client.capture.raw import PIECE, Batch, Layout, Raw, RawPackets
from hushwave_common.errors import HushwaveError

SIGNATURES = {b"PK\x03\x04": "npz", b"\x93NUMPY": "npy", b"MATLAB": "mat"}
AXES = ("packets", "antennas", "streams", "tones", "parts")
OTHER_WORDS = {"time": "packets", "rx": "antennas", "tx": "streams", "subcarriers": "tones"}
TIME_NAMES = ("time", "times", "timestamp", "timestamps", "t")
MAX_ANTENNAS, MAX_TONES = 64, 4096


def array_format(head: bytes) -> str | None:
    return next((kind for signature, kind in SIGNATURES.items() if head.startswith(signature)), None)


def read_array(file: BufferedReader, kind: str, options: ArrayOptions) -> Iterator[Raw]:
    variables = variables_in(file, kind)
    if saved.LABEL in variables:
        yield saved.from_variables(variables)
        return
    name = choose_variable(variables, options.variable)
    values = variables[name].load()
    if not values.size:
        raise HushwaveError("The array is empty. Record again, and check that the radio delivers packets.")
    times = None if options.rate else read_times(variables)
    csi = arrange(values, read_axes(options.axes, values.shape) if options.axes else infer_axes(values.shape, times))
    if options.rate:
        times = np.arange(len(csi)) / options.rate
    if times is None:
        raise HushwaveError("The file has no `time` variable. Give the packets a second with --rate.")
    if len(times) != len(csi):
        raise HushwaveError(f"There are {len(times)} times for {len(csi)} packets. Check --axes, or give --rate.")
    clock = microseconds(times)
    layout = Layout("", csi.shape[1], tuple(range(csi.shape[2])))
    count = max(1, round(2 * csi.size / PIECE))
    for ticks, piece in zip(np.array_split(clock, count), np.array_split(csi, count), strict=True):
        yield RawPackets.of("array", ticks, np.nan, [Batch(layout, np.arange(len(ticks)), as_parts(piece))])


def choose_variable(variables: Mapping[str, Variable], wanted: str | None) -> str:
    tables = [name for name, variable in variables.items() if sum(size != 1 for size in variable.shape) > 1]
    named = [name for name in variables if name.lower() == (wanted or "csi").lower()]
    if wanted in variables:
        return str(wanted)
    if len(found := named or ([] if wanted else tables)) == 1:
        return found[0]
    listing = ", ".join(f"{name} {variable.shape}" for name, variable in variables.items())
    if not tables:
        raise HushwaveError(
            f"It holds no array of packets by tones ({listing or 'no numbers at all'}). Save one as csi."
        )
    cause = f"There is no variable {wanted!r}" if wanted else "Several variables could be the signal"
    raise HushwaveError(f"{cause}. Choose with --variable from: {listing}.")


def read_times(variables: Mapping[str, Variable]) -> NDArray[np.float64] | None:
    names = {name.lower(): name for name in variables}
    if (name := next((names[name] for name in TIME_NAMES if name in names), None)) is None:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        times = variables[name].load().real.astype(np.float64).ravel()
    if not (np.abs(times) < 1e12).all() or (len(times) > 1 and np.median(np.diff(times)) >= 1):
        raise HushwaveError(f"`{name}` does not hold seconds. Convert it, or give the packets a second with --rate.")
    return times


def read_axes(text: str, shape: tuple[int, ...]) -> list[str]:
    words = text.lower().replace(",", " ").split()
    axes = [OTHER_WORDS.get(word, word if word.endswith("s") else f"{word}s") for word in words]
    axes = [OTHER_WORDS.get(axis, axis) for axis in axes]
    if not {"packets", "tones"} <= set(axes) <= set(AXES) or len(set(axes)) != len(axes) or len(axes) != len(shape):
        raise HushwaveError(
            f"--axes {text} does not fit an array of shape {shape}. "
            "Name each axis once: packets and tones, and any of antennas, streams and parts."
        )
    return axes


def infer_axes(shape: tuple[int, ...], times: NDArray[np.float64] | None) -> list[str]:
    """Only where the length of `time` and the sizes of the axes leave one reading."""
    fitting = [place for place, size in enumerate(shape) if times is not None and size == len(times)]
    if len(shape) == 2 and fitting:  # a square array is read in the usual order
        return ["packets", "tones"] if fitting[0] == 0 else ["tones", "packets"]
    if len(shape) == 3 and (len(fitting) == 1 or fitting[:1] == [0]):
        few, many = sorted((place for place in range(3) if place != fitting[0]), key=lambda place: shape[place])
        if shape[few] <= 9 < shape[many] and (few, shape[few]) != (2, 2):  # a last axis of two may be `parts`
            return [{few: "antennas", many: "tones"}.get(place, "packets") for place in range(3)]
    example = {2: "packets,tones", 3: "packets,antennas,tones"}.get(len(shape), "packets,tones,antennas,streams")
    rate = "" if fitting else ", and the packets a second with --rate"
    raise HushwaveError(
        f"The axes of an array of shape {shape} could be read in several ways. Name them, as in --axes {example}{rate}."
    )


def arrange(values: NDArray[Any], axes: list[str]) -> NDArray[Any]:
    """Packets by antennas by tones by parts."""
    absent = [axis for axis in AXES if axis not in axes]
    order = [(axes + absent).index(axis) for axis in AXES]
    csi = values.reshape(values.shape + (1,) * len(absent)).transpose(order)[:, :, 0]
    if "parts" in axes and (csi.shape[3] != 2 or csi.dtype.kind == "c"):
        raise HushwaveError("The `parts` axis must hold two real numbers: real and imaginary part. Check --axes.")
    if csi.shape[1] > MAX_ANTENNAS or csi.shape[2] > MAX_TONES:
        raise HushwaveError(f"No radio has {csi.shape[1]} antennas with {csi.shape[2]} tones. Check --axes.")
    return csi
