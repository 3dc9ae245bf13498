"""Whether the rows that a policy is applied to show that its promise does not hold for them."""

import math

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.core.errors import counted
from xnlp_tui.evaluation.resemblance import Resemblance
from xnlp_tui.evaluation.results import mistakes
from xnlp_tui.evaluation.significance import LEVEL, chance_of_misses
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.prediction.predictions import ACCEPT, Predictions
from xnlp_tui.prediction.ruling import covered_shares
from xnlp_tui.runs.split import Split

_WAY_OUT = "calibrate on rows like these"


class PromiseWatch:
    """Rows come whole or in batches, and only sums are kept. Copies within a batch are no fresh evidence."""

    def __init__(self, policy: Policy) -> None:
        self._policy, groups = policy, len(policy.rules)
        self._errors, self._misses = np.zeros((2, groups, 3))  # for each group: rows, distinct texts, losses
        self.resemblance = Resemblance(policy)  # what the rows show without their labels

    def add(self, split: Split, predictions: Predictions) -> None:
        self.resemblance.add(split, predictions)
        truth, ruling = split.rows.labels, predictions.ruling
        if ruling is None or not truth.present.any():
            return
        copies = split.copy_groups
        if ruling.verdicts is not None:
            wrong = mistakes(predictions.answers.labels, truth).astype(np.float64)
            self._count(self._errors, wrong, truth.present & (ruling.verdicts == ACCEPT), ruling.groups, copies)
        if ruling.sets is not None:
            missed = 1 - covered_shares(ruling.sets, truth)
            self._count(self._misses, missed, ~np.isnan(missed), ruling.groups, copies)

    def refutations(self) -> list[str]:
        """A sentence for each promise that the labels refute."""
        return [text for text in (self._too_many_errors(), self._too_many_misses()) if text]

    def _count(self, sums: Float64, losses: Float64, counts: Bool, groups: Int64, copies: Int64) -> None:
        for code in np.unique(groups[counts & (groups >= 0)]).tolist():
            among = counts & (groups == code)
            sums[code] += among.sum(), len(np.unique(copies[among])), losses[among].sum()

    def _too_many_errors(self) -> str | None:
        if (max_error := self._policy.max_error) is None or not self._errors[:, 2].any():
            return None
        from xnlp_tui.calibration.binomial import chance_of_rate  # loads SciPy

        chances = [chance_of_rate(errors / (rows or 1), texts, max_error) for rows, texts, errors in self._errors]
        if (code := self._refuted(chances)) is None:
            return None
        (rows, _, errors), where = self._errors[code], self._policy.where(code)
        return (
            f"the labels refute the policy: {errors:,.0f} of {counted(int(rows), 'accepted row')}{where} "
            f"are wrong ({errors / rows:.2%}), where it promised at most {100 * max_error:g}%; {_WAY_OUT}"
        )

    def _too_many_misses(self) -> str | None:
        if (coverage := self._policy.coverage) is None or not self._misses[:, 2].any():
            return None
        chances = []
        for rule, (rows, texts, misses) in zip(self._policy.rules, self._misses, strict=True):
            among_texts = math.floor(misses * texts / (rows or 1) + 1e-9)
            chances.append(chance_of_misses(among_texts, int(texts), coverage, rule.sets.labelled if rule.sets else 0))
        if (code := self._refuted(chances)) is None:
            return None
        rows, _, misses = self._misses[code]
        return (
            f"the labels refute the policy: the sets of {counted(int(rows), 'row')}{self._policy.where(code)} hold "
            f"{1 - misses / rows:.2%} of the true labels, where it promised {100 * coverage:g}%; {_WAY_OUT}"
        )

    def _refuted(self, chances: list[float]) -> int | None:
        """The group that does worst, if that is beyond chance after Bonferroni's correction."""
        return int(np.argmin(chances)) if min(chances) * len(chances) <= LEVEL else None
