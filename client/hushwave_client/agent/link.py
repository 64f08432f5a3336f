"""A home's life in a federation: staying connected, and handing on what the coordinator sends."""

import asyncio
import logging
import random
import time
from contextlib import suppress

from grpc import StatusCode

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.round_pb2 import RoundReply
from hushwave_client.agent.household import ALONE, Household
from hushwave_client.federation.families import declarations
from hushwave_client.federation.health import HealthCheck
from hushwave_client.federation.remembering import Remembered
from hushwave_client.federation.trainer import Trainer
from hushwave_client.federation.uplink import FINAL, LinkLost, Revoked, Stream, open_stream, renew_if_due
from hushwave_client.privacy.grants import grants, held_grants, hold_grants
from hushwave_client.privacy.ledger import editing_ledger, read_ledger
from hushwave_client.privacy.receipts import Receipts
from hushwave_client.services.answering import Answering
from hushwave_client.storage.folder import TICK_SECONDS, Home
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import public_half
from hushwave_common.protocol import PROTOCOL

QUICK_RETRIES = 30
"""So many tries come at most 4 seconds apart, which rides out a restart. Later ones come a minute apart."""
RENEWAL_CHECK_SECONDS = 60
FAMILIES_SECONDS = 5
HEALTH_SECONDS = 1

log = logging.getLogger(__name__)


