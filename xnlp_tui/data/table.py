"""What every format's parser gives, headings and records of cells, and the roles that its columns get."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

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


class Edit(NamedTuple):
    """What a corrected copy does to one record."""

    row: int
    line: int
    cells: Mapping[int, Any] | None  # the new ones by column, or None to drop the record


class Table(NamedTuple):
    headings: list[str]  # empty where there is no header. JSON adds to it as later records bring new keys.
    records: Iterator[Record]
    notes: list[str]  # which grow as the records are read
    unit: str = "line"
    separator: str | None = None  # with the encoding, what a copy needs to look like the original
    encoding: str = "utf-8"
    copy: Callable[[Sequence[Edit], Path, IO[bytes]], None] | None = None  # writes it in its own format, edited


class Packed(NamedTuple):
    """A column in which each cell holds the probabilities of all classes."""

    column: int
    classes: list[str]
    is_named: bool  # the cells name the classes, and don't just follow their order


@dataclass(frozen=True)
class Columns:
    text: int | None = None
    label: int | None = None
    predicted: int | None = None
    id: int | None = None
    confidence: int | None = None
    vector: Sequence[int] = ()  # one column of lists, or a column for each dimension
    label_marks: dict[str, int] = field(default_factory=dict)  # by class, a column of 0 and 1
    predicted_marks: dict[str, int] = field(default_factory=dict)
    probabilities: dict[str, int] = field(default_factory=dict)
    packed: Packed | None = None
    others: dict[str, int] = field(default_factory=dict)  # those with no role, by heading
    headings: dict[str, str] = field(default_factory=dict)  # by role
    note: str | None = None  # what was guessed, and what was not used

    @property
    def has_predictions(self) -> bool:
        return self.predicted is not None or bool(self.predicted_marks)

    @property
    def has_probabilities(self) -> bool:
        return self.packed is not None or bool(self.probabilities)
