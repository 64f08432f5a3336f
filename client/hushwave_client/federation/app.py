"""The home as a Flower ClientApp. `node_config["home"]` is its folder, and a round's state lives in the context."""

import logging
import pickle
import time
from functools import cache
from pathlib import Path
from typing import cast

from google.protobuf.message import DecodeError

from hushwave.v1 import round_pb2 as wire
from hushwave_client.federation.families import Family, families, is_fresh, reluctance
from hushwave_client.federation.member import Member, Refused, require
from hushwave_client.federation.participation import note_end_of_run, participation
from hushwave_client.federation.shard import Reviewer, Shard
from hushwave_client.privacy.accountant import Budget, stage_noise
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.storage.folder import Home
from hushwave_client.storage.models import models
from hushwave_common import flower
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError
from hushwave_common.flower import ClientApp, ConfigRecord, Context, Message
from hushwave_common.review import REVIEW_PLAN, REVIEW_SHARE
from hushwave_common.wire import weights_of

MIN_SHARE = 0.01

log = logging.getLogger(__name__)
app = ClientApp()
open_home = cache(Home)
_shards: dict[tuple[Path, str], Shard] = {}

Turn = tuple[wire.Announcement, Member]


@app.train()
def train(message: Message, context: Context) -> Message:
    home, step = home_of(context), flower.step_in(message)
    kept = context.state.config_records.pop("turn", None)
    try:
        turn, reply = take_step(home, step, pickle.loads(cast(bytes, kept["turn"])) if kept else None, time.time())
        context.state["turn"] = ConfigRecord({"turn": pickle.dumps(turn)})
    except (HushwaveError, DecodeError) as error:
        log.warning("%s", error)
        reason = error.reason if isinstance(error, Refused) else wire.REFUSAL_UNAVAILABLE
        reply = wire.RoundReply(serial=step.serial, refusal=reason)
    return flower.reply_message(reply, message)


def home_of(context: Context) -> Home:
    return open_home(Path(str(context.node_config["home"])))


def take_step(home: Home, step: wire.RoundStep, turn: Turn | None, now: float) -> tuple[Turn | None, wire.RoundReply]:
    if (credentials := home.credentials()) is None:
        raise Refused(wire.REFUSAL_UNAVAILABLE, "it is in no federation")
    if step.HasField("announcement"):
        announcement, member = _join_round(home, step.announcement, credentials, now)
        return (announcement, member), member.greet(credentials)
    if step.HasField("recall"):
        kept = models(home).get(_family(home, step.recall.family, now).id)
        if kept is None or kept.id != step.recall.model:
            raise Refused(wire.REFUSAL_UNAVAILABLE, "it does not hold that model")
        return None, wire.RoundReply(serial=step.serial, model=kept.weights)
    if turn is None:
        raise Refused(wire.REFUSAL_REPLAY, "a step came outside any round")
    announcement, member = turn
    reply = member.reply(
        step,
        credentials,
        lambda: _contributor(home, announcement, now).contribute(announcement, member.noise, now),
        now,
    )
    if reply.HasField("update"):
        announcement.ClearField("model")  # the remaining steps need not carry it
    if reply.HasField("revealed"):
        with editing_ledger(home, charging=False) as ledger:
            ledger.finish_round(announcement.run, announcement.number)
            family = families(home).get(announcement.family)
            if family and not announcement.review and announcement.number == family.plan.rounds - 1:
                note_end_of_run(home, family.id)
    return turn, reply


def _join_round(home: Home, announced: bytes, credentials: Credentials, now: float) -> Turn:
    announcement = wire.Announcement.FromString(announced)
    family, privacy = _family(home, announcement.family, now), home.settings().privacy
    plan, paid = REVIEW_PLAN if announcement.review else family.plan, participation(home, family.id)
    require(
        announcement.number < plan.rounds and MIN_SHARE <= announcement.share <= 1,
        wire.REFUSAL_MALFORMED,
        "the round or its share of the budget is outside the plan",
    )
    weights_of(announcement.model, plan)
    if announcement.review:
        held = models(home).get(family.id)
        require(announcement.share <= REVIEW_SHARE, wire.REFUSAL_MALFORMED, "the review would cost too much")
        require(held and held.id == announcement.review, wire.REFUSAL_UNAVAILABLE, "it does not hold that model")
        require(not paid.reviewed, wire.REFUSAL_NO_GAIN, "it has paid for a review since its last run")
    stage, _ = plan.locate(announcement.number)
    noise = stage_noise(plan, Budget.of(privacy), announcement.share)[stage]
    committed = bool(announcement.review) or paid.committed_to(announcement.run, announcement.number)
    member = Member(
        announced, credentials, noise, privacy.min_cohort, fresh=is_fresh(home, family), committed=committed
    )
    with editing_ledger(home, charging=False) as ledger:
        require(announcement.serial > ledger.seen_serial, wire.REFUSAL_REPLAY, "the round was announced before")
        ledger.seen_serial = announcement.serial
    if not announcement.review:
        _shard(home, family)  # now, while the coordinator allows for a slow start
    return announcement, member


def _family(home: Home, family_id: str, now: float) -> Family:
    if (family := families(home).get(family_id)) is None:
        raise Refused(wire.REFUSAL_UNAVAILABLE, "it has no recordings of that kind")
    if why := reluctance(home, family.plan, now):
        raise Refused(wire.REFUSAL_UNAVAILABLE, why)
    return family


def _contributor(home: Home, announcement: wire.Announcement, now: float) -> Shard | Reviewer:
    family = _family(home, announcement.family, now)
    return Reviewer(home, family) if announcement.review else _shard(home, family)


def _shard(home: Home, family: Family) -> Shard:
    """Kept between rounds until someone is enrolled or forgotten."""
    key = home.folder, family.id
    if key not in _shards or _shards[key].family.rooms != family.rooms:
        _shards[key] = Shard(home, family)
    return _shards[key]
