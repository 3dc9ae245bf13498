"""The risk-coverage curve and the areas under it (Sato et al., eq. 6). In NumPy, so that `compare` needs no Numba."""

import numpy as np

from xnlp_kernels.arrays import Bool, Float64


def risk_curve(confidence: Float64, wrong: Bool) -> Float64:
    """The error rate among the i most confident, for each i. Tied rows share their errors, so order cannot matter.

    Arrays of shape (draws, rows) give a curve for each draw.
    """
    if not (count := confidence.shape[-1]):
        return np.empty(confidence.shape)
    order = (np.argsort(-confidence) + np.arange(0, confidence.size, count)[:, None]).ravel()  # draws end to end
    ranked, errors = confidence.ravel()[order], np.cumsum(wrong.ravel()[order], dtype=np.float64)
    is_end = np.append(ranked[1:] != ranked[:-1], True)  # of a run of ties, along which the errors rise evenly
    is_end[count - 1 :: count] = True
    if len(ends := np.flatnonzero(is_end)) < len(order):
        errors = np.interp(np.arange(1, len(order) + 1), np.append(0, ends + 1), np.append(0, errors[ends]))
    draws = errors.reshape(-1, count)
    draws[1:] -= draws[:-1, -1:].copy()
    return (draws / np.arange(1, count + 1)).reshape(confidence.shape)


def best_risk_curve(count: int, errors: int) -> Float64:
    """The curve of a confidence that puts every error last."""
    accepted = np.arange(1, count + 1)
    return np.maximum(accepted - (count - errors), 0) / accepted


def areas(risks: Float64, errors: int) -> tuple[float, float]:
    """AURC, and E-AURC: its excess over the best ordering."""
    return float(risks.mean()), float((risks - best_risk_curve(len(risks), errors)).mean())
