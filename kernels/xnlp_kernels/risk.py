"""The risk-coverage curve and the areas under it (Sato et al., eq. 6). In NumPy, so that `compare` needs no Numba."""

import numpy as np

from xnlp_kernels.arrays import Bool, Float64


def risk_curve(confidence: Float64, wrong: Bool) -> Float64:
    """The error rate among the i most confident, for each i. Tied rows share their errors, so order cannot matter."""
    order = np.argsort(-confidence)
    ranked, accepted = confidence[order], np.arange(1, len(order) + 1)
    errors = np.cumsum(wrong[order], dtype=np.float64)
    if len(ends := np.flatnonzero(ranked[1:] != ranked[:-1])) < len(order) - 1:
        ends = np.append(ends, len(order) - 1)  # of each run of ties, along which the errors rise evenly
        errors = np.interp(accepted, np.append(0, ends + 1), np.append(0, errors[ends]))
    return errors / accepted


def best_risk_curve(count: int, errors: int) -> Float64:
    """The curve of a confidence that puts every error last."""
    accepted = np.arange(1, count + 1)
    return np.maximum(accepted - (count - errors), 0) / accepted


def areas(risks: Float64, errors: int) -> tuple[float, float]:
    """AURC, and E-AURC: its excess over the best ordering."""
    return float(risks.mean()), float((risks - best_risk_curve(len(risks), errors)).mean())
