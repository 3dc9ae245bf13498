"""The page of `xnlp compare`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest
from pathlib import Path

import numpy as np
from markupsafe import Markup

from xnlp_tui.auditing.findings import classes_in
from xnlp_tui.comparison.figures import Comparison, ConfusionChange, SliceChange, pairs_of
from xnlp_tui.comparison.pairs import Pairs
from xnlp_tui.core.errors import counted
from xnlp_tui.core.events import progress
from xnlp_tui.evaluation.curves import calibration, risk_coverage
from xnlp_tui.evaluation.session import Session
from xnlp_tui.explanation.explainer import Explainer
from xnlp_tui.grouping.groups import group_by
from xnlp_tui.render import comparison as render
from xnlp_tui.render.html.listing import Listing
from xnlp_tui.render.html.page import Page, Section, Tile
from xnlp_tui.render.html.rows import MOST_ROWS, SLOWLY_WEIGHED, Tags, explained, opened
from xnlp_tui.render.parts.chart import Axis, Chart, Series
from xnlp_tui.render.parts.numbers import percent
from xnlp_tui.render.parts.sheet import Column, number
from xnlp_tui.render.parts.text import one_line
from xnlp_tui.render.score.slices import slice_title, with_kept


def compare_page(comparison: Comparison, by: Sequence[str]) -> str:
    pairs, tags = pairs_of(comparison), Tags()
    columns, sides = render.side_columns(comparison), render.side_rows(comparison)
    a, b = (columns[1].value(side) for side in sides)
    models = Section("Models", render.ranking(comparison) or "", [Listing(columns, sides, 2, "models")])
    by_what = comparison.matched_by
    tone = {"better": "good", "worse": "bad", "unclear": ""}[comparison.verdict]
    tiles = [
        Tile(percent(comparison.a.accuracy), "right by A"),
        Tile(percent(comparison.b.accuracy), "right by B"),
        Tile(render.points(comparison.difference), f"points; likely {render.span(comparison.interval)}", tone),
        Tile(f"{comparison.fixed:,}", "rows fixed by B"),
        Tile(f"{comparison.broken:,}", "rows broken by B"),
    ]
    with progress("Explaining rows") as advance:
        return Page(
            "compare",
            f"{a} → {b}" if a != b else Path(a).name,
            f"A against B on {counted(len(pairs.places), 'row')}" + f", matched by {by_what}" * bool(by_what),
            render.verdict(comparison),
            render.sentences(comparison),
            tone,
            notes=comparison.notes,
            tiles=tiles if comparison.rows else (),
            sections=[models, *_charts(pairs), *_groups(comparison, tags), _rows(pairs, by, tags, advance)],
            holds_texts=pairs.cell("texts", 0) is not None,
        ).html()


def _charts(pairs: Pairs) -> Iterator[Section]:
    labelled, risks, bins = pairs.truth.present, list[Series](), list[Series]()
    for name, style, part in ("A", "yellow", pairs.a), ("B", "cyan", pairs.b):
        if (confidence := part.confidence) is not None and labelled.any():
            known = confidence[labelled], part.wrong[labelled]
            risks.append(Series(name, [point[:2] for point in risk_coverage(*known)], style))
            points = [each[:2] for each in calibration(*known)]
            bins += [Series(name, points, style), Series("", points, style, "•")]
    if not risks:
        return
    accepted = Axis("share accepted, surest first", lambda value: percent(value, 0), 0, 1)
    meaning = "The error among the accepted rows, as ever less sure ones are let in. Lower is better."
    yield Section("Risk and coverage", meaning, [Chart(risks, accepted, Axis("error", percent, 0))], is_half=True)
    chart = Chart(bins, Axis("confidence"), Axis("share right", lambda value: percent(value, 0), high=1))
    meaning = "How often each is right at each level of its own confidence. A dot is about a tenth of the rows."
    yield Section("Calibration", meaning, [chart], is_half=True)


def _groups(comparison: Comparison, tags: Tags) -> Iterator[Section]:
    def of_slice(each: SliceChange) -> tuple[str, str]:
        return tags.of(each.column, each.value), slice_title(each.column, each.value)

    clearly = "One is clearly worse or better only if chance would not explain it. Choose one to see its rows."
    first, *others = render.slice_columns(comparison)
    for column, grouped in groupby(comparison.slices, lambda each: each.column):
        slices, columns = list(grouped), [replace(first, heading="Slice"), *others]
        listing = Listing(columns, slices, len(slices), "slices", at_first=31, leads_to=of_slice)
        yield Section(f"By {one_line(column, 40).plain}", clearly, [listing])
    if classes := comparison.classes:
        noun = "labels" if comparison.multi_label else "classes"
        table = Listing(
            render.class_columns(comparison),
            sorted(classes, key=lambda each: -abs(each.fixed - each.broken)),
            len(classes),
            noun,
            chosen="most changed",
            order=lambda each: (each.fixed - each.broken, each.difference),
            most_bytes=900_000,
            leads_to=lambda each: (tags.of(each.label), one_line(each.label, 60).plain),
        )
        meaning = f"A and B are {render.class_meaning(comparison)}, and the greatest loss comes first. {clearly}"
        yield Section(noun.capitalize(), meaning, [table])
    yield from _confusions(comparison)


def _confusions(comparison: Comparison) -> Iterator[Section]:
    if not (moved := comparison.confusions):
        return
    names: list[Column[ConfusionChange]] = [
        Column("Missed label" if comparison.multi_label else "Label", lambda each: each.label),
        Column("Stray label" if comparison.multi_label else "Taken for", lambda each: each.predicted),
    ]
    counts: list[Column[ConfusionChange]] = [
        number("By A", lambda each: each.a),
        number("By B", lambda each: each.b),
        number("Change", lambda each: each.b - each.a, "{:+,}".format),
    ]
    listing = Listing([*names, *counts], moved, len(moved), "mistakes")
    yield Section("Confusions", "The mistakes whose number of rows changed most.", [listing])


def _rows(pairs: Pairs, by: Sequence[str], tags: Tags, advance: Callable[[int], object]) -> Section:
    """Where not all fit, the broken take turns with the fixed."""
    listed, named = pairs.listed(with_changed=True), list(map(pairs.column, by))
    turns = zip_longest(*(np.flatnonzero(mask)[:MOST_ROWS].tolist() for mask in (pairs.broken, pairs.fixed)))
    wanted = chain((pair for pair in chain(*turns) if pair is not None), listed[:MOST_ROWS].tolist())
    ranks, groups = {pair: rank for rank, pair in enumerate(dict.fromkeys(wanted))}, list(map(group_by, named))
    runs = [
        (name, part, results, Explainer(Session(results.run)))
        for name, part in (("A", pairs.a), ("B", pairs.b))
        if (results := part.side.results)
    ]

    def tags_of(pair: int) -> Iterator[str]:
        yield pairs.change(pair)
        values = (labels.value(pair) for labels in (pairs.truth, pairs.a.predicted, pairs.b.predicted))
        yield from map(tags.of, dict.fromkeys(name for value in values for name in classes_in(value)))
        yield from (tags.of(each.column, each.values[each.codes[pair]]) for each in groups)

    def detail(pair: int) -> Markup:
        advance(1)
        quickly = ranks[pair] >= SLOWLY_WEIGHED
        seen = [
            explained(explainer.weighed(results, int(part.places[pair]), quickly), f"As {name} sees it")
            for name, part, results, explainer in runs
        ]
        return Markup().join(seen) or opened("", pairs.cell("texts", pair))

    columns = with_kept(render.row_columns(pairs), dict(column[:2] for column in named))
    if pairs.truth.present.any():
        columns.insert([each.heading for each in columns].index("A predicts"), Column("Label", pairs.truth.name))
    listing = Listing(
        columns,
        ranks,
        len(listed),
        way_out="--rows --format csv lists all that were fixed or broken",
        chosen="first broken and fixed",
        order=lambda pair: (not pairs.broken[pair], not pairs.fixed[pair], pair),
        most_bytes=None,
        at_first=15,
        detail=detail if runs or pairs.cell("texts", 0) is not None else None,
        tags=tags_of,
        filters={"Broken": "broken", "Fixed": "fixed"} if pairs.truth.present.any() else {},
    )
    return Section("Rows", "Those that A and B predict differently.", [listing if len(listed) else "There are none."])
