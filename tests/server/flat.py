"""A real home's link, with its rooms played by the test."""

import time
from dataclasses import replace

from hushwave.v1 import identity_pb2 as api
from hushwave_client.agent.link import Link
from hushwave_client.federation import uplink
from hushwave_client.federation.joining import join
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.privacy.grants import approve, proposed, pseudonym
from hushwave_client.recognition.recipe import Verdict
from hushwave_common.certificates import Role
from hushwave_provider import folder as provider_folder
from hushwave_provider.client import Provider
from tests.federation import NUMBERS

KINDS = [api.KIND_IDENTIFY, api.KIND_VERIFY, api.KIND_WATCH]


class Flat:
    """Stands in for a `Household`, with one room that shows `verdict`."""

    def __init__(self, stage, home):
        self.stage, self.home, self.link, self.verdict = stage, home, "", Verdict("nobody")
        self.monitors = {}
        self.name = join(home, stage.federation.invite(Role.HOME, f"flat-{next(NUMBERS)}")).holder.name

    def scenes(self):
        return [Scene("hall", self.verdict, 0.1, lambda _: None)]

    def start(self):
        self.link, self._life = "", self.stage.crowd.start(Link(self).run())

    def connect(self):
        self.start()
        self.stage.wait_for(lambda: self.name in self.stage.online() and self.link.startswith("Connected"), "the link")

    def stop(self):
        self._life.cancel()
        self.stage.wait_for(lambda: self.name not in self.stage.online(), "the link to end")

    def offer(self, **terms):
        self.folder = self.home.folder.with_name(name := f"care-{next(NUMBERS)}")
        provider_folder.join(self.folder, self.stage.federation.invite(Role.PROVIDER, name))
        with Provider.from_folder(self.folder) as provider:
            return provider.pair(api.Terms(kinds=KINDS, per_day=100, watch_seconds=1, days=1, **terms))

    def grant(self, code):
        offered = proposed(*uplink.fetch_offer(self.home, code), code, time.time())
        return pseudonym(self.home, approve(self.home, replace(offered, residents=["Ada"])).provider, "Ada")
