"""One real gateway watching many light homes, and how long a change in each takes to reach its webhook.

Each change is made just after an answer has left, which is the worst moment: it must wait a whole interval.
"""

import asyncio
import base64
import gc
import os
import random
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from aiohttp import web

from hushwave.v1 import home_pb2 as wire
from hushwave.v1 import identity_pb2 as api
from hushwave_common.answers import make_answer, session_at
from hushwave_common.certificates import Credentials, Role
from hushwave_common.codes import grouped
from hushwave_common.invite import host_and_port
from hushwave_common.pairing import prove_code, whole_code
from hushwave_lab.bench.figure import Figure
from hushwave_lab.loopback.crowd import Crowd, join_homes
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider import folder as provider_folder
from hushwave_server.serving import allow_many_sockets

PROVIDER = "care"


class RestlessHome(LightHome):
    """Once it is `restless`, its resident changes after each answer. The pseudonym counts the changes."""

    def __init__(self, credentials: Credentials, sealing_key: bytes, code: str, interval: int) -> None:
        super().__init__(credentials, [], {PROVIDER: sealing_key})
        self._key, self._interval, self._proof = (
            sealing_key,
            interval,
            prove_code(code, self.name, credentials.holder.identity),
        )
        self.restless = False
        self.changes: list[float] = []

    def answer(self, query: wire.Query, sequence: int = 1) -> wire.QueryReply:
        header = api.Statement(home=self.name, provider=PROVIDER, kind=query.kind, nonce=query.nonce, sequence=sequence)
        header.time_ms, header.watch_seconds = round(1000 * time.time()), self._interval
        resident = api.Resident(pseudonym=str(len(self.changes)))
        findings = api.Findings(
            sightings=[api.Sighting(room="hall", presence=api.PRESENCE_RESIDENT, resident=resident)]
        )
        if query.kind == api.KIND_LIST_GRANTS:
            findings = api.Findings(grant=api.Grant(terms=api.Terms(kinds=[api.KIND_WATCH])))
        answer = make_answer(header, findings, self.credentials, session_at(0, self.name, self._key), size=512)
        assert self._proof
        answer.pairing.CopyFrom(self._proof)
        return wire.QueryReply(id=query.id, answer=answer)

    async def watch(self, query: wire.Query) -> None:
        """Each real home ticks by its own clock."""
        due = time.monotonic() - random.uniform(0, self._interval)
        for sequence in count(1):
            self.send_replies([self.answer(query, sequence)])
            if self.restless:
                self.changes.append(time.monotonic())
            await asyncio.sleep((due := due + self._interval) - time.monotonic())


class Receiver:
    def __init__(self) -> None:
        self.arrived: dict[tuple[str, int], float] = {}
        """By home and count of changes."""
        self.gaps = 0

    async def listen(self, address: str) -> None:
        await (runner := web.ServerRunner(web.Server(self._take, access_log=None))).setup()
        await web.TCPSite(runner, *host_and_port(address)).start()

    async def _take(self, request: web.BaseRequest) -> web.Response:
        event = await request.json()
        self.gaps += event["type"] == "gap"
        if event["type"] == "presence":
            self.arrived.setdefault(
                (event["home"], int(event["sightings"][0]["resident"]["pseudonym"])), time.monotonic()
            )
        return web.Response(status=204)


def measure(quick: bool) -> Iterator[Figure]:
    size, interval = (10, 1) if quick else (1000, 5)
    allow_many_sockets()
    with TemporaryDirectory() as name, Federation(Path(name), 2, paused=True) as federation, Crowd() as crowd:
        folder, receiver, (address, hook) = Path(name, PROVIDER), Receiver(), free_addresses(2)
        homes = _homes(federation, folder, size, interval)
        crowd.start(receiver.listen(hook)).result()
        crowd.add(homes, federation.addresses)
        federation.wait_for(lambda: all(home.welcome for home in homes), "the homes")
        options = "--provider", folder, "--listen", address, "--webhook", f"http://{hook}/"
        federation.spawn("gateway", "provider", "serve", *options)
        federation.wait_for(lambda: len(receiver.arrived) == size, "the gateway to watch every home")
        gc.freeze()  # a collection among a thousand homes would hold up the receiver, which shares their process
        gaps = receiver.gaps
        for home in homes:
            home.restless = True
        federation.wait_for(
            lambda: len(receiver.arrived.keys() & {(home.name, 1) for home in homes}) == size, "the changes"
        )
        delays = [1000 * (receiver.arrived[home.name, 1] - home.changes[0]) for home in homes]
        detail = (
            f"median {median(delays) - 1000 * interval:.0f}, 99th percentile "
            f"{quantiles(delays, n=100, method='inclusive')[-1] - 1000 * interval:.0f}, {receiver.gaps - gaps} gaps"
        )
        what = f"Gateway, {size:,} homes: ms past the {interval} s interval, slowest change to webhook"
        yield Figure(what, max(delays) - 1000 * interval, most=100, detail=detail)


def _homes(federation: Federation, folder: Path, size: int, interval: int) -> list[RestlessHome]:
    provider_folder.join(folder, federation.invite(Role.PROVIDER, PROVIDER))
    _, key = provider_folder.open_folder(folder)
    codes = (whole_code(grouped(base64.b32encode(os.urandom(10)).decode()), key) for _ in range(size))
    joined = join_homes(federation, [f"home-{number}" for number in range(size)])
    public = key.public_key().public_bytes_raw()
    return [RestlessHome(credentials, public, code, interval) for credentials, code in zip(joined, codes, strict=True)]
