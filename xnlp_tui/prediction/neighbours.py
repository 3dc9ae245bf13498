"""Predictions and Trust Scores from one search."""

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.nearest import Nearest
from xnlp_kernels.trust import allies_of_vote, rivals, trust_scores, vote
from xnlp_tui.core.errors import counted
from xnlp_tui.core.events import notice
from xnlp_tui.core.limits import check_k
from xnlp_tui.evaluation.figures import Scored
from xnlp_tui.search.csls import csls_neighbours
from xnlp_tui.search.hardware import LOCAL, Hardware
from xnlp_tui.search.vectors import Vectors


class Scorer:
    def __init__(self, references: Vectors, classes: Int64, metric: str, hardware: Hardware = LOCAL) -> None:
        self.references, self._classes, self._metric = references, classes, metric
        self._index, self._class_count = hardware.index(references, classes, metric), int(classes.max()) + 1
        self._radii: dict[int, Float64] = {}  # by k
        self._note_zeros(references, "reference")

    def score(self, queries: Vectors, k: int, predicted: Int64 | None = None, left_out: Int64 | None = None) -> Scored:
        """Trust is that of `predicted`, or else of the vote. No query finds its `left_out` reference."""
        nearest = self.search(queries, k, predicted, left_out)
        return self.of_vote(nearest) if predicted is None else self.of_wanted(nearest)

    def search(
        self, queries: Vectors, k: int, wanted: Int64 | None = None, left_out: Int64 | None = None, leaders: int = 2
    ) -> Nearest:
        k = self._usable(k, len(self.references) - (left_out is not None))
        if queries is not self.references:
            self._note_zeros(queries, "query")
        leaders = min(leaders, self._class_count)
        return self._index.search(queries, k, leaders=max(2, leaders), wanted=wanted, left_out=left_out)

    def of_vote(self, nearest: Nearest) -> Scored:
        voters = self._classes[nearest.rows]
        predicted = vote(voters, self._class_count)
        return _scored(nearest, predicted, *allies_of_vote(nearest, voters, predicted))

    def of_wanted(self, nearest: Nearest) -> Scored:
        return _scored(nearest, nearest.wanted_classes, nearest.wanted_rows, nearest.wanted_distances)

    def without_hubs(self, queries: Vectors, k: int, left_out: Int64 | None) -> Scored:
        """CSLS picks the voters, and trust keeps the plain distances. It is fitted on the references alone."""
        count = len(self.references)
        k = self._usable(k, count - (left_out is not None))
        if k not in self._radii:
            among = self._index.search(self.references, min(k, count - 1), leaders=1, left_out=np.arange(count))
            self._radii[k] = among.distances.mean(axis=1)
        rows, distances = csls_neighbours(self.references, self._radii[k], self._metric, queries, k, left_out)
        scored = self.score(queries, 1, vote(self._classes[rows], self._class_count), left_out)
        return scored._replace(neighbours=rows, distances=distances)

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


def _scored(nearest: Nearest, predicted: Int64, allies: Int64, ally_distances: Float64) -> Scored:
    others, distances = rivals(nearest, predicted)
    trust = trust_scores(ally_distances, distances)
    return Scored(predicted, trust, nearest.rows, nearest.distances, allies, ally_distances, others, distances)
