"""The settings file, as people save it."""

import pytest

from hushwave_client.home.settings import change_settings, read_settings
from hushwave_common.errors import HushwaveError


def read(folder, text, encoding="utf-8"):
    (path := folder / "settings.toml").write_bytes(text.encode(encoding))
    return read_settings(path)


def test_windows_capitals_and_quoted_numbers(tmp_path):
    text = '[MQTT]\r\nHost = " pi.local "\r\nPort = "1884"\r\nPassword = 1234\r\n[Page]\r\nhost = "LocalHost"\r\n'
    settings = read(tmp_path, text, "utf-8-sig")
    assert (settings.mqtt.host, settings.mqtt.port) == ("pi.local", 1884)
    assert (settings.mqtt.password.get_secret_value(), str(settings.page.host)) == ("1234", "127.0.0.1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[mqtt]\nhost = "pi.local:1883"', "mqtt.port"),
        ('[mqtt]\nhots = "pi.local"', "try host"),
        ('[mqtt]\ndiscovery_prefix = "home/#"', "discovery_prefix"),
        ('[page]\nhost = "pi.local"', "page.host"),
        ('[page]\ningress = "172.30.32.0/23"', "page.ingress"),
    ],
)
def test_a_slip_is_named(tmp_path, text, cause):
    with pytest.raises(HushwaveError, match=cause):
        read(tmp_path, text)


def test_a_change_keeps_comments_and_any_room_name(tmp_path):
    read(tmp_path, "# ours\n[page]\nport = 9000\n")
    change_settings(path := tmp_path / "settings.toml", {("rooms", name := 'a."b"] = #é', "source"): "/dev/ttyUSB0"})
    assert path.read_text().startswith("# ours\n")
    assert read_settings(path).rooms[name].source == "/dev/ttyUSB0"
