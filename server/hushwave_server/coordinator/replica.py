"""One replica, from its start to the end of its drain."""

import asyncio
import gc
import logging
import sys
from contextlib import suppress

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import REGISTRY, Gauge
from redis import AuthenticationError, RedisError

from hushwave.v1.home_pb2_grpc import add_HomeServiceServicer_to_server
from hushwave.v1.identity_pb2_grpc import add_IdentityServiceServicer_to_server
from hushwave.v1.operator_pb2_grpc import add_OperatorServiceServicer_to_server
from hushwave.v1.replica_pb2 import Envelope
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError
from hushwave_common.heap import reuse_freed_memory
from hushwave_common.wire import MAX_MESSAGE_BYTES
from hushwave_server.cluster.bus import EVERYONE, EVERYTHING, Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.cluster.settings import Settings
from hushwave_server.coordinator.fleet_metrics import FleetMetrics
from hushwave_server.coordinator.gate import Gate
from hushwave_server.coordinator.homes import Homes
from hushwave_server.coordinator.identity import Identity
from hushwave_server.coordinator.operators import Operators
from hushwave_server.coordinator.records import Records
from hushwave_server.coordinator.relay import Relay
from hushwave_server.coordinator.store import Store, connect
from hushwave_server.coordinator.streams import Streams
from hushwave_server.coordinator.trust import first_credentials
from hushwave_server.limits import MAX_OPEN_CALLS
from hushwave_server.logs import log
from hushwave_server.serving import OPTIONS, listen, status_page, stop_signal
from hushwave_server.tasks import first_of
from hushwave_server.training.archive import Archive
from hushwave_server.training.leader import Leader

SERVICES = ["hushwave.v1.HomeService", "hushwave.v1.IdentityService", "hushwave.v1.OperatorService"]
DRAIN_SECONDS = 15
ONLINE = Gauge("hushwave_homes_online", "Homes connected to any replica.")
REDIS_FULL = Gauge("hushwave_redis_full", "1 while Redis is over its memory limit.")


class Replica:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._serving, self._full = settings, False, False
        # Calls have connections of their own, so that a flood of them cannot hold up the bus or the lease.
        self._calls, self._control = (connect(settings.redis_url, settings.redis_password) for _ in range(2))
        self._bus, self._roster, self._store = Bus(self._control, settings.name), Roster(), Store(self._calls)
        self._bus.on("attendance", self._roster.note)
        self._bus.when_lost.append(self._roster.lose)
        ONLINE.set_function(lambda: len(self._roster.seats))
        REDIS_FULL.set_function(lambda: self._full)

    async def run(self) -> None:
        sys.setswitchinterval(0.0001)  # so that opening a sum in its thread holds up no query
        reuse_freed_memory()
        stop = stop_signal()
        async with self._calls, self._control, status_page(self._settings.status, self._ready):
            credentials = await first_of(self._start(), stop.wait())
            if isinstance(credentials, Credentials):
                await self._serve(Gate(self._settings, credentials, self._store, self._bus), stop)

    def _ready(self) -> bool:
        return self._serving and self._bus.connected

    async def _start(self) -> Credentials:
        credentials = await first_credentials(self._settings)
        while True:
            try:
                await self._store.check_format()
                return credentials
            except AuthenticationError:
                raise HushwaveError("Redis refuses the password. Set HUSHWAVE_REDIS_PASSWORD to its own.") from None
            except RedisError as error:
                log("waiting for Redis", logging.WARNING, why=str(error))
                await asyncio.sleep(0.5)

    async def _watch_redis(self) -> None:
        """A flush breaks no connection, so only the missing format tells of it."""
        while True:
            await asyncio.sleep(1)
            with suppress(RedisError):
                was_full, self._full = self._full, await self._store.is_full()
                if self._full and not was_full:
                    log("Redis is full", logging.WARNING)
                if await self._store.check_format():
                    log("Redis was emptied", logging.WARNING)
                    self._bus.send(EVERYONE, Envelope(changed=EVERYTHING))

    async def _serve(self, gate: Gate, stop: asyncio.Event) -> None:
        bus, roster, store, archive = self._bus, self._roster, self._store, Archive(self._control)
        streams, records = Streams(bus, roster, gate, store, archive), Records(bus, roster, store, gate.refuses)
        REGISTRY.register(FleetMetrics(streams, records))
        leader = Leader(self._settings, bus, roster, archive, lambda: gate.credentials.authorities)
        limits = [
            ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
            ("grpc.max_concurrent_streams", 2 * MAX_OPEN_CALLS),
        ]
        server, checks = grpc.aio.server(options=[*OPTIONS, *limits]), health.aio.HealthServicer()
        add_HomeServiceServicer_to_server(Homes(gate, store, streams, self._settings.oldest_version), server)
        add_IdentityServiceServicer_to_server(Identity(gate, store, records, roster, Relay(bus, roster)), server)
        add_OperatorServiceServicer_to_server(Operators(gate, store, Archive(self._calls), bus, roster), server)
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        reflection.enable_server_reflection([*SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        listen(
            server,
            self._settings.listen,
            lambda: (gate.credentials.key, gate.credentials.certificate),
            lambda: gate.credentials.authorities,
        )

        async def report_health() -> None:
            while True:
                states = health_pb2.HealthCheckResponse
                for service in ("", *SERVICES):
                    await checks.set(service, states.SERVING if self._ready() else states.NOT_SERVING)
                await asyncio.sleep(0.25)

        async def serve_and_drain() -> None:
            gc.freeze()  # or each full collection walks all that was imported, while queries wait
            await server.start()
            self._serving = True
            log("serving", address=self._settings.listen)
            await stop.wait()
            self._serving = False
            log("draining")
            await asyncio.sleep(self._settings.drain_delay)
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    await asyncio.gather(leader.retire(), streams.leave_rounds())
            stopping = asyncio.create_task(server.stop(2))
            gate.end_all(grpc.StatusCode.UNAVAILABLE, "This replica is stopping. Connect again.")
            await stopping
            with suppress(TimeoutError, RedisError):
                async with asyncio.timeout(2):
                    await streams.save_homes()
            await bus.flush()
            log("stopped")

        parts = bus.run(), gate.run(), streams.run(), records.run(), leader.run()
        await first_of(*parts, self._watch_redis(), report_health(), serve_and_drain())
