"""The certified threshold: a fixed sequence of exact binomial tests, from strict to loose."""

from bisect import bisect_left

import numpy as np
from scipy.special import bdtri, betainc

from xnlp_kernels.arrays import Bool, Float64
from xnlp_tui.errors import XnlpError, counted

_PERCENTILES = np.linspace(1, 0.01, 100)
_IN_SCOPE = 0.99
_MOST_ROWS = 10**15


def rows_needed(errors: int, max_error: float, delta: float) -> int:
    """The fewest accepted rows among which this many errors still pass."""
    return bisect_left(range(_MOST_ROWS), True, errors + 1, key=lambda rows: _passes(errors, rows, max_error, delta))


def error_bound(errors: int, rows: int, delta: float) -> float:
    """The lowest error that these counts could certify (Clopper and Pearson)."""
    return float(bdtri(errors, rows, delta)) if errors < rows else 1.0


def novelty_cut(novelty: Float64) -> float:
    return float(np.quantile(novelty, _IN_SCOPE, method="higher"))


def grid_of(confidence: Float64) -> Float64:
    """Falling thresholds. The last accepts everything."""
    return np.unique(np.append(np.quantile(confidence, _PERCENTILES, method="lower"), 0))[::-1]


def certify(confidence: Float64, wrong: Bool, in_scope: Bool, grid: Float64, max_error: float, delta: float) -> float:
    """Neither the grid nor the place where the walk starts depends on the labels."""
    accepted, errors = (
        len(values) - np.searchsorted(values, grid)
        for values in (np.sort(confidence[in_scope]), np.sort(confidence[in_scope & wrong]))
    )
    goal = f"at most {100 * max_error:g}% error at delta {delta:g}"
    if accepted[-1] < (least := rows_needed(0, max_error, delta)):
        raise XnlpError(
            f"certifying {goal} takes at least {least:,} labelled rows in scope, if none is wrong, and "
            f"{rows_needed(2, max_error, delta):,} if two are; there are {accepted[-1]:,}"
        )
    # A walk that started on very few rows would be ended by one confident error.
    start = int(np.searchsorted(accepted, min(accepted[-1], max(rows_needed(2, max_error, delta), len(wrong) / 4))))
    stop = start
    while stop < len(grid) and _passes(errors[stop], accepted[stop], max_error, delta):
        stop += 1
    if stop == start:
        raise XnlpError(
            f"no threshold certifies {goal}: {_why_not(int(errors[start]), int(accepted[start]), len(wrong), max_error, delta)}"
        )
    return float(grid[stop - 1])


def _passes(errors: float, rows: int, max_error: float, delta: float) -> bool:
    return bool(errors < rows and betainc(rows - errors, errors + 1, 1 - max_error) <= delta)  # the binomial CDF


def _why_not(errors: int, accepted: int, rows: int, max_error: float, delta: float) -> str:
    found = f"the {accepted:,} most confident rows hold {counted(errors, 'error')}"
    looser = f"they support --max-error {np.ceil(1000 * error_bound(errors, accepted, delta)) / 1000:g}"
    if errors >= 0.99 * max_error * accepted:
        return f"{found}; {looser}"
    enough = bisect_left(
        range(_MOST_ROWS), True, accepted, key=lambda count: _passes(errors / accepted * count, count, max_error, delta)
    )
    return f"{found}; {looser}, and at that rate about {round(enough * rows / accepted):,} labelled rows would do"
