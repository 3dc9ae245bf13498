"""Gives a run's results from what it stores, from the cache, or by predicting. Both front ends use it.

Models and kernels load only in the last case.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from xnlp_store.format import Tree
from xnlp_tui.core.documents import fingerprint
from xnlp_tui.core.errors import counted, listing
from xnlp_tui.core.files import check_input, file_hash
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.in_memory import Data
from xnlp_tui.data.reader import STANDARD_INPUT
from xnlp_tui.evaluation.figures import BeforeReduction, Evaluation
from xnlp_tui.evaluation.results import Results
from xnlp_tui.prediction.methods import BEST
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.prediction.predictions import Predictions
from xnlp_tui.prediction.predictor import Predictor
from xnlp_tui.prediction.prepared import PreparedRun
from xnlp_tui.prediction.settings import Settings
from xnlp_tui.runs.cache import cached
from xnlp_tui.runs.manifest import YOURS
from xnlp_tui.runs.run import BEST_RESULTS, FORMAT, Run, results_name
from xnlp_tui.runs.split import QUERIES, Split
from xnlp_tui.search.hardware import LOCAL, Hardware

_SAME_VECTOR, _MOST_TRAINED_ON = 1e-6, 0.25  # a distance, which rounding may leave above 0; a share of the queries


class Session:
    def __init__(self, run: Run, hardware: Hardware = LOCAL, caches_embeddings: bool = True) -> None:
        self.run, self.hardware = run, hardware
        self.prepared = PreparedRun(run, hardware, caches_embeddings)

    def predictor(self, settings: Settings, policy: Policy | None = None) -> Predictor:
        return Predictor.of(self.prepared, settings, policy)

    def queries(self, data: Data, reading: Reading) -> Split:
        """Read, and embedded by every view. Those of a file are cached; nothing is written of any others."""
        if not isinstance(data, str | os.PathLike) or (path := Path(data)) == STANDARD_INPUT:
            return self.prepared.embed(self.prepared.read(data, reading), with_tokens=True)
        check_input(path)
        key = fingerprint(self.run.checksum, str(path), file_hash(path), reading)

        def make() -> Tree:
            self.run.verify()
            return self.prepared.embed(self.prepared.read(path, reading), with_tokens=True).tree(self.run.views)

        return cached(key, make, lambda tree: Split.of_tree(QUERIES, tree, self.run.views, key))

    def predict(self, split: Split, settings: Settings, policy: Policy | None = None) -> Predictions:
        """Always made afresh, and so with probabilities."""
        return self.predictor(settings, policy).predict_split(split)

    def results(self, split: Split, settings: Settings, policy: Policy | None = None) -> Results:
        if policy or not split.key:
            results = next(self.computed(split, settings, policy=policy))
        else:
            results = self.stored(split, settings) or cached(
                (split.key, self.prepared.search_of(settings), settings.view, settings.method),
                lambda: next(self.computed(split, settings)).tree(),
                lambda tree: Results.of_tree(tree, self.run, split),
            )
        if not settings.hubness:
            return results
        plain = self.results(split, replace(settings, hubness=None, method=results.predictions.method)).evaluation
        before = BeforeReduction(plain.accuracy, plain.e_aurc, plain.hubness)
        return replace(results, evaluation=replace(results.evaluation, before_reduction=before))

    def stored(self, split: Split, settings: Settings) -> Results | None:
        """A run holds those of dev and test under its default search: each view's plain method, and the best.

        Format 1 holds them in another form. The search is exact, so its rows give the same figures again.
        """
        run, view = self.run, settings.view
        if run.format < FORMAT or split.name not in run.splits or not self.prepared.is_default(settings):
            return None
        if settings.method is None and (view or not run.is_multi_label):
            name = results_name(run.view_named(view) if view else run.views_of(split)[0], run.views)
        elif view is None and settings.method in (None, BEST):
            name = BEST_RESULTS
        else:
            return None
        tree = run.part("results", split.name, name) if split is run.split(split.name) else None
        return None if tree is None else Results.of_tree(tree, run, split)

    def computed(self, split: Split, *choices: Settings, policy: Policy | None = None) -> Iterator[Results]:
        """For each of some settings that differ only in their view or method, from one search."""
        from xnlp_tui.evaluation.measures import evaluate, measure_all  # loads the kernels

        first, rows, metric = (
            self.predictor(choices[0], policy),
            split.rows,
            choices[0].metric or self.run.manifest.metric,
        )
        first.choose(rows)  # a wrong name is refused before the search
        evidence, fit = first.gather(split), first.fit(rows)
        methods = measure_all(
            {each: evidence.answers(each, fit) for each in first.methods(rows)}, rows.labels, fit.chosen
        )
        for settings in choices:
            predictions = self.predictor(settings, policy).decide(split, evidence)
            agreement = None if predictions.view == YOURS else split.views[predictions.view].agreement
            evaluation = replace(evaluate(predictions, rows.labels, split.name, metric, methods), agreement=agreement)
            notes = [
                *predictions.notes,
                *_label_notes(split, predictions, evaluation),
                *self._flattery(split, predictions),
            ]
            if split.is_training and self.run.manifest.first_rows and predictions.source.is_yours:
                notes.append("the rows from --add have none of your predictions, which lowers these figures")
            order = np.argsort(predictions.confidence, kind="stable")
            yield Results(self.run, split, predictions, evaluation, order, list(dict.fromkeys(notes)), policy)

    def _flattery(self, split: Split, predictions: Predictions) -> list[str]:
        """A model that learnt from a row is sure of it, and in its space that row lies among its label."""
        space = self.run.space_of(predictions.view)
        if not self.run.view(space).is_supervised:
            return []
        what = "trust" if predictions.source.is_yours else "figures"
        if split.is_training:
            return [f"{space} was trained on these rows, which flatters their {what}; score other rows for honest ones"]
        seen = int((np.abs(predictions.distances[:, 0]) < _SAME_VECTOR).sum())
        if seen <= max(1, _MOST_TRAINED_ON * len(split.rows)) or not split.rows.labels.present.any():
            return []
        return [
            f"{space} was trained on {seen:,} of the {len(split.rows):,} rows of {split.rows.source}, "
            f"which flatters their {what}; score other rows for honest ones"
        ]


def _label_notes(split: Split, predictions: Predictions, evaluation: Evaluation) -> list[str]:
    source, notes = split.rows.source, []
    if unknown := evaluation.unknown_labels:
        notes.append(f"{source} has labels that no reference has, so no vote is right for them: {listing(unknown)}")
    strange = [each for each in evaluation.classes if each.predicted and not each.references]
    faults = (
        [f"{counted(empty, 'answer')} left empty"]
        if (empty := int((~predictions.answers.labels.present).sum()))
        else []
    )
    if strange:
        count = counted(sum(each.predicted for each in strange), "answer")
        faults.append(f"{count} that no reference has ({listing([each.label for each in strange])})")
    return notes + ([f"{source} has {' and '.join(faults)}; those count as wrong, with trust 0"] if faults else [])
