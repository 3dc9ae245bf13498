"""Which column is which: by the user's flags, else by heading, else by content where only one reading fits."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from xnlp_tui.core.errors import XnlpError, quoted
from xnlp_tui.core.labels import natural_order
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.headings import USUAL, plain, probability_class
from xnlp_tui.data.table import Record


class Columns(NamedTuple):
    text: int | None
    label: int | None
    predicted: int | None
    vector: int | None
    id: int | None
    probabilities: dict[str, int]


class ColumnFinder:
    def __init__(
        self, source: str, headings: Sequence[str], sample: Sequence[Record], classes: Collection[str] | None
    ) -> None:
        """`classes` are those of the run that the rows are queries for. Without them, the rows need labels."""
        self._source, self._headings, self._classes = source, headings, classes
        count = len(headings) or max(len(record.cells) for record in sample)
        cells = ([record.cell(column) for record in sample] for column in range(count))
        self._values = [[cell.strip() for cell in some if isinstance(cell, str) and cell.strip()] for some in cells]
        self._free = [column for column in range(count) if self._values[column] or self._heading(column)]
        self._filled = list(self._free)

    def find(self, reading: Reading) -> Columns:
        flags = {"text": reading.text_column, "label": reading.label_column, "predicted": reading.predicted_column}
        found = {role: self._take(self._flagged(role, flag)) for role, flag in flags.items() if flag is not None}
        probabilities = self._probabilities()
        found |= {role: self._take(self._headed(role)) for role in USUAL if found.get(role) is None}
        if found["label"] is None:
            found["label"] = self._take(self._label_by_content(text_is_found=found["text"] is not None))
        if found["text"] is None and found["vector"] is None:
            found["text"] = self._take(self._text_by_content())
        if found["label"] is None and self._classes is None:
            raise self._refusal("has no column of labels")
        return Columns(**found, probabilities=probabilities)

    def surprises(self, columns: Columns, reading: Reading) -> str | None:
        """What was decided without the user's word or the plainest heading, if anything."""
        roles = [("text", columns.text, reading.text_column), ("label", columns.label, reading.label_column)]
        guessed = [
            f"{role}s from column {self.name(column)}"
            for role, column, flag in roles
            if column is not None and flag is None and plain(self._heading(column)) != role
        ]
        opening = f"{self._source}:" if self._headings else f"{self._source} has no header:"
        return f"{opening} reading {' and '.join(guessed)}" if guessed else None

    def name(self, column: int) -> str:
        return quoted(self._heading(column)) if self._heading(column) else str(column + 1)

    def _heading(self, column: int) -> str:
        return self._headings[column].strip() if self._headings else ""

    def _take(self, column: int | None) -> int | None:
        if column is not None:
            self._free.remove(column)
        return column

    def _flagged(self, role: str, flag: str) -> int | None:
        matches = [column for column in self._filled if self._heading(column) == flag.strip()]
        matches = matches or [column for column in self._filled if plain(self._heading(column)) == plain(flag)]
        matches = matches or [column for column in self._filled if str(column + 1) == flag.strip()]
        if len(matches) > 1:
            raise self._refusal(f"has {len(matches)} columns called {quoted(flag)}")
        if matches and matches[0] not in self._free:
            raise self._refusal(f"cannot give column {self.name(matches[0])} two roles")
        # The flags serve every file of a command, and queries may lack what the training file has, or the reverse.
        if matches or role == "predicted" or (self._classes is not None and (role == "label" or len(self._free) == 1)):
            return matches[0] if matches else None
        raise self._refusal(f"has no column {quoted(flag)}")

    def _headed(self, role: str) -> int | None:
        for headings in USUAL[role][:1], USUAL[role]:
            matches = [column for column in self._free if plain(self._heading(column)) in headings]
            if len(matches) > 1:
                raise self._ambiguity(role, matches)
            if matches:
                return matches[0]
        return None

    def _probabilities(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for column in list(self._free):
            label = probability_class(self._heading(column))
            if label and found.setdefault(label, column) != self._take(column):
                raise self._refusal(f"has two columns of probabilities for {quoted(label)}")
        return {label: found[label] for label in sorted(found, key=natural_order)}

    def _label_by_content(self, text_is_found: bool) -> int | None:
        free = [column for column in self._free if self._values[column]]
        if self._classes is not None:
            matches = [column for column in free if self._holds_classes(column, self._classes)]
            if matches or self._headings:
                free = matches
        if len(free) < 2 - text_is_found and self._classes is None:
            return None
        matches = [column for column in free if self._holds_classes(column, self._classes or ())]
        matches = matches or [column for column in free if self._recurs(column)]
        if not matches and len(free) == 2 - text_is_found and (text_is_found or len(self._wordy(free)) == 1):
            matches = [column for column in free if column not in self._wordy(free)]
        if len(matches) > 1 and not text_is_found and len(wordy := self._wordy(matches)) == 1:
            matches.remove(wordy[0])
        if len(matches) > 1:
            raise self._ambiguity("label", matches)
        return matches[0] if matches and (text_is_found or len(self._free) > 1) else None

    def _text_by_content(self) -> int:
        free = [column for column in self._free if self._values[column]]
        matches = self._wordy(free) or free
        if len(matches) != 1:
            raise self._ambiguity("text", matches) if matches else self._refusal("has no column of texts")
        return matches[0]

    def _holds_classes(self, column: int, classes: Collection[str]) -> bool:
        return 2 * sum(value in classes for value in self._values[column]) > len(self._values[column])

    def _recurs(self, column: int) -> bool:
        return 2 * len(set(self._values[column])) <= len(self._values[column])

    def _wordy(self, columns: Sequence[int]) -> list[int]:
        """Those that mostly hold several words, in any script."""
        return [
            column
            for column in columns
            if 2 * sum(" " in value or (len(value) > 8 and not value.isascii()) for value in self._values[column])
            > len(self._values[column])
        ]

    def _ambiguity(self, role: str, columns: Sequence[int]) -> XnlpError:
        return self._refusal(
            f"has {len(columns)} columns that could be the {role} ({', '.join(map(self.name, columns))})"
        )

    def _refusal(self, cause: str) -> XnlpError:
        shown = [
            f"{column + 1}: {quoted(self._heading(column) or self._values[column][0][:24])}" for column in self._filled
        ]
        listed = ", ".join(shown[:12]) + ", …" * (len(shown) > 12)
        return XnlpError(
            f"{self._source} {cause}; its columns are {listed}. "
            "Choose by name or position with --text-column and --label-column"
        )
