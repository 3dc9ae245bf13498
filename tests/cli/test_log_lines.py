"""Progress where standard error is no terminal."""

import re
import time

from xnlp_tui.cli import terminal
from xnlp_tui.core.events import progress


def test_long_work_says_how_far_it_is_though_it_sends_no_event(capfd, monkeypatch):
    monkeypatch.setattr(terminal, "_FIRST_LINE", 0.01)
    monkeypatch.setattr(terminal, "_BETWEEN_LINES", 0.01)
    said, deadline = "", time.monotonic() + 30
    with terminal.reporting(), progress("Reading \x1b.csv", 4) as advance, progress("Inner"):
        advance(1)
        while said.count("25%") < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
            said += capfd.readouterr().err
    assert len(re.findall(r"^working: Reading \\x1b.csv 25% \(.+ so far\)$", said, re.MULTILINE)) >= 2


def test_brief_work_is_silent_and_an_announced_task_is_said_at_once_and_once(capfd):
    with terminal.reporting(), progress("Searching", 4):
        for expected in "working: Compiling\n", "":
            with progress("Compiling", announce=True):
                assert capfd.readouterr() == ("", expected)
    assert capfd.readouterr() == ("", "")
