"""An audit: how much it found, the worst of each kind, and one finding with its evidence."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from xnlp_tui.auditing.decisions import Decision
from xnlp_tui.auditing.findings import KINDS, Finding, Related
from xnlp_tui.auditing.ranking import Audit
from xnlp_tui.core.errors import counted
from xnlp_tui.render.numbers import fixed
from xnlp_tui.render.sheet import Column, Facts, Printed, heading, number
from xnlp_tui.render.text import label, one_line

TITLES = {
    "label": ("Doubtful labels", "the score is the probability that the label is wrong"),
    "conflict": ("Conflicts", "rows that are alike, with different labels"),
    "leak": ("Leaks", "rows that an earlier file also has, which flatter the figures"),
    "duplicate": ("Duplicates", "rows that repeat an earlier one of their file"),
    "hub": ("Harmful hubs", "the score counts rows of other labels that have it as a neighbour"),
    "outlier": ("Outliers", "the score is in standard deviations of the distance to neighbours"),
}

_SHOWN = 10

RELATED_COLUMNS: list[Column[Related]] = [
    Column("File", lambda each: each.split, whole=True),
    number("Row", lambda each: each.row, str),
    Column("Label", lambda each: each.label),
    Column("Text", lambda each: each.text, one_line, stretch=True),
]


def report(audit: Audit) -> Group:
    likely = int((audit.found["label"].scores >= 0.5).sum())
    notes = {"label": f"  {likely:,} of them more likely wrong than right"}
    counts = Facts(
        *(
            (TITLES[kind][0], Text.assemble((f"{audit.count(kind):>7,}", "bold"), (notes.get(kind, ""), "dim")))
            for kind in KINDS
        )
    )
    parts: list[RenderableType] = [
        Text(f"Audit of {counted(len(audit.pool), 'row')}: {', '.join(audit.pool.roles)}\n", "bold"),
        counts,
    ]
    for kind in filter(audit.count, KINDS):
        worst = [audit.finding(kind, rank) for rank in range(min(_SHOWN, audit.count(kind)))]
        parts += [heading(*TITLES[kind]), Printed(finding_columns(worst[0]), worst)]
    return Group(*parts)


def finding_columns(sample: Finding) -> list[Column[Finding]]:
    """For findings of the sample's kind."""
    columns: list[Column[Finding]] = [
        Column("File", lambda each: each.split, whole=True),
        number("Row", lambda each: each.row, str),
        number(
            "Score", lambda each: each.score, lambda value: fixed(value, {"hub": 0, "outlier": 1}.get(sample.kind, 3))
        ),
        Column("Label", lambda each: each.label),
    ]
    if sample.kind in ("conflict", "leak", "duplicate"):
        columns.append(Column("Like", lambda each: f"{each.related[0].split} {each.related[0].row}", whole=True))
    if sample.suggested is not None:
        columns.append(Column("Suggested" if sample.kind == "label" else "Its label", lambda each: each.suggested))
    return (
        columns if sample.text is None else [*columns, Column("Text", lambda each: each.text, one_line, stretch=True)]
    )


def row_title(row: Finding | Related) -> str:
    return f"{row.split} row {row.row} · {row.label or 'no label'}"


def kind_bar(audit: Audit, shown: str) -> Text:
    tabs = (Text(f"{kind} {audit.count(kind):,}", "bold underline" if kind == shown else "dim") for kind in KINDS)
    return Text(" · ", no_wrap=True).join(tabs)


def decided(decision: Decision | None) -> Text:
    if decision is None:
        return Text()
    if decision.action == "relabel":
        return Text("→ ", "yellow") + label(decision.label, "yellow")
    return Text("keep", "green") if decision.action == "keep" else Text("drop", "red")


def tally(decisions: Sequence[Decision]) -> str:
    words = {"keep": "kept", "relabel": "relabelled", "drop": "dropped"}
    return ", ".join(f"{sum(each.action == action for each in decisions):,} {word}" for action, word in words.items())
