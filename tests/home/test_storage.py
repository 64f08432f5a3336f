"""What a room keeps, and that its gallery is a cache of that."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from hushwave.v1.home_pb2 import Model
from hushwave_client.capture.files import radio_of
from hushwave_client.services import enrolling
from hushwave_client.services.backup import read_backup, recovery_code, write_backup
from hushwave_client.services.describing import Batch, Described
from hushwave_client.services.renaming import rename_resident, rename_room
from hushwave_client.services.restoring import restore
from hushwave_client.storage.folder import Home
from hushwave_client.storage.models import models
from hushwave_client.storage.rooms import Setup, residents, rooms, takes
from hushwave_client.storage.visits import Judgement, LabelledVisit, labelled_visits
from tests.home.simulated import recording


class Listing:
    """A recipe whose gallery is the list of its takes' people."""

    def __init__(self, folder):
        self.version = self.gallery_version = 1
        self.fits, self.fails, self._folder = 0, False, folder

    def describe(self, recording):
        raise NotImplementedError

    def plan(self, shape):
        return None

    def enroll(self, enrollment, model):
        with closing(sqlite3.connect(self._folder / "home.db", timeout=0)) as other:
            other.execute("BEGIN IMMEDIATE")  # fails if any gallery is ever fitted inside a write transaction
        if self.fails:
            raise KeyboardInterrupt
        self.fits += 1
        return self.restore({"people": np.array([take.person for take in enrollment.takes])})

    def restore(self, arrays):
        return SimpleNamespace(people=arrays["people"].tolist(), adopted=False, arrays=lambda: arrays)


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "own_recipes", SimpleNamespace(listing=(made := Listing(tmp_path / "home"))))
    return made


@pytest.fixture
def setup(tmp_path, recipe):
    return Setup("main", radio_of([recording(tmp_path, None, seconds=1)]), "own_recipes:listing", (4,))


@pytest.fixture
def home(tmp_path, setup):
    with Home(tmp_path / "home") as home:
        home.switch(guest=False)
        for number, name in enumerate(["Ada", "Ben"]):
            enroll(home, setup, name, number)
        yield home


def windows(number, width=4):
    return np.full((2, width), number, np.float32)


def enroll(home, setup, name, number, width=4, **facts):
    described = Described("", f"take {number}", windows(number, width), "", **facts)
    enrolling.enroll(home, name, Batch(replace(setup, shape=(width,)), [described], live=False))


def learn(home, setup, number, person, *because, **facts):
    visit = LabelledVisit(str(number), person, "arrival", 100.0 + number, because=tuple(map(str, because)), **facts)
    enrolling.learn(home, setup, visit, {"": windows(number), "second": windows(-number)})


def gallery(home, room="main"):
    with Home(home.folder) as afresh:
        return rooms(afresh)[room].gallery.people


def contents(home):
    kept = [(found, vars(take) | {"windows": take.windows.tolist()}) for found, take in takes(home, "main").items()]
    return kept, labelled_visits(home.store, "main"), rooms(home)["main"].setup


def test_takes_of_any_width_and_visits_are_kept_whole_also_in_a_backup(home, setup, recipe, tmp_path):
    recipe.version = 2
    enroll(home, setup, "Ada", 2, width=6, time=12.5, receiver="second")
    learn(home, setup, 3, "Ben", judgement=Judgement("unknown", "Ada", -1.5, 0.6))
    kept = [(take.windows.shape[1], take.version, take.time, take.receiver) for take in takes(home, "main").values()]
    assert kept[1:] == [(4, 1, None, ""), (6, 2, 12.5, "second"), (4, 2, 103, ""), (4, 2, 103, "second")]
    assert rooms(home)["main"].setup.shape == (6,)

    write_backup(home, path := tmp_path / "home.backup")
    restore(tmp_path / "new", read_backup(path, recovery_code(home)))
    assert contents(Home(tmp_path / "new")) == contents(home)


def test_a_gallery_of_another_version_is_fitted_again_once_and_useless_models_go(home, recipe):
    home.store.put("model", "old", Model(family="old").SerializeToString())
    assert (gallery(home), recipe.fits, list(models(home))) == (["Ada", "Ben"], 2, ["old"])
    recipe.gallery_version = 2
    assert (gallery(home), gallery(home), recipe.fits, models(home)) == (["Ada", "Ben"], ["Ada", "Ben"], 3, {})


def test_a_room_that_was_read_before_a_forget_does_not_write_the_person_back(home, recipe):
    earlier = rooms(Home(home.folder))["main"]
    enrolling.forget(home, "Ben")
    recipe.gallery_version = 2
    assert earlier.gallery.people == gallery(home) == ["Ada"]


def test_no_change_fits_a_gallery_inside_a_transaction(home, setup, recipe, tmp_path):
    write_backup(home, path := tmp_path / "home.backup")
    learn(home, setup, 3, "Ada")
    enrolling.unlearn(home, "Ada")
    enrolling.forget_last(home, "Ben")
    rename_resident(home, "Ada", "Adele")
    rename_room(home, "main", "Hall")
    restore(home.folder, read_backup(path, recovery_code(home)))
    assert (gallery(home, "Hall"), recipe.fits) == (["Ada", "Ben"], 8)
    with pytest.raises(sqlite3.OperationalError, match="locked"), home.editing(), home.store.transaction():
        enroll(home, setup, "Cleo", 9)


def test_a_fit_that_is_cut_short_changes_nothing(home, setup, recipe):
    before, recipe.fails = contents(home), True
    for change in (lambda: enroll(home, setup, "Cleo", 2), lambda: enrolling.forget(home, "Ben")):
        with pytest.raises(KeyboardInterrupt):
            change()
    assert (contents(home), residents(home), gallery(home)) == (before, ["Ada", "Ben"], ["Ada", "Ben"])


@pytest.mark.parametrize("relabelled", [False, True])
def test_taking_a_visit_back_takes_back_all_that_it_led_to(home, setup, relabelled):
    learn(home, setup, 3, "Ada")
    learn(home, setup, 4, "Ada", 3)
    learn(home, setup, 5, "Ada", 4)
    learn(home, setup, 6, "Ben")
    if relabelled:
        learn(home, setup, 3, None)
    else:
        enrolling.unteach(home, "main", "3")
    assert set(labelled_visits(home.store, "main")) == ({"3", "6"} if relabelled else {"6"})
    assert gallery(home) == ["Ada", "Ben", "Ben", "Ben"]


def test_no_visit_names_someone_who_was_forgotten(home, setup):
    learn(home, setup, 3, "Ben")
    learn(home, setup, 4, "Ada", judgement=Judgement("resident", "Ben"))
    assert b"Ben" in b"".join(home.store.all("visit main"))
    enrolling.forget(home, "Ben")
    assert list(labelled_visits(home.store, "main")) == ["4"]
    assert not any(b"Ben" in b"".join(home.store.all(kind)) for kind in ("visit main", "room", "resident ids"))
