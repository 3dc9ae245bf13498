"""Whether rows are more novel than the calibration rows: a one-sided Kolmogorov-Smirnov test, in windows."""

from collections.abc import Sequence

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_tui.core.events import notice

LEVEL, WINDOW = 0.01, 1_000
_GROUPED = 0.3  # how much more often than by chance a row has the class of the one before it


class DriftWatch:
    """Window i is tested at LEVEL / (i (i + 1)) and the last with all that is left, so the levels sum to LEVEL."""

    def __init__(self, calibration: Sequence[float]) -> None:
        self._calibration = np.array(calibration)
        self._recent, self._classes = np.empty(0), np.empty(0, np.int64)  # of the window that is filling
        self._last = np.empty(0)
        self._grouped: list[Float64] = []
        self._seen = self._tests = 0
        self.has_drifted = False

    def add(self, novelty: Float64, predicted: Int64) -> None:
        self._recent, self._classes = np.append(self._recent, novelty), np.append(self._classes, predicted)
        while len(self._recent) > WINDOW:  # the last window is left to `finish`
            self._last, classes = self._recent[:WINDOW], self._classes[:WINDOW]
            self._recent, self._classes, self._seen = self._recent[WINDOW:], self._classes[WINDOW:], self._seen + WINDOW
            if _is_grouped(classes):
                self._grouped.append(self._last)
            else:
                self._tests += 1
                self._test(self._last, LEVEL / (self._tests * (self._tests + 1)), self._seen)

    def finish(self) -> None:
        """A window of a file that is sorted by class is no sample of it, so such windows are tested together."""
        rest = (
            np.concatenate([*self._grouped, self._recent])
            if self._grouped
            else np.append(self._last, self._recent)[-WINDOW:]
        )
        if len(rest):
            self._test(rest, LEVEL / (self._tests + 1), self._seen + len(self._recent))

    def _test(self, novelty: Float64, level: float, end: int) -> None:
        from scipy.stats import ks_2samp  # slow to import

        if self.has_drifted:
            return
        if (chance := ks_2samp(novelty, self._calibration, alternative="less", method="asymp").pvalue) < level:
            self.has_drifted = True
            notice(
                f"drift: {len(novelty):,} rows up to row {end - 1:,} are more novel than the calibration rows "
                f"(p = {chance:.1g}), so the policy's promise does not hold for them; calibrate on rows like these"
            )


def _is_grouped(classes: Int64) -> bool:
    repeats, by_chance = np.mean(classes[1:] == classes[:-1]), np.square(np.bincount(classes) / len(classes)).sum()
    return bool(repeats - by_chance > _GROUPED * (1 - by_chance))
