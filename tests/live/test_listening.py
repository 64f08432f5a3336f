"""What `listen` promises, whatever the radio does."""

import asyncio
import os
import re
import socket
import threading
import time
import tracemalloc
import tty
from contextlib import aclosing, closing

import numpy as np
import pytest
from llrpkit.emulator import LLRPEmulator
from llrpkit.protocol import enums, messages

from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.live.sources import Silence, capture, listen, parse_source
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import Cable, SimulatedRadio
from hushwave_lab.simulator.room import Room
from tests.live import rigs
from tests.live.ears import free_port, listening

ROOM = Room(1, loss=0)
ADA = [Body.of("Ada")]
OWN, OTHER = "1a:00:00:00:00:00", "2b:00:00:00:00:00"


def on_channel(channel, text):
    """The channel marks rows, so that a window shows which of them it was made from."""
    return text.replace(b",-96,0,6,0,", b",-96,0,%d,0," % channel)


def slowly(content, send, seconds=1.5):
    size = len(content) // 30 + 1
    timed = [(seconds * start / len(content), content[start : start + size]) for start in range(0, len(content), size)]
    return asyncio.to_thread(rigs.pace, timed, send)


async def replayed(tmp_path, content, options="", seconds=0.5, stride=0.5):
    (path := tmp_path / "take.csv").write_bytes(content)
    heard = []
    async with aclosing(
        listen(parse_source(f"replay:{path}?speed=max{options}"), lambda _: seconds, None, stride)
    ) as events:
        async for event in events:
            if isinstance(event, Silence) and not event.connected:
                break
            heard.append(event)
    return heard


async def test_each_half_window_gives_the_latest_whole_window_and_a_replay_loses_none(tmp_path):
    windows = await replayed(tmp_path, ROOM.capture(ADA, seconds=10.1), seconds=1)
    (whole,) = read_pieces(tmp_path / "take.csv")
    assert len(windows) == 19
    for number, window in enumerate(windows):
        assert np.array_equal(window.csi, whole.csi[(whole.time >= number / 2) & (whole.time < number / 2 + 1)])


@pytest.mark.parametrize("resumed_at", [104, 0], ids=["gap", "restart"])
async def test_no_window_spans_a_break_in_the_signal(tmp_path, resumed_at):
    heard = await replayed(tmp_path, ROOM.capture(seconds=1.7, start=100) + ROOM.capture(ADA, start=resumed_at))
    assert [isinstance(event, Silence) for event in heard] == [False] * 5 + [True] + [False] * 11
    assert all(np.diff(event.time).max() < 0.02 for event in heard if not isinstance(event, Silence))


async def test_a_clock_that_wraps_is_no_break(tmp_path):
    for moment in (2**31 / 1e6, 2**32 / 1e6):
        heard = await replayed(tmp_path, ROOM.capture(seconds=4.1, start=moment - 2))
        assert [isinstance(event, Silence) for event in heard] == [False] * 15


async def test_a_starved_radio_gives_silence(tmp_path):
    heard = await replayed(tmp_path, b"".join(ROOM.capture(ADA, seconds=10).splitlines(keepends=True)[::40]))
    assert heard[2:]
    assert all("Fewer than" in event.reason for event in heard[2:])  # it takes a second to tell


async def test_thin_and_empty_slices_count_time_and_keep_their_radio(tmp_path):
    own = ROOM.capture(seconds=8.1).splitlines(keepends=True)
    rival = [row.replace(OWN.encode(), OTHER.encode()) for row in own[400:425]]
    rows = [*own[:400:10], *rival[::2], *own[460::10]]
    for options in ("", f"&transmitter={OWN}"):
        slices = await replayed(tmp_path, b"".join(rows), options, seconds=0.25, stride=1)
        assert len(slices) == 32
        assert {each.radio.transmitter for each in slices} == {OWN}
        assert [len(each.time) for each in slices[16:18]] == [0, 0]


async def test_a_replay_takes_the_options_of_a_file(tmp_path):
    np.savez(tmp_path / "take.npz", Mine=np.random.default_rng(0).uniform(1, 2, (200, 30)), other=np.ones((900, 52)))
    take = await capture(
        parse_source(f"replay:{tmp_path}/take.npz?variable=Mine&rate=50&axes=packets,tones&speed=max"), 2
    )
    assert take.csi.shape == (100, 1, 30)


