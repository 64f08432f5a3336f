"""OperatorService."""

import time
from collections.abc import AsyncIterator

from grpc import StatusCode

from hushwave.v1 import operator_pb2 as wire
from hushwave.v1.operator_pb2_grpc import OperatorServiceServicer
from hushwave.v1.replica_pb2 import Envelope, FamilyRecord
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import NAME
from hushwave_common.wire import plan_of
from hushwave_server.calls import Call, Denied
from hushwave_server.cluster.bus import EVERYONE, Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.coordinator.gate import Gate
from hushwave_server.coordinator.store import Store
from hushwave_server.limits import MAX_INVITES, MAX_SKEW_SECONDS
from hushwave_server.logs import log
from hushwave_server.training.archive import Archive
from hushwave_server.training.orders import Order, ask_for_review, discard_trial, make_current
from hushwave_server.training.policy import budget_left, too_few
from hushwave_server.training.runs import PAUSED


class Operators(OperatorServiceServicer):
    def __init__(self, gate: Gate, store: Store, archive: Archive, bus: Bus, roster: Roster) -> None:
        self._gate, self._store, self._archive, self._bus, self._roster = gate, store, archive, bus, roster

    async def ListHomes(self, request: wire.ListHomesRequest, context: Call) -> AsyncIterator[wire.ListHomesResponse]:
        async with self._gate.admitting("ListHomes", context, Role.OPERATOR):
            homes = {
                home: wire.HomeStatus(name=home, last_contact_ms=record.last_contact_ms, version=record.version)
                async for home, record in self._store.homes()
            }
        now_ms = int(time.time() * 1000)
        for home, seat in self._roster.seats.items():
            models = {family: part.model for family, part in seat.parts.items()}
            homes[home] = wire.HomeStatus(
                name=home, online=True, last_contact_ms=now_ms, version=seat.version, models=models, health=seat.health
            )
        names = sorted(homes)
        for start in range(0, len(names), 1000):
            yield wire.ListHomesResponse(homes=[homes[name] for name in names[start : start + 1000]])

    async def GetTraining(self, request: wire.GetTrainingRequest, context: Call) -> wire.GetTrainingResponse:
        async with self._gate.admitting("GetTraining", context, Role.OPERATOR):
            paused, leader, reasons, stored = await self._archive.overview()
            records = {family: FamilyRecord(spec=each) for family, each in self._roster.specs.items()}
            response = wire.GetTrainingResponse(paused=paused, leader=leader, plan=await self._archive.plan())
            for family, record in sorted((records | stored).items()):
                homes = len(self._roster.willing(family))
                if paused:
                    why = PAUSED
                elif not leader:
                    why = "No replica leads training. If this lasts, check that Redis is not full."
                else:
                    why = too_few(homes) or reasons.get(family, "The leader is about to look at this family.")
                response.families.add(
                    id=family,
                    recipe=record.spec.recipe,
                    state="paused" if paused else "waiting" if why else "training",
                    why=why,
                    round=record.round,
                    rounds=plan_of(record.spec).rounds,
                    homes=homes,
                    model=record.model,
                    models=record.models,
                    budget_left=budget_left(record),
                    trial=record.trial,
                    reviewing=record.reviewing,
                )
            return response

    async def SetTraining(self, request: wire.SetTrainingRequest, context: Call) -> wire.SetTrainingResponse:
        async with self._gate.admitting("SetTraining", context, Role.OPERATOR) as caller:
            await self._archive.set_paused(request.paused)
            self._bus.send(EVERYONE, Envelope(changed="paused"))
            log("training paused" if request.paused else "training resumed", by=caller.name)
            return wire.SetTrainingResponse()

    async def SetPlan(self, request: wire.SetPlanRequest, context: Call) -> wire.SetPlanResponse:
        async with self._gate.admitting("SetPlan", context, Role.OPERATOR) as caller:
            homes = request.plan.trial_homes
            if len(homes) > MAX_INVITES or not all(map(NAME.fullmatch, homes)):
                raise HushwaveError(f"A trial takes the names of up to {MAX_INVITES} homes.")
            await self._archive.set_plan(request.plan.wait_for, homes)
            self._bus.send(EVERYONE, Envelope(changed="plan"))
            log("training planned", wait_for=request.plan.wait_for, trial_homes=len(homes), by=caller.name)
            return wire.SetPlanResponse()

    async def RollBack(self, request: wire.RollBackRequest, context: Call) -> wire.RollBackResponse:
        return wire.RollBackResponse(
            family=await self._order("RollBack", context, request.model, make_current, "rolled back")
        )

    async def DiscardTrial(self, request: wire.DiscardTrialRequest, context: Call) -> wire.DiscardTrialResponse:
        await self._order("DiscardTrial", context, request.model, discard_trial, "trial discarded")
        return wire.DiscardTrialResponse()

    async def StartReview(self, request: wire.StartReviewRequest, context: Call) -> wire.StartReviewResponse:
        await self._order("StartReview", context, request.model, ask_for_review, "review asked for")
        return wire.StartReviewResponse()

    async def Revoke(self, request: wire.RevokeRequest, context: Call) -> wire.RevokeResponse:
        async with self._gate.admitting("Revoke", context, Role.OPERATOR) as caller:
            latest_ms = (time.time() + MAX_SKEW_SECONDS) * 1000
            if not 0 < len(request.revocations) <= MAX_INVITES or not all(
                len(each.key) in (0, 32) and 0 < each.until_ms < latest_ms for each in request.revocations
            ):
                raise HushwaveError("A revocation's key or time is wrong. Pass on what the registrar answered.")
            await self._gate.revoke(request.revocations)
            for each in request.revocations:
                log("revoked", role=each.role, name=each.name, by=caller.name)
            return wire.RevokeResponse()

    async def _order(self, method: str, call: Call, model: str, order: Order, event: str) -> str:
        """Carries it out on the family that keeps this model, and gives that family."""
        async with self._gate.admitting(method, call, Role.OPERATOR) as caller:
            family = await self._archive.carry_out(order, model)
            if family is None:
                raise Denied(StatusCode.NOT_FOUND, "No model with that id is kept. See `hushwave operator models`.")
            self._bus.send(EVERYONE, Envelope(changed="models"))
            log(event, family=family, model=model, by=caller.name)
            return family
