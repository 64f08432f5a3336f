"""What the boards' parsers must do with any bytes at all, and a valid stream of each to start from."""

import warnings
from contextlib import suppress

import numpy as np

from hushwave_client.capture.live import espectre3, ruview
from hushwave_client.capture.live.health import Vitals
from hushwave_client.capture.live.inbox import Arrival
from hushwave_client.capture.live.windows import Cutter, Silence
from hushwave_common.errors import HushwaveError
from tests.live.boards import OTHER_KINDS, espectre_frame, pairs, ruview_frame

EDGE = b"<|>"
"""Parts one datagram, or one piece of a stream, from the next."""
CSI = np.arange(1, 53) + 20j
_RUVIEW = [ruview_frame(n, pairs(CSI, 0) * (1 + n % 3)) for n in range(4)] + [ruview_frame(5, bytes(range(106)))]
SEEDS = {
    "espectre3": EDGE.join(espectre_frame(n, n / 10, pairs(CSI, 32)) for n in range(5)),
    "ruview": EDGE.join(_RUVIEW + OTHER_KINDS),
}


def parsed(name, pieces):
    frames, node = espectre3.Frames(), ruview.Node()
    for first in range(0, len(pieces), 3):
        some = pieces[first : first + 3]
        if name == "espectre3":
            yield frames.decode([Arrival(0, 0, piece) for piece in some])[0]
        else:
            with suppress(HushwaveError):
                yield node.parse(some, [100_000 * (first + n) for n in range(len(some))]).raw


def keeps_its_promise(name, content):
    """Sound windows or silences, from no more records than the bytes can hold, without so much as a warning."""
    vitals, records = Vitals(), 0
    cutter = Cutter(lambda _: 0.25, vitals, stride=1)
    with warnings.catch_warnings(action="error"):
        for raw in filter(len, parsed(name, content.split(EDGE))):
            records += len(raw)
            for window in cutter.cut(raw):
                if not isinstance(window, Silence):
                    assert window.csi.shape == (len(window.time), 1, window.radio.tones)
                    assert np.isfinite(window.csi).all()
                    assert (np.diff(window.time) >= 0).all()
        assert 0 <= vitals.health().loss <= 1
    assert 124 * records <= len(content)
    return records
