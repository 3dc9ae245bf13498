"""Two views or runs, called A and B."""

from dataclasses import replace

from rich.console import Group
from rich.text import Text

from xnlp_tui.core.errors import counted
from xnlp_tui.evaluation.comparison import Comparison
from xnlp_tui.evaluation.figures import Evaluation
from xnlp_tui.render.numbers import fixed, percent, thousandths
from xnlp_tui.render.predictions import prediction_columns, text_column
from xnlp_tui.render.sheet import Column, Printed, number

_COLUMNS: list[Column[tuple[str, str, Evaluation]]] = [
    Column("", lambda row: row[0], whole=True),
    Column("Run", lambda row: row[1]),
    Column("View", lambda row: row[2].view),
    number("Accuracy", lambda row: row[2].accuracy, percent),
    number("AURC", lambda row: row[2].aurc, thousandths),
    number("E-AURC", lambda row: row[2].e_aurc, thousandths),
    number("Trust", lambda row: row[2].mean_trust, fixed),
    number("Hubness", lambda row: row[2].hubness, lambda value: fixed(value, 2)),
]


def side_by_side(comparison: Comparison, first: str, second: str) -> Group:
    rows = [("A", first, comparison.first.evaluation), ("B", second, comparison.second.evaluation)]
    summary = f"They differ on {len(comparison.differing):,} of {counted(rows[0][2].queries, 'row')}."
    if rows[0][2].labelled:
        summary += (
            f" Only A is right on {comparison.only_first_right:,}, and only B on {comparison.only_second_right:,}."
        )
    return Group(Printed(_COLUMNS, rows), Text(summary))


def difference_columns(comparison: Comparison) -> list[Column[int]]:
    first, second = (
        {column.heading: column for column in prediction_columns(each)}
        for each in (comparison.first, comparison.second)
    )
    columns = [first["Row"]]
    for name, side in ("A", first), ("B", second):
        columns += [replace(side["✓"], heading=f"{name}✓")] if "✓" in side else []
        columns.append(replace(side["Predicted"], heading=f"{name} predicts"))
    return columns + text_column(comparison.first.split.rows)
