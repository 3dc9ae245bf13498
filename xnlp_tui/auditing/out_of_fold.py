"""Class scores for each row from a linear classifier that has not seen it."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from xnlp_kernels.arrays import Float32, Float64, Int64
from xnlp_tui.core.events import progress
from xnlp_tui.core.spool import room_for
from xnlp_tui.prediction.likelihood import noisy_label_loss
from xnlp_tui.search.threads import slices

FOLDS = 5
_PENALTY, _CURVATURE, _STEPS = 0.2, 0.003, 12
_MOST_DIRECTIONS, _MOST_SURVEYED, _MOST_FITTED_VALUES, _ROWS_AT_ONCE = 256, 3_000, 1 << 24, 1_024


class _Block(NamedTuple):
    design: Float32  # (rows, directions + 1)
    labels: Int64


def folds_of(labels: Int64) -> Int64:
    """Each class is dealt out evenly."""
    shuffled, folds = np.random.default_rng(0).permutation(len(labels)), np.empty(len(labels), np.int64)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % FOLDS
    return folds


def logistic_scores(vectors: Float32, labels: Int64, classes: int, noise: float) -> Float32:
    """Many rows are fitted on a sample. It works along the principal directions, scaled so that a few steps suffice."""
    most = max(1_000, _MOST_FITTED_VALUES // max(vectors.shape[1], classes))
    sample = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:most])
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

    scores, folds = room_for((len(labels), classes), np.float32), folds_of(labels)
    by_fold = [[_Block(design(rows), labels[rows]) for rows in _parts(sample, folds, fold)] for fold in range(FOLDS)]
    with progress("Classifying out of fold", FOLDS) as advance:
        for fold in range(FOLDS):
            seen = [block for other in range(FOLDS) if other != fold for block in by_fold[other]]
            weights = _fit(seen, classes, _PENALTY / stiffness, noise)
            for rows in _parts(np.arange(len(labels)), folds, fold):
                scores[rows] = design(rows) @ weights
            advance(1)
    return scores


def _parts(rows: Int64, folds: Int64, fold: int) -> list[Int64]:
    inside = rows[folds[rows] == fold]
    return [inside[part] for part in slices(len(inside), _ROWS_AT_ONCE)]


def _principal(centred: Float32) -> tuple[Float64, Float64]:
    """The squared singular values and their directions, from the smaller of the two Gram matrices."""
    is_wide = centred.shape[1] > len(centred)
    strengths, directions = np.linalg.eigh((centred @ centred.T if is_wide else centred.T @ centred).astype(np.float64))
    strengths, directions = np.maximum(strengths[-_MOST_DIRECTIONS:], 1e-4), directions[:, -_MOST_DIRECTIONS:]
    return strengths, centred.T @ directions / np.sqrt(strengths) if is_wide else directions


def _fit(blocks: list[_Block], classes: int, penalties: Float64, noise: float) -> Float32:
    def loss(flat: Float64) -> tuple[float, Float64]:
        weights = flat.reshape(-1, classes)
        gradient = penalties[:, None] * weights
        total = (gradient * weights).sum() / 2
        for design, labels in blocks:
            share, by_logit = noisy_label_loss(design @ weights.astype(np.float32), labels, noise)
            total += share
            gradient += design.T @ by_logit
        return total, gradient.ravel()

    start = np.zeros(len(penalties) * classes)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "maxcor": 5})
    return np.asarray(found.x, np.float32).reshape(-1, classes)
