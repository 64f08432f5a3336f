"""Each install's list of libraries is enough for its work, shown by hiding all others. check.py really installs."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hushwave_common.extras import EXTRAS
from tests.needs import ROOT

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
BASE = [Requirement(line).name for line in PROJECT["dependencies"]]
OWNERS = {module: set(map(canonicalize_name, names)) for module, names in packages_distributions().items()}
WORK = {
    "provider": ["hushwave_provider.client", "hushwave_provider.gateway.serving"],
    "coordinator": ["hushwave_server.coordinator.replica", "hushwave_server.registrar.service", "aiohttp.web"],
    "home": [
        f"hushwave_client.{name}"
        for name in ("agent.run", "agent.link", "federation.worker", "recognition.default.recipe", "services.backup")
    ],
}
PROGRAM = """
import importlib, sys
sys.modules.update(dict.fromkeys({hidden}))
for module in {modules}:
    importlib.import_module(module)
from hushwave_common.cli import main
main()
"""


def libraries_of(role):
    hook = tomllib.loads((ROOT / "installs" / role / "pyproject.toml").read_text())["tool"]["hatch"]["metadata"]
    return hook["hooks"]["custom"]["libraries"]


def with_their_needs(names):
    found, waiting = set(), [(canonicalize_name(name), "") for name in names]
    while waiting:
        if (wanted := waiting.pop()) not in found:
            found.add(wanted)
            for need in map(Requirement, requires(wanted[0]) or []):
                if not need.marker or need.marker.evaluate({"extra": wanted[1]}):
                    waiting += [(canonicalize_name(need.name), extra) for extra in ("", *need.extras)]
    return {name for name, _ in found}


def run_with(libraries, *words, modules=()):
    installed = {"hushwave", *with_their_needs(libraries)}
    hidden = [module for module, owners in OWNERS.items() if not owners & installed]
    program = PROGRAM.format(hidden=hidden, modules=list(modules))
    return subprocess.run([sys.executable, "-c", program, *map(str, words)], capture_output=True, text=True)


@pytest.mark.parametrize("role", WORK)
def test_a_small_install_loads_its_work_and_lists_every_command(role):
    done = run_with(libraries_of(role), "--help", modules=WORK[role])

    assert done.returncode == 0, done.stderr
    assert set(libraries_of(role)) <= set(BASE)
    assert "torch" not in with_their_needs(libraries_of(role))


def test_the_demo_and_evaluate_load_without_an_extra_and_each_library_has_a_user():
    done = run_with(BASE, "--help", modules=["hushwave_lab.demo.run", "hushwave_lab.report.terminal"])

    assert done.returncode == 0, done.stderr
    assert set(BASE) - {name for role in WORK for name in libraries_of(role)} == {"fakeredis", "torch"}


@pytest.mark.parametrize("words", [["audit"], ["evaluate", "--recipe", "wipin"]])
def test_a_missing_extra_is_named(tmp_path, words):
    (tmp_path / "manifest.csv").write_text("path,person,split\na,Ada,enroll\n")

    done = run_with(BASE, *words, tmp_path)

    assert done.returncode == 1
    assert done.stderr.startswith("Error: This needs ")
    assert "pip install '.[research]'" in done.stderr


def test_every_extras_library_is_named_with_an_extra_that_brings_it_and_hushwave_needs_no_hushwave():
    needs = list(map(Requirement, requires("hushwave")))

    def of(extra):
        return {need.name for need in needs if need.marker and need.marker.evaluate({"extra": extra})}

    assert all(OWNERS[module] <= of(extra) for module, extra in EXTRAS.items())
    assert of("all") == set().union(*map(OWNERS.get, EXTRAS))
    assert of("all") == set().union(*map(of, PROJECT["optional-dependencies"].keys() - {"all", "dev"}))
    assert "hushwave" not in {need.name for need in needs}
