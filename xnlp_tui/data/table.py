"""What every format's parser gives: headings, and records of cells."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from xnlp_tui.core.labels import label_text

SAMPLE = 1_000  # records, from which a file's layout is judged


class Number(str):
    """A number as it was written, so that the label 1.10 does not become 1.1."""

    PATTERN = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def typed_cell(value: Any) -> Any:
    """From a format whose numbers have no spelling. There, whole numbers turn into floats beside a missing value."""
    if isinstance(value, float):
        return Number(label_text(value)) if math.isfinite(value) else None
    return (
        Number(value) if type(value) is int else value.decode(errors="replace") if isinstance(value, bytes) else value
    )


class Record(NamedTuple):
    line: int  # where it starts, in the table's unit
    cells: Sequence[Any]  # text, None, or whatever JSON can hold. Cells may be missing at the end.

    def cell(self, column: int) -> Any:
        return self.cells[column] if column < len(self.cells) else None


class Table(NamedTuple):
    headings: list[str]  # empty where there is no header. JSON adds to it as later records bring new keys.
    records: Iterator[Record]
    unit: str = "line"
    separator: str | None = None  # with the encoding, what a copy needs to look like the original
    encoding: str = "utf-8"
