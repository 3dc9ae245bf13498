"""A batch of records, checked and turned into rows."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Float32, Float64
from xnlp_tui.core.errors import XnlpError, quoted
from xnlp_tui.core.events import notice
from xnlp_tui.core.labels import Labels
from xnlp_tui.core.limits import LONGEST_LABEL, LONGEST_TEXT
from xnlp_tui.core.rows import Probabilities, Rows, no_labels
from xnlp_tui.data.columns import Columns
from xnlp_tui.data.table import Number, Record
from xnlp_tui.data.text_file import too_long
from xnlp_tui.search.checks import as_float32, refuse_non_finite

_WRITTEN_LIST = re.compile(r"""\[('[^']*'|"[^"]*"|\d+)(, ?('[^']*'|"[^"]*"|\d+))+\]""")


class Cells:
    def __init__(self, source: str, records: Sequence[Record], unit: str) -> None:
        self._source, self._records, self._unit = source, records, unit

    def rows(self, columns: Columns, first_number: int) -> Rows:
        probabilities = Probabilities(list(columns.probabilities), self._numbers(list(columns.probabilities.values())))
        if columns.text is not None and (bare := [each for each in self._records if each.cell(columns.text) is None]):
            more = f", nor have {len(bare) - 1:,} more" * (len(bare) > 1)
            notice(f"{self._place(bare[0])} has no text{more}; that is read as an empty one")
        return Rows(
            self._source,
            np.arange(first_number, first_number + len(self._records)),
            self._labels(columns.label),
            self._labels(columns.predicted),
            None if columns.text is None else [self._text(record, columns.text) for record in self._records],
            None if columns.id is None else [_as_json(record.cell(columns.id)) for record in self._records],
            None if columns.vector is None else self._vectors(columns.vector, first_number),
            probabilities if columns.probabilities else None,
        )

    def _place(self, record: Record) -> str:
        return f"{self._source}, {self._unit} {record.line:,}"

    def _text(self, record: Record, column: int) -> str:
        value = record.cell(column)
        if isinstance(value, list | dict | np.ndarray):
            raise XnlpError(f"{self._place(record)} has a list or an object as its text; choose with --text-column")
        if len(text := _as_text(value)) > LONGEST_TEXT:
            raise too_long(self._place(record))
        return text

    def _labels(self, column: int | None) -> Labels:
        if column is None:
            return no_labels(len(self._records))
        return Labels.of(self._label(record, record.cell(column)) for record in self._records)

    def _label(self, record: Record, value: Any) -> str:
        if isinstance(value, list) and len(value) < 2:
            return self._label(record, value[0]) if value else ""
        if isinstance(value, list | dict | np.ndarray) or _WRITTEN_LIST.fullmatch(label := _as_text(value)):
            raise XnlpError(f"{self._place(record)} has several labels; multi-label data is not supported")
        if len(label) > LONGEST_LABEL:
            raise XnlpError(
                f"{self._place(record)} has a label of over {LONGEST_LABEL:,} characters; check --label-column"
            )
        return label

    def _numbers(self, columns: Sequence[int]) -> Float64:
        values = np.empty((len(self._records), len(columns)))
        for row, record in enumerate(self._records if columns else ()):
            values[row] = [self._number(record, _as_text(record.cell(column))) for column in columns]
        return values

    def _number(self, record: Record, written: str) -> float:
        try:  # spreadsheets write 0,93 in much of the world, and 93% anywhere
            return float(written.replace(",", ".").strip().replace("%", "e-2"))
        except ValueError:
            raise XnlpError(f"{self._place(record)} has {quoted(written)} where a probability should be") from None

    def _vectors(self, column: int, first_number: int) -> Float32:
        rows: list[Float64] = []
        for record in self._records:
            value = record.cell(column)
            try:
                parts = re.split(r"[\s,]+", value.strip("[] \n")) if isinstance(value, str) else value
                rows.append(np.array(parts, np.float64).reshape(len(parts)))
            except (TypeError, ValueError):
                raise XnlpError(f"{self._place(record)} has no list of numbers as its vector") from None
            if len(rows[-1]) != len(rows[0]):
                raise XnlpError(
                    f"{self._place(record)} has {len(rows[-1]):,} dimensions but earlier rows have {len(rows[0]):,}"
                )
        vectors = as_float32(rows, self._source)
        refuse_non_finite(np.isfinite(np.abs(vectors).max(axis=1)), self._source, first_number)
        return vectors


def _as_text(value: Any) -> str:
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)


def _as_json(value: Any) -> str:
    return str(value) if isinstance(value, Number) and value.lstrip("-").isdigit() else json.dumps(value, default=str)
