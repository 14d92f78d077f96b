import threading
import time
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


def test_a_long_step_keeps_logging_and_a_short_one_is_silent(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_A_STEP_SHOWS", 60)
    with progress.shown(), progress.step("Short"):
        pass
    monkeypatch.setattr(progress, "SECONDS_BEFORE_A_STEP_SHOWS", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_STEP_LINES", 0.01)
    threads, log, deadline = threading.active_count(), "", time.monotonic() + 30
    with pytest.raises(KeyError), progress.shown(), progress.step("Long"):
        while "spent" not in log and time.monotonic() < deadline:
            time.sleep(0.01)
            log += capsys.readouterr().err
        raise KeyError
    assert log.startswith("Long.\nLong: 0:00:")
    assert threading.active_count() == threads


def test_a_terminal_shows_a_step_at_once(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.shown(), progress.step("Tracing"):
        assert "Tracing" in capsys.readouterr().err
