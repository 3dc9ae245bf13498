"""Ends the app when its terminal is gone. Left alone, Textual would spin a core on the closed input."""

import os
import select
import signal
import sys
import threading


def end_with_the_terminal() -> None:
    """Jobs are in sessions of their own, and every write is atomic, so there is nothing to tidy."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    threading.Thread(target=_wait_for_hangup, daemon=True).start()


def _wait_for_hangup() -> None:
    """The signal goes only to a terminal's own session, and a shell need not pass it on."""
    watch = select.poll()
    watch.register(sys.stdin, select.POLLHUP)
    if any(events & select.POLLHUP for _, events in watch.poll()):
        os._exit(128 + signal.SIGHUP)
