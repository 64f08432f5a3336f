"""How fast captures are read beside other readers, how the cost grows with length, and what a huge log takes."""

import math
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.files import ReadStats, read_pieces
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.command import cost_of
from hushwave_lab.bench.figure import Figure, growth, speedup
from hushwave_lab.bench.timing import least_times
from hushwave_lab.simulator import captures

DISTINCT = 1000
"""Packets that are generated. Longer captures repeat them."""
SHORT, LONG = 280, 10_000
"""Packets in a recording of a usual set, and in a log of a few minutes."""


@dataclass(frozen=True)
class Peer:
    name: str
    read: Callable[[Path], int]
    """Gives the number of packets."""
    least: float
    """How many times its speed is the goal. Minus infinity sets none."""


@dataclass(frozen=True)
class Contest:
    name: str
    header: bytes
    records: list[bytes]
    peers: list[Peer]

    def write(self, folder: Path, packets: int) -> Path:
        with (path := folder / f"{self.name}-{packets}").open("wb") as file:
            file.write(self.header)
            file.writelines(islice(cycle(self.records), packets))
        return path


def contests() -> list[Contest]:
    clock = range(0, DISTINCT * 10_000, 10_000)
    frames = map(captures.ethernet_frame, map(captures.nexmon_payload, captures.channel_state(DISTINCT, 256)))
    pcap_header, *packets = captures.pcap_records(frames, clock)
    rows = captures.esp32_rows(csi := captures.channel_state(DISTINCT, 64), clock)
    entries = captures.intel_records(captures.channel_state(DISTINCT, 3, 1, 30), clock)
    csiread = [
        Peer("csiread, parsing alone", with_csiread, 1 / 1.5),
        Peer("csiread, scaling too", partial(with_csiread, scaled=True), 1 / 1.5),
    ]
    return [
        Contest("ESP32", captures.TOOL_HEADER.encode(), rows, [Peer("CSIKit", partial(with_csikit, "CSV"), 5)]),
        Contest("Nexmon", pcap_header, packets, [Peer("CSIKit", partial(with_csikit, "NEX"), 5)]),
        Contest("Intel", b"", entries, csiread),
        table("Table of pairs", np.stack([csi.imag, csi.real], -1).reshape(DISTINCT, -1), "g"),
        table("Table of amplitudes", np.abs(csi), ".4f"),
    ]


def table(name: str, values: NDArray[np.float64], form: str) -> Contest:
    """A time and a column for each value, which is all that `numpy.loadtxt` can read."""
    header = ",".join(["time", *(f"csi_{place}" for place in range(values.shape[1]))])
    rows = [",".join([f"{place / 100:.2f}", *(f"{value:{form}}" for value in row)]) for place, row in enumerate(values)]
    peer = Peer("numpy.loadtxt", lambda path: len(np.loadtxt(path, delimiter=",", skiprows=1)), -math.inf)
    return Contest(name, f"{header}\n".encode(), [f"{row}\n".encode() for row in rows], [peer])


def with_hushwave(path: Path) -> int:
    """Includes recognising the format and all of the cleaning, which the others are not asked to do."""
    stats = ReadStats()
    for _ in read_pieces(path, stats=stats):
        pass
    return stats.records


def with_csikit(kind: str, path: Path) -> int:
    return len(pkgutil.resolve_name(f"CSIKit.reader:{kind}BeamformReader")().read_file(str(path)).frames)


def with_csiread(path: Path, scaled: bool = False) -> int:
    """Told the exact antennas and streams, which is its fastest. Only with its scaling does it give our values."""
    log = pkgutil.resolve_name("csiread:Intel")(str(path), nrxnum=3, ntxnum=1, if_report=False)
    log.read()
    return len(log.get_scaled_csi()) if scaled else int(log.count)


def against(peer: Peer, contest: Contest, path: Path, packets: int) -> Figure:
    """Each turn reads a short file several times, as a set of them is read."""
    try:
        counts = with_hushwave(path), peer.read(path)
    except ImportError as error:
        raise HushwaveError(f"{error.name} is not installed. Install Hushwave with its `dev` extra.") from None
    if min(counts) < 0.9 * packets:
        raise HushwaveError(f"The readers found {counts} of {packets} packets. Install the `dev` extra's versions.")
    paths = [path] * max(1, 10 * SHORT // packets)
    ours, theirs = least_times(lambda: sum(map(with_hushwave, paths)), lambda: sum(map(peer.read, paths)), turns=5)
    what = f"{contest.name}, {packets:,} packets: times as fast as {peer.name}"
    return speedup(what, ours / len(paths), theirs / len(paths), peer.least)


def huge_log(contest: Contest, folder: Path, megabytes: int) -> Figure:
    home = folder / f"{contest.name}-home"
    cost_of("enroll", "Ada", contest.write(folder, LONG), "--home", home)
    log = contest.write(folder, DISTINCT * megabytes * 10**6 // sum(map(len, contest.records)))
    peak = cost_of("identify", log, "--home", home).megabytes
    log.unlink()
    return Figure(f"{contest.name}: MB to identify from a log of {megabytes} MB", peak, most=500)


def measure(log_megabytes: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for contest in contests():
            short, long, tenfold = (contest.write(folder, packets) for packets in (SHORT, LONG, 10 * LONG))
            for peer in contest.peers:
                yield against(peer, contest, short, SHORT)
                yield against(peer, contest, long, LONG)
            times = least_times(partial(with_hushwave, long), partial(with_hushwave, tenfold))
            yield growth(f"{contest.name}: cost of ten times the length", *times)
            if log_megabytes:
                yield huge_log(contest, folder, log_megabytes)
