"""Two views or runs on the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import notice
from xnlp_tui.core.labels import united
from xnlp_tui.core.rows import Rows
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.session import Session
from xnlp_tui.prediction.settings import Settings
from xnlp_tui.runs.manifest import IMPORTED


@dataclass(frozen=True)
class Comparison:
    first: Results
    second: Results
    differing: Int64  # the places of the rows that they predict differently
    only_first_right: int
    only_second_right: int


def compare(first: Results, other: Session, settings: Settings) -> Comparison:
    """The other run's own scores where it holds these rows; otherwise its model reads their texts."""
    rows, run = first.split.rows, other.run
    split = next((split for split in map(run.split, reversed(run.splits)) if _are_same(rows, split.rows)), None)
    if split is None:
        if rows.texts is None or run.views == [IMPORTED]:
            raise XnlpError(f"{run.path.name} does not hold these rows, and cannot read them without texts and a model")
        if seen := len(set(rows.texts).intersection(run.references.rows.texts or ())):
            notice(f"{run.path.name} was trained on {seen:,} of these texts, which flatters it")
        split = replace(other.prepared.embed(rows), name=first.split.name + " of the other run")
    second = other.results(split, settings)
    names = united(first.predicted.names, second.predicted.names)
    differing = np.flatnonzero(first.predicted.among(names).codes != second.predicted.among(names).codes)
    first_wrong, second_wrong = first.wrong, second.wrong
    return Comparison(
        first, second, differing, int((second_wrong & ~first_wrong).sum()), int((first_wrong & ~second_wrong).sum())
    )


def _are_same(ours: Rows, theirs: Rows) -> bool:
    if ours is theirs or not np.array_equal(ours.labels.codes, theirs.labels.among(ours.labels.names).codes):
        return ours is theirs
    if ours.texts is not None and theirs.texts is not None:
        return all(map(str.__eq__, ours.texts, theirs.texts))
    return np.array_equal(ours.numbers, theirs.numbers)
