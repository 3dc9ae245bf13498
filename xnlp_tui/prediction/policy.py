"""A certified rule for accepting predictions, and its verdicts. Importing this loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.core.documents import read_users_document
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.rows import Rows
from xnlp_tui.prediction.methods import BEST, Confidence, Fit, Method
from xnlp_tui.prediction.predictions import ACCEPT, OUT_OF_SCOPE, REVIEW, VERDICTS, Predictions, Ruling
from xnlp_tui.prediction.settings import Settings
from xnlp_tui.runs.run import Run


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


def read_policy(path: Path) -> Policy:
    return read_users_document(path, Policy, "xnlp-policy")


def settings_under(policy: Policy, run: Run, asked: Settings, is_k_given: bool = False) -> Settings:
    """A policy holds for one run, method, metric and k. Under it, `best` is its method."""
    if policy.run != run.id:
        raise XnlpError(f"the policy was made for the run {policy.run}, but {run.path} is {run.id}; calibrate this run")
    if asked.hubness or asked.metric not in (None, policy.metric) or (is_k_given and asked.k != policy.k):
        raise XnlpError(
            f"the policy holds for metric {policy.metric} and k = {policy.k}; drop --metric, -k and --hubness"
        )
    if asked.method not in (None, BEST) and not f"/{policy.method}".endswith(f"/{asked.method}"):
        raise XnlpError(f"the policy holds for the method {policy.method}; drop --method, or calibrate that one")
    return Settings(asked.view, policy.metric, policy.k, None, BEST)


def check_rows(policy: Policy, rows: Rows, methods: Sequence[Method]) -> None:
    """`methods` are those that the rows allow."""
    method = Method.named(policy.method)
    if (method.is_yours or policy.fit.fuses_yours) and not any(each.is_yours for each in methods):
        raise XnlpError(f"the policy rests on your own predictions, and {rows.source} has none")
    if method not in methods:
        column = "`prob_<label>` columns" if method.confidence is Confidence.PROBABILITY else "--confidence-column"
        raise XnlpError(f"the policy rests on {policy.method}, and {rows.source} has no {column}")


def ruling_of(policy: Policy, predictions: Predictions, rows: Rows) -> Ruling:
    return Ruling(verdicts(predictions.confidence, predictions.novelty, policy.threshold, policy.novelty_cut))


def verdicts(confidence: Float64, novelty: Float64, threshold: float, novelty_cut: float) -> Int64:
    return np.where(novelty > novelty_cut, OUT_OF_SCOPE, np.where(confidence >= threshold, ACCEPT, REVIEW))


def outcome_of(given: Int64, labelled: Bool, wrong: Bool) -> Outcome:
    checked = (given == ACCEPT) & labelled
    accept, review, out_of_scope = np.bincount(given, minlength=len(VERDICTS)).tolist()
    return Outcome(accept, review, out_of_scope, int(checked.sum()), int((checked & wrong).sum()))
