"""Which of Home Assistant's changes are arrivals, which visits are asked about, and what is kept of a match."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.agent.home_assistant.following import Absences
from hushwave_client.agent.home_assistant.installing import install_blueprints
from hushwave_client.privacy import audit
from hushwave_client.services.asking import APART_SECONDS, worth_asking
from hushwave_client.services.backup import read_backup, recovery_code, write_backup
from hushwave_client.services.configuring import set_home_assistant
from hushwave_client.services.enrolling import forget
from hushwave_client.services.renaming import rename_resident
from hushwave_client.services.restoring import restore
from hushwave_client.services.visits import VisitSummary
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.people import keep_person_ids, matches, person_ids
from hushwave_client.storage.questions import Question
from hushwave_common.errors import HushwaveError
from hushwave_lab.loopback.processes import free_addresses
from tests.home.simulated import enrolled_home
from tests.household.supervisor import TOKEN, supervisor

DAY = 86400


@pytest.mark.parametrize(
    ("seen", "arrivals"),
    [
        ("away away home", [2]),
        ("away away home away away home", [2, 5]),
        ("home home", []),
        ("home away home", []),
        ("unknown unknown home", []),
        ("away away unknown home", []),
        ("away away deleted home", []),
    ],
)
def test_an_arrival_is_a_return_that_was_seen_after_a_while_away(seen, arrivals):
    absences, states = Absences(2), ({} if each == "deleted" else {"ada": each} for each in seen.split())
    assert [now for now, state in enumerate(states) if absences.update(state, now)] == arrivals


def asked_about(times_and_values):
    visits, asked = [], []
    for number, (now, value) in enumerate(sorted(times_and_values)):
        visits = [each for each in visits if now - each.time <= DAY]
        visits.append(VisitSummary(str(number), "Hall", now - 10, 10, value=value))
        if visit := worth_asking(visits, asked, now):
            asked.append(Question(visit.id, now, visit.value))
    return asked


@given(st.lists(st.tuples(st.integers(0, 24 * 3).map(lambda hour: 3600 * hour), st.floats(0, 1)), min_size=30))
def test_few_questions_are_asked_and_none_twice(visits):
    asked = asked_about(visits)
    assert len({each.visit for each in asked}) == len(asked)
    assert all(later.time - each.time > DAY for each, later in zip(asked, asked[3:], strict=False))
    assert all(later.time - each.time >= APART_SECONDS for each, later in pairwise(asked))


def test_the_visits_that_teach_most_are_asked_about():
    values = [0.9 if hour % 6 == 5 else 0.3 + hour % 6 / 100 for hour in range(24 * 5)]
    asked = asked_about((3600 * hour, value) for hour, value in enumerate(values))
    later = [values[int(each.visit)] for each in asked if each.time > DAY]
    assert len(later) >= 8
    assert set(later) == {0.9}
    assert not asked_about([(0, 0.1), (DAY, 0.0)])


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" HomeAssistant.local:8123/ ", "http://homeassistant.local:8123"),
        ("https://ha.example/lovelace/0?edit=1", "https://ha.example"),
        ("http://[::1]:8123", "http://[::1]:8123"),
        *((each, None) for each in ("ftp://ha", "http://", "ha:port", "ha:99999", "a b", "http://[", "me:pw@ha")),
    ],
)
def test_the_address_as_people_type_it(tmp_path, typed, url):
    home = Home(tmp_path)
    if url is None:
        with pytest.raises(HushwaveError, match="is no address"):
            set_home_assistant(home.settings_file, typed, "token")
    else:
        set_home_assistant(home.settings_file, typed, " token\n")
    saved = home.settings().home_assistant
    assert (saved.url, saved.token) == ((url, "token") if url else ("", ""))


def test_a_saved_token_never_goes_to_another_address(tmp_path):
    file = Home(tmp_path).settings_file
    for token in ("sesame", ""):
        set_home_assistant(file, "ha:8123", token)
    with pytest.raises(HushwaveError, match="needs a token"):
        set_home_assistant(file, "other:8123", "")
    assert "sesame" in file.path.read_text()
    set_home_assistant(file, "", "")
    assert "sesame" not in file.path.read_text()


async def test_each_failure_has_its_cause_and_only_what_left_is_logged(tmp_path):
    with supervisor() as mock, Home(tmp_path / "home") as home:
        for url, token, cause, sent in (
            (f"http://{free_addresses(1)[0]}", TOKEN, "unreachable", 0),
            (f"{mock.url}a-web-page", TOKEN, "unexpected", 0),
            (f"{mock.url}core", "another", "login", 1),
            (f"{mock.url}core", TOKEN, "forbidden", 3),
        ):
            home.make_folder()
            home.settings_file.change({("home_assistant", "url"): url, ("home_assistant", "token"): token})
            with pytest.raises(HushwaveError) as raised:
                await install_blueprints(home)
            assert raised.value.connection.cause == cause
            assert sum(entry.messages for entry in audit.entries(home)) == sent


@pytest.mark.slow
def test_a_match_outlasts_a_rename_and_a_restore_but_not_forgetting(tmp_path):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=1) as home:
        keep_person_ids(home.store, {id_: name.lower() for name, id_ in resident_ids(home.store).items()})
        rename_resident(home, "Ada", "Adeline")
        write_backup(home, tmp_path / "backup")
        restore(tmp_path / "new", read_backup(tmp_path / "backup", recovery_code(home)))
    with Home(tmp_path / "new") as new:
        assert matches(new.store) == {"Adeline": "ada", "Ben": "ben"}
        forget(new, "Adeline")
        assert list(person_ids(new.store).values()) == ["ben"]
