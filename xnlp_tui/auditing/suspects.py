"""Rows that stand out among their neighbours: harmful hubs and outliers. Copies count as one row."""

import numpy as np

from xnlp_tui.auditing.findings import Found
from xnlp_tui.auditing.task import Neighbourhood, Task

SHOWN = 5  # rows of evidence
_HUB_K = 10
_OUTLYING = 3.0  # robust standard deviations


def harmful_hubs(near: Neighbourhood, task: Task) -> Found:
    """A hub is among the k nearest of over 2k rows. It is harmful where most of those have another label."""
    found, present = near.rows[:, :_HUB_K], task.labels.present
    is_bad = present[:, None] & present[found] & np.column_stack([task.differs(others) for others in found.T])
    occurrences, bad = (np.bincount(some, minlength=len(present)) for some in (found.ravel(), found[is_bad]))
    is_harmful = (occurrences > 2 * _HUB_K) & (2 * bad > occurrences)
    places = np.flatnonzero(is_harmful)
    slots, misled = np.nonzero((is_bad & is_harmful[found]).T)  # those that have it nearest come first
    order = np.argsort(found[misled, slots], kind="stable")
    starts = np.cumsum(bad[places]) - bad[places]
    return Found(places, bad[places].astype(float), misled[order][starts[:, None] + range(SHOWN)], occurrences[places])


def outliers(near: Neighbourhood) -> Found:
    remoteness = near.distances[:, :SHOWN].mean(axis=1)
    excess = remoteness - np.median(remoteness)
    scores = excess / (1.4826 * np.median(np.abs(excess)) or excess.std() or 1)
    places = np.flatnonzero(scores > _OUTLYING)
    return Found(places, scores[places], near.rows[places, :SHOWN], np.zeros_like(places))
