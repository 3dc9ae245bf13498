"""Picks scored rows out by class, verdict, trust or text."""

from dataclasses import dataclass

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.core.events import progress
from xnlp_tui.evaluation.figures import ClassFigures
from xnlp_tui.evaluation.results import Results

_TEXTS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Selection:
    predicted: str | None = None
    label: str | None = None
    wrong_only: bool = False
    trust: tuple[float, float] = (0.0, 1.0)
    text: str = ""  # found anywhere, in any letter case

    @staticmethod
    def of_class(figures: ClassFigures) -> "Selection":
        """The rows predicted as it; or, where there are none, those that should have been."""
        return Selection(predicted=figures.label) if figures.predicted else Selection(label=figures.label)

    def places(self, results: Results) -> Int64:
        """Least trusted first."""
        if self == Selection():
            return results.least_trusted
        chosen = (results.scored.trust >= self.trust[0]) & (results.scored.trust <= self.trust[1])
        for labels, name in (results.predicted, self.predicted), (results.truth, self.label):
            if name is not None:
                chosen &= labels.among([name]).present
        if self.wrong_only:
            chosen &= results.wrong()
        places = results.least_trusted[chosen[results.least_trusted]]
        return self._containing(results, places) if self.text else places

    def _containing(self, results: Results, places: Int64) -> Int64:
        texts, wanted, found = results.split.rows.texts, self.text.casefold(), list[int]()
        with progress("Finding the text", len(places)) as advance:
            for start in range(0, len(places) if texts is not None else 0, _TEXTS_AT_ONCE):
                some = places[start : start + _TEXTS_AT_ONCE].tolist()
                found += [place for place in some if texts and wanted in texts[place].casefold()]
                advance(len(some))
        return np.array(found, np.int64)
