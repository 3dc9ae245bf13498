"""The certified threshold: a fixed sequence of exact binomial tests, from strict to loose."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.core.errors import XnlpError, counted

_PERCENTILES = np.linspace(1, 0.01, 100)
_IN_SCOPE = 0.99
_MOST_ROWS = 10**15


@dataclass(frozen=True)
class Tally:
    """For each threshold of a grid, the labelled rows that it accepts and the errors among them."""

    accepted: Int64
    errors: Int64
    rows: int

    @staticmethod
    def of(confidence: Float64, wrong: Bool, in_scope: Bool, grid: Float64) -> "Tally":
        both = np.sort(confidence[in_scope]), np.sort(confidence[in_scope & wrong])
        accepted, errors = (len(values) - np.searchsorted(values, grid) for values in both)
        return Tally(accepted, errors, len(wrong))

    def walk(self, max_error: float, delta: float) -> range:
        """The thresholds that pass. Neither the grid nor the place where the walk starts depends on the labels."""
        # A walk that started on very few rows would be ended by one confident error.
        least = min(self.accepted[-1], max(rows_needed(2, max_error, delta), self.rows / 4))
        start = stop = int(np.searchsorted(self.accepted, least))
        while stop < len(self.accepted) and _passes(self.errors[stop], self.accepted[stop], max_error, delta):
            stop += 1
        return range(start, stop)

    def least_errors(self, delta: float) -> list[float | None]:
        """For each threshold, the least error, in thousandths, at which the walk gets that far."""
        least: list[float | None] = []
        for max_error in (thousandths / 1000 for thousandths in range(1, 1000)):
            if len(least) < len(self.accepted) and (passed := self.walk(max_error, delta)):
                least += [max_error] * (passed.stop - len(least))
        return least + [None] * (len(self.accepted) - len(least))


def rows_needed(errors: int, max_error: float, delta: float) -> int:
    """The fewest accepted rows among which this many errors still pass."""
    return bisect_left(range(_MOST_ROWS), True, errors + 1, key=lambda rows: _passes(errors, rows, max_error, delta))


def novelty_cut(novelty: Float64) -> float:
    return float(np.quantile(novelty, _IN_SCOPE, method="higher"))


def grid_of(confidence: Float64) -> Float64:
    """Falling thresholds. The last accepts everything."""
    return np.unique(np.append(np.quantile(confidence, _PERCENTILES, method="lower"), 0))[::-1]


def certify(confidence: Float64, wrong: Bool, in_scope: Bool, grid: Float64, max_error: float, delta: float) -> float:
    tally, goal = Tally.of(confidence, wrong, in_scope, grid), f"at most {100 * max_error:g}% error at delta {delta:g}"
    if tally.accepted[-1] < (least := rows_needed(0, max_error, delta)):
        raise XnlpError(
            f"certifying {goal} takes at least {least:,} labelled rows in scope, if none is wrong, and "
            f"{rows_needed(2, max_error, delta):,} if two are; there are {tally.accepted[-1]:,}"
        )
    if not (passed := tally.walk(max_error, delta)):
        raise XnlpError(f"no threshold certifies {goal}: {_why_not(tally, passed.start, max_error, delta)}")
    return float(grid[passed[-1]])


def _passes(errors: float, rows: int, max_error: float, delta: float) -> bool:
    return bool(errors < rows and betainc(rows - errors, errors + 1, 1 - max_error) <= delta)  # the binomial CDF


def _why_not(tally: Tally, start: int, max_error: float, delta: float) -> str:
    errors, accepted = int(tally.errors[start]), int(tally.accepted[start])
    reason = f"the {accepted:,} most confident rows hold {counted(errors, 'error')}"
    if possible := next((each for each in tally.least_errors(delta) if each and each > max_error), None):
        reason += f"; these rows support --max-error {possible:g}"
    if errors >= 0.99 * max_error * accepted:
        return reason
    rate = errors / accepted
    enough = bisect_left(range(_MOST_ROWS), True, accepted, key=lambda n: _passes(rate * n, n, max_error, delta))
    return f"{reason}; at that rate, about {round(enough * tally.rows / accepted):,} labelled rows would do"
