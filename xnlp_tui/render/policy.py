"""A policy: its promise in plain words, and what it does with some rows."""

from dataclasses import asdict
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from xnlp_tui.calibration.thresholds import Cut, Thresholds
from xnlp_tui.core.errors import counted
from xnlp_tui.evaluation.results import Results
from xnlp_tui.prediction.policy import Outcome, Policy
from xnlp_tui.render.chart import Axis, Chart, Series
from xnlp_tui.render.numbers import percent, share
from xnlp_tui.render.sheet import Facts, heading
from xnlp_tui.render.text import inert


def promise(policy: Policy) -> Text:
    return Text.assemble(
        (f"At most {share(policy.max_error)} of accepted predictions are wrong", "bold"),
        f", with {share(1 - policy.delta)} confidence.",
    )


def certificate(policy: Policy) -> Group:
    rule = Facts(
        ("Method", inert(policy.method)),
        (
            "Accepts",
            f"a confidence of at least {policy.threshold:.6g}, unless novelty is above {policy.novelty_cut:.4g}",
        ),
        ("Certified on", inert(f"{counted(policy.calibration.rows, 'row')} of {policy.source}")),
    )
    conditions = (
        "New rows are drawn and labelled like these. `score --policy` warns of drift, but cannot see every change.",
        f"These rows were not unusually easy. That is the {share(policy.delta)} risk, and it grows if you certify "
        "several methods on them and keep the best.",
        "Error is counted over all accepted rows in the long run, not within each class or batch.",
    )
    return Group(
        promise(policy),
        Text(),
        rule,
        heading("On those rows"),
        outcome(policy.calibration),
        heading("It holds if"),
        Facts(*(("•", text) for text in conditions)),
    )


def outcome(counts: Outcome) -> RenderableType:
    def part(count: int, note: str = "") -> Text:
        figures = f"{percent(count / counts.rows):>6}", f"  {counted(count, 'row')}{note}"
        return Text.assemble((figures[0], "bold"), (figures[1], "dim"))

    wrong = (
        f"; {counts.errors:,} wrong, which is {percent(counts.errors / counts.labelled, 2)}" if counts.labelled else ""
    )
    return Facts(
        ("accept", part(counts.accept, wrong)),
        ("review", part(counts.review)),
        ("out_of_scope", part(counts.out_of_scope)),
    )


def applied(results: Results, policy: Policy) -> Group:
    lapsed = Text("Drift: these rows are more novel than the calibration rows, so the promise lapses.", "bold red")
    title = heading("Policy") + inert(f"  by {policy.method}", "dim")
    return Group(title, lapsed if results.has_drifted else promise(policy), outcome(results.outcome()))


def cut_figures(thresholds: Thresholds, cut: Cut) -> RenderableType:
    rows, in_scope = len(thresholds.results.split.rows), len(thresholds.in_scope)
    counts = Outcome(cut.accepted, in_scope - cut.accepted, rows - in_scope, cut.labelled, cut.errors)
    bound = f"; these rows certify it at {share(cut.bound)} error" if cut.bound else ""
    return Group(Text.assemble((f"Confidence of at least {cut.threshold:.4g}", "bold"), bound), outcome(counts))


def cut_chart(thresholds: Thresholds, cut: Cut, height: int) -> RenderableType:
    def points(*cuts: Cut) -> list[tuple[float, float]]:
        rows = len(thresholds.results.split.rows)
        return [(each.accepted / rows, each.errors / each.labelled) for each in cuts if each.labelled]

    series = [Series("", points(*thresholds.cuts)), Series("this threshold", points(cut), "bold yellow", "◆")]
    x = Axis("share accepted", lambda value: percent(value, 0), 0, 1)
    return Chart(series, x, Axis("error", percent, 0), height) if series[0].points else Text("It needs labels.", "dim")


def policy_figures(results: Results, policy: Policy) -> dict[str, Any]:
    """The key `policy` of `score`'s JSON."""
    rule = {key: getattr(policy, key) for key in ("method", "threshold", "max_error", "delta")}
    return {**rule, **asdict(results.outcome()), "drift": results.has_drifted}
