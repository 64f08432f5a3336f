"""What makes answers from a recording less sure, although it could be read."""

import numpy as np

from hushwave_client.capture.clock import LONGEST_GAP, SECOND
from hushwave_client.capture.live.health import GOOD_RATE, MOST_SWITCHING, switching
from hushwave_client.capture.recording import Packets, Recording

SAMPLE = 2000
"""Packets in which several transmitters must show."""
SLOW = f"It has fewer than {GOOD_RATE} records a second, so someone can be missed or imagined. Record at about 100."
SHORTENED = (
    f"A gap of over {LONGEST_GAP // SECOND} s counts as {LONGEST_GAP // SECOND} s, "
    "so times after it are earlier than by the file's own clock."
)
MIXED = (
    "It seems to mix several transmitters or receivers, so motion and names cannot be trusted. "
    "Keep the packets of one, or save each packet's address in a table's column named mac."
)


def doubts(piece: Recording) -> list[str]:
    if not len(steps := np.diff(piece.time)):
        return []
    gaps = steps > LONGEST_GAP / SECOND - 1e-6
    found = {
        SLOW: steps[~gaps].sum() * GOOD_RATE > len(steps),
        SHORTENED: gaps.any(),
        MIXED: isinstance(piece, Packets) and may_mix(piece) and switching(piece.csi[:SAMPLE]) > MOST_SWITCHING,
    }
    return [doubt for doubt, holds in found.items() if holds]


def may_mix(packets: Packets) -> bool:
    """Other radios' packets also jump between shapes when one sender changes its antennas or streams."""
    return packets.radio.family == "esp32" and not packets.radio.transmitter
