"""How likely a row with several labels is to lack one, or to have a stray one, by evidence that has not seen it.

Scores made out of fold, the votes of neighbours and the number of the row's other labels go into one logistic
regression, which gives p(label | row, its other labels) for every label. Bayes' rule then weighs the row's labels as
they are against each set that is one slip away.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

from xnlp_kernels.arrays import Bool, Float32, Float64, Int64
from xnlp_tui.auditing.findings import Doubt
from xnlp_tui.auditing.task import NOISE, Evidence, Neighbourhood, Task
from xnlp_tui.core.labels import LabelSets
from xnlp_tui.prediction.fitting.fusion import Signal
from xnlp_tui.prediction.fitting.likelihood import Real
from xnlp_tui.search.threads import slices

_CELLS_AT_ONCE, _MOST_FITTED_CELLS = 1 << 18, 1 << 20
_RIDGE = 0.01
_KNEE = -0.5  # an SVM scores most absent labels near -1, so a score counts at another rate above this


class SeveralLabels(Task):
    """Each row has any number of the classes, or none."""

    labels: LabelSets

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        """(rows, classes)"""
        column = {name: place for place, name in enumerate(self.labels.classes)}
        sets = [*self.labels.members, []]  # a missing label's code takes the last
        columns, ends = [column[name] for names in sets for name in names], np.cumsum([0, *map(len, sets)])
        by_set = sparse.csr_array((np.ones(len(columns), np.bool_), columns, ends), (len(sets), len(column)))
        return by_set[self.labels.codes]

    def targets(self) -> Bool:
        return self.has(slice(None))

    def members(self) -> tuple[Int64, Int64]:
        rows, classes = self._matrix.nonzero()
        return rows.astype(np.int64), classes.astype(np.int64)

    def has(self, rows: slice | Int64) -> Bool:
        return np.asarray(self._matrix[rows].toarray())

    def differs(self, others: Int64) -> Bool:
        shared = self._matrix.multiply(self._matrix[others]).sum(axis=1)
        return np.asarray((shared == 0) & (self.labels.codes != self.labels.codes[others]))

    def logits(self, probabilities: Float64) -> Float64:
        return np.asarray(logit(probabilities))

    def loss(self, logits: Float32, rows: Int64) -> tuple[float, Float32]:
        return _sigmoid_loss(logits, self.has(rows))

    def doubt(self, evidence: Evidence) -> Doubt:
        count, classes = self._matrix.shape
        rates = (self._matrix.sum(axis=0) + 1) / (self.labels.present.sum() + 2)
        constants = (partial(_repeated, count, each) for each in (np.ones(classes), logit(rates)))
        rarity = logit(rates).mean() - logit(rates)  # the scores of a rare label move less
        bent = (partial(_bent, scores, each) for scores in evidence.scores for each in (None, rarity))
        signals = evidence.signals(partial(self._votes, evidence.near), self._others, *constants, *bent)
        weights = self._fit(signals)
        odds, suggested, is_stray, surest = (np.empty(count, kind) for kind in (float, np.int64, np.bool_, float))
        for rows in slices(count, 1 + _CELLS_AT_ONCE // classes):
            logits, has = (
                sum(weight * signal(rows) for weight, signal in zip(weights, signals, strict=True)),
                self.has(rows),
            )
            size = has.sum(axis=1, keepdims=True)
            # A slip is as often one of the true labels left out as one of the other classes put in.
            slips = np.where(has, -logits - np.log(classes - size + 1), logits - np.log(size + 1))
            slips[:, self.is_rare] = -100
            odds[rows], suggested[rows], surest[rows] = logsumexp(slips, 1), slips.argmax(axis=1), slips.max(axis=1)
            is_stray[rows] = has[np.arange(len(has)), suggested[rows]]
        wrong = self.labels.present * expit(odds + np.log(NOISE / 2 / (1 - NOISE)))
        measures = np.column_stack([surest, self._matrix.sum(axis=1)])
        return Doubt(
            self.labels.present, wrong, suggested, measures, np.column_stack([is_stray, 2 * suggested + is_stray])
        )

    def _votes(self, near: Neighbourhood, rows: slice | Int64) -> Float64:
        voters = near.rows[rows]
        weights = near.weights(rows) * self.labels.present[voters]
        starts = np.arange(len(voters) + 1) * voters.shape[1]
        ballots = sparse.csr_array((weights.ravel(), voters.ravel(), starts), (len(voters), len(self.labels)))
        votes = (ballots @ self._matrix).toarray()
        return np.asarray(np.log((0.05 + votes) / (0.05 + weights.sum(axis=1, keepdims=True) - votes)))

    def _others(self, rows: slice | Int64) -> Float64:
        """Where every row has a label or two, a row with none lacks one, and a third is likely stray."""
        has = self.has(rows)
        return np.asarray(np.log(0.5 + has.sum(axis=1, keepdims=True) - has))

    def _fit(self, signals: Sequence[Signal]) -> Float64:
        """One weight for each signal, which all classes share."""
        rows = self.sample(max(200, _MOST_FITTED_CELLS // len(self.labels.classes)), 0)
        values, has = np.stack([signal(rows).ravel() for signal in signals]), self.has(rows).ravel()
        scales = np.sqrt(np.mean(values**2, axis=1)) + 1e-9

        def loss(weights: Float64) -> tuple[float, Float64]:
            total, by_logit = _sigmoid_loss(weights / scales @ values, has)
            return total + _RIDGE * float(weights @ weights) / 2, values @ by_logit / scales + _RIDGE * weights

        return np.asarray(minimize(loss, np.zeros(len(signals)), jac=True, method="L-BFGS-B").x / scales)


def _sigmoid_loss(logits: NDArray[Real], has: Bool) -> tuple[float, NDArray[Real]]:
    return float(np.logaddexp(0, np.where(has, -logits, logits)).sum(dtype=np.float64)), expit(logits) - has


def _bent(scores: Signal, by_class: Float64 | None, rows: slice | Int64) -> Float64:
    """Scaled for each class, or else what lies above the knee."""
    return np.maximum(scores(rows) - _KNEE, 0) if by_class is None else scores(rows) * by_class


def _repeated(count: int, values: Float64, rows: slice | Int64) -> Float64:
    return np.tile(values, (len(np.empty(count, np.bool_)[rows]), 1))
