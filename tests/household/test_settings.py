"""The settings file, as people save it."""

import tomllib

import pytest

from hushwave_client.storage.settings_file import change_settings, read_settings
from hushwave_common.errors import HushwaveError


def read(folder, text, encoding="utf-8"):
    (path := folder / "settings.toml").write_bytes(text.encode(encoding))
    return read_settings(path)


def test_windows_capitals_and_quoted_numbers(tmp_path):
    text = '[MQTT]\r\nHost = " pi.local "\r\nPort = "1884"\r\nPassword = 1234\r\n[Page]\r\nhost = "LocalHost"\r\n'
    settings = read(tmp_path, text, "utf-8-sig")
    assert (settings.mqtt.host, settings.mqtt.port) == ("pi.local", 1884)
    assert (settings.mqtt.password, str(settings.page.host)) == ("1234", "127.0.0.1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[mqtt]\nhost = "pi.local:1883"', "mqtt.port"),
        ('[mqtt]\nhots = "pi.local"', "try host"),
        ('[mqtt]\ndiscovery_prefix = "home/#"', "discovery_prefix"),
        ('[page]\nhost = "pi.local"', "page.host"),
        ('[page]\ningress = "172.30.32.0/23"', "page.ingress"),
        ("[privacy]\nepsilon = nan", "privacy.epsilon"),
        ('[privacy]\ntrain = "perhaps"', "privacy.train"),
        ("[privacy]\nmin_cohort = 2", "privacy.min_cohort"),
        ('mqtt = "pi.local"', "mqtt"),
        ("[Privacy]\ntrain = false\n[privacy]\nepsilon = 2", "'privacy' is there twice"),
        ("[rooms.Hall]\n[rooms.hall]", "'hall' is there twice"),
        ("format = 2\n[novelty]", "has format 2.*Upgrade"),
    ],
)
def test_a_slip_is_named(tmp_path, text, cause):
    with pytest.raises(HushwaveError, match=cause):
        read(tmp_path, text)


def test_variables_override_the_file_in_any_spelling(tmp_path, monkeypatch):
    for name, value in {"ROOMS__HALL__SOURCE": "/dev/new", "PRIVACY__MIN_COHORT": "5", "PRIVACY__TRAIN": "Off"}.items():
        monkeypatch.setenv(f"HUSHWAVE_{name}", value)
    settings = read(tmp_path, '[rooms.Hall]\nsource = "/dev/old"\n[Privacy]\nmin-cohort = 4\nepsilon = 2')
    assert {name: room.source for name, room in settings.rooms.items()} == {"Hall": "/dev/new"}
    assert (settings.privacy.min_cohort, settings.privacy.train, settings.privacy.epsilon) == (5, False, 2)


@pytest.mark.parametrize(
    ("text", "encrypted"), [("", False), ("port = 8883", True), ("port = 8883\ntls = false", False)]
)
def test_no_password_goes_to_the_port_for_tls_in_the_clear_unasked(tmp_path, text, encrypted):
    assert read(tmp_path, f"[mqtt]\n{text}").mqtt.encrypted == encrypted


def test_a_blank_value_is_the_default(tmp_path):
    assert read(tmp_path, 'recipe = ""\n[page]\nhost = ""\ningress = ""') == read(tmp_path, "")


def test_a_new_file_says_its_format(tmp_path):
    change_settings(path := tmp_path / "settings.toml", {("page", "port"): 0, ("recipe",): "wipin"})
    assert tomllib.loads(path.read_text()) == {"format": 1, "recipe": "wipin", "page": {"port": 0}}


def test_a_change_keeps_comments_and_any_room_name(tmp_path):
    read(tmp_path, "# ours\n[page]\nport = 9000\n")
    change_settings(path := tmp_path / "settings.toml", {("rooms", name := 'a."b"] = #é', "source"): "/dev/ttyUSB0"})
    assert path.read_text().startswith("# ours\n")
    assert read_settings(path).rooms[name].source == "/dev/ttyUSB0"
