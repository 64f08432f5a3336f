"""Real recordings name the same people through every live source as they do from a file."""

import asyncio
from contextlib import aclosing
from functools import cache, partial

import numpy as np
import pytest

from hushwave_client.capture.files import radio_of, read_pieces
from hushwave_client.capture.live.sources import Silence, listen, parse_source
from hushwave_client.capture.radio import conform
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_client.recognition.verdicts import describe_file
from hushwave_common.manifest import read_manifest
from tests.live import rigs
from tests.live.ears import listening
from tests.needs import data_folder

RECIPE = find_recipe(DEFAULT)
LIVE = [rigs.SerialRig, rigs.LogRig, rigs.PipeRig, rigs.IntelLogRig, rigs.EspectreRig, rigs.NexmonRig, rigs.LlrpRig]


class Household:
    """The first two people of a set, and for each the later recording that names them most surely as a file."""

    def __init__(self, folder, as_file=lambda path: path):
        manifest = read_manifest(folder)
        people = manifest.people[:2]
        enrolled = [(row, as_file(manifest.file(row))) for row in manifest.enroll if row.person in people]
        self.radio = radio_of([path for _, path in enrolled])
        takes = [Take(row.person, describe_file(RECIPE, path, self.radio), row.activity) for row, path in enrolled]
        self.gallery = RECIPE.enroll(Enrollment(self.radio, takes, bytes(32)), None)
        self.visits = {}
        for person in people:
            paths = [manifest.file(row) for row in manifest.test if row.person == person]
            paths = paths[:: len(paths) // 20 or 1]
            verdicts = {path: self.gallery.judge(describe_file(RECIPE, as_file(path), self.radio)) for path in paths}
            named = [path for path in paths if verdicts[path].name == person]
            self.visits[person] = max(named, key=lambda path: verdicts[path].score)

    def name(self, windows):
        described = [RECIPE.describe(conform(window, self.radio)) for window in windows]
        return self.gallery.judge(np.concatenate([each for each in described if len(each)])).name


household_of = cache(Household)


async def names_heard(rig, household):
    """The rig is unplugged between one person and the next."""
    names = []
    async with listening(rig.source, RECIPE.window_seconds) as ear:
        for path in household.visits.values():
            await rig.plug()
            names.append(household.name(await ear.during(rig.play(path))))
            await rig.unplug()
            await ear.until(lambda event: isinstance(rig, rigs.UdpRig) or not getattr(event, "connected", True))
    return names


@pytest.mark.slow
async def test_each_live_source_names_people_as_the_file_does_and_again_after_being_unplugged(real_set, tmp_path):
    """All at once, since each takes as long as its recordings do."""
    expected, listeners = {}, []
    for kind in LIVE:
        (folder := tmp_path / kind.__name__).mkdir()
        rig = kind(folder)
        twins = [partial(rig.as_file, folder=folder)] if isinstance(rig, rigs.UdpRig) else []
        household = household_of(real_set(rig.data), *twins)
        expected[kind.__name__] = list(household.visits)
        listeners.append((rig, household))
    heard = await asyncio.gather(*(names_heard(*listener) for listener in listeners))
    assert dict(zip(expected, heard, strict=True)) == expected


@pytest.mark.parametrize("name", ["wifall", "wiar", "cwnu", "csinet"])
async def test_a_replay_names_people_as_the_file_does_and_waits_for_a_missing_file(name, real_set, tmp_path):
    household = household_of(real_set(name))
    for person, path in household.visits.items():
        source, windows = parse_source(f"replay:{tmp_path / person}?speed=max"), []
        async with aclosing(listen(source, RECIPE.window_seconds)) as events:
            assert "cannot be replayed" in (await anext(events)).reason
            (tmp_path / person).symlink_to(path)
            async for event in events:
                if not isinstance(event, Silence):
                    windows.append(event)
                elif "has ended" in event.reason:
                    break
        assert household.name(windows) == person


@pytest.mark.parametrize("name", ["bcm43455c0_20mhz", "bcm43455c0_80mhz", "bcm4366c0_packed_float"])
@pytest.mark.slow
async def test_real_nexmon_payloads_give_the_values_of_their_capture_file(name):
    path = data_folder("formats") / "nexmon" / f"{name}.pcap"
    content, place, payloads = path.read_bytes(), 24, []
    while place < len(content) and len(payloads) < 200:
        size = int.from_bytes(content[place + 8 : place + 12], "little")
        payloads.append(content[place + 16 + 42 : place + 16 + size])
        place += 16 + size
    (saved,) = read_pieces(path)
    rig = rigs.NexmonRig()
    async with listening(rig.source) as ear:
        timed = [(number / 100, payload) for number, payload in enumerate(payloads)]
        windows = await ear.during(asyncio.to_thread(rigs.pace, timed, rig.send))
    assert {window.radio for window in windows} == {saved.radio}
    assert {packet.tobytes() for window in windows for packet in window.csi} <= {each.tobytes() for each in saved.csi}
