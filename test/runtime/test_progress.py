"""A lockstep launch's progress."""

import sys

from robot_io.runtime import progress
from robot_io.timing.clock import SECOND


def test_a_log_gets_a_line_every_ten_seconds(monkeypatch, capfd):
    now = 0
    monkeypatch.setattr(progress.clock, "now", lambda: now)
    with progress.show_progress(60) as show:
        for second in range(1, 26):
            now = second * SECOND
            show(second / 2)
    assert capfd.readouterr().err.splitlines() == [
        "Simulated 5.0 of 60 s, at 0.50 times real time.",
        "Simulated 10.0 of 60 s, at 0.50 times real time.",
    ]


def test_a_terminal_gets_a_bar(monkeypatch, capfd):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.show_progress(None) as show:
        show(2.5)
    assert "Simulated 2.5 s" in capfd.readouterr().err
