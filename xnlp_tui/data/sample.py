"""What the columns hold in a table's first records, and which of them have no role yet."""

import re
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from xnlp_tui.core.errors import XnlpError, quoted
from xnlp_tui.core.rows import Reading
from xnlp_tui.core.spellings import respelt
from xnlp_tui.data import notation
from xnlp_tui.data.headings import plain
from xnlp_tui.data.table import Record

_GLANCE = 50  # cells, which show what kind of thing a column holds


class Purpose(NamedTuple):
    """What the rows are read for."""

    classes: Sequence[str] | None = None  # of the run that they are queries for
    several: bool = False  # that run is multi-label
    ignore_vectors: bool = False  # the models read texts
    is_comparison: bool = False  # only labels and predictions matter
    trained: Reading = Reading()  # the flags by which that run's training file was read
    label_heading: str | None = None  # in that file, where the run knows it
    adds_classes: bool = False  # so the rows may have none of `classes`

    @property
    def is_training(self) -> bool:
        return self.classes is None and not self.is_comparison


class Sample:
    def __init__(self, source: str, headings: Sequence[str], records: Sequence[Record]) -> None:
        self.source, self.has_header, self._records = source, bool(headings), records
        count = len(headings) or max(len(record.cells) for record in records)
        self.headings = [heading.strip() for heading in headings] or [""] * count
        self.plain = list(map(plain, self.headings))
        self._values: dict[int, list[Any]] = {}
        self.filled = [column for column in range(count) if self.headings[column] or self.values(column)]
        self.free = list(self.filled)

    def take(self, column: int | None) -> int | None:
        if column is not None:
            self.free.remove(column)
        return column

    def take_all(self, columns: Collection[int]) -> None:
        taken = set(columns)
        self.free = [column for column in self.free if column not in taken]

    def headed(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column in self.free if pattern.fullmatch(self.plain[column])]

    def name(self, column: int) -> str:
        return quoted(self.headings[column]) if self.headings[column] else str(column + 1)

    def cells(self, column: int, most: int | None = None) -> list[Any]:
        return [record.cell(column) for record in self._records[:most]]

    def values(self, column: int) -> list[Any]:
        """The cells that are not empty."""
        if column not in self._values:
            cells = (cell.strip() or None if type(cell) is str else cell for cell in self.cells(column))
            self._values[column] = [cell for cell in cells if cell is not None]
        return self._values[column]

    def strings(self, column: int) -> list[str]:
        return [value for value in self.values(column) if isinstance(value, str)]

    def labels(self, column: int) -> list[str]:
        """Each label of each cell."""
        lists = ((value, notation.label_list(value)) for value in self.values(column))
        return [label for value, some in lists for label in ([notation.as_text(value)] if some is None else some)]

    def mostly(self, column: int, reader: Callable[[Any], object]) -> bool:
        """Whether the reader makes something of most cells."""
        values = self.values(column)[:_GLANCE]
        return 2 * sum(reader(value) is not None for value in values) > len(values)

    def is_marks(self, column: int) -> bool:
        """Only 0 and 1, but for the -1 of a row that nobody judged."""
        values = self.values(column)
        return bool(values) and all(notation.mark(value) is not None or value == "-1" for value in values)

    def is_scored(self, column: int) -> bool:
        """Labels with scores, as only a model gives them."""
        return self.mostly(column, notation.scored_labels)

    def is_shares(self, column: int) -> bool:
        """Only numbers from 0 to 1."""
        numbers = map(notation.number, self.values(column)[:_GLANCE])
        return bool(self.values(column)) and all(each is not None and 0 <= each <= 1 + 1e-6 for each in numbers)

    def sum_to_one(self, columns: Collection[int]) -> bool:
        rows = zip(*(self.cells(column, _GLANCE) for column in columns), strict=True)
        return all(abs(sum(notation.number(cell) or 0 for cell in row) - 1) < 0.03 for row in rows)

    def holds_classes(self, column: int, classes: Collection[str]) -> bool:
        labels = [label[:200] for label in self.labels(column)] if classes else []
        names, known = list(set(labels)), set(classes)
        matched = {name for name, spelt in zip(names, respelt(names, known), strict=True) if spelt in known}
        return 2 * sum(label in matched for label in labels) > len(labels)

    def recurs(self, column: int) -> bool:
        labels = self.labels(column)
        return bool(labels) and 2 * len(set(labels)) <= len(labels)

    def is_wordy(self, column: int) -> bool:
        """Most cells hold several words, in any script."""
        strings = [value for value in self.strings(column) if notation.structure(value) is value]
        wordy = sum(" " in value or (len(value) > 8 and not value.isascii()) for value in strings)
        return 2 * wordy > len(self.strings(column))

    def ambiguity(self, role: str, columns: Sequence[int]) -> XnlpError:
        names = ", ".join(map(self.name, columns[:12]))
        return self.refusal(f"has {len(columns)} columns that could be the {role} ({names})", role)

    def refusal(self, cause: str, role: str = "text") -> XnlpError:
        shown = [
            f"{column + 1}: {quoted(self.headings[column] or str(self.values(column)[0])[:24])}"
            for column in self.filled[:12]
        ]
        flags = f"--{role}-column" if role in ("predicted", "id", "confidence") else "--text-column and --label-column"
        return XnlpError(
            f"{self.source} {cause}; its columns are {', '.join(shown)}{', …' * (len(self.filled) > 12)}. "
            f"Choose by name or position with {flags}"
        )


def nearest_heading(flag: str, headings: Collection[str]) -> str:
    """A clause for a refusal, or nothing."""
    by_plain = {plain(heading): heading for heading in headings}
    return "".join(
        f" (the nearest is {quoted(by_plain[each])})" for each in get_close_matches(plain(flag), by_plain, 1)
    )
