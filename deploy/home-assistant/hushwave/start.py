"""Starts the agent with the broker that the Supervisor knows. Arguments: the options file, and the Supervisor's URL."""

import json
import os
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

SETTINGS = {"host": "HOST", "port": "PORT", "username": "USERNAME", "password": "PASSWORD", "ssl": "TLS"}


def broker(supervisor: str) -> dict[str, str]:
    request = Request(f"{supervisor}/services/mqtt")
    request.add_header("Authorization", f"Bearer {os.environ['SUPERVISOR_TOKEN']}")
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            service = json.load(response)["data"]
    except OSError as error:
        print(f"The Supervisor has no MQTT broker ({error}). Install Mosquitto and restart, or set one on the page.")
        return {}
    return {f"HUSHWAVE_MQTT__{name}": str(service[key]) for key, name in SETTINGS.items() if key in service}


def main(options: str, supervisor: str) -> None:
    if json.loads(Path(options).read_text())["announce"]:
        os.environ.update(broker(supervisor))
    os.environ["HUSHWAVE_HOME_ASSISTANT__URL"] = f"{supervisor}/core"
    os.environ["HUSHWAVE_HOME_ASSISTANT__TOKEN"] = os.environ.pop("SUPERVISOR_TOKEN")
    sys.stdout.flush()
    os.execvp("hushwave", ["hushwave", "agent"])


if __name__ == "__main__":
    main(*sys.argv[1:])
