"""An operator's side of the registrar's and the coordinator's APIs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import grpc

from hushwave.v1 import operator_pb2 as wire
from hushwave.v1.operator_pb2_grpc import OperatorServiceStub
from hushwave.v1.registrar_pb2 import (
    CreateInvitesRequest,
    ListMembersRequest,
    ListMembersResponse,
    RevokeMemberRequest,
    TagMembersRequest,
)
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError
from hushwave_common.membership import CALL_SECONDS, CHANNEL_OPTIONS, plain_errors, registrar_of, tls


class Operator:
    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials

    def invite(
        self, role: str, names: Sequence[str], days: float, *, tags: Sequence[str] = (), skip_joined: bool = False
    ) -> list[str]:
        request = CreateInvitesRequest(role=role, names=names, days=days, tags=tags, skip_joined=skip_joined)
        with registrar_of(self.credentials) as registrar:
            return list(
                registrar.stub.CreateInvites(registrar.signed(request, self.credentials), timeout=CALL_SECONDS).invites
            )

    def members(self) -> list[ListMembersResponse.Member]:
        with registrar_of(self.credentials) as registrar:
            pages = registrar.stub.ListMembers(
                registrar.signed(ListMembersRequest(), self.credentials), timeout=CALL_SECONDS
            )
            return [member for page in pages for member in page.members]

    def tag(self, role: str, names: Sequence[str], tag: str, *, remove: bool = False) -> None:
        request = TagMembersRequest(role=role, names=names, tag=tag, remove=remove)
        with registrar_of(self.credentials) as registrar:
            registrar.stub.TagMembers(registrar.signed(request, self.credentials), timeout=CALL_SECONDS)

    def revoke(self, role: str, *names: str, unlisted: bool = False) -> None:
        with registrar_of(self.credentials) as registrar:
            request = RevokeMemberRequest(role=role, names=names, unlisted=unlisted)
            answer = registrar.stub.RevokeMember(registrar.signed(request, self.credentials), timeout=CALL_SECONDS)
        try:
            with self._coordinator() as coordinator:
                coordinator.Revoke(wire.RevokeRequest(revocations=answer.revocations), timeout=CALL_SECONDS)
        except HushwaveError as error:
            raise HushwaveError(
                f"The registrar has stored the revocation, and coordinators will fetch it from there. "
                f"They could not be told at once: {error}"
            ) from None

    def homes(self) -> list[wire.HomeStatus]:
        with self._coordinator() as coordinator:
            pages = coordinator.ListHomes(wire.ListHomesRequest(), timeout=CALL_SECONDS)
            return [home for page in pages for home in page.homes]

    def training(self) -> wire.GetTrainingResponse:
        with self._coordinator() as coordinator:
            return coordinator.GetTraining(wire.GetTrainingRequest(), timeout=CALL_SECONDS)

    def pause(self) -> None:
        self._set_training(paused=True)

    def resume(self) -> None:
        self._set_training(paused=False)

    def roll_back(self, model: str) -> str:
        """The model's family."""
        with self._coordinator() as coordinator:
            return coordinator.RollBack(wire.RollBackRequest(model=model), timeout=CALL_SECONDS).family

    def plan(self, wait_for: int = 0, trial_homes: Sequence[str] = ()) -> None:
        plan = wire.TrainingPlan(wait_for=wait_for, trial_homes=trial_homes)
        with self._coordinator() as coordinator:
            coordinator.SetPlan(wire.SetPlanRequest(plan=plan), timeout=CALL_SECONDS)

    def discard_trial(self, model: str) -> None:
        with self._coordinator() as coordinator:
            coordinator.DiscardTrial(wire.DiscardTrialRequest(model=model), timeout=CALL_SECONDS)

    def start_review(self, model: str) -> None:
        with self._coordinator() as coordinator:
            coordinator.StartReview(wire.StartReviewRequest(model=model), timeout=CALL_SECONDS)

    def _set_training(self, paused: bool) -> None:
        with self._coordinator() as coordinator:
            coordinator.SetTraining(wire.SetTrainingRequest(paused=paused), timeout=CALL_SECONDS)

    @contextmanager
    def _coordinator(self) -> Iterator[OperatorServiceStub]:
        address = self.credentials.coordinator
        with (
            grpc.secure_channel(address, tls(self.credentials), CHANNEL_OPTIONS) as channel,
            plain_errors(f"The coordinator at {address}"),
        ):
            yield OperatorServiceStub(channel)
