"""What some tests need from the machine. Without it they skip, and say why."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def data_folder(part):
    folder = Path(os.environ.get("HUSHWAVE_TEST_DATA", ROOT.parent / "shared")) / part
    if not folder.is_dir():
        pytest.skip(f"needs real recordings: set HUSHWAVE_TEST_DATA to a folder that holds {part}/")
    return folder


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")
