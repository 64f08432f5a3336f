"""Presence on real recordings, through the commands and through a real agent."""

import csv
import json
import threading
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from playwright.sync_api import expect

from hushwave_client.agent.page.client import page_url
from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.slices import between
from hushwave_client.presence.recordings import readings
from hushwave_client.storage.folder import Home
from hushwave_lab.simulator.radio import Cable
from tests.command import hushwave, refusal
from tests.household.broker import assistant
from tests.household.conftest import broker, chromium, tab  # noqa: F401
from tests.household.running import agent, room_of, until


@pytest.fixture(scope="module")
def streams(real_set):
    """Each stream's path, and its label for each second."""
    labels = defaultdict(list)
    with (real_set("rooms") / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            labels[real_set("rooms") / row["path"]].append(row["label"])
    return {path: np.array(theirs) for path, theirs in labels.items()}


def clip(path, start, stop, to):
    saved = np.load(path)
    inside = (saved["time"] >= start) & (saved["time"] < stop)
    np.savez(to, csi=saved["csi"][inside], time=saved["time"][inside])
    return to


def with_an_empty_end(streams):
    return {path: labels for path, labels in streams.items() if labels[-1] == "empty"}


@pytest.mark.slow
def test_the_command_tells_motion_and_occupancy(streams):
    shares = defaultdict(list)
    for path, labels in streams.items():
        lines = [json.loads(line) for line in hushwave("presence", path, "--json").splitlines()]
        assert [line["second"] for line in lines] == list(range(len(lines)))
        assert len(labels) - 1 <= len(lines) <= len(labels)
        for label, seconds in groupby(zip(labels, lines, strict=False), lambda pair: pair[0]):
            seconds = [line for _, line in seconds]
            settled = seconds[15 if label == "empty" and seconds[0]["second"] else 2 :]
            for key in ("motion", "occupied"):
                shares[label, key].append(np.mean([line[key] for line in settled]))
    mean = {key: np.mean(values) for key, values in shares.items()}
    assert mean["moving", "motion"] >= 0.9
    assert mean["moving", "occupied"] >= 0.97
    assert mean["still", "occupied"] >= 0.72
    assert mean["empty", "motion"] <= 0.025
    assert mean["empty", "occupied"] <= 0.06


@pytest.mark.parametrize("burst", [0.1, 0.2])
def test_packets_that_arrive_in_bursts_leave_an_empty_room_empty(streams, burst):
    for path in with_an_empty_end(streams):
        empty = between(next(read_pieces(path)), 0, 29)
        arrivals = np.ceil(empty.time / burst) * burst + 1e-6 * np.arange(len(empty.time))
        assert not any(each.occupied for each in readings([replace(empty, time=arrivals)]))


def test_the_command_in_words_and_as_a_picture(streams, tmp_path):
    path = next(iter(with_an_empty_end(streams)))
    lines = hushwave("presence", clip(path, 15, 45, tmp_path / "a.npz"), "--plot", tmp_path / "a.png").splitlines()
    assert [line.split(": ")[1].split(",")[0] for line in lines] == ["empty", "occupied"]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "less than a second" in refusal("presence", clip(path, 0, 0.5, tmp_path / "b.npz"))


@pytest.mark.parametrize("gap", [0, 10])
def test_the_picture_does_not_take_a_gap_for_an_empty_room(streams, tmp_path, gap):
    saved = np.load(clip(next(iter(with_an_empty_end(streams))), 15, 60, tmp_path / "a.npz"))
    heard = abs(saved["time"] - 45) >= gap / 2
    np.savez(tmp_path / "b.npz", csi=saved["csi"][heard], time=saved["time"][heard])
    said = hushwave("presence", tmp_path / "b.npz", "--plot", tmp_path / "b.svg")
    assert ("no signal" in said) == ("no signal" in (tmp_path / "b.svg").read_text()) == bool(gap)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "pattern", "least"), [("wiar", "*.dat", 0.8), ("cwnu", "*.csv", 0.3)])
