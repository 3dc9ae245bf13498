"""What differs between one label on a row and several. The audit's other steps are the same for both."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Bool, Float32, Float64, Int64
from xnlp_tui.auditing.findings import Doubt
from xnlp_tui.core.labels import Labels
from xnlp_tui.prediction.fitting.fusion import Signal

NOISE = 0.05  # the share of rows with a wrong label that is expected before any is seen
FEWEST_ROWS = 5  # distinct ones, of a class whose labels are checked


class Neighbourhood(NamedTuple):
    """Each row's nearest others, among vectors that no label has shaped."""

    rows: Int64
    distances: Float64

    def weights(self, rows: slice | Int64 = slice(None)) -> Float64:
        """A vote fades with the voter's distance, as measured from the nearest to the last."""
        beyond = self.distances[rows] - self.distances[rows, :1]
        return np.asarray(np.exp(-4 * beyond / (beyond[:, -1:] + 1e-30)))


class Evidence(NamedTuple):
    scores: list[Signal]  # by classifiers that have not seen the row
    is_stated: Bool  # the rows for which the user's probabilities are among those
    near: Neighbourhood

    def signals(self, *more: Signal) -> list[Signal]:
        """Rows with the user's probabilities and rows without get their own copy of each, and so their own weights."""
        signals = [*self.scores, *more]
        if self.is_stated.all() or not self.is_stated.any():
            return signals
        return [partial(_only, some, signal) for some in (self.is_stated, ~self.is_stated) for signal in signals]


class Task(ABC):
    def __init__(self, labels: Labels) -> None:
        self.labels = labels  # of the distinct rows

    @abstractmethod
    def targets(self) -> Int64 | Bool:
        """What a classifier is fitted to: a code for each row, or a row of yes and no."""

    @abstractmethod
    def members(self) -> tuple[Int64, Int64]:
        """The row and the class of every label."""

    @abstractmethod
    def has(self, rows: slice | Int64) -> Bool:
        """(rows, classes)"""

    @abstractmethod
    def differs(self, others: Int64) -> Bool:
        """Whether each row has no label in common with the other row that is given for it."""

    @abstractmethod
    def logits(self, probabilities: Float64) -> Float64: ...

    @abstractmethod
    def loss(self, logits: Float32, rows: Int64) -> tuple[float, Float32]:
        """Minus the log-likelihood of those rows' labels, and its gradient by the logits."""

    @abstractmethod
    def doubt(self, evidence: Evidence) -> Doubt: ...

    @cached_property
    def is_rare(self) -> Bool:
        """By class. No fold sees enough of these to tell a wrong label from a right one."""
        return np.bincount(self.members()[1], minlength=len(self.labels.classes)) < FEWEST_ROWS

    def sample(self, most: int, of_each: int) -> Int64:
        """Random labelled rows, and then a few of each class, so that none is missed."""
        rows, classes = self.members()
        order = np.argsort(classes, kind="stable")
        is_early = np.arange(len(order)) - np.searchsorted(classes[order], classes[order]) < of_each
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(self.labels.present))
        return np.union1d(shuffled[:most], rows[order[is_early]])


def _only(is_inside: Bool, signal: Signal, rows: slice | Int64) -> Float64:
    return signal(rows) * is_inside[rows, None]
