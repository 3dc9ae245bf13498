"""Answers questions about one run, from what it stores, from the cache, or by computing. Both front ends use it.

Models and kernels load only in the last case.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from xnlp_store.format import Tree
from xnlp_tui.analysis.results import DEFAULT_K
from xnlp_tui.data.reader import STANDARD_INPUT, read_rows
from xnlp_tui.data.rows import Reading, Rows, no_labels
from xnlp_tui.errors import XnlpError, listing
from xnlp_tui.events import notice, recording_notices
from xnlp_tui.files import check_file, file_hash
from xnlp_tui.limits import LONGEST_TEXT, check_k
from xnlp_tui.models.catalogue import check_device, load_model
from xnlp_tui.models.protocol import Model
from xnlp_tui.runs.cache import cached
from xnlp_tui.runs.documents import fingerprint
from xnlp_tui.runs.embedding import embedded, imported
from xnlp_tui.runs.explanation import Explanation, explanation_of
from xnlp_tui.runs.manifest import IMPORTED, YOURS
from xnlp_tui.runs.results import Results
from xnlp_tui.runs.run import Run
from xnlp_tui.runs.split import QUERIES, Split

if TYPE_CHECKING:
    from xnlp_tui.runs.scoring import SplitScorer


@dataclass(frozen=True)
class Search:
    """None stands for the run's default."""

    view: str | None = None
    metric: str | None = None
    k: int = DEFAULT_K

    def __post_init__(self) -> None:
        check_k(self.k)


class Session:
    def __init__(self, run: Run, device: str = "cpu") -> None:
        check_device(device)
        self.run, self._device = run, device
        self._models: dict[str, Model] = {}
        self._scorer: tuple[tuple[str, str], SplitScorer] | None = None

    def queries(self, path: Path, reading: Reading, search: Search) -> Split:
        """A file of queries, encoded by the searched view."""
        if path == STANDARD_INPUT:
            return self.encoded(read_rows(path, reading, set(self.run.classes)), search)
        check_file(path)
        key = fingerprint(self.run.checksum, str(path), file_hash(path), reading, self._space(search))

        def make() -> Tree:
            with recording_notices() as notices:
                rows = read_rows(path, reading, set(self.run.classes))
            return {**self.encoded(rows, search).tree(self.run.views), "notices": notices}

        def of_tree(tree: Tree) -> Split:
            for text in tree["notices"]:
                notice(text)
            return Split.of_tree(QUERIES, tree, self.run.views, key)

        return cached(key, make, of_tree)

    def results(self, split: Split, search: Search) -> Results:
        view, metric = self._view(split, search), search.metric or self.run.manifest.metric
        space = self.run.space_of(view)

        def compute() -> Results:
            return self._scorer_for(space, metric).results(split, view, search.k)

        def of_tree(tree: Tree) -> Results:
            return Results.of_tree(tree, self.run.references.rows, split, space)

        results = self._stored(split, search) or (
            cached((split.key, view, metric, search.k), lambda: compute().tree(), of_tree) if split.key else compute()
        )
        for text in results.notices:
            notice(text)
        if split is self.run.references and view not in (YOURS, IMPORTED):
            notice(f"{view} was trained on these rows, so their figures flatter it; score other rows for honest ones")
        return results

    def explain_row(self, split: Split, row: int, search: Search) -> Explanation:
        if (place := split.place_of(row)) is None:
            raise self._no_row(split, row)
        if stored := self._stored(split, search):
            return explanation_of(stored, place)
        search, one = replace(search, view=self._view(split, search)), split.take(np.array([place]))
        if self._space(search) != IMPORTED:  # encoding it again gives its tokens' weights too
            one = replace(self.encoded(one.rows, search), name=split.name)
        return explanation_of(self.results(one, search), 0)

    def explain_query(self, path: Path, reading: Reading, row: int, search: Search) -> Explanation:
        rows = read_rows(path, reading, set(self.run.classes))
        if not 0 <= row < len(rows):
            raise XnlpError(f"{rows.source} has no row {row:,}; its rows are 0 to {len(rows) - 1:,}")
        return explanation_of(self.results(self.encoded(rows.take(np.array([row])), search), search), 0)

    def explain_text(self, text: str, search: Search) -> Explanation:
        if self._space(search) == IMPORTED:
            raise XnlpError(
                f"{self.run.path} holds imported vectors and no model to read a text; explain a row instead"
            )
        if len(text) > LONGEST_TEXT:
            raise XnlpError(f"the text is past the limit of {LONGEST_TEXT:,} characters")
        rows = Rows("the text", np.arange(1), no_labels(1), no_labels(1), [text])
        return replace(explanation_of(self.results(self.encoded(rows, search), search), 0), row=None)

    def _view(self, split: Split, search: Search) -> str:
        return search.view or self.run.views_of(split)[0]

    def _space(self, search: Search) -> str:
        return self.run.space_of(search.view or self.run.views[0])

    def _stored(self, split: Split, search: Search) -> Results | None:
        view, is_default = self._view(split, search), search.metric in (None, self.run.manifest.metric)
        self.run.space_of(view)
        return self.run.stored_results(split, view) if is_default and search.k == DEFAULT_K else None

    def encoded(self, rows: Rows, search: Search) -> Split:
        name = self._space(search)
        view = self.run.manifest.views[self.run.views.index(name)]
        if view.options is None:
            return Split(QUERIES, rows, {name: imported(rows, self.run.references.rows.source, view.dimensions)})
        if name not in self._models:
            self._models[name] = load_model(view.options.model, self.run.weights(name), self._device)
        return Split(QUERIES, rows, {name: embedded(rows, self._models[name])})

    def _scorer_for(self, space: str, metric: str) -> "SplitScorer":
        from xnlp_tui.runs.scoring import SplitScorer

        kept = self._scorer
        if kept is None or kept[0] != (space, metric):
            kept = self._scorer = (space, metric), SplitScorer(self.run.references, space, metric)
        return kept[1]

    def _no_row(self, split: Split, row: int) -> XnlpError:
        source, numbers = split.rows.source, split.rows.numbers
        for other in map(self.run.split, self.run.splits):
            if other.rows.source == source and other.place_of(row) is not None:
                return XnlpError(f"row {row:,} of {source} is not in the {split.name} split; add --split {other.name}")
        rows = f"0 to {numbers[-1]:,}" if len(numbers) == numbers[-1] + 1 else listing(numbers.tolist())
        return XnlpError(f"the {split.name} split of {self.run.path} has no row {row:,}; its rows are {rows}")
