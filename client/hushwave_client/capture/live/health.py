"""How well a radio has been doing lately, for the doctor."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Radio, Recording

GOOD_RATE = 15
"""Packets or tag reads a second."""
MOST_SWITCHING = 0.35
_WINDOWS = 40
_JUMP, _NEARER, _LOOK_BACK = 0.15, 2.5, 6
"""A packet switches if its shape is this far from the last one's, and this much nearer to one of so many before."""


@dataclass(frozen=True)
class Health:
    silence: str = ""
    """Why there is no signal now. Empty while there is."""
    radio: Radio | None = None
    """None until a window has been heard."""
    rate: float = 0.0
    """Usable packets or tag reads a second."""
    loss: float = 0.0
    """The share of packets missing from an even stream. RFID readers keep no even pace, so it is 0 for them."""
    skipped: float = 0.0
    """The share of records that arrived damaged."""
    transmitters: dict[str, float] = field(default_factory=dict)
    """Each one's share of the packets, largest first."""
    switching: float | None = None
    """For an ESP32 whose packets name no transmitter: the share of them that look like a change of transmitter."""
    detail: str = ""
    """Of the silence, in a driver's or a library's own words."""


class Vitals:
    """`listen` writes here, and anyone on the same event loop may ask for the `health` at any time."""

    def __init__(self) -> None:
        self._silence = "Nothing has been heard yet. Wait a few seconds."
        self._detail = ""
        self._windows: deque[tuple[Recording, float, Counter[str]]] = deque(maxlen=_WINDOWS)
        self._records: deque[tuple[int, int]] = deque(maxlen=_WINDOWS)

    def note_records(self, whole: int, damaged: int) -> None:
        self._records.append((whole, damaged))

    def note_window(self, window: Recording, seconds: float, senders: Counter[str]) -> None:
        self._silence = ""
        self._windows.append((window, seconds, senders))

    def note_silence(self, reason: str, detail: str = "") -> None:
        self._silence, self._detail = reason, detail
        self._windows.clear()

    def health(self) -> Health:
        whole, damaged = np.sum([(0, 0), *self._records], axis=0).tolist()
        skipped = damaged / max(1, whole + damaged)
        if not self._windows:
            return Health(self._silence, skipped=skipped, detail=self._detail)
        windows, seconds, senders = zip(*self._windows, strict=True)
        heard: Counter[str] = sum(senders, Counter())
        steps = np.concatenate([np.diff(window.time) for window in windows])
        evenly = isinstance(windows[-1], Packets) and steps.any()
        radio = windows[-1].radio
        apart = [window.csi for window in windows[::-2] if isinstance(window, Packets) and window.radio == radio]
        unnamed = radio.family == "esp32" and not radio.transmitter
        rate = sum(len(window.time) for window in windows) / sum(seconds)
        return Health(
            radio=replace(radio, tags=tuple(sorted({tag for window in windows for tag in window.radio.tags}))),
            rate=rate,
            loss=max(0.0, 1 - rate * float(np.median(steps[steps > 0]))) if evenly else 0.0,
            skipped=skipped,
            transmitters={sender: count / heard.total() for sender, count in heard.most_common() if sender},
            switching=switching(np.concatenate(apart[::-1])) if unnamed else None,
        )


def switching(csi: NDArray[Any]) -> float:
    """A body changes the signal's shape gradually. Transmitters that take turns make it jump, and jump back."""
    if len(csi) <= _LOOK_BACK:
        return 0.0
    shapes = np.abs(csi).reshape(len(csi), -1)
    shapes /= shapes.mean(axis=1, keepdims=True)
    last, *earlier = (
        np.sqrt(np.square(shapes[_LOOK_BACK:] - shapes[_LOOK_BACK - back : -back]).mean(axis=1))
        for back in range(1, _LOOK_BACK + 1)
    )
    return float(np.mean(last > np.maximum(_JUMP, _NEARER * np.min(earlier, axis=0))))
