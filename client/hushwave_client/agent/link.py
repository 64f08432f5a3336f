"""A home's life in a federation: staying connected, and handing on what the coordinator sends."""

import asyncio
import logging
import random
import time
from contextlib import suppress

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.round_pb2 import RoundReply
from hushwave_client.agent.household import ALONE, Household
from hushwave_client.federation.families import standing
from hushwave_client.federation.remembering import Remembered
from hushwave_client.federation.trainer import Trainer
from hushwave_client.federation.uplink import LinkLost, Stream, open_stream, renew_if_due
from hushwave_client.privacy.grants import grants, hold_grants
from hushwave_client.privacy.ledger import editing_ledger, read_ledger
from hushwave_client.services.answering import Answering
from hushwave_client.storage.folder import TICK_SECONDS, Home
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError

QUICK_RETRIES = 30
"""So many tries come at most 4 seconds apart, which rides out a restart. Later ones come a minute apart."""
RENEWAL_CHECK_SECONDS = 60
STANDING_SECONDS = 5

log = logging.getLogger(__name__)


class Link:
    def __init__(self, household: Household) -> None:
        self._household, self._home = household, household.home
        self._trainer = Trainer(self._home.folder)
        self._failures = 0

    async def run(self) -> None:
        """Until the home leaves the federation."""
        async with asyncio.TaskGroup() as tasks:
            chores = [tasks.create_task(self._trainer.run()), tasks.create_task(self._keep_certificate())]
            while credentials := self._home.credentials():
                try:
                    await self._converse(credentials)
                except* Exception as errors:
                    self._note_failure(errors.exceptions[0], credentials)
                await self._back_off(credentials)
            for chore in chores:
                chore.cancel()
        self._report(ALONE)

    async def _converse(self, credentials: Credentials) -> None:
        async with open_stream(self._home, credentials) as stream, asyncio.TaskGroup() as tasks:
            tasks.create_task(stream.keep_alive())
            await asyncio.to_thread(notice_restore, self._home, (await stream.receive()).welcome)
            self._report(f"Connected to {credentials.coordinator} as {credentials.holder.name}.")
            tasks.create_task(self._keep_informed(stream, credentials))

            def take_turn(reply: RoundReply) -> None:
                with suppress(HushwaveError):  # what cannot be logged is not sent, and the round goes on without
                    stream.send(wire.ConnectRequest(round=reply))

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

    async def _keep_informed(self, stream: Stream, credentials: Credentials) -> None:
        home, told = self._home, None
        families, latest = Remembered(home, lambda: standing(home, time.time()), STANDING_SECONDS), []
        while home.credentials() == credentials:
            with suppress(HushwaveError):  # a slip in the settings file must not cut providers off
                latest = families.now(home.settings())
            providers = [name for name, grant in grants(home).items() if grant.in_force(time.time())]
            current = wire.Standing(families=latest, providers=providers, withdrawals=home.stamp.withdrawals())
            if current != told:
                stream.send(wire.ConnectRequest(standing=current))
                told = current
            await asyncio.sleep(TICK_SECONDS)
        raise LinkLost("The home's certificate has changed.")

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
        refused = isinstance(error, LinkLost) and error.refused
        self._failures = max(self._failures + 1, QUICK_RETRIES * refused)
        self._report(f"Not connected to {credentials.coordinator}, and trying again. {error}")

    async def _back_off(self, credentials: Credentials) -> None:
        longest = min(0.125 * 2**self._failures, 4) if self._failures < QUICK_RETRIES else 60
        until = time.monotonic() + longest * random.uniform(0.5, 1)
        while self._home.credentials() == credentials:
            if time.monotonic() >= until:
                return
            await asyncio.sleep(TICK_SECONDS)

    def _report(self, state: str) -> None:
        """Logs only when the first word changes, so that a long outage is one line."""
        if state.split()[0] != self._household.link.split()[0]:
            log.info("%s", state)
        self._household.link = state


def notice_restore(home: Home, welcome: wire.Welcome) -> None:
    """A disk image keeps the folder's stamp, so the coordinator's memory is a second way to notice a restore."""
    if welcome.last_update_serial > read_ledger(home).update_serial:
        with editing_ledger(home) as ledger:
            ledger.mark_restored()
            ledger.update_serial = welcome.last_update_serial
            hold_grants(home)
    if welcome.withdrawals > home.stamp.withdrawals():
        with home.store.transaction():
            hold_grants(home)
            home.stamp.note_withdrawal(welcome.withdrawals)
