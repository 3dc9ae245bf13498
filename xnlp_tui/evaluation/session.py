"""Answers questions about one run, from what it stores, from the cache, or by computing. Both front ends use it.

Models and kernels load only in the last case.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from xnlp_store.format import Tree
from xnlp_tui.core.documents import fingerprint, packed, unpacked
from xnlp_tui.core.events import notice, recording_notices
from xnlp_tui.core.files import check_input, file_hash
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.data.reader import STANDARD_INPUT, read_rows
from xnlp_tui.evaluation.figures import DEFAULT_K, BeforeReduction, Fit
from xnlp_tui.evaluation.results import Results
from xnlp_tui.models.options import MODELS
from xnlp_tui.models.protocol import Model
from xnlp_tui.models.registry import load_model
from xnlp_tui.prediction.embedding import embedded, imported
from xnlp_tui.prediction.settings import Search
from xnlp_tui.runs.cache import cached
from xnlp_tui.runs.manifest import YOURS, unfitted
from xnlp_tui.runs.run import Run, results_name
from xnlp_tui.runs.split import QUERIES, Embedded, Split
from xnlp_tui.search.hardware import LOCAL, Hardware

if TYPE_CHECKING:
    from xnlp_tui.evaluation.scoring import RunScorer


class Session:
    def __init__(self, run: Run, hardware: Hardware = LOCAL) -> None:
        self.run, self.hardware = run, hardware
        self._models: dict[str, Model] = {}
        self._scorer: RunScorer | None = None

    def read(self, path: Path, reading: Reading) -> Rows:
        rows = read_rows(path, reading, set(self.run.classes))
        for text in rows.notes:
            notice(text)
        return rows

    def queries(self, path: Path, reading: Reading) -> Split:
        """A file of queries, encoded by every view."""
        if path == STANDARD_INPUT:
            return self.encoded(self.read(path, reading))
        check_input(path)
        key = fingerprint(self.run.checksum, str(path), file_hash(path), reading)

        def make() -> Tree:
            with recording_notices() as notices:
                rows = self.read(path, reading)
            return {**self.encoded(rows).tree(self.run.views), "notices": notices}

        def of_tree(tree: Tree) -> Split:
            for text in tree["notices"]:
                notice(text)
            return Split.of_tree(QUERIES, tree, self.run.views, key)

        return cached(key, make, of_tree)

    def encoded(self, rows: Rows, views: Sequence[str] = ()) -> Split:
        return Split(QUERIES, rows, {name: self._embedded(rows, name) for name in views or self.run.views})

    def results(self, split: Split, search: Search, fit: Fit | None = None) -> Results:
        """A policy brings its own fit."""
        view = self.view_of(split, search)
        results = (None if fit else self.stored(split, search)) or self._computed(split, search, view, fit)
        for text in results.notices:
            notice(text)
        if split is self.run.references and view in MODELS:
            notice(f"{view} was trained on these rows, so their figures flatter it; score other rows for honest ones")
        if search.hubness:
            plain = self.results(split, replace(search, hubness=None)).evaluation
            before = BeforeReduction(plain.accuracy, plain.e_aurc, plain.hubness)
            return replace(results, evaluation=replace(results.evaluation, before_reduction=before))
        return results

    def fit(self, split: Split, search: Search) -> Fit:
        """What the dev rows fit and choose for this split. The user's classifier counts if it is in both."""
        if "dev" not in self.run.splits:
            return unfitted(self.run.manifest.views, split.has_all_predictions)
        dev = self.run.split("dev")
        with_yours = split.has_all_predictions and dev.has_all_predictions
        if self._is_default(search):
            return self.run.stored_fit(with_yours)

        def make() -> Tree:
            scorer = self.scorer(search)
            return {"fit": packed(scorer.fit(scorer.search(dev, search, is_fused=True), with_yours))}

        return cached(("fit", dev.key, self._key(search), with_yours), make, lambda tree: unpacked(tree["fit"], Fit))

    def view_of(self, split: Split, search: Search) -> str:
        view = self.run.view_named(search.view) if search.view else self.run.views_of(split)[0]
        if view == YOURS:
            split.check_predictions()
        return view

    def stored(self, split: Split, search: Search) -> Results | None:
        return self.run.stored_results(split, self.view_of(split, search)) if self._is_default(search) else None

    def scorer(self, search: Search) -> "RunScorer":
        from xnlp_tui.evaluation.scoring import RunScorer

        run, kept, metric = self.run, self._scorer, search.metric or self.run.manifest.metric
        if kept is None or kept.metric != metric:
            kept = self._scorer = RunScorer(run.references, run.manifest.views, metric, self.hardware, run.address_of)
        return kept

    def _computed(self, split: Split, search: Search, view: str, given: Fit | None) -> Results:
        def make() -> Tree:
            scorer, fit = self.scorer(search), given or self.fit(split, search)
            results = scorer.results(scorer.search(split, search, is_fused=bool(fit.weights)), fit)
            return {results_name(name, self.run.views): each.tree() for name, each in results.items()}

        def of_tree(tree: Tree) -> Results:
            own = tree[results_name(view, self.run.views)]
            return Results.of_tree(own, self.run.references.rows, split, self.run.space_of(view))

        return cached((split.key, self._key(search), given), make, of_tree) if split.key else of_tree(make())

    def _embedded(self, rows: Rows, name: str) -> Embedded:
        view = self.run.manifest.views[self.run.views.index(name)]
        if view.options is None:
            return imported(rows, self.run.references.rows.source, view.dimensions)
        if name not in self._models:
            self._models[name] = load_model(view.options.model, self.run.weights(name), self.hardware.device)
        return embedded(rows, self._models[name])

    def _key(self, search: Search) -> Search:
        return replace(search, view=None, metric=search.metric or self.run.manifest.metric)

    def _is_default(self, search: Search) -> bool:
        return self._key(search) == Search(None, self.run.manifest.metric, DEFAULT_K)
