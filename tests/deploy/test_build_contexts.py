"""Each Dockerfile's steps on the files that Docker would really send it, and what publishes the images."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from docker.utils.build import exclude_paths
from hatchling.builders.wheel import WheelBuilder

from tests.needs import ROOT, program

WORKFLOW = ROOT / ".github/workflows/publish.yml"
JOBS = yaml.safe_load(WORKFLOW.read_text())["jobs"]
IMAGES = {image["name"]: image for image in JOBS["images"]["strategy"]["matrix"]["include"]}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = {Path(package).name for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]}


def sent(folder, to, without=None):
    """The build context, by the rules of Docker's own client library."""
    lines = (folder / ".dockerignore").read_text().splitlines() if (folder / ".dockerignore").exists() else []
    for name in exclude_paths(str(folder), [line for line in lines if line not in ("", without) and line[0] != "#"]):
        if (folder / name).is_file():
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, to / name)
    return to


def wheel_of(project, into):
    return Path(next(WheelBuilder(str(project)).build(directory=str(into), versions=["standard"])))


def copy(context, pattern, target, into_folder):
    found = [context] if pattern == "." else list(context.glob(pattern))
    assert found, f"{pattern} is not in the build context"
    for source in found:
        if source.is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True)
        else:
            (target if into_folder else target.parent).mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)


def installed_by(dockerfile, context, disk):
    """Carries out each COPY, finds each file that pip is given, and gives the packages in its wheels."""
    packages = set()
    for number, line in enumerate(dockerfile.read_text().replace("\\\n", "").splitlines()):
        step, *words = shlex.split(line, comments=True) or [""]
        if step == "FROM":
            here = root = disk / str(number)
        elif step == "WORKDIR":
            here = root / words[0].lstrip("/")
        elif step == "COPY" and not words[0].startswith("--from"):
            target = (root if words[-1].startswith("/") else here) / words[-1].lstrip("/")
            for pattern in words[:-1]:
                copy(context, pattern, target, words[-1].endswith(("/", ".")))
        elif step == "RUN":
            for name in re.findall(r"(?:-r|--constraint) (\S+)", line):
                assert (here / name).is_file(), f"{name} has not been copied"
            wheels = [next(root.glob(pattern)) for pattern in re.findall(r"/(\S+\.whl)", line)]
            wheels += [wheel_of(here, disk) for word in words if word.partition("$")[0] == "."]
            for wheel in wheels:
                with zipfile.ZipFile(wheel) as archive:
                    packages |= {name.partition("/")[0] for name in archive.namelist() if name.endswith(".py")}
    return packages


def test_every_dockerfile_is_published():
    assert {ROOT / image["file"] for image in IMAGES.values()} == set((ROOT / "deploy").rglob("Dockerfile"))


@pytest.mark.parametrize("name", IMAGES)
def test_each_image_gets_all_that_its_steps_need(name, tmp_path):
    context = sent(ROOT / IMAGES[name]["context"], tmp_path / "context")
    if name == "hushwave-add-on":
        wheel_of(ROOT, context)
    assert installed_by(ROOT / IMAGES[name]["file"], context, tmp_path) == PACKAGES


def test_a_file_that_is_left_out_of_the_context_is_missed(tmp_path):
    context = sent(ROOT, tmp_path / "context", without="!constraints.txt")
    assert not (context / "tests").exists()
    with pytest.raises(AssertionError, match="is not in the build context"):
        installed_by(ROOT / "deploy/agent/Dockerfile", context, tmp_path)


def test_the_workflow_is_valid():
    subprocess.run([program("actionlint"), WORKFLOW], check=True)


def test_the_workflows_last_step_pushes_a_repository_that_names_the_published_image(tmp_path):
    def git(*words, cwd=tmp_path):
        subprocess.run([program("git"), *words], cwd=cwd, check=True, capture_output=True)

    checkout, store = tmp_path / "checkout", tmp_path / "store"
    shutil.copytree(ROOT / "deploy/home-assistant", checkout / "deploy/home-assistant")
    git("init", "--bare", "origin")
    git("init", "checkout")
    git("remote", "add", "origin", tmp_path / "origin", cwd=checkout)
    git("add", "--all", cwd=checkout)
    git("-c", "user.name=Elm", "-c", "user.email=elm@example.org", "commit", "-m", "Release", cwd=checkout)
    facts = {"REPOSITORY_OWNER": "Elm", "REPOSITORY": "Elm/hushwave", "SERVER_URL": "https://example.org"}
    env = {f"GITHUB_{name}": value for name, value in (facts | {"ACTOR": "elm", "REF_NAME": "v1"}).items()}
    env |= {"RUNNER_TEMP": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{Path(program('git')).parent}"}
    script = JOBS["add-on-repository"]["steps"][-1]["run"]
    subprocess.run([program("bash"), "-e", "-c", script], cwd=checkout, env=env, check=True)

    git("clone", "--branch", "add-ons", "origin", store)
    assert {path.name for path in store.iterdir()} == {".git", "README.md", "repository.yaml", "hushwave"}
    config = yaml.safe_load((store / "hushwave/config.yaml").read_text())
    assert (config["image"], config["version"]) == ("ghcr.io/elm/hushwave-add-on", PROJECT["project"]["version"])
    link = re.search(r"\((\S+)\)", (store / "README.md").read_text())[1]
    assert parse_qs(urlsplit(link).query) == {"repository_url": ["https://example.org/Elm/hushwave#add-ons"]}
