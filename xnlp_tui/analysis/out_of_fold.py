"""Class scores for each row from a linear classifier that has not seen it."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from xnlp_kernels.arrays import Float32, Float64, Int64
from xnlp_tui.events import progress
from xnlp_tui.search.threads import slices
from xnlp_tui.spool import room_for

FOLDS = 5
_PENALTY, _CURVATURE, _STEPS = 0.2, 0.003, 12
_MOST_DIRECTIONS, _MOST_FITTED_VALUES, _ROWS_AT_ONCE = 256, 1 << 24, 2_048


def folds_of(labels: Int64) -> Int64:
    """Each class is dealt out evenly."""
    shuffled, folds = np.random.default_rng(0).permutation(len(labels)), np.empty(len(labels), np.int64)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % FOLDS
    return folds


def logistic_scores(vectors: Float32, labels: Int64, classes: int, noise: float) -> Float32:
    """Many rows are fitted on a sample. It works along the principal directions, scaled so that a few steps suffice."""
    most = max(1_000, _MOST_FITTED_VALUES // max(vectors.shape[1], classes))
    sample = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:most])
    fitted = vectors[sample]
    centre = fitted.mean(axis=0, dtype=np.float64).astype(np.float32)
    fitted -= centre
    scale = float(np.sqrt(np.einsum("ij,ij->", fitted, fitted, dtype=np.float64) / len(fitted))) or 1.0
    fitted /= scale
    strengths, directions = _principal(fitted)
    stiffness = _CURVATURE * np.append(strengths, len(fitted)) + _PENALTY  # the last is the intercept's
    basis, one = (directions / np.sqrt(stiffness[:-1])).astype(np.float32), 1 / np.sqrt(stiffness[-1])
    design = np.pad(fitted @ basis, ((0, 0), (0, 1)), constant_values=one)
    del fitted
    scores, folds = room_for((len(labels), classes), np.float32), folds_of(labels)
    with progress("Classifying out of fold", FOLDS) as advance:
        for fold in range(FOLDS):
            seen, held = folds[sample] != fold, np.flatnonzero(folds == fold)
            weights = _fit(design[seen], labels[sample][seen], classes, _PENALTY / stiffness, noise)
            for rows in (held[part] for part in slices(len(held), _ROWS_AT_ONCE)):
                scores[rows] = (vectors[rows] - centre) / scale @ basis @ weights[:-1] + one * weights[-1]
            advance(1)
    return scores


def _principal(centred: Float32) -> tuple[Float64, Float64]:
    """The squared singular values and their directions, from the smaller of the two Gram matrices."""
    is_wide = centred.shape[1] > len(centred)
    strengths, directions = np.linalg.eigh((centred @ centred.T if is_wide else centred.T @ centred).astype(np.float64))
    strengths, directions = np.maximum(strengths[-_MOST_DIRECTIONS:], 1e-4), directions[:, -_MOST_DIRECTIONS:]
    return strengths, centred.T @ directions / np.sqrt(strengths) if is_wide else directions


def _fit(design: Float32, labels: Int64, classes: int, penalties: Float64, noise: float) -> Float32:
    """A label is random with probability `noise`, so a row that is far out stops pulling."""
    own = np.arange(len(labels)), labels

    def loss(flat: Float64) -> tuple[float, Any]:
        weights = flat.reshape(-1, classes)
        errors = softmax(design @ weights.astype(np.float32), axis=1)
        clean = (1 - noise) * errors[own]
        errors[own] -= 1
        errors *= (clean / (clean + noise / classes))[:, None]
        pull = penalties[:, None] * weights
        return (pull * weights).sum() / 2 - np.log(clean + noise / classes).sum(dtype=np.float64), (
            design.T @ errors + pull
        ).ravel()

    found = minimize(
        loss, np.zeros(design.shape[1] * classes), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "maxcor": 5}
    )
    return np.asarray(found.x, np.float32).reshape(-1, classes)
