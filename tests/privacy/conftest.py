from itertools import count

import numpy as np
import pytest

from hushwave_client.federation.app import app, open_home
from hushwave_client.federation.families import families
from hushwave_common import flower
from hushwave_common.flower import Context, RecordDict
from tests.home.simulated import enrolled_home
from tests.privacy.cohort import announce, credentials, names, run_round

PEOPLE = ("Ada", "Ben", "Cleo", "Dev")


class AppHome:
    """A real home folder behind the real ClientApp."""

    def __init__(self, home):
        self.home = home
        self.restart()

    def restart(self):
        open_home.cache_clear()
        self.context = Context(1, 1, {"home": str(self.home.folder)}, RecordDict(), {})

    def __call__(self, step):
        return flower.reply_in(app(flower.step_message(step, 1), self.context))


class Cohort:
    def __init__(self, folder):
        self.homes, self._serials = {}, count(1)
        for name, person in zip(names(4), PEOPLE, strict=True):
            self.homes[name] = AppHome(enrolled_home(folder / name, person, takes=1))
            self.homes[name].home.keep_credentials(credentials(name))
        self.first = self.homes["home-00"]
        [self.family] = families(self.first.home).values()

    def announce(self, **fields):
        model = np.zeros(self.family.plan.size, "<f4").tobytes()
        usual = {"serial": next(self._serials), "family": self.family.id, "model": model, "cohort": list(self.homes)}
        return announce(**usual | fields)

    def round(self, announcement=None, **options):
        announcement, plan = announcement or self.announce(), self.family.plan
        return run_round(self.homes, announcement, plan.stages[plan.locate(announcement.number)[0]].size, **options)


@pytest.fixture
def cohort(tmp_path):
    flower.stand_in_for_runtime()
    return Cohort(tmp_path)
