"""An evaluation: its headline, tables and charts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from xnlp_tui.core.errors import counted
from xnlp_tui.evaluation.figures import BeforeReduction, ClassFigures, Evaluation
from xnlp_tui.evaluation.results import Results
from xnlp_tui.models.agreement import Agreement
from xnlp_tui.render.chart import Axis, Chart, Point, Series
from xnlp_tui.render.methods import compared
from xnlp_tui.render.numbers import fixed, percent, thousandths
from xnlp_tui.render.policy import applied, objections
from xnlp_tui.render.predictions import prediction_columns
from xnlp_tui.render.sheet import Column, Facts, Printed, heading, number
from xnlp_tui.render.slices import slices_report
from xnlp_tui.render.text import inert

_LEAST_TRUSTED = 10

CLASS_COLUMNS: list[Column[ClassFigures]] = [
    Column("Class", lambda row: row.label),
    number("Support", lambda row: row.support),
    number("Predicted", lambda row: row.predicted),
    number("Precision", lambda row: row.precision, fixed),
    number("Recall", lambda row: row.recall, fixed),
    number("Trust", lambda row: row.mean_trust, fixed),
    number("S_N1", lambda row: row.hubness, lambda value: fixed(value, 1)),
    number("Chance", lambda row: row.chance_hubness, lambda value: fixed(value, 1)),
    number("Top hub", lambda row: row.top_hub_share, lambda value: percent(value, 0)),
]


def report(results: Results, width: int) -> Group:
    evaluation = results.evaluation
    parts: list[RenderableType] = [*objections(results), title(results), Text(), headline(evaluation)]
    if results.policy:
        parts.append(applied(results, results.policy))
    parts.append(slices_report(evaluation.slices))
    if evaluation.before_reduction:
        parts += [heading("Hub reduction by CSLS"), reduction(evaluation, evaluation.before_reduction)]
    if evaluation.labelled:
        parts.append(compared(evaluation.methods))
    if evaluation.agreement:
        parts += [heading("Attention against gradient importance"), agreement(evaluation.agreement)]
    parts += [
        heading("Classes", "trust and hubness are over the queries predicted as each"),
        Printed(class_columns(evaluation, width), evaluation.classes),
        correlations(evaluation),
    ]
    if evaluation.labelled:
        parts += [heading("Risk and coverage"), risk_chart(evaluation, 13, widest=80), acceptance(evaluation)]
    worst = results.least_confident[:_LEAST_TRUSTED].tolist()
    return Group(*parts, heading("Least trusted predictions"), Printed(prediction_columns(results), worst))


def class_columns(evaluation: Evaluation, width: int) -> list[Column[ClassFigures]]:
    """Those that say something, and fit beside the labels."""
    silent = () if evaluation.labelled else ("Support", "Precision", "Recall")
    columns = [column for column in CLASS_COLUMNS if column.heading not in silent]
    longest = min(32, max(len(figures.label) for figures in evaluation.classes))
    for spare in "Top hub", "Predicted":
        if longest + sum(max(5, len(column.heading)) + 2 for column in columns[1:]) > width:
            columns = [column for column in columns if column.heading != spare]
    return columns


def title(results: Results) -> Text:
    evaluation, name = results.evaluation, Path(results.split.rows.source).name
    part = {"queries": "", "train": ", leave-one-out"}.get(evaluation.split, f", {evaluation.split} split")
    queries, references = counted(evaluation.queries, "query", "queries"), counted(evaluation.references, "reference")
    setting = f"view {evaluation.view} · metric {evaluation.metric} · k = {evaluation.k}"
    return Text.assemble(inert(name, "bold"), f"{part}: {queries} against {references}\n", inert(setting, "dim"))


def headline(evaluation: Evaluation) -> RenderableType:
    def figure(value: str, note: str) -> Text:
        return Text.assemble((f"{value:>6}", "bold"), (f"  {note}", "dim"))

    errors = round((1 - (evaluation.accuracy or 0)) * evaluation.labelled)
    among = f"{counted(errors, 'error')} in {counted(evaluation.labelled, 'labelled query', 'labelled queries')}"
    hubs = f"chance {evaluation.chance_hubness:.2f}; the top hub is in {percent(evaluation.top_hub_share)} of lists"
    return Facts(
        ("Accuracy", figure(percent(evaluation.accuracy), among if evaluation.labelled else "no query has a label")),
        (
            "E-AURC ×1000",
            figure(thousandths(evaluation.e_aurc), f"AURC {thousandths(evaluation.aurc)}; 0 puts every error last"),
        ),
        ("Mean trust", figure(fixed(evaluation.mean_trust), "below 0.5, another class is nearer")),
        (f"Hubness S_N{evaluation.k}", figure(fixed(evaluation.hubness, 2), hubs)),
    )


def reduction(after: Evaluation, before: BeforeReduction) -> RenderableType:
    columns: list[Column[tuple[str, Evaluation | BeforeReduction]]] = [
        Column("", lambda row: row[0]),
        number("Skewness", lambda row: row[1].hubness, lambda value: fixed(value, 2)),
        number("Accuracy", lambda row: row[1].accuracy, percent),
        number("E-AURC ×1000", lambda row: row[1].e_aurc, thousandths),
    ]
    rows: list[tuple[str, Evaluation | BeforeReduction]] = [("before", before), ("after", after)]
    return Printed(columns, rows)


def correlations(evaluation: Evaluation, name: str = "Correlation") -> Text:
    trust, precision = (fixed(value, 2) for value in (evaluation.correlations.trust, evaluation.correlations.precision))
    return Text(f"{name} of S_N1 with trust {trust}, with precision {precision}", "dim")


def risk_chart(evaluation: Evaluation, height: int, widest: int | None = None) -> Chart:
    curve = evaluation.charts.risk_coverage
    series = [
        Series("best possible", [(point.coverage, point.best_risk) for point in curve], "dim", "·"),
        Series("by trust", [(point.coverage, point.risk) for point in curve]),
    ]
    x = Axis("share accepted, most trusted first", lambda value: percent(value, 0), 0, 1)
    return Chart(series, x, Axis("error", percent, 0), height, widest)


def trust_chart(evaluation: Evaluation, height: int) -> Chart:
    """Each series as shares of its own total, so that the few wrong ones can be seen."""
    counts = np.array([evaluation.charts.trust_of_right, evaluation.charts.trust_of_wrong])
    used = np.flatnonzero(counts.sum(axis=0))
    step = 1 + (used[-1] - used[0]) // 30
    starts = np.arange(used[0], used[-1] + 1, step)
    middles = np.minimum(1, (starts + step / 2) / counts.shape[1]).tolist()
    shares = np.add.reduceat(counts, starts, axis=1) / np.maximum(1, counts.sum(axis=1, keepdims=True))
    right, wrong = (list(zip(middles, each, strict=True)) for each in shares.tolist())
    series = [
        Series("right" if evaluation.labelled else "", right, "green"),
        Series("wrong" if evaluation.labelled else "", [point for point in wrong if point[1]], "red", "x"),
    ]
    return Chart(
        series,
        Axis("trust", lambda value: fixed(value, 2)),
        Axis("share", lambda value: percent(value, 0), 0),
        height,
    )


def hubness_chart(evaluation: Evaluation, marked: ClassFigures | None, height: int) -> Chart:
    """The first paper's Figure 2."""

    def points(classes: Sequence[ClassFigures]) -> list[Point]:
        return [
            (each.hubness, each.mean_trust)
            for each in classes
            if each.hubness is not None and each.mean_trust is not None
        ]

    series = [
        Series("class", points(evaluation.classes), "cyan", "•"),
        Series("selected", points([marked] if marked else []), "bold yellow", "◆"),
    ]
    return Chart(
        series,
        Axis("hubness S_N1", lambda value: fixed(value, 1)),
        Axis("mean trust", lambda value: fixed(value, 2)),
        height,
    )


def acceptance(evaluation: Evaluation) -> Text:
    curve = evaluation.charts.risk_coverage
    points = dict.fromkeys(next(point for point in curve if point.coverage >= share) for share in (0.5, 0.8, 0.9))
    parts = (f"{percent(point.risk)} in the top {percent(point.coverage, 0)}" for point in points)
    return Text(f"Error: {', '.join(parts)}")


def agreement(measured: Agreement) -> RenderableType:
    falls, left_out = measured.deletion, f"; undefined for {measured.undefined:,}" if measured.undefined else ""
    return Facts(
        ("Pearson", f"{fixed(measured.pearson)}, or {fixed(measured.pearson_total)} with attention left free"),
        ("Kendall", f"{fixed(measured.kendall)}, over {counted(measured.texts, 'text')}{left_out}"),
        (
            "Deletion",
            f"without a fifth of the tokens, the probability falls by {fixed(falls.attention)} (most attended), "
            f"{fixed(falls.importance)} (most important) or {fixed(falls.random)} (random)",
        ),
    )
