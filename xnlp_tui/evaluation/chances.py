"""The chance that a prediction is right, from a confidence on any scale."""

from collections.abc import Sequence

import numpy as np

from xnlp_kernels.arrays import Bool, Float64

Knots = Sequence[tuple[float, float]]  # a confidence and its chance, both rising


def fit_chances(confidence: Float64, right: Bool) -> list[tuple[float, float]]:
    """By isotonic regression, since only the order of a confidence means anything."""
    from scipy.optimize import isotonic_regression  # slow to import

    levels, places, counts = np.unique(np.nan_to_num(confidence, neginf=-1e300, posinf=1e300), False, True, True)
    rights, counts = np.bincount(places, right), counts.astype(np.float64)
    counts[0] += 0.5  # half a mistake at each end, so that a few right rows never mean certainty
    counts[-1] += 0.5
    fitted = isotonic_regression(rights / counts, weights=counts)
    ends = np.union1d(fitted.blocks[:-1], fitted.blocks[1:] - 1)  # of each flat stretch
    return list(zip(levels[ends].tolist(), fitted.x[ends].tolist(), strict=True))


def chances_at(confidence: Float64, knots: Knots) -> Float64:
    return np.asarray(np.interp(confidence, *np.transpose(knots)))