class Link:
    def __init__(self, household: Household) -> None:
        self._household, self._home = household, household.home
        self._trainer = Trainer(self._home.folder)
        self._health = HealthCheck()
        self._failures = 0
        self._status: StatusCode | None = None

    async def run(self) -> None:
        """Until the home leaves the federation."""
        self._show("connecting", "Connecting to the federation.")
        async with asyncio.TaskGroup() as tasks:
            chores = list(map(tasks.create_task, (self._trainer.run(), self._keep_certificate(), self._hear_radios())))
            while credentials := self._home.credentials():
                try:
                    await self._converse(credentials)
                except* Exception as errors:
                    self._note_failure(errors.exceptions[0], credentials)
                await self._back_off(credentials)
            for chore in chores:
                chore.cancel()
        self._report(None, "off", ALONE)

    async def _converse(self, credentials: Credentials) -> None:
        async with open_stream(self._home, credentials) as stream, asyncio.TaskGroup() as tasks:
            tasks.create_task(stream.keep_alive())
            receipts, welcome = Receipts.of(self._home, credentials), await _welcome(stream)
            tasks.create_task(self._tell_health(stream, welcome.time_ms / 1000 - time.monotonic()))
            await asyncio.to_thread(notice_restore, self._home, welcome, receipts)
            self._report(
                StatusCode.OK, "connected", f"Connected to {credentials.coordinator} as {credentials.holder.name}."
            )
            tasks.create_task(self._keep_informed(stream, credentials, receipts, welcome.protocol))

            def take_turn(reply: RoundReply) -> None:
                receipt = receipts.make("update", reply.serial) if reply.HasField("update") else b""
                with suppress(HushwaveError):  # what cannot be logged is not sent, and the round goes on without
                    stream.send(wire.ConnectRequest(round=reply, receipt=receipt))

            answering = Answering(self._home, credentials, self._household.scenes, stream.send_replies)
            tasks.create_task(answering.keep_watches())
            while True:
                match (response := await stream.receive()).WhichOneof("message"):
                    case "queries":
                        answering.ask(response.queries.queries)
                    case "end_query":
                        answering.end(response.end_query.id)
                    case "round" | "model":
                        self._trainer.submit(response, take_turn)
                    case "heartbeat":
                        self._failures = 0

    async def _keep_informed(self, stream: Stream, credentials: Credentials, receipts: Receipts, protocol: int) -> None:
        home, told = self._home, None
        families, latest = Remembered(home, lambda: declarations(home, time.time()), FAMILIES_SECONDS), []
        while home.credentials() == credentials:
            with suppress(HushwaveError):  # a slip in the settings file must not cut providers off
                latest = families.now(home.settings()) if protocol == PROTOCOL else []
            given = {name: grant.code for name, grant in grants(home).items() if grant.in_force(time.time())}
            codes, withdrawals = map(public_half, filter(None, given.values())), home.guard.withdrawals()
            current = wire.HomeState(families=latest, providers=given, codes=codes, withdrawals=withdrawals)
            if current != told:
                stream.send(wire.ConnectRequest(home_state=current, receipt=receipts.make("withdrawals", withdrawals)))
                told = current
            await asyncio.sleep(TICK_SECONDS)
        raise LinkLost("The home's certificate has changed.")

    async def _hear_radios(self) -> None:
        while True:
            live = {
                f"{name} {place}": receiver.live
                for name, monitor in self._household.monitors.items()
                for place, receiver in enumerate(monitor.receivers)
            }
            self._health.hear(live, time.monotonic())
            await asyncio.sleep(HEALTH_SECONDS)

    async def _tell_health(self, stream: Stream, offset: float) -> None:
        """`offset` turns the monotonic clock into the coordinator's."""
        home, told = self._home, wire.Health()
        while True:
            await asyncio.sleep(HEALTH_SECONDS)
            current = wire.Health()
            with suppress(HushwaveError):  # with a slip in the settings file, the household's choice is not known
                if home.settings().privacy.share_health and not home.switches().paused:
                    current = self._health.health(len(held_grants(home)), time.time() - time.monotonic() - offset)
            if current != told:
                stream.send(wire.ConnectRequest(health=current))
                told = current

    async def _keep_certificate(self) -> None:
        while credentials := self._home.credentials():
            try:
                await asyncio.to_thread(renew_if_due, self._home, credentials)
            except HushwaveError as error:
                log.warning("The certificate was not renewed. %s", error)
            await asyncio.sleep(RENEWAL_CHECK_SECONDS)

    def _note_failure(self, error: Exception, credentials: Credentials) -> None:
        if not isinstance(error, HushwaveError):
            log.error("The link failed.", exc_info=error)
        status = error.status if isinstance(error, LinkLost) else StatusCode.UNAVAILABLE
        self._failures = max(self._failures + 1, QUICK_RETRIES * (status in FINAL))
        lost = error if isinstance(error, HushwaveError) else HushwaveError("The link failed.", detail=error)
        if isinstance(lost, Revoked):
            self._report(status, "revoked", lost.plain)
        else:
            words = f"Not connected to {credentials.coordinator}, and trying again. {lost.plain}"
            self._report(status, "failed", words, lost.detail)

    async def _back_off(self, credentials: Credentials) -> None:
        longest = min(0.125 * 2**self._failures, 4) if self._failures < QUICK_RETRIES else 60
        until = time.monotonic() + longest * random.uniform(0.5, 1)
        while self._home.credentials() == credentials:
            if time.monotonic() >= until:
                return
            await asyncio.sleep(TICK_SECONDS)

    def _report(self, status: StatusCode | None, state: str, words: str, detail: str = "") -> None:
        """Logs only when the status changes, so that a long outage is one line. A home that is alone has none."""
        if status != self._status:
            level = logging.INFO if status in (None, StatusCode.OK) else logging.WARNING
            log.log(level, "%s", f"{words} {detail}".strip(), extra={"recovered": status == StatusCode.OK})
        self._status = status
        self._show(state, words)

    def _show(self, state: str, words: str) -> None:
        self._household.link_state, self._household.link = state, words


async def _welcome(stream: Stream) -> wire.Welcome:
    while not (response := await stream.receive()).HasField("welcome"):
        pass
    return response.welcome


def notice_restore(home: Home, welcome: wire.Welcome, receipts: Receipts) -> None:
    """A disk image keeps the folder's stamp, so the coordinator's memory is a second way to notice a restore."""
    serial = receipts.confirmed("update", welcome.last_update_serial, welcome.update_receipt)
    withdrawals = receipts.confirmed("withdrawals", welcome.withdrawals, welcome.withdrawals_receipt)
    if serial > read_ledger(home).update_serial:
        with editing_ledger(home) as ledger:
            ledger.mark_restored()
            ledger.update_serial = serial
            ledger.seen_serial = max(ledger.seen_serial, serial)  # or a lower round would let the receipt count again
            hold_grants(home)
    if withdrawals > home.guard.withdrawals():
        with home.store.transaction():
            hold_grants(home)
            home.guard.note_withdrawal(withdrawals)
