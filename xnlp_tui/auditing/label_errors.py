"""How likely each label is to be wrong, by evidence that has not seen it.

Scores made out of fold and the votes of neighbours go into one fusion, which gives p(class | row). A neighbour votes as
far as those scores believe its own label. Bayes' rule then joins the fusion to a model of how labels slip.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from xnlp_kernels.arrays import Bool, Float32, Float64, Int64
from xnlp_tui.auditing.findings import Doubt
from xnlp_tui.auditing.task import NOISE, Evidence, Neighbourhood, Task
from xnlp_tui.prediction.evidence import tally
from xnlp_tui.prediction.fitting.fusion import Signal, fit_weights, logits_of
from xnlp_tui.prediction.fitting.likelihood import noisy_label_loss

_PRIOR_ROWS = 10  # how firmly NOISE is expected, for each class
_STEPS, _LIKELIEST = 6, 4


class _Posterior(NamedTuple):
    wrong: Float64
    suggested: Int64
    given: Float64  # p(its label | row)
    rival: Float64  # the same for the likeliest other class


class OneLabel(Task):
    """Each row has one class."""

    def targets(self) -> Int64:
        return self.labels.codes

    def members(self) -> tuple[Int64, Int64]:
        return np.flatnonzero(self.labels.present), self.labels.codes[self.labels.present]

    def has(self, rows: slice | Int64) -> Bool:
        return np.equal(self.labels.codes[rows, None], np.arange(len(self.labels.names)))

    def differs(self, others: Int64) -> Bool:
        return np.not_equal(self.labels.codes, self.labels.codes[others])

    def logits(self, probabilities: Float64) -> Float64:
        return np.log(probabilities)

    def loss(self, logits: Float32, rows: Int64) -> tuple[float, Float32]:
        return noisy_label_loss(logits, self.labels.codes[rows], NOISE)

    def doubt(self, evidence: Evidence) -> Doubt:
        labels, classes, near = self.labels.codes, len(self.labels.names), evidence.near
        is_checked = self.labels.present & ~self.is_rare[labels]
        belief = self.labels.present * (1 - is_checked * _posterior(evidence.signals(), labels, classes).wrong)
        found = _posterior(evidence.signals(partial(_votes, near, labels, belief, classes)), labels, classes)
        votes = (np.sum(near.weights() * (labels[near.rows] == each[:, None]), 1) for each in (labels, found.suggested))
        signals = np.column_stack([np.log((found.rival + 1e-9) / (found.given + 1e-9)), *votes])
        categories = np.column_stack([labels, found.suggested, labels * classes + found.suggested])
        return Doubt(is_checked, is_checked * found.wrong, found.suggested, signals, categories)


def _posterior(signals: Sequence[Signal], labels: Int64, classes: int) -> _Posterior:
    """A missing label is negative. Such a row has no vote, and is not doubted."""
    count, kept = len(labels), min(_LIKELIEST, classes - 1)
    given, others, shares = np.empty(count), np.empty((count, kept), np.int64), np.empty((count, kept))
    named = {str(place): signal for place, signal in enumerate(signals)}
    for rows, logits in logits_of(named, fit_weights(named, labels, classes, NOISE), count, classes):
        probabilities, own = softmax(logits, axis=1), (np.arange(len(logits)), labels[rows])
        given[rows], probabilities[own] = probabilities[own], -1
        others[rows] = np.argpartition(-probabilities, kept - 1, axis=1)[:, :kept]
        shares[rows] = np.take_along_axis(probabilities, others[rows], axis=1)
    labelled, rest = labels >= 0, np.maximum(0, 1 - given - shares.sum(axis=1))
    sizes = np.bincount(labels[labelled], minlength=classes) + _PRIOR_ROWS
    pairs = np.unique_inverse(others * classes + labels[:, None] % classes).inverse_indices.reshape(others.shape)
    by_chance = NOISE / (classes - 1)
    # p(this label | that class), by expectation-maximisation. From a start at chance, it would hardly find a habit.
    slips = np.full(others.shape, NOISE)
    for _ in range(_STEPS):
        joint = shares * slips
        total = (1 - NOISE) * given + joint.sum(axis=1) + rest * by_chance
        wrong, posterior = labelled * (1 - (1 - NOISE) * given / total), labelled[:, None] * joint / total[:, None]
        seen = np.bincount(pairs.ravel(), posterior.ravel())[pairs] - posterior  # no row is evidence for its own slip
        # Where most errors fall on pairs of classes that do not recur, the pairs that do are merely hard to tell apart.
        habit = (np.sum(posterior * np.minimum(seen, 1)) / (wrong.sum() + 1e-9)) ** 2
        slips = by_chance + habit * ((seen + _PRIOR_ROWS * by_chance) / sizes[others] - by_chance)
    # A habit speaks for a class. That nobody made this slip before is no reason to suggest a class that fits less.
    suggested = (shares * np.maximum(slips, by_chance)).argmax(axis=1)
    return _Posterior(wrong, others[np.arange(count), suggested], given, shares.max(axis=1))


def _votes(near: Neighbourhood, labels: Int64, belief: Float64, classes: int, rows: slice | Int64) -> Float64:
    voters = near.rows[rows]
    return np.log(0.01 + tally(labels[voters] % (classes + 1), classes, belief[voters] * near.weights(rows)))
