"""Rows that stand out among their neighbours: doubtful labels, harmful hubs and outliers."""

import numpy as np

from xnlp_kernels.arrays import Bool, Int64
from xnlp_tui.auditing.findings import Found
from xnlp_tui.auditing.label_errors import Doubt, Neighbourhood

_SHOWN = 5  # rows of evidence
_LEAST_DOUBT = 0.01
_HUB_K = 10
_OUTLYING = 3.0  # robust standard deviations


def doubtful_labels(doubt: Doubt, near: Neighbourhood) -> Found:
    places = np.flatnonzero(doubt.wrong >= _LEAST_DOUBT)
    return Found(places, doubt.wrong[places], near.rows[places, :_SHOWN], doubt.suggested[places])


def harmful_hubs(near: Neighbourhood, labels: Int64, can_vote: Bool) -> Found:
    """A hub is among the k nearest of over 2k rows. It is harmful where most of those have another label."""
    found = near.rows[:, :_HUB_K]
    is_bad = (labels[:, None] >= 0) & (labels[found] >= 0) & (labels[found] != labels[:, None])
    occurrences, bad = (np.bincount(some, minlength=len(labels)) for some in (found.ravel(), found[is_bad]))
    is_harmful = can_vote & (occurrences > 2 * _HUB_K) & (2 * bad > occurrences)
    places = np.flatnonzero(is_harmful)
    slots, misled = np.nonzero((is_bad & is_harmful[found]).T)  # those that have it nearest come first
    order = np.argsort(found[misled, slots], kind="stable")
    starts = np.cumsum(bad[places]) - bad[places]
    return Found(places, bad[places].astype(float), misled[order][starts[:, None] + range(_SHOWN)], occurrences[places])


def outliers(near: Neighbourhood) -> Found:
    remoteness = near.distances[:, :_SHOWN].mean(axis=1)
    excess = remoteness - np.median(remoteness)
    scores = excess / (1.4826 * np.median(np.abs(excess)) or excess.std() or 1)
    places = np.flatnonzero(scores > _OUTLYING)
    return Found(places, scores[places], near.rows[places, :_SHOWN], np.zeros_like(places))
