"""Scored rows as a table. A row is given by its place in the split."""

import json

from rich.text import Text

from xnlp_tui.data.rows import Rows
from xnlp_tui.errors import counted
from xnlp_tui.render.numbers import fixed
from xnlp_tui.render.sheet import Column, number
from xnlp_tui.render.text import label, one_line
from xnlp_tui.runs.results import Results
from xnlp_tui.runs.selection import Selection


def trust(value: float) -> Text:
    return Text(fixed(value), "yellow" if value <= 0.5 else "")


def verdict(right: bool | None) -> Text:
    return Text("") if right is None else Text("✓", "green") if right else Text("✗", "bold red")


def prediction_columns(results: Results) -> list[Column[int]]:
    rows, truth, predicted = results.split.rows, results.truth, results.predicted
    ids = rows.ids

    def right(place: int) -> bool | None:
        return None if truth.name(place) is None else bool(truth.codes[place] == predicted.codes[place])

    columns: list[Column[int]] = [number("Row", lambda place: int(rows.numbers[place]), str)]
    if ids is not None:
        columns.append(
            Column("Id", lambda place: json.loads(ids[place]), lambda id: label(None if id is None else str(id)))
        )
    columns += [
        number("Trust", lambda place: float(results.scored.trust[place]), trust),
        Column("Predicted", predicted.name),
    ]
    if results.evaluation.labelled:
        columns += [number("✓", right, verdict), Column("Label", truth.name)]
    return columns + text_column(rows)


def row_columns(rows: Rows) -> list[Column[int]]:
    """Of rows as they were read, with no scores."""
    columns: list[Column[int]] = [
        number("Row", lambda place: int(rows.numbers[place]), str),
        Column("Label", rows.labels.name),
    ]
    if rows.predicted.names:
        columns.append(Column("Predicted", rows.predicted.name))
    return columns + text_column(rows)


def text_column(rows: Rows) -> list[Column[int]]:
    return [] if rows.texts is None else [Column("Text", rows.texts.__getitem__, one_line, stretch=True)]


def describe_selection(selection: Selection, count: int, total: int) -> Text:
    low, high = selection.trust
    parts = {
        f"predicted {selection.predicted}": selection.predicted is not None,
        f"label {selection.label}": selection.label is not None,
        "wrong": selection.wrong_only,
        f"trust {low:g} to {high:g}": (low, high) != (0, 1),
        f"“{selection.text}”": selection.text,
    }
    filters = [text for text, is_set in parts.items() if is_set]
    return one_line(
        " · ".join([f"{count:,} of {total:,}", *filters])
        if filters
        else f"{counted(total, 'row')}, least trusted first"
    )
