"""A simulated room behind a pseudo-terminal, which the agent opens as it would an ESP32's serial port."""

import os
import tempfile
import threading
import time
import tty
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Self

from hushwave_lab.simulator.body import Body, require_activity
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.visits import WALK_SECONDS, Visit, side_by_side

_STEP = 0.1
"""Seconds of signal that are made at a time, at the least."""


class Cable:
    """A serial port that keeps its path when it is unplugged and plugged in again."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="hushwave-radio-")
        self._path = Path(self._folder.name) / "tty"
        self._ends: tuple[int, ...] = ()
        self._lock = threading.Lock()
        self.source = f"serial:{self._path}"
        self.plug()

    def plug(self) -> None:
        with self._lock:
            if not self._ends:
                board, host = self._ends = os.openpty()
                tty.setraw(host)
                os.set_blocking(board, False)
                self._path.symlink_to(os.ttyname(host))

    def unplug(self) -> None:
        with self._lock:
            self._path.unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = ()

    def send(self, data: bytes, stop: threading.Event) -> None:
        """Wait until the port has taken it all, or `stop` is set. What is sent while unplugged is lost."""
        while data and not stop.is_set() and (ends := self._ends):
            with self._lock:
                if ends is self._ends:
                    try:
                        data = data[os.write(ends[0], data) :]
                        continue
                    except BlockingIOError:
                        pass
            stop.wait(0.005)

    def close(self) -> None:
        self.unplug()
        self._folder.cleanup()


class SimulatedRadio:
    """Prints from a thread for as long as its `with` block lasts. The room is empty until `show` is called."""

    def __init__(self, room: Room, speed: float = 1.0, receivers: int = 1) -> None:
        self.room = room
        """May be replaced at any time, as with `room.moved()`."""
        self.speed = speed
        """Seconds of signal in each real second, as far as the machine and the ports' readers keep up."""
        self.cables = [Cable() for _ in range(receivers)]
        self.sources = [cable.source for cable in self.cables]
        self.cable, self.source = self.cables[0], self.sources[0]
        self.seconds = 0.0
        """Of signal so far."""
        self._visits: list[Visit] = []
        self._takes: Counter[Body] = Counter()
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulated radio", daemon=True)

    def show(self, bodies: Sequence[Body] = (), activity: str = "stand") -> None:
        """These bodies walk in to the spot and all others walk out. Whoever is there already stays, and does this."""
        require_activity(activity)
        with self._lock:
            now, places = self.seconds, dict(zip(bodies, side_by_side(bodies), strict=True))
            visits = []
            for visit in self._visits:
                if visit.leaves == inf and visit.body in places:
                    visits.append(visit.then(now, activity, places.pop(visit.body)))
                elif visit.leaves == inf:
                    visits.append(replace(visit, leaves=max(now, visit.arrives + WALK_SECONDS) + WALK_SECONDS))
                elif visit.leaves > now:
                    visits.append(visit)
            back = {visit.body: visit.leaves for visit in visits}  # nobody comes in before they are out
            for body, place in places.items():
                self._takes[body] -= 1  # below 0, so that no file repeats a live take
                visits.append(Visit(body, back.get(body, now), inf, activity, place, self._takes[body]))
            self._visits = visits

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        for cable in self.cables:
            cable.close()

    def _run(self) -> None:
        due = time.monotonic()
        while not self._stop.wait(due - time.monotonic()):
            step = _STEP * max(1, round(self.speed / 2))  # a step costs much the same, however long it is
            with self._lock:
                room, visits, start = self.room, self._visits, self.seconds
                self.seconds = round(start + step, 6)
            for number, cable in enumerate(self.cables, room.receiver):
                cable.send(replace(room, receiver=number).printed(visits, step, start), self._stop)
            due = max(due + step / self.speed, time.monotonic() - _STEP)
