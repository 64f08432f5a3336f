"""What a room keeps, and that its gallery is a cache of that."""

import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from hushwave.v1.home_pb2 import Model
from hushwave_client.capture.files import radio_of
from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.services import enrolling
from hushwave_client.services.arrivals import report_arrival, settle_arrivals
from hushwave_client.services.backup import read_backup, recovery_code, write_backup
from hushwave_client.services.describing import Batch, Described
from hushwave_client.services.renaming import rename_resident, rename_room
from hushwave_client.services.restoring import restore
from hushwave_client.services.visits import label_visit, list_visits, remove_visit
from hushwave_client.storage.folder import Home
from hushwave_client.storage.models import models
from hushwave_client.storage.recent import expire, recent_visits
from hushwave_client.storage.rooms import Setup, residents, rooms, takes
from hushwave_client.storage.visits import labelled_visits
from tests.home.simulated import recording, visited


class Listing:
    """A recipe whose gallery lists its takes. It names whoever has a take within 1 of a visit's number."""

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
        people, numbers = zip(*((take.person, take.windows[0, 0]) for take in enrollment.takes), strict=True)
        return self.restore({"people": np.array(people), "numbers": np.array(numbers)})

    def restore(self, arrays):
        def judge(windows):
            apart = np.abs(arrays["numbers"] - windows[0, 0])
            return Verdict("resident" if apart.min() <= 1 else "unknown", people[apart.argmin()], -float(apart.min()))

        people = arrays["people"].tolist()
        return SimpleNamespace(people=people, adopted=False, arrays=lambda: arrays, judge=judge)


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
            enroll(home, setup, name, 100 * number)
        yield home


def windows(number, width=4):
    return np.full((2, width), number, np.float32)


def enroll(home, setup, name, number, width=4, **facts):
    described = Described("", f"take {number}", windows(number, width), "", **facts)
    enrolling.enroll(home, name, Batch(replace(setup, shape=(width,)), [described], live=False))


def learn(home, number, person, source="confirmed", when=None):
    return visited(home, windows(number), person, source, when, visit_id=str(number))


def named(home, number):
    return rooms(home)["main"].judge(windows(number)).name


def gallery(home, room="main"):
    with Home(home.folder) as afresh:
        return rooms(afresh)[room].gallery.people


def contents(home):
    kept = [(found, vars(take) | {"windows": take.windows.tolist()}) for found, take in takes(home, "main").items()]
    return kept, labelled_visits(home.store, "main"), home.store.all("held main"), rooms(home)["main"].setup


def test_takes_of_any_width_and_visits_are_kept_whole_also_in_a_backup(home, setup, recipe, tmp_path):
    recipe.version = 2
    heard = [Described("", key, windows(2, 6), "", 12.5, key) for key in (FIRST, "second")]
    enrolling.enroll(home, "Ada", Batch(replace(setup, receivers=(("second", setup.radio),)), heard, live=True))
    assert rooms(home)["main"].naming == [FIRST]  # the second has not heard Ben
    visited(home, {FIRST: windows(3), "second": windows(3)}, "Ada", when=103.0)
    learn(home, 50, "Ben")
    kept = [(take.windows.shape[1], take.version, take.time, take.receiver) for take in takes(home, "main").values()]
    assert kept[1:4] == [(4, 1, None, ""), (6, 2, 12.5, ""), (6, 2, 12.5, "second")]
    assert (kept[4:], len(home.store.all("held main"))) == ([(4, 2, 103, ""), (4, 2, 103, "second")], 1)
    assert rooms(home)["main"].setup.shape == (6,)

    write_backup(home, path := tmp_path / "home.backup")
    restore(tmp_path / "new", read_backup(path, recovery_code(home)))
    assert contents(Home(tmp_path / "new")) == contents(home)
    assert (len(recent_visits(home.store)), recent_visits(Home(tmp_path / "new").store)) == (2, {})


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
    learn(home, 1, "Ada")
    enrolling.unlearn(home, "Ada")
    enrolling.forget_last(home, "Ben")
    rename_resident(home, "Ada", "Adele")
    rename_room(home, "main", "Hall")
    restore(home.folder, read_backup(path, recovery_code(home)))
    assert (gallery(home, "Hall"), recipe.fits) == (["Ada", "Ben"], 7)
    with pytest.raises(sqlite3.OperationalError, match="locked"), home.editing(), home.store.transaction():
        enroll(home, setup, "Cleo", 9)


def test_a_fit_that_is_cut_short_changes_nothing(home, setup, recipe):
    before, recipe.fails = contents(home), True
    for change in (lambda: enroll(home, setup, "Cleo", 2), lambda: enrolling.forget(home, "Ben")):
        with pytest.raises(KeyboardInterrupt):
            change()
    assert (contents(home), residents(home), gallery(home)) == (before, ["Ada", "Ben"], ["Ada", "Ben"])


def test_a_label_alone_makes_nobody_a_resident(home):
    learn(home, 50, "Ada")
    learn(home, 60, "Ada")
    assert (named(home, 50), named(home, 60), gallery(home)) == (None, None, ["Ada", "Ben"])
    learn(home, 61, "Ada")
    assert (named(home, 50), named(home, 60)) == (None, "Ada")
    assert [visit.learned for visit in labelled_visits(home.store, "main").values()] == [False, True, True]


