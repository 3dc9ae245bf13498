"""Accuracy in each slice of the rows, and which slices differ from the rest by more than chance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.evaluation.figures import Slice
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.significance import fisher, holm, wilson
from xnlp_tui.grouping.columns import named_column
from xnlp_tui.grouping.groups import Groups, group_by


def groups_in(results: Results, name: str) -> Groups:
    return group_by(named_column(results.split.rows, name, results.predicted))


def sliced(results: Results, by: Sequence[str]) -> Results:
    """With the slices of these columns in its evaluation."""
    if not by:
        return results
    columns = list({groups.column: groups for groups in (groups_in(results, name) for name in by)}.values())
    figures = slice_figures(
        columns, results.truth.present, results.wrong, results.predictions.trust, results.split.copy_groups
    )
    notes = [*results.notes, *(note for groups in columns for note in groups.notes)]
    return replace(results, evaluation=replace(results.evaluation, slices=figures), notes=notes)


def slice_figures(columns: Sequence[Groups], labelled: Bool, wrong: Bool, trust: Float64, copies: Int64) -> list[Slice]:
    """Each slice is tested against the rest of its column, and Holm's correction runs over all columns."""
    tested = [each for groups in columns for each in _tested(groups, labelled, wrong, trust, copies)]
    marked = holm([p_value for _, p_value in tested]).tolist()
    return [
        each if is_marked else replace(each, mark=None) for (each, _), is_marked in zip(tested, marked, strict=True)
    ]


def _tested(
    groups: Groups, labelled: Bool, wrong: Bool, trust: Float64, copies: Int64
) -> Iterator[tuple[Slice, float]]:
    codes, count = groups.codes, len(groups.values)
    rows, checked, right = (
        np.bincount(some, minlength=count) for some in (codes, codes[labelled], codes[labelled & ~wrong])
    )
    order = np.argsort(trust)  # so that the sums are the same in any row order
    trusts = np.bincount(codes[order], trust[order], count)
    # A copy is no fresh evidence, so the test takes each slice at Kish's effective number of rows.
    cells, sizes = np.unique_counts(copies[labelled] * count + codes[labelled])
    worth = checked / np.maximum(1, np.bincount(cells % count, sizes**2, count))
    fresh, fresh_right = np.rint(worth * checked).astype(int), np.rint(worth * right).astype(int)
    for code, value in enumerate(groups.values):
        figures = Slice(groups.column, value, int(rows[code]), None, None, 0, float(trusts[code] / rows[code]))
        if not (size := int(checked[code])):
            yield figures, 1.0
            continue
        accuracy, others = int(right[code]) / size, (fresh_right.sum() - fresh_right[code], fresh.sum() - fresh[code])
        figures = replace(figures, accuracy=accuracy, interval=wilson(int(right[code]), size), labelled=size)
        is_worse = fresh_right[code] * others[1] < others[0] * fresh[code]
        yield replace(figures, mark="worse" if is_worse else "better"), fisher(fresh_right[code], fresh[code], *others)
