"""What the link keeps in memory follows the folder."""

from itertools import count
from types import SimpleNamespace

from hushwave_client.federation import remembering
from hushwave_client.storage.folder import Home


def test_it_is_worked_out_again_after_a_change_or_a_while_and_not_otherwise(tmp_path, monkeypatch):
    clock = SimpleNamespace(time=lambda: 100.0)
    monkeypatch.setattr(remembering, "time", clock)
    with Home(tmp_path) as home, Home(tmp_path) as command:
        times = remembering.Remembered(home, count(1).__next__, seconds=5)
        assert [times.now(), times.now()] == [1, 1]
        command.switch(paused=True)
        assert [times.now(), times.now()] == [2, 2]
        home.switch(paused=False)
        assert [times.now(), times.now("other settings"), times.now("other settings")] == [3, 4, 4]
        clock.time = lambda: 105.0
        assert times.now("other settings") == 5
