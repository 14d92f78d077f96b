from types import SimpleNamespace

import pytest

from cosy import progress


@pytest.mark.parametrize("burst", [1, 100])
def test_a_log_gives_the_time_left_though_work_ends_in_bursts(monkeypatch, capsys, burst):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with progress.shown(), progress.bar("Predicting", 4 * burst) as advance:
        for _ in range(4):
            clock.now += 60
            for _ in range(burst):
                advance(1)
    left = [line.split(", ")[1] for line in capsys.readouterr().err.splitlines()]
    assert left[:2] == ["0:02:00 left", "0:01:00 left"]
