"""Searches a split against the references, and evaluates it."""

import time
from collections.abc import Sequence

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.analysis.evaluation import Confident, Setting, evaluate_scored, measure_all
from xnlp_tui.analysis.results import Scored
from xnlp_tui.analysis.scorer import Scorer
from xnlp_tui.data.rows import Rows
from xnlp_tui.errors import XnlpError, listing
from xnlp_tui.events import listening, notice, recording_notices
from xnlp_tui.labels import Labels, united
from xnlp_tui.runs.manifest import YOURS
from xnlp_tui.runs.results import Results
from xnlp_tui.runs.split import Split
from xnlp_tui.search.vectors import Vectors

_PROBE = 256  # queries, timed to estimate a leave-one-out search


class SplitScorer:
    """One view's references under one metric, prepared once for any number of splits."""

    def __init__(self, references: Split, space: str, metric: str) -> None:
        self._references, self._space, self._metric = references, space, metric
        vectors = Vectors.checked(references.views[space].vectors, references.rows.source)
        with recording_notices() as self._notices:
            self._scorer = Scorer(vectors, references.rows.labels.codes, metric)

    def results(self, split: Split, view: str, k: int) -> Results:
        """Rows of the train split never find themselves."""
        rows, references = split.rows, self._references.rows
        own = own_predictions(rows, references.labels.names) if view == YOURS else None
        truth = rows.labels.among(united(references.labels.names, own.names if own else [], rows.labels.names))
        if split is self._references:
            self._estimate_leave_one_out(k)
        with recording_notices() as notices:
            scored = self._search(split, k, own.among(truth.names).codes if own else None)
            methods = self._methods(view, scored, rows, truth.names)
            setting, agreement = Setting(view, split.name, self._metric), split.views[self._space].agreement
            measured = measure_all(methods, truth, chosen=next(iter(methods)))
            evaluation = evaluate_scored(
                setting, scored, references.labels, truth, measured, None if own else agreement
            )
            if unknown := evaluation.unknown_labels:
                notice(
                    f"{rows.source} has labels that no reference has, so no vote is right for them: {listing(unknown)}"
                )
            if strange := [each.label for each in evaluation.classes if each.predicted and not each.references]:
                notice(
                    f"{rows.source} predicts classes that no reference has, and their trust is 0: {listing(strange)}"
                )
        order = np.argsort(scored.trust, kind="stable")
        return Results(references, split, self._space, scored, truth, order, evaluation, self._notices + notices)

    def _search(self, split: Split, k: int, predicted: Int64 | None) -> Scored:
        if split is self._references:
            return self._scorer.leave_one_out(k, predicted)
        queries = Vectors.checked(split.views[self._space].vectors, split.rows.source)
        is_train = split.name == self._references.name
        left_out = np.searchsorted(self._references.rows.numbers, split.rows.numbers) if is_train else None
        return self._scorer.score(queries, k, predicted, left_out)

    def _methods(self, view: str, scored: Scored, rows: Rows, names: Sequence[str]) -> dict[str, Confident]:
        if view != YOURS:
            shares = (self._references.rows.labels.codes[scored.neighbours] == scored.predicted[:, None]).mean(axis=1)
            return {
                f"{view}/vote-trust": Confident(scored.predicted, scored.trust),
                f"{view}/vote-share": Confident(scored.predicted, shares),
            }
        methods = {f"{view}/classifier-trust": Confident(scored.predicted, scored.trust)}
        if rows.probabilities:
            stated = Labels(names, scored.predicted).among(_as_spelt_in(rows.probabilities.classes, names))
            values = rows.probabilities.values[np.arange(len(rows)), stated.codes]
            methods[f"{view}/probability"] = Confident(scored.predicted, np.where(stated.present, values, 0))
        return methods

    def _estimate_leave_one_out(self, k: int) -> None:
        references = self._scorer.references
        if len(references) < 100 * _PROBE:
            return
        with listening(lambda _: None):
            for _ in range(2):  # the first pass also compiles and packs
                started = time.perf_counter()
                self._scorer.score(references[:_PROBE], k)
        seconds = (time.perf_counter() - started) * len(references) / _PROBE
        about = f"{seconds / 60:.0f} minutes" if seconds > 100 else f"{max(1, seconds):.0f} s"
        notice(f"scoring {len(references):,} references leave-one-out takes about {about}")


def own_predictions(rows: Rows, classes: Sequence[str]) -> Labels:
    """The `predicted` column, or else the class of the highest probability."""
    if rows.probabilities and not rows.predicted.names:
        return Labels(_as_spelt_in(rows.probabilities.classes, classes), rows.probabilities.values.argmax(axis=1))
    if not rows.predicted.names:
        raise XnlpError(f"{rows.source} has no `predicted` or `prob_<label>` columns, which the view {YOURS!r} needs")
    if not rows.predicted.present.all():
        missing = rows.numbers[~rows.predicted.present].tolist()
        raise XnlpError(
            f"{rows.source} has no prediction in row {listing(missing)}; fill those in, or choose another --view"
        )
    return rows.predicted


def _as_spelt_in(headings: Sequence[str], classes: Sequence[str]) -> list[str]:
    """`PROB_SPAM` is the probability of `spam`: a heading's letter case says nothing."""
    known, stated = set(classes), set(headings)
    unclaimed = {name.casefold(): name for name in reversed(classes) if name not in stated}
    return [heading if heading in known else unclaimed.get(heading.casefold(), heading) for heading in headings]
