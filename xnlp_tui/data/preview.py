"""The start of a file, as it would be read."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from xnlp_tui.core.events import listening, recording_notices
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.data.reader import read_batches


class Preview(NamedTuple):
    rows: Rows
    notices: list[str]  # among them, which columns were guessed


def preview(path: Path, reading: Reading, classes: set[str] | None = None) -> Preview:
    with (
        listening(lambda _: None),
        recording_notices() as notices,
        closing(read_batches(path, reading, classes)) as batches,
    ):
        return Preview(next(batches), notices)
