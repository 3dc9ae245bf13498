"""What each threshold on the chosen method's confidence would accept of some scored rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.runs.calibration import USUAL_DELTA, USUAL_MAX_ERROR
from xnlp_tui.runs.results import Results
from xnlp_tui.runs.search import Search
from xnlp_tui.runs.session import Session


class Cut(NamedTuple):
    threshold: float
    accepted: int
    labelled: int  # of the accepted
    errors: int
    bound: float | None  # the least error that those counts could certify, rounded up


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


def thresholds_of(session: Session, results: Results, search: Search) -> Thresholds:
    from xnlp_tui.analysis.certify import error_bound, grid_of, novelty_cut  # loads SciPy

    dev = session.results(session.run.split("dev"), search) if "dev" in session.run.splits else results
    (predicted, confidence), truth = results.chosen, results.truth
    order = np.argsort(-confidence, kind="stable")
    order = order[results.novelty[order] <= novelty_cut(dev.novelty)]
    grid = grid_of(dev.chosen.confidence)
    sizes = np.searchsorted(-confidence[order], -grid, side="right")
    labelled, wrong = (
        np.append(0, each[order].cumsum())[sizes]
        for each in (truth.present, truth.present & (predicted != truth.codes))
    )
    cuts = {
        size: Cut(
            threshold,
            size,
            known,
            errors,
            math.ceil(1000 * error_bound(errors, known, USUAL_DELTA)) / 1000 if known else None,
        )
        for threshold, size, known, errors in zip(
            *(each.tolist() for each in (grid, sizes, labelled, wrong)), strict=True
        )
    }
    method = next(each.name for each in results.evaluation.methods if each.chosen)
    return Thresholds(results, method, order, list(cuts.values()))
