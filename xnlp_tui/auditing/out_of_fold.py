"""Class scores for each row from a linear classifier that has not seen it, and the few of them that are kept."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from xnlp_kernels.arrays import Float32, Float64, Int64
from xnlp_tui.auditing.distinct import FOLDS
from xnlp_tui.auditing.task import Task
from xnlp_tui.core.events import progress
from xnlp_tui.core.spool import room_for
from xnlp_tui.search.threads import slices

_PENALTY, _CURVATURE, _STEPS = 0.2, 0.003, 12
_MOST_DIRECTIONS, _MOST_SURVEYED, _MOST_FITTED_VALUES, _ROWS_AT_ONCE = 256, 3_000, 1 << 24, 1_024
_LEAST_SAMPLED = 10  # rows of each class
_MOST_KEPT = 32  # scores of a row

Scores = Iterable[tuple[Int64, Float32]]  # in blocks: some rows, and their (rows, classes) scores


class TopScores:
    """Each row's scores for its own labels and its likeliest classes. The other classes share the mean of theirs.

    A row that is in no block scores 0 for every class.
    """

    def __init__(self, blocks: Scores, task: Task) -> None:
        count, self._width = len(task.labels), len(task.labels.classes)
        kept = min(self._width, _MOST_KEPT)
        self._classes, self._scores = room_for((count, kept), np.int32), room_for((count, kept), np.float32)
        self._classes[:], self._scores[:], self._rest = 0, 0, np.zeros(count)
        self.is_scored = np.zeros(count, np.bool_)
        for rows, scores in blocks:
            top = np.argpartition(np.where(task.has(rows), -np.inf, -scores), kept - 1, axis=1)[:, :kept]
            self._classes[rows], self._scores[rows] = top, np.take_along_axis(scores, top, axis=1)
            self._rest[rows] = (scores.sum(axis=1) - self._scores[rows].sum(axis=1)) / max(1, self._width - kept)
            self.is_scored[rows] = True

    def __call__(self, rows: slice | Int64) -> Float64:
        scores = np.repeat(self._rest[rows, None], self._width, axis=1)
        np.put_along_axis(scores, self._classes[rows], self._scores[rows], axis=1)
        return scores


class _Block(NamedTuple):
    design: Float32  # (rows, directions + 1)
    rows: Int64


def logistic_scores(vectors: Float32, task: Task, folds: Int64) -> Iterator[tuple[Int64, Float32]]:
    """Many rows are fitted on a sample. It works along the principal directions, scaled so that a few steps suffice."""
    most = max(1_000, _MOST_FITTED_VALUES // max(vectors.shape[1], len(task.labels.classes)))
    sample = task.sample(most, _LEAST_SAMPLED)
    surveyed = vectors[sample[:: 1 + len(sample) // _MOST_SURVEYED]]
    centre = surveyed.mean(axis=0, dtype=np.float64).astype(np.float32)
    surveyed -= centre
    scale = float(np.sqrt(np.einsum("ij,ij->", surveyed, surveyed, dtype=np.float64) / len(surveyed))) or 1.0
    surveyed /= scale
    strengths, directions = _principal(surveyed)
    stiffness = _CURVATURE * len(sample) * np.append(strengths / len(surveyed), 1) + _PENALTY  # the intercept's is last
    basis, one = (directions / np.sqrt(stiffness[:-1])).astype(np.float32), 1 / np.sqrt(stiffness[-1])
    del surveyed

    def design(rows: Int64) -> Float32:
        return np.pad((vectors[rows] - centre) / scale @ basis, ((0, 0), (0, 1)), constant_values=one)

    by_fold = [[_Block(design(rows), rows) for rows in _parts(sample, folds, fold)] for fold in range(FOLDS)]
    with progress("Classifying out of fold", FOLDS) as advance:
        for fold in range(FOLDS):
            seen = [block for other in range(FOLDS) if other != fold for block in by_fold[other]]
            weights = _fit(seen, task, _PENALTY / stiffness)
            for rows in _parts(np.arange(len(vectors)), folds, fold):
                yield rows, design(rows) @ weights
            advance(1)


def _parts(rows: Int64, folds: Int64, fold: int) -> list[Int64]:
    inside = rows[folds[rows] == fold]
    return [inside[part] for part in slices(len(inside), _ROWS_AT_ONCE)]


def _principal(centred: Float32) -> tuple[Float64, Float64]:
    """The squared singular values and their directions, from the smaller of the two Gram matrices."""
    is_wide = centred.shape[1] > len(centred)
    strengths, directions = np.linalg.eigh((centred @ centred.T if is_wide else centred.T @ centred).astype(np.float64))
    strengths, directions = np.maximum(strengths[-_MOST_DIRECTIONS:], 1e-4), directions[:, -_MOST_DIRECTIONS:]
    return strengths, centred.T @ directions / np.sqrt(strengths) if is_wide else directions


def _fit(blocks: list[_Block], task: Task, penalties: Float64) -> Float32:
    classes = len(task.labels.classes)

    def loss(flat: Float64) -> tuple[float, Float64]:
        weights = flat.reshape(-1, classes)
        gradient = penalties[:, None] * weights
        total = (gradient * weights).sum() / 2
        for design, rows in blocks:
            share, by_logit = task.loss(design @ weights.astype(np.float32), rows)
            total += share
            gradient += design.T @ by_logit
        return total, gradient.ravel()

    start = np.zeros(len(penalties) * classes)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "maxcor": 5})
    return np.asarray(found.x, np.float32).reshape(-1, classes)
