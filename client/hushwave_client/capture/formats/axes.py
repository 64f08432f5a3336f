"""Which axis of an array is which: as the user names them, or as its shape shows."""

from collections.abc import Collection
from typing import Any

from numpy.typing import NDArray

from hushwave_client.capture.formats.values import USUAL_TONES
from hushwave_common.errors import HushwaveError

Shape = tuple[int, ...]

AXES = ("packets", "antennas", "streams", "tones", "parts")
OTHER_WORDS = {"time": "packets", "rx": "antennas", "tx": "streams", "subcarriers": "tones"}
MAX_ANTENNAS, MAX_TONES = 64, 4096
FEW = 9
"""An axis no longer than this is not one of tones or of packets."""
TONE_COUNTS = {*USUAL_TONES, 90, 104, 270, 384}


def read_axes(text: str, shape: Shape, packets: Collection[int]) -> list[str]:
    """`packets` are the axes that the file's times would fit."""
    words = text.lower().replace(",", " ").split()
    axes = [OTHER_WORDS.get(word, word if word.endswith("s") else f"{word}s") for word in words]
    axes = [OTHER_WORDS.get(axis, axis) for axis in axes]
    likeliest = likeliest_axes(shape, packets)
    hint = f" The likeliest is --axes {','.join(likeliest)}." if likeliest else ""
    if not {"packets", "tones"} <= set(axes) <= set(AXES) or len(set(axes)) != len(axes) or len(axes) != len(shape):
        raise HushwaveError(
            f"--axes {text} does not fit an array of shape {shape}. "
            f"Name each axis once: packets and tones, and any of antennas, streams and parts.{hint}"
        )
    size = {"antennas": 1, "streams": 1, **dict(zip(axes, shape, strict=True))}
    swapped = min(size["packets"], size["tones"]) <= FEW < max(size["antennas"], size["streams"])
    if size["antennas"] > MAX_ANTENNAS or size["tones"] > MAX_TONES or (swapped and likeliest):
        raise HushwaveError(f"No radio gives {in_words(axes, shape)}. Check --axes.{hint if likeliest != axes else ''}")
    return axes


def likeliest_axes(shape: Shape, packets: Collection[int]) -> list[str]:
    """Empty where there are too many axes to name."""
    if len(places := range(len(shape))) < 2:
        return []
    long = [place for place in places if shape[place] > FEW]
    odd = [place for place in long if shape[place] not in TONE_COUNTS]
    along = min(packets) if packets else max(odd or long[:1] or places, key=shape.__getitem__)
    rest = [place for place in places if place != along]
    names = {along: "packets", max(rest, key=lambda at: (shape[at], at)): "tones"}
    if len(shape) > 3 and shape[-1] == 2:
        names.setdefault(len(shape) - 1, "parts")
    small = sorted((place for place in places if place not in names), key=lambda at: (-shape[at], at))
    names.update(zip(small, ("antennas", "streams"), strict=False))
    return [names[place] for place in places] if len(names) == len(shape) else []


def infer_axes(shape: Shape, packets: Collection[int], real: bool, antennas: int | None, also: str) -> list[str]:
    """Only where the file's times, its count of antennas and the sizes of the axes leave one reading.

    `also` is whatever else the user will have to give.
    """
    axes = likeliest_axes(shape, packets)
    if not axes:
        raise HushwaveError(f"An array of shape {shape} is not one recording. Save packets by antennas by tones.")
    size = {"antennas": 1, "streams": 1, **dict(zip(axes, shape, strict=True))}
    if antennas == size["streams"] and "streams" in axes:  # the Intel tool's order, which has the streams first
        axes = [{"antennas": "streams", "streams": "antennas"}.get(axis, axis) for axis in axes]
    by_shape = size["tones"] in TONE_COUNTS and size["packets"] not in TONE_COUNTS
    by_shape &= size["packets"] > size["tones"] or axes == ["packets", "tones"]
    timed = len(packets) == 1 or 0 in packets  # a square array is read in the usual order
    plain = size["antennas"] <= FEW < size["tones"] <= MAX_TONES or (len(shape) == 2 and size["tones"] <= MAX_TONES)
    parts_or_antennas = real and len(shape) > 2 and shape[-1] == 2 and axes[-1] != "packets"
    one_way = size["streams"] == 1 or antennas in (size["antennas"], size["streams"])
    if (timed or by_shape) and plain and one_way and not parts_or_antennas and "parts" not in axes:
        return axes
    if parts_or_antennas and len(shape) == 3:
        axes[-1] = "parts"
    raise HushwaveError(
        f"The axes of an array of shape {shape} could be read in several ways. "
        f"If it holds {in_words(axes, shape)}, give --axes {','.join(axes)}{also}."
    )


def in_words(axes: list[str], shape: Shape) -> str:
    return " by ".join(f"{size} {axis}" for axis, size in zip(axes, shape, strict=True))


def arrange(values: NDArray[Any], axes: list[str]) -> NDArray[Any]:
    """Packets by antennas by tones by parts."""
    absent = [axis for axis in AXES if axis not in axes]
    order = [(axes + absent).index(axis) for axis in AXES]
    csi = values.reshape(values.shape + (1,) * len(absent)).transpose(order)[:, :, 0]
    if "parts" in axes and (csi.shape[3] != 2 or csi.dtype.kind == "c"):
        raise HushwaveError("The `parts` axis must hold two real numbers: real and imaginary part. Check --axes.")
    return csi
