"""Writes an add-on repository for a published image. Arguments: a new folder, the image, and the repository's URL."""

import json
import shutil
import sys
from pathlib import Path
from urllib.parse import urlencode

HERE = Path(__file__).parent
ADD_TO_STORE = "https://my.home-assistant.io/redirect/supervisor_add_addon_repository/"


def main(folder: str, image: str, url: str) -> None:
    """The Supervisor pulls `image` under the add-on's version as its tag, so nothing to build from goes in."""
    add_on = Path(folder, "hushwave")
    shutil.copytree(HERE / "hushwave", add_on, ignore=shutil.ignore_patterns("Dockerfile", "*.py", "*.whl", "__*"))
    with (add_on / "config.yaml").open("a") as config:
        config.write(f"image: {json.dumps(image)}\n")
    Path(folder, "repository.yaml").write_text(f"{(HERE / 'repository.yaml').read_text()}url: {json.dumps(url)}\n")
    link = f"{ADD_TO_STORE}?{urlencode({'repository_url': url})}"
    Path(folder, "README.md").write_text(f"# Hushwave\n\n[Add this repository to Home Assistant]({link}).\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
