"""What the demo prints."""

from collections.abc import Sequence
from functools import cache, partial

from hushwave.v1.identity_pb2 import PRESENCE_NO_SIGNAL, PRESENCE_NOBODY
from hushwave_client.privacy import audit
from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.recognition.verdicts import describe_file
from hushwave_client.storage.rooms import rooms
from hushwave_common.terminal import print_table
from hushwave_lab.demo.stages import ROOM, Recorded
from hushwave_lab.demo.story import Call, House

_UNNAMED = {PRESENCE_NO_SIGNAL: "no signal", PRESENCE_NOBODY: "nobody"}


def print_calls(calls: Sequence[Call]) -> None:
    rows = [
        [
            call.home,
            call.visitor + ("" if call.resident else " (a stranger)"),
            call.sighting.resident.name or _UNNAMED.get(call.sighting.presence, "unknown"),
            _outcome(call),
            round(call.milliseconds),
        ]
        for call in calls
    ]
    print_table("Who is there? Signed and sealed by each home", ["home", "who came", "answer", "outcome", "ms"], rows)


def _outcome(call: Call) -> str:
    if name := call.sighting.resident.name:
        return "named" if name == call.visitor else "WRONG NAME"
    return "missed" if call.resident else "refused"


def print_all_tests(houses: Sequence[House], recipe_name: str) -> None:
    """One visit each is an anecdote. Real recordings allow a count."""
    describe, rows = cache(partial(describe_file, find_recipe(recipe_name))), []
    for house in houses:
        if isinstance(stage := house.stage, Recorded):
            room = rooms(house.home)[ROOM]
            ours, theirs = (
                [(room.judge(describe(path, room.setup.radio)).name, who) for path, who in tests.items()]
                for tests in (stage.tests(stage.residents), stage.tests(stage.strangers))
            )
            right, named = sum(name == who for name, who in ours), sum(name is not None for name, _ in ours)
            strangers_named = sum(name is not None for name, _ in theirs)
            rows.append([house.name, len(ours), right, named - right, len(theirs), strangers_named])
    columns = ["home", "residents' recordings", "right name", "wrong name", "strangers' recordings", "named"]
    print_table("Every test recording, judged at home", columns, rows)


def print_what_left(houses: Sequence[House]) -> None:
    sizes = [{(e.kind, e.to): e.size for e in audit.totals(audit.entries(house.home))} for house in houses]
    kinds = dict.fromkeys(kind for sent in sizes for kind in sent)
    print_table(
        "All that left each home, in bytes, from its audit log",
        ["what", "to", *(house.name for house in houses)],
        [[*kind, *(sent.get(kind, 0) for sent in sizes)] for kind in kinds],
    )
