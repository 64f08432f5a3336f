"""The results of `evaluate` as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from hushwave_lab.evaluation.judging import Outcome
from hushwave_lab.evaluation.scores import resident_scores
from hushwave_lab.evaluation.summary import Summary


def as_json(
    settings: Mapping[str, object], runs: Mapping[str, Sequence[Outcome]], summaries: Mapping[str, Summary]
) -> bytes:
    """Runs and summaries are by recipe. A number that is not finite is null."""
    recipes = {name: vars(summaries[name]) | {"homes": list(map(_home, runs[name]))} for name in runs}
    return msgspec.json.encode({**settings, "recipes": recipes}, enc_hook=lambda scalar: scalar.item())


def _home(outcome: Outcome) -> dict[str, Any]:
    verdicts = [
        {
            "path": entry.path,
            "person": entry.person or None,
            "verdict": said.kind,
            "best": said.best,
            "score": said.score,
            "named": said.name,
            "probability": said.probability,
            "scores": {str(resident): score for resident, score in resident_scores(said).items()},
        }
        for entry, said in outcome.verdicts.items()
    ]
    training = {"held_out": outcome.held_out or None, "offered": outcome.offered, "adopted": outcome.adopted}
    return vars(outcome.household) | training | {"verdicts": verdicts}
