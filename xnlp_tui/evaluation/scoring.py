"""Searches a split against the references in each view, and evaluates it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_store.reader import Address
from xnlp_tui.core.errors import listing
from xnlp_tui.core.events import listening, notice, recording_notices
from xnlp_tui.core.labels import Labels, as_spelt_in, united
from xnlp_tui.evaluation.figures import Fit, Judged
from xnlp_tui.evaluation.measures import Setting, evaluate_scored, measure_all
from xnlp_tui.evaluation.results import Results
from xnlp_tui.prediction.evidence import LEADERS, Classifier, Evidence, Voters
from xnlp_tui.prediction.methods import fit_on_dev, judge
from xnlp_tui.prediction.neighbours import Scorer
from xnlp_tui.prediction.settings import Search
from xnlp_tui.runs.manifest import YOURS, View, unfitted
from xnlp_tui.runs.split import Split
from xnlp_tui.search.hardware import Hardware
from xnlp_tui.search.vectors import Vectors

_PROBE = 256  # queries, timed to estimate a leave-one-out search


class Searched(NamedTuple):
    split: Split
    evidence: Evidence
    truth: Labels
    notices: list[str]


class RunScorer:
    """A run's references under one metric, prepared once for any number of splits."""

    def __init__(
        self,
        references: Split,
        views: Sequence[View],
        metric: str,
        hardware: Hardware,
        address_of: Callable[[str], Address | None] = lambda _: None,
    ) -> None:
        self.metric, self._references, self._views = metric, references, {view.name: view for view in views}
        self._hardware, self._address_of = hardware, address_of
        self._scorers: dict[str, tuple[Scorer, list[str]]] = {}

    def search(self, split: Split, search: Search, is_fused: bool) -> Searched:
        """In every view that the split has. Rows of the train split never find themselves."""
        rows, classes = split.rows, self._references.rows.labels
        own = {name: self._own_predictions(split, name) for name in [YOURS, *split.views]}
        names = united(classes.names, *(each.names for each in own.values() if each is not None), rows.labels.names)
        wanted = {name: each.among(names).codes for name, each in own.items() if each is not None}
        left_out = np.searchsorted(self._references.rows.numbers, rows.numbers) if split.name == "train" else None
        if split is self._references:
            estimate_leave_one_out(self._scorer(next(iter(split.views))), len(split.views))
        evidence = Evidence(len(rows), len(classes.names), {}, {})
        with recording_notices() as notices:
            for space in split.views:
                scorer = self._scorer(space)
                queries = (
                    scorer.references
                    if split is self._references
                    else Vectors.checked(split.views[space].vectors, rows.source)
                )
                judged_here = [
                    name for name in wanted if name == space or (name, space) == (YOURS, next(iter(self._views)))
                ]
                for name in judged_here or [""]:  # one search finds the leader of one wanted class
                    nearest = scorer.search(queries, search.k, wanted.get(name), left_out, LEADERS if is_fused else 2)
                    if name:
                        evidence.classifiers[name] = Classifier(
                            scorer.of_wanted(nearest), *self._scores(split, name, names)
                        )
                voted = scorer.without_hubs(queries, search.k, left_out) if search.hubness else scorer.of_vote(nearest)
                evidence.voters[space] = Voters(
                    voted, classes.codes[voted.neighbours], nearest.leader_classes, nearest.leader_distances
                )
                for name in judged_here if search.hubness else ():
                    own_view = evidence.classifiers[name]
                    reordered = own_view.scored._replace(neighbours=voted.neighbours, distances=voted.distances)
                    evidence.classifiers[name] = own_view._replace(scored=reordered)
        return Searched(split, evidence, rows.labels.among(names), notices)

    def fit(self, dev: Searched, with_yours: bool) -> Fit:
        classifiers = {name: each for name, each in dev.evidence.classifiers.items() if with_yours or name != YOURS}
        start = unfitted(list(self._views.values()), YOURS in classifiers)
        return fit_on_dev(replace(dev.evidence, classifiers=classifiers), dev.truth, start)

    def results(self, searched: Searched, fit: Fit, only: str | None = None) -> dict[str, Results]:
        """By view. Asked for only one, it does not compare the methods."""
        judged = judge(searched.evidence, fit)
        methods = [] if only else measure_all(judged.methods, searched.truth, fit.chosen)
        views = [only] if only else searched.evidence.classifiers | searched.evidence.voters
        results = {view: self._results_of(searched, view, judged, fit) for view in views}
        return {
            view: replace(each, evaluation=replace(each.evaluation, methods=methods)) for view, each in results.items()
        }

    def _results_of(self, searched: Searched, view: str, judged: Judged, fit: Fit) -> Results:
        split, evidence, truth, _ = searched
        space, source = next(iter(self._views)) if view == YOURS else view, split.rows.source
        is_own = view == YOURS or self._views[view].own_classes
        scored = evidence.classifiers[view].scored if is_own else evidence.voters[view].scored
        references, agreement = self._references.rows, None if is_own else split.views[space].agreement
        evaluation = evaluate_scored(
            Setting(view, split.name, self.metric), scored, references.labels, truth, agreement
        )
        notices = list(searched.notices)
        if unknown := evaluation.unknown_labels:
            notices.append(
                f"{source} has labels that no reference has, so no vote is right for them: {listing(unknown)}"
            )
        if strange := [each.label for each in evaluation.classes if each.predicted and not each.references]:
            notices.append(f"{source} predicts classes that no reference has, and their trust is 0: {listing(strange)}")
        order, chosen = np.argsort(scored.trust, kind="stable"), judged.methods[fit.chosen]
        return Results(references, split, space, scored, truth, order, chosen, judged.novelty, evaluation, notices)

    def _scorer(self, space: str) -> Scorer:
        if space not in self._scorers:
            rows, values = self._references.rows, self._references.views[space].vectors
            with recording_notices() as notices:
                vectors = Vectors.checked(values, rows.source, self._address_of(space))
                self._scorers[space] = Scorer(vectors, rows.labels.codes, self.metric, self._hardware), notices
        for text in self._scorers[space][1]:
            notice(text)
        return self._scorers[space][0]

    def _own_predictions(self, split: Split, view: str) -> Labels | None:
        classes = self._references.rows.labels.names
        if view == YOURS:
            return split.own_predictions(classes) if split.has_all_predictions else None
        logits = split.views[view].logits
        return None if logits is None else Labels(self._views[view].own_classes or classes, logits.argmax(axis=1))

    def _scores(self, split: Split, view: str, names: Sequence[str]) -> tuple[np.ndarray | None, Int64, bool]:
        classes, stated = self._references.rows.labels.names, split.rows.probabilities
        scores: np.ndarray | None
        if view != YOURS:
            columns, scores = self._views[view].own_classes or classes, split.views[view].logits
        else:
            columns, scores = (as_spelt_in(stated.classes, names), stated.values) if stated else ([], None)
        return scores, Labels(columns, np.arange(len(columns))).among(united(names, columns)).codes, view == YOURS


def estimate_leave_one_out(scorer: Scorer, searches: int = 1) -> None:
    references = scorer.references
    if len(references) < 100 * _PROBE:
        return
    with listening(lambda _: None):
        for _ in range(2):  # the first pass also compiles and packs
            started = time.perf_counter()
            scorer.score(references[:_PROBE], 10)
    seconds = (time.perf_counter() - started) * searches * len(references) / _PROBE
    about = f"{seconds / 60:.0f} minutes" if seconds > 100 else f"{max(1, seconds):.0f} s"
    notice(f"scoring {len(references):,} references leave-one-out takes about {about}")
