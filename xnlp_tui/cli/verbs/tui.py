import os
import sys
from pathlib import Path

import click

from xnlp_tui.cli import flags
from xnlp_tui.core.errors import XnlpError


@click.command()
@click.argument("place", metavar="[RUN or FOLDER]", type=flags.FILE, default=".")
def tui(place: Path) -> None:
    """Train, browse and explain in a terminal app.

    With a folder, it lists the runs there and in $XNLP_HOME. With a labelled file, it offers a job on it.
    """
    if not place.exists():
        raise XnlpError(f"{place} does not exist")
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise XnlpError("the app needs a terminal; over SSH add -t, or use `xnlp score`, which needs none")
    # A key waits for the next frame, and no frame is drawn without a change.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from xnlp_tui.tui.app import XnlpApp
    from xnlp_tui.tui.hangup import end_with_the_terminal

    _start_resource_tracker()
    end_with_the_terminal()
    app = XnlpApp(place)
    app.run()
    sys.exit(app.return_code)


def _start_resource_tracker() -> None:
    """Unless processes are forked, any library's first lock starts it, with a standard error that Textual hides."""
    from multiprocessing import get_start_method, resource_tracker

    if get_start_method() != "fork":
        resource_tracker.ensure_running()
