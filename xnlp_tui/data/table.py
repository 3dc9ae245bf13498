"""What every format's parser gives: headings, and records of cells."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

SAMPLE = 1_000  # records, from which a file's layout is judged


class Number(str):
    """A number as it was written, so that the label 1.10 does not become 1.1."""


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: Sequence[Any]  # text, None, or whatever JSON can hold. Cells may be missing at the end.

    def cell(self, column: int) -> Any:
        return self.cells[column] if column < len(self.cells) else None


class Table(NamedTuple):
    headings: list[str]  # empty where there is no header. JSON adds to it as later records bring new keys.
    records: Iterator[Record]
