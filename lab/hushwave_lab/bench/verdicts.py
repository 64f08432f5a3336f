"""From one second of signal to a verdict beside WiPIN, and how building a gallery grows."""

import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from hushwave_client.capture.recording import Packets, Radio, Recording, TagReads
from hushwave_client.recognition.default.recipe import DefaultRecipe
from hushwave_client.recognition.recipe import Enrollment, Gallery, Recipe, Take
from hushwave_client.recognition.verdicts import describe_pieces, judge
from hushwave_client.recognition.wipin import WiPin
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector
from hushwave_lab.bench.figure import Figure, growth, memory_growth, speedup
from hushwave_lab.bench.peers.plain_wipin import PlainWiPin
from hushwave_lab.bench.timing import least_times
from hushwave_lab.simulator.body import seeded

RECIPE = DefaultRecipe()
USUAL_RESIDENTS, USUAL_TAKES, TAKE_SECONDS = 3, 5, 10
FULL_TAKES = 16
VISITS = 20
"""Each timing judges so many different seconds of signal."""


@dataclass(frozen=True)
class Spot:
    """Seeded noise around a channel of each person's own, which sways as they move."""

    label: str
    radio: Radio
    rate: int

    def record(self, person: int, take: int, seconds: float) -> Recording:
        time, chance = np.arange(round(seconds * self.rate)) / self.rate, seeded("take", person, take)
        links = len(self.radio.tags) or self.radio.antennas * self.radio.tones
        own = seeded("person", person).standard_normal((5, 2 * links), np.float32)
        swings = np.sin(chance.uniform(1, 6, 4) * time[:, None] + chance.uniform(0, 7, 4), dtype=np.float32)
        hiss = chance.random((len(time), 2 * links), np.float32)
        channel = (2 + own[0] + 0.2 * swings @ own[1:] + 0.3 * hiss).view(np.complex64)
        if not self.radio.tags:
            return Packets(self.radio, time, channel.reshape(len(time), self.radio.antennas, -1))
        tag = chance.integers(links, size=len(time))
        echo = channel[np.arange(len(time)), tag]
        return TagReads(self.radio, time, tag, 20 * np.log10(np.abs(echo)) - 70, np.angle(echo), np.angle(echo))

    def enrollment(self, recipe: Recipe, residents: int, takes: int) -> Enrollment:
        """From no more packets than are quick to make."""
        slower = replace(self, rate=min(self.rate, 200))
        described = [
            Take(str(person), recipe.describe(slower.record(person, take, TAKE_SECONDS)))
            for person, take in np.ndindex(residents, takes)
        ]
        return Enrollment(self.radio, described, b"bench")


ESP32 = Spot("ESP32, 100/s", Radio("esp32", 1, 52), 100)
WIFI = (
    ESP32,
    Spot("Intel 3x3, 1,000/s", Radio("intel", 3, 30), 1000),
    Spot("Nexmon 80 MHz, 100/s", Radio("nexmon", 1, 242), 100),
)
"""As recognition gets them: the first stream, and the tones that carry signal."""
RFID = Spot("RFID, 16 tags, 200/s", Radio("rfid", tags=tuple("abcdefghijklmnop")), 200)


def measure(quick: bool) -> Iterator[Figure]:
    turns = 3 if quick else 10
    homes = [(USUAL_RESIDENTS, USUAL_TAKES), (10 * USUAL_RESIDENTS, FULL_TAKES)]
    with threadpool_limits(1):  # as in the agent. An idle thread of BLAS would spin, and count on both sides
        for residents, takes in homes[:1] if quick else homes:
            for spot in (*WIFI, RFID):
                yield from _verdicts(spot, residents, takes, turns)
        yield from _galleries(1 if quick else 3)


def _verdicts(spot: Spot, residents: int, takes: int, turns: int) -> Iterator[Figure]:
    """A shared model is folded into the encoder's one matrix, so it adds nothing to a verdict's time."""
    seconds = max(1, RECIPE.window_seconds(spot.radio))
    people = [number % residents for number in range(VISITS)]
    visits = [spot.record(person, takes + number, seconds) for number, person in enumerate(people)]

    def verdicts(recipe: Recipe, gallery: Gallery) -> list[str | None]:
        return [judge(gallery, describe_pieces(recipe, [visit], spot.radio, "")).best for visit in visits]

    home = spot.enrollment(RECIPE, residents, takes)
    sides: list[Callable[[], Sequence[str | None]]] = [partial(verdicts, RECIPE, RECIPE.enroll(home, None))]
    if packets := [visit for visit in visits if isinstance(visit, Packets)]:
        theirs = spot.enrollment(WiPin(), residents, USUAL_TAKES)  # more takes would cost its verdict nothing
        plain = PlainWiPin(theirs.takes, spot.rate)
        sides.append(lambda: [plain.closest(visit)[0] for visit in packets])
        sides.append(partial(verdicts, WiPin(), WiPin().enroll(theirs, None)))
    if min(np.mean(np.array(side()) == np.array(people, str)) for side in sides) < 0.5:
        raise HushwaveError(f"A recipe mistook most visitors on {spot.label}, so its time says nothing. Fix it first.")

    ours, *peers = (total / VISITS for total in least_times(*sides, turns=turns))
    what = f"{spot.label}, {residents} residents"
    yield Figure(f"{what}: ms to a verdict", 1000 * ours, most=1)
    if peers:
        yield speedup(f"{what}: times as fast as plain WiPIN", ours, peers[0], 10)
        yield speedup(f"{what}: times as fast as the wipin recipe", ours, peers[1], -np.inf)


def _model(home: Enrollment) -> Vector:
    """A model's numbers do not change its cost."""
    return np.zeros(RECIPE.plan(home.takes[0].windows.shape[1:]).size, np.float32)


def _galleries(turns: int) -> Iterator[Figure]:
    usual = ESP32.enrollment(RECIPE, USUAL_RESIDENTS, USUAL_TAKES)
    for what, larger in (
        ("takes", ESP32.enrollment(RECIPE, USUAL_RESIDENTS, 10 * USUAL_TAKES)),
        ("residents", ESP32.enrollment(RECIPE, 10 * USUAL_RESIDENTS, USUAL_TAKES)),
    ):
        jobs = [partial(RECIPE.enroll, home, _model(home)) for home in (usual, larger)]
        yield growth(f"Building a gallery from ten times the {what}: time", *least_times(*jobs, turns=turns))
        yield memory_growth(f"Building a gallery from ten times the {what}: memory", *map(_peak_megabytes, jobs))


def _peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
