"""Scored rows as a table. A row is given by its place in the split."""

import json

from rich.text import Text

from xnlp_tui.render.numbers import fixed
from xnlp_tui.render.sheet import Column, number
from xnlp_tui.render.text import label, one_line
from xnlp_tui.runs.results import Results


def trust(value: float) -> Text:
    return Text(fixed(value), "yellow" if value <= 0.5 else "")


def verdict(right: bool | None) -> Text:
    return Text("") if right is None else Text("✓", "green") if right else Text("✗", "bold red")


def prediction_columns(results: Results) -> list[Column[int]]:
    rows, truth, predicted = results.split.rows, results.truth, results.predicted
    ids, texts = rows.ids, rows.texts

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
    if texts is not None:
        columns.append(Column("Text", texts.__getitem__, one_line, stretch=True))
    return columns