async def test_a_capture_waits_out_a_slow_start(tmp_path):
    rows = ROOM.capture(seconds=8).splitlines(keepends=True)
    (tmp_path / "take.csv").write_bytes(b"".join(rows[:300:50] + rows[300:]))
    assert len((await capture(parse_source(f"replay:{tmp_path}/take.csv?speed=max"), 2)).time) > 90


async def test_it_stays_with_one_transmitter_or_with_the_one_that_is_named(tmp_path):
    own = Room(1, loss=0.1).capture(seconds=6).splitlines(keepends=True)
    other = on_channel(11, Room(2, loss=0.1).capture(seconds=6)).replace(OWN.encode(), OTHER.encode())
    both = b"".join(sorted(own + other.splitlines(keepends=True), key=lambda row: int(row.split(b",")[18])))
    assert len({window.radio for window in await replayed(tmp_path, both)}) == 1
    for address, channel in ((OWN, 6), (OTHER, 11)):
        assert {each.radio.channel for each in await replayed(tmp_path, both, f"&transmitter={address}")} == {channel}
    (silence, *_) = await replayed(tmp_path, both, "&transmitter=3c:00:00:00:00:00")
    assert "Nothing is heard from the transmitter 3c:" in silence.reason


async def test_memory_stays_flat(tmp_path):
    (path := tmp_path / "take.csv").write_bytes(ROOM.capture(seconds=5))
    held = []
    tracemalloc.start()
    async with aclosing(listen(parse_source(f"replay:{path}?speed=max&loop=yes"), lambda _: 1.0)) as events:
        for _ in range(2):
            for _ in range(160):
                await anext(events)
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 200_000  # the windows in between hold 6 MB


@pytest.mark.slow
async def test_a_listener_that_falls_behind_gets_fresh_signal():
    with closing(Cable()) as cable:
        async with aclosing(listen(parse_source(cable.source), lambda _: 0.5)) as events:
            assert isinstance(await anext(events), Silence)
            cable.send(on_channel(1, ROOM.capture(seconds=3)), threading.Event())
            time.sleep(2.5)  # noqa: ASYNC251
            playing = asyncio.ensure_future(
                slowly(ROOM.capture(seconds=3, start=3), lambda data: cable.send(data, threading.Event()), 3)
            )
            while isinstance(window := await anext(events), Silence):
                pass
            await playing
    assert window.radio.channel == 6


@pytest.mark.parametrize("old_seconds", [0.05, 30])
@pytest.mark.slow
async def test_a_log_is_followed_from_its_end_through_rotation_and_truncation(tmp_path, old_seconds):
    log, old = rigs.LogRig(tmp_path), on_channel(1, ROOM.capture(seconds=old_seconds))

    def rotate():
        (tmp_path / "next").write_bytes(old)
        (tmp_path / "next").replace(log.path)

    log.send(old)
    async with listening(log.source, lambda _: 0.04) as ear:
        for change in (lambda: None, rotate, lambda: log.path.write_bytes(b"")):
            change()
            windows = await ear.during(slowly(ROOM.capture(seconds=1, start=old_seconds), log.send, 0.5))
            assert {window.radio.channel for window in windows} == {6}


@pytest.mark.slow
async def test_an_rfid_log_joined_at_its_end_keeps_its_columns(tmp_path):
    log = rigs.LogRig(tmp_path)
    rows = ROOM.tag_reads(ADA, seconds=30).splitlines(keepends=True)
    log.send(b"".join(rows[:-300]))
    async with listening(log.source, lambda _: 1.0) as ear:
        windows = await ear.during(slowly(b"".join(rows[-300:]), log.send))
    assert 1 <= len(windows) <= 6
    assert all(window.radio.family == "rfid" and -90 < window.rssi.mean() < -40 for window in windows)


