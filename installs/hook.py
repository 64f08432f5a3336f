"""Builds Hushwave for one role: the same code and commands, with only the libraries that the role's folder lists.

An extra can only add libraries, so a smaller install has to be a project of its own. All that it says of itself is read
from the main pyproject.toml.
"""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
MAIN = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


class RoleMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = MAIN["project"]
        requirements = {Requirement(line).name: line for line in project["dependencies"]}
        metadata.update({field: project[field] for field in metadata["dynamic"]})
        metadata["version"] += f"+{Path(self.root).name}"  # so that pip takes another role for another version
        metadata["dependencies"] = [requirements[name] for name in self.config["libraries"]]


class MainPackages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for package in MAIN["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
            build_data["force_include"][str(ROOT / package)] = Path(package).name