def test_two_labels_that_a_guest_earns_within_the_hour_count_as_one(home):
    for number, minutes, name in ((50, 0, None), (50.1, 20, None), (50.2, 70, "Ada")):
        learn(home, number, "Ada", "arrival", time.time() + 60 * minutes)
        assert named(home, 50) == name


@pytest.mark.parametrize("label", ["Ben", None, "removed"])
@pytest.mark.parametrize("taken_back", ["50", "51"])
def test_taking_a_visit_back_takes_back_all_that_it_led_to_and_no_more(home, taken_back, label):
    for number in (50, 51, 52, 53, 1, 70, 71):
        learn(home, number, "Ada")
    assert {named(home, number) for number in (50, 53, 2, 70)} == {"Ada"}
    remove_visit(home, "main", taken_back) if label == "removed" else label_visit(home, "main", taken_back, label)
    with Home(home.folder) as afresh:
        learned = {found for found, visit in labelled_visits(afresh.store, "main").items() if visit.learned}
    assert learned - {"51", "52", "53"} == {"1", "70", "71"}
    assert ("53" in learned) == (taken_back == "50")  # 51 and 52 still bear each other out


def test_no_visit_names_someone_who_was_forgotten(home):
    def stored():
        kinds = ("visit main", "held main", "room", "resident ids", "recent visit", "arrival")
        return [b"Ben" in b"".join(home.store.all(kind)) for kind in kinds]

    for number, label in ((99, "Ben"), (70, "Ben"), (101, "Ada"), (98, None)):
        learn(home, number, label)
    report_arrival(home, "Ben", time.time())
    assert all(stored())
    enrolling.forget(home, "Ben")
    assert (any(stored()), home.store.all("recent features")) == (False, [])
    assert list(labelled_visits(home.store, "main")) == ["101"]


def test_renaming_keeps_visits_that_have_no_label_yet(home):
    learn(home, 1, None)
    rename_resident(home, "Ada", "Adele")
    rename_room(home, "main", "Hall")
    assert [(each.name, each.can_label) for each in list_visits(home, "Hall", time.time())] == [("Adele", True)]


@pytest.mark.parametrize(("hours", "kept"), [(23, 1), (25, 0), (-25, 0)])
def test_features_without_a_label_are_kept_for_a_day(home, hours, kept):
    learn(home, 50, None)
    learn(home, 60, "Ada")
    expire(home.store, later := time.time() + 3600 * hours)
    assert (len(home.store.all("recent features")), len(list_visits(home, "main", later))) == (2 * kept, 1 + kept)
    label_visit(home, "main", "60", "Ben")


def test_labelled_visits_train_only_when_asked_and_up_to_a_number_for_good(home):
    def training():
        return rooms(home)["main"].for_training(home.settings().privacy.train_visits)["Ada"][1:]

    learn(home, 1, "Ada")
    home.change_setting("privacy", "train_visits", to=2)
    assert training() == []
    for number in (2, 3, 4):
        learn(home, number, "Ada", "arrival")
    assert training() == ["visit 2 ", "visit 3 "]
    home.change_setting("privacy", "train_visits", to=0)
    assert training() == []
    home.change_setting("privacy", "train_visits", to=2)
    enrolling.unlearn(home, "Ada")
    learn(home, 0.5, "Ada")
    assert (training(), gallery(home).count("Ada")) == ([], 2)


@pytest.mark.parametrize(
    ("visits", "arrivals", "labels"),
    [
        ([-100], [("Ada", 0, "arrival")], ["Ada"]),
        ([200, 2000], [("Ada", 0, "arrival"), ("Ada", 190, "lock")], ["Ada", None]),
        ([-100, 200], [("Ada", 0, "arrival")], [None, None]),
        ([-100, 200], [("Ada", 190, "lock")], [None, "Ada"]),
        ([100], [("Ada", 0, "arrival"), ("Ben", 300, "arrival")], [None]),
        ([400], [("Ada", 0, "arrival")], [None]),
    ],
)
def test_an_arrival_labels_only_the_one_visit_that_fits_one_resident(home, visits, arrivals, labels):
    start = time.time()
    for number, after in enumerate(visits):
        learn(home, number, None, when=start + after)
    for name, after, source in arrivals:
        report_arrival(home, name, start + after, source)
    settle_arrivals(home, start + 100)
    assert not labelled_visits(home.store, "main")
    settle_arrivals(home, start + 3000)
    assert [each.person for each in reversed(list_visits(home, "main", start))] == labels


def test_an_arrival_neither_overrules_the_household_nor_labels_in_guest_mode(home):
    now = time.time()
    learn(home, 99, "Ben", when=now - 5000)
    report_arrival(home, "Ada", now - 5000)
    learn(home, 1, None, when=now)
    home.switch(guest=True)
    report_arrival(home, "Ada", now)
    home.switch(guest=False)
    settle_arrivals(home, now + 1000)
    assert [each.person for each in list_visits(home, "main", now)] == [None, "Ben"]
