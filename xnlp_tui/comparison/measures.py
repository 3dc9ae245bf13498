"""From pairs of predictions to a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.risk import risk_curve
from xnlp_tui.comparison.figures import ClassChange, Comparison, ConfusionChange, SideFigures, SliceChange
from xnlp_tui.comparison.pairs import Paired, Pairs
from xnlp_tui.core.copies import copy_keys
from xnlp_tui.core.labels import LabelSets, natural_order, united
from xnlp_tui.evaluation.classes import confusion_counts, f1_scores, rows_by_class
from xnlp_tui.evaluation.significance import LEVEL, Interval, bootstrap, holm, mcnemar, tango
from xnlp_tui.grouping.groups import Groups, group_by

_MOST_CONFUSIONS = 100

Change = TypeVar("Change", ClassChange, SliceChange)


def measure(pairs: Pairs, by: Sequence[str] = ()) -> Comparison:
    rows, fixed, broken = (int(each.sum()) for each in (pairs.truth.present, pairs.fixed, pairs.broken))
    columns = {column.heading: column for column in map(pairs.column, by)}
    groups, is_several = list(map(group_by, columns.values())), isinstance(pairs.truth, LabelSets)
    classes = sorted(
        _labels(pairs) if is_several else _classes(pairs),
        key=lambda each: (each.fixed - each.broken, each.difference, natural_order(each.label)),
    )
    slices = [each for column in groups for each in _slices(pairs, column)]
    marked = iter(holm([each.p_value for each in classes] + [each.p_value for each in slices]).tolist())

    def mark(each: Change) -> Change:
        return replace(each, mark="better" if each.fixed > each.broken else "worse") if next(marked) else each

    a, b = _side_figures(pairs, pairs.a), _side_figures(pairs, pairs.b)
    areas = None if a.aurc is None or b.aurc is None else b.aurc - a.aurc
    return Comparison(
        rows=rows,
        a=a,
        b=b,
        difference=(fixed - broken) / rows if rows else None,
        interval=tango(fixed, broken, rows) if rows else None,
        p_value=mcnemar(fixed, broken),
        fixed=fixed,
        broken=broken,
        verdict=_verdict(fixed, broken),
        changed=int(pairs.differ.sum()),
        aurc_difference=areas,
        aurc_interval=None if areas is None else _aurc_interval(pairs, areas),
        multi_label=is_several,
        matched_by=pairs.matched_by,
        left_out=pairs.left_out,
        classes=list(map(mark, classes)),
        slices=list(map(mark, slices)),
        confusions=_confusions(pairs),
        notes=[*pairs.notes, *(note for column in groups for note in column.notes), *_copy_notes(pairs, fixed, broken)],
        _pairs=pairs,
        _columns={heading: column.cells for heading, column in columns.items()},
    )


def _verdict(fixed: int, broken: int) -> Literal["better", "worse", "unclear"]:
    return "unclear" if mcnemar(fixed, broken) > LEVEL else "better" if fixed > broken else "worse"


def _side_figures(pairs: Pairs, part: Paired) -> SideFigures:
    side, labelled = part.side, pairs.truth.present
    method = side.results.predictions.method if side.results else None
    if not labelled.any():
        return SideFigures(side.source, method, None, None, None, None)
    wrong, confidence = part.wrong[labelled], part.confidence
    aurc = None if confidence is None else float(risk_curve(confidence[labelled], wrong).mean())
    f1 = f1_scores(part.predicted, pairs.truth, pairs.classes)
    return SideFigures(side.source, method, float((~wrong).mean()), aurc, *f1)


def _aurc_interval(pairs: Pairs, difference: float) -> Interval:
    parts: Sequence[Any] = pairs.a.confidence, pairs.a.wrong, pairs.b.confidence, pairs.b.wrong
    columns = [each[pairs.truth.present] for each in parts if each is not None]
    order = np.lexsort(columns)  # so that the order of the rows cannot matter
    sure_a, wrong_a, sure_b, wrong_b = (each[order] for each in columns)

    def of(rows: Int64) -> Float64:
        gaps = risk_curve(sure_b[rows], wrong_b[rows]) - risk_curve(sure_a[rows], wrong_a[rows])
        return np.asarray(gaps.mean(axis=1))

    return bootstrap(of, len(order), difference)


def _tally(pairs: Pairs, codes: Int64, count: int) -> Iterator[tuple[int, int, float, float, float, int, int]]:
    """Of each group that has labelled rows: its code, its size, both accuracies, their difference, fixed and broken."""
    masks = pairs.truth.present, pairs.a.wrong, pairs.fixed, pairs.broken
    counts = zip(*(np.bincount(codes[mask], minlength=count).tolist() for mask in masks), strict=True)
    for code, (rows, wrong, fixed, broken) in enumerate(counts):
        if rows:
            right, gain = rows - wrong, fixed - broken
            yield code, rows, right / rows, (right + gain) / rows, gain / rows, fixed, broken


def _classes(pairs: Pairs) -> Iterator[ClassChange]:
    for code, rows, a, b, difference, fixed, broken in _tally(pairs, pairs.truth.codes, len(pairs.truth.names)):
        yield ClassChange(pairs.truth.names[code], rows, a, b, difference, fixed, broken, mcnemar(fixed, broken))


def _slices(pairs: Pairs, groups: Groups) -> Iterator[SliceChange]:
    for code, rows, a, b, difference, fixed, broken in _tally(pairs, groups.codes, len(groups.values)):
        interval, p_value = tango(fixed, broken, rows), mcnemar(fixed, broken)
        yield SliceChange(groups.column, groups.values[code], rows, a, b, difference, interval, fixed, broken, p_value)


def _labels(pairs: Pairs) -> Iterator[ClassChange]:
    columns = [each[pairs.truth.present].compact() for each in (pairs.truth, pairs.a.predicted, pairs.b.predicted)]
    names = united(*(each.classes for each in columns))
    for name, true, *said in zip(names, *(rows_by_class(each, names) for each in columns), strict=True):
        wrong = [np.setxor1d(true, each, assume_unique=True) for each in said]
        a, b = (1 - len(errors) / max(1, len(true) + len(each)) for errors, each in zip(wrong, said, strict=True))
        both = len(np.intersect1d(wrong[0], wrong[1], assume_unique=True))
        fixed, broken = len(wrong[0]) - both, len(wrong[1]) - both
        yield ClassChange(name, len(true), a, b, b - a, fixed, broken, mcnemar(fixed, broken))


def _confusions(pairs: Pairs) -> list[ConfusionChange]:
    a, b = (confusion_counts(part.predicted, pairs.truth) for part in (pairs.a, pairs.b))
    moved = sorted((a - b) + (b - a), key=lambda pair: (-abs(b[pair] - a[pair]), pair[0] or "", pair[1] or ""))
    return [ConfusionChange(*pair, a[pair], b[pair]) for pair in moved[:_MOST_CONFUSIONS]]


def _copy_notes(pairs: Pairs, fixed: int, broken: int) -> list[str]:
    """The test takes each row as fresh evidence, which a copy is not."""
    if _verdict(fixed, broken) == "unclear" or pairs.cell("texts", 0) is None:
        return []
    texts = [
        [pairs.cell("texts", pair) or "" for pair in mask.nonzero()[0].tolist()] for mask in (pairs.fixed, pairs.broken)
    ]
    distinct_fixed, distinct_broken = (len(set(copy_keys(each))) for each in texts)
    if _verdict(distinct_fixed, distinct_broken) == _verdict(fixed, broken):
        return []
    return [
        f"the verdict rests on copies: with each text counted once, B fixes {distinct_fixed:,} and breaks "
        f"{distinct_broken:,}, and the verdict is {_verdict(distinct_fixed, distinct_broken)}"
    ]
