"""Damage costs only the records that it touches, is counted, and never crashes a reader."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.feed import MAX_PREAMBLE, Feed, UnknownFormat
from hushwave_client.capture.raw import join
from tests.capture.samples import COUNT, LOGS, assert_same, logs, read, ticks
from tests.fuzz.promise import SEEDS, keeps_its_promise

BOOT_TEXT = b"ets Jul 29 2019 12:21:46\r\n\x1b[0;32mI (29) boot: ESP-IDF v4.3\x1b[0m\r\n\xfe\x80\r\n"


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("victim", [-1, -5])
@pytest.mark.parametrize("share", [0.05, 0.3, 0.6])
def test_a_cut_record_is_skipped_and_every_other_is_kept(tmp_path, name, victim, share):
    kind, parts = LOGS[name]
    without, cut = list(parts), list(parts)
    del without[victim]
    cut[victim] = parts[victim][: int(share * len(parts[victim]))] + b"\n" * (name == "rfid")
    recording, stats = read(tmp_path, cut)
    assert (stats.format, stats.records, stats.skipped) == (kind, COUNT - 1, 1)
    assert_same(recording, read(tmp_path, without)[0])


@pytest.mark.parametrize("name", LOGS)
def test_junk_between_records_costs_none_of_them(tmp_path, name):
    parts = LOGS[name][1]
    recording, stats = read(tmp_path, [*parts[:-4], BOOT_TEXT, *parts[-4:]])
    assert stats.records == COUNT
    assert_same(recording, read(tmp_path, parts)[0])


@pytest.mark.parametrize("name", LOGS)
def test_two_logs_end_to_end_give_the_records_of_both(tmp_path, name):
    _, stats = read(tmp_path, LOGS[name][1] + logs(ticks(start=6_000_000))[name][1])
    assert (stats.records, stats.skipped) == (2 * COUNT, 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b" ", b""), (b" ", b" 5 "), (b" ", b" W "), (b" ", b"-"), (b" ]", b" "), (b",0,0,", b",0,"), (b":ab", b":a")],
)
def test_an_esp32_row_that_lost_or_gained_a_character_is_skipped(tmp_path, old, new):
    rows = list(LOGS["esp32"][1])
    rows[4] = rows[4].replace(old, new, 1)
    _, stats = read(tmp_path, [BOOT_TEXT, *rows])
    assert (stats.records, stats.skipped) == (COUNT - 1, 1)


def test_esp32_rows_that_are_fused_but_whole_are_kept_and_a_tail_is_counted(tmp_path):
    rows = LOGS["esp32"][1]
    _, stats = read(tmp_path, [rows[0][-90:], *(row.rstrip() for row in rows)])
    assert (stats.records, stats.skipped) == (COUNT, 1)


@pytest.mark.parametrize("name", LOGS)
@given(size=st.integers(40, 3000))
@settings(max_examples=8)
def test_a_stream_gives_the_same_however_it_is_cut_up(name, size):
    content = b"".join(logs(ticks(150 if name == "rfid" else 30))[name][1])

    def through_feed(size):
        feed = Feed()
        parts = [feed.take(content[start : start + size]) for start in range(0, len(content), size)]
        recording = clean(join([part for part in [*parts, feed.finish()] if part])).recording
        assert feed.skipped == 0
        return recording

    assert_same(through_feed(size), through_feed(len(content)))


def test_an_endless_stream_of_something_else_is_refused():
    with pytest.raises(UnknownFormat):
        Feed().take(b"hello\n" * (MAX_PREAMBLE // 5))


EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), max_size=6)


@pytest.mark.parametrize("name", SEEDS)
@given(edits=EDITS, near_start=st.booleans())
def test_any_bytes_give_a_recording_or_a_clear_error(tmp_path_factory, name, edits, near_start):
    content = bytearray(SEEDS[name])
    for where, length, new in edits:
        place = int(where * (min(200, len(content)) if near_start else len(content)))
        content[place : place + length] = new
    keeps_its_promise(bytes(content), tmp_path_factory.getbasetemp() / "fuzzed")
