"""What an audit finds. Importing this loads nothing heavy."""

from dataclasses import dataclass
from typing import NamedTuple

from xnlp_kernels.arrays import Bool, Float64, Int64

KINDS = ("label", "conflict", "leak", "duplicate", "hub", "outlier")


class Found(NamedTuple):
    """The findings of one kind. Rows are given by their place among all that were audited."""

    places: Int64
    scores: Float64  # higher is worse
    related: Int64  # (findings, a few): the rows that are its evidence, or -1
    details: Int64  # a label's suggested class; how many rows a hub is near; how many rows share a text

    def take(self, some: Int64 | Bool) -> "Found":
        return Found(self.places[some], self.scores[some], self.related[some], self.details[some])

    def ranked(self) -> "Found":
        return self.take((-self.scores).argsort(kind="stable"))


@dataclass(frozen=True)
class Related:
    split: str
    row: int
    label: str | None
    text: str | None


@dataclass(frozen=True)
class Finding:
    kind: str
    split: str  # the file that the row is in, so dev rows that were set aside from the training file are in `train`
    row: int
    score: float
    label: str | None
    suggested: str | None
    evidence: str
    related: list[Related]
    text: str | None
