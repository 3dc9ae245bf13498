"""Intervals and exact tests for counts. Importing `scipy.stats` would take longer than most commands do."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from xnlp_kernels.arrays import Bool

LEVEL = 0.05
Z = NormalDist().inv_cdf(1 - LEVEL / 2)

Interval = tuple[float, float]


def wilson(right: float, rows: float) -> Interval:
    middle, half = right + Z**2 / 2, Z * math.sqrt(right * (rows - right) / rows + Z**2 / 4)
    return (middle - half) / (rows + Z**2) if right else 0.0, (middle + half) / (rows + Z**2) if right < rows else 1.0


def holm(p_values: Sequence[float]) -> Bool:
    """Which to reject, so that the chance of any false rejection is at most `LEVEL`."""
    order = np.argsort(p_values)
    rejected = np.empty(len(order), np.bool_)
    rejected[order] = np.logical_and.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1) <= LEVEL)
    return rejected


def fisher(right: int, rows: int, other_right: int, other_rows: int) -> float:
    """The two-sided p-value of Fisher's exact test, that two groups of rows are right equally often."""
    total = right + other_right
    least = max(0, total - other_rows)
    counts = np.arange(least, min(rows, total), dtype=np.float64)
    steps = (rows - counts) * (total - counts) / ((counts + 1) * (other_rows - total + counts + 1))  # P(k + 1) / P(k)
    logs = np.append(0, np.log(steps).cumsum())
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[right - least] + 1e-7].sum() / chances.sum())
