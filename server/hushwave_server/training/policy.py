"""Whether a family should start a run, or first get back a model that Redis has lost."""

import math
from collections import Counter
from collections.abc import Collection

from hushwave.v1.replica_pb2 import FamilyRecord
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_server.cluster.roster import Part


def too_few(homes: int) -> str:
    return f"{homes} of the {MIN_COHORT} homes that a round needs are online and willing." if homes < MIN_COHORT else ""


def too_little_gain(willing: Collection[Part], record: FamilyRecord) -> str:
    """Every home pays for a run, so half of them must have news, and half as many as made the current model.

    A home counts once it holds that model, as until then it may not know that its recordings were used.
    """
    trained = max((each.homes for each in record.models if each.id == record.model), default=0)
    needed = max(MIN_COHORT, math.ceil(max(len(willing), trained) / 2))
    fresh = sum(part.fresh and record.model in ("", part.model) for part in willing)
    return f"{fresh} of the {needed} homes that a run needs have new recordings." if fresh < needed else ""


def lost_model(online: Collection[Part], record: FamilyRecord) -> tuple[str, int] | None:
    """The model of a family that has none on record, and how many homes hold it. A few homes cannot plant one."""
    for model, holders in Counter(part.model for part in online if part.model).most_common(1):
        if not record.model and holders >= max(MIN_COHORT, len(online) / 2):
            return model, holders
    return None
