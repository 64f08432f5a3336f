"""Turning each receiver's slices into windows, and those of all receivers into evidence for one visit."""

from hushwave_client.capture.recording import Recording
from hushwave_client.recognition.recipe import Windows
from hushwave_client.recognition.visits import VisitTracker
from hushwave_client.recognition.windowing import SlidingWindow
from hushwave_client.storage.rooms import Room
from hushwave_common.errors import HushwaveError


class Evidence:
    def __init__(self, tracker: VisitTracker) -> None:
        self._tracker = tracker
        self.troubles: dict[str, str] = {}
        """Why a receiver's signal cannot be compared with its enrollment."""
        self._sliding: dict[str, SlidingWindow] = {}
        self._newest: dict[str, tuple[Windows, bool]] = {}
        """Each receiver's window that waits for the others', and whether it shows someone."""

    def add(self, room: Room, receiver: str, signal: Recording, *, evident: bool) -> None:
        recipe, radio = room.setup.recipe, room.setup.radios[receiver]
        if (sliding := self._sliding.get(receiver)) is None or sliding.radio != radio:
            sliding = self._sliding[receiver] = SlidingWindow(recipe, radio)
        try:
            if (windows := sliding.add(signal)) is None:
                return
            self.troubles.pop(receiver, None)
            if not len(windows):
                self.interrupt(receiver)
                return
            if receiver in self._newest:
                self._observe(room, sliding.step_seconds)
            self._newest[receiver] = windows, evident
            if self._newest.keys() >= self._sliding.keys():
                self._observe(room, sliding.step_seconds)
        except HushwaveError as error:
            self.troubles[receiver] = str(error)
            self.interrupt(receiver)

    def interrupt(self, receiver: str) -> None:
        """What was pooled stands for as long as another receiver goes on."""
        self._sliding.pop(receiver, None)
        self._newest.pop(receiver, None)
        if self._sliding.keys() <= self.troubles.keys():
            self._tracker.drop_evidence()

    def _observe(self, room: Room, seconds: float) -> None:
        newest, self._newest = self._newest, {}
        showing = {receiver: windows for receiver, (windows, evident) in newest.items() if evident}
        heard = showing or {receiver: windows for receiver, (windows, _) in newest.items()}
        self._tracker.observe(heard, room.judge_all, seconds, evident=bool(showing))
