import asyncio
import json
import socket
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from hushwave_client.agent.doctor.checks import examine
from hushwave_client.agent.doctor.findings import check_certificate, check_clock, check_disk, check_filter, check_radio
from hushwave_client.agent.doctor.interfaces import filtering_interfaces
from hushwave_client.capture.live.health import Health
from hushwave_client.capture.recording import Radio
from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Credentials, Role
from hushwave_common.membership import private_pem
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.room import Room
from hushwave_server.registrar.authority import Authority
from tests.command import call, hushwave
from tests.live.ears import free_port

DAY = 86400


def problems():
    done = call(["doctor", "--json"], None)
    report = json.loads(done.stdout)
    found = {(each["room"], each["check"]): each for each in report["findings"] if not each["ok"]}
    assert all(each["message"] and each["remedy"] for each in found.values())
    assert done.returncode == bool(found) != report["ok"]
    return found


def set_up_room(name, source, folder):
    (folder / "ada.csv").write_bytes(Room(name).capture([Body.of("Ada")], seconds=8))
    hushwave("room", "set", name, source)
    hushwave("enroll", "Ada", folder / "ada.csv", "--room", name)


def credentials_issued(at):
    address = f"127.0.0.1:{free_port(socket.SOCK_STREAM)}"
    authority, key = Authority.new(address, address, at), ec.generate_private_key(ec.SECP256R1())
    certificate = authority.certify(Role.HOME, "elm", key.public_key(), at, timedelta(days=30))
    return Credentials(private_pem(key), certificate, authority.bundle, address, address)


@pytest.mark.slow
def test_a_new_home_is_told_how_to_start_and_a_healthy_one_has_no_problem(tmp_path):
    assert "hushwave room set" in problems()[None, "radio"]["terminal"]
    assert not (tmp_path / "default-home").exists()
    with SimulatedRadio(Room("hall"), speed=2) as radio:
        set_up_room("hall", radio.source, tmp_path)
        report = hushwave("doctor")
    assert "hall, match" in report
    assert report.endswith("No problems.\n")


@pytest.mark.slow
def test_every_problem_is_listed_at_once(tmp_path):
    sparse = Room("den", loss=0, rate=10).capture(seconds=20).replace(b",-96,0,6,0,", b",-96,0,11,0,")
    rival = sparse.replace(b"1a:00", b"2b:00")
    rows = zip(sparse.splitlines(keepends=True), rival.splitlines(keepends=True), strict=True)
    (tmp_path / "den.csv").write_bytes(b"".join(own + other + own[:200] + b"\n" for own, other in rows))
    set_up_room("den", f"replay:{tmp_path}/den.csv", tmp_path)
    hushwave("room", "set", "hall", f"serial:{tmp_path}/unplugged")
    with Home(tmp_path / "default-home") as home:
        home.keep_credentials(credentials_issued(time.time() + 400 * DAY))
        home.folder.chmod(0o755)
    found = problems()
    assert set(found) == {
        *((None, check) for check in ("folder", "clock", "certificate", "coordinator")),
        *(("den", check) for check in ("rate", "damage", "transmitters", "match")),
        ("hall", "radio"),
    }
    assert "channel 11, not 6" in found["den", "match"]["message"]


def test_wrong_settings_and_a_lost_key_are_both_reported(tmp_path):
    set_up_room("hall", "serial:unplugged", tmp_path)
    (tmp_path / "default-home" / "key").unlink()
    (tmp_path / "default-home" / "settings.toml").write_text("[rooms")
    assert set(problems()) == {(None, "store"), (None, "settings")}


def test_loss_is_measured(tmp_path):
    (tmp_path / "lossy.csv").write_bytes(Room(1, loss=0.45).capture(seconds=5))
    hushwave("room", "set", "hall", f"replay:{tmp_path}/lossy.csv?speed=max")
    assert 35 <= int(problems()["hall", "loss"]["message"].split("%")[0]) <= 55


@pytest.mark.parametrize(("everywhere", "own", "dropped"), [(0, 0, []), (0, 2, ["wlan9"]), (1, 0, ["wlan9"])])
def test_an_interface_without_an_address_is_found_to_drop_nexmons_packets(tmp_path, everywhere, own, dropped):
    """Loopback stands in for a wireless interface that has an address."""
    for name, setting in {"all": everywhere, "wlan9": own, "lo": 2, "eth9": 2}.items():
        (folder := tmp_path / "proc/sys/net/ipv4/conf" / name).mkdir(parents=True)
        (folder / "rp_filter").write_text(f"{setting}\n")
    for name in ("wlan9", "lo"):
        (tmp_path / "sys/class/net" / name / "phy80211").mkdir(parents=True)
    findings = check_filter("hall", filtering_interfaces(tmp_path))
    assert [finding.terminal.strip("`.").split()[-1] for finding in findings] == dropped


def test_a_room_whose_tags_are_mostly_gone_does_not_match():
    enrolled = Radio("rfid", tags=tuple("ABCDE"))
    for tags, ok in (("ABCD", True), ("AB", False)):
        findings = check_radio("hall", Health(radio=Radio("rfid", tags=tuple(tags)), rate=60), enrolled)
        assert all(finding.ok for finding in findings) == ok


@pytest.mark.parametrize(("days", "ok"), [(-1, False), (1, True), (20, True), (27, False), (31, False)])
def test_a_certificate_is_a_problem_from_shortly_before_it_expires(days, ok):
    assert check_certificate(credentials_issued(1e9), 1e9 + days * DAY).ok == ok


def test_another_authoritys_certificate_a_clock_in_the_past_and_a_full_disk_are_problems():
    foreign = replace(credentials_issued(1e9), authorities=credentials_issued(1e9).authorities)
    assert not check_certificate(foreign, 1e9).ok
    assert [check_clock(now, {"Hushwave was installed": 1e9}).ok for now in (0, 2e9)] == [False, True]
    assert [check_disk(free).ok for free in (10**6, 10**10)] == [False, True]


def test_each_of_several_receivers_is_named_once(tmp_path):
    first, second = "ruview://127.0.0.1:5005?node=1", "ruview://127.0.0.1:5005?node=2"
    hushwave("room", "set", "Hall", first, second, "--home", tmp_path / "home")
    healths = {first: Health(f"Nothing arrives from {first}. Wait."), second: Health("It is off. Wait.")}
    findings = asyncio.run(examine(Home(tmp_path / "home"), healths))
    messages = [finding.message for finding in findings if finding.check == "radio"]
    assert messages == [f"Nothing arrives from {first}.", f"{second}: It is off."]
