"""The risk-coverage curve and the areas under it (Sato et al., eq. 6)."""

import numpy as np

from xnlp_kernels.arrays import Bool, Float64
from xnlp_kernels.jit import kernel


def risk_curve(confidence: Float64, wrong: Bool) -> Float64:
    """The error rate among the i most confident, for each i. Tied rows share their errors, so order cannot matter."""
    order = np.argsort(-confidence)
    risks = np.empty(len(order))
    _risk_curve(confidence[order], wrong[order], risks)
    return risks


@kernel
def _risk_curve(confidence: Float64, wrong: Bool, risks: Float64) -> None:
    start = errors_before = 0
    while start < len(risks):
        stop, errors = start + 1, int(wrong[start])
        while stop < len(risks) and confidence[stop] == confidence[start]:
            errors += wrong[stop]
            stop += 1
        for i in range(start, stop):
            risks[i] = (errors_before + errors * (i + 1 - start) / (stop - start)) / (i + 1)
        start, errors_before = stop, errors_before + errors


def best_risk_curve(count: int, errors: int) -> Float64:
    """The curve of a confidence that puts every error last."""
    accepted = np.arange(1, count + 1)
    return np.maximum(accepted - (count - errors), 0) / accepted


def areas(risks: Float64, errors: int) -> tuple[float, float]:
    """AURC, and E-AURC: its excess over the best ordering."""
    return float(risks.mean()), float((risks - best_risk_curve(len(risks), errors)).mean())