def test_the_same_settings_find_motion_on_other_radios(real_set, name, pattern, least):
    """About half of cwnu's activities are postures."""
    paths = sorted(path for path in real_set(name).glob(f"*/**/{pattern}"))
    sample = paths[:: len(paths) // 60]
    assert np.mean([any(each.motion for each in readings(read_pieces(path))) for path in sample]) >= least


@pytest.mark.slow
def test_an_empty_room_record_outlasts_drift_and_never_hides_someone_who_moves(streams, tmp_path):
    verdicts = []
    for number, (path, labels) in enumerate(with_an_empty_end(streams).items()):
        home, end, moving = tmp_path / str(number), len(labels), np.flatnonzero(labels == "moving")[-1]
        hushwave("room", "empty", clip(path, 0, 29, tmp_path / "empty.npz"), "--home", home)
        later = (
            clip(path, end - 10, end, tmp_path / "later.npz"),
            clip(path, moving - 30, moving, tmp_path / "moving.npz"),
        )
        lines = hushwave("identify", *later, "--json", "--home", home).splitlines()
        verdicts.append([json.loads(line)["verdict"] for line in lines])
    assert [later for later, _ in verdicts].count("nobody") >= len(verdicts) - 1
    assert {moving for _, moving in verdicts} == {"unknown"}


def printed(csi, time):
    """As esp-csi prints them."""
    values = np.zeros((len(time), 64, 2), np.int8)
    values[:, np.r_[-26:0, 1:27]] = np.stack([csi.imag, csi.real], axis=-1)
    return "".join(
        f"CSI_DATA,{number},1a:00:00:00:00:00,-50,11,0,0,0,0,0,0,0,0,0,-96,0,6,0,{round(moment * 1e6)},0,47,0,128,0,"
        f'"{json.dumps(row.ravel().tolist(), separators=(",", ":"))}"\n'
        for number, (moment, row) in enumerate(zip(time, values, strict=True))
    ).encode()


@pytest.mark.slow
def test_a_new_home_goes_empty_occupied_empty(streams, tmp_path, broker, tab):  # noqa: F811
    path = next(iter(with_an_empty_end(streams)))
    csi, time, cable, stop = np.load(path)["csi"], np.load(path)["time"], Cable(), threading.Event()

    def play():
        """The whole stream, waiting at the end of each part until all is as it should be."""
        for start in np.arange(0, time[-1], 0.25):
            inside = (time >= start) & (time < start + 0.25)
            cable.send(printed(csi[inside], time[inside]), stop)
            if stop.wait(0.25 if start > allowed or start > time[-1] - 12 else 0.02):
                return

    with Home(tmp_path / "home") as home, assistant(broker) as ha:
        hushwave("room", "set", "Hall", cable.source, "--home", home.folder)
        for key, value in (("port", broker.port), ("hold_seconds", 0), ("host", "127.0.0.1")):
            home.change_setting("mqtt", key, to=value)
        with agent(home):
            tab.goto(page_url(home))
            until(lambda: "Nothing arrives" in room_of(home)["trouble"])
            allowed, playing = 10, threading.Thread(target=play)
            playing.start()
            try:
                for words, state, then in (("Nobody", "OFF", 60), ("Someone", "ON", np.inf)):
                    expect(tab.locator(".verdict strong")).to_have_text(words)
                    ha.reads("Hall", "Occupancy", state)
                    allowed = then
                until(lambda: room_of(home)["seconds"] > time[-1] - 10)
                expect(tab.locator(".verdict strong")).to_have_text("Nobody")
                ha.reads("Hall", "Occupancy", "OFF")
                ha.reads("Hall", "Resident", "nobody")
                assert {event["resident"] for event in ha.visits()} == {None}
            finally:
                stop.set()
                playing.join()
                cable.close()
