"""Logistic regression on an encoder's vectors. A head is (dimensions + 1, classes), with the intercepts last."""

import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from xnlp_kernels.arrays import Bool, Float32, Float64, Int64
from xnlp_tui.core.labels import Labels, LabelSets

INVERSE_PENALTY = 20.0
_ROWS_AT_ONCE = 2_048


def fit_head(vectors: Float32, labels: Labels) -> Float64:
    """Vectors are centred and brought to unit length on average, so that one penalty suits every encoder."""
    centre = vectors.mean(axis=0)
    inputs = vectors - centre
    inputs /= (scale := float(np.linalg.norm(inputs, axis=1).mean()) or 1.0)
    if isinstance(labels, LabelSets):
        head = _one_against_the_rest(inputs, labels.matrix(labels.classes))
    else:
        head = _multinomial(inputs, labels.codes)
    weights = head[:-1] / scale
    return np.vstack([weights, head[-1] - centre @ weights])


def _multinomial(inputs: Float32, classes: Int64) -> Float64:
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):
        fitted = LogisticRegression(C=INVERSE_PENALTY, max_iter=200).fit(inputs, classes)
    head = np.vstack([fitted.coef_.T, fitted.intercept_], dtype=np.float64)
    return np.asarray(head * [-0.5, 0.5] if head.shape[1] == 1 else head)  # two classes share one logit


def _one_against_the_rest(inputs: Float32, targets: Bool) -> Float64:
    """All labels at once, so that a step is two matrix products.

    L-BFGS works along the inputs' principal axes, in units of each label's curvature at the start. Rare and common
    labels then converge together, in a few dozen steps.
    """
    spreads, axes = np.linalg.eigh((inputs.T @ inputs).astype(np.float64))
    shares = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
    curvature = np.append(spreads.clip(0), len(inputs))[:, None] * shares * (1 - shares)
    curvature[:-1] += 1 / INVERSE_PENALTY
    units = curvature**-0.5

    def head_at(point: Float64) -> Float64:
        steps = point.reshape(units.shape) * units
        return np.vstack([axes @ steps[:-1], steps[-1] + logit(shares)])

    def loss_and_gradient(point: Float64) -> tuple[float, Float64]:
        head = head_at(point)
        weights, intercepts = head[:-1].astype(np.float32), head[-1].astype(np.float32)
        loss, gradient = np.square(head[:-1]).sum() / (2 * INVERSE_PENALTY), head / INVERSE_PENALTY
        gradient[-1] = 0
        for start in range(0, len(inputs), _ROWS_AT_ONCE):
            some, truth = inputs[start : start + _ROWS_AT_ONCE], targets[start : start + _ROWS_AT_ONCE]
            logits = some @ weights + intercepts
            loss += (logits.clip(0) - logits * truth + np.log1p(np.exp(-np.abs(logits)))).sum(dtype=np.float64)
            errors = expit(logits) - truth
            gradient += np.vstack([some.T @ errors, errors.sum(axis=0)])
        return float(loss), (np.vstack([axes.T @ gradient[:-1], gradient[-1]]) * units).ravel()

    settings = {"maxiter": 100, "ftol": 1e-7, "maxcor": 5}
    return head_at(minimize(loss_and_gradient, np.zeros(units.size), jac=True, method="L-BFGS-B", options=settings).x)
