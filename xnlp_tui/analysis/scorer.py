"""Predictions and Trust Scores from one search."""

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_kernels.trust import allies_of_vote, rivals, trust_scores, vote
from xnlp_tui.analysis.results import Scored
from xnlp_tui.errors import counted
from xnlp_tui.events import notice
from xnlp_tui.limits import check_k
from xnlp_tui.search.index import Index
from xnlp_tui.search.vectors import Vectors


class Scorer:
    def __init__(self, references: Vectors, classes: Int64, metric: str) -> None:
        self.references, self._classes, self._metric = references, classes, metric
        self._index, self._class_count = Index(references, classes, metric), int(classes.max()) + 1
        self._note_zeros(references, "reference")

    def score(self, queries: Vectors, k: int, predicted: Int64 | None = None, left_out: Int64 | None = None) -> Scored:
        """Trust is that of `predicted`, or else of the vote. No query finds its `left_out` reference."""
        k = self._usable(k, len(self.references) - (left_out is not None))
        if queries is not self.references:
            self._note_zeros(queries, "query")
        nearest = self._index.search(queries, k, wanted=predicted, left_out=left_out)
        if predicted is None:
            voters = self._classes[nearest.rows]
            predicted = vote(voters, self._class_count)
            allies, ally_distances = allies_of_vote(nearest, voters, predicted)
        else:
            allies, ally_distances = nearest.wanted_rows, nearest.wanted_distances
        others, distances = rivals(nearest, predicted)
        trust = trust_scores(ally_distances, distances)
        return Scored(predicted, trust, nearest.rows, nearest.distances, allies, ally_distances, others, distances)

    def leave_one_out(self, k: int, predicted: Int64 | None = None) -> Scored:
        return self.score(self.references, k, predicted, np.arange(len(self.references)))

    def _usable(self, k: int, available: int) -> int:
        check_k(k)
        if k > available:
            notice(f"k is lowered from {k:,} to {available:,}, since there are no more references to find")
        return int(min(k, available))

    def _note_zeros(self, vectors: Vectors, noun: str) -> None:
        if self._metric == "cos" and (zeros := len(vectors) - int(np.count_nonzero(vectors.squared_norms))):
            notice(
                f"{counted(zeros, f'zero {noun} vector')}: under cos, a zero vector is at distance 1 from everything"
            )
