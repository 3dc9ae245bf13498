"""Whether the rows that a policy is applied to show that its promise does not hold for them."""

import math

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.calibration.rows import firsts
from xnlp_tui.core.errors import counted, listing, quoted
from xnlp_tui.evaluation.results import mistakes
from xnlp_tui.evaluation.significance import LEVEL
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.prediction.predictions import ACCEPT, Predictions
from xnlp_tui.prediction.ruling import covered_shares, usable_confidence
from xnlp_tui.runs.split import Split

_WAY_OUT = "calibrate on rows like these"
_MOST_CONFIDENCES = 5_000
_OTHER_MODEL_LEVEL, _OTHER_MODEL_GAP = 0.001, 0.1  # a p-value, and the least gap between two distributions


class PromiseWatch:
    """Rows come whole or in batches, and only sums are kept. Copies within a batch are no fresh evidence."""

    def __init__(self, policy: Policy) -> None:
        self._policy, groups = policy, len(policy.rules)
        self._errors, self._misses = np.zeros((2, groups, 3))  # for each group: rows, distinct texts, losses
        self._confidences, self._strange_classes = np.empty(0), set[str]()
        self._passed_over: dict[str, str] = {}  # by role: certified columns that are there, but were not read

    def add(self, split: Split, predictions: Predictions) -> None:
        truth, yours, ruling = split.rows.labels, self._policy.your_model, predictions.ruling
        if ruling is None or not (yours or truth.present.any()):
            return
        copies = split.copy_groups()
        if ruling.verdicts is not None:
            wrong = mistakes(predictions.answers.labels, truth).astype(np.float64)
            self._count(self._errors, wrong, truth.present & (ruling.verdicts == ACCEPT), ruling.groups, copies)
        if ruling.sets is not None:
            missed = 1 - covered_shares(ruling.sets, truth)
            self._count(self._misses, missed, ~np.isnan(missed), ruling.groups, copies)
        if yours:
            confidence = usable_confidence(predictions.answers)
            more = confidence[firsts(copies, np.isfinite(confidence))]
            self._confidences = np.append(self._confidences, more[:: 1 + len(more) // _MOST_CONFIDENCES])[
                -_MOST_CONFIDENCES:
            ]
            if yours.classes and (stated := split.rows.probabilities):
                self._strange_classes |= set(stated.classes) ^ set(yours.classes)
            self._passed_over |= {role: each for role, each in yours.headings.items() if each in split.rows.columns}

    def refutations(self) -> list[str]:
        """A sentence for each promise that the labels refute."""
        return [text for text in (self._too_many_errors(), self._too_many_misses()) if text]

    def other_model(self) -> list[str]:
        """A sentence, if the user's predictions do not look like those that were certified."""
        way_out = "if they come from another model, the promise does not hold; calibrate that one"
        for role, heading in self._passed_over.items():
            return [
                f"the policy was certified on the column {quoted(heading)}, and another is read in its place; "
                f"name it with --{role}-column, or calibrate the other"
            ]
        if self._strange_classes:
            differing = listing(sorted(self._strange_classes))
            return [f"your probabilities and the certified ones are not for the same classes ({differing}); {way_out}"]
        if not ((yours := self._policy.your_model) and yours.confidences and len(self._confidences) > 1):
            return []
        from scipy.stats import ks_2samp  # slow to import

        test = ks_2samp(self._confidences, yours.confidences, method="asymp")
        if not (test.pvalue < _OTHER_MODEL_LEVEL and test.statistic >= _OTHER_MODEL_GAP):
            return []
        return [
            f"your predictions are {'less' if test.statistic_sign > 0 else 'more'} confident than the certified ones "
            f"(median {np.median(self._confidences):.3g}, against {np.median(yours.confidences):.3g}); {way_out}"
        ]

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
        rows, _, errors = self._errors[code]
        return (
            f"the labels refute the policy: {errors:,.0f} of {counted(int(rows), 'accepted row')}{self._where(code)} "
            f"are wrong ({errors / rows:.2%}), where it promised at most {100 * max_error:g}%; {_WAY_OUT}"
        )

    def _too_many_misses(self) -> str | None:
        """The promise is an average over calibrations. One calibration's share of misses has a beta distribution."""
        if (coverage := self._policy.coverage) is None or not self._misses[:, 2].any():
            return None
        from scipy.stats import betabinom  # slow to import

        chances = []
        for rule, (rows, texts, misses) in zip(self._policy.rules, self._misses, strict=True):
            places = 1 + (rule.sets.labelled if rule.sets else 0)
            among_texts = math.floor(misses * texts / (rows or 1) + 1e-9)
            chances.append(betabinom.sf(among_texts - 1, int(texts), places * (1 - coverage), places * coverage))
        if (code := self._refuted(chances)) is None:
            return None
        rows, _, misses = self._misses[code]
        return (
            f"the labels refute the policy: the sets of {counted(int(rows), 'row')}{self._where(code)} hold "
            f"{1 - misses / rows:.2%} of the true labels, where it promised {100 * coverage:g}%; {_WAY_OUT}"
        )

    def _refuted(self, chances: list[float]) -> int | None:
        """The group that does worst, if that is beyond chance after Bonferroni's correction."""
        return int(np.argmin(chances)) if min(chances) * len(chances) <= LEVEL else None

    def _where(self, code: int) -> str:
        groups = self._policy.groups
        return f" with {self._policy.by} {quoted(groups[code].value or '')}" if groups else ""
