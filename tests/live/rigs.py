"""Each kind of live source, able to send a real recording at its own pace and to be unplugged.

The only real recordings of known people from an ESP32 are text, so the UDP rigs repack their values.
Their `as_file` saves the same values as a file, to enroll from and to compare with.
"""

import asyncio
import csv
import os
import socket
import struct
import threading
import time

import numpy as np
from llrpkit.emulator import LLRPEmulator
from llrpkit.protocol import BitStr, impinj, messages, params

from hushwave_lab.simulator.radio import Cable
from tests.live.ears import free_port

TONES = np.r_[-26:0, 1:27]


def timed_rows(path):
    """Seconds, text and values of each row of the radar tool's layout."""
    rows = [row for row in path.read_bytes().splitlines(keepends=True) if row.startswith(b"CSI_DATA")]
    clock = np.array([int(row.split(b",")[21]) for row in rows])
    values = [np.array(row.split(b"[")[1].split(b"]")[0].split(b","), int).reshape(-1, 2) for row in rows]
    return list(zip((clock - clock[0]) % 2**32 / 1e6, rows, values, strict=True))


def pace(timed, send):
    began = time.monotonic()
    for seconds, data in timed:
        time.sleep(max(0, began + seconds - time.monotonic()))
        send(data)


class Rig:
    data = "wifall"

    def timed(self, path):
        return [(seconds, row) for seconds, row, _ in timed_rows(path)]

    async def play(self, path):
        await asyncio.to_thread(pace, self.timed(path), self.send)

    async def plug(self):
        pass

    async def unplug(self):
        pass


class SerialRig(Rig):
    def __init__(self, folder):
        self.cable = Cable()
        self.source = self.cable.source

    def send(self, data):
        self.cable.send(data, threading.Event())

    async def plug(self):
        self.cable.plug()

    async def unplug(self):
        self.cable.unplug()


class LogRig(Rig):
    def __init__(self, folder):
        self.path = folder / "radio.log"
        self.source = f"log:{self.path}"

    def send(self, data):
        with self.path.open("ab") as log:
            log.write(data)

    async def plug(self):
        self.path.touch()

    async def unplug(self):
        self.path.unlink()


class PipeRig(LogRig):
    async def plug(self):
        os.mkfifo(self.path)


class IntelLogRig(LogRig):
    data = "wiar"

    def timed(self, path):
        content = path.read_bytes()
        return [(start / len(content) * 3, content[start : start + 1000]) for start in range(0, len(content), 1000)]


class UdpRig(Rig):
    def __init__(self, folder=None, sender="127.0.0.1", port=None):
        self.sender, self.port = sender, port or free_port()
        self.source = f"{self.kind}://{sender}:{self.port}"

    def send(self, data):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as board:
            board.bind((self.sender, 0))
            board.sendto(data, ("127.0.0.1", self.port))


class EspectreRig(UdpRig):
    kind = "espectre"

    def timed(self, path):
        return [(seconds, b"SC\x03\x01\x00\x40\x00" + self.bins(values)) for seconds, _, values in timed_rows(path)]

    def bins(self, values):
        bins = np.zeros((64, 2), np.int8)
        bins[TONES + 32] = values
        return bins.tobytes()

    def as_file(self, path, folder):
        """Without the signal strength, which the stream does not carry."""
        cells = [row.split(b",") for _, row, _ in timed_rows(path)]
        twin = folder / f"{path.parent.name}-{path.name}"
        twin.write_bytes(b"".join(b",".join([*row[:6], b"-52", *row[7:]]) for row in cells))
        return twin


class RuviewRig(UdpRig):
    kind = "ruview"


class NexmonRig(UdpRig):
    kind = "nexmon"

    def timed(self, path):
        return [(seconds, self.payload(int(row.split(b",")[6]), values)) for seconds, row, values in timed_rows(path)]

    def payload(self, rssi, values):
        bins = np.zeros((64, 2), "<i2")
        bins[TONES] = 16 * values[:, ::-1]
        return struct.pack("<HbB6sHHHH", 0x1111, rssi, 0x88, b"\2\0\0\0\0\1", 0, 0, 0x1006, 0x65) + bins.tobytes()

    def as_file(self, path, folder):
        content = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
        for seconds, payload in self.timed(path):
            udp = struct.pack(">HHHH", 5500, 5500, 8 + len(payload), 0) + payload
            ip = struct.pack(">BBHIBBH4s4s", 0x45, 0, 20 + len(udp), 0, 1, 17, 0, b"\n" * 4, b"\xff" * 4) + udp
            frame = b"\xff" * 6 + b"NEXMON\x08\x00" + ip
            content += struct.pack("<IIII", *divmod(round(seconds * 1e6) + 10**15, 10**6), len(frame), len(frame))
            content += frame
        twin = folder / f"{path.parent.name}-{path.stem}.pcap"
        twin.write_bytes(content)
        return twin


class RecordedReader(LLRPEmulator):
    """The emulator's protocol, with recorded reads in place of its random ones."""

    async def _report_loop(self):
        pass

    async def report(self, row, microseconds):
        read = params.TagReportData(
            epc_parameter=params.EPCData(epc=BitStr.from_bytes(bytes.fromhex(row["epc"]))),
            antenna_id=params.AntennaID(antenna_id=1),
            channel_index=params.ChannelIndex(channel_index=1),
            first_seen_timestamp_utc=params.FirstSeenTimestampUTC(microseconds=microseconds),
        )
        read.custom += [
            impinj.ImpinjPeakRSSI(rssi=round(float(row["rssi"]) * 100)),
            impinj.ImpinjRFPhaseAngle(phase_angle=round(float(row["phase"]) / 2 / np.pi * 4096) % 4096),
            impinj.ImpinjRFDopplerFrequency(doppler_frequency=round(float(row["doppler"]) * 16)),
        ]
        await self._send(messages.RO_ACCESS_REPORT(tag_report_datas=[read]))


class LlrpRig(Rig):
    data = "cwnu"

    def __init__(self, folder):
        self.reader = RecordedReader(port=free_port(socket.SOCK_STREAM))
        self.source = f"llrp://127.0.0.1:{self.reader.port}"

    async def play(self, path):
        began = time.monotonic()
        for row in csv.DictReader(path.read_text().splitlines()):
            moment = began + float(row["time"])
            await asyncio.sleep(moment - time.monotonic())
            await self.reader.report(row, round(moment * 1e6))

    async def plug(self):
        await self.reader.start()

    async def unplug(self):
        await self.reader.stop()
