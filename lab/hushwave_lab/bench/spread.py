"""Callers who ask many homes in turn, so that no two queries share a message or a write to an audit log.

Each home has its own folder, grant, audit log and stream, and answers with the agent's code. It has no radio, and all
share one process: this module, run as a program on their folders.
"""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave.v1 import home_pb2 as wire
from hushwave_client.federation.joining import join
from hushwave_client.federation.uplink import fetch_offer, open_stream
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.privacy.grants import approve, grants, proposed
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.services.answering import Answering
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import enroll
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_common.certificates import Role
from hushwave_lab.bench.figure import Figure
from hushwave_lab.bench.identify import MANY_CALLERS, beside_echoes, start_echoes
from hushwave_lab.bench.queries import TERMS
from hushwave_lab.loopback.agents import recording
from hushwave_lab.loopback.federation import Federation
from hushwave_provider import folder as provider_folder
from hushwave_provider.client import Provider
from hushwave_server.serving import allow_many_sockets

RESIDENT = "Ada"


def measure(quick: bool) -> Iterator[Figure]:
    allow_many_sockets()
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder, names = Path(name), [f"home-{number}" for number in range(5 if quick else 100)]
        federation = stack.enter_context(Federation(folder, 2, paused=True, calls_per_second=10**6))
        provider_folder.join(folder / "care", federation.invite(Role.PROVIDER, "care"))
        provider = stack.enter_context(Provider.from_folder(folder / "care"))
        _move_in(federation, provider, names)
        turns = cycle(names)

        def call() -> None:
            assert provider.identify(next(turns)).residents

        echoes = start_echoes(federation, provider.credentials, stack)
        federation.wait_for(lambda: sum(map(bool, provider.grants().values())) == len(names), "the homes")
        yield from beside_echoes({f"over {len(names)} homes": call}, echoes, MANY_CALLERS, turns=1 if quick else 5)


def _move_in(federation: Federation, provider: Provider, names: list[str]) -> None:
    """Every second home is on the other replica than the provider."""
    with Home(federation.folder / names[0]) as first:
        visit = describe_files(first, DEFAULT_ROOM, [recording(federation.folder, RESIDENT)])
    for name, invite, address in zip(names, federation.invites(Role.HOME, names), cycle(federation.addresses)):
        with Home(federation.folder / name) as home:
            enroll(home, RESIDENT, visit)
            home.keep_credentials(replace(join(home, invite), coordinator=address))
            code = provider.pair(TERMS)
            approve(home, replace(proposed(*fetch_offer(home, code), code, time.time()), residents=[RESIDENT]))
    federation.start("homes", [sys.executable, "-m", __name__, *(str(federation.folder / name) for name in names)])


async def _answer(home: Home) -> None:
    credentials, scenes = home.credentials(), [Scene("hall", Verdict("resident", RESIDENT), 0.1, lambda _: None)]
    assert credentials
    async with open_stream(home, credentials) as stream, asyncio.TaskGroup() as tasks:
        tasks.create_task(stream.keep_alive())
        stream.send(wire.ConnectRequest(home_state=wire.HomeState(providers=grants(home))))
        answering = Answering(home, credentials, lambda: scenes, stream.send_replies)
        while True:
            if queries := (await stream.receive()).queries.queries:
                answering.ask(queries)


async def _answer_all(folders: list[str]) -> None:
    await asyncio.gather(*(_answer(Home(Path(folder))) for folder in folders))


if __name__ == "__main__":
    asyncio.run(_answer_all(sys.argv[1:]))
