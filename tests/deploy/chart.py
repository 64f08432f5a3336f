"""The Helm chart, as Helm renders it."""

import subprocess

import yaml

from tests.needs import ROOT, program

CHART = ROOT / "deploy" / "helm" / "hushwave"
PUBLIC = {"coordinator.address": "hushwave.example.org:443", "registrar.address": "join.example.org:443"}


def helm(*words, values=None):
    sets = [f"--set={key}={value}" for key, value in (values or {}).items()]
    done = subprocess.run([program("helm"), *map(str, words), *sets], capture_output=True, text=True, timeout=300)
    if done.returncode:
        raise HelmFailed(done.stdout + done.stderr)
    return done.stdout


class HelmFailed(Exception):
    pass


def rendered(values):
    """By kind and name."""
    return objects(helm("template", "hw", CHART, values=PUBLIC | values))


def objects(manifest):
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(manifest) if each}


def pods(manifest):
    """By name, as a controller would make them, with an empty folder for each claim."""
    found = {}
    for (kind, name), each in manifest.items():
        if kind in ("Pod", "Deployment", "StatefulSet"):
            pod = each if kind == "Pod" else each["spec"]["template"]
            claims = [
                {"name": c["metadata"]["name"], "emptyDir": {}} for c in each["spec"].get("volumeClaimTemplates", [])
            ]
            found[name] = {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": name, "labels": pod["metadata"]["labels"]},
                "spec": pod["spec"] | {"volumes": pod["spec"].get("volumes", []) + claims},
            }
    return found
