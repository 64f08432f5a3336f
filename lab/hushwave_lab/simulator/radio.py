"""A simulated room behind a pseudo-terminal, which the agent opens as it would an ESP32's serial port."""

import os
import tempfile
import threading
import time
import tty
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from hushwave_lab.simulator.body import ACTIVITIES, Body
from hushwave_lab.simulator.room import Room

_STEP = 0.1
"""Seconds of signal that are made at a time."""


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

    def __init__(self, room: Room, speed: float = 1.0) -> None:
        self.room = room
        """May be replaced at any time, as with `room.moved()`."""
        self.speed = speed
        """Seconds of signal in each real second, as far as the machine and the port's reader keep up."""
        self.cable = Cable()
        self.source = self.cable.source
        self._scene: tuple[Sequence[Body], str, int] = ((), "stand", 0)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulated radio", daemon=True)

    def show(self, bodies: Sequence[Body] = (), activity: str = "stand") -> None:
        """From now on these bodies are at the spot. Each call is a new take."""
        if activity not in ACTIVITIES:
            raise ValueError(f"{activity!r} is not one of {', '.join(ACTIVITIES)}")
        self._scene = (tuple(bodies), activity, self._scene[2] - 1)  # below 0, so that no file repeats a live take

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.cable.close()

    def _run(self) -> None:
        steps, due = 0, time.monotonic()
        while not self._stop.wait(due - time.monotonic()):
            bodies, activity, take = self._scene
            self.cable.send(self.room.capture(bodies, activity, _STEP, take, start=steps * _STEP), self._stop)
            steps += 1
            due = max(due + _STEP / self.speed, time.monotonic() - _STEP)
