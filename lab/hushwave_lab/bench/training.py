"""The default recipe's training beside the rfbp recipe."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.rfbp.recipe import RfbpNet
from hushwave_common.errors import HushwaveError
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.bench.figure import Figure, speedup
from hushwave_lab.bench.timing import least_times
from hushwave_lab.evaluation.federation import federated_models
from hushwave_lab.recipes.seeding import seeded
from hushwave_lab.sets.recordings import open_set
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.sets import write_set


def measure(quick: bool, manifest: Path | None = None) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        yield whole_training(manifest or write_set(Path(folder), Room(1).capture, takes=2 if quick else 6, seconds=3.0))


def whole_training(manifest: Path) -> Figure:
    """From a set's described enroll rows to a gallery of everyone.

    The default recipe makes a whole private run, with a home for each person. rfbp trains once, as in its paper.
    """
    ours = open_set(manifest)
    listed = ours.manifest
    if len(listed.people) < MIN_COHORT:
        raise HushwaveError(f"A run needs {MIN_COHORT} homes. Give a set with at least that many people.")
    homes = [ours.enrollment([person], seeded(0, person)) for person in listed.people]
    everyone, theirs = (each.enrollment(listed.people, seeded(0)) for each in (ours, ours.through(RfbpNet())))
    own, peers = least_times(
        lambda: ours.recipe.enroll(everyone, federated_models(ours.recipe, homes, Budget())[0]),
        lambda: RfbpNet().enroll(theirs, None),
        turns=1,
        clock=time.perf_counter,
    )
    return speedup(f"training on {len(everyone.takes):,} recordings: speed over rfbp", own, peers, 5)