@pytest.mark.slow
async def test_rooms_share_a_port_and_take_only_their_own_senders_packets():
    port = free_port()
    hall, den, stranger = (rigs.EspectreRig(sender=f"127.0.0.{host}", port=port) for host in (1, 2, 3))

    def stream(rig, tones):
        packets = [b"SC" + bytes([tones, n]) + bytes([n + 1]) * 2 * tones for n in range(120)]
        return asyncio.to_thread(rigs.pace, [(n / 100, packet) for n, packet in enumerate(packets)], rig.send)

    async with listening(hall.source) as in_hall, listening(den.source) as in_den:
        await asyncio.gather(in_hall.ready(), in_den.ready())
        _, _, window = await asyncio.gather(stream(hall, 64), stream(stranger, 64), in_hall.window())
        assert window.radio.tones == 52
        assert all(isinstance(in_den.events.get_nowait(), Silence) for _ in range(in_den.events.qsize()))
        await in_den.silence("127.0.0.3 has sent to it")
        await asyncio.gather(stream(den, 64), in_den.window())


@pytest.mark.slow
async def test_a_busy_port_is_reported_and_taken_once_it_is_free():
    with SimulatedRadio(ROOM) as radio:
        async with listening(radio.source) as second:
            await second.window()
            with pytest.raises(HushwaveError, match="Another program is reading"):
                await capture(parse_source(radio.source), 1)
        assert len((await capture(parse_source(radio.source), 1)).time) > 90

    rig = rigs.NexmonRig()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", rig.port))
        async with listening(rig.source) as ear:
            await ear.silence(f"Another program is reading UDP port {rig.port}")
            holder.close()
            await ear.ready()


async def test_bytes_that_are_no_signal_are_named_as_such():
    with closing(Cable()) as cable:
        async with listening(cable.source) as ear:
            await ear.ready()
            noise = slowly(np.random.default_rng(0).bytes(30_000), lambda data: cable.send(data, threading.Event()))
            _, silence = await asyncio.gather(noise, ear.silence("no whole packets"))
    assert "baud" in silence.reason


@pytest.mark.slow
async def test_the_emulated_reader_is_read_and_a_second_client_is_told_why_not():
    async with LLRPEmulator() as reader, listening(source := f"llrp://127.0.0.1:{reader.port}", lambda _: 1) as ear:
        window = await ear.window()
        with pytest.raises(HushwaveError, match="no other program is connected"):
            await capture(parse_source(source), 1)
    assert len(window.radio.tags) > 6
    assert np.isfinite([window.rssi, window.phase, window.doppler]).all()


class UsedReader(LLRPEmulator):
    """As an Impinj is after another program: its one ROSpec is taken, and it holds reports until they are enabled."""

    taken = holding = True

    async def _handle_message(self, message):
        if isinstance(message, messages.ENABLE_EVENTS_AND_REPORTS):
            self.holding = False
            return
        if isinstance(message, messages.DELETE_ROSPEC) and message.ro_spec_id == 0:
            self.taken = False
        await super()._handle_message(message)

    def _add_rospec(self, rospec):
        return self._status_error(enums.StatusCode.M_FieldError, "full") if self.taken else super()._add_rospec(rospec)

    async def _send(self, message, **options):
        if not (self.holding and isinstance(message, messages.RO_ACCESS_REPORT)):
            await super()._send(message, **options)


async def test_a_reader_that_another_program_has_used_is_read():
    async with UsedReader() as reader:
        assert (await capture(parse_source(f"llrp://127.0.0.1:{reader.port}"), 0.5)).radio.tags


async def test_the_radar_firmware_is_told_to_print_and_no_other_board_is_written_to():
    board, host = os.openpty()
    tty.setraw(host)
    os.set_blocking(board, False)
    with os.fdopen(board, "r+b", 0) as line, os.fdopen(host, "rb"):
        for options, told in (("", None), ("?radar=yes", b"radar --csi_output_type LLTF\r\n")):
            async with listening(f"serial:{os.ttyname(host)}{options}") as ear:
                await ear.ready()
                assert line.read(30) == told


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("serial:{}/missing", "no serial port"),
        ("serial:{}/text", "does not work as a serial port"),
        ("log:{}/missing", "no file"),
        ("log:{}", "Is a directory"),
        ("replay:{}/text", "not a capture"),
    ],
)
async def test_a_capture_that_cannot_start_names_the_cause(tmp_path, source, cause):
    (tmp_path / "text").write_text("Hello\n")
    with pytest.raises(HushwaveError, match=re.escape(cause)):
        await capture(parse_source(source.format(tmp_path)), 1)
