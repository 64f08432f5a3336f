"""An enrollment's passes, described as the live visits are that will be compared with them."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hushwave_client.capture.radio import differences, settle_radio
from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.capture.slices import in_a_row
from hushwave_client.presence.detector import SLICE_SECONDS
from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.recognition.fusion import FIRST, joined
from hushwave_client.recognition.recipe import Recipe
from hushwave_client.recognition.visits import Pool
from hushwave_client.recognition.windowing import SlidingWindow
from hushwave_client.services.describing import Batch, Described
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import Setup, rooms
from hushwave_common.errors import HushwaveError

ACTIVITY = "pass"


@dataclass
class Pass:
    """The signal from someone's coming to their going."""

    time: float
    slices: dict[str, list[tuple[Recording | None, bool]]] = field(default_factory=dict)
    """By receiver, each with whether it shows someone. None stands for a gap."""
    afterwards: dict[str, list[tuple[Recording | None, bool]]] = field(default_factory=dict)
    """Likewise, of the room once it was empty again."""
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    @property
    def seconds(self) -> float:
        """Of signal that shows someone to the first receiver."""
        return SLICE_SECONDS * sum(evident for _, evident in self.slices.get(FIRST, ()))


def describe_passes(home: Home, room: str, passes: Sequence[Pass]) -> Batch:
    """A take for each pass and receiver. A further receiver that saw nobody is left out."""
    kept = rooms(home).get(room)
    recipe_name = kept.setup.recipe_name if kept else home.settings().recipe
    recipe, known = find_recipe(recipe_name), kept.setup.radios if kept else {}
    radios = {FIRST: known.get(FIRST) or _radio(passes, FIRST)}
    for receiver in dict.fromkeys(key for each in passes for key in each.slices if key != FIRST):
        if any(evident for each in passes for _, evident in each.slices.get(receiver, ())):
            found, old = _radio(passes, receiver), known.get(receiver)
            radios[receiver] = old if old and not differences(found, old) else found
    described = []
    for number, each in enumerate(passes, 1):
        for receiver, radio in radios.items():
            windows = _pool(recipe, radio, each.slices.get(receiver, ())).stay.get(FIRST)
            if windows is not None:
                fingerprint = hashlib.sha256(receiver.encode() + windows.tobytes()).hexdigest()[:24]
                facts = ACTIVITY, each.time, receiver, each.id, each.seconds
                described.append(Described(f"Pass {number}", fingerprint, windows, *facts))
            elif receiver == FIRST:
                raise HushwaveError(f"Pass {number} has too little signal, so nothing was kept. Check the radio.")
    empty = joined(
        {receiver: windows}
        for each in passes
        for receiver, radio in radios.items()
        for windows in _pool(recipe, radio, [(s, True) for s, _ in each.afterwards.get(receiver, ())]).heard.values()
    )
    radio = radios.pop(FIRST)
    setup = Setup(room, radio, recipe_name, described[0].windows.shape[1:], tuple(radios.items()))
    return Batch(setup, described, live=True, empty=empty)


def _radio(passes: Sequence[Pass], receiver: str) -> Radio:
    signals = ([signal for signal, _ in each.slices.get(receiver, ()) if signal is not None] for each in passes)
    return settle_radio(piece for slices in signals for piece in in_a_row(slices, SLICE_SECONDS))


def _pool(recipe: Recipe, radio: Radio, slices: Iterable[tuple[Recording | None, bool]]) -> Pool:
    sliding, pool = SlidingWindow(recipe, radio), Pool()
    for signal, evident in slices:
        if signal is None:
            sliding = SlidingWindow(recipe, radio)
        elif (windows := sliding.add(signal)) is not None and len(windows) and evident:
            pool.add({FIRST: windows}, sliding.step_seconds)
    return pool
