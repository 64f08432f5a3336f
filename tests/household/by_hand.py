"""A room's monitor that is fed its signal by hand, so that no test waits for it."""

from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.agent.visit_log import VisitLog
from hushwave_client.capture.files import read_pieces
from hushwave_client.presence.recordings import slices
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.visits import Visit, side_by_side
from tests.home.simulated import ROOM


class Hall:
    def __init__(self, home, *further, rfid=False):
        """`further` are the room as other receivers hear it."""
        self.home, self._further, self._now = home, further, 0.0
        self._write = Room.logged if rfid else Room.printed
        self.restart()

    def restart(self):
        self.monitor = RoomMonitor(self.home, "main", [f"by hand {n}" for n in range(1 + len(self._further))])
        self.log = VisitLog(self.home, {"main": self.monitor})

    def slices(self, bodies, seconds, room=ROOM):
        """They walk in, stay that long and walk out. Each item has a slice of each receiver."""
        places, start, heard = side_by_side(bodies), self._now, []
        visits = [
            Visit(body, start + 4, start + 7 + seconds, place=at) for body, at in zip(bodies, places, strict=True)
        ]
        self._now += seconds + 17
        for each in (room, *self._further):
            (log := self.home.folder.with_name("signal.csv")).write_bytes(
                self._write(each, visits, seconds + 17, start)
            )
            heard.append(list(slices(read_pieces(log))))
        return list(zip(*heard, strict=False))

    def hear(self, signal):
        """The names that were shown meanwhile."""
        shown = set()
        for together in signal:
            for heard, receiver in zip(together, self.monitor.receivers, strict=True):
                self.monitor.hear(heard, receiver)
            shown.add(self.monitor.verdict.name)
        return shown - {None}

    async def visit(self, *bodies, room=ROOM):
        shown = self.hear(self.slices(bodies, 12, room))
        await self.log.catch_up()
        return shown

    @property
    def last(self):
        return self.monitor.history.visits[-1]

    def learned(self, name):
        return len(self.monitor.room.learned[name])
