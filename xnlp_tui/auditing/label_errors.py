"""How likely each label is to be wrong, by evidence that has not seen it.

Scores made out of fold and the votes of neighbours go into one fusion, which gives p(class | row). A neighbour votes as
far as those scores believe its own label. Bayes' rule then joins the fusion to a model of how labels slip.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from xnlp_kernels.arrays import Float32, Float64, Int64
from xnlp_tui.prediction.evidence import tally
from xnlp_tui.prediction.fusion import Signal, fit_weights, logits_of

NOISE = 0.05  # the share of wrong labels that is expected before any is seen
_PRIOR_ROWS = 10  # how firmly, for each class
_STEPS, _LIKELIEST = 6, 4


class Neighbourhood(NamedTuple):
    """Each row's nearest others, among vectors that no label has shaped."""

    rows: Int64
    distances: Float64


class Doubt(NamedTuple):
    wrong: Float64  # the probability that the label is wrong
    suggested: Int64  # the likeliest other class


def doubt_labels(labels: Int64, classes: int, out_of_fold: Sequence[Float32], near: Neighbourhood) -> Doubt:
    """A missing label is negative. Such a row has no vote, and is not doubted."""
    signals: dict[str, Signal] = {str(place): partial(_looked_up, scores) for place, scores in enumerate(out_of_fold)}
    belief = (labels >= 0) * (1 - _posterior(signals, labels, classes).wrong)
    return _posterior({**signals, "votes": partial(_votes, near, labels, belief, classes)}, labels, classes)


def _posterior(signals: dict[str, Signal], labels: Int64, classes: int) -> Doubt:
    count, kept = len(labels), min(_LIKELIEST, classes - 1)
    given, others, shares = np.empty(count), np.empty((count, kept), np.int64), np.empty((count, kept))
    for rows, logits in logits_of(signals, fit_weights(signals, labels, classes, NOISE), count, classes):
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
    return Doubt(wrong, others[np.arange(count), joint.argmax(axis=1)])


def _looked_up(scores: Float32, rows: slice | Int64) -> Float64:
    return scores[rows].astype(np.float64)


def _votes(near: Neighbourhood, labels: Int64, belief: Float64, classes: int, rows: slice | Int64) -> Float64:
    """A vote fades with the voter's distance, as measured from the nearest to the last."""
    voters, beyond = near.rows[rows], near.distances[rows] - near.distances[rows, :1]
    weights = belief[voters] * np.exp(-4 * beyond / (beyond[:, -1:] + 1e-30))
    return np.log(0.01 + tally(labels[voters] % (classes + 1), classes, weights))
