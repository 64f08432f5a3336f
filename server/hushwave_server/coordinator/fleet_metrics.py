"""Metrics about single homes, worked out when Prometheus asks."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from hushwave_server.coordinator.records import Records
from hushwave_server.coordinator.streams import Streams
from hushwave_server.health import problems


class FleetMetrics(Collector):
    """A replica tells of the homes that are connected to it, and of all that are offline."""

    def __init__(self, streams: Streams, records: Records) -> None:
        self._streams, self._records = streams, records

    def collect(self) -> Iterator[GaugeMetricFamily]:
        info = _gauge("info", "1 for each connected home.", "version", "model", "health")
        problem = _gauge("problem", "1 for each problem that a home tells of.", "problem")
        expiry = _gauge("certificate_expiry_timestamp_seconds", "When a connected home's certificate ends.")
        offline = _gauge("offline_since_timestamp_seconds", "When a home that is offline was last heard.")
        for stream in self._streams:
            home, families = stream.caller.name, stream.home_state.families if stream.home_state else ()
            models = ",".join(sorted(family.model for family in families if family.model))
            found = problems(stream.health) if stream.health else None
            info.add_metric(
                [home, stream.hello.version, models, "unwell" if found else "unshared" if found is None else "ok"], 1
            )
            expiry.add_metric([home], stream.caller.expires)
            for label in found or ():
                problem.add_metric([home, label], 1)
        for home, record in self._records.offline():
            offline.add_metric([home], record.last_contact_ms / 1000)
        yield from (info, problem, expiry, offline)


def _gauge(name: str, about: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"hushwave_home_{name}", about, labels=["home", *labels])
