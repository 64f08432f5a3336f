"""Which of an ESP32's values carry signal, for each length of packet that Espressif's chips deliver."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats import framing
from hushwave_client.capture.raw import Batch, Indices, Layout


def around(centre: int, lowest: int, highest: int) -> tuple[int, ...]:
    return (*range(centre - highest, centre - lowest + 1), *range(centre + lowest, centre + highest + 1))


LEGACY = around(32, 1, 26)
LEGACY_IN_FFT_ORDER = (*range(38, 64), 2, *range(2, 27))
"""The first two pairs can be junk, so the second tone above the centre stands in for the first."""
WITH_GUARDS = (64, 128, 188, 190, 192, 306)
"""Pairs in a packet of a classic chip. Any other count comes from firmware that has taken the nulls out."""
WITHOUT_GUARDS = {
    53: around(26, 1, 26),
    57: around(28, 1, 26),
    114: around(28, 1, 26),
    117: around(58, 2, 58),
    234: around(58, 2, 58),
    245: around(122, 2, 122),
}
"""The C5's fields, by pairs in the packet. With STBC a second field follows the first."""
LENGTHS = {*WITH_GUARDS, *WITHOUT_GUARDS, 256}
C6_WIDE, C6_EFFICIENT = around(64, 2, 58), around(128, 2, 122)


def decode(
    values: NDArray[Any], places: Indices, sender: str, channel: int = 0, kind: str = "", newer: bool = False
) -> list[Batch]:
    """From rows of equally many values, each pair imaginary part first. `newer` is for the C5, C6 and C61."""
    if newer and values.shape[1] == 106 and (twelve := (values[:, 1::2] // 16 == 0).all(axis=1)).any():
        # Two bytes make one 12-bit number, on every second tone.
        rows = values[twelve].astype(np.int16)
        wide = (rows[:, 0:104:2] & 0xFF | rows[:, 1:104:2] << 8) << 4 >> 4
        others = decode(values[~twelve], places[~twelve], sender, channel, kind, newer) if not twelve.all() else []
        return [*decode(wide, places[twelve], sender, channel, kind, newer), *others]
    return by_layout(values.reshape(len(values), 1, -1, 2)[..., ::-1], places, sender, channel, kind, newer)


def by_layout(tones: NDArray[Any], places: Indices, sender: str, channel: int, kind: str, newer: bool) -> list[Batch]:
    """From packets by one antenna by tones by parts. Where a length has two readings, the nulls show which is right."""
    count = tones.shape[2]
    csi = (tones if newer else tones[:, :, :64]).astype(np.result_type(tones, np.int16), order="C")

    def strength(bins: Sequence[int] | slice) -> NDArray[Any]:
        return np.asarray(np.abs(csi[:, 0, bins]).max(axis=(1, 2)))

    def null(near: tuple[int, ...], far: tuple[int, ...]) -> NDArray[np.bool_]:
        """A fade can make neighbours faint, but not exactly zero, and it does not reach the nulls far from them."""
        return np.asarray((strength(near) == 0) | (8.0 * strength(near + far) <= strength(slice(None))))

    if newer and count == 128:
        choices, second = (C6_WIDE, LEGACY), null((61, 62, 66, 67), (32, 96))
    elif newer and count == 256:
        choices, second = (C6_EFFICIENT, C6_WIDE), null((63, 64, 65), (124, 125, 131, 132, 191, 192, 193))
    elif count in WITH_GUARDS:
        choices, second = (LEGACY, LEGACY_IN_FFT_ORDER), 3.0 * strength(slice(30, 32)) < strength(slice(61, 63))
    else:
        bins = WITHOUT_GUARDS.get(count, tuple(range(count))) if newer else tuple(range(min(count, 52)))
        choices, second = (bins, bins), np.zeros(len(csi), np.bool_)
    return [
        Batch(Layout(sender, 1, choices[choice], channel, kind), places[mine], csi[mine])
        for mine, choice in framing.alike(second)
    ]


def has_nulls(strength: NDArray[Any]) -> bool:
    """Whether the mean strength of each tone shows the guards of an ESP32's first field."""
    return len(strength) in LENGTHS and (_legacy(strength) or is_newer(strength))


def is_newer(strength: NDArray[Any]) -> bool:
    """Whether it shows a field that only the C5 and C6 deliver."""
    centres = {53: [26], 57: [28], 117: [57, 58, 59], 128: [63, 64, 65], 245: [121, 122, 123], 256: [127, 128, 129]}
    guards = [2, 3, 4, 5] if len(strength) in (128, 256) else []
    wide = len(strength) in centres and _faint(strength, centres[len(strength)] + guards)
    return wide and not (len(strength) in WITH_GUARDS and _legacy(strength))


def _legacy(strength: NDArray[Any]) -> bool:
    return len(strength) in WITH_GUARDS and any(_faint(strength, bins) for bins in ([2, 3, 61, 62], [29, 32, 35]))


def _faint(strength: NDArray[Any], bins: list[int]) -> bool:
    return bool(strength[bins].max() < np.median(strength) / 8)
