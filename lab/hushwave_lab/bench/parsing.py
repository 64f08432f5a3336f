"""How fast captures are read beside other readers, how the cost grows with length, and what a huge log takes."""

import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_client.capture.files import Tally, read_pieces
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.figure import Figure, growth, speedup
from hushwave_lab.bench.timing import least_times
from hushwave_lab.simulator import captures

DISTINCT = 1000
"""Packets that are generated. Longer captures repeat them."""
USUAL = 10 * DISTINCT


@dataclass(frozen=True)
class Contest:
    name: str
    header: bytes
    body: bytes
    peer: str
    read_with_peer: Callable[[Path], int]
    """Gives the number of packets."""
    least: float
    """How many times the peer's speed is the goal."""

    def write(self, folder: Path, packets: int) -> Path:
        with (path := folder / f"{self.name}-{packets}").open("wb") as file:
            file.write(self.header)
            for _ in range(packets // DISTINCT):
                file.write(self.body)
        return path


def contests() -> list[Contest]:
    clock = range(0, DISTINCT * 10_000, 10_000)
    frames = map(captures.ethernet_frame, map(captures.nexmon_payload, captures.channel_state(DISTINCT, 256)))
    pcap_header, *packets = captures.pcap_records(frames, clock)
    rows = captures.esp32_rows(captures.channel_state(DISTINCT, 64), clock)
    entries = captures.intel_records(captures.channel_state(DISTINCT, 3, 1, 30), clock)
    return [
        Contest("ESP32", captures.TOOL_HEADER.encode(), b"".join(rows), "CSIKit", partial(with_csikit, "CSV"), 5),
        Contest("Nexmon", pcap_header, b"".join(packets), "CSIKit", partial(with_csikit, "NEX"), 5),
        Contest("Intel", b"", b"".join(entries), "csiread", with_csiread, 1 / 1.5),
    ]


def with_hushwave(path: Path) -> int:
    """Includes recognising the format and all of the cleaning, which the others are not asked to do."""
    tally = Tally()
    for _ in read_pieces(path, tally=tally):
        pass
    return tally.records


def with_csikit(kind: str, path: Path) -> int:
    return len(pkgutil.resolve_name(f"CSIKit.reader:{kind}BeamformReader")().read_file(str(path)).frames)


def with_csiread(path: Path) -> int:
    """Told the exact antennas and streams, which is its fastest, and without its scaling."""
    log = pkgutil.resolve_name("csiread:Intel")(str(path), nrxnum=3, ntxnum=1, if_report=False)
    log.read()
    return int(log.count)


def against_peer(contest: Contest, path: Path) -> Figure:
    try:
        counts = with_hushwave(path), contest.read_with_peer(path)
    except ImportError:
        raise HushwaveError(f"{contest.peer} is not installed. Install Hushwave with its `dev` extra.") from None
    if counts[1] < 0.9 * counts[0]:
        raise HushwaveError(f"{contest.peer} read {counts[1]} of {counts[0]} packets. Install another version of it.")
    ours, theirs = least_times(partial(with_hushwave, path), partial(contest.read_with_peer, path))
    return speedup(f"{contest.name}: speed over {contest.peer}'s", ours, theirs, contest.least)


def peak_megabytes(*words: str | Path) -> float:
    """Of one `hushwave` command."""
    command = [sys.executable, "-c", "from hushwave_common.cli import main; main()", *map(str, words)]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0)
    if status:
        raise HushwaveError(f"`hushwave {words[0]}` failed. Put right what it says above.")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def huge_log(contest: Contest, folder: Path, megabytes: int) -> Figure:
    home = folder / f"{contest.name}-home"
    peak_megabytes("enroll", "Ada", contest.write(folder, USUAL), "--home", home)
    log = contest.write(folder, DISTINCT * -(-megabytes * 10**6 // len(contest.body)))
    peak = peak_megabytes("identify", log, "--home", home)
    log.unlink()
    return Figure(f"{contest.name}: MB to identify from a log of {megabytes} MB", peak, most=500)


def measure(log_megabytes: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        folder, entries = Path(name), contests()
        if log_megabytes:  # first, because a child's peak starts from its parent's
            yield from (huge_log(contest, folder, log_megabytes) for contest in entries)
        for contest in entries:
            usual = contest.write(folder, USUAL)
            yield against_peer(contest, usual)
            jobs = (partial(with_hushwave, path) for path in (usual, contest.write(folder, 10 * USUAL)))
            yield growth(f"{contest.name}: cost of ten times the length", *least_times(*jobs))
