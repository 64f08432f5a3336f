"""One town for all these tests: the demo's own, told to its end and kept running, with a tap on its first home."""

from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from hushwave.v1 import identity_pb2 as api
from hushwave_common.certificates import Role
from hushwave_lab.demo import story
from hushwave_lab.demo.run import tell
from hushwave_lab.demo.stages import ROOM, simulated_stages
from hushwave_lab.loopback.federation import Federation
from hushwave_provider import folder as provider_folder
from hushwave_provider.client import Provider
from tests.command import hushwave
from tests.system.tap import Tap

NUMBERS = count(1)


@dataclass
class Town:
    folder: Path
    federation: Federation
    houses: list
    tap: Tap
    stack: ExitStack

    @property
    def home(self):
        return self.houses[0].home

    def provider(self):
        """A new one, with no grant. Its folder is `self.folder / its name`."""
        name = f"provider-{next(NUMBERS)}"
        provider_folder.join(self.folder / name, self.federation.invite(Role.PROVIDER, name))
        return self.stack.enter_context(Provider.from_folder(self.folder / name))

    def granted(self, *kinds, residents=("Ada",), provider=None, **terms):
        provider = provider or self.provider()
        kinds = [f"KIND_{kind.upper()}" for kind in kinds or ("identify", "verify", "watch")]
        code = provider.pair(api.Terms(kinds=kinds, **{"per_day": 1000, "watch_seconds": 1, "days": 1} | terms))
        hushwave("grant", code, "--yes", *(f"--resident={name}" for name in residents), "--home", self.home.folder)
        self.federation.wait_for(provider.grants, "the coordinator to hear of the grant")
        return provider

    def bring(self, person):
        """Until the first home has made up its mind about them, or about the empty room."""
        with Provider.from_folder(self.folder / "provider") as all_seeing:

            def sees(presence, name=""):
                [now] = [s for s in all_seeing.identify("alder").findings.sightings if s.room == ROOM]
                return (now.presence, now.resident.name) == (presence, name)

            self.houses[0].stage.show(self.home, None)
            self.federation.wait_for(lambda: sees(api.PRESENCE_NOBODY), "an empty room")
            if person:
                self.houses[0].stage.show(self.home, person)
                expected = [api.PRESENCE_RESIDENT, person] if person in ("Ada", "Ben") else [api.PRESENCE_SOMEONE]
                self.federation.wait_for(lambda: sees(*expected), person)


@pytest.fixture(scope="package")
def town(tmp_path_factory):
    folder, taps, join = tmp_path_factory.mktemp("town"), [], story.join

    def move_in(federation, stage, home, recipe):
        def tapped(home, invite):
            credentials = join(home, invite)
            if not taps:
                taps.append(Tap(federation, credentials))
                stack.callback(taps[0].close)
                home.keep_credentials(taps[0].credentials)

        patch.setattr(story, "join", tapped)
        return really_move_in(federation, stage, home, recipe)

    really_move_in = story.move_in
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(story, "move_in", move_in)
            federation, houses = tell(folder, simulated_stages(folder / "signal", stack), "hushwave", stack)
        for house in houses[1:]:
            house.home.change_setting("rooms", ROOM, "source", to="")
            house.stage.radio.cable.unplug()
            house.stage.radio.speed = 0.1
        yield Town(folder, federation, houses, taps[0], stack)
