"""`hushwave coordinator`."""

import re
import socket
from pathlib import Path
from typing import Any

import click

SECONDS = click.FloatRange(0, 86400)
SOME_SECONDS = click.FloatRange(0.1, 86400)
PART = click.FloatRange(0, 1, min_open=True)


@click.command(context_settings={"auto_envvar_prefix": "HUSHWAVE", "show_default": True})
@click.option(
    "--invite-file",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The coordinator.invite that `registrar init` wrote.",
)
@click.option("--registrar", metavar="HOST:PORT", help="Where to reach the registrar, if not at its public address.")
@click.option("--redis-url", default="redis://127.0.0.1:6379", help="rediss:// for TLS, with ?ssl_ca_certs=FILE.")
@click.option("--redis-password", help="Better given as HUSHWAVE_REDIS_PASSWORD.")
@click.option("--listen", default="127.0.0.1:7443", metavar="HOST:PORT", help="For members, over mutual TLS.")
@click.option("--status", metavar="HOST:PORT", help="For /healthz, /readyz and /metrics, in plain HTTP.")
@click.option("--name", default=socket.gethostname, show_default="the host's", help="This replica's name.")
@click.option(
    "--share",
    type=click.FloatRange(0.01, 1),
    help="The part of each recording's budget that a run spends.  [default: 0.5]",
)
@click.option("--quorum", default=0.5, type=PART, help="The part of a round's homes that must see it through.")
@click.option(
    "--round-deadline", default=120.0, type=SOME_SECONDS, help="Seconds that a home gets for a step of a round."
)
@click.option("--settle", default=30.0, type=SECONDS, help="Seconds from enough homes being ready to a run's start.")
@click.option("--rest", default=60.0, type=SECONDS, help="Seconds that a home is left out after refusing a round.")
@click.option("--cohort-size", default=32, type=click.IntRange(3, 32), help="The most homes in one secure sum.")
@click.option("--round-homes", default=2048, type=click.IntRange(3), help="The most homes drawn for one round.")
@click.option("--calls-per-second", default=1000.0, type=click.FloatRange(1), help="For each provider, at a replica.")
@click.option("--refresh", default=60.0, type=SOME_SECONDS, help="Seconds between fetches of CAs and revocations.")
@click.option("--drain-delay", default=0.0, type=SECONDS, help="Seconds to go on serving after SIGTERM.")
@click.option("--oldest-version", default="0.1.0", help="Agents of an older release are refused, and told to upgrade.")
def coordinator(share: float | None, **options: Any) -> None:
    """Run one replica of the coordinator.

    Each option can also be set in the environment: --redis-url as HUSHWAVE_REDIS_URL, and so on.
    """
    if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", options["oldest_version"]):
        raise click.BadParameter("Write a release's three numbers, such as 0.2.0.", param_hint="--oldest-version")
    import uvloop

    from hushwave_common.plan import RUN_SHARE
    from hushwave_server.cluster.settings import Settings
    from hushwave_server.coordinator.replica import Replica
    from hushwave_server.logs import log_as_json

    log_as_json()
    uvloop.run(Replica(Settings(share=share or RUN_SHARE, **options)).run())
