"""Enrolling from files says when the recordings will not be enough."""

import pytest

from hushwave_common.manifest import read_manifest
from tests.command import call


@pytest.mark.parametrize(
    ("name", "person", "warned"), [("wifall", "p01", True), ("wiar", "p07", False), ("csinet", "p01", False)]
)
def test_a_resident_whom_the_radio_hardly_recognises_is_asked_to_enroll_more(real_set, name, person, warned):
    manifest = read_manifest(real_set(name))
    files = [manifest.file(entry) for entry in manifest.enroll if entry.person == person]

    done = call(["enroll", "Ada", *files], None)

    assert (done.returncode, "Ada may often be missed. Enroll once more" in done.stderr) == (0, warned)
