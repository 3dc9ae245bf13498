"""What each threshold on the chosen method's confidence would accept of some scored rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.calibration.certification import USUAL_DELTA, USUAL_MAX_ERROR, on_dev
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.session import Session
from xnlp_tui.prediction.settings import Settings


class Cut(NamedTuple):
    threshold: float
    accepted: int
    labelled: int  # of the accepted
    errors: int
    bound: float | None  # the least error at which these rows certify it, or a looser one


@dataclass(frozen=True)
class Thresholds:
    results: Results
    method: str
    in_scope: Int64  # places, by falling confidence
    cuts: list[Cut]  # from strict to loose

    def accepted(self, cut: Cut) -> Int64:
        return self.in_scope[: cut.accepted][::-1]

    def first_shown(self) -> int:
        """The loosest that could certify the usual error, or else the middle one."""
        passing = (place for place, cut in enumerate(self.cuts) if (cut.bound or 1) <= USUAL_MAX_ERROR)
        return max(passing, default=len(self.cuts) // 2)


def thresholds_of(session: Session, results: Results, settings: Settings) -> Thresholds:
    from xnlp_tui.calibration.binomial import Tally, grid_of, novelty_cut  # loads SciPy

    predictions, known = results.predictions, results.truth.present
    dev, confidence = on_dev(session, predictions, settings), predictions.confidence
    grid = grid_of((dev if dev.source == predictions.source else predictions).confidence)
    in_scope = predictions.novelty <= novelty_cut(dev.novelty)
    order = np.flatnonzero(in_scope)[np.argsort(-confidence[in_scope], kind="stable")]
    tally = Tally.of(confidence[known], results.wrong[known], in_scope[known], grid)
    columns = grid, np.searchsorted(-confidence[order], -grid, side="right"), tally.accepted, tally.errors
    cuts = map(Cut, *(column.tolist() for column in columns), tally.least_errors(USUAL_DELTA))
    return Thresholds(results, predictions.method, order, list({cut.accepted: cut for cut in cuts}.values()))
