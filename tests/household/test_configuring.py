"""No change to the settings loses another, and no slip in them stands in the way of taking something back."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from playwright.sync_api import expect

from hushwave.v1.home_pb2 import Model
from hushwave_client.agent.page.client import agent_status, ask, page_url
from hushwave_client.agent.page.views import VIEWS
from hushwave_client.privacy.grants import grants
from hushwave_client.services.configuring import set_broker, set_receiver, set_source
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import residents, source_of, sources_of
from hushwave_common.errors import HushwaveError
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home
from tests.household.running import agent, until
from tests.household.test_restored import grant


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path / "home") as home:
        home.make_folder()
        yield home


def test_changes_at_once_are_all_kept(home):
    together = Barrier(6)

    def add(number):
        together.wait()
        Home(home.folder).change_setting("rooms", f"Room {number}", "receivers", to=[f"serial:/dev/tty{number}"])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(6)))
    kept = {name: room.receivers for name, room in home.settings().rooms.items()}
    assert kept == {f"Room {number}": [f"serial:/dev/tty{number}"] for number in range(6)}


@pytest.mark.parametrize(("replacing", "kept"), [(False, "serial:/dev/first"), (True, "serial:/dev/second")])
def test_adding_a_room_replaces_no_radio(home, replacing, kept):
    set_source(home, "Hall", "serial:/dev/first", replacing=False)
    if replacing:
        set_source(home, " hall", "serial:/dev/second", replacing=True)
    else:
        with pytest.raises(HushwaveError, match="already a room called Hall"):
            set_source(home, " hall", "serial:/dev/second", replacing=False)
    assert source_of(home, "Hall") == kept


NODE = "ruview://127.0.0.1:5005?node=1"


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (NODE, NODE),
        (NODE, "RuView://127.0.0.1?node=01"),
        (NODE, "ruview://127.0.0.1"),
        ("serial:{folder}/tty", "serial:{folder}/by-id?baud=115200"),
    ],
)
def test_a_radio_serves_one_room_once(home, tmp_path, first, again):
    (tmp_path / "by-id").symlink_to(tmp_path / "tty")
    first, again = (each.format(folder=tmp_path) for each in (first, again))
    assert "only once" in refusal("room", "set", "Hall", first, again, "--home", home.folder)
    hushwave("room", "set", "Hall", first, "--home", home.folder)
    assert "Hall already listens" in refusal("room", "set", "Den", again, "--home", home.folder)
    with pytest.raises(HushwaveError, match="only once"):
        set_receiver(home, "Hall", again, wanted=True)
    set_source(home, "hall", again, replacing=True)
    assert (list(home.settings().rooms), sources_of(home, "Hall")) == (["Hall"], [again])


def test_other_nodes_and_replays_are_not_the_same_radio(home):
    others = ["ruview://127.0.0.1?node=0", "ruview://127.0.0.2?node=1", "ruview://127.0.0.1:5006", "replay:/walk.csv"]
    set_source(home, "Hall", NODE, replacing=False, further=others)
    set_source(home, "Den", "replay:/walk.csv", replacing=False)
    assert sources_of(home, "Hall") == [NODE, *others]


def saved(home):
    mqtt = home.settings().mqtt
    return mqtt.host, mqtt.port, mqtt.username, mqtt.password


def test_a_saved_password_stays_for_its_own_broker_and_goes_to_no_other(home):
    set_broker(file := home.settings_file, "pi.local:8883", 1883, "ada", "sesame")
    set_broker(file, "pi.local", 8883, "ada", "")
    for other in (("other.local", 8883, "ada"), ("pi.local", 1883, "ada"), ("pi.local", 8883, "ben")):
        with pytest.raises(HushwaveError, match="Type the password"):
            set_broker(file, *other, "")
    assert saved(home) == ("pi.local", 8883, "ada", "sesame")
    set_broker(file, "other.local", 1883, "", "")
    assert saved(home) == ("other.local", 1883, "", "")


def test_a_password_from_the_environment_goes_to_no_other_broker(home, monkeypatch):
    set_broker(home.settings_file, "pi.local", 1883, "ada", "")
    monkeypatch.setenv("HUSHWAVE_MQTT__PASSWORD", "sesame")
    set_broker(home.settings_file, "pi.local", 1883, "ada", "")
    with pytest.raises(HushwaveError, match=r"sets mqtt\.password"):
        set_broker(home.settings_file, "other.local", 1883, "ada", "another")
    assert saved(home) == ("pi.local", 1883, "ada", "sesame")


@pytest.fixture
def sharing(tmp_path):
    """With a shared model, whose family is found by way of the settings."""
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=1) as home:
        grant(home, "lock", "Ada")
        home.store.put("model", "some family", Model(family="some family").SerializeToString())
        yield home


@pytest.mark.slow
def test_commands_take_things_back_despite_a_slip(sharing):
    sharing.settings_path.write_text("[privacy]\nepsilom = 2\n")
    for words in (["privacy", "--pause"], ["grants"], ["revoke", "lock"], ["forget", "Ben"]):
        hushwave(*words, "--home", sharing.folder)
    assert (sharing.switches().paused, grants(sharing), residents(sharing)) == (True, {}, ["Ada"])


@pytest.mark.slow
def test_the_page_takes_things_back_despite_a_slip(sharing, tab):
    with agent(sharing):
        sharing.settings_path.write_text("[privacy]\nepsilom = 2\n")
        until(lambda: "A setting is wrong" in agent_status(sharing)["trouble"])
        assert all(ask(sharing, view) for view in VIEWS)
        tab.goto(page_url(sharing) + "#privacy")
        tab.get_by_role("switch", name="Pause sharing").press("Space")
        tab.get_by_role("button", name="Revoke").press("Enter")
        tab.locator("#question").get_by_role("button", name="Revoke").press("Enter")
        expect(tab.get_by_text("No provider may ask anything.")).to_be_visible()
        tab.get_by_label("Forget someone").locator("li", has_text="Ben").get_by_role("button", name="Forget").press(
            "Enter"
        )
        tab.locator("#question").get_by_role("button", name="Forget").press("Enter")
        expect(tab.locator("#question")).to_contain_text("Forgot Ben")
        assert (sharing.switches().paused, grants(sharing), residents(sharing)) == (True, {}, ["Ada"])


@pytest.mark.slow
def test_the_forms_rename_and_replace_nothing_unasked(sharing, tab, broker, tmp_path):
    first, second = (f"serial:{tmp_path / name}" for name in ("first", "second"))
    sharing.change_setting("page", "radios", to=[first, second])
    set_source(sharing, "main", first, replacing=False)
    set_broker(sharing.settings_file, "127.0.0.1", broker.port, "ada", "sesame")
    with agent(sharing):
        tab.goto(page_url(sharing) + "#setup")
        tab.get_by_text("Change the broker").click()
        with tab.expect_response("**/set_broker") as connecting:
            tab.get_by_role("button", name="Connect", exact=True).click()
        assert (connecting.value.status, sharing.settings().mqtt.password) == (200, "sesame")

        tab.get_by_text("Add a room with its own radio").click()
        adding = tab.locator("form", has_text="Add room")
        adding.get_by_label("Room", exact=True).fill("Main")
        adding.get_by_label("Radio", exact=True).fill(second)
        adding.get_by_role("button", name="Add room").click()
        expect(tab.locator("#toast")).to_contain_text("already a room called main")

        tab.get_by_role("button", name="Options for Ada").click()
        for place, name in ((tab.locator("#question"), "Adele"), (tab.get_by_label("main"), "Hall")):
            place.get_by_role("button", name="Rename").first.press("Enter")
            tab.get_by_label("New name").fill(name)
            tab.locator("#question").get_by_role("button", name="Rename").press("Enter")
            expect(tab.locator("main").get_by_text(name, exact=True).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (source_of(sharing, "Hall"), grants(sharing)["lock"].residents) == (first, ["Adele"])
