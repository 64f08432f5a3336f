"""What an operator can order for a kept model, each as a change to its family's record."""

from collections.abc import Callable

from grpc import StatusCode

from hushwave.v1.replica_pb2 import FamilyRecord
from hushwave_server.calls import Denied

Order = Callable[[FamilyRecord, str], None]


def make_current(record: FamilyRecord, model: str) -> None:
    """A run in progress started from another model, and is discarded."""
    record.model, record.run, record.round = model, "", 0
    _end_trial(record)


def discard_trial(record: FamilyRecord, model: str) -> None:
    _require(model == record.trial, "That model is not on trial. To replace the current one, use `rollback`.")
    del record.models[-1]
    _end_trial(record)


def ask_for_review(record: FamilyRecord, model: str) -> None:
    _require(record.spec.accounted, "That model's recipe has no privacy budget, so its homes cannot pay for a review.")
    _require(model in (record.model, record.trial), "No home is sent that model. Review the current one, or a trial's.")
    _require(not record.run, "A run is in progress, and will replace that model. Review the new one afterwards.")
    _require(
        not record.reviewing, "A review has been asked for already. `hushwave operator training` says why it waits."
    )
    record.reviewing = model


def _end_trial(record: FamilyRecord) -> None:
    record.trial = ""
    del record.trial_homes[:]
    if record.reviewing != record.model:
        record.reviewing = ""


def _require(condition: bool, why: str) -> None:
    if not condition:
        raise Denied(StatusCode.FAILED_PRECONDITION, why)
