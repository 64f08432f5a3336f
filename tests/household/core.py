"""Home Assistant Core with only what the tests use, run by its own Python. Arguments: a folder, its port, the broker's.

The stock `hass` always loads integrations that call out. Each address that this one uses is added to `addresses` in
the folder, and any but loopback is refused. `tokens.json` appears there once it is running.
"""

import asyncio
import json
import logging
import sys
from datetime import timedelta
from pathlib import Path

FOLDER, PORT, BROKER_PORT = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
LOOPBACK = "127.0.0.1"
INTEGRATIONS = ("http", "auth", "api", "config", "zone", "device_tracker", "person", "mobile_app", "mqtt", "automation")
ADDRESSES = (FOLDER / "addresses").open("a", buffering=1)


def stay_on_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        address = (*arguments, 0)[:2]
    elif event in ("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"):
        address = arguments[1]
    else:
        return
    if isinstance(address, tuple) and address != ("", 0):  # which a client binds to before it connects
        print(*address[:2], file=ADDRESSES)
        if address[0] not in (LOOPBACK, "::1"):
            raise PermissionError(f"{address} is not on loopback")


def keep_off_the_network():
    """It would find its route by aiming at a public address, and look names up by multicast."""
    from aiohttp import ThreadedResolver
    from homeassistant.components.http import config as http
    from homeassistant.components.network import util
    from homeassistant.helpers import aiohttp_client

    util.async_get_source_ip = lambda _: LOOPBACK
    aiohttp_client._async_get_or_create_resolver = lambda _: ThreadedResolver()
    server = http.HTTP_STORAGE_SCHEMA({"server_host": LOOPBACK, "server_port": PORT})
    stable = server | {"created_at": "2027-01-01T00:00:00+00:00", "error": None, "error_message": None}
    versions = {"version": http.STORAGE_VERSION, "minor_version": http.STORAGE_MINOR_VERSION}
    stored = {"key": "http", "data": {"stable": stable, "pending": None, "yaml_migration_done": True}}
    (FOLDER / ".storage").mkdir(exist_ok=True)
    (FOLDER / ".storage/http").write_text(json.dumps(versions | stored))


async def add_broker(hass):
    from homeassistant.components.mqtt.const import CONFIG_ENTRY_MINOR_VERSION, CONFIG_ENTRY_VERSION
    from homeassistant.config_entries import ConfigEntry

    entry = ConfigEntry(
        domain="mqtt",
        title="Broker",
        data={"broker": LOOPBACK, "port": BROKER_PORT, "protocol": "5"},
        version=CONFIG_ENTRY_VERSION,
        minor_version=CONFIG_ENTRY_MINOR_VERSION,
        source="user",
        options={},
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)


async def token_for(hass, group):
    user = await hass.auth.async_create_user(group, group_ids=[group])
    lasting = {"token_type": "long_lived_access_token", "access_token_expiration": timedelta(days=1)}
    refresh = await hass.auth.async_create_refresh_token(user, client_name="tests", **lasting)
    return hass.auth.async_create_access_token(refresh)


async def main():
    from homeassistant import bootstrap, config, config_entries, core, core_config, loader, setup

    keep_off_the_network()
    hass = core.HomeAssistant(str(FOLDER))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await setup.async_setup_component(hass, "homeassistant", settings)
    await core_config.async_process_ha_core_config(hass, settings["homeassistant"])
    for name in INTEGRATIONS:
        assert await setup.async_setup_component(hass, name, settings), name
    await add_broker(hass)
    tokens = {group: await token_for(hass, group) for group in ("system-admin", "system-read-only")}
    await hass.async_start()
    (FOLDER / "tokens").write_text(json.dumps(tokens))
    (FOLDER / "tokens").rename(FOLDER / "tokens.json")
    await asyncio.Event().wait()


if __name__ == "__main__":
    sys.addaudithook(stay_on_loopback)
    logging.basicConfig(level=logging.INFO)
    asyncio.run(main())
