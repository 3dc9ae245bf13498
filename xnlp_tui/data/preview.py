"""The start of a file, as it would be read."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from xnlp_tui.core.events import listening
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.data.reader import read_start


class Preview(NamedTuple):
    rows: Rows
    notices: Sequence[str]  # among them, which columns were guessed


def preview(path: Path, reading: Reading, classes: Collection[str] | None = None, several: bool = False) -> Preview:
    with listening(lambda _: None):
        rows = read_start(path, reading, classes, several)
    return Preview(rows, rows.notes)
