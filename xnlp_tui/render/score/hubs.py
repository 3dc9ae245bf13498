"""Hubs: how skewed the k-occurrences are, and the references at the top."""

from xnlp_tui.evaluation.figures import Evaluation
from xnlp_tui.evaluation.hubs import Hub, Hubs
from xnlp_tui.evaluation.results import Results
from xnlp_tui.render.parts.chart import Axis, Histogram
from xnlp_tui.render.parts.numbers import fixed
from xnlp_tui.render.parts.sheet import Column, number
from xnlp_tui.render.score.predictions import row_columns


def skewness(evaluation: Evaluation) -> str:
    return (
        f"Skewness S_N{evaluation.k} {fixed(evaluation.hubness, 2)}, against {evaluation.chance_hubness:.2f} by chance"
    )


def histogram(hubs: Hubs, k: int, height: int) -> Histogram:
    x = Axis(f"queries that have it among their {k} nearest", "{:,.0f}".format, 0, len(hubs.histogram) - 1)
    return Histogram("references, on a log scale", hubs.histogram, x, height)


def hub_columns(results: Results) -> list[Column[Hub]]:
    row, *rest = (column.through(_place) for column in row_columns(results.references))
    misled: list[Column[Hub]] = [number("Misleads", lambda hub: hub.misled)] if results.evaluation.labelled else []
    return [row, number("Attracts", lambda hub: len(hub.attracted)), *misled, *rest]


def _place(hub: Hub) -> int:
    return hub.place
