"""What `xnlp score` prints: the answers first, then the mistakes, then the papers' measures."""

import shlex
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from xnlp_tui.core.errors import counted
from xnlp_tui.evaluation.figures import Evaluation
from xnlp_tui.evaluation.results import Results
from xnlp_tui.render.parts.sheet import Printed, heading
from xnlp_tui.render.parts.text import inert
from xnlp_tui.render.policy import applied, objections
from xnlp_tui.render.score import evaluation as render
from xnlp_tui.render.score.methods import compared
from xnlp_tui.render.score.predictions import prediction_columns
from xnlp_tui.render.score.slices import slices_report
from xnlp_tui.render.score.summary import Typed, next_steps, sentences, whose

_MOST_CONFUSIONS, _MOST_CLASSES, _LEAST_CONFIDENT = 5, 8, 5


def report(results: Results, typed: Typed, width: int) -> Group:
    evaluation = results.evaluation
    parts: list[RenderableType] = [*objections(results), title(results), Text(), summary(results), Text()]
    for purpose, command in next_steps(results, typed):
        line = inert(f"{purpose}: ", "dim") + inert(shlex.join(["xnlp", *command]))
        line.no_wrap, line.overflow = True, "ignore"  # a command that is broken over lines cannot be copied
        parts.append(line)
    if results.policy:
        parts.append(applied(results, results.policy))
    parts += [slices_report(evaluation.slices), *_mistakes(evaluation), *_worst_classes(evaluation, width)]
    doubtful = results.least_confident[:_LEAST_CONFIDENT].tolist()
    parts += [heading("Least confident predictions"), Printed(prediction_columns(results), doubtful)]
    if evaluation.labelled:
        parts += [heading("Error as more rows are accepted"), render.risk_chart(evaluation, 9, widest=80)]
    setting = f"neighbours in {results.space} · metric {evaluation.metric} · k = {evaluation.k}"
    parts += [heading("Measures", inert(setting).plain), render.measures(evaluation)]
    if evaluation.before_reduction:
        parts += [heading("Hub reduction by CSLS"), render.reduction(evaluation, evaluation.before_reduction)]
    if evaluation.labelled:
        parts.append(compared(results))
    if evaluation.agreement:
        parts += [heading("Attention against gradient importance"), render.agreement(evaluation.agreement)]
    return Group(*parts)


def title(results: Results) -> Text:
    evaluation, name = results.evaluation, Path(results.split.rows.source).name
    part = {"queries": "", "train": ", leave-one-out"}.get(evaluation.split, f", {evaluation.split}")
    return inert(name, "bold") + inert(f"{part}: {counted(evaluation.queries, 'row')}, by {whose(results)}")


def summary(results: Results) -> Text:
    first, *others = sentences(results)
    return Text("\n").join([inert(first, "bold"), *map(inert, others)])


def _mistakes(evaluation: Evaluation) -> list[RenderableType]:
    if not evaluation.confusions:
        return []
    name, columns = render.confusion_table(evaluation)
    return [heading(name), Printed(columns, evaluation.confusions[:_MOST_CONFUSIONS])]


def _worst_classes(evaluation: Evaluation, width: int) -> list[RenderableType]:
    classes, noun = evaluation.worst_classes(), "labels" if evaluation.multi_label else "classes"
    note = f"{_MOST_CLASSES} of {len(classes):,}; --format csv lists all" if len(classes) > _MOST_CLASSES else ""
    shown = classes[:_MOST_CLASSES]
    return [heading(f"Worst {noun}", note), Printed(render.class_columns(evaluation, shown, width), shown)]
