"""The page of `xnlp score`."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest
from pathlib import Path

import numpy as np
from markupsafe import Markup

from xnlp_tui.auditing.findings import classes_in
from xnlp_tui.core.errors import counted
from xnlp_tui.core.events import progress
from xnlp_tui.evaluation.figures import Confusion, Evaluation, Slice
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.slices import groups_in
from xnlp_tui.explanation.explainer import Explainer
from xnlp_tui.render.html.listing import Listing
from xnlp_tui.render.html.page import Block, Page, Section, Tile
from xnlp_tui.render.html.rows import MOST_ROWS, SLOWLY_WEIGHED, Tags, explained
from xnlp_tui.render.parts.chart import Axis, Chart, Series
from xnlp_tui.render.parts.numbers import fixed, percent, share
from xnlp_tui.render.parts.sheet import heading
from xnlp_tui.render.parts.text import one_line
from xnlp_tui.render.policy import applied, objections
from xnlp_tui.render.score import evaluation as render
from xnlp_tui.render.score.methods import method_columns, method_notes
from xnlp_tui.render.score.predictions import confusion_title, prediction_columns
from xnlp_tui.render.score.slices import slice_columns, slice_title, with_kept
from xnlp_tui.render.score.summary import Typed, low_error, next_steps, sentences, whose


def score_page(results: Results, explainer: Explainer, typed: Typed, kept: Mapping[str, Sequence[str]]) -> str:
    evaluation, tags = results.evaluation, Tags()
    answer, *others = sentences(results)
    part = {"queries": "", "train": ", leave-one-out"}.get(evaluation.split, f" of the {evaluation.split} split")
    policy = [Section("Policy", "", applied(results, results.policy).renderables[1:])] if results.policy else []
    sections = [*policy, *_charts(results), *_groups(evaluation, tags)]
    with progress("Explaining rows") as advance:
        sections += [_rows(results, explainer, kept, tags, advance), _measures(results)]
        return Page(
            "score",
            Path(results.split.rows.source).name,
            f"{counted(evaluation.queries, 'row')}{part}, predicted by {whose(results)}",
            answer,
            others,
            warnings=[each.plain.strip() for each in objections(results)],
            commands=[(purpose, shlex.join(["xnlp", *words])) for purpose, words in next_steps(results, typed)],
            notes=results.notes,
            tiles=list(_tiles(evaluation)),
            sections=sections,
            holds_texts=results.split.rows.texts is not None or results.references.texts is not None,
        ).html()


def _tiles(evaluation: Evaluation) -> Iterator[Tile]:
    if not evaluation.labelled:
        yield Tile(f"{evaluation.queries:,}", "rows")
        yield Tile(f"{sum(bool(each.predicted) for each in evaluation.classes):,}", "classes predicted")
        yield Tile(fixed(evaluation.mean_trust, 2), "mean trust, from 0 to 1")
        return
    if evaluation.multi_label:
        yield Tile(percent(evaluation.micro_f1), "F1 over all labels")
    yield Tile(percent(evaluation.accuracy), f"of rows are {'wholly ' * evaluation.multi_label}right")
    if found := low_error(evaluation):
        yield Tile(percent(found[1].coverage), f"could be accepted at {share(found[0])} error")
    yield Tile(percent(evaluation.macro_f1), f"F1 of the average {'label' if evaluation.multi_label else 'class'}")
    if not evaluation.multi_label:
        yield Tile(f"{evaluation.errors:,}", f"wrong, of {evaluation.labelled:,} labelled")


def _charts(results: Results) -> Iterator[Section]:
    evaluation = results.evaluation
    if not evaluation.labelled:
        meaning = "Below a trust of 0.5, training rows of another class are nearer than those of the predicted one."
        yield Section("Trust", meaning, [render.trust_chart(evaluation, 0)], is_half=True)
        return
    meaning = "The error among the accepted rows, as ever less sure ones are let in. Lower is better."
    yield Section("Risk and coverage", meaning, [render.risk_chart(evaluation, 0)], is_half=True)
    points = [(each.confidence, each.accuracy) for each in evaluation.charts.calibration]
    is_chance = results.predictions.source.confidence.is_probability
    low = np.floor(10 * min(chain(*points), default=0)) / 10 if is_chance else None
    ideal = [Series("as sure as it is right", [(min(low, 0.9),) * 2, (1, 1)], "dim", "·")] if low is not None else []
    chart = Chart(
        [*ideal, Series("", points), Series("", points, mark="•")],
        Axis("trust" if results.predictions.source.confidence.is_trust else "confidence"),
        Axis("share right", lambda value: percent(value, 0), high=1),
    )
    reading = (
        "Below the line, it is too sure." if is_chance else "This confidence is no probability: it should only rise."
    )
    yield Section("Calibration", f"How often it is right in each tenth of the rows. {reading}", [chart], is_half=True)


def _groups(evaluation: Evaluation, tags: Tags) -> Iterator[Section]:
    """Each of their lines leads to its rows."""

    def of_slice(each: Slice) -> tuple[str, str]:
        return tags.of(each.column, each.value), slice_title(each.column, each.value)

    def of_confusion(each: Confusion) -> tuple[str, str]:
        return tags.of(None, each.label, each.predicted), one_line(confusion_title(each), 120).plain

    for column, grouped in groupby(evaluation.slices, lambda each: each.column):
        slices = list(grouped)
        first, *others = slice_columns(slices)
        columns = [replace(first, heading="Slice"), *others]
        listing = Listing(columns, slices, len(slices), "slices", at_first=31, bars=["Accuracy"], leads_to=of_slice)
        meaning = "A slice is called worse or better than the rest only if chance would not explain it."
        yield Section(f"By {one_line(column, 40).plain}", meaning * bool(evaluation.labelled), [listing])
    if confusions := evaluation.confusions:
        title, pair = render.confusion_table(evaluation)
        mistakes = Listing(
            pair, confusions, len(confusions), "mistakes", "--format json has more", leads_to=of_confusion
        )
        yield Section(title, "Choose one to see its rows.", [mistakes])
    classes, noun = evaluation.worst_classes(), "labels" if evaluation.multi_label else "classes"
    table = Listing(
        [each for each in render.class_columns(evaluation, classes, 200) if each.heading not in ("Chance", "Top hub")],
        classes,
        len(classes),
        noun,
        chosen="worst",
        most_bytes=900_000,
        bars=["F1" if evaluation.labelled else "Trust"],
        leads_to=lambda each: (tags.of(each.label), one_line(each.label, 60).plain),
    )
    yield Section(noun.capitalize(), "The worst come first. Choose one to see its rows, or a heading to sort.", [table])


def _rows(
    results: Results,
    explainer: Explainer,
    kept: Mapping[str, Sequence[str]],
    tags: Tags,
    advance: Callable[[int], object],
) -> Section:
    """Where not all fit, the least confident take turns with the mistakes, of which the surest come first."""
    order, evaluation = results.least_confident, results.evaluation
    turns = zip_longest(order[:MOST_ROWS].tolist(), order[results.wrong[order]][::-1][:MOST_ROWS].tolist())
    ranks = {place: rank for rank, place in enumerate(dict.fromkeys(p for p in chain(*turns) if p is not None))}
    columns = [groups_in(results, name) for name in dict.fromkeys(each.column for each in evaluation.slices)]

    def tags_of(place: int) -> Iterator[str]:
        true, said = results.truth.value(place), results.predicted.value(place)
        yield from (tags.of(name) for name in dict.fromkeys([*classes_in(true), *classes_in(said)]))
        yield from (tags.of(each.column, each.values[each.codes[place]]) for each in columns)
        if not results.wrong[place]:
            return
        yield "wrong"
        if evaluation.multi_label:
            yield from (tags.of(None, name, None) for name in classes_in(true) if name not in classes_in(said))
            yield from (tags.of(None, None, name) for name in classes_in(said) if name not in classes_in(true))
        else:
            yield tags.of(None, results.truth.name(place), results.predicted.name(place))

    def detail(place: int) -> Markup:
        advance(1)
        return explained(explainer.weighed(results, place, quickly=ranks[place] >= SLOWLY_WEIGHED))

    listing = Listing(
        with_kept(prediction_columns(results), kept),
        ranks,
        evaluation.queries,
        way_out="--rows --format csv lists all",
        chosen="least confident and the wrong" if results.wrong.any() else "least confident",
        order=lambda place: (results.predictions.confidence[place], place),
        most_bytes=None,
        at_first=15,
        detail=detail,
        tags=tags_of,
        filters={"Wrong": "wrong"} if results.wrong.any() else {},
    )
    return Section("Rows", "The least confident come first. Open one for its words and its neighbours.", [listing])


def _measures(results: Results) -> Section:
    evaluation = results.evaluation
    blocks: list[Block] = [render.measures(evaluation)]
    if evaluation.before_reduction:
        blocks += [heading("Hub reduction by CSLS"), render.reduction(evaluation, evaluation.before_reduction)]
    if evaluation.labelled:
        methods = Listing(method_columns(results), evaluation.methods, len(evaluation.methods), "methods", at_first=40)
        blocks += [heading("Methods", "areas ×1000; lower is better"), methods, method_notes(results)]
    if evaluation.agreement:
        blocks += [heading("Attention against gradient importance"), render.agreement(evaluation.agreement)]
    setting = f"Neighbours are found in {results.space}, by {evaluation.metric} distance, with k = {evaluation.k}."
    return Section("Measures", setting, blocks)
