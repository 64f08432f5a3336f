"""What can be checked of the image and the compose file without a container engine."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hushwave_server.commands.coordinator import coordinator
from hushwave_server.commands.registrar import registrar
from tests.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LINES = (ROOT / "deploy" / "coordinator-requirements.txt").read_text().splitlines()
LOCKED = dict(line.split("==") for line in LINES if not line.startswith("#"))
IMPORT_THE_SERVER = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # as if they were not installed
import aiohttp.web, platformdirs, hushwave_common.cli, hushwave_common.terminal, hushwave_server
for module in pkgutil.walk_packages(hushwave_server.__path__, "hushwave_server."):
    importlib.import_module(module.name)
"""


def imports_with(installed):
    absent = [
        module
        for module, owners in packages_distributions().items()
        if not {"hushwave", *installed} & set(map(canonicalize_name, owners))
    ]
    assert "torch" in absent
    return subprocess.run([sys.executable, "-c", IMPORT_THE_SERVER, *absent], capture_output=True, text=True)


def test_the_locked_list_is_enough_for_the_server_and_fits_the_project():
    done = imports_with(LOCKED)
    assert done.returncode == 0, done.stderr
    assert "redis" in imports_with(LOCKED.keys() - {"redis"}).stderr
    for requirement in map(Requirement, PROJECT["project"]["dependencies"]):
        if version := LOCKED.get(canonicalize_name(requirement.name)):
            assert version in requirement.specifier, requirement


@pytest.mark.parametrize("service", ["registrar", "coordinator"])
def test_the_compose_files_commands_are_understood(service):
    words = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text())["services"][service]["command"][2:]
    command = coordinator if service == "coordinator" else registrar.commands[words.pop(0)]
    words = [word.replace("/run/secrets/invite", __file__) for word in words]
    assert command.make_context(service, words).params["listen"].startswith("0.0.0.0:")
