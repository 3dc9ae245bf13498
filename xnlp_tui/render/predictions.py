"""Scored rows as a table. A row is given by its place in the split."""

import json

from rich.text import Text

from xnlp_tui.core.errors import counted
from xnlp_tui.core.labels import Labels
from xnlp_tui.core.rows import Rows
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.selection import Selection
from xnlp_tui.prediction.policy import VERDICTS
from xnlp_tui.render.numbers import fixed
from xnlp_tui.render.sheet import Column, number
from xnlp_tui.render.text import label, one_line


def trust(value: float) -> Text:
    return Text(fixed(value), "yellow" if value <= 0.5 else "")


def verdict(right: bool | None) -> Text:
    return Text("") if right is None else Text("✓", "green") if right else Text("✗", "bold red")


def prediction_columns(results: Results, by_method: bool = False) -> list[Column[int]]:
    """Under a policy, or on request, the predictions are those of the chosen method."""
    by_method = by_method or results.policy is not None
    rows, truth, ids = results.split.rows, results.truth, results.split.rows.ids
    predicted = Labels(truth.names, results.chosen.predicted) if by_method else results.predicted

    def right(place: int) -> bool | None:
        return None if truth.name(place) is None else bool(truth.codes[place] == predicted.codes[place])

    columns: list[Column[int]] = [number("Row", lambda place: int(rows.numbers[place]), str)]
    if ids is not None:
        columns.append(
            Column("Id", lambda place: json.loads(ids[place]), lambda id: label(None if id is None else str(id)))
        )
    if by_method:
        columns.append(number("Confidence", lambda place: float(results.chosen.confidence[place]), fixed))
    else:
        columns.append(number("Trust", lambda place: float(results.scored.trust[place]), trust))
    if results.policy:
        columns.append(Column("Verdict", lambda place: VERDICTS[results.verdicts[place]], whole=True))
    columns.append(Column("Predicted", predicted.name))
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
