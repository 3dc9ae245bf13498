"""What an audit finds. Importing this loads nothing heavy."""

from dataclasses import dataclass
from typing import NamedTuple

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.core.labels import Value, natural_order

KINDS = ("label", "conflict", "leak", "duplicate", "hub", "outlier")
FEWEST_VERDICTS = 20  # with fewer, the audit does not learn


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


class Doubt(NamedTuple):
    """What the audit makes of each distinct row's label."""

    is_checked: Bool  # not where it has no label, or its class is too small
    wrong: Float64  # the probability that it is wrong, if mistakes did not follow the text
    suggested: Int64  # the class to give it instead, or to add to or remove from its labels
    signals: Float64  # (rows, a few): more measures of the doubt, for verdicts to weigh
    categories: Int64  # (rows, a few): sorts of row, such as by label, that may each be wrong at their own rate

    def take(self, some: Int64 | Bool) -> "Doubt":
        return Doubt._make(values[some] for values in self)


class Estimate(NamedTuple):
    """How many wrong labels are left, with a 95% interval."""

    rows: int
    low: int
    high: int


@dataclass(frozen=True)
class Related:
    split: str
    row: int
    label: Value
    text: str | None


@dataclass(frozen=True)
class Finding:
    kind: str
    split: str  # the file that the row is in, so dev rows that were set aside from the training file are in `train`
    row: int
    score: float
    label: Value
    suggested: Value
    evidence: str
    related: list[Related]
    text: str | None


def corrected(label: Value, chosen: str) -> str | list[str]:
    """A class replaces a single label. It is added to a list of labels, or removed if the list has it."""
    return sorted({*label} ^ {chosen}, key=natural_order) if isinstance(label, list) else chosen


def classes_in(label: Value) -> list[str]:
    return [label] if isinstance(label, str) else label or []
