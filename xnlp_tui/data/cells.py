"""A batch of records, checked and turned into rows."""

import json
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Float32, Float64
from xnlp_tui.core.errors import XnlpError, quoted
from xnlp_tui.core.labels import Labels, LabelSets
from xnlp_tui.core.limits import LONGEST_LABEL, LONGEST_TEXT
from xnlp_tui.core.rows import Probabilities, Rows, no_labels
from xnlp_tui.data import notation
from xnlp_tui.data.notation import as_text
from xnlp_tui.data.table import Columns, Number, Packed, Record
from xnlp_tui.data.text_file import too_long
from xnlp_tui.search.checks import as_float32, refuse_non_finite

_NESTED = {list, dict, np.ndarray}


class Cells:
    def __init__(self, source: str, records: Sequence[Record], unit: str, classes: Sequence[str] | None) -> None:
        self._source, self._records, self._unit, self._classes = source, records, unit, classes or ()
        self._columns = list(zip_longest(*(record.cells for record in records)))

    def rows(self, columns: Columns, first_number: int) -> Rows:
        """Any list of labels makes sets of them. Only the whole file shows if it is multi-label."""
        return Rows(
            self._source,
            np.arange(first_number, first_number + len(self._records)),
            self._marks(columns.label_marks) if columns.label_marks else self._labels(columns.label, is_truth=True),
            self._marks(columns.predicted_marks) if columns.predicted_marks else self._labels(columns.predicted),
            None if columns.text is None else self._texts(columns.text),
            None if columns.id is None else list(map(_id, self._column(columns.id))),
            self._vectors(columns.vector, first_number) if columns.vector else None,
            self._packed(columns.packed) if columns.packed else self._probabilities(columns.probabilities),
            None if columns.confidence is None else self._confidence(columns.confidence),
            {heading: list(map(notation.as_json, self._column(column))) for heading, column in columns.others.items()},
            [columns.note] if columns.note else [],
            columns.headings,
        )

    def _column(self, column: int) -> Sequence[Any]:
        return self._columns[column] if column < len(self._columns) else [None] * len(self._records)

    def _refusal(self, row: int, cause: str) -> XnlpError:
        return XnlpError(f"{self._place(row)} {cause}")

    def _place(self, row: int) -> str:
        return f"{self._source}, {self._unit} {self._records[row].line:,}"

    def _texts(self, column: int) -> list[str]:
        cells = self._column(column)
        if (kinds := set(map(type, cells))) & _NESTED:
            row = next(row for row, cell in enumerate(cells) if type(cell) in _NESTED)
            raise self._refusal(row, "has a list or an object as its text; choose with --text-column")
        texts = list(cells if kinds == {str} else map(as_text, cells))
        if len(longest := max(texts, key=len)) > LONGEST_TEXT:
            raise too_long(self._place(texts.index(longest)))
        return texts

    def _labels(self, column: int | None, is_truth: bool = False) -> Labels:
        if column is None:
            return no_labels(len(self._records))
        cells = self._column(column)
        firsts: dict[Any, int] = {}  # each distinct cell is parsed once
        keys = cells if set(map(type, cells)) <= {str, Number, type(None)} else map(_key, cells)
        rows = [firsts.setdefault(key, row) for row, key in enumerate(keys)]
        values = [self._label(row, cells[row], is_truth) for row in firsts.values()]
        places = np.searchsorted(list(firsts.values()), rows)
        if all(isinstance(value, str) for value in values):
            return Labels.of(map(str, values))[places]
        lists = [value if isinstance(value, list) else [value] if value.strip() else None for value in values]
        return LabelSets.of_lists(self._without_marks(lists))[places]

    def _label(self, row: int, cell: Any, is_truth: bool) -> str | list[str]:
        labels = notation.label_list(cell)
        if labels is None and type(cell) in _NESTED:
            raise self._refusal(row, "has spans or objects as its labels; only labels of whole texts are supported")
        if is_truth and max(map(len, labels or [as_text(cell)] * (labels is None)), default=0) > LONGEST_LABEL:
            raise self._refusal(row, f"has a label of over {LONGEST_LABEL:,} characters; check --label-column")
        return notation.lone_label(cell)[:LONGEST_LABEL] if labels is None else labels  # an LLM may answer at length

    def _without_marks(self, lists: list[list[str] | None]) -> list[list[str] | None]:
        given = [labels for labels in lists if labels is not None]
        if not notation.is_multi_hot(given):
            return lists
        size = len(given[0])
        names = self._classes if len(self._classes) == size else list(map(str, range(size)))
        return [
            some and [name for name, each in zip(names, some, strict=True) if notation.mark(each)] for some in lists
        ]

    def _marks(self, columns: Mapping[str, int]) -> LabelSets:
        """A row is unlabelled if all its cells are empty, or any is -1."""
        states = np.empty((len(columns), len(self._records)), np.int8)  # 0 and 1; 2 if empty; 3 for -1
        for place, (name, column) in enumerate(columns.items()):
            cells = list(map(as_text, self._column(column)))
            state = {cell: {"": 2, "-1": 3}.get(cell.strip(), notation.mark(cell)) for cell in dict.fromkeys(cells)}
            if odd := [cell for cell in state if state[cell] is None]:
                cause = f"has {quoted(odd[0])} under {quoted(name)}, a label's column of 0 and 1; check --label-column"
                raise self._refusal(cells.index(odd[0]), cause)
            states[place] = np.array([state[cell] for cell in cells])
        sets = LabelSets.of_matrix(np.ascontiguousarray(states.T == 1), list(columns))
        is_unlabelled = (states == 2).all(axis=0) | (states == 3).any(axis=0)
        return sets.with_codes(np.where(is_unlabelled, -1, sets.codes)).compact()

    def _numbers(self, columns: Sequence[int], what: str) -> Float64:
        values = np.empty((len(self._records), len(columns)))
        for place, column in enumerate(columns):
            cells = self._column(column)
            try:
                values[:, place] = list(map(float, cells))
            except (TypeError, ValueError):
                if None in (numbers := list(map(notation.number, cells))):
                    row = numbers.index(None)
                    raise self._refusal(row, f"has {quoted(as_text(cells[row]))} where {what} should be") from None
                values[:, place] = numbers
        return values

    def _probabilities(self, columns: Mapping[str, int]) -> Probabilities | None:
        return Probabilities(list(columns), self._numbers(list(columns.values()), "a probability")) if columns else None

    def _packed(self, packed: Packed) -> Probabilities:
        values = np.empty((len(self._records), len(packed.classes)))
        for row, cell in enumerate(self._column(packed.column)):
            if packed.is_named and (scores := notation.scores(cell)) and not scores.keys() - packed.classes:
                values[row] = [scores.get(name, 0.0) for name in packed.classes]
            elif not packed.is_named and (listed := notation.vector(cell)) is not None and len(listed) == len(values.T):
                values[row] = listed
            else:
                raise self._refusal(row, "lacks probabilities of the classes that the first rows have; give them all")
        return Probabilities(packed.classes, values)

    def _confidence(self, column: int) -> Float64:
        def read(cell: Any) -> float | None:
            found = notation.confidence(cell)
            return max(scores.values()) if found is None and (scores := notation.scores(cell)) else found

        values = np.array(list(map(read, self._column(column))), np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def _vectors(self, columns: Sequence[int], first_number: int) -> Float32:
        listed = self._numbers(columns, "a number of its vector") if len(columns) > 1 else self._lists(columns[0])
        vectors = as_float32(listed, self._source)
        refuse_non_finite(np.isfinite(np.abs(vectors).max(axis=1)), self._source, first_number)
        return vectors

    def _lists(self, column: int) -> list[Float64]:
        rows: list[Float64] = []
        for row, cell in enumerate(self._column(column)):
            if (vector := notation.vector(cell)) is None:
                cut = "has a vector that NumPy cut short at '...'; save it with .tolist(), or as Parquet"
                is_cut = isinstance(cell, str) and "..." in cell
                raise self._refusal(row, cut if is_cut else "has no list of numbers as its vector")
            if rows and len(vector) != len(rows[0]):
                raise self._refusal(row, f"has {len(vector):,} dimensions but earlier rows have {len(rows[0]):,}")
            rows.append(vector)
        return rows


def _key(cell: Any) -> str:
    return repr(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def _id(cell: Any) -> str:
    return str(cell) if isinstance(cell, Number) and cell.lstrip("-").isdigit() else json.dumps(cell, default=str)
