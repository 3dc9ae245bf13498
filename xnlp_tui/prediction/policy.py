"""A certified rule for accepting predictions, and its verdicts. Importing this loads nothing heavy."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_tui.evaluation.figures import Fit

VERDICTS = ("accept", "review", "out_of_scope")
ACCEPT, REVIEW, OUT_OF_SCOPE = range(3)


@dataclass(frozen=True)
class Outcome:
    """What a policy does with some rows."""

    accept: int
    review: int
    out_of_scope: int
    labelled: int  # of the accepted
    errors: int  # of those

    @property
    def rows(self) -> int:
        return self.accept + self.review + self.out_of_scope


@dataclass(frozen=True)
class Policy:
    """With probability 1 - delta over the calibration rows, at most `max_error` of accepted predictions are wrong."""

    run: str  # its id
    method: str
    metric: str
    k: int
    max_error: float
    delta: float
    threshold: float  # the least confidence that is accepted
    novelty_cut: float  # the most novelty that is in scope
    calibration: Outcome
    source: str  # of the calibration rows
    fit: Fit
    novelties: list[float]  # the calibration rows', in order; evenly thinned where there are many
    format: Literal["xnlp-policy"] = "xnlp-policy"
    version: int = 1


def verdicts(confidence: Float64, novelty: Float64, threshold: float, novelty_cut: float) -> Int64:
    return np.where(novelty > novelty_cut, OUT_OF_SCOPE, np.where(confidence >= threshold, ACCEPT, REVIEW))


def outcome_of(given: Int64, predicted: Int64, truth: Int64) -> Outcome:
    checked = (given == ACCEPT) & (truth >= 0)
    accept, review, out_of_scope = np.bincount(given, minlength=len(VERDICTS)).tolist()
    return Outcome(accept, review, out_of_scope, int(checked.sum()), int((checked & (predicted != truth)).sum()))
