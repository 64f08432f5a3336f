"""Which of an ESP32's values carry signal, for each length of packet that Espressif's chips deliver."""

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
C6_WIDE, C6_EFFICIENT = around(64, 2, 58), around(128, 2, 122)


def decode(
    values: NDArray[Any], places: Indices, sender: str, channel: int = 0, kind: str = "", newer: bool = False
) -> list[Batch]:
    """From rows of equally many values, each pair imaginary part first. `newer` is for the C5, C6 and C61."""
    if newer and values.shape[1] == 106 and (twelve := (values[:, 1::2] >> 4 == 0).all(axis=1)).any():
        # Two bytes make one 12-bit number, on every second tone.
        rows = values[twelve].astype(np.int16)
        wide = (rows[:, 0:104:2] & 0xFF | rows[:, 1:104:2] << 8) << 4 >> 4
        others = decode(values[~twelve], places[~twelve], sender, channel, kind, newer) if not twelve.all() else []
        return [*decode(wide, places[twelve], sender, channel, kind, newer), *others]
    pairs = values.reshape(len(values), 1, -1, 2)[..., ::-1]
    count = pairs.shape[2]
    csi = (pairs if newer else pairs[:, :, :64]).astype(np.int16, order="C")

    def null(first: int, live: int) -> NDArray[np.bool_]:
        """Where a packet has two readings, its nulls show which is right."""
        faint, strong = (np.abs(csi[:, 0, place : place + 2]).sum(axis=(1, 2)) for place in (first, live))
        return np.asarray(3 * faint < strong)

    if newer and count == 128:
        choices, second = (C6_WIDE, LEGACY), null(61, 58)
    elif newer and count == 256:
        choices, second = (C6_EFFICIENT, C6_WIDE), null(63, 60)
    elif count in WITH_GUARDS:
        choices, second = (LEGACY, LEGACY_IN_FFT_ORDER), null(30, 61)
    else:
        bins = WITHOUT_GUARDS.get(count, tuple(range(count))) if newer else tuple(range(min(count, 52)))
        choices, second = (bins, bins), np.zeros(len(csi), np.bool_)
    return [
        Batch(Layout(sender, 1, choices[choice], channel, kind), places[mine], csi[mine])
        for mine, choice in framing.alike(second)
    ]
