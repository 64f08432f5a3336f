"""Small captures in every format, whose contents are known."""

import io
import struct

import h5py
import numpy as np
import scipy.io

from hushwave_client.capture.files import ReadStats, read_pieces
from hushwave_lab.simulator import captures
from hushwave_lab.simulator.captures import SENDER, bits_of, channel_state

COUNT = 12


def ticks(count=COUNT, start=5_000_000):
    return [start + 10_000 * packet + 7 * (packet % 3) for packet in range(count)]


def read(folder, content, options=None):
    """The one recording in these bytes, and the stats."""
    path = folder / "capture"
    path.write_bytes(content if isinstance(content, bytes) else b"".join(content))
    [recording] = read_pieces(path, options, stats := ReadStats())
    return recording, stats


def assert_same(one, other):
    assert one.radio == other.radio
    for name, value in vars(one).items():
        np.testing.assert_array_equal(value, getattr(other, name), strict=True)


def assert_same_but_for_gain(found, expected):
    def unit(csi):
        return csi / np.sqrt(np.mean(np.abs(csi) ** 2, axis=(1, 2), keepdims=True))

    np.testing.assert_allclose(unit(found), unit(expected), atol=1e-4)


def atheros_values(packet):
    """From antennas by streams by tones."""
    parts = np.stack([packet.imag, packet.real], -1).transpose(2, 1, 0, 3)
    return np.packbits(bits_of(parts, 10), bitorder="little").tobytes()


def atheros_records(csi, clock, order="<"):
    frame = bytes(10) + SENDER + bytes(20)
    records = []
    for packet, tick in zip(csi, clock, strict=True):
        antennas, streams, tones = packet.shape
        values = atheros_values(packet)
        head = struct.pack(f"{order}QHH4x7BH", tick, len(values), 2437, tones, antennas, streams, *[40] * 4, len(frame))
        records.append(struct.pack(f"{order}H", 25 + len(values) + len(frame)) + head + values + frame)
    return records


def feitcsi_records(csi, clock, mode=2):
    records = []
    for packet, tick in zip(csi, clock, strict=True):
        head = bytearray(272)
        struct.pack_into("<I", head, 0, 4 * packet.size)
        struct.pack_into("<BB4xI4xII6s", head, 46, *packet.shape, 45, 47, SENDER)
        struct.pack_into("<II", head, 88, tick % 2**32, mode << 8)
        records.append(bytes(head) + np.stack([packet.real, packet.imag], -1).astype("<i2").tobytes())
    return records


def picoscenes_records(csi, clock, device=0x9300, version=2):
    def segment(name, number, body):
        return struct.pack("<IB", len(name) + len(body) + 3, len(name)) + name + struct.pack("<H", number) + body

    records = []
    for packet, tick in zip(csi, clock, strict=True):
        antennas, streams, tones = packet.shape
        if device == 0x2000:
            values = np.stack([packet.imag, packet.real], -1).astype("<i2").tobytes()
        else:
            values = captures.intel_values(packet) if device == 0x5300 else atheros_values(packet)
        body = struct.pack("<H", device) + b"C" * (version > 3) + struct.pack("<bHQ", 1, 20, 2437 * 10**6)
        body += bytes(9 * (version > 4)) + struct.pack("<QIHBBB", 20 * 10**6, 312500, tones, streams, antennas, 0)
        body += b"\1\0" * (version > 2) + b"\x24" + bytes(2 * (version > 1)) + struct.pack("<I", len(values)) + values
        basics = struct.pack("<HQ26xb3x", device, tick, -50)
        head = struct.pack("<IHBH", 0x20150315, 2, 2, 1) if version > 4 else struct.pack("<IHB", 0x20150315, 1, 2)
        frame = head + segment(b"RxSBasic\0", 4, basics) + segment(b"CSI\0", version, body)
        frame += struct.pack("<I", 24) * (version > 4) + bytes(10) + SENDER + bytes(8)
        records.append(struct.pack("<I", len(frame)) + frame)
    return records


def nexmon_frames(csi):
    return [captures.ethernet_frame(captures.nexmon_payload(packet)) for packet in csi]


def pcapng_records(frames, clock, order="<"):
    """The section and its interface, which counts nanoseconds, come first."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)

    start = block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))
    start += block(1, struct.pack(f"{order}HHIHH5s3xHHB3xI", 1, 0, 0, 2, 5, b"wlan0", 9, 1, 9, 0))
    return [start] + [
        block(6, struct.pack(f"{order}5I", 0, *divmod(tick * 1000, 2**32), len(frame), len(frame)) + frame)
        for frame, tick in zip(frames, clock, strict=True)
    ]


def rfid_rows(clock):
    return [b"time,epc,rssi,phase,doppler\n"] + [
        f"{tick / 1e6:.6f},E2{read % 3:02},{-60.5 - read % 5},{read % 7 * 0.875},{read % 4 - 1.25}\n".encode()
        for read, tick in enumerate(clock)
    ]


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def mat(compressed=True, **arrays):
    scipy.io.savemat(file := io.BytesIO(), arrays, do_compression=compressed)
    return file.getvalue()


def hdf5(matlab=False, **arrays):
    """MATLAB 7.3 is HDF5 behind a header, with each array's axes reversed and a list's cells kept apart."""

    def write(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for key, child in value.items():
                write(node, key, child)
            return node
        if isinstance(value, list):
            cells = group.file.require_group("#refs#")
            links = [write(cells, f"{name}{place}", cell).ref for place, cell in enumerate(value)]
            return group.create_dataset(name, data=[links], dtype=h5py.ref_dtype)
        if matlab and (value := np.atleast_2d(value).T).dtype.kind == "c":
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        return group.create_dataset(name, data=value)

    with h5py.File(file := io.BytesIO(), "w", userblock_size=512 * matlab) as root:
        for name, value in arrays.items():
            write(root, name, value)
    return b"MATLAB 7.3 MAT-file".ljust(512) + file.getvalue()[512:] if matlab else file.getvalue()


def cells(*values):
    column = np.empty((len(values), 1), object)
    for place, value in enumerate(values):
        column[place, 0] = value
    return column


def smooth_channel(count=COUNT, tones=64):
    """Whole-numbered parts that turn slowly from tone to tone, as a real channel's do."""
    turn = 0.11 * np.arange(tones) + 2.4 * np.arange(count)[:, None]
    return ((30 + 9 * np.sin(0.2 * np.arange(tones) + np.cos(turn[:, :1]))) * np.exp(1j * turn)).round()


def logs(clock):
    """By name: the format, and the file's parts. The last parts are one record each."""
    count = len(clock)
    frames = nexmon_frames(channel_state(count, 64))
    return {
        "intel": ("intel", captures.intel_records(channel_state(count, 3, 2, 30), clock)),
        "atheros": ("atheros", atheros_records(channel_state(count, 2, 2, 56), clock, ">")),
        "pcap": ("nexmon", captures.pcap_records(frames, clock)),
        "pcapng": ("nexmon", pcapng_records(frames, clock)),
        "esp32": ("esp32", captures.esp32_rows(channel_state(count, 64), clock)),
        "feitcsi": ("feitcsi", feitcsi_records(channel_state(count, 2, 1, 56), clock)),
        "picoscenes": ("picoscenes", picoscenes_records(channel_state(count, 2, 1, 56), clock)),
        "rfid": ("rfid", rfid_rows(clock)),
    }


LOGS = logs(ticks())
