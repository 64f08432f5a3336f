"""ESPectre 3's and RuView's framing, without a network."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.live import espectre3, ruview
from hushwave_client.capture.live.health import MOST_SWITCHING, switching
from hushwave_client.capture.live.inbox import Arrival
from hushwave_client.capture.live.ordering import Reorderer
from hushwave_client.capture.raw import join
from hushwave_client.capture.recording import Radio
from hushwave_common.errors import HushwaveError
from tests.live.boards import OTHER_KINDS, ROUTER, VITALS, espectre_frame, pairs, ruview_frame
from tests.live.promise import CSI, SEEDS, keeps_its_promise
from tests.needs import data_folder

FRAMES = [espectre_frame(n, n / 100, pairs(CSI, 32)) for n in range(6)]
FIRST = 26
"""The place of the first tone above the centre, for which the second may stand in."""


def streamed(*pieces):
    frames = espectre3.Frames()
    frames.rejoin(ROUTER.encode())
    raws, damaged = zip(*(frames.decode([Arrival(0, 0, piece)]) for piece in pieces), strict=True)
    return clean(join(raws)).recording, sum(damaged)


def scaled(csi):
    return csi[:, 0] / csi[:, 0, :1].imag * 20


@given(st.lists(st.integers(0, 6 * 252), max_size=6))
def test_espectre_frames_give_their_values_and_times_wherever_the_stream_is_divided(places):
    stream, edges = b"".join(FRAMES), sorted(places)
    heard, damaged = streamed(*(stream[a:b] for a, b in zip([0, *edges], [*edges, None], strict=True)))
    assert (heard.radio, damaged) == (Radio("esp32", 1, 52, 6, transmitter=ROUTER), 0)
    assert np.allclose(heard.time, np.arange(6) / 100)
    assert np.allclose(scaled(heard.csi), CSI, atol=1e-3)


@given(st.integers(1, 251))
def test_a_cut_espectre_frame_costs_only_itself(kept):
    heard, damaged = streamed(b"".join([*FRAMES[:2], FRAMES[2][:kept], *FRAMES[3:]]))
    assert (np.rint(100 * heard.time).tolist(), damaged) == ([0, 1, 3, 4, 5], 1)


def test_endless_junk_is_not_kept_and_the_frame_after_it_is_read():
    frames, junk = espectre3.Frames(), Arrival(0, 0, FRAMES[0][:64] * 1000)
    tracemalloc.start()
    assert not any(frames.decode([junk])[0] for _ in range(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(junk.data)
    assert len(frames.decode([Arrival(0, 0, FRAMES[1])])[0]) == 1


def test_a_tone_that_the_board_blanks_is_filled_in_and_another_version_is_named():
    heard, _ = streamed(espectre_frame(0, 0, pairs(np.where(np.arange(52) == FIRST, 0, CSI), 32)))
    assert heard.csi[0, 0, FIRST] == heard.csi[0, 0, FIRST + 1] != 0
    frames = espectre3.Frames()
    assert not frames.decode([Arrival(0, 0, espectre_frame(0, 0, pairs(CSI, 32), version=9))])[0]
    assert "version 9" in frames.hint


def test_ruview_frames_of_every_length_are_one_stream_and_other_kinds_are_no_damage():
    frames = [ruview_frame(n, pairs(CSI, 0) + b"\x55" * 128 * n) for n in range(3)]
    parsed = ruview.Node().parse([*OTHER_KINDS, *frames, frames[0][:-1], b"hello"], range(9))
    heard = clean(parsed.raw).recording
    assert (heard.radio, len(heard.time), parsed.skipped) == (Radio("esp32", 1, 52, 6), 3, 2)
    assert np.allclose(np.delete(scaled(heard.csi) - CSI, FIRST, axis=1), 0, atol=1e-3)


@pytest.mark.parametrize(("tones", "kept"), [(51, 0), (53, 52), (245, 242), (513, 0)])
def test_ruview_frames_of_newer_chips_are_read_and_impossible_ones_are_not(tones, kept):
    assert clean(ruview.Node().parse([ruview_frame(0, b"\x21" * 2 * tones)], [0]).raw).recording.radio.tones == kept


def test_nodes_behind_one_address_are_never_mixed():
    both = [ruview_frame(n, pairs(CSI, 0), node=1 + n % 2) for n in range(4)]
    assert ruview.Node(2).parse(both, range(4)).raw.clock.tolist() == [1, 3]
    assert "node 1 that sends" in ruview.Node(3).parse(both, range(4)).hint
    assert "no traffic" in ruview.Node(1).parse([VITALS], [0]).hint
    with pytest.raises(HushwaveError, match=r"\?node=1"):
        ruview.Node().parse(both, range(4))


def test_records_are_put_in_order_once_each_across_a_wrap_and_a_restart():
    reorderer, top = Reorderer(), 2**32
    for counters, kept in [
        ([top - 3, top - 5, top - 3, top - 4], [top - 5, top - 4, top - 3]),
        ([top - 6, top - 1, 1, 0, 900], [top - 1, 0, 1, 900]),
        ([0, 1], [0, 1]),
    ]:
        assert [counters[place] for place in reorderer.order(counters)] == kept


def test_real_ruview_nodes_are_seen_to_mix_transmitters_and_real_single_links_are_not(real_set):
    rows = list(map(json.loads, (data_folder("formats") / "ruview/two_nodes.jsonl").read_text().splitlines()))
    frames = [
        ruview_frame(n, bytes.fromhex(row["iq_hex"]), row["node_id"]) for n, row in enumerate(rows) if "iq_hex" in row
    ]
    for node in (1, 2):
        heard = clean(ruview.Node(node).parse(frames, range(len(frames))).raw).recording
        assert len(heard.time) > 360
        assert all(switching(part) > MOST_SWITCHING for part in np.array_split(heard.csi, 5))
    for path in real_set("rooms").glob("*.npz"):
        csi = np.load(path)["csi"][::2]
        assert all(switching(part) < MOST_SWITCHING for part in np.array_split(csi, len(csi) // 250)), path.name


@pytest.mark.parametrize("name", SEEDS)
@given(st.lists(st.tuples(st.integers(0, 1300), st.integers(0, 9), st.binary(max_size=9)), max_size=6))
def test_damaged_streams_keep_the_promise(name, edits):
    content = SEEDS[name]
    for place, removed, added in edits:
        content = content[:place] + added + content[place + removed :]
    assert keeps_its_promise(name, content) == 5 or edits
