"""Clean signal, as every reader and every radio hands it to recognition."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Radio:
    """What must be the same for two recordings to be comparable."""

    family: str
    """intel, atheros, nexmon, esp32, feitcsi, picoscenes, array or rfid."""
    antennas: int = 0
    tones: int = 0
    channel: int | None = None
    tags: tuple[str, ...] = ()
    """For RFID: each tag as one reader antenna sees it, sorted."""
    transmitter: str = ""
    """Its MAC address, where the format gives one. Each transmitter's signal takes another path through the room."""


@dataclass(frozen=True)
class Packets:
    """Wi-Fi channel state from one transmitter, in one layout, on the tones that carry signal."""

    radio: Radio
    time: NDArray[np.float64]
    """Seconds from 0, never falling. Spacing may be uneven."""
    csi: NDArray[np.complex64] | NDArray[np.float32]
    """Packets by antennas by tones, in order of frequency. Real where the source has amplitudes only."""


@dataclass(frozen=True)
class TagReads:
    """RFID reads, one entry for each. What the reader did not report is NaN."""

    radio: Radio
    time: NDArray[np.float64]
    """Seconds from 0, never falling."""
    tag: NDArray[np.intp]
    """Places in `radio.tags`."""
    rssi: NDArray[np.float32]
    """dBm."""
    phase: NDArray[np.float32]
    """Radians, known only up to a half turn: compare `exp(2j * phase)`."""
    doppler: NDArray[np.float32]
    """Hz."""
    channel: NDArray[np.float32] | None = None
    """Where the reader says on which of its frequencies it made each read."""


Recording = Packets | TagReads
