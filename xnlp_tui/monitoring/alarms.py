"""Tests traffic against the usual rows. A test that fails gives its reason in words.

Fisher's exact test allows for the usual rows being a sample too, so a very large period raises no alarm over a
difference that they are too few to show.
"""

from collections.abc import Mapping
from functools import lru_cache

from xnlp_tui.core.errors import quoted
from xnlp_tui.evaluation.significance import LEVEL
from xnlp_tui.monitoring.accuracy import Measured, as_counts
from xnlp_tui.monitoring.gauge import Usual

_MOST_NAMED = 3


class Alarms:
    """By Bonferroni, the kinds of test share `LEVEL`, and each kind shares its part among the periods."""

    def __init__(self, usual: Usual, periods: int, has_labels: bool) -> None:
        self._usual, self._level = usual, LEVEL / (3 if has_labels else 2) / periods
        self.labels_level = LEVEL / 3 / (periods + 2)  # the whole log is tested too, and so is the policy

    def novelty(self, novel: int, rows: int) -> list[str]:
        usual = self._usual.novel
        if excess(novel, rows, usual.tolerated, usual.rows) > self._level:
            return []
        return [f"{novel / rows:.0%} out of scope, against the usual {usual.share:.0%}"]

    def mix(self, counts: Mapping[str, int], rows: int) -> list[str]:
        """Each class is tested for a rise and for a fall."""
        usual, usual_rows = self._usual.classes, self._usual.rows
        pairs = {name: (counts.get(name, 0), usual.get(name, 0)) for name in {**usual, **counts}}
        chances = {
            name: min(excess(now, rows, before, usual_rows), excess(before, usual_rows, now, rows))
            for name, (now, before) in pairs.items()
        }
        changed = sorted(
            (name for name in pairs if chances[name] <= self._level / 2 / len(pairs)), key=chances.__getitem__
        )
        reasons = [
            f"{pairs[name][0] / rows:.1%} {quoted(name)}, against the usual {pairs[name][1] / usual_rows:.1%}"
            for name in changed[:_MOST_NAMED]
        ]
        return reasons + [f"and {len(changed) - _MOST_NAMED:,} more like those"] * (len(changed) > _MOST_NAMED)

    def accuracy(self, found: Measured | None) -> list[str]:
        usual = self._usual.wrong
        if not (found and usual) or excess(*as_counts(found), usual.tolerated, usual.rows) > self.labels_level:
            return []
        return [f"{found.accuracy:.1%} right by the labels, against the usual {1 - usual.share:.1%}"]


@lru_cache(1 << 14)  # among many classes, few counts differ
def excess(count: int, rows: int, usual_count: int, usual_rows: int) -> float:
    """The chance of so many or more, if both sets of rows are drawn alike."""
    from scipy.stats import hypergeom  # slow to import

    return float(hypergeom.sf(count - 1, rows + usual_rows, count + usual_count, rows))
