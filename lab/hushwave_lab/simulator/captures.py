"""Captures written byte by byte as the radios' own tools write them, for benchmarks and tests.

Each takes whole-numbered channel state, packets first, and the packets' times in microseconds.
"""

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]

SENDER = bytes.fromhex("02ab00000001")
TOOL_HEADER = (
    "type,role,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,noise_floor,"
    "ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state,real_time_set,real_timestamp,len,CSI_DATA\n"
)


def channel_state(*shape: int, seed: int = 0) -> Values:
    """Nowhere near zero, and small enough for eight bits."""
    random = np.random.default_rng(seed)
    return np.asarray(random.uniform(15, 40, shape) * np.exp(2j * np.pi * random.random(shape))).round()


def bits_of(values: Values, width: int) -> NDArray[np.uint8]:
    """Two's complement, lowest bit first, along a new last axis."""
    return np.asarray(values.astype(np.int64)[..., None] >> np.arange(width) & 1, np.uint8)


def intel_values(csi: Values) -> bytes:
    """From one packet's chains by streams by tones."""
    tones = bits_of(np.stack([csi.real, csi.imag], -1).transpose(2, 0, 1, 3), 8).reshape(30, -1)
    return np.packbits(np.pad(tones, ((0, 0), (3, 0))), bitorder="little").tobytes()


def intel_records(csi: Values, clock: Iterable[int], wiring: int = 0b100100) -> list[bytes]:
    records = []
    for packet, tick in zip(csi, clock, strict=True):
        values = intel_values(packet)
        head = struct.pack(
            "<BIHxx5BbBBHH", 0xBB, tick % 2**32, 0, *packet.shape[:2], 40, 38, 36, -90, 30, wiring, len(values), 0x101
        )
        records.append(struct.pack(">H", len(head) + len(values)) + head + values)
    return records


def nexmon_payload(csi: Values, source: int = 0, chip: int = 0x0065, rssi: int = -50) -> bytes:
    """From one packet's bins."""
    chanspec = {64: 0x1006, 128: 0x1806, 256: 0xE02A}[len(csi)]
    head = struct.pack("<HbB6s4H", 0x1111, rssi, 0x88, SENDER, 0, source, chanspec, chip)
    return head + np.stack([csi.real, csi.imag], -1).astype("<i2").tobytes()


def ethernet_frame(payload: bytes, port: int = 5500) -> bytes:
    internet = struct.pack(">BxHHHBBH4B4B", 0x45, len(payload) + 28, 1, 0, 1, 17, 0, *[10] * 4, *[255] * 4)
    return b"\xff" * 6 + b"NEXMON\x08\x00" + internet + struct.pack(">4H", port, port, len(payload) + 8, 0) + payload


def pcap_records(frames: Iterable[bytes], clock: Iterable[int], order: str = "<", nano: bool = False) -> list[bytes]:
    """The file's header comes first."""
    records = [struct.pack(f"{order}IHH4I", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, 2**18, 1)]
    for frame, tick in zip(frames, clock, strict=True):
        seconds, rest = divmod(tick, 10**6)
        records.append(
            struct.pack(f"{order}4I", seconds, rest * 1000 if nano else rest, len(frame), len(frame)) + frame
        )
    return records


def esp32_values(csi: Values) -> list[int]:
    return [int(value) for value in np.stack([csi.imag, csi.real], -1).ravel()]


def esp32_rows(
    csi: Values, clock: Iterable[int], sender: bytes = SENDER, rssi: int = -50, channel: int = 6
) -> list[bytes]:
    """ESP32-CSI-Tool's, from packets by bins."""
    return [
        f"CSI_DATA,AP,{sender.hex(':')},{rssi},11,0,0,0,0,0,0,0,0,0,-95,0,{channel},1,{tick % 2**32},0,38,0,0,"
        f"{tick / 1e6:.6f},{2 * len(packet)},[{' '.join(map(str, esp32_values(packet)))} ]\n".encode()
        for packet, tick in zip(csi, clock, strict=True)
    ]
