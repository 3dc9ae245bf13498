"""What each view says about some rows, class by class."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float64, Int64
from xnlp_tui.evaluation.figures import Scored
from xnlp_tui.prediction.fusion import Signal

LEADERS = 6  # the nearest classes whose distance counts; the others are taken to be as far as the last
_LEAST_PROBABILITY = 1e-6


class Voters(NamedTuple):
    scored: Scored
    classes: Int64  # (rows, k)
    leader_classes: Int64  # (rows, leaders)
    leader_distances: Float64

    def votes(self, classes: int, rows: slice | Int64) -> Float64:
        return np.log1p(tally(self.classes[rows], classes))

    def nearness(self, classes: int, rows: slice | Int64) -> Float64:
        found, distances = self.leader_classes[rows], self.leader_distances[rows]
        # A last column takes the slots that found no class.
        nearness = np.repeat(-np.where(found < 0, -np.inf, distances).max(axis=1, keepdims=True), classes + 1, axis=1)
        np.put_along_axis(nearness, found, -distances, axis=1)
        return nearness[:, :-1]


class Classifier(NamedTuple):
    scored: Scored  # the trust of its own predictions
    scores: NDArray[Any] | None  # (rows, columns): logits, or the probabilities that the user stated
    columns: Int64  # each column's class
    is_stated: bool

    def logits(self, classes: int, rows: slice | Int64) -> Float64:
        """A class that it does not know gets its lowest."""
        predicted = self.scored.predicted[rows]
        if self.scores is None:
            return tally(predicted[:, None], classes)
        scores = self.scores[rows].astype(np.float64)
        if self.is_stated:
            scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
        logits, known = np.repeat(scores.min(axis=1, keepdims=True), classes, axis=1), self.columns < classes
        logits[:, self.columns[known]] = scores[:, known]
        return logits


@dataclass(frozen=True)
class Evidence:
    """Codes below `classes` are the references' classes. Those above are known only to a classifier or to the rows."""

    count: int
    classes: int
    voters: dict[str, Voters]  # by view
    classifiers: dict[str, Classifier]

    def signals(self) -> dict[str, Signal]:
        signals: dict[str, Signal] = {}
        for view, voters in self.voters.items():
            signals[f"{view}/votes"] = partial(voters.votes, self.classes)
            signals[f"{view}/nearness"] = partial(voters.nearness, self.classes)
        for view, classifier in self.classifiers.items():
            signals[f"{view}/scores"] = partial(classifier.logits, self.classes)
        return signals


def tally(codes: Int64, classes: int, weights: Float64 | None = None) -> Float64:
    """For each row of codes, how often each class is in it."""
    cells = np.arange(len(codes))[:, None] * (classes + 1) + np.minimum(codes, classes)
    counts = np.bincount(cells.ravel(), None if weights is None else weights.ravel(), len(codes) * (classes + 1))
    return counts.reshape(len(codes), classes + 1)[:, :-1].astype(np.float64)
