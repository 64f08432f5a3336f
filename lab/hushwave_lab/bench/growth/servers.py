"""How an operator's and a provider's work grows with the fleet, timed by the clock."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_common.certificates import Role
from hushwave_common.membership import save_credentials
from hushwave_lab.bench.command import seconds_of
from hushwave_lab.bench.figure import Figure, growths
from hushwave_lab.bench.fleet import scrape
from hushwave_lab.bench.timing import least_times
from hushwave_lab.loopback.crowd import Crowd, join_homes
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_provider import folder as provider_folder
from hushwave_server.serving import allow_many_sockets

timed = partial(seconds_of, clock=time.monotonic)


def measure(quick: bool) -> Iterator[Figure]:
    allow_many_sockets()
    yield from growths(_fleet, 5 if quick else 200, turns=1)


def _fleet(size: int) -> dict[str, float]:
    with (
        TemporaryDirectory() as name,
        Federation(Path(name), paused=True, registrar_options=["--operators-invite"]) as federation,
        Crowd() as crowd,
    ):
        operator, provider, labels = Path(name, "operator"), Path(name, "provider"), Path(name, "labels.csv")
        save_credentials(operator, federation.operator.credentials)
        provider_folder.join(provider, federation.invite(Role.PROVIDER, "care"))
        names, later = ([f"{street}-{number}" for number in range(size)] for street in ("old", "new"))
        labels.write_text("\n".join(["label", *names]))
        homes = [LightHome(each, [counting_spec(1, 1)], {}) for each in join_homes(federation, names)]
        crowd.add(homes, federation.addresses)
        federation.wait_for(lambda: all(home.welcome for home in homes), "the homes")

        def operating(expected: str, *words: str) -> float:
            return timed(expected, "operator", *words, "--folder", operator)

        seconds = {
            "operator list": min(operating(names[-1], "list", "home") for _ in range(3)),
            "operator list --json": min(operating(names[-1], "list", "home", "--json") for _ in range(3)),
            "a scrape of /metrics": least_times(partial(scrape, federation.status_addresses[0]), clock=time.monotonic)[
                0
            ],
            "operator invite": operating(later[-1], "invite", "home", *later),
            "operator tag": operating(f"Tagged: {size}", "tag", "home", "old", *names),
            "provider pair --labels": timed(names[-1], "provider", "pair", "--labels", labels, "--provider", provider),
            "operator revoke": operating(f"{size} homes", "revoke", "home", "--tag", "old"),
        }
    return {f"{job}, ten times {{}} homes": each for job, each in seconds.items()}
