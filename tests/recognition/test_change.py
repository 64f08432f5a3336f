"""Keeping up with change: a later day, lessons, and visits that must not refresh a template."""

from dataclasses import replace

import numpy as np
import pytest

from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.manifest import read_manifest
from hushwave_lab.sets.recordings import Recordings
from hushwave_lab.simulator.body import PET
from tests.recognition.visits import ADA, BEN, CLEO, DEV, RECIPE, enrollment, visit, visits

RESIDENTS, STRANGER = ("p01", "p03", "p04"), "p02"


@pytest.fixture(scope="module")
def two_days(real_set):
    recordings = Recordings(read_manifest(real_set("wibasl")), RECIPE)
    radio = recordings.radio(RESIDENTS)

    def takes(day):
        entries = [entry for entry in recordings.manifest.entries if entry.session == day]
        described = zip(entries, recordings.describe(entries, radio), strict=True)
        return [Take(entry.person, windows, session=day) for entry, windows in described]

    later = takes("2024-11-30")
    people = ([take for take in later if take.person == person] for person in (*RESIDENTS, STRANGER))
    return Enrollment(radio, takes("2024-11-24"), b"secret"), [
        take for turn in zip(*people, strict=True) for take in turn
    ]


def replayed(home, day, confirming):
    """Who came and what they were called, after each of these people confirmed their first five. Sure visits teach."""
    lessons = [replace(take, origin="confirmed") for take in day[:20] if take.person in confirming]
    home = replace(home, takes=[*home.takes, *lessons])
    gallery, said = RECIPE.enroll(home, None), []
    for take in [take for take in day[:20] if take.person not in confirming] + day[20:]:
        verdict = gallery.judge(take.windows)
        said.append((take.person, verdict.name or ""))
        if verdict.teaches:
            home = replace(home, takes=[*home.takes, replace(take, person=verdict.name, origin="refreshed")])
            gallery = RECIPE.enroll(home, None)
    return np.array(said).T


@pytest.mark.slow
@pytest.mark.parametrize("confirming", [(), *zip(RESIDENTS)])
def test_on_a_later_day_one_persons_lessons_give_nobody_else_their_name(two_days, confirming):
    person, name = replayed(*two_days, confirming)

    assert np.mean((name != "") & (name != person)) <= 0.02


@pytest.mark.slow
def test_five_lessons_each_bring_the_names_back(two_days):
    person, name = replayed(*two_days, RESIDENTS)

    assert np.mean((name == person)[person != STRANGER]) >= 0.7
    assert np.mean(name[person == STRANGER] != "") <= 0.1
    assert np.mean((name != "") & (name != person)) <= 0.02


@pytest.mark.parametrize("bodies", [[PET], [ADA, BEN], [ADA, CLEO], [CLEO]], ids=["pet", "both", "guest", "stranger"])
@pytest.mark.parametrize("empty", [True, False])
def test_a_pet_two_people_or_a_stranger_get_no_name_and_teach_nothing(bodies, empty):
    gallery = RECIPE.enroll(enrollment(ADA, BEN, empty=empty), None)

    verdicts = [gallery.judge(each[:windows]) for each in visits(*bodies) for windows in (1, 2, 6, None)]

    assert {(verdict.name, verdict.teaches) for verdict in verdicts} == {(None, False)}


def test_a_sure_visit_teaches_but_a_glimpse_does_not():
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)

    assert np.mean([gallery.judge(each).teaches for each in visits(ADA)]) >= 0.5
    assert not any(gallery.judge(each[:2]).teaches for each in visits(ADA))


def test_a_stranger_cannot_drift_into_a_resident_step_by_step():
    def way_made(origin):
        """How far from Ada towards Dev the name is carried, if each visit that teaches is kept with this origin."""
        home, start = enrollment(ADA, BEN), visit(ADA, seconds=6, take=1)
        gallery, step = RECIPE.enroll(home, None), visit(DEV).mean(axis=0) - start.mean(axis=0)
        for share in np.linspace(0, 1, 31, dtype=np.float32):
            verdict = gallery.judge(windows := start + share * step)
            if not verdict.name:
                return share
            if verdict.teaches:
                home = replace(home, takes=[*home.takes, Take("Ada", windows, origin=origin)])
                gallery = RECIPE.enroll(home, None)
        return 1

    assert 0 < way_made("refreshed") < 0.5
    assert way_made("confirmed") == 1
