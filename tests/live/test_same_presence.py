"""Real ESP32 values give the same presence through each prebuilt firmware's framing as they do from their file."""

import asyncio
from contextlib import aclosing
from itertools import islice

import numpy as np
import pytest

from hushwave_client.agent.receiver import Receiver
from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.live.sources import Silence
from hushwave_client.presence.recordings import by_second, slices
from tests.live import rigs
from tests.live.boards import OTHER_KINDS, espectre, espectre_frame, pairs, ruview_frame
from tests.live.ears import TIMEOUT


def states(readings):
    return np.array([(reading.motion, reading.occupied) for reading in readings])


def disturbed(frames):
    """Some frames overtake each other, some come twice, and some are followed by the start of one that is cut."""
    frames = list(frames)
    for place in range(10, len(frames) - 1, 50):
        frames[place : place + 2] = [[frames[place + 1]], [frames[place], frames[place], frames[place][:90]]]
    return [each if isinstance(each, list) else [each] for each in frames]


async def heard(source, seconds, play, told):
    """The agent's own receiver. `play` starts once the source is open, and `told` is given each second's reading."""
    receiver, count, playing = Receiver("hall", source), 0, None
    async with aclosing(receiver.signal()) as signal, asyncio.timeout(seconds + TIMEOUT):
        async for event in signal:
            playing = playing or asyncio.create_task(play())
            receiver.hear(event, hint=False)
            count += not isinstance(event, Silence)
            if count % 4 == 0 and not isinstance(event, Silence):
                told.append(receiver.detector.reading)
            if len(told) == seconds or (playing.done() and isinstance(event, Silence)):
                break
    await playing
    return states(told)


async def through_espectre(time, csi):
    """The board's own clock counts, so this goes as fast as the receiver takes it."""
    frames = disturbed(espectre_frame(n, time[n], pairs(csi[n], 32)) for n in range(len(time)))
    told = []

    async def play():
        for second in range(int(time[-1]) + 1):
            while len(told) < second - 3:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            board.chunks.put_nowait(b"".join(b"".join(frames[n]) for n in np.flatnonzero(time // 1 == second)))

    async with espectre() as board:
        return await heard(board.source, int(time[-1]), play, told)


async def through_ruview(time, csi):
    """Frames are timed as they arrive, so this takes as long as the recording."""
    rig = rigs.RuviewRig()
    frames = disturbed(ruview_frame(n, pairs(csi[n], 0) * (1 + n % 3)) for n in range(len(time)))
    for place in range(0, len(frames), 40):
        frames[place] += OTHER_KINDS
    timed = [(moment, packet) for moment, packets in zip(time, frames, strict=True) for packet in packets]
    return await heard(rig.source, int(time[-1]), lambda: asyncio.to_thread(rigs.pace, timed, rig.send), [])


async def test_a_replay_gives_the_agent_the_very_slices_of_the_file(real_set):
    path = real_set("rooms") / "chip-c5.npz"
    async with aclosing(Receiver("hall", f"replay:{path}?speed=max").signal()) as signal:
        for expected in islice(slices(read_pieces(path)), 79):
            assert np.allclose((await anext(signal)).time, expected.time)


@pytest.mark.slow
@pytest.mark.parametrize(("through", "slack"), [(through_espectre, 0), (through_ruview, 2)])
async def test_an_arrival_is_seen_as_in_the_file(through, slack, real_set, tmp_path):
    """Where times are those of arrival, each of the two changes of state may fall a second apart."""
    with np.load(real_set("rooms") / "chip-c5.npz") as stream:
        time, csi = stream["time"], stream["csi"][:, 2:-2]
    np.savez(tmp_path / "same.npz", time=time, csi=csi)
    expected = states(by_second(read_pieces(tmp_path / "same.npz")))[: int(time[-1])]
    assert (expected.any(axis=0) & ~expected.all(axis=0)).all()
    assert (await through(time, csi) != expected).sum() <= slack
